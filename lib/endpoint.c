// SPDX-License-Identifier: MIT
/*
 * Opening and closing an endpoint.
 */
/* The offsets that name lanes are long, also in a process of 32 bits. */
#define _FILE_OFFSET_BITS 64

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "private.h"

#define SIZE_THROUGH(type, member) \
	(offsetof(type, member) + sizeof(((type *)0)->member))

int tgw_call(struct endpoint *ep, unsigned long command, void *argument)
{
	count_syscall(ep);
	return ioctl(ep->fd, command, argument) ? -errno : 0;
}

void *tgw_map(struct endpoint *ep, unsigned int kind, uint32_t peer)
{
	size_t size = kind == TGW_MAP_RINGS ? ep->setup.map_size :
					      ep->setup.lane_size;
	void *map;

	count_syscall(ep);
	map = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, ep->fd,
		   (off_t)TGW_MAP_OFFSET(kind, peer));
	return map == MAP_FAILED ? NULL : map;
}

void tgw_unmap_lane(struct endpoint *ep, struct tgw_lane *lane)
{
	count_syscall(ep);
	munmap(lane, ep->setup.lane_size);
}

struct owned {
	struct tgw_list link;
	max_align_t bytes[];
};

void *tgw_owned_alloc(struct endpoint *ep, size_t size)
{
	struct owned *owned;

	if (size > SIZE_MAX - sizeof(*owned))
		return NULL;
	owned = malloc(sizeof(*owned) + size);
	if (!owned)
		return NULL;
	tgw_list_append(&ep->owned, &owned->link);
	return owned->bytes;
}

void tgw_owned_free(void *memory)
{
	struct owned *owned = (struct owned *)memory - 1;

	tgw_list_remove(&owned->link);
	free(owned);
}

void tgw_slow_free(struct tgw_request *request)
{
	tgw_owned_free(request);
}

/* A newer program's options do if it asks for nothing that we lack. */
static int read_options(struct tgw_options *options,
			const struct tgw_options *given)
{
	size_t i;

	memset(options, 0, sizeof(*options));
	if (!given)
		return 0;
	if (given->size < SIZE_THROUGH(struct tgw_options, reserved) ||
	    given->reserved)
		return -EINVAL;
	for (i = sizeof(*options); i < given->size; i++)
		if (((const char *)given)[i])
			return -E2BIG;
	*options = *given;
	return 0;
}

static void list_init(struct tgw_list *list)
{
	list->next = list;
	list->prev = list;
}

static void choose_job_key(struct tgw_setup *setup,
			   const struct tgw_options *options)
{
	uint64_t key[2] = { options->job_key[0], options->job_key[1] };
	const char *text = secure_getenv("TAGWIRE_JOB_KEY");

	if (!key[0] && !key[1] && text && *text)
		tgw_job_key(text, strlen(text), key);
	memcpy(setup->job_key, key, sizeof(setup->job_key));
}

static int set_up(struct endpoint *ep, const struct tgw_options *options)
{
	struct tgw_setup *setup = &ep->setup;
	struct tgw_endpoint *fast = &ep->fast;
	char *map;
	int err;

	setup->size = sizeof(*setup);
	setup->flags = options->flags;
	choose_job_key(setup, options);
	setup->sq_cells = options->sq_cells;
	setup->cq_cells = options->cq_cells;
	setup->held_messages = options->held_messages;
	setup->held_bytes = options->held_bytes;
	err = tgw_call(ep, TGW_IOC_SETUP, setup);
	if (err)
		return err;

	ep->open_counters = calloc(setup->counters, sizeof(bool));
	if (!ep->open_counters)
		return -ENOMEM;
	map = tgw_map(ep, TGW_MAP_RINGS, 0);
	if (!map)
		return -errno;

	fast->control = (struct tgw_control *)map;
	fast->slots = (struct tgw_slot *)(map + setup->slots_offset);
	fast->lane_max = setup->lane_max;
	fast->until_review = RECEIVES_PER_REVIEW;
	fast->inject_max = setup->inline_max;
	fast->free_slots = UINT64_MAX;
	list_init(&fast->live);
	list_init(&fast->ready);
	ep->sq = (struct ring){ map + setup->sq_offset, setup->sq_cells };
	ep->cq = (struct ring){ map + setup->cq_offset, setup->cq_cells };
	ep->counters = (struct tgw_counter *)(map + setup->counters_offset);
	list_init(&ep->queued);
	list_init(&ep->handlers.unfetched);
	list_init(&ep->handlers.runnable);
	tgw_spin_init(ep, options->spin_us);
	return 0;
}

static void free_endpoint(struct endpoint *ep)
{
	struct tgw_list *link, *next;

	for (link = ep->owned.next; link != &ep->owned; link = next) {
		next = link->next;
		free(link);
	}
	close(ep->fd);
	free(ep->fast.outlets);
	free(ep->peers);
	free(ep->open_counters);
	free(ep);
}

