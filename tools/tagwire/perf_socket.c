// SPDX-License-Identifier: MIT
#include <err.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <unistd.h>

#include "perf_socket.h"

#define CONNECT_TRIES 200
#define CONNECT_PAUSE_US 50000
#define KEEPALIVE_SECONDS 5

static void set_option(int fd, int level, int name, int value)
{
	if (setsockopt(fd, level, name, &value, sizeof(value)))
		err(1, "cannot set a socket option");
}

static int listen_at(int fd, const struct sockaddr *address, socklen_t length)
{
	set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	return bind(fd, address, length) ?: listen(fd, 1);
}

/* A socket for the first address of @host that @attach accepts, or -errno. */
static int open_socket(const char *host, unsigned int port,
		       int (*attach)(int, const struct sockaddr *, socklen_t))
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *list;
	char service[NI_MAXSERV];
	int result;

	snprintf(service, sizeof(service), "%u", port);
	result = getaddrinfo(host, service, &hints, &list);
	if (result)
		errx(1, "cannot resolve '%s': %s", host, gai_strerror(result));
	for (struct addrinfo *at = list; at; at = at->ai_next) {
		int fd = socket(at->ai_family, SOCK_STREAM, 0);

		if (fd >= 0 && !attach(fd, at->ai_addr, at->ai_addrlen)) {
			result = fd;
			break;
		}
		/* A refusal is worth another try, whatever else goes wrong. */
		if (result != -ECONNREFUSED)
			result = -errno;
		if (fd >= 0)
			close(fd);
	}
	freeaddrinfo(list);
	return result;
}

/* Keepalives end the wait for a host that has died between two runs. */
static int tune(int fd)
{
	set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
	set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_SECONDS);
	set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_SECONDS);
	set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
	return fd;
}

static void announce(int listener, const char *address)
{
	struct sockaddr_storage name;
	socklen_t length = sizeof(name);
	char port[NI_MAXSERV];

	if (getsockname(listener, (struct sockaddr *)&name, &length) ||
	    getnameinfo((struct sockaddr *)&name, length, NULL, 0, port,
			sizeof(port), NI_NUMERICSERV))
		errx(1, "cannot tell which port was bound");
	printf("listening on %s port %s\n", address, port);
}

int perf_accept(const char *address, unsigned int port)
{
	int fd, listener = open_socket(address, port, listen_at);

	if (listener < 0) {
		errno = -listener;
		err(1, "cannot listen on %s port %u", address, port);
	}
	announce(listener, address);
	fd = accept(listener, NULL, NULL);
	if (fd < 0)
		err(1, "cannot accept a client");
	close(listener);
	return tune(fd);
}

int perf_connect(const char *host, unsigned int port)
{
	int fd, tries = CONNECT_TRIES;

	while ((fd = open_socket(host, port, connect)) == -ECONNREFUSED &&
	       --tries)
		usleep(CONNECT_PAUSE_US);
	if (fd < 0) {
		errno = -fd;
		err(1, "no 'tagwire perf --listen' at %s port %u", host, port);
	}
	return tune(fd);
}

void perf_set_patience(int fd, unsigned int seconds)
{
	struct timeval limit = { .tv_sec = seconds };

	if (setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)))
		err(1, "cannot set a socket option");
}

void perf_write(int fd, const void *bytes, size_t length)
{
	if (send(fd, bytes, length, MSG_NOSIGNAL) != (ssize_t)length)
		err(1, "lost the other side");
}

void perf_read(int fd, void *bytes, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t got = read(fd, (char *)bytes + done, length - done);

		if (got > 0)
			done += got;
		else if (!got)
			errx(1, "the other side has gone");
		else if (errno == EAGAIN)
			errx(1, "the other side does not answer");
		else if (errno != EINTR)
			err(1, "lost the other side");
	}
}
