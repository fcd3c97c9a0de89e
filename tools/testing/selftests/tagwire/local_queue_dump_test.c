// SPDX-License-Identifier: MIT
/* The dumps of queues and peers. */
#include "pair.h"
#include "support/counter.h"
#include "support/inspect.h"
#include "support/link.h"
#include "support/raw.h"
#include "support/trigger.h"

#define MOST_ENTRIES 256
/* Several of the module's looks into mapped memory. */
#define AGEING (3 * SECOND)

static struct tgw_queue_entry entries[MOST_ENTRIES];
static size_t entry_count;

static void read_queues(uint64_t id, uint32_t limit)
{
	const void *value = NULL;
	struct dump dump;

	entry_count = 0;
	dump_start(&dump, TGW_CMD_QUEUE_GET, id, limit);
	while (dump_next(&dump)) {
		require_equal(id, number(&dump, TGW_A_QUEUE_ENDPOINT));
		while ((value = attribute_after(&dump, TGW_A_QUEUE_ENTRY,
						value))) {
			require_below(MOST_ENTRIES, entry_count);
			memcpy(&entries[entry_count++], value,
			       sizeof(entries[0]));
		}
	}
	require_equal(0, dump.error);
}

static const struct tgw_queue_entry *find(uint8_t opcode, uint64_t tag)
{
	for (size_t i = 0; i < entry_count; i++)
		if (entries[i].opcode == opcode && entries[i].tag == tag)
			return &entries[i];
	return NULL;
}

static const struct tgw_queue_entry *expect(uint8_t opcode, uint64_t tag,
					    size_t length, int queue, int place,
					    int wait)
{
	const struct tgw_queue_entry *entry = find(opcode, tag);

	set_case("operation %u with tag %lu", opcode, tag);
	require(entry);
	require_equal(length, entry->length);
	require_equal(queue, entry->queue);
	require_equal(place, entry->place);
	require_equal(wait, entry->wait);
	return entry;
}

#define expect_posted(tag, length, place)                         \
	expect(TGW_OP_RECV, tag, length, TGW_QUEUE_POSTED, place, \
	       TGW_WAIT_MESSAGE)
#define expect_message(tag, length, place)                            \
	expect(TGW_OP_SEND, tag, length, TGW_QUEUE_UNEXPECTED, place, \
	       TGW_WAIT_RECEIVE)
#define expect_waiting(opcode, tag, length, wait)                           \
	expect(opcode, tag, length, TGW_QUEUE_UNFINISHED, TGW_PLACE_KERNEL, \
	       wait)

static void require_aged(const struct tgw_queue_entry *entry, uint64_t start)
{
	require(entry->age >= MOMENT / MILLISECOND);
	require_below((now() - start + MOMENT) / MILLISECOND, entry->age);
}

