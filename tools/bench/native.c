// SPDX-License-Identifier: MIT
/*
 * Times the library's lane path on the real processor, between two pinned
 * processes and without the module. Prints the median and the mean
 * microseconds one way, or the messages per second.
 */
#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <tagwire.h>
#include <unistd.h>

#include "../../kernel/endpoint/lane_size.h"
#include "native.h"

#define BATCHES 201
#define TRIPS_PER_BATCH 100
#define MESSAGES_PER_BATCH 6400
#define WINDOW 32
#define SILENT_LANES 31
#define TAG 1
#define UNUSED_TAG 2

struct test {
	const char *name;
	/* Runs one batch, and returns how many messages it passed. */
	unsigned int (*batch)(size_t size);
	bool is_rate;
	bool wildcard;
	unsigned int silent;
};

/* A message starts with its number, which its receiver checks. */
struct buffer {
	_Alignas(4096) uint64_t number;
	char rest[TGW_LANE_MESSAGE_MAX];
};

static struct tgw_endpoint *ep;
static struct buffer out, in, *words;
static uint64_t received;
static bool leads;

static inline void check(int error)
{
	if (error)
		errx(1, "%s", tgw_strerror(error));
}

static inline void check_number(uint64_t number)
{
	if (number != received++)
		errx(1, "a message came out of turn");
}

static __always_inline void send_next(size_t size)
{
	do {
		module_lost_send = false;
		check(tgw_post_send(ep, PARTNER, tgw_tag64(TAG), 0, &out, size,
				    0, NULL, NULL));
	} while (module_lost_send);
	out.number++;
}

static __always_inline void post(void *buffer, size_t size,
				 struct tgw_request *request)
{
	check(tgw_post_recv(ep, PARTNER, tgw_tag64(TAG), TGW_MASK_EXACT, buffer,
			    size, 0, request, NULL));
}

static __always_inline void finish(struct tgw_request *request, bool polls)
{
	int status;

	do
		status = polls ? tgw_test(ep, request) :
				 tgw_wait(ep, request, TGW_FOREVER);
	while (status == -EINPROGRESS);
	check(status);
}

/* Each side sends and then receives, as ucx_perftest and blocking MPI calls do. */
static __always_inline unsigned int exchange(size_t size, bool polls)
{
	struct tgw_request request;

	for (int trip = 0; trip < TRIPS_PER_BATCH; trip++) {
		if (leads)
			send_next(size);
		post(&in, size, &request);
		finish(&request, polls);
		check_number(in.number);
		if (!leads)
			send_next(size);
	}
	return 2 * TRIPS_PER_BATCH;
}

static unsigned int exchange_waiting(size_t size)
{
	return exchange(size, false);
}

static unsigned int exchange_polling(size_t size)
{
	return exchange(size, true);
}

/* The floor: a word each way, each in a cache line of its own, and no library. */
static unsigned int exchange_words(size_t size __attribute__((unused)))
{
	for (int trip = 0; trip < TRIPS_PER_BATCH; trip++) {
		received++;
		if (leads)
			__atomic_store_n(&words[0].number, received,
					 __ATOMIC_RELEASE);
		while (__atomic_load_n(&words[leads].number,
				       __ATOMIC_ACQUIRE) != received)
			;
		if (!leads)
			__atomic_store_n(&words[1].number, received,
					 __ATOMIC_RELEASE);
	}
	return 2 * TRIPS_PER_BATCH;
}

static __always_inline unsigned int stream(size_t size, int window)
{
	struct tgw_request requests[WINDOW];
	uint64_t numbers[WINDOW];
	int done, i;

	for (done = 0; leads && done < MESSAGES_PER_BATCH; done++)
		send_next(size);
	for (; done < MESSAGES_PER_BATCH; done += window) {
		for (i = 0; i < window; i++)
			post(&numbers[i], sizeof(numbers[i]), &requests[i]);
		for (i = 0; i < window; i++) {
			finish(&requests[i], false);
			check_number(numbers[i]);
		}
	}
	return MESSAGES_PER_BATCH;
}

