// SPDX-License-Identifier: MIT
/* Counters, and following a pair or a message from one end to the other. */
#include <fcntl.h>
#include <sys/mount.h>

#include "pair.h"
#include "support/inspect.h"
#include "support/raw.h"
#include "support/region.h"

#define TRACING "/sys/kernel/tracing"
#define TRACED_TAG 0x7ace

/* So that every message goes through the module. */
static void meet_without_lanes(struct side *self)
{
	if (self->way == WAY_LANES)
		self->way = WAY_NO_LANES;
	meet(self, NULL);
}

static uint64_t count_of(struct side *self, const char *name)
{
	set_case("counter %s", name);
	return statistic(ask(TGW_CMD_ENDPOINT_GET, id_of(self)),
			 TGW_A_ENDPOINT_STAT, name);
}

static void require_one_on_each_path(struct side *self, const char *kind,
				     size_t earlier_short)
{
	const char *const names[] = { "short", "buffered", "zero_copy" };
	char name[32];

	for (int path = 0; path < PATHS; path++) {
		snprintf(name, sizeof(name), "%s_%s", kind, names[path]);
		require_equal(1 + (path ? 0 : earlier_short),
			      count_of(self, name));
	}
	snprintf(name, sizeof(name), "%s_bytes", kind);
	require_equal(SHORT_LENGTH + BUFFERED_LENGTH + LONG_LENGTH +
			      8 * earlier_short,
		      count_of(self, name));
}

static void use_every_path(struct side *self, const struct region *region)
{
	struct op *pending = start_send(self, 9, LONG_LENGTH, 0);
	struct tgw_request flush;

	require_equal(0, tgw_post_flush(self->ep, self->peer, &flush, NULL));
	barrier(self);
	finish_send(self, pending);
	require_equal(0, await_request(self, &flush));
	require_equal(0, tgw_flush(self->ep, TGW_PEER_ANY));
	require_equal(0, tgw_inject(self->ep, self->peer, tgw_tag64(1), 0,
				    region, SHORT_LENGTH, 0));
	put(self, 2, BUFFERED_LENGTH);
	/* A fence keeps short local accesses off the direct path. */
	for_each_path(path) {
		struct tgw_place at = place_in(region, 0);
		size_t length = path_lengths[path];

		finish_put(self, start_put(self, at, 1, length, TGW_FENCE));
		finish_get(self, start_get(self, at, length, TGW_FENCE), 1);
	}
}

static void check_initiator(struct side *self, const struct region *region)
{
	uint64_t shorts = count_of(self, "send_short");
	struct tgw_place at = place_in(region, 0);

	use_every_path(self, region);
	require_one_on_each_path(self, "send", shorts);
	require_one_on_each_path(self, "put", 0);
	require_one_on_each_path(self, "get", 0);
	require_equal(2, count_of(self, "flush"));
	require_equal(1, count_of(self, "flush_waited"));
	require_equal(0, count_of(self, "failed"));
	finish_fetch(self, start_fetch(self, at, TGW_ATOMIC_ADD, 1, TGW_FENCE));
	require_equal(1, count_of(self, "atomic_short"));
	put_pattern(self, at, 1, SHORT_LENGTH);
	require_equal(self->way != WAY_OTHER_HOST, count_of(self, "direct"));
	at.key++;
	require_access(self, &access_kinds[0], at, -ENOKEY);
	require_equal(1, count_of(self, "failed"));
}

ACCESS_TEST(counters_tell_operations_and_paths_apart)
{
	uint64_t before = module_count("send_zero_copy"), during;
	struct region region;
	char bytes[SHORT_LENGTH];

	meet_without_lanes(self);
	region = share_blank(self, LONG_LENGTH, BOTH_RIGHTS);
	if (self->leader) {
		check_initiator(self, &region);
	} else {
		barrier(self);
		await_arrival(self, 9);
		take(self, 9, LONG_LENGTH);
		require_equal(0, recv_into(self, 1, bytes, sizeof(bytes)));
		take(self, 2, BUFFERED_LENGTH);
	}
	barrier(self);
	if (!self->leader) {
		require_equal(4, count_of(self, "arrived"));
		require(count_of(self, "unexpected") >= 1);
		require(count_of(self, "served") >= 2 * PATHS + 1);
		return;
	}
	set_case("the host's sums");
	during = statistic(ask(TGW_CMD_HOST_GET, 0), TGW_A_HOST_STAT,
			   "send_zero_copy");
	require_equal(before + 1, during);
	close_side(self);
	require_equal(during, module_count("send_zero_copy"));
}

