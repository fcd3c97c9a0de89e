// SPDX-License-Identifier: MIT
/* Starts the ranks, and joins each to rank 0 by a socket. */
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "../../tagwire/perf_socket.h"
#include "traffic.h"

/* Rank 0 has one for each other rank, and those have only the first. */
static struct pollfd sockets[MAX_RANKS - 1];
static atomic_bool leaving;

static int nr_sockets(void)
{
	return job.rank ? 1 : job.ranks - 1;
}

/* A rank that spun on for a dead one would spoil the next contender's samples. */
static void *end_with_the_others(void *unused)
{
	while (poll(sockets, nr_sockets(), -1) < 1)
		;
	if (!leaving)
		_exit(1);
	return unused;
}

/* The ranks take the allowed CPUs in turn. */
static void pin(void)
{
	cpu_set_t cpus;
	int cpu = -1;

	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		err(1, "sched_getaffinity");
	job.yield |= job.ranks > 2 && job.ranks > CPU_COUNT(&cpus);
	for (int index = job.rank % CPU_COUNT(&cpus); index >= 0;)
		if (CPU_ISSET(++cpu, &cpus))
			index--;
	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "sched_setaffinity");
}

void team_join(const char *host, unsigned int port, int first, int count)
{
	pthread_t watcher;

	job.rank = first;
	for (int i = 1; i < count && job.rank == first; i++) {
		pid_t child = fork();

		if (child < 0)
			err(1, "fork");
		if (!child)
			job.rank += i;
	}
	pin();
	for (int i = 0; i < nr_sockets(); i++) {
		sockets[i].fd = job.rank ? perf_connect(host, port + job.rank) :
					   perf_accept(host, port + i + 1);
		sockets[i].events = POLLRDHUP;
	}
	if (pthread_create(&watcher, NULL, end_with_the_others, NULL))
		errx(1, "cannot start a thread");
}

void team_leave(void)
{
	leaving = true;
	team_sum(0);
}

void team_broadcast(int root, void *bytes, size_t length)
{
	if (job.rank == root && root)
		perf_write(sockets[0].fd, bytes, length);
	else if (job.rank != root)
		perf_read(sockets[job.rank ? 0 : root - 1].fd, bytes, length);
	for (int rank = 1; !job.rank && rank < job.ranks; rank++)
		if (rank != root)
			perf_write(sockets[rank - 1].fd, bytes, length);
}

double team_sum(double value)
{
	double sum = 0;

	for (int rank = 0; rank < job.ranks; rank++) {
		double share = value;

		team_broadcast(rank, &share, sizeof(share));
		sum += share;
	}
	return sum;
}
