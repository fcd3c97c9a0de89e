// SPDX-License-Identifier: MIT
/* What a supervisor does to its workers and its host. Disturbances may overlap. */
#include <signal.h>
#include <stdlib.h>

#include "supervisor.h"

#define MEAN_INTERVAL (800 * MILLISECOND)
#define MEAN_LENGTH (400 * MILLISECOND)
/* After so many rounds the other host has what is on this one's board. */
#define ROUNDS_TO_TELL 2

#define SECOND_CPU "/sys/devices/system/cpu/cpu1/online"
#define POLL_CPUS "/sys/module/tagwire/parameters/poll_cpus"
#define SET_LOSS \
	"tc qdisc change dev $TAGWIRE_VM_NETDEV root netem limit 100000 loss "
#define SET_INTERFACE "ip link set $TAGWIRE_VM_NETDEV "

struct disturbance {
	enum kind kind;
	/* Returns false if it cannot be done just now. */
	bool (*begin)(struct supervisor *self, struct disturbance *it);
	void (*end)(struct supervisor *self, struct disturbance *it);
	/* While it lasts: its first round, when it ends, and whom it hits. */
	uint64_t round, until;
	unsigned int victim;
};

static struct seat *seat_hit_by(const struct disturbance *it)
{
	return &board->seats[seat_of(it->victim)];
}

/* The first worker is mostly spared, so that some lives are long. */
static bool choose_victim(struct supervisor *self, struct disturbance *it)
{
	unsigned int spared = draw(&self->random, 4) != 0;
	struct seat seat;

	it->victim = spared + draw(&self->random, SEATS_PER_HOST - spared);
	read_seat(seat_of(it->victim), &seat);
	return seat.phase == WORKING && !seat.fate;
}

static bool announce_fate(struct supervisor *self, struct disturbance *it)
{
	if (!choose_victim(self, it))
		return false;
	seat_hit_by(it)->fate = it->kind;
	return true;
}

static void signal_victim(struct supervisor *self, struct disturbance *it,
			  int signal)
{
	if (self->pids[it->victim])
		kill(self->pids[it->victim], signal);
}

static void seal_fate(struct supervisor *self, struct disturbance *it)
{
	seat_hit_by(it)->fate_is_due = true;
	if (it->kind == KILL)
		signal_victim(self, it, SIGKILL);
}

static bool stop_worker(struct supervisor *self, struct disturbance *it)
{
	if (!choose_victim(self, it))
		return false;
	signal_victim(self, it, SIGSTOP);
	return true;
}

static void resume_worker(struct supervisor *self, struct disturbance *it)
{
	signal_victim(self, it, SIGCONT);
}

static bool unplug_cpu(struct supervisor *self, struct disturbance *it)
{
	require_equal(0, write_file(SECOND_CPU, "0"));
	return true;
}

static void plug_cpu(struct supervisor *self, struct disturbance *it)
{
	require_equal(0, write_file(SECOND_CPU, "1"));
}

/* Compaction moves the pages that are not pinned. */
static bool compact(struct supervisor *self, struct disturbance *it)
{
	require_equal(0, write_file("/proc/sys/vm/compact_memory", "1"));
	return true;
}

/* On the CPU that goes offline, and refused while it is. */
static bool start_poller(struct supervisor *self, struct disturbance *it)
{
	return !write_file(POLL_CPUS, "1");
}

static void stop_poller(struct supervisor *self, struct disturbance *it)
{
	require_equal(0, write_file(POLL_CPUS, "\n"));
}

static bool break_link(struct supervisor *self, struct disturbance *it)
{
	require_equal(0, write_file("/sys/kernel/debug/tagwire/sever", "1"));
	return true;
}

static bool cut_wire(struct supervisor *self, struct disturbance *it)
{
	require_equal(0, system(SET_LOSS "100"));
	return true;
}

static void mend_wire(struct supervisor *self, struct disturbance *it)
{
	require_equal(0, system(SET_LOSS "0"));
}

static bool lower_interface(struct supervisor *self, struct disturbance *it)
{
	require_equal(0, system(SET_INTERFACE "down"));
	return true;
}

static void raise_interface(struct supervisor *self, struct disturbance *it)
{
	require_equal(0, system(SET_INTERFACE "up"));
}

static struct disturbance disturbances[] = {
	{ .kind = KILL, .begin = announce_fate, .end = seal_fate },
	{ .kind = EXIT, .begin = announce_fate, .end = seal_fate },
	{ .kind = EXEC, .begin = announce_fate, .end = seal_fate },
	{ .kind = CLOSE, .begin = announce_fate, .end = seal_fate },
	{ .kind = STOP, .begin = stop_worker, .end = resume_worker },
	{ .kind = CPU_OFFLINE, .begin = unplug_cpu, .end = plug_cpu },
	{ .kind = COMPACTION, .begin = compact },
	{ .kind = POLLER, .begin = start_poller, .end = stop_poller },
	{ .kind = SEVER, .begin = break_link },
	{ .kind = WIRE_CUT, .begin = cut_wire, .end = mend_wire },
	{ .kind = INTERFACE_DOWN,
	  .begin = lower_interface,
	  .end = raise_interface },
};

static void finish(struct supervisor *self, struct disturbance *it)
{
	if (it->end)
		it->end(self, it);
	it->until = 0;
}

/* One that has been rare is likelier, so that a short soak has every kind. */
static struct disturbance *choose(struct supervisor *self)
{
	struct disturbance *rarest = NULL, *it;

	for (int i = 0; i < 4; i++) {
		it = &disturbances[draw(&self->random, COUNT_OF(disturbances))];
		if (it->until || !is_possible(it->kind, LOCAL))
			continue;
		if (!rarest || self->tally.of[it->kind][LOCAL] <
				       self->tally.of[rarest->kind][LOCAL])
			rarest = it;
	}
	return rarest;
}

static bool begin_one(struct supervisor *self)
{
	struct disturbance *it = choose(self);

	if (!it || !it->begin(self, it))
		return false;
	it->round = self->round;
	it->until = now() + draw(&self->random, 2 * MEAN_LENGTH);
	self->tally.of[it->kind][LOCAL]++;
	return true;
}

void disturb(struct supervisor *self)
{
	static uint64_t next;
	struct disturbance *it;

	for (size_t i = 0; i < COUNT_OF(disturbances); i++) {
		it = &disturbances[i];
		if (it->until && now() >= it->until &&
		    self->round >= it->round + ROUNDS_TO_TELL)
			finish(self, it);
	}
	/* A planted fault must not pass for the effect of a death. */
	if (board->ending || board->settings.plant)
		return;
	kill(self->pids[draw(&self->random, SEATS_PER_HOST)], SIGUSR1);
	if (now() >= next && begin_one(self))
		next = now() + draw(&self->random, 2 * MEAN_INTERVAL);
}

void restore_calm(struct supervisor *self)
{
	for (size_t i = 0; i < COUNT_OF(disturbances); i++)
		if (disturbances[i].until)
			finish(self, &disturbances[i]);
}