ONE_WAY_TEST(lane_counts_are_summed_and_never_fall, WAY_LANES)
{
	uint64_t sent = module_count("lane_sent"), forged;
	struct side a, b;
	struct raw raw;

	if (!self->leader)
		return;
	meet_both(&a, &b, WAY_LANES, NULL);
	require_equal(stats_of(&a).lane_sends, count_of(&a, "lane_sent"));
	require_equal(stats_of(&b).lane_receives,
		      count_of(&b, "lane_received"));
	require_equal(1, count_of(&b, "lanes_opened"));
	/* Nobody reads this one before its endpoint has gone. */
	transfer(&a, &b, 1, 8);
	sent += stats_of(&a).lane_sends + stats_of(&b).lane_sends;
	part_both(&a, &b);
	require_equal(sent, module_count("lane_sent"));

	raw_open(&raw);
	raw.control->lane_sends = UINT64_MAX;
	forged = module_count("lane_sent");
	require(forged > sent);
	raw.control->lane_sends = 0;
	require_equal(forged, module_count("lane_sent"));
}

/* The rest of this endpoint's line for @event that has @text. */
static const char *find_event(struct side *self, const char *event,
			      const char *text)
{
	static char trace[64 * KIB];
	char start[64], *line;

	set_case("event %s with \"%s\"", event, text);
	snprintf(start, sizeof(start), "tagwire_%s: endpoint=%lu ", event,
		 id_of(self));
	require_equal(0, read_file(TRACING "/trace", trace, sizeof(trace)));
	for (line = strtok(trace, "\n"); line; line = strtok(NULL, "\n"))
		if (strstr(line, start) && strstr(line, text))
			return strstr(line, start) + strlen(start);
	die("it is not in the trace");
}

/* Follows the operation from post to completion, and copies its message's id. */
static void follow_op(struct side *self, const char *middle, char message[96])
{
	char op[24];

	snprintf(op, sizeof(op), "op=%ld ",
		 strtol(find_event(self, "post", "tag=0:7ace ") + strlen("op="),
			NULL, 10));
	snprintf(message, 96, "%s", find_event(self, middle, op) + strlen(op));
	require(strstr(find_event(self, "complete", op), "status=0"));
	find_event(self, "wait", op);
}

ACCESS_TEST(peers_and_traces_join_the_two_ends)
{
	char ours[96] = "", theirs[96];
	struct dump *peer;

	meet_without_lanes(self);
	tell(self, id_of(self));
	tell(self, number(ask(TGW_CMD_HOST_GET, 0), TGW_A_HOST_INCARNATION));
	peer = ask(TGW_CMD_PEER_GET, id_of(self));
	require_equal(hear(self), number(peer, TGW_A_PEER_ID));
	require_equal(hear(self), number(peer, TGW_A_PEER_HOST));
	require_equal(TGW_PEER_OPEN, number(peer, TGW_A_PEER_STATE));
	require_equal(self->way == WAY_OTHER_HOST ? 0 : TGW_PAIR_LOCAL,
		      number(peer, TGW_A_PEER_FLAGS));

	require(!mount("none", TRACING, "tracefs", 0, NULL) || errno == EBUSY);
	require(!close(open(TRACING "/trace", O_WRONLY | O_TRUNC)));
	require_equal(0, write_file(TRACING "/events/tagwire/enable", "1"));
	barrier(self);
	if (self->leader) {
		put(self, TRACED_TAG, LONG_LENGTH);
	} else {
		await_arrival(self, TRACED_TAG);
		take(self, TRACED_TAG, LONG_LENGTH);
	}
	barrier(self);
	require_equal(0, write_file(TRACING "/events/tagwire/enable", "0"));

	follow_op(self, self->leader ? "send" : "match", ours);
	tell_bytes(self, ours, sizeof(ours));
	hear_bytes(self, theirs, sizeof(theirs));
	require(strstr(ours, "message=") && !strcmp(ours, theirs));
	if (!self->leader)
		find_event(self, "hold", theirs);
}
