// SPDX-License-Identifier: MIT
/* One life, from the burial of the last to its own fate. */
#include <inttypes.h>
#include <malloc.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "supervisor.h"
#include "worker.h"

#define LONGEST_SLEEP (10 * MILLISECOND)
#define CHORE_INTERVAL (30 * MILLISECOND)

struct worker self;

static struct tally *tally;
static char name[48];

uint64_t roll(uint64_t bound)
{
	return draw(&self.random, bound);
}

bool one_in(uint64_t times)
{
	return !roll(times);
}

void count(enum kind kind, unsigned int seat)
{
	tally->of[kind][reach_of(seat)]++;
}

static uint64_t heartbeat(void)
{
	return board->heartbeats[self.seat % SEATS_PER_HOST];
}

static void beat(void)
{
	board->heartbeats[self.seat % SEATS_PER_HOST] = now();
}

void watch(uint64_t since, const char *format, ...)
{
	char text[256];
	va_list args;

	if (heartbeat() < since + board->settings.patience)
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	fprintf(stderr, "# %s hangs: %s\n", name, text);
	board->hung = true;
	for (struct tgw_completion completion;;)
		if (self.ep && !tgw_wait_any(self.ep, TGW_FOREVER))
			tgw_poll(self.ep, &completion, 1);
		else
			pause();
}

static void count_signal(int signal)
{
	count(SIGNAL, self.seat);
}

static void mask_signal(int how)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigprocmask(how, &set, NULL);
}

static void set_up_process(unsigned int seat)
{
	self.seat = seat;
	self.own = &board->seats[seat];
	self.id = (self.own->id ?: seat) + MAX_SEATS;
	self.random = board->settings.seed << 32 ^ self.id << 48;
	tally = &board->tallies[seat % SEATS_PER_HOST];
	snprintf(name, sizeof(name), "life %" PRIu64 " (pid %d on host%u)",
		 self.id, getpid(), board->settings.host + 1);
	set_process_name(name);

	/* Without SA_RESTART, so that system calls fail with EINTR. */
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = count_signal },
		  NULL);
	mask_signal(SIG_UNBLOCK);
	signal(SIGCHLD, SIG_IGN);
	/* Only map_buffer() is to cost page faults each time. */
	mallopt(M_MMAP_THRESHOLD, 4 * MIB);
	mallopt(M_TRIM_THRESHOLD, 512 * MIB);
}

static void await_burial(void)
{
	uint64_t since = now();
	struct seat other;

	self.own->phase = OVER;
	for (unsigned int seat = 0; seat < seat_count();) {
		read_seat(seat, &other);
		if (other.phase == UNBORN || other.phase == OVER ||
		    other.buried[self.seat] == self.own->id) {
			seat++;
			continue;
		}
		nap(10 * MILLISECOND);
		beat();
		watch(since + SECOND, "life %" PRIu64 " does not bury the last",
		      (uint64_t)other.id);
	}
}

/* Small rings fill up, and small budgets hold senders back. */
static void open_endpoint(void)
{
	const struct tgw_options options = {
		.size = sizeof(options),
		.flags = one_in(8) ? TGW_SETUP_NO_LANES : 0,
		.sq_cells = one_in(3) ? 64 : 0,
		.cq_cells = one_in(3) ? 64 : 0,
		.held_messages = 64 << roll(6),
		.held_bytes = one_in(2) ? 64 * KIB << roll(5) : 0,
		.spin_us = one_in(2) ? -1 : 20,
	};

	require_equal(0, tgw_open(&options, &self.ep));
	self.limits.size = sizeof(self.limits);
	require_equal(0, tgw_limits(self.ep, &self.limits));
	require_equal(0, tgw_counter_open(self.ep, &self.gate));
	/* Counted sends take no lanes, so most lives do without. */
	if (self.id / MAX_SEATS % 3 == self.seat % 3) {
		require_equal(0, tgw_counter_open(self.ep, &self.counter));
		require_equal(0,
			      tgw_counter_bind(self.ep, self.counter,
					       TGW_COUNT_SEND | TGW_COUNT_READ |
						       TGW_COUNT_WRITE));
	}
}

static void take_seat(void)
{
	struct seat seat = { .id = self.id, .phase = WORKING };
	struct tgw_address address;

	require_equal(0, tgw_address(self.ep, &address));
	memcpy((void *)seat.address, &address, sizeof(address));
	write_seat(self.seat, &seat);
}

static void meet_fate(void)
{
	char option[32];

	if (self.own->fate == EXIT)
		exit(0);
	if (self.own->fate == CLOSE) {
		tgw_close(self.ep);
		exit(0);
	}
	if (self.own->fate == EXEC) {
		snprintf(option, sizeof(option), "--seat=%u", self.seat);
		mask_signal(SIG_BLOCK);
		execl("/proc/self/exe", "tagwire-soak", option, NULL);
		die("cannot exec: %m");
	}
}

