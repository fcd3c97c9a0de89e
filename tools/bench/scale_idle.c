// SPDX-License-Identifier: MIT
/* What a job costs while all its processes are blocked in a receive. */
#include <err.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scale.h"

#define PROCESSES 64
#define SETTLE_SECONDS 2
#define WINDOW_SECONDS 3
#define WINDOWS 3

static double ran_for(const char *schedstat)
{
	FILE *file = fopen(schedstat, "r");
	double nanoseconds = 0;

	if (file && fscanf(file, "%lf", &nanoseconds) != 1)
		nanoseconds = 0;
	if (file)
		fclose(file);
	return nanoseconds / 1e9;
}

/* The share of a CPU that all other threads take, the kernel's included. */
static double busy_percent(void)
{
	double sum = 0, start, *before;
	char own[64];
	glob_t all;

	snprintf(own, sizeof(own), "/proc/%d/task/%d/schedstat", getpid(),
		 getpid());
	if (glob("/proc/[0-9]*/task/*/schedstat", 0, NULL, &all))
		errx(1, "this kernel has no schedstat");
	before = calloc(all.gl_pathc, sizeof(*before));
	if (!before)
		err(1, "calloc");
	for (size_t i = 0; i < all.gl_pathc; i++)
		before[i] = ran_for(all.gl_pathv[i]);
	start = seconds();
	sleep(WINDOW_SECONDS);
	for (size_t i = 0; i < all.gl_pathc; i++) {
		double after = ran_for(all.gl_pathv[i]);

		if (after > before[i] && strcmp(all.gl_pathv[i], own))
			sum += after - before[i];
	}
	free(before);
	globfree(&all);
	return 100 * sum / (seconds() - start);
}

static void report_windows(const char *measure)
{
	sleep(SETTLE_SECONDS);
	for (int i = 0; i < WINDOWS; i++)
		report(measure, busy_percent());
}

static void block(const char *server, int ready)
{
	struct client client = open_client(server);

	ping(&client);
	if (write(ready, "", 1) != 1)
		err(1, "write");
	close(ready);
	must(tgw_recv64(client.ep, client.server, 0, NULL, 0, NULL), "receive");
	errx(1, "a message came that nobody sent");
}

void time_idle_job(char **arguments)
{
	pid_t children[PROCESSES];
	int ready[2];
	char byte;

	report_windows("idle-host");
	if (pipe(ready))
		err(1, "pipe");
	for (int i = 0; i < PROCESSES; i++) {
		children[i] = must_fork();
		if (!children[i])
			block(arguments[0], ready[1]);
	}
	close(ready[1]);
	for (int i = 0; i < PROCESSES; i++)
		if (read(ready[0], &byte, 1) != 1)
			errx(1, "a process failed");
	report_windows("idle-job");
	if (waitpid(-1, NULL, WNOHANG))
		errx(1, "a process did not stay blocked");
	for (int i = 0; i < PROCESSES; i++)
		kill(children[i], SIGKILL);
}
