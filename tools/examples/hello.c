// SPDX-License-Identifier: MIT
/*
 * A child greets its parent, which answers.
 * Build: cc hello.c $(pkg-config --cflags --libs tagwire)
 */
#include <err.h>
#include <stdio.h>
#include <sys/wait.h>
#include <tagwire.h>
#include <unistd.h>

#define TAG_GREETING 1
#define TAG_ANSWER 2

static void must(int result, const char *what)
{
	if (result < 0)
		errx(1, "%s: %s", what, tgw_strerror(result));
}

static void greet(const struct tgw_address *address)
{
	struct tgw_completion got;
	struct tgw_endpoint *ep;
	uint32_t parent;
	char text[64];

	must(tgw_open(NULL, &ep), "open");
	must(tgw_peer_add(ep, address, &parent), "add");
	must(tgw_send64(ep, parent, TAG_GREETING, "hello", 5), "send");
	must(tgw_recv64(ep, parent, TAG_ANSWER, text, sizeof(text), &got),
	     "receive");
	printf("child got \"%.*s\"\n", (int)got.received, text);
	tgw_close(ep);
}

static void answer(struct tgw_endpoint *ep)
{
	struct tgw_completion got;
	char text[64];

	/* A receiver need not know the sender: the completion names it. */
	must(tgw_recv64(ep, TGW_PEER_ANY, TAG_GREETING, text, sizeof(text),
			&got),
	     "receive");
	printf("parent got \"%.*s\"\n", (int)got.received, text);
	fflush(stdout);
	must(tgw_send64(ep, got.peer, TAG_ANSWER, "welcome", 7), "send");
}

int main(void)
{
	struct tgw_address address;
	struct tgw_endpoint *ep;
	int status = 0;
	pid_t child;

	must(tgw_open(NULL, &ep), "open");
	must(tgw_address(ep, &address), "address");
	child = fork();
	if (child < 0)
		err(1, "fork");
	if (child) {
		answer(ep);
		wait(&status);
	} else {
		greet(&address);
	}
	tgw_close(ep);
	return status != 0;
}
