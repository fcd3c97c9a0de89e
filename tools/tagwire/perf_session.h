/* SPDX-License-Identifier: MIT */
/* The dialogue in which a client has a server take part in its runs. */
#ifndef PERF_SESSION_H
#define PERF_SESSION_H

#include "perf_traffic.h"

struct perf_session {
	int fd;
	struct perf_side side;
};

/* The client's calls. @fd is a socket with perf_serve() at its other end. */
void perf_begin(struct perf_session *session, int fd,
		const struct perf_options *options);
struct perf_result perf_measure(struct perf_session *session,
				const struct perf_run *run);
void perf_end(struct perf_session *session);

/* Returns after the client's perf_end(). */
void perf_serve(int fd);

#endif /* PERF_SESSION_H */
