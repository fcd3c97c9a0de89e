// SPDX-License-Identifier: MIT
/* "tagwire perf": start the two sides, and choose the runs. */
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "perf.h"
#include "perf_base.h"
#include "perf_kinds.h"
#include "perf_match.h"
#include "perf_report.h"
#include "perf_session.h"
#include "perf_socket.h"
#include "text.h"

/* With --count, the warm-up is this fraction of the run. */
#define WARM_UP_SHARE 8
/* A short run says little about a much longer one. */
#define GROWTH_MAX 16

static void pin(const struct perf_options *options, unsigned int process)
{
	cpu_set_t set;

	if (process >= options->nr_cpus)
		return;
	CPU_ZERO(&set);
	CPU_SET(options->cpus[process], &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "cannot run on CPU %u", options->cpus[process]);
}

static void choose_cpus(struct perf_options *options)
{
	cpu_set_t set;

	if (sched_getaffinity(0, sizeof(set), &set))
		err(1, "cannot choose CPUs; name them with --cpus");
	for (int cpu = 0; cpu < CPU_SETSIZE && options->nr_cpus < 2; cpu++)
		if (CPU_ISSET(cpu, &set))
			options->cpus[options->nr_cpus++] = cpu;
	if (options->nr_cpus < 2)
		warnx("both processes have to share one CPU");
}

/* Sets the count of @run, and returns the result of the last run. */
static struct perf_result measure(struct perf_session *session,
				  struct perf_run *run,
				  const struct perf_options *options)
{
	run->count = options->count / WARM_UP_SHARE + 1;
	perf_measure(session, run);
	if (options->count) {
		run->count = options->count;
		return perf_measure(session, run);
	}

	/* Each run that proves too short warms up for the next. */
	for (;;) {
		struct perf_result result = perf_measure(session, run);
		double growth =
			options->nanoseconds / (result.nanoseconds + 1.0);

		if (growth < 1.5 || run->count >= PERF_COUNT_MAX / GROWTH_MAX)
			return result;
		run->count =
			1 + run->count *
				    (growth < GROWTH_MAX ? growth : GROWTH_MAX);
	}
}

static void sweep(struct perf_session *session, unsigned int test,
		  const struct perf_options *options)
{
	const struct perf_kind *kind = perf_kinds[test];
	unsigned int rows = kind->size ? 1 : options->nr_sizes;

	perf_report_heading(test);
	for (unsigned int i = 0; i < rows; i++) {
		struct perf_run run = {
			.test = test,
			.size = kind->size ?: options->sizes[i],
			.window = options->window,
			.chain = options->chain,
			.check = options->check,
			.dmabuf = options->dmabuf,
		};
		struct perf_result result;

		perf_report_progress(kind->name, size_text(run.size));
		result = measure(session, &run, options);
		perf_report_run(&run, &result);
	}
}

static void run_client(int fd, const struct perf_options *options)
{
	struct perf_session session;

	perf_begin(&session, fd, options);
	for (unsigned int test = 0; test < PERF_KINDS; test++)
		if (options->tests & 1U << test)
			sweep(&session, test, options);
	perf_end(&session);
}

/* Dies with its parent, and silently: it never sees the socket close. */
static void run_child(int fd, pid_t parent, const struct perf_options *options)
{
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		exit(1);
	pin(options, 1);
	perf_serve(fd);
	exit(0);
}

static void run_locally(struct perf_options *options)
{
	pid_t child, parent = getpid();
	int fds[2], status;

	if (!options->nr_cpus)
		choose_cpus(options);
	pin(options, 0);
	if (socketpair(AF_UNIX, SOCK_STREAM, 0, fds))
		err(1, "cannot make a socket");
	child = fork();
	if (child < 0)
		err(1, "cannot start the second process");
	if (!child)
		run_child(fds[1], parent, options);
	close(fds[1]);
	run_client(fds[0], options);
	if (waitpid(child, &status, 0) < 0 || status)
		errx(1, "the second process failed");
}

int perf_main(int argc, char **argv)
{
	struct perf_options options;

	setlinebuf(stdout);
	perf_parse_options(argc, argv, &options);
	pin(&options, 0);
	if (options.listen) {
		perf_serve(perf_accept(options.listen, options.port));
		return 0;
	}
	perf_report_begin(&options);
	if (options.connect)
		run_client(perf_connect(options.connect, options.port),
			   &options);
	else if (options.tests)
		run_locally(&options);
	if (options.match)
		perf_match(&options);
	perf_report_end();
	return 0;
}
