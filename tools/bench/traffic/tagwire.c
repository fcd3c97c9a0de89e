// SPDX-License-Identifier: MIT
/* The back end for tagwire. */
#include <stdlib.h>
#include <sys/resource.h>
#include <tagwire.h>

#include "traffic.h"

/* Enough for an idle peer to have earned a lane, if one is left. */
#define GREETINGS 64
#define TAG_GREETING UINT64_MAX

struct operation {
	struct tgw_request request;
	bool injected;
};

static struct tgw_endpoint *endpoint;
static uint32_t peers[MAX_RANKS];
static struct tgw_limits limits = { .size = sizeof(limits) };

static __always_inline void must(int result)
{
	if (result < 0)
		errx(1, "%s", tgw_strerror(result));
}

void library_open(void *address)
{
	/* Its waits yield and sleep of their own accord, after a spin. */
	struct tgw_options options = {
		.size = sizeof(options),
		.spin_us = getenv("TRAFFIC_YIELD") ? -1 : 0,
	};

	must(tgw_open(&options, &endpoint));
	must(tgw_limits(endpoint, &limits));
	must(tgw_address(endpoint, address));
}

void library_close(void)
{
	tgw_close(endpoint);
}

void library_add_peer(int rank, const void *address)
{
	must(tgw_peer_add(endpoint, address, &peers[rank]));
}

static uint32_t introduce(struct tgw_endpoint *to, struct tgw_endpoint *other)
{
	struct tgw_address address;
	uint32_t peer;

	must(tgw_address(other, &address));
	must(tgw_peer_add(to, &address, &peer));
	return peer;
}

/* Each is an endpoint of this process, which stays open. */
void library_add_idle_peers(unsigned int count)
{
	struct rlimit files;

	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	while (count--) {
		struct tgw_endpoint *idle;
		uint32_t us, it;

		must(tgw_open(NULL, &idle));
		us = introduce(idle, endpoint);
		it = introduce(endpoint, idle);
		for (int i = 0; i < GREETINGS; i++) {
			must(tgw_send64(idle, us, TAG_GREETING, NULL, 0));
			must(tgw_recv64(endpoint, it, TAG_GREETING, NULL, 0,
					NULL));
		}
	}
}

static __always_inline void start_send(struct operation *op, int rank,
				       unsigned int tag, const void *buffer,
				       size_t size, bool streaming)
{
	int result = -EAGAIN;

	(void)streaming;
	if (size <= limits.inject_max)
		result = tgw_inject(endpoint, peers[rank], tgw_tag64(tag), 0,
				    buffer, size, 0);
	op->injected = result != -EAGAIN;
	if (!op->injected)
		result = tgw_post_send(endpoint, peers[rank], tgw_tag64(tag), 0,
				       buffer, size, 0, &op->request, NULL);
	must(result);
}

static __always_inline void start_receive(struct operation *op, int rank,
					  unsigned int tag, void *buffer,
					  size_t size)
{
	must(tgw_post_recv(endpoint,
			   rank == ANY_RANK ? TGW_PEER_ANY : peers[rank],
			   tgw_tag64(tag), TGW_MASK_EXACT, buffer, size, 0,
			   &op->request, NULL));
}

static __always_inline void finish(struct operation *op)
{
	if (!op->injected)
		must(tgw_wait(endpoint, &op->request, TGW_FOREVER));
}

#include "patterns.h"
