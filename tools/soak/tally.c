// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>

#include "board.h"

static const char *const names[KINDS] = {
	[TAGGED_SHORT] = "tagged sends, short",
	[TAGGED_BUFFERED] = "tagged sends, buffered",
	[TAGGED_LONG] = "tagged sends, long",
	[UNTAGGED_SHORT] = "untagged sends, short",
	[UNTAGGED_BUFFERED] = "untagged sends, buffered",
	[UNTAGGED_LONG] = "untagged sends, long",
	[ACTIVE_SHORT] = "active messages, short",
	[ACTIVE_BUFFERED] = "active messages, buffered",
	[ACTIVE_LONG] = "active messages, long",
	[PUT_SHORT] = "puts, inline",
	[PUT_BUFFERED] = "puts, short",
	[PUT_LONG] = "puts, long",
	[GET_SHORT] = "gets, inline",
	[GET_BUFFERED] = "gets, short",
	[GET_LONG] = "gets, long",
	[ATOMIC] = "atomics",
	[CONTENDED_ATOMIC] = "atomics on a shared word",
	[FLUSH] = "flushes",
	[RECEIVE] = "receives",
	[MULTI_RECEIVE] = "parts of multi-receives",
	[CLAIM] = "claimed receives",
	[DISCARD] = "discards",
	[INJECTED] = "injected",
	[UNSIGNALLED] = "unsignalled",
	[VECTORED] = "vectored",
	[SYNCHRONOUS] = "synchronous",
	[CONFIRMED] = "confirmed",
	[EARLY] = "completed early",
	[FENCED] = "fenced",
	[TRIGGERED] = "triggered by the process",
	[CHAINED] = "triggered by an operation",
	[COUNTED] = "counted",
	[PUT_EVENT] = "put events",
	[ANY_SOURCE] = "from any source",
	[ANY_TAG] = "with any tag",
	[EXACT_TAG] = "with an exact tag",
	[PROBE] = "found by a probe",
	[TRUNCATED] = "truncated",
	[TRIGGER_CANCELLED] = "triggers cancelled",
	[BUFFER_UNMAPPED] = "failed: buffer unmapped",
	[REGION_WITHDRAWN] = "failed: region withdrawn",
	[FAILED_BY_DEATH] = "failed: peer died",
	[BURIAL] = "dead peers accounted for",
	[LANE_SEND] = "sends through lanes",
	[RECEIVE_CANCELLED] = "receives cancelled",
	[SLEEP] = "waits",
	[FORK] = "forks",
	[SIGNAL] = "signals handled",
	[STOP] = "processes stopped",
	[KILL] = "processes killed",
	[EXIT] = "exits",
	[EXEC] = "execs",
	[CLOSE] = "closes",
	[CPU_OFFLINE] = "CPUs taken offline",
	[COMPACTION] = "memory compactions",
	[POLLER] = "polling threads started",
	[SEVER] = "connections broken",
	[WIRE_CUT] = "wires cut",
	[INTERFACE_DOWN] = "interfaces set down",
};

const char *kind_name(enum kind kind)
{
	return names[kind];
}

void tally_add(struct tally *sum, const struct tally *more)
{
	for (int kind = 0; kind < KINDS; kind++)
		for (int reach = 0; reach < REACHES; reach++)
			sum->of[kind][reach] += more->of[kind][reach];
}

uint64_t tally_operations(const struct tally *tally)
{
	uint64_t total = 0;

	for (int kind = 0; kind < FIRST_VARIANT; kind++)
		total += tally->of[kind][LOCAL] + tally->of[kind][REMOTE];
	return total;
}

bool is_possible(enum kind kind, enum reach reach)
{
	bool networked = board->settings.hosts > 1;

	if (reach == REMOTE)
		return networked && kind < FIRST_PEERLESS;
	if (kind == INTERFACE_DOWN)
		return networked && !board->settings.on_rxe;
	return networked || (kind != SEVER && kind != WIRE_CUT);
}

static bool is_missing(const struct tally *tally, enum kind kind)
{
	return (is_possible(kind, LOCAL) && !tally->of[kind][LOCAL]) ||
	       (is_possible(kind, REMOTE) && !tally->of[kind][REMOTE]);
}

bool tally_is_complete(const struct tally *tally)
{
	for (int kind = 0; kind < KINDS; kind++)
		if (is_missing(tally, kind))
			return false;
	return true;
}

void tally_print(const struct tally *tally)
{
	printf("%-28s%12s%12s\n", "", "one host", "two hosts");
	for (int kind = 0; kind < KINDS; kind++) {
		if (!is_possible(kind, LOCAL))
			continue;
		if (kind == FIRST_VARIANT || kind == FIRST_PEERLESS)
			putchar('\n');
		printf("%-28s%12" PRIu64, names[kind], tally->of[kind][LOCAL]);
		if (is_possible(kind, REMOTE))
			printf("%12" PRIu64, tally->of[kind][REMOTE]);
		puts(is_missing(tally, kind) ? "  never happened" : "");
	}
}
