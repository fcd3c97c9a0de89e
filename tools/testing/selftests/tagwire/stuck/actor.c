// SPDX-License-Identifier: MIT
/*
 * A process that hangs as it is told, for the tests of the tagwire command.
 *
 * usage: actor NAME [STEP PEER NUMBER]...
 *
 * It writes its address to the file NAME, and finds each PEER's likewise. After
 * the last step it writes NAME.done, and sleeps outside tagwire.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <tagwire.h>
#include <unistd.h>

#define BUDGET 64
#define LONG_SIZE (1 << 20)

static struct tgw_endpoint *ep;
static char buffer[LONG_SIZE];

static void must(int result)
{
	if (result < 0)
		errx(1, "%s", tgw_strerror(result));
}

static void publish(const char *name, const char *suffix, const char *contents)
{
	char path[64];
	FILE *file;

	snprintf(path, sizeof(path), "%s%s", name, suffix);
	file = fopen(path, "w");
	if (!file || fputs(contents, file) < 0 || fclose(file))
		err(1, "%s", path);
}

static uint32_t peer_called(const char *name)
{
	char text[TGW_ADDRESS_TEXT_SIZE] = "";
	struct tgw_address address;
	uint32_t peer = TGW_PEER_ANY;

	if (!strcmp(name, "any"))
		return peer;
	while (tgw_address_parse(text, &address)) {
		int fd = open(name, O_RDONLY);

		if (read(fd, text, sizeof(text) - 1) <= 0)
			usleep(50000);
		close(fd);
	}
	must(tgw_peer_add(ep, &address, &peer));
	return peer;
}

static void *memory_that_never_comes(void)
{
	void *memory = mmap(NULL, LONG_SIZE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_register range = {
		.range = { (uintptr_t)memory, LONG_SIZE },
		.mode = UFFDIO_REGISTER_MODE_MISSING,
	};
	struct uffdio_api api = { .api = UFFD_API };
	int fd = syscall(SYS_userfaultfd, 0);

	if (ioctl(fd, UFFDIO_API, &api) || ioctl(fd, UFFDIO_REGISTER, &range))
		err(1, "userfaultfd");
	return memory;
}

static void post(uint32_t peer, uint64_t tag, void *from, size_t length,
		 unsigned int flags)
{
	must(tgw_post_send(ep, peer, tgw_tag64(tag), 0, from, length, flags,
			   NULL, NULL));
}

static void perform(const char *step, uint32_t peer, uint64_t number)
{
	if (!strcmp(step, "recv"))
		must(tgw_recv64(ep, peer, number, buffer, LONG_SIZE, NULL));
	else if (!strcmp(step, "send"))
		must(tgw_send64(ep, peer, number, buffer, 8));
	else if (!strcmp(step, "long"))
		must(tgw_send64(ep, peer, number, buffer, LONG_SIZE));
	else if (!strcmp(step, "unsubmitted"))
		post(peer, number, buffer, 1000, TGW_MORE);
	else if (!strcmp(step, "fault"))
		post(peer, number, memory_that_never_comes(), 1000, 0);
	else if (!strcmp(step, "flood"))
		while (number--)
			post(peer, 5, buffer, 1000, 0);
	else if (!strcmp(step, "chatter"))
		while (number--)
			must(tgw_send64(ep, peer, 0, buffer, 8) ?:
				     tgw_recv64(ep, peer, 0, buffer, 8, NULL));
	else if (!strcmp(step, "exit"))
		exit(0);
	else
		errx(2, "no step is called %s", step);
}

int main(int argc, char **argv)
{
	struct tgw_options options = { .size = sizeof(options),
				       .held_messages = BUDGET };
	char text[TGW_ADDRESS_TEXT_SIZE];
	struct tgw_address address;

	if (argc % 3 != 2)
		errx(2, "usage: actor NAME [STEP PEER NUMBER]...");
	prctl(PR_SET_NAME, getenv("ACTOR_COMMAND") ?: argv[1]);
	must(tgw_open(&options, &ep) ?: tgw_address(ep, &address));
	tgw_address_format(&address, text);
	publish(argv[1], "", text);
	for (int i = 2; i < argc; i += 3)
		perform(argv[i], peer_called(argv[i + 1]),
			strtoull(argv[i + 2], NULL, 10));
	publish(argv[1], ".done", "");
	pause();
	return 0;
}
