/* SPDX-License-Identifier: MIT */
/* What must hold, and the bookkeeping for it that the real code lacks. */

/* There are two tags. A receive takes either or both. */
#define A 1
#define B 2
byte tagged_a, tagged_b;
byte takes_a, takes_b;

#define tags_of(ms) (((ms) & tagged_a -> A : 0) | ((ms) & tagged_b -> B : 0))
#define taken_by(rs) (((rs) & takes_a -> A : 0) | ((rs) & takes_b -> B : 0))
#define receives_for(ms) \
	(((ms) & tagged_a -> takes_a : 0) | ((ms) & tagged_b -> takes_b : 0))
#define messages_for(rs) \
	(((rs) & takes_a -> tagged_a : 0) | ((rs) & takes_b -> tagged_b : 0))
#define same_sender(m) ((m) & sent_by(0) -> sent_by(0) : sent_by(1))

byte unmatched;		/* messages whose send has begun */
byte delivered;		/* those that have reached a lane or the matcher */
byte waiting;		/* receives whose post has begun */
byte unreported;	/* receives that have ended, unknown to the user */
byte sending;		/* senders that are inside a call */
bit kernel_active;
bit asleep;		/* armed, and the descriptor is not readable */
bit poll_must_progress;

/* Nothing more will happen unless the receiver, or a new send, causes it. */
#define settled(s) (!pair[s].unsettled && !pair[s].looking)
#define at_rest (!sending && !kernel_active && !delayed && settled(0) && settled(1))
#define owed (unreported || receives_for(unmatched) & waiting)

/*
 * What is used up takes on both tags. That merges states, and any further use
 * of it finds a partner and fails an assertion.
 */
inline matched(m, r)
{
	assert(m & unmatched);					/* not repeated */
	assert(r == oldest(receives_for(m) & waiting));		/* oldest wins */
	assert(m == oldest(messages_for(r) & unmatched & same_sender(m)));
	unmatched = unmatched & ~m;
	delivered = delivered & ~m;
	tagged_a = tagged_a | m;
	tagged_b = tagged_b | m;
	ended(r)
}

inline ended(r)
{
	assert(r & waiting);
	waiting = waiting & ~r;
	unreported = unreported | r
}

inline reported(rs)
{
	assert(!(rs & ~unreported));
	assert(!rs || !asleep);		/* a completion wakes the sleeper */
	unreported = unreported & ~rs;
	takes_a = takes_a | rs;
	takes_b = takes_b | rs;
	poll_must_progress = poll_must_progress && !rs
}

/*
 * No loss and no hang. A receiver that is owed something does not sleep on,
 * and each of its polls that runs alone reports something or shortens a lane.
 */
inline poll_begins()
{
	assert(!(asleep && at_rest && !receive_ring && owed));
	poll_must_progress = at_rest && owed
}

inline poll_ends()
{
	assert(!poll_must_progress)
}

/* A probe for tag A sees what had been delivered when it began. */
byte probe_must_see;

inline probe_begins()
{
	probe_must_see = delivered & tagged_a
}

inline probe_ends(m)
{
	assert(m || !(probe_must_see & unmatched));
	assert(!(receives_for(m) & waiting));
	probe_must_see = 0
}