TEST_F_TIMEOUT(once, mapped_entries_show_and_age_without_a_call, PAIR_TIMEOUT)
{
	const struct tgw_queue_entry *entry;
	struct op *first, *second;
	struct side a, b, other;
	struct tgw_sqe sqe;
	uint64_t start, calls;
	struct raw raw;

	meet_both(&a, &b, WAY_LANES, NULL);
	raw_meet(&raw, &other);
	start = now();
	calls = stats_of(&b).syscalls;
	first = start_recv(&b, 1, 10);
	second = start_masked(&b, TGW_PEER_ANY, 0x200, 0xf00, 20);
	require_equal(-ENOMSG, probe_now(&b, 7));
	put(&a, 3, 30);
	put(&a, 4, 400);
	require_equal(calls, stats_of(&b).syscalls);
	sqe = raw_send(&raw, 5, "bytes", 5);
	raw_push(&raw, &sqe, NULL);
	nap(AGEING);
	put(&a, 6, 60);

	read_queues(id_of(&b), NO_LIMIT);
	require_equal(6, entry_count);
	entry = expect_posted(1, 10, TGW_PLACE_SLOT);
	require(entry->peer == b.peer && entry->mask == UINT64_MAX);
	require_aged(entry, start);
	entry = expect_posted(0x200, 20, TGW_PLACE_SLOT);
	require(entry->peer == TGW_PEER_ANY && entry->mask == 0xf00);
	require_aged(expect(TGW_OP_RECV, 7, 0, TGW_QUEUE_PROBE, TGW_PLACE_SLOT,
			    TGW_WAIT_MESSAGE),
		     start);
	require_equal(b.peer, expect_message(3, 30, TGW_PLACE_LANE)->peer);
	require_aged(expect_message(4, 400, TGW_PLACE_LANE), start);
	require_below(find(TGW_OP_SEND, 4)->age,
		      expect_message(6, 60, TGW_PLACE_LANE)->age);
	require_equal(2, descriptor_value(tgw_fd(b.ep), "tagwire-posted:"));
	require_equal(3, descriptor_value(tgw_fd(b.ep), "tagwire-unexpected:"));
	require(read_number("/sys/kernel/debug/tagwire/lanes", " head=") > 0);

	read_queues(descriptor_value(raw.fd, "tagwire-id:"), NO_LIMIT);
	require_aged(expect(TGW_OP_SEND, 5, 5, TGW_QUEUE_UNFINISHED,
			    TGW_PLACE_RING, TGW_WAIT_SUBMIT),
		     start);

	set_case("looking has changed nothing");
	require_equal(0, raw.control->sq_head);
	read_queues(id_of(&b), NO_LIMIT);
	require_equal(6, entry_count);
	put(&a, 1, 10);
	put(&a, 0x211, 20);
	finish_recv(&b, first, 1, 10);
	finish_recv(&b, second, 0x211, 20);
	await_arrival(&b, 3);
	take(&b, 3, 30);
	take(&b, 4, 400);
	take(&b, 6, 60);
	read_queues(id_of(&b), NO_LIMIT);
	require_equal(0, entry_count);
}

TEST_F_TIMEOUT(once, kernel_queues_show_and_keep_to_a_limit, PAIR_TIMEOUT)
{
	const int receives = TGW_SLOTS + 3;
	struct side a, b;
	struct dump *ep;

	meet_both(&a, &b, WAY_NO_LANES, NULL);
	for (int i = 0; i < receives; i++)
		start_recv(&b, 100 + i, i);
	put(&a, 1, BUFFERED_LENGTH);
	start_send(&a, 2, LONG_LENGTH, 0);
	start_send(&a, 3, SHORT_LENGTH, TGW_SYNC);
	put(&a, 4, SHORT_LENGTH);
	claim(&b, 4);

	read_queues(id_of(&b), NO_LIMIT);
	require_equal(receives + 4, entry_count);
	for (int i = 0; i < receives; i++) {
		expect_posted(100 + i, i,
			      i < TGW_SLOTS ? TGW_PLACE_SLOT :
					      TGW_PLACE_KERNEL);
		require_equal(100 + i, entries[i].tag);
	}
	require_equal(0, expect_message(1, BUFFERED_LENGTH, 0)->flags);
	require_equal(TGW_ENTRY_RENDEZVOUS,
		      expect_message(2, LONG_LENGTH, 0)->flags);
	require_equal(TGW_ENTRY_SYNC,
		      expect_message(3, SHORT_LENGTH, 0)->flags);
	require_equal(TGW_ENTRY_CLAIMED,
		      expect_message(4, SHORT_LENGTH, 0)->flags);

	read_queues(id_of(&b), 1);
	require_equal(TGW_SLOTS + 3, entry_count);
	require(find(TGW_OP_RECV, 100 + TGW_SLOTS) && find(TGW_OP_SEND, 1));

	ep = ask(TGW_CMD_ENDPOINT_GET, id_of(&b));
	require_equal(receives, number(ep, TGW_A_ENDPOINT_POSTED));
	require_equal(3, number(ep, TGW_A_ENDPOINT_UNEXPECTED));
	require_equal(4, number(ep, TGW_A_ENDPOINT_HELD_MESSAGES));
	require_equal(BUFFERED_LENGTH + 2 * SHORT_LENGTH,
		      number(ep, TGW_A_ENDPOINT_HELD_BYTES));
	ep = ask(TGW_CMD_ENDPOINT_GET, id_of(&a));
	require_equal(2, number(ep, TGW_A_ENDPOINT_UNFINISHED));
}

