// SPDX-License-Identifier: MIT
/*
 * A job to upgrade under: two processes pass a count to and fro, ten times a
 * second, until the file "stop" exists. It prints each count.
 */
#include <err.h>
#include <stdio.h>
#include <sys/wait.h>
#include <tagwire.h>
#include <unistd.h>

#define PAUSE_US 100000

static void must(int result)
{
	if (result < 0)
		errx(1, "%s", tgw_strerror(result));
}

/* Adds one to each count, until it gets 0. */
static int answer(struct tgw_endpoint *ep)
{
	struct tgw_completion got;
	unsigned int count;
	int status;

	for (;;) {
		must(tgw_recv64(ep, TGW_PEER_ANY, 0, &count, sizeof(count),
				&got));
		if (!count++)
			return wait(&status) < 0 || status;
		must(tgw_send64(ep, got.peer, 0, &count, sizeof(count)));
	}
}

static int ask(const struct tgw_address *address)
{
	unsigned int count, next;
	struct tgw_endpoint *ep;
	uint32_t peer;

	must(tgw_open(NULL, &ep));
	must(tgw_peer_add(ep, address, &peer));
	for (count = 1; access("stop", F_OK); count = next) {
		must(tgw_send64(ep, peer, 0, &count, sizeof(count)));
		must(tgw_recv64(ep, peer, 0, &next, sizeof(next), NULL));
		if (next != count + 1)
			errx(1, "got %u after %u", next, count);
		dprintf(STDOUT_FILENO, "%u\n", count);
		usleep(PAUSE_US);
	}
	count = 0;
	must(tgw_send64(ep, peer, 0, &count, sizeof(count)));
	return 0;
}

int main(void)
{
	struct tgw_address address;
	struct tgw_endpoint *ep;
	pid_t child;

	must(tgw_open(NULL, &ep));
	must(tgw_address(ep, &address));
	child = fork();
	if (child < 0)
		err(1, "fork");
	return child ? answer(ep) : ask(&address);
}