/* EACCES means a peer of another user, so the device gets EPERM. */
static int open_device(void)
{
	int fd = open(TGW_DEVICE_PATH, O_RDWR | O_CLOEXEC);

	if (fd >= 0)
		return fd;
	if (errno == EACCES)
		return -EPERM;
	return errno == ENXIO ? -ENODEV : -errno;
}

int tgw_open(const struct tgw_options *given, struct tgw_endpoint **result)
{
	struct tgw_options options;
	struct endpoint *ep;
	int fd, err;

	err = read_options(&options, given);
	if (err)
		return err;
	fd = open_device();
	if (fd < 0)
		return fd;
	ep = calloc(1, sizeof(*ep));
	if (!ep) {
		close(fd);
		return -ENOMEM;
	}
	ep->fd = fd;
	list_init(&ep->owned);
	err = set_up(ep, &options);
	if (err) {
		free_endpoint(ep);
		return err;
	}
	ep->syscalls = 0;
	*result = &ep->fast;
	return 0;
}

int tgw_end(struct endpoint *ep, int error)
{
	uint32_t peer;
	int err;

	if (ep->fast.error)
		return 0;
	err = tgw_call(ep, TGW_IOC_SHUTDOWN, NULL);
	if (err)
		return err;
	ep->fast.error = error;
	ep->fast.attention = ENDED;
	for (peer = 0; peer < ep->fast.outlet_count; peer++)
		tgw_outlet_close(ep, peer);
	return 0;
}

/* Accepted sends still go out. A forked child fails the call, and posts none. */
static void post_held(struct endpoint *ep)
{
	if (ep->layer.held && tgw_call(ep, TGW_IOC_ENTER, NULL) != -EPERM)
		tgw_layer_release(ep, TGW_PEER_ANY);
}

int tgw_shutdown(struct tgw_endpoint *ep)
{
	post_held(endpoint_of(ep));
	return tgw_end(endpoint_of(ep), -ESHUTDOWN);
}

static void unmap_all(struct endpoint *ep)
{
	uint32_t i;

	for (i = 0; i < ep->fast.outlet_count; i++)
		tgw_outlet_close(ep, i);
	for (i = 0; i < ep->fast.inlet_count; i++)
		tgw_unmap_lane(ep, ep->fast.inlets[i].lane);
	munmap(ep->fast.control, ep->setup.map_size);
}

void tgw_close(struct tgw_endpoint *fast)
{
	struct endpoint *ep = endpoint_of(fast);
	bool inherited;

	if (!ep)
		return;
	post_held(ep);
	inherited = tgw_call(ep, TGW_IOC_SHUTDOWN, NULL) == -EPERM;
	if (ep->layer.calls)
		ep->layer.calls->close(ep->layer.calls, inherited);
	/* A forked child has none of the mappings, and may have others there. */
	if (!inherited)
		unmap_all(ep);
	free_endpoint(ep);
}

/* Both structures start with their size. The caller's may be longer. */
static int fill_sized(void *to, const void *from, size_t size)
{
	const size_t skip = sizeof(uint32_t);
	uint32_t room;

	memcpy(&room, to, skip);
	if (room < size)
		return -EINVAL;
	memcpy((char *)to + skip, (const char *)from + skip, size - skip);
	memset((char *)to + size, 0, room - size);
	return 0;
}

int tgw_limits(const struct tgw_endpoint *fast, struct tgw_limits *limits)
{
	const struct endpoint *ep = (const struct endpoint *)fast;
	const struct tgw_limits known = {
		.inject_max = ep->setup.inline_max,
		.short_max = ep->setup.lane_max,
		.buffered_max = ep->setup.buffered_max,
		.iov_max = ep->setup.iov_max,
		.atomic_max = ep->setup.atomic_max,
		.active_max = ep->setup.active_max,
		.counters_max = ep->setup.counters - 1,
	};

	return fill_sized(limits, &known, sizeof(known));
}

int tgw_stats(struct tgw_endpoint *fast, struct tgw_stats *stats)
{
	struct endpoint *ep = endpoint_of(fast);
	struct tgw_stats known = {
		.syscalls = tgw_read(ep->syscalls),
		.direct_accesses = ep->direct_accesses,
		.module.size = sizeof(known.module),
	};

	if (ioctl(ep->fd, TGW_IOC_COUNTS, &known.module))
		return -errno;
	/* Only now: a forked child, which the call refuses, has no mapping. */
	known.lane_sends = fast->control->lane_sends;
	known.lane_receives = fast->control->lane_receives;
	return fill_sized(stats, &known, sizeof(known));
}

int tgw_fd(const struct tgw_endpoint *ep)
{
	return ((const struct endpoint *)ep)->fd;
}
