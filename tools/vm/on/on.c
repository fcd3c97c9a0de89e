// SPDX-License-Identifier: MIT
/* Run a command in a guest. The rig calls this too, with a socket's path. */
#define _GNU_SOURCE
#include <err.h>
#include <limits.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "frame.h"

/* As ssh has it. */
#define EXIT_ON 255

static const char usage[] =
	"usage: on HOST PROGRAM ARG...   run a program on host1 or host2\n"
	"       on HOST 'SHELL COMMAND'\n"
	"       on -s HOST WORD...       join the words for a shell, as ssh does\n";

static int conn;

static void connect_port(const char *path)
{
	struct sockaddr_un addr = { .sun_family = AF_UNIX };

	if (strlen(path) >= sizeof(addr.sun_path))
		errx(EXIT_ON, "%s: path too long for a socket", path);
	memcpy(addr.sun_path, path, strlen(path));
	conn = socket(AF_UNIX, SOCK_STREAM, 0);
	if (conn < 0 || connect(conn, (void *)&addr, sizeof(addr)))
		err(EXIT_ON, "%s", path);
}

static void connect_host(const char *host)
{
	struct sockaddr_in addr;
	int one = 1;

	if (!agent_address(host, &addr))
		errx(EXIT_ON, "%s: the hosts are host1 and host2", host);
	conn = socket(AF_INET, SOCK_STREAM, 0);
	if (conn < 0 || connect(conn, (void *)&addr, sizeof(addr)))
		err(EXIT_ON, "cannot reach %s", host);
	setsockopt(conn, IPPROTO_TCP, TCP_NODELAY, &one, sizeof(one));
}

static void send_string(enum frame_type type, const char *string)
{
	if (!frame_send(conn, type, string, strlen(string)))
		errx(EXIT_ON, "cannot send the command");
}

static void send_request(char **words, bool shell)
{
	char cwd[PATH_MAX];

	if (!getcwd(cwd, sizeof(cwd)))
		err(EXIT_ON, "getcwd");
	send_string(FRAME_CWD, cwd);
	for (char **var = environ; *var; var++)
		send_string(FRAME_ENV, *var);
	if (shell) {
		send_string(FRAME_ARG, "/bin/sh");
		send_string(FRAME_ARG, "-c");
		send_string(FRAME_ARG, "eval \"shift $#;\" \"$@\"");
		send_string(FRAME_ARG, "sh");
	}
	while (*words)
		send_string(FRAME_ARG, *words++);
	send_string(FRAME_RUN, "");
}

static void *send_input(void *unused)
{
	static char buf[FRAME_MAX];
	ssize_t n;

	while ((n = read(STDIN_FILENO, buf, sizeof(buf))) > 0)
		if (!frame_send(conn, FRAME_STDIN, buf, n))
			break;
	frame_send(conn, FRAME_STDIN, "", 0);
	return unused;
}

int main(int argc, char **argv)
{
	bool shell = argc > 1 && !strcmp(argv[1], "-s");
	static struct frame frame;
	pthread_t input;

	argc -= shell;
	argv += shell;
	if (argc < 3) {
		fputs(usage, stderr);
		return EXIT_ON;
	}

	/* Neither unwanted input nor a background job's terminal may stop us. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGTTIN, SIG_IGN);

	if (argv[1][0] == '/')
		connect_port(argv[1]);
	else
		connect_host(argv[1]);
	if (!frame_recv(conn, &frame) || frame.type != FRAME_READY)
		errx(EXIT_ON, "the guest did not answer");
	send_request(argv + 2, shell || argc == 3);
	if (pthread_create(&input, NULL, send_input, NULL))
		errx(EXIT_ON, "cannot start a thread");

	while (frame_recv(conn, &frame)) {
		bool out = frame.type == FRAME_STDOUT;

		if (frame.type == FRAME_EXIT)
			return (unsigned char)frame.data[0];
		if (!write_all(out ? STDOUT_FILENO : STDERR_FILENO, frame.data,
			       frame.len))
			return 128 + SIGPIPE;
	}
	errx(EXIT_ON, "lost the connection to the guest");
}
