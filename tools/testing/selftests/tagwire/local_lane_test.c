// SPDX-License-Identifier: MIT
/* Lanes and slots: who gets them, and processes that scribble on them. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "pair.h"
#include "support/raw.h"

#define LANES_PARAMETER "/sys/module/tagwire/parameters/lanes"

/* @vandal and @honest both talk to @victim, each over lanes. */
struct triangle {
	struct raw vandal;
	struct side victim, honest;
	/* The victim's numbers for the two. Its peer is one or the other. */
	uint32_t vandal_peer, honest_peer;
	struct tgw_lane *out, *in;
};

static int open_lane(struct raw *raw)
{
	struct tgw_lane_call lane = { sizeof(lane), raw->peer };

	return call(raw->fd, TGW_IOC_LANE_OPEN, &lane);
}

static struct tgw_lane *map_lane(struct raw *raw, int kind)
{
	return map_object(raw->fd, TGW_MAP_OFFSET(kind, raw->peer),
			  raw->setup.lane_size);
}

static void meet_triangle(struct triangle *t)
{
	raw_meet(&t->vandal, &t->victim);
	t->vandal_peer = t->victim.peer;
	require_equal(-ENOTCONN, open_lane(&t->vandal));
	raw_require_working(&t->vandal, &t->victim);
	require_equal(0, open_lane(&t->vandal));
	require_equal(-EEXIST, open_lane(&t->vandal));
	t->out = map_lane(&t->vandal, TGW_MAP_LANE_OUT);
	require(t->out);
	for (int sent = 0; !stats_of(&t->victim).lane_sends; sent++) {
		require_below(100, sent);
		put(&t->victim, 0, 0);
	}
	t->in = map_lane(&t->vandal, TGW_MAP_LANE_IN);
	require(t->in);

	t->honest = (struct side){ .way = WAY_LANES };
	open_side(&t->honest, NULL);
	t->honest.peer = add_side(&t->honest, &t->victim);
	t->honest_peer = add_side(&t->victim, &t->honest);
	t->victim.peer = t->honest_peer;
	warm_both(&t->honest, &t->victim);
}

static void write_first_entry(struct tgw_lane *lane, uint64_t scope,
			      uint16_t length)
{
	struct tgw_lane_entry *entry = (void *)(lane + 1);

	*entry = (struct tgw_lane_entry){ .length = length,
					  .key = { 1, scope } };
	__atomic_store_n(&entry->stamp, 1, __ATOMIC_RELEASE);
}

TEST(source_comes_from_the_lane_and_not_from_its_contents)
{
	for (int in_module = 0; in_module < 2; in_module++) {
		struct op *from_honest, *from_anyone;
		struct triangle t;

		meet_triangle(&t);
		from_honest = start_recv(&t.victim, 1, 0);
		from_anyone =
			start_masked(&t.victim, TGW_PEER_ANY, 1, UINT64_MAX, 0);
		write_first_entry(t.out,
				  (uint64_t)t.honest_peer
					  << TGW_SCOPE_PEER_SHIFT,
				  0);
		if (in_module)
			require_equal(-EAGAIN, tgw_arm(t.victim.ep));
		t.victim.peer = t.vandal_peer;
		finish_recv(&t.victim, from_anyone, 1, 0);
		require_equal(-EINPROGRESS,
			      tgw_test(t.victim.ep, &from_honest->request));
	}
}

TEST(overlong_lane_entry_ends_only_its_pair)
{
	struct op *from_vandal;
	struct triangle t;

	meet_triangle(&t);
	from_vandal = start_masked(&t.victim, t.vandal_peer, 1, UINT64_MAX,
				   LONG_LENGTH);
	write_first_entry(t.out, 0, t.vandal.setup.lane_max + 1);
	require_equal(-EPROTO, await_request(&t.victim, &from_vandal->request));
	verify_op(from_vandal, 0, 0);
	for_each_path(path)
		transfer(&t.honest, &t.victim, 1, path_lengths[path]);
}

static uint64_t plausible_word(uint64_t *seed)
{
	return draw(seed, 2) ? draw(seed, 70) : draw(seed, UINT64_MAX);
}

static void scribble(void *memory, size_t length, uint64_t *seed)
{
	uint64_t *words = memory;

	for (int i = 0; i < 4; i++)
		words[draw(seed, length / sizeof(*words))] =
			plausible_word(seed);
}

