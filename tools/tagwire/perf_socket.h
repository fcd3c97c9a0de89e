/* SPDX-License-Identifier: MIT */
/* The socket over which the two sides set a test up. Failures end the process. */
#ifndef PERF_SOCKET_H
#define PERF_SOCKET_H

#include <stddef.h>

/* Prints where it listens, and returns the first connection. */
int perf_accept(const char *address, unsigned int port);
/* Gives the server a few seconds to start. */
int perf_connect(const char *host, unsigned int port);
/* Bounds each perf_read() from now on; 0 for no bound. */
void perf_set_patience(int fd, unsigned int seconds);
void perf_write(int fd, const void *bytes, size_t length);
void perf_read(int fd, void *bytes, size_t length);

#endif /* PERF_SOCKET_H */
