// SPDX-License-Identifier: MIT
/*
 * Process 1 of a guest. It runs one command for the rig on each virtio-serial
 * port that it is given, and any number for "on" over the control network.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <unistd.h>

#include "frame.h"
#include "session.h"

static void serve(int fd)
{
	pid_t pid = fork();

	if (pid < 0)
		warn("fork");
	if (!pid)
		session_run(fd);
	close(fd);
}

static int listen_control(void)
{
	struct sockaddr_in addr;
	char host[64];
	int one = 1;
	int fd;

	if (gethostname(host, sizeof(host)) || !agent_address(host, &addr))
		errx(1, "this is not one of the rig's guests");

	/* The interface gets its address later. */
	fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0 ||
	    setsockopt(fd, IPPROTO_IP, IP_FREEBIND, &one, sizeof(one)) ||
	    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &one, sizeof(one)) ||
	    bind(fd, (void *)&addr, sizeof(addr)) || listen(fd, SOMAXCONN))
		err(1, "cannot listen");
	return fd;
}

int main(int argc, char **argv)
{
	int listener = listen_control();
	int fd;

	/* This reaps the sessions, and the orphans that process 1 inherits. */
	signal(SIGCHLD, SIG_IGN);

	for (int i = 1; i < argc; i++) {
		fd = open(argv[i], O_RDWR | O_CLOEXEC);
		if (fd < 0)
			err(1, "%s", argv[i]);
		serve(fd);
	}
	for (;;) {
		fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
		if (fd >= 0)
			serve(fd);
	}
}
