// SPDX-License-Identifier: MIT
/* The library's own work: arguments, addresses, error text, exported twins. */
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "pair.h"

#define UNKNOWN_FLAG (1U << 20)

/* The exported function, where a call by name would get the inline one. */
#define twin(name) ((typeof(name) *)look_up(#name))

static void *look_up(const char *name)
{
	void *function = dlsym(RTLD_DEFAULT, name);

	if (!function)
		die("%s is not exported", name);
	return function;
}

BOTH_TEST(inline_functions_have_exported_twins)
{
	struct tgw_tag tag = twin(tgw_tag96)(3, 4), mask = twin(tgw_mask64)(5);
	struct tgw_request send, recv;
	struct tgw_completion done;
	char text[4];

	require(tag.high == 3 && tag.low == 4);
	require(mask.high == UINT32_MAX && mask.low == 5);
	tag = twin(tgw_tag64)(6);
	require(tag.high == 0 && tag.low == 6);

	require_equal(0, twin(tgw_post_recv)(b->ep, b->peer, tag, mask, text, 4,
					     0, &recv, NULL));
	require_equal(-EINPROGRESS, twin(tgw_test)(b->ep, &recv));
	require_equal(0, twin(tgw_post_send)(a->ep, a->peer, tag, 0, "one", 4,
					     0, &send, a));
	require_equal(0, twin(tgw_wait)(b->ep, &recv, soon()));
	require(!strcmp(text, "one"));
	require_equal(1, twin(tgw_poll)(a->ep, &done, 1));
	require(done.context == a);

	require_equal(0, twin(tgw_inject)(a->ep, a->peer, tag, 0, "two", 4, 0));
	require_equal(0, twin(tgw_send64)(a->ep, a->peer, 7, "six", 4));
	require_equal(0, twin(tgw_recv64)(b->ep, b->peer, 7, text, 4, NULL));
	require(!strcmp(text, "six"));
	require_equal(0, twin(tgw_recv64)(b->ep, b->peer, 6, text, 4, NULL));
	require(!strcmp(text, "two"));
}

static void refuse_posts(struct side *self, uint32_t peer, unsigned int flags,
			 int err)
{
	const struct tgw_tag tag = tgw_tag64(1);
	struct tgw_request request;
	struct tgw_message found;
	char byte = 0;
	struct iovec iov = { &byte, 1 };

	require_equal(err, tgw_post_send(self->ep, peer, tag, 0, &byte, 1,
					 flags, &request, NULL));
	require_equal(err, tgw_post_sendv(self->ep, peer, tag, 0, &iov, 1,
					  flags, &request, NULL));
	require_equal(err, tgw_inject(self->ep, peer, tag, 0, &byte, 1, flags));
	require_equal(err, tgw_post_recv(self->ep, peer, tag, tag, &byte, 1,
					 flags, &request, NULL));
	require_equal(err, tgw_post_recvv(self->ep, peer, tag, tag, &iov, 1,
					  flags, &request, NULL));
	require_equal(err,
		      tgw_probe(self->ep, peer, tag, tag, flags, 0, &found));
}

/* The fixture checks that none of them completes. */
BOTH_TEST(bad_arguments_are_refused_at_once)
{
	const struct tgw_tag tag = tgw_tag64(1);
	struct iovec iov[1024] = {};
	struct tgw_request request;
	struct tgw_address address;

	refuse_posts(a, a->peer, UNKNOWN_FLAG, -EINVAL);
	refuse_posts(a, 1000, 0, -EBADSLT);
	refuse_posts(a, 1U << 24 | a->peer, 0, -EBADSLT);
	require_equal(-EBADSLT, tgw_send64(a->ep, TGW_PEER_ANY, 1, NULL, 0));
	require_equal(-EBADSLT, tgw_flush(a->ep, 1000));
	require_equal(-EBADSLT, tgw_peer_address(a->ep, 1000, &address));
	require_equal(-EINVAL, tgw_inject(a->ep, a->peer, tag, 0, iov,
					  a->limits.inject_max + 1, 0));
	require_equal(-EINVAL,
		      tgw_inject(a->ep, a->peer, tag, 0, iov, 1, TGW_SYNC));
	require_equal(-EINVAL,
		      tgw_post_sendv(a->ep, a->peer, tag, 0, iov,
				     a->limits.iov_max + 1, 0, &request, NULL));
	require_equal(-EINVAL,
		      tgw_post_recvv(a->ep, a->peer, tag, tag, iov,
				     a->limits.iov_max + 1, 0, &request, NULL));
	require_equal(-ENOMSG, tgw_discard(a->ep, 12345));
	require_equal(-ENOMSG, probe_now(b, 1));
	transfer(a, b, 1, 8);
}

TEST(bad_options_are_refused)
{
	const struct tgw_options bad[] = {
		{ .size = 0 },
		{ .size = sizeof(*bad), .flags = UNKNOWN_FLAG },
		{ .size = sizeof(*bad), .sq_cells = 96 },
		{ .size = sizeof(*bad), .cq_cells = 32 },
		{ .size = sizeof(*bad), .reserved = 1 },
	};
	struct tgw_endpoint *ep;

	for (int i = 0; i < ARRAY_SIZE(bad); i++) {
		set_case("options %d", i);
		require_equal(-EINVAL, tgw_open(&bad[i], &ep));
	}
	require_equal(0, tgw_open(NULL, &ep));
	tgw_close(ep);
}