/* While the child lives, each write to a buffer gives the parent a new page. */
static void fork_bystander(void)
{
	pid_t child = fork();

	require(child >= 0);
	if (child) {
		count(FORK, self.seat);
		return;
	}
	nap(roll(500 * MILLISECOND));
	if (one_in(2))
		tgw_close(self.ep);
	_exit(0);
}

/* That fails for a CPU that is offline. */
static void choose_cpus(void)
{
	unsigned long cpus = 1 + roll(3);

	sched_setaffinity(0, sizeof(cpus), (cpu_set_t *)&cpus);
}

static void count_lane_sends(void)
{
	struct tgw_stats stats = { .size = sizeof(stats) };
	static uint64_t counted;

	require_equal(0, tgw_stats(self.ep, &stats));
	tally->of[LANE_SEND][LOCAL] += stats.lane_sends - counted;
	counted = stats.lane_sends;
}

static uint64_t counted_operations(void)
{
	return tgw_counter_value(self.ep, self.counter) +
	       tgw_counter_errors(self.ep, self.counter);
}

static bool has_unfinished_ops(void)
{
	for (unsigned int seat = 0; seat < seat_count(); seat++)
		if (self.bonds[seat].retired < self.bonds[seat].posted)
			return true;
	return false;
}

static void wind_down(void)
{
	if (has_unfinished_ops())
		return;
	self.own->phase = QUIET;
	if (!is_settled())
		return;
	if (self.counter)
		require_equal(self.countable, counted_operations());
	self.own->phase = DONE;
}

static void do_chores(void)
{
	tend_bonds();
	if (self.counter)
		require(counted_operations() <= self.countable);
	if (board->ending)
		wind_down();
	if (one_in(4))
		shake_region();
	if (one_in(8))
		count_lane_sends();
	if (one_in(64))
		choose_cpus();
	if (one_in(64))
		fork_bystander();
}

/* False if the chosen peer has too many operations already. */
static bool post_something(void)
{
	static const struct {
		void (*post)(struct bond *bond);
		unsigned int percent;
	} mix[] = {
		{ post_message, 60 },	    { post_transfer, 18 },
		{ post_atomic, 10 },	    { post_contended_atomic, 5 },
		{ post_shaky_transfer, 4 }, { post_flush, 2 },
		{ post_cancelled_send, 1 },
	};
	struct bond *bond = any_bond();
	unsigned int chance = roll(100), i = 0;

	if (!bond || board->ending || bond->over_since ||
	    bond->posted - bond->retired >= WINDOW)
		return false;
	while (chance >= mix[i].percent)
		chance -= mix[i++].percent;
	mix[i].post(bond);
	return true;
}

/* Sets *@busy if there was more than cancellations. */
static bool take_completions(bool *busy)
{
	struct tgw_completion completions[32];
	int found =
		tgw_poll(self.ep, completions, 1 + roll(COUNT_OF(completions)));

	for (int i = 0; i < found; i++) {
		void *context = completions[i].context;

		*busy |= completions[i].status != -ECANCELED;
		if (!context)
			note_event(&completions[i]);
		else if (*(enum role *)context == AN_OP)
			complete_op(context, &completions[i]);
		else
			complete_receive(context, &completions[i]);
	}
	return found;
}

static void wait_for_something(void)
{
	struct pollfd input = { .fd = tgw_fd(self.ep), .events = POLLIN };
	int result;

	if (one_in(2)) {
		result = tgw_wait_any(self.ep, tgw_deadline(LONGEST_SLEEP));
		require(!result || result == -ETIMEDOUT);
	} else if (!tgw_arm(self.ep)) {
		poll(&input, 1, LONGEST_SLEEP / MILLISECOND);
	}
	count(SLEEP, self.seat);
}

/* A burst of posts, and what has come of earlier ones. */
static void take_turn(void)
{
	bool busy = false, deaf = board->settings.plant == HANG && !self.seat;

	for (int i = 1 + roll(16); i; i--)
		busy |= post_something();
	for (int i = 1 + roll(64); i && !deaf && receive_something(); i--)
		;
	while (take_completions(&busy))
		;
	for (unsigned int seat = 0; seat < seat_count(); seat++)
		retire_ops(&self.bonds[seat]);
	retire_receives();
	if (!busy)
		wait_for_something();
}

void work(unsigned int seat)
{
	uint64_t next_chores = 0;

	set_up_process(seat);
	if (self.own->id)
		await_burial();
	open_endpoint();
	create_shaky_region();
	start_receiving();
	take_seat();
	while (self.own->phase != DONE) {
		beat();
		if (self.own->fate_is_due)
			meet_fate();
		take_turn();
		if (heartbeat() >= next_chores) {
			do_chores();
			next_chores = now() + CHORE_INTERVAL;
		}
	}
	for (; !board->ended; beat())
		nap(10 * MILLISECOND);
	tgw_close(self.ep);
	exit(0);
}