/* Entries with a valid stamp and anything else get past the first check. */
static void forge_entry(struct tgw_lane *lane, uint32_t cells, uint64_t *seed)
{
	uint64_t position = MAX(lane->head, lane->kernel_head);
	struct tgw_lane_entry *entry =
		(void *)(lane + 1) + position % cells * TGW_CELL_SIZE;

	entry->length = draw(seed, 64) ? draw(seed, 200) : plausible_word(seed);
	entry->key.tag = draw(seed, 4);
	__atomic_store_n(&entry->stamp, position + 1, __ATOMIC_RELEASE);
}

/* Its buffers are all unmapped or its own, so the test itself stays whole. */
static void forge_slot(struct raw *raw, uint64_t *seed)
{
	static uint8_t sink[UINT16_MAX + 1];
	int index = draw(seed, TGW_SLOTS);
	struct tgw_slot *slot = &raw->slots[index];

	slot->key =
		(struct tgw_key){ draw(seed, 4),
				  draw(seed, 2) ? 0 : plausible_word(seed) };
	slot->mask = (struct tgw_key){ 0, draw(seed, 2) ?
						  TGW_SCOPE_CLASS :
						  plausible_word(seed) };
	slot->addr = draw(seed, 2) ? (uintptr_t)sink : -draw(seed, 2 * PAGE);
	slot->length = draw(seed, 8) ? draw(seed, sizeof(sink)) : UINT64_MAX;
	slot->order = plausible_word(seed);
	__atomic_fetch_xor(&raw->control->slots_posted, 1UL << index,
			   __ATOMIC_RELEASE);
}

static void vandalise(struct triangle *t, uint64_t *seed)
{
	struct tgw_control *control = t->vandal.control;
	struct tgw_lane_call lane = { sizeof(lane), t->vandal.peer };

	forge_entry(t->out, t->vandal.setup.lane_cells, seed);
	forge_slot(&t->vandal, seed);
	switch (draw(seed, 16)) {
	case 0:
		scribble(t->out, sizeof(*t->out), seed);
		break;
	case 1:
		scribble(t->in, sizeof(*t->in) + PAGE, seed);
		break;
	case 2:
		control->commit = draw(seed, UINT64_MAX) & ~0xf0ffc0UL;
		break;
	case 3:
		control->commit = draw(seed, UINT64_MAX);
		break;
	case 4:
		scribble(&control->sq_head,
			 sizeof(*control) -
				 offsetof(struct tgw_control, sq_head),
			 seed);
		break;
	default:
		break;
	}
	call(t->vandal.fd, TGW_IOC_LANE_KICK, &lane);
	raw_enter(&t->vandal, draw(seed, 2) ? TGW_ENTER_LANES : TGW_ENTER_ARM);
}

/* The victim's dealings with the vandal may end in any way, but in bounds. */
static void deal_with_vandal(struct triangle *t, uint64_t *seed)
{
	struct side *victim = &t->victim;
	struct op *recv = start_masked(victim, t->vandal_peer, 0, 0, 64);
	struct tgw_completion done;

	tgw_inject(victim->ep, t->vandal_peer, tgw_tag64(0), 0, seed,
		   sizeof(*seed), 0);
	if (!draw(seed, 4))
		tgw_arm(victim->ep);
	if (tgw_test(victim->ep, &recv->request) == -EINPROGRESS) {
		tgw_cancel(victim->ep, &recv->request);
		await_request(victim, &recv->request);
	}
	memset(recv->buffer, BLANK, recv->size);
	verify_op(recv, 0, 0);
	free(recv);
	while (tgw_poll(victim->ep, &done, 1) > 0)
		require_equal(t->vandal_peer, done.peer);
}

TEST_F_TIMEOUT(once, scribbling_harms_no_one_else, PAIR_TIMEOUT)
{
	for (uint64_t round = 0; round < 6; round++) {
		uint64_t seed = round << 32;
		struct triangle t;

		meet_triangle(&t);
		for (int tag = 0; tag < 60; tag++) {
			set_case("round %lu, message %d", round, tag);
			vandalise(&t, &seed);
			deal_with_vandal(&t, &seed);
			transfer(&t.honest, &t.victim, tag % 4,
				 path_lengths[tag % 8 == 0]);
			transfer(&t.victim, &t.honest, tag % 4, SHORT_LENGTH);
		}
	}
}

