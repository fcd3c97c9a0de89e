// SPDX-License-Identifier: MIT
/*
 * Matching through the device, against two plain lists. One thread drives a
 * receiver and its senders with seeded random operations, so the lists know
 * which message each receive must get.
 */
#include <sys/ioctl.h>

#include "pair.h"

#define SENDERS 3
#define ANY_SENDER SENDERS
/* More than the slots and the length at which a queue starts to hash. */
#define DEEP (TGW_SLOTS + 40)
#define CAPACITY 512

/* A message or a receive. */
struct entry {
	struct tgw_tag tag, mask;
	unsigned int class;
	int sender;
	struct op *op;
	/* Receives: the message that it must get. */
	struct entry *match;
};

struct list {
	struct entry *entries[CAPACITY];
	int count;
};

struct model {
	struct side receiver, senders[SENDERS];
	uint32_t peers[SENDERS + 1];
	struct list posted, held, matched;
	uint64_t seed, serial;
	int last_sender;
};

/* More masks than either queue has hash tables. */
static const struct tgw_tag masks[] = {
	{ ~0UL, ~0U }, { ~0UL, 0 },	   { ~1UL, ~0U },      { ~2UL, ~0U },
	{ ~4UL, ~1U }, { ~0UL >> 1, ~0U }, { ~8UL, ~0U >> 1 }, { 0xff, 0 },
	{ 0xf0, ~0U }, { 0, ~0U },	   { 0, 0 },
};

static uint64_t roll(struct model *model, uint64_t bound)
{
	return draw(&model->seed, bound);
}

static void append(struct list *list, struct entry *entry)
{
	require_below(CAPACITY, list->count);
	list->entries[list->count++] = entry;
}

static struct entry *extract(struct list *list, int index)
{
	struct entry *entry = list->entries[index];

	memmove(list->entries + index, list->entries + index + 1,
		(--list->count - index) * sizeof(entry));
	return entry;
}

static bool matches(const struct entry *recv, const struct entry *message)
{
	return recv->class == message->class &&
	       (recv->sender == ANY_SENDER ||
		recv->sender == message->sender) &&
	       !((recv->tag.low ^ message->tag.low) & recv->mask.low) &&
	       !((recv->tag.high ^ message->tag.high) & recv->mask.high);
}

static int oldest_held(const struct model *model, const struct entry *recv)
{
	for (int i = 0; i < model->held.count; i++)
		if (matches(recv, model->held.entries[i]))
			return i;
	return -1;
}

static void pair_up(struct model *model, struct entry *recv,
		    struct entry *message)
{
	recv->match = message;
	append(&model->matched, recv);
}

/* With odds of @aim in 8, one that matches something in @targets. */
static struct entry *new_entry(struct model *model, const struct list *targets,
			       int aim)
{
	struct entry *entry = calloc(1, sizeof(*entry));

	require(entry);
	if (targets->count && roll(model, 8) < aim) {
		*entry = *targets->entries[roll(model, targets->count)];
	} else {
		entry->tag.low = roll(model, 256) | roll(model, 2) << 63;
		entry->tag.high = roll(model, 2) | roll(model, 2) << 31;
		entry->class = roll(model, 8) ? 0 : TGW_UNTAGGED;
		entry->sender = ANY_SENDER;
	}
	/* Runs from one sender let its lane fill. */
	if (entry->sender == ANY_SENDER)
		entry->sender = roll(model, 4) ? model->last_sender :
						 roll(model, SENDERS);
	return entry;
}

static struct entry *new_selector(struct model *model, int aim)
{
	struct entry *recv = new_entry(model, &model->held, aim);

	recv->mask = masks[roll(model, 2) ? 0 : roll(model, ARRAY_SIZE(masks))];
	if (!roll(model, 3))
		recv->sender = ANY_SENDER;
	return recv;
}

/* Senders have no order among themselves until the module has seen them. */
static void switch_sender(struct model *model, int sender)
{
	struct tgw_enter enter = { .size = sizeof(enter),
				   .flags = TGW_ENTER_LANES };

	if (sender != model->last_sender)
		require(!ioctl(tgw_fd(model->receiver.ep), TGW_IOC_ENTER,
			       &enter));
	model->last_sender = sender;
}

