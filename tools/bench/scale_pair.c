// SPDX-License-Identifier: MIT
/* What sharing a link gives a new pair of processes, and what it costs an old one. */
#include <err.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scale.h"

#define NEWCOMERS 15
#define ROUND_TRIPS 21
#define WINDOW_SECONDS 1.0
#define FLOOD_LENGTH 64
#define FLOOD_RETRY_US 10000

static double usual_round_trip(const struct client *client)
{
	double times[ROUND_TRIPS];

	for (int i = 0; i < ROUND_TRIPS; i++)
		times[i] = ping(client);
	return median(times, ROUND_TRIPS);
}

/* The first message's time includes its answer's, and the process's page faults. */
static void be_newcomer(const char *server)
{
	struct client client = open_client(server);
	double first = ping(&client), usual = usual_round_trip(&client);

	report("first-us", first * 1e6);
	report("first-round-trips", first / usual);
	tgw_close(client.ep);
	exit(0);
}

void time_first_messages(char **arguments)
{
	struct client resident = open_client(arguments[0]);

	for (int i = 0; i < NEWCOMERS; i++) {
		pid_t child;

		ping(&resident);
		child = must_fork();
		if (!child)
			be_newcomer(arguments[0]);
		must_succeed(child);
	}
	tgw_close(resident.ep);
}

static double mean_round_trip(const struct client *client)
{
	double total = 0;
	int count = 0;

	for (; total < WINDOW_SECONDS; count++)
		total += ping(client);
	return total / count;
}

/* Sends as fast as it may, and goes on trying when it is held back. */
static void flood(const char *server, atomic_ulong *sent)
{
	static const char message[FLOOD_LENGTH];
	struct client client = open_client(server);
	struct tgw_completion failure;

	for (;;) {
		int err = tgw_inject(client.ep, client.server, tgw_tag64(0), 0,
				     message, sizeof(message), 0);

		if (err != -EAGAIN) {
			must(err, "flood");
			++*sent;
		} else if (tgw_poll(client.ep, &failure, 1) > 0) {
			must(failure.status, "flood");
		} else {
			usleep(FLOOD_RETRY_US);
		}
	}
}

static void await_hold_back(atomic_ulong *sent)
{
	unsigned long seen;

	do {
		seen = *sent;
		sleep(1);
	} while (*sent != seen);
}

void time_beside_flood(char **arguments)
{
	atomic_ulong *sent = mmap(NULL, sizeof(*sent), PROT_READ | PROT_WRITE,
				  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct client client = open_client(arguments[0]);
	double quiet;
	pid_t flooder;

	if (sent == MAP_FAILED)
		err(1, "mmap");
	usual_round_trip(&client);
	quiet = mean_round_trip(&client);
	flooder = must_fork();
	if (!flooder)
		flood(arguments[1], sent);
	report("flood-filling", mean_round_trip(&client) / quiet);
	await_hold_back(sent);
	report("flood-held", mean_round_trip(&client) / quiet);
	report("flood-messages", *sent);

	if (waitpid(flooder, NULL, WNOHANG))
		errx(1, "the flood has failed");
	kill(flooder, SIGKILL);
	waitpid(flooder, NULL, 0);
	tgw_close(client.ep);
}