TEST_F_TIMEOUT(once, operations_say_why_they_wait, PAIR_TIMEOUT)
{
	struct tgw_request flush, faulting;
	void *page = map_fresh(PAGE);
	int stalled = stall(page, PAGE);
	struct side a, b;

	meet_both(&a, &b, WAY_NO_LANES, NULL);
	gate = open_counter(&a, 0);
	hold_send(&a, 1, new_message(1, 10));
	start_send(&a, 2, LONG_LENGTH, 0);
	start_send(&a, 3, SHORT_LENGTH, TGW_SYNC);
	post_send(&a, 4, page, PAGE, &faulting);
	await_stall(stalled);
	start_send(&a, 5, BUFFERED_LENGTH, 0);
	require_equal(0, tgw_post_flush(a.ep, a.peer, &flush, NULL));
	start_send(&a, 6, BUFFERED_LENGTH, TGW_FENCE);

	read_queues(id_of(&a), NO_LIMIT);
	expect_waiting(TGW_OP_SEND, 1, 10, TGW_WAIT_COUNTER);
	expect_waiting(TGW_OP_SEND, 2, LONG_LENGTH, TGW_WAIT_RECEIVE);
	expect_waiting(TGW_OP_SEND, 3, SHORT_LENGTH, TGW_WAIT_RECEIVE);
	expect_waiting(TGW_OP_SEND, 4, PAGE, TGW_WAIT_FAULT);
	expect_waiting(TGW_OP_SEND, 5, BUFFERED_LENGTH, TGW_WAIT_FAULT);
	expect_waiting(TGW_OP_SEND, 6, BUFFERED_LENGTH, TGW_WAIT_FENCE);
	require_equal(0, expect_waiting(TGW_OP_FLUSH, 0, 0, TGW_WAIT_EARLIER)
				 ->flags);
	require_equal(8, entry_count);
	require_equal(TGW_ENTRY_INTERNAL, entries[7].flags);
	for (size_t i = 0; i < entry_count; i++)
		require_equal(a.peer, entries[i].peer);
	end_stall(stalled);
}

TEST_F_TIMEOUT(once, full_budget_shows_at_both_ends, PAIR_TIMEOUT)
{
	const int sends = 40;
	struct side a, b;
	struct dump *peer;
	uint64_t held;

	meet_both(&a, &b, WAY_NO_LANES,
		  &(struct tgw_options){ .held_messages = 4 });
	for (int tag = 1; tag <= sends; tag++)
		start_send(&a, tag, BUFFERED_LENGTH, 0);
	read_queues(id_of(&a), NO_LIMIT);
	expect_waiting(TGW_OP_SEND, sends, BUFFERED_LENGTH, TGW_WAIT_CREDIT);

	peer = ask(TGW_CMD_PEER_GET, id_of(&b));
	require_equal(TGW_PAIR_LOCAL | TGW_PAIR_THROTTLED,
		      number(peer, TGW_A_PEER_FLAGS));
	held = number(peer, TGW_A_PEER_HELD_MESSAGES);
	require_equal(sends, held + entry_count);
	peer = ask(TGW_CMD_PEER_GET, id_of(&a));
	require_equal(TGW_PAIR_LOCAL | TGW_PAIR_HELD_BACK,
		      number(peer, TGW_A_PEER_FLAGS));
	require_equal(0, number(peer, TGW_A_PEER_CREDIT_MESSAGES));
	require(statistic(ask(TGW_CMD_ENDPOINT_GET, id_of(&a)),
			  TGW_A_ENDPOINT_STAT, "no_resource") >= entry_count);

	close_side(&b);
	peer = ask(TGW_CMD_PEER_GET, id_of(&a));
	require_equal(TGW_PEER_DEAD, number(peer, TGW_A_PEER_STATE));
	require_equal(ECONNRESET, number(peer, TGW_A_PEER_ERROR));
	require_equal(getpid(), number(peer, TGW_A_PEER_PID));
}

