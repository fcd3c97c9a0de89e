/* SPDX-License-Identifier: MIT */
/*
 * One side of a test in two processes. The leader is the harness's process. The
 * follower runs the same function, in a child or on host2. A control channel
 * that owes nothing to tagwire joins them.
 */
#ifndef SUPPORT_SIDE_H
#define SUPPORT_SIDE_H

#include <sys/types.h>
#include <tagwire.h>

#include "base.h"

enum way {
	WAY_LANES,
	WAY_NO_LANES,
	WAY_OTHER_HOST
};

struct side {
	enum way way;
	bool leader;
	/* The control channel. */
	int in, out;
	/* Leader: its child, which is the follower or "on"; 0 once reaped. */
	pid_t child;
	/* The other side's process, on the other side's host. */
	pid_t other;

	struct tgw_endpoint *ep;
	struct tgw_limits limits;
	/* The other side's endpoint. */
	uint32_t peer;
};

/* What a follower does. It has a name so that host2 can find it. */
struct role {
	const char *name;
	void (*play)(struct side *self);
	struct role *next;
};

void register_role(struct role *role);
/* Makes @self the leader of a new follower. A leader may have several. */
void start_follower(struct side *self, enum way way, const struct role *role);
/* Does not return if start_follower() started this program. */
void follow_if_asked(int argc, char **argv);
void signal_follower(struct side *self, int signal);
/* Waits for its end, and returns the status as a shell would. */
int reap_follower(struct side *self);
/*
 * Keeps both sides alive until both are done, then checks that no operation is
 * left to report and that the follower passed.
 */
void part(struct side *self);

void tell_bytes(struct side *self, const void *bytes, size_t length);
void hear_bytes(struct side *self, void *bytes, size_t length);
void tell(struct side *self, uint64_t value);
uint64_t hear(struct side *self);
/* Neither side calls tagwire while it waits here. */
void barrier(struct side *self);

/* Opens @self->ep, with lanes as @self->way has them. @options may be NULL. */
void open_side(struct side *self, const struct tgw_options *options);
/* Both sides: returns the address of the other's endpoint. */
struct tgw_address swap_addresses(struct side *self);
/* Both sides: open and add each other, with no traffic yet. */
void meet_cold(struct side *self, const struct tgw_options *options);
/* Both sides: also talk until they are wired up, and have lanes if they may. */
void meet(struct side *self, const struct tgw_options *options);
/*
 * The leader's half of meet() for one more follower, whose leader @extra then
 * shares the endpoint of @self. Clear @extra->ep before part().
 */
void meet_also(struct side *extra, struct side *self);
/* Both sides: the talking part of meet(). */
void warm_up(struct side *self);

/* Adds the endpoint of @other, which is in this process, as a peer. */
uint32_t add_side(struct side *self, struct side *other);
/* Two endpoints in this process, each the other's peer, with no traffic yet. */
void open_both(struct side *a, struct side *b, enum way way,
	       const struct tgw_options *options);
/* Has two such endpoints talk as in meet(). */
void warm_both(struct side *a, struct side *b);
/* Both of those. */
void meet_both(struct side *a, struct side *b, enum way way,
	       const struct tgw_options *options);
void close_side(struct side *self);
/* Both check first that no operation is left to report. */
void finish_side(struct side *self);
void part_both(struct side *a, struct side *b);

struct tgw_stats stats_of(struct side *self);

#endif /* SUPPORT_SIDE_H */
