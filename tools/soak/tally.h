/* SPDX-License-Identifier: MIT */
/* What a soak has done, by kind. */
#ifndef SOAK_TALLY_H
#define SOAK_TALLY_H

#include <stdbool.h>
#include <stdint.h>

enum kind {
	/* Operations that succeeded. These alone add up to the total. */
	TAGGED_SHORT,
	TAGGED_BUFFERED,
	TAGGED_LONG,
	UNTAGGED_SHORT,
	UNTAGGED_BUFFERED,
	UNTAGGED_LONG,
	ACTIVE_SHORT,
	ACTIVE_BUFFERED,
	ACTIVE_LONG,
	PUT_SHORT,
	PUT_BUFFERED,
	PUT_LONG,
	GET_SHORT,
	GET_BUFFERED,
	GET_LONG,
	ATOMIC,
	CONTENDED_ATOMIC,
	FLUSH,
	RECEIVE,
	MULTI_RECEIVE,
	CLAIM,
	DISCARD,

	/* Their variants, and failures that were meant to happen. */
	FIRST_VARIANT,
	INJECTED = FIRST_VARIANT,
	UNSIGNALLED,
	VECTORED,
	SYNCHRONOUS,
	CONFIRMED,
	EARLY,
	FENCED,
	TRIGGERED,
	CHAINED,
	COUNTED,
	PUT_EVENT,
	ANY_SOURCE,
	ANY_TAG,
	EXACT_TAG,
	PROBE,
	TRUNCATED,
	TRIGGER_CANCELLED,
	BUFFER_UNMAPPED,
	REGION_WITHDRAWN,
	FAILED_BY_DEATH,
	BURIAL,

	/* What has no peer, and is tallied as local. */
	FIRST_PEERLESS,
	LANE_SEND = FIRST_PEERLESS,
	RECEIVE_CANCELLED,
	SLEEP,
	FORK,
	SIGNAL,
	STOP,
	KILL,
	EXIT,
	EXEC,
	CLOSE,
	CPU_OFFLINE,
	COMPACTION,
	POLLER,
	SEVER,
	WIRE_CUT,
	INTERFACE_DOWN,
	KINDS
};

enum reach {
	LOCAL,
	REMOTE,
	REACHES
};

struct tally {
	uint64_t of[KINDS][REACHES];
};

const char *kind_name(enum kind kind);
void tally_add(struct tally *sum, const struct tally *more);
uint64_t tally_operations(const struct tally *tally);
/* Whether these guests can do it at all. */
bool is_possible(enum kind kind, enum reach reach);
/* Whether every possible kind has happened. */
bool tally_is_complete(const struct tally *tally);
void tally_print(const struct tally *tally);

#endif /* SOAK_TALLY_H */