TEST_F_TIMEOUT(once, scribbled_mappings_do_not_upset_a_dump, PAIR_TIMEOUT)
{
	struct tgw_lane_call open = { .size = sizeof(open) };
	struct side other;
	struct dump dump;
	struct raw raw;
	void *lane;

	raw_meet(&raw, &other);
	raw_require_working(&raw, &other);
	open.peer = raw.peer;
	require_equal(0, call(raw.fd, TGW_IOC_LANE_OPEN, &open));
	lane = map_object(raw.fd, TGW_MAP_OFFSET(TGW_MAP_LANE_OUT, raw.peer),
			  raw.setup.lane_size);
	require(lane);
	for (uint64_t seed = 0; seed < 40; seed++) {
		struct tgw_lane_entry *first = lane + sizeof(struct tgw_lane);

		fill(raw.control, raw.setup.map_size, seed);
		fill(lane, raw.setup.lane_size, seed);
		/* Half of the time, lead the module into the garbage. */
		if (seed % 2) {
			raw.control->sq_tail = raw.setup.sq_cells;
			((struct tgw_lane *)lane)->head = 0;
			first->stamp = 1;
			first->flags = 0;
		}
		dump_start(&dump, TGW_CMD_QUEUE_GET, EVERY_ENDPOINT, NO_LIMIT);
		while (dump_next(&dump))
			;
		require_equal(0, dump.error);
	}
}

/* KASAN and kmemleak make each entry far bigger and slower. */
static bool is_debug_kernel(void)
{
	return !access("/sys/kernel/debug/kmemleak", F_OK);
}

static void flood(struct side *self, uint64_t first, uint64_t count)
{
	for (uint64_t tag = first; tag < first + count; tag++)
		require_equal(0,
			      tgw_inject(self->ep, self->peer, tgw_tag64(tag),
					 0, NULL, 0, TGW_MORE));
	require_equal(0, tgw_flush(self->ep, self->peer));
}

/* Checks that a message's entries go on from *@next, apart from the taken. */
static void follow_tags(struct dump *dump, uint64_t *next, const bool *taken)
{
	struct tgw_queue_entry entry;
	const void *value = NULL;

	while ((value = attribute_after(dump, TGW_A_QUEUE_ENTRY, value))) {
		memcpy(&entry, value, sizeof(entry));
		while (*next < entry.tag && taken[*next])
			++*next;
		require_equal((*next)++, entry.tag);
	}
}

TEST_F_TIMEOUT(once, job_goes_on_during_the_dump_of_a_million, 240)
{
	const uint64_t count = is_debug_kernel() ? 8000 : 1000000;
	/* More than the kernel has ready for the next read. */
	const uint64_t run = 1500, between_runs = count * 3 / 8;
	bool *taken = calloc(count + run, sizeof(*taken));
	uint64_t next = 0, runs = 0;
	struct side a, b;
	struct dump dump;

	meet_both(&a, &b, WAY_NO_LANES,
		  &(struct tgw_options){ .held_messages = 1 << 20 });
	flood(&a, 0, count);
	dump_start(&dump, TGW_CMD_QUEUE_GET, id_of(&b), NO_LIMIT);
	while (dump_next(&dump) && next < count - run) {
		follow_tags(&dump, &next, taken);
		if (next < runs * between_runs || next + 2 * run > count)
			continue;
		/* Takes the very message at which the dump is to go on. */
		for (uint64_t tag = next; tag < next + run; tag++) {
			require_equal(0, recv_into(&b, tag, NULL, 0));
			taken[tag] = true;
		}
		flood(&a, count + runs++ * run, run);
	}
	require(!dump.ended && runs >= 2);

	set_case("closing under the dump");
	close_side(&b);
	while (dump_next(&dump))
		;
	require_equal(0, dump.error);
	free(taken);
}