static size_t random_length(struct model *model)
{
	const size_t rare[] = { 0, 300, 3000, BUFFERED_LENGTH, 20 * KIB };

	return roll(model, 5) ? roll(model, 100) :
				rare[roll(model, ARRAY_SIZE(rare))];
}

static void do_send(struct model *model, int aim)
{
	struct entry *message = new_entry(model, &model->posted, aim);
	struct side *from = &model->senders[message->sender];
	struct op *op = new_message(++model->serial, random_length(model));
	unsigned int sync = roll(model, 30) ? 0 : TGW_SYNC;

	switch_sender(model, message->sender);
	message->op = op;
	require_equal(0, tgw_post_send(from->ep, from->peer, message->tag,
				       op->tag, op->buffer, op->size,
				       TGW_DATA | message->class | sync,
				       &op->request, op));
	for (int i = 0; i < model->posted.count; i++) {
		if (matches(model->posted.entries[i], message)) {
			pair_up(model, extract(&model->posted, i), message);
			return;
		}
	}
	append(&model->held, message);
}

static struct op *new_sink(struct model *model)
{
	return new_blank(++model->serial, roll(model, 4) ? 100 : 20 * KIB);
}

static void do_recv(struct model *model, int aim)
{
	struct entry *recv = new_selector(model, aim);
	struct op *op = new_sink(model);
	int index = oldest_held(model, recv);

	recv->op = op;
	require_equal(0, tgw_post_recv(model->receiver.ep,
				       model->peers[recv->sender], recv->tag,
				       recv->mask, op->buffer, op->size,
				       recv->class, &op->request, op));
	if (index < 0)
		append(&model->posted, recv);
	else
		pair_up(model, recv, extract(&model->held, index));
}

static void do_probe(struct model *model, unsigned int flags)
{
	struct entry *recv = new_selector(model, 4);
	int index = oldest_held(model, recv);
	struct tgw_message found;

	require_equal(index < 0 ? -ENOMSG : 0,
		      tgw_probe(model->receiver.ep, model->peers[recv->sender],
				recv->tag, recv->mask, recv->class | flags, 0,
				&found));
	if (index >= 0)
		require_equal(model->held.entries[index]->op->tag, found.data);
	if (index < 0 || !flags) {
		free(recv);
		return;
	}
	recv->op = start_claimed(&model->receiver, found.claim, 100);
	pair_up(model, recv, extract(&model->held, index));
}

static void do_cancel(struct model *model)
{
	bool late = roll(model, 2);
	struct list *list = late ? &model->matched : &model->posted;
	struct entry *recv;
	int index;

	if (!list->count)
		return;
	index = roll(model, list->count);
	recv = list->entries[index];
	require_equal(late ? -EALREADY : 0,
		      tgw_cancel(model->receiver.ep, &recv->op->request));
	if (late)
		return;
	finish_with(&model->receiver, recv->op, -ECANCELED);
	free(extract(list, index));
}

static void check_match(struct model *model, struct entry *recv)
{
	const struct tgw_completion *done = &recv->op->request.completion;
	struct entry *message = recv->match;
	size_t length = message->op->size;
	bool fits = length <= recv->op->size;
	int status = await_request(&model->receiver, &recv->op->request);

	require_equal(message->op->tag, done->data);
	require_equal(fits ? 0 : -EMSGSIZE, status);
	require_equal(model->peers[message->sender], done->peer);
	require_equal(message->tag.low, done->tag.low);
	require_equal(message->tag.high, done->tag.high);
	require_equal(TGW_DATA | message->class, done->flags);
	require_equal(length, done->length);
	verify_op(recv->op, done->data, fits ? length : recv->op->size);
	finish_with(&model->senders[message->sender], message->op, 0);
	free(message);
	free(recv->op);
	free(recv);
}

static void check_matches(struct model *model)
{
	struct list *list = &model->matched;

	while (list->count)
		check_match(model, extract(list, roll(model, list->count)));
}