TEST(either_side_can_refuse_lanes)
{
	struct side with = { .way = WAY_LANES },
		    without = { .way = WAY_NO_LANES };

	open_side(&with, NULL);
	open_side(&without, NULL);
	with.peer = add_side(&with, &without);
	without.peer = add_side(&without, &with);
	for (int tag = 0; tag < 30; tag++) {
		transfer(&with, &without, tag, 8);
		transfer(&without, &with, tag, 8);
	}
	require_equal(0, stats_of(&with).lane_sends);
	require_equal(0, stats_of(&without).lane_sends);
}

/* Makes each the other's peer, and returns whether some messages took a lane. */
static bool uses_a_lane(struct side *sender, struct side *receiver)
{
	uint64_t before = stats_of(sender).lane_sends;

	sender->peer = add_side(sender, receiver);
	receiver->peer = add_side(receiver, sender);
	for (int tag = 0; tag < 20; tag++)
		transfer(sender, receiver, tag, 8);
	return stats_of(sender).lane_sends > before;
}

static struct side *fresh(struct side *side)
{
	*side = (struct side){ .way = WAY_LANES };
	open_side(side, NULL);
	return side;
}

static bool gets_a_lane(struct side *sender, struct side *receiver)
{
	return uses_a_lane(fresh(sender), receiver);
}

/* It is busy until it has one. */
static void earn_a_lane(struct side *sender, struct side *receiver)
{
	uint64_t deadline = now() + PATIENCE;

	while (!uses_a_lane(sender, receiver))
		require(now() < deadline);
}

TEST_F_TIMEOUT(once, lanes_are_capped_and_go_to_those_who_use_them,
	       PAIR_TIMEOUT)
{
	int cap = read_number(LANES_PARAMETER, "");
	struct side receiver = { .way = WAY_LANES }, senders[TGW_LANES + 1];

	open_side(&receiver, NULL);
	for (int i = 0; i <= cap; i++) {
		set_case("sender %d", i);
		require_equal(i < cap, gets_a_lane(&senders[i], &receiver));
	}
	close_side(&senders[0]);
	require(gets_a_lane(&senders[0], &receiver));

	set_case("silent senders give way, and lose nothing");
	put(&senders[1], 1, 8);
	earn_a_lane(&senders[cap], &receiver);
	put(&senders[1], 1, 9);
	receiver.peer = add_side(&receiver, &senders[1]);
	take(&receiver, 1, 8);
	take(&receiver, 1, 9);
	require_equal(-ENOMSG, probe_now(&receiver, 1));
	earn_a_lane(&senders[1], &receiver);

	set_case("a sender gives up its silent lanes");
	for (int i = 0; i <= cap; i++)
		require_equal(i < cap, uses_a_lane(&receiver, &senders[i]));
	earn_a_lane(&receiver, &senders[cap]);
	earn_a_lane(&receiver, &senders[1]);
}

TEST_F_TIMEOUT(once, busy_receiver_stops_polling_a_silent_lane, PAIR_TIMEOUT)
{
	uint64_t deadline = now() + PATIENCE;
	struct side receiver, silent, busy;

	require(gets_a_lane(&silent, fresh(&receiver)));
	require(gets_a_lane(&busy, &receiver));
	require_equal(2, receiver.ep->inlet_count);
	while (receiver.ep->inlet_count == 2) {
		require(now() < deadline);
		transfer(&busy, &receiver, 1, 8);
	}
	earn_a_lane(&silent, &receiver);
}

TEST(early_messages_stay_in_their_lane_beside_a_wildcard)
{
	struct op *standing;
	struct side a, b;
	uint64_t calls;

	meet_both(&a, &b, WAY_LANES, NULL);
	standing = start_masked(&b, TGW_PEER_ANY, 99, UINT64_MAX, 8);
	calls = stats_of(&b).syscalls;
	for (int tag = 0; tag < 6; tag++)
		put(&a, tag, 100);
	require_equal(-EINPROGRESS, tgw_test(b.ep, &standing->request));
	take(&b, 0, 100);
	require_equal(calls, stats_of(&b).syscalls);
	put(&a, 99, 8);
	require_equal(0, tgw_test(b.ep, &standing->request));
}

static struct op *posted_by_handler;