TEST(addresses_have_a_text_form)
{
	char text[TGW_ADDRESS_TEXT_SIZE + 1] = {};
	struct tgw_address address, parsed;
	struct side a, b;
	uint32_t peer;

	open_both(&a, &b, WAY_LANES, NULL);
	require_equal(0, tgw_address(b.ep, &address));
	tgw_address_format(&address, text);
	require_equal(0, tgw_address_parse(text, &parsed));
	require(!memcmp(&address, &parsed, sizeof(address)));
	require_equal(0, tgw_peer_add(a.ep, &parsed, &peer));
	require_equal(a.peer, peer);

	text[strlen(text)] = '0';
	require_equal(-EINVAL, tgw_address_parse(text, &parsed));
	tgw_address_format(&address, text);
	text[5] = '?';
	require_equal(-EINVAL, tgw_address_parse(text, &parsed));
	text[5] = '\0';
	require_equal(-EINVAL, tgw_address_parse(text, &parsed));
	require_equal(-EINVAL, tgw_address_parse("", &parsed));
}

TEST(garbage_is_no_address)
{
	struct tgw_address garbage;
	struct side self = {};

	open_side(&self, NULL);
	memset(&garbage, 0, sizeof(garbage));
	require_equal(-EINVAL, tgw_peer_add(self.ep, &garbage, &self.peer));
	memset(&garbage, 0xff, sizeof(garbage));
	require_equal(-EINVAL, tgw_peer_add(self.ep, &garbage, &self.peer));
}

static void require_text(int err, const char *word)
{
	if (!strcasestr(tgw_strerror(err), word))
		die("the text for %d, \"%s\", lacks \"%s\"", err,
		    tgw_strerror(err), word);
}

TEST(error_text_tells_causes_apart)
{
	const int errors[] = { ENETUNREACH,  EKEYREJECTED, EPROTONOSUPPORT,
			       ECONNRESET,   ECONNREFUSED, EACCES,
			       EHOSTUNREACH, EHOSTDOWN,	   EPROTO,
			       EBADSLT,	     EMSGSIZE,	   EREMOTEIO,
			       ESHUTDOWN,    EUCLEAN };

	require_text(-ENETUNREACH, "tagwire rail add");
	require_text(-EKEYREJECTED, "job key");
	require_text(-EPROTONOSUPPORT, "version");
	require_text(-ECONNRESET, "peer");
	require_text(-ENODEV, "modprobe tagwire");
	for (int i = 0; i < ARRAY_SIZE(errors); i++) {
		set_case("errno %d", errors[i]);
		require(strcmp(tgw_strerror(-errors[i]), strerror(errors[i])));
		for (int j = 0; j < i; j++)
			require(strcmp(tgw_strerror(-errors[i]),
				       tgw_strerror(-errors[j])));
	}
	require(*tgw_strerror(INT32_MIN) && *tgw_strerror(0) &&
		*tgw_strerror(-ENOMEM));
}

TEST(missing_or_unreadable_device_names_the_fix)
{
	struct tgw_endpoint *ep;
	struct stat device;

	require(!stat(TGW_DEVICE_PATH, &device));
	require(!unshare(CLONE_NEWNS));
	require(!mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	require(!mount("none", "/dev", "tmpfs", 0, NULL));
	require_equal(-ENOENT, tgw_open(NULL, &ep));
	require_text(-ENOENT, "modprobe tagwire");

	require(!mknod(TGW_DEVICE_PATH, S_IFCHR | 0600, device.st_rdev));
	become(ALICE);
	require_equal(-EPERM, tgw_open(NULL, &ep));
	require_text(-EPERM, TGW_DEVICE_PATH);
}

static int lowest_free_descriptor(void)
{
	int fd = dup(STDERR_FILENO);

	close(fd);
	return fd;
}

TEST(library_prints_nothing_starts_no_thread_and_keeps_no_descriptor)
{
	int output = memfd_create("output", MFD_CLOEXEC),
	    log = dup(STDERR_FILENO);
	int free_fd = lowest_free_descriptor();
	struct side a, b;
	char text[32 * KIB];

	dup2(output, STDOUT_FILENO);
	dup2(output, STDERR_FILENO);
	meet_both(&a, &b, WAY_LANES, NULL);
	transfer(&a, &b, 1, LONG_LENGTH);
	close_side(&b);
	finish_with(&a, start_send(&a, 1, 8, 0), -ECONNRESET);
	fflush(NULL);
	dup2(log, STDERR_FILENO);
	require_equal(0, lseek(output, 0, SEEK_END));
	require_equal(1, read_number("/proc/self/status", "Threads:"));

	close_side(&a);
	require_equal(free_fd, lowest_free_descriptor());
	require_equal(0, read_file("/proc/self/maps", text, sizeof(text)));
	require(!strstr(text, TGW_DEVICE_PATH));
}

static void *play_ping_pong(void *side)
{
	for (int tag = 0; tag < 100; tag++)
		round_trip(side, tag,
			   path_lengths[tag % 10 ? 0 : tag / 10 % PATHS]);
	return NULL;
}

BOTH_TEST(endpoints_are_independent_between_threads)
{
	pthread_t thread;

	a->leader = true;
	require(!pthread_create(&thread, NULL, play_ping_pong, b));
	play_ping_pong(a);
	require(!pthread_join(thread, NULL));
}