/* Sends are @sends in 16 of the posts. */
static void step(struct model *model, int sends, int aim)
{
	uint64_t choice = roll(model, 32);

	set_case("state %#lx", model->seed);
	if (choice == 0)
		do_cancel(model);
	else if (choice == 1)
		do_probe(model, TGW_CLAIM);
	else if (choice == 2)
		do_probe(model, 0);
	else if (choice < 6)
		check_matches(model);
	else if (roll(model, 16) < sends)
		do_send(model, aim);
	else
		do_recv(model, aim);
}

/* Each queue grows deep in turn, and then both stay short for a while. */
static void run_cycle(struct model *model)
{
	while (model->posted.count < DEEP)
		step(model, 2, 1);
	while (model->posted.count)
		step(model, 14, 8);
	while (model->held.count < DEEP)
		step(model, 14, 1);
	while (model->held.count)
		step(model, 2, 8);
	for (int i = 0; i < 400; i++)
		step(model, model->posted.count > model->held.count ? 12 : 4,
		     8);
	check_matches(model);
}

TEST_F_TIMEOUT(pair, random_operations_agree_with_plain_lists, PAIR_TIMEOUT)
{
	static struct model model;
	struct side *receiver = &model.receiver;

	receiver->way = variant->way;
	open_side(receiver, NULL);
	model.peers[ANY_SENDER] = TGW_PEER_ANY;
	for (int i = 0; i < SENDERS; i++) {
		struct side *sender = &model.senders[i];

		sender->way = variant->way;
		open_side(sender, NULL);
		sender->peer = add_side(sender, receiver);
		receiver->peer = add_side(receiver, sender);
		model.peers[i] = receiver->peer;
		warm_both(sender, receiver);
	}
	for (uint64_t seed = 1; seed <= 2; seed++) {
		model.seed = seed << 32;
		run_cycle(&model);
	}
	for (int i = 0; i < model.posted.count; i++)
		require_equal(-EINPROGRESS,
			      tgw_test(receiver->ep,
				       &model.posted.entries[i]->op->request));
}

static void send_tagged(struct side *self, struct tgw_tag tag,
			unsigned int flags)
{
	require_equal(0,
		      tgw_send(self->ep, self->peer, tag, 0, NULL, 0, flags));
}

static int probe_masked(struct side *self, struct tgw_tag tag,
			struct tgw_tag mask, unsigned int flags)
{
	struct tgw_message found;

	return tgw_probe(self->ep, self->peer, tag, mask, flags, 0, &found);
}

BOTH_TEST(each_of_96_bits_counts_unless_masked)
{
	const struct tgw_tag zero = tgw_tag96(0, 0);

	for (int bit = 0; bit < 96; bit++) {
		struct tgw_tag tag = bit < 64 ? tgw_tag96(0, 1UL << bit) :
						tgw_tag96(1U << (bit - 64), 0);
		struct tgw_completion done;

		set_case("bit %d", bit);
		send_tagged(a, tag, 0);
		require_equal(-ENOMSG, probe_masked(b, zero, tag, 0));
		require_equal(0, tgw_recv(b->ep, b->peer, zero,
					  tgw_tag96(~tag.high, ~tag.low), NULL,
					  0, 0, &done));
		require(done.tag.low == tag.low && done.tag.high == tag.high);
	}
}

BOTH_TEST(classes_never_see_each_other)
{
	const struct tgw_tag tag = tgw_tag64(1);
	struct op *tagged = start_masked(b, TGW_PEER_ANY, 0, 0, 8);

	send_tagged(a, tag, TGW_UNTAGGED);
	require_equal(-EINPROGRESS, tgw_test(b->ep, &tagged->request));
	require_equal(-ENOMSG, probe_masked(b, tag, TGW_MASK_ANY, 0));
	require_equal(0, tgw_recv(b->ep, b->peer, tag, TGW_MASK_ANY, NULL, 0,
				  TGW_UNTAGGED, NULL));
	put(a, 1, 8);
	put(a, 1, 8);
	require_equal(-ENOMSG,
		      probe_masked(b, tag, TGW_MASK_ANY, TGW_UNTAGGED));
	finish_recv(b, tagged, 1, 8);
}
