/* SPDX-License-Identifier: MIT */
/*
 * The fast path of one receiving endpoint and two senders. Letters are the
 * ordering points of <linux/tagwire_rings.h>.
 *
 * A message or a receive is one bit, lower for older, and a queue is a set of
 * them. An atomic block is one step: it makes at most one access that another
 * party can race with. Memory is sequentially consistent, except that without
 * its fence a load overtakes the store before it, as in a store buffer.
 *
 * The environment chooses the bounds and the mutant, so that one verifier
 * serves every line of "cases".
 */

c_decl {
	static int option(const char *name)
	{
		return getenv(name) ? atoi(getenv(name)) : 0;
	}
}

/* "check" gives each rule a number. */
hidden byte mutant;
#define broken(rule) (mutant == (rule))

#define SENDERS 2
#define SLOTS 2
#define CELLS 2

#define oldest(set) ((set) & -(set))
#define larger(a, b) ((a) > (b) -> (a) : (b))
#define sent_by(s) (15 << 4 * (s))

/* Bounds and features; "cases" explains them. */
hidden byte sends[SENDERS], receives, tags, ring_sends, ring_receives;
hidden byte long_entries, late_lanes, closing_lanes, late_calls, late_completions, doorbells;
hidden byte intrusions, arming, cancels, probes;

/* The commit word. Its slot and lane are one bit each, and zero if invalid. */
#define BUSY 1
#define CHANGED 2
#define ARMED 4
#define SLOT_FIELD (3 << 3)
#define LANE_FIELD (3 << 5 | 127 << 8)
#define commit_word(slot, l, position) ((slot) << 3 | 32 << (l) | (position) << 8)
#define commit_slot (commit >> 3 & 3)
#define commit_position(l) (commit & 32 << (l) -> commit >> 8 : 0)

/* The receiver's mapping. */
short commit;
byte slots[SLOTS];
byte slots_posted, slots_taken;
byte summary;			/* the tags of held messages */
byte lane_list;
byte receive_ring, completion_ring;

typedef Cell {
	byte stamp, message, cells
}

/* A sender's lane and submission ring. */
typedef Pair {
	Cell ring[CELLS];
	byte head, kernel_head, reading;
	byte unsettled;		/* issued and not yet settled */
	byte sq_entries;	/* written */
	byte sq;		/* between sq_head and sq_tail */
	bit wake, closed, doorbell;
	bit looking		/* private: the module will read the ring */
}
Pair pair[SENDERS];

#define cell(l, position) pair[l].ring[(position) % CELLS]
#define has_entry(l, position) (cell(l, position).stamp == (position) + 1)

/* A system call in progress, which the kernel clears when it returns. */
mtype = { ENTER, ENTER_LANES, ARM, CANCEL, PROBE, KICK };
mtype receiver_call, sender_call[SENDERS];

/* Within one step only. */
hidden byte i, found, candidates, next;

#include "properties.pml"
#include "kernel.pml"
#include "sender.pml"
#include "receiver.pml"

init {
	atomic {
		c_code {
			mutant = option("mutant");
			sends[0] = option("sends");
			sends[1] = option("other_sends");
			receives = option("receives");
			tags = option("tags");
			ring_sends = option("ring_sends");
			ring_receives = option("ring_receives");
			long_entries = option("long_entries");
			late_lanes = option("late_lanes");
			closing_lanes = option("closing_lanes");
			late_calls = option("late_calls");
			late_completions = option("late_completions");
			doorbells = option("doorbells");
			intrusions = option("intrusions");
			arming = option("arming");
			cancels = option("cancels");
			probes = option("probes");
		};
		lane_list = (late_lanes -> 0 : (sends[1] -> 3 : 1));
		run kernel();
		run sender(0);
		run sender(1);
		run ring_reader(0);
		run ring_reader(1);
		run receiver(lane_list)
	}
}
