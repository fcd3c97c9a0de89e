// SPDX-License-Identifier: MIT
/* What one item of each kind costs, among many and among ten times as many. */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "scale.h"

#define GROWTH 10

/* An endpoint that is its own peer. */
static struct tgw_endpoint *ep;
static struct tgw_address address;
static uint32_t self, counter;

union item {
	struct tgw_request request;
	struct tgw_endpoint *ep;
	uint64_t key;
};

static union item *items;

static void add_endpoint(uint32_t i)
{
	must(tgw_open(NULL, &items[i].ep), "open");
}

static void end_endpoint(uint32_t i)
{
	tgw_close(items[i].ep);
}

static void add_peer(uint32_t i)
{
	add_invented_peer(ep, address, i + 1);
}

static void add_region(uint32_t i)
{
	must(tgw_register(ep, items, sizeof(*items), TGW_REGION_READ,
			  &items[i].key),
	     "register");
}

static void end_region(uint32_t i)
{
	must(tgw_deregister(ep, items[i].key), "deregister");
}

static void add_receive(uint32_t i)
{
	must(tgw_post_recv(ep, self, tgw_tag64(i), tgw_mask64(UINT64_MAX), NULL,
			   0, 0, &items[i].request, NULL),
	     "receive");
}

static void add_message(uint32_t i)
{
	must(tgw_send64(ep, self, i, NULL, 0), "send");
}

static void end_message(uint32_t i)
{
	must(tgw_recv64(ep, self, i, NULL, 0, NULL), "receive");
}

static void await_item(uint32_t i)
{
	must(tgw_wait(ep, &items[i].request, TGW_FOREVER), "wait");
}

static void end_receive(uint32_t i)
{
	add_message(i);
	await_item(i);
}

static void add_trigger(uint32_t i)
{
	tgw_set_trigger(&items[i].request, counter, i + 1);
	must(tgw_post_send(ep, self, tgw_tag64(i), 0, NULL, 0, TGW_TRIGGERED,
			   &items[i].request, NULL),
	     "send");
}

static void end_trigger(uint32_t i)
{
	must(tgw_counter_add(ep, counter, 1), "count");
	await_item(i);
	end_message(i);
}

static const struct kind {
	const char *name;
	uint32_t usual;
	void (*add)(uint32_t i), (*end)(uint32_t i);
} kinds[] = {
	{ "endpoints", 128, add_endpoint, end_endpoint },
	{ "peers", 50000, add_peer, NULL },
	{ "regions", 20000, add_region, end_region },
	{ "receives", 20000, add_receive, end_receive },
	{ "unexpected", 20000, add_message, end_message },
	{ "triggers", 20000, add_trigger, end_trigger },
};

static double time_all(void (*step)(uint32_t i), uint32_t count)
{
	double start = seconds();

	for (uint32_t i = 0; step && i < count; i++)
		step(i);
	return seconds() - start;
}

static void measure(const struct kind *kind, const char *load, uint32_t count)
{
	const struct tgw_options options = { .size = sizeof(options),
					     .flags = TGW_SETUP_NO_LANES };
	double bytes, time;

	items = reallocarray(items, count, sizeof(*items));
	if (!items)
		err(1, "items");
	memset(items, 1, count * sizeof(*items));
	must(tgw_open(&options, &ep), "open");
	must(tgw_address(ep, &address), "address");
	must(tgw_peer_add(ep, &address, &self), "add");
	must(tgw_counter_open(ep, &counter), "counter");

	bytes = first_kernel_bytes();
	time = time_all(kind->add, count);
	bytes = kernel_bytes() - bytes;
	time += time_all(kind->end, count);
	tgw_close(ep);
	printf("load-%s-us %s %g\n", load, kind->name, 1e6 * time / count);
	printf("load-%s-bytes %s %g\n", load, kind->name, bytes / count);
}

/* Unlike the others, this prints whole samples for report.awk. */
void compare_loads(char **arguments)
{
	const struct rlimit descriptors = { 4096, 4096 };

	(void)arguments;
	must(setrlimit(RLIMIT_NOFILE, &descriptors) ? -errno : 0, "ulimit");
	for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++) {
		measure(&kinds[i], "usual", kinds[i].usual);
		measure(&kinds[i], "tenfold", GROWTH * kinds[i].usual);
	}
}