static unsigned int stream_windows(size_t size)
{
	return stream(size, WINDOW);
}

static unsigned int stream_singly(size_t size)
{
	return stream(size, 1);
}

static const struct test tests[] = {
	{ .name = "latency", exchange_waiting },
	{ .name = "polled-latency", exchange_polling },
	{ .name = "wildcard-latency", exchange_waiting, .wildcard = true },
	{ .name = "crowded-latency", exchange_waiting, .silent = SILENT_LANES },
	{ .name = "floor-latency", exchange_words },
	{ .name = "rate", stream_windows, .is_rate = true },
	{ .name = "single-rate", stream_singly, .is_rate = true },
};

/* To the first or the second of the CPUs that it may use. */
static void pin(int side)
{
	cpu_set_t cpus;
	int cpu;

	if (sched_getaffinity(0, sizeof(cpus), &cpus) || CPU_COUNT(&cpus) < 2)
		errx(1, "this needs two CPUs");
	for (cpu = 0; !CPU_ISSET(cpu, &cpus) || side--; cpu++)
		;
	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "cannot move to CPU %d", cpu);
}

static int compare(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

static void run(const struct test *test, size_t size)
{
	static struct tgw_request standing;
	double costs[BATCHES], sum = 0;
	uint64_t start, messages;

	pin(!leads);
	module_join(!leads, test->silent);
	check(tgw_open(NULL, &ep));
	memset(out.rest, 1, sizeof(out.rest));
	if (test->wildcard)
		check(tgw_post_recv(ep, TGW_PEER_ANY, tgw_tag64(UNUSED_TAG),
				    TGW_MASK_EXACT, NULL, 0, 0, &standing,
				    NULL));
	for (int i = 0; i < BATCHES / 8; i++)
		test->batch(size);
	for (int i = 0; i < BATCHES; i++) {
		start = tgw_deadline(0);
		messages = test->batch(size);
		costs[i] = (double)(tgw_deadline(0) - start) / messages / 1e3;
		sum += costs[i];
	}
	qsort(costs, BATCHES, sizeof(costs[0]), compare);
	if (leads && test->is_rate)
		printf("%.0f\n", 1e6 * BATCHES / sum);
	else if (leads)
		printf("%.4f %.4f\n", costs[BATCHES / 2], sum / BATCHES);
}

static const struct test *parse(int argc, char **argv, size_t *size)
{
	const struct test *test = tests + sizeof(tests) / sizeof(tests[0]);
	char *end = "";

	*size = argc > 2 ? strtoul(argv[2], &end, 10) : sizeof(uint64_t);
	while (argc > 1 && argc < 4 && !*end && test-- != tests)
		if (!strcmp(test->name, argv[1]) && *size >= sizeof(uint64_t) &&
		    *size <= (test->is_rate ? sizeof(uint64_t) :
					      TGW_LANE_MESSAGE_MAX))
			return test;
	errx(2,
	     "usage: native-bench [polled-|wildcard-|crowded-|floor-]latency [SIZE], from 8 to %d\n"
	     "       native-bench [single-]rate",
	     TGW_LANE_MESSAGE_MAX);
}

static void partner_ended(int signal __attribute__((unused)))
{
	int status;

	if (wait(&status) > 0 && status)
		_exit(1);
}

int main(int argc, char **argv)
{
	size_t size;
	const struct test *test = parse(argc, argv, &size);
	pid_t partner;

	module_start();
	words = module_share(2 * sizeof(*words));
	signal(SIGCHLD, partner_ended);
	partner = fork();
	if (partner < 0)
		err(1, "fork");
	leads = partner;
	if (!leads)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	run(test, size);
	if (leads)
		partner_ended(0);
	return 0;
}
