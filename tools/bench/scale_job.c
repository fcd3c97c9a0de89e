// SPDX-License-Identifier: MIT
/* A job in which every process sends every other one its first message at once. */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../examples/exchange.h"
#include "scale.h"

#define EXCHANGE_HOST "host1"
#define EXCHANGE_PORT "13399"

enum tag {
	TAG_DATA,
	TAG_DONE,
	TAG_LEAVE,
};

struct partner {
	uint32_t peer;
	uint64_t received;
	struct tgw_request recv;
};

struct rank {
	struct tgw_endpoint *ep;
	uint32_t number, size;
	struct partner *partners;
};

static void enter_namespace(const char *path)
{
	int fd = open(path, O_RDONLY);

	if (fd < 0 || setns(fd, CLONE_NEWNET))
		err(1, "%s", path);
	close(fd);
}

/* An endpoint stays with the namespace that it was opened in. */
static void open_endpoint(struct rank *rank, const char *namespace_prefix)
{
	/* There are many more processes than CPUs. */
	const struct tgw_options options = { .size = sizeof(options),
					     .spin_us = -1 };
	char path[256];

	if (namespace_prefix) {
		snprintf(path, sizeof(path), "/run/netns/%s%u",
			 namespace_prefix, rank->number);
		enter_namespace(path);
	}
	must(tgw_open(&options, &rank->ep), "open");
	if (namespace_prefix)
		enter_namespace("/proc/1/ns/net");
}

static void add_partners(struct rank *rank)
{
	struct tgw_address *addresses = calloc(rank->size, sizeof(*addresses));

	rank->partners = calloc(rank->size, sizeof(*rank->partners));
	if (!addresses || !rank->partners)
		err(1, "calloc");
	must(tgw_address(rank->ep, &addresses[rank->number]), "address");
	errno = -exchange_addresses(EXCHANGE_HOST, EXCHANGE_PORT, rank->number,
				    rank->size, addresses);
	if (errno)
		err(1, "exchanging addresses");
	for (uint32_t i = 0; i < rank->size; i++)
		must(tgw_peer_add(rank->ep, &addresses[i],
				  &rank->partners[i].peer),
		     "add");
	free(addresses);
}

static uint64_t word_for(uint32_t from, uint32_t to)
{
	return (uint64_t)from << 32 | to;
}

static void all_to_all(struct rank *rank)
{
	for (uint32_t step = 1; step < rank->size; step++) {
		uint32_t other = (rank->number + step) % rank->size;
		struct partner *partner = &rank->partners[other];
		uint64_t word = word_for(rank->number, other);

		must(tgw_post_recv(rank->ep, partner->peer, tgw_tag64(TAG_DATA),
				   TGW_MASK_EXACT, &partner->received,
				   sizeof(word), 0, &partner->recv, NULL),
		     "receive");
		must(tgw_post_send(rank->ep, partner->peer, tgw_tag64(TAG_DATA),
				   0, &word, sizeof(word), 0, NULL, NULL),
		     "send");
	}
	for (uint32_t step = 1; step < rank->size; step++) {
		uint32_t other = (rank->number + step) % rank->size;
		struct partner *partner = &rank->partners[other];

		must(tgw_wait(rank->ep, &partner->recv, TGW_FOREVER),
		     "receive");
		if (partner->received != word_for(other, rank->number))
			errx(1, "rank %u sent the wrong word", other);
	}
}

static void signal_rank(struct rank *rank, uint32_t to, enum tag tag)
{
	must(tgw_send64(rank->ep, rank->partners[to].peer, tag, NULL, 0),
	     "send");
}

static void await_rank(struct rank *rank, uint32_t from, enum tag tag)
{
	must(tgw_recv64(rank->ep, rank->partners[from].peer, tag, NULL, 0,
			NULL),
	     "receive");
}

/* Rank 0 runs @command when all are done, and before any has left. */
static void play(struct rank *rank, const char *command)
{
	double start = seconds();

	all_to_all(rank);
	if (rank->number) {
		signal_rank(rank, 0, TAG_DONE);
		await_rank(rank, 0, TAG_LEAVE);
		return;
	}
	for (uint32_t i = 1; i < rank->size; i++)
		await_rank(rank, i, TAG_DONE);
	report("seconds", seconds() - start);
	if (system(command))
		errx(1, "this failed: %s", command);
	for (uint32_t i = 1; i < rank->size; i++)
		signal_rank(rank, i, TAG_LEAVE);
}

void run_job(char **arguments)
{
	unsigned int first = parse_count(arguments[0]);
	unsigned int count = parse_count(arguments[1]);
	struct rank rank = { .size = parse_count(arguments[2]) };

	if (!count || first + count > rank.size)
		errx(2, "the job has no such ranks");
	for (rank.number = first; rank.number < first + count; rank.number++) {
		if (must_fork())
			continue;
		open_endpoint(&rank, arguments[4]);
		add_partners(&rank);
		play(&rank, arguments[3]);
		tgw_close(rank.ep);
		exit(0);
	}
	while (count--)
		must_succeed(-1);
}
