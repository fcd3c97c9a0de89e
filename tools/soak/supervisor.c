// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "supervisor.h"

#define ROUND (50 * MILLISECOND)
#define PROGRESS_INTERVAL (60 * SECOND)

/* What the supervisors tell each other in each round. */
struct news {
	bool ending, done, failed, hung;
	struct seat seats[SEATS_PER_HOST];
	struct tally tally;
};

static void start_worker(struct supervisor *self, unsigned int worker)
{
	pid_t pid;

	board->heartbeats[worker] = now();
	pid = fork();
	require(pid >= 0);
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		close(self->input);
		close(self->output);
		work(seat_of(worker));
	}
	self->pids[worker] = pid;
}

static bool was_fated(const struct seat *seat, int status)
{
	if (!seat->fate_is_due)
		return false;
	if (seat->fate == KILL)
		return WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
	return seat->fate != EXEC && !status;
}

/* Replaces the workers that have met their fate. False if another has ended. */
static bool tend_workers(struct supervisor *self)
{
	int status;

	for (unsigned int i = 0; i < SEATS_PER_HOST; i++) {
		if (now() > board->heartbeats[i] + board->settings.patience) {
			fprintf(stderr, "# pid %d hangs in a call\n",
				self->pids[i]);
			board->hung = true;
		}
		if (waitpid(self->pids[i], &status, WNOHANG) <= 0)
			continue;
		if (!was_fated(&board->seats[seat_of(i)], status)) {
			fprintf(stderr, "# pid %d ended with status %#x\n",
				self->pids[i], status);
			self->pids[i] = 0;
			return false;
		}
		start_worker(self, i);
	}
	return true;
}

static void gather_news(struct supervisor *self, struct news *news)
{
	news->failed = !tend_workers(self);
	news->hung = board->hung;
	news->ending = board->ending;
	news->done = true;
	news->tally = self->tally;
	for (unsigned int i = 0; i < SEATS_PER_HOST; i++) {
		read_seat(seat_of(i), &news->seats[i]);
		news->done &= news->seats[i].phase == DONE;
		tally_add(&news->tally, &board->tallies[i]);
	}
}

static bool read_fully(int fd, void *buffer, size_t length)
{
	for (ssize_t got; length; buffer += got, length -= got) {
		got = read(fd, buffer, length);
		if (got <= 0)
			return false;
	}
	return true;
}

/* Leaves in @news what holds for both hosts. */
static void exchange_news(struct supervisor *self, struct news *news)
{
	unsigned int first = !board->settings.host * SEATS_PER_HOST;
	struct news theirs;

	if (write(self->output, news, sizeof(*news)) != sizeof(*news) ||
	    !read_fully(self->input, &theirs, sizeof(theirs))) {
		fprintf(stderr, "# the other host's supervisor is gone\n");
		news->failed = true;
		return;
	}
	for (unsigned int i = 0; i < SEATS_PER_HOST; i++)
		write_seat(first + i, &theirs.seats[i]);
	board->ending = news->ending || theirs.ending;
	news->done &= theirs.done;
	news->failed |= theirs.failed;
	news->hung |= theirs.hung;
	tally_add(&news->tally, &theirs.tally);
}

static bool is_enough(const struct tally *tally)
{
	return tally_is_complete(tally) &&
	       tally_operations(tally) >= board->settings.operations;
}

/* A slow machine gets more time to do enough, so that speed is no verdict. */
static bool should_end(const struct tally *tally, uint64_t elapsed)
{
	const struct settings *settings = &board->settings;

	return elapsed >= settings->duration &&
	       (is_enough(tally) ||
		elapsed >= 2 * (settings->duration + settings->patience));
}

static void show_progress(const struct tally *tally, uint64_t elapsed)
{
	printf("%" PRIu64 " operations in %" PRIu64 " s\n",
	       tally_operations(tally), elapsed / SECOND);
	fflush(stdout);
}

static void lead(const struct tally *tally, uint64_t elapsed)
{
	static uint64_t next_progress = PROGRESS_INTERVAL;

	if (should_end(tally, elapsed)) {
		board->ending = true;
	} else if (elapsed >= next_progress) {
		show_progress(tally, elapsed);
		next_progress += PROGRESS_INTERVAL;
	}
}

static void explain_hang(void)
{
	if (system("{ hostname; tagwire why; tagwire ps; tagwire links; } 2>&1 | cat >&2"))
		fprintf(stderr, "# cannot explain the hang\n");
}

/* Returns whether all had been, and still are, well. */
static bool dismiss_workers(struct supervisor *self, bool well)
{
	int status;

	board->ended = true;
	for (unsigned int i = 0; !well && i < SEATS_PER_HOST; i++)
		if (self->pids[i])
			kill(self->pids[i], SIGKILL);
	for (unsigned int i = 0; i < SEATS_PER_HOST; i++) {
		if (self->pids[i])
			well &= waitpid(self->pids[i], &status, 0) > 0 &&
				!status;
		self->pids[i] = 0;
	}
	return well;
}

int supervise(int input, int output)
{
	struct supervisor self = {
		.input = input,
		.output = output,
		.random = ~(board->settings.seed << 32) +
			  (board->settings.host << 24),
	};
	bool leads = !board->settings.host, well;
	uint64_t start = now();
	struct news news = {};

	for (unsigned int i = 0; i < SEATS_PER_HOST; i++)
		start_worker(&self, i);
	for (;; self.round++) {
		gather_news(&self, &news);
		if (board->settings.hosts > 1)
			exchange_news(&self, &news);
		if (news.done || news.failed || news.hung)
			break;
		if (leads)
			lead(&news.tally, now() - start);
		disturb(&self);
		nap(ROUND);
	}
	if (news.hung) {
		explain_hang();
		/* Neither host's workers go until both have been looked at. */
		if (board->settings.hosts > 1)
			exchange_news(&self, &(struct news){});
	}
	well = dismiss_workers(&self, !news.failed && !news.hung);
	restore_calm(&self);
	if (!leads)
		return !well;

	if (well)
		tally_print(&news.tally);
	show_progress(&news.tally, now() - start);
	if (well && !is_enough(&news.tally))
		die("a kind never happened, or there were too few operations");
	return !well;
}