TEST_F_TIMEOUT(once, unread_dumps_of_one_endpoint_are_limited, PAIR_TIMEOUT)
{
	static struct dump unread[16];
	struct side a, b;
	struct dump *last;
	uint64_t id;

	require(!seteuid(ALICE));
	meet_both(&a, &b, WAY_NO_LANES, NULL);
	flood(&a, 0, 300);
	require(!seteuid(0));
	id = id_of(&b);
	require(!seteuid(ALICE));
	for (int i = 0; i < ARRAY_SIZE(unread); i++)
		dump_start(&unread[i], TGW_CMD_QUEUE_GET, id, NO_LIMIT);
	last = ask(TGW_CMD_QUEUE_GET, id);
	require_equal(-EBUSY, last->error);
	require(strstr(last->explanation ?: "", "readers"));

	require(!seteuid(0));
	require_equal(0, ask(TGW_CMD_QUEUE_GET, id)->error);
	require(!seteuid(ALICE));
	while (dump_next(&unread[0]))
		;
	require_equal(0, ask(TGW_CMD_QUEUE_GET, id)->error);
}

TEST_F_TIMEOUT(once, stuck_endpoint_is_passed_over_and_shows_in_debugfs,
	       PAIR_TIMEOUT)
{
	struct side a, b;
	struct dump dump;
	bool listed = false;
	uint64_t start;
	pid_t holder;

	meet_both(&a, &b, WAY_NO_LANES, NULL);
	for (int tag = 1; tag <= 3; tag++)
		put(&b, tag, SHORT_LENGTH);
	start_send(&a, 4, LONG_LENGTH, 0);
	require_below(id_of(&b), id_of(&a));
	holder = hold_lock(id_of(&a));
	require_equal(getpid(), internal(id_of(&a), " pid="));
	require_equal(3, internal(id_of(&a), " held="));
	require_equal(1, internal(id_of(&a), " waiting="));
	require_equal(1, internal(id_of(&b), " held="));
	require_equal(3, number(ask(TGW_CMD_ENDPOINT_GET, id_of(&a)),
				TGW_A_ENDPOINT_UNEXPECTED));

	start = now();
	dump_start(&dump, TGW_CMD_QUEUE_GET, EVERY_ENDPOINT, NO_LIMIT);
	while (dump_next(&dump)) {
		require(number(&dump, TGW_A_QUEUE_ENDPOINT) != id_of(&a));
		listed |= number(&dump, TGW_A_QUEUE_ENDPOINT) == id_of(&b);
	}
	require(listed && now() - start > SECOND);
	require_equal(-EBUSY, dump.error);
	require(strstr(dump.explanation ?: "", "busy"));

	release_lock(holder);
	read_queues(id_of(&a), NO_LIMIT);
	require_equal(4, entry_count);
	take(&a, 1, SHORT_LENGTH);
}

static uint64_t kernel_memory(void)
{
	return (read_number("/proc/meminfo", "SUnreclaim:") +
		read_number("/proc/meminfo", "SReclaimable:") +
		read_number("/proc/meminfo", "VmallocUsed:")) *
	       KIB;
}

TEST_F_TIMEOUT(once, unused_peers_are_small_and_unlisted, PAIR_TIMEOUT)
{
	const uint32_t count = is_debug_kernel() ? 1000 : 50000;
	struct tgw_peer_info added = { .size = sizeof(added) };
	uint64_t before, reported;
	struct side other;
	struct dump dump;
	struct raw raw;

	raw_meet(&raw, &other);
	require_equal(0, tgw_address(other.ep, &added.address));
	reported = descriptor_value(raw.fd, "tagwire-memory:");
	before = kernel_memory();
	for (uint32_t i = 1; i <= count; i++) {
		/* Another secret makes another peer. */
		memcpy(&added.address.bytes[24], &i, sizeof(i));
		require_equal(0, call(raw.fd, TGW_IOC_PEER_ADD, &added));
		require_equal(i, added.peer);
	}
	reported = (descriptor_value(raw.fd, "tagwire-memory:") - reported) /
		   count;
	require(reported > TGW_ADDRESS_SIZE && reported < 256);
	if (!is_debug_kernel()) {
		int64_t each = (int64_t)(kernel_memory() - before) / count;

		TH_LOG("%ld bytes each, reported as %lu", each, reported);
		require_below(256, each);
	}

	raw_require_working(&raw, &other);
	dump_start(&dump, TGW_CMD_PEER_GET,
		   descriptor_value(raw.fd, "tagwire-id:"), 0);
	require(dump_next(&dump));
	require_equal(raw.peer, number(&dump, TGW_A_PEER_NUMBER));
	require(!dump_next(&dump));
}