static void post_a_receive(struct tgw_endpoint *ep,
			   const struct tgw_active *message, void *self)
{
	posted_by_handler = start_recv(self, 1, 16);
}

TEST(receive_from_a_handler_gets_the_oldest_message)
{
	struct side a, b;

	meet_both(&a, &b, WAY_LANES, NULL);
	require_equal(0, tgw_set_handler(b.ep, 0, post_a_receive, &b));
	put(&a, 1, 8);
	/* A probe for a message behind it has the module hold both. */
	put(&a, 2, 8);
	require_equal(0, probe_now(&b, 2));
	take(&b, 2, 8);
	require_equal(1, stats_of(&b).module.held_messages);
	require_equal(0, tgw_poll(b.ep, NULL, 0));
	require_equal(0, tgw_post_active(a.ep, a.peer, 0, 0, NULL, 0, 0, NULL,
					 NULL));
	put(&a, 1, 9);
	require_equal(0, tgw_poll(b.ep, NULL, 0));
	require(posted_by_handler);
	finish_recv(&b, posted_by_handler, 1, 8);
	take(&b, 1, 9);
}

/* Of three hundred, each of which is closed at once. */
static int lanes_granted(uid_t receiver)
{
	struct side other = { .way = WAY_LANES };
	struct tgw_lane_call lane = { .size = sizeof(lane) };
	int granted = 0, err = 0;
	struct raw raw;

	raw_open_with(&raw, TGW_SETUP_ANY_USER);
	require(!seteuid(receiver));
	open_side(&other, &(struct tgw_options){ .flags = TGW_SETUP_ANY_USER });
	require(!seteuid(0));
	raw_introduce(&raw, &other);
	raw_require_working(&raw, &other);
	lane.peer = raw.peer;
	while (granted < 300 && !(err = open_lane(&raw))) {
		require_equal(0, call(raw.fd, TGW_IOC_LANE_CLOSE, &lane));
		granted++;
	}
	require(!err || err == -EOPNOTSUPP);
	raw_require_working(&raw, &other);
	return granted;
}

TEST(other_users_get_only_so_many_lanes_to_keep)
{
	require_equal(300, lanes_granted(0));
	require_equal(256, lanes_granted(ALICE));
}

/* One cell, two, and those that are read in place. */
TEST(library_takes_every_short_length_whole)
{
	const int lengths = 4 * TGW_CELL_SIZE;
	struct side a, b;
	uint64_t before;

	meet_both(&a, &b, WAY_LANES, NULL);
	before = stats_of(&b).lane_receives;
	for (int length = 0; length < lengths; length++) {
		struct op *op = start_recv(&b, length, length);

		put(&a, length, length);
		finish_recv(&b, op, length, length);
	}
	require_equal(lengths, stats_of(&b).lane_receives - before);
}

#define LAPPING_LENGTH 4000
#define LAPPING_MESSAGES 50

static struct side *lapping_sender;
static void *guarded;

/* The lane fills, and the module empties it, in the middle of a receiver's copy. */
static void lap_the_lane(int signal)
{
	for (int tag = 1; tag <= LAPPING_MESSAGES; tag++)
		put(lapping_sender, tag, LAPPING_LENGTH);
	require(!mprotect(guarded, LAPPING_LENGTH, PROT_READ | PROT_WRITE));
}

TEST(sender_spares_the_message_that_is_being_copied)
{
	const struct sigaction action = { .sa_handler = lap_the_lane,
					  .sa_flags = SA_RESETHAND };
	struct op *sent = new_message(0, LAPPING_LENGTH);
	struct tgw_request request;
	struct side a, b;

	meet_both(&a, &b, WAY_LANES, NULL);
	lapping_sender = &a;
	guarded = mmap(NULL, LAPPING_LENGTH, PROT_NONE,
		       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	require(guarded != MAP_FAILED && !sigaction(SIGSEGV, &action, NULL));
	post_recv(&b, 0, guarded, LAPPING_LENGTH, &request);
	put(&a, 0, LAPPING_LENGTH);
	require_equal(0, await_request(&b, &request));
	require(!memcmp(guarded, sent->buffer, LAPPING_LENGTH));
	for (int tag = 1; tag <= LAPPING_MESSAGES; tag++)
		take(&b, tag, LAPPING_LENGTH);
	require(uses_a_lane(&a, &b));
}
