// SPDX-License-Identifier: MIT
/* Every rank reports to rank 0 over TCP, and gets the whole table back. */
#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "exchange.h"

#define PATIENCE_SECONDS 60
#define RETRY_US 100000

struct report {
	__be32 rank;
	__be32 size;
	struct tgw_address address;
};

/* Each of these is how some call on a socket says that its time ran out. */
static int last_error(void)
{
	return errno == EAGAIN || errno == EINPROGRESS ? -ETIMEDOUT : -errno;
}

static int send_all(int fd, const char *bytes, size_t length)
{
	for (ssize_t done; length; bytes += done, length -= done) {
		done = send(fd, bytes, length, MSG_NOSIGNAL);
		if (done < 0)
			return last_error();
	}
	return 0;
}

static int receive_all(int fd, char *bytes, size_t length)
{
	for (ssize_t done; length; bytes += done, length -= done) {
		done = recv(fd, bytes, length, 0);
		if (done <= 0)
			return done ? last_error() : -ECONNRESET;
	}
	return 0;
}

/* Listens for rank 0, connects for the others. Returns a socket or -errno. */
static int open_socket(const struct addrinfo *at, uint32_t rank)
{
	const struct timeval limit = { .tv_sec = PATIENCE_SECONDS };
	int fd = socket(at->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	const int on = 1;
	int err;

	if (fd < 0)
		return -errno;
	/* Accepted sockets inherit these. */
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	if (rank)
		err = connect(fd, at->ai_addr, at->ai_addrlen);
	else
		err = bind(fd, at->ai_addr, at->ai_addrlen) ?:
			      listen(fd, SOMAXCONN);
	if (!err)
		return fd;
	err = last_error();
	close(fd);
	return err;
}

/* Tries each address, and tries again while rank 0 may yet start at one. */
static int meet(const struct addrinfo *list, uint32_t rank)
{
	time_t deadline = time(NULL) + PATIENCE_SECONDS;

	do {
		int fd = -ENXIO, refusals = 0;

		for (const struct addrinfo *at = list; at; at = at->ai_next) {
			fd = open_socket(at, rank);
			if (fd >= 0)
				return fd;
			refusals += fd == -ECONNREFUSED;
		}
		if (!refusals)
			return fd;
		usleep(RETRY_US);
	} while (time(NULL) < deadline);
	return -ETIMEDOUT;
}

/* Takes one report. @fds has the socket of each rank so far, or -1. */
static int admit(int listener, uint32_t size, int *fds,
		 struct tgw_address *addresses)
{
	int err, fd = accept(listener, NULL, NULL);
	struct report report = {};
	uint32_t rank;

	if (fd < 0)
		return last_error();
	err = receive_all(fd, (char *)&report, sizeof(report));
	rank = ntohl(report.rank);
	if (!err && (ntohl(report.size) != size || !rank || rank >= size ||
		     fds[rank] >= 0))
		err = -EPROTO;
	if (err) {
		close(fd);
		return err;
	}
	fds[rank] = fd;
	addresses[rank] = report.address;
	return 0;
}

static int lead(int listener, uint32_t size, struct tgw_address *addresses)
{
	int *fds = calloc(size, sizeof(*fds));
	int err = 0;

	if (!fds)
		return -ENOMEM;
	for (uint32_t rank = 1; rank < size; rank++)
		fds[rank] = -1;
	for (uint32_t reports = 1; reports < size && !err; reports++)
		err = admit(listener, size, fds, addresses);
	for (uint32_t rank = 1; rank < size; rank++) {
		if (!err)
			err = send_all(fds[rank], (char *)addresses,
				       size * sizeof(*addresses));
		if (fds[rank] >= 0)
			close(fds[rank]);
	}
	free(fds);
	return err;
}

static int follow(int fd, uint32_t rank, uint32_t size,
		  struct tgw_address *addresses)
{
	struct report report = { htonl(rank), htonl(size), addresses[rank] };

	return send_all(fd, (char *)&report, sizeof(report)) ?:
		       receive_all(fd, (char *)addresses,
				   size * sizeof(*addresses));
}

int exchange_addresses(const char *host, const char *port, uint32_t rank,
		       uint32_t size, struct tgw_address *addresses)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *list;
	int fd, err;

	if (rank >= size)
		return -EINVAL;
	if (getaddrinfo(host, port, &hints, &list))
		return -ENXIO;
	fd = meet(list, rank);
	freeaddrinfo(list);
	if (fd < 0)
		return fd;
	err = rank ? follow(fd, rank, size, addresses) :
		     lead(fd, size, addresses);
	close(fd);
	return err;
}
