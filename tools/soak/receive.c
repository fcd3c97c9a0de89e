// SPDX-License-Identifier: MIT
/*
 * Receives are posted at random, and checked in the order of their posts. One that
 * holds up the others for lack of a message is cancelled.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "worker.h"

/* More than the library has slots for. */
#define DEEPEST 96

struct receive {
	enum role role;
	enum kind kind;
	enum stream stream;
	/* The life that it is directed at, or 0. */
	uint64_t source;
	struct tgw_tag tag, mask;
	struct tgw_request request;
	struct buffer buffer;
	uint64_t posted_at;
	/* A probe has seen its message. */
	bool probed;
	bool done, cancel_tried, cancelled;
	/* Its own completion comes last, after those of any parts. */
	struct tgw_completion *completions;
	size_t count;
};

static struct receive receives[DEEPEST];
static uint64_t posted, retired, depth = DEEPEST;

static void handle_active(struct tgw_endpoint *ep,
			  const struct tgw_active *message, void *arg)
{
	struct bond *bond = bond_with(message->header >> 32);
	uint32_t number = message->header;
	struct plan plan =
		plan_message(message->header >> 32, self.id, ACTIVE, number);

	require_equal(plan.length, message->length);
	verify(message->bytes, plan.length, plan.pattern);
	/* One that never completed may come after its sender's burial. */
	if (!bond)
		return;
	require_equal(bond->peer, message->peer);
	require_equal(bond->seat, message->id);
	note_arrival(&bond->inflows[ACTIVE], number, plan.tag, TGW_MASK_ANY);
}

void start_receiving(void)
{
	for (unsigned int seat = 0; seat < seat_count(); seat++)
		require_equal(0, tgw_set_handler(self.ep, seat, handle_active,
						 NULL));
}

static uint32_t peer_of(const struct receive *receive)
{
	return receive->source ? bond_with(receive->source)->peer :
				 TGW_PEER_ANY;
}

static unsigned int flags_of(const struct receive *receive)
{
	return receive->stream == UNTAGGED ? TGW_UNTAGGED : 0;
}

static struct receive *prepare_receive(void)
{
	struct receive *receive = &receives[posted % DEEPEST];
	struct bond *bond = one_in(2) ? any_bond() : NULL;

	*receive = (struct receive){
		.role = A_RECEIVE,
		.kind = RECEIVE,
		.stream = one_in(4) ? UNTAGGED : TAGGED,
		.source = bond ? bond->id : 0,
		.tag = tgw_tag64(roll(COLOURS)),
		.mask = tgw_tag96(0, one_in(2) ? roll(COLOURS) : 0),
	};
	return receive;
}

static void commit_receive(struct receive *receive, int result)
{
	require_equal(0, result);
	receive->posted_at = now();
	posted++;
}

static size_t choose_capacity(void)
{
	return one_in(16) ? draw_length(&self.random, LONGEST_MESSAGE) :
			    LONGEST_MESSAGE;
}

static void post_plain(struct receive *receive)
{
	unsigned int flags = flags_of(receive) | (one_in(8) ? TGW_MORE : 0);
	struct buffer *buffer = &receive->buffer;
	struct vector vector;

	*buffer = get_buffer(choose_capacity());
	split_buffer(buffer, &vector);
	commit_receive(receive,
		       one_in(16) ? tgw_post_recvv(self.ep, peer_of(receive),
						   receive->tag, receive->mask,
						   vector.segments,
						   vector.count, flags,
						   &receive->request, receive) :
				    tgw_post_recv(self.ep, peer_of(receive),
						  receive->tag, receive->mask,
						  buffer->bytes, buffer->length,
						  flags, &receive->request,
						  receive));
}

static void post_multi(struct receive *receive)
{
	size_t capacity = 16 * KIB + roll(256 * KIB);

	receive->kind = MULTI_RECEIVE;
	receive->buffer = get_buffer(capacity);
	commit_receive(receive,
		       tgw_post_recv_multi(self.ep, peer_of(receive),
					   receive->tag, receive->mask,
					   receive->buffer.bytes, capacity,
					   capacity - roll(16 * KIB),
					   flags_of(receive), &receive->request,
					   receive));
}

/* An older receive may take that message first, and this one is then cancelled. */
static void post_exact(struct receive *receive)
{
	const struct inflow *inflow =
		&bond_with(receive->source)->inflows[receive->stream];

	receive->tag = plan_arrival(inflow, inflow->next[roll(COLOURS)]).tag;
	receive->mask = TGW_MASK_EXACT;
	post_plain(receive);
}

static void discard(struct receive *receive, const struct tgw_message *found)
{
	struct tgw_completion completion = {
		.tag = found->tag,
		.data = found->data,
		.length = found->length,
		.peer = found->peer,
		.flags = found->flags,
		.status = tgw_discard(self.ep, found->claim),
	};

	receive->kind = DISCARD;
	commit_receive(receive, 0);
	complete_receive(receive, &completion);
}

static void post_claimed(struct receive *receive,
			 const struct tgw_message *found)
{
	bool tears = plan_message(found->tag.high, self.id, receive->stream,
				  number_in(found->tag))
			     .fragile;
	struct buffer *buffer = &receive->buffer;

	receive->kind = CLAIM;
	*buffer = tears ? map_buffer(found->length) : get_buffer(found->length);
	commit_receive(receive, tgw_post_claimed(self.ep, found->claim,
						 buffer->bytes, buffer->length,
						 &receive->request, receive));
	if (tears)
		tear_buffer(buffer);
}

static void probe(struct receive *receive)
{
	unsigned int claim = one_in(2) ? TGW_CLAIM : 0;
	struct tgw_message found;
	int result = tgw_probe(self.ep, peer_of(receive), receive->tag,
			       receive->mask, flags_of(receive) | claim, 0,
			       &found);

	if (result == -ENOMSG)
		return;
	if (result) {
		require_death(receive->source, result);
		return;
	}
	require(tag_matches(found.tag, receive->tag, receive->mask));
	require(bond_with(found.tag.high));
	require(!receive->source || receive->source == found.tag.high);
	receive->probed = true;
	receive->source = found.tag.high;
	if (!claim) {
		receive->tag = found.tag;
		receive->mask = TGW_MASK_EXACT;
		post_plain(receive);
	} else if (one_in(4)) {
		discard(receive, &found);
	} else {
		post_claimed(receive, &found);
	}
}

static void cancel(struct receive *receive)
{
	int result;

	if (receive->done || receive->cancel_tried || receive->probed)
		return;
	result = tgw_cancel(self.ep, &receive->request);
	require(!result || result == -EALREADY);
	receive->cancel_tried = true;
	receive->cancelled = !result;
}

bool receive_something(void)
{
	struct receive *receive;

	if (one_in(2048))
		depth = 1 + roll(one_in(4) ? 8 : DEEPEST);
	if (posted - retired >= depth) {
		for (uint64_t i = roll(8) + 1; i; i--)
			if (retired + i <= posted)
				cancel(&receives[(retired + i - 1) % DEEPEST]);
		cancel(&receives[(retired + roll(posted - retired)) % DEEPEST]);
		return false;
	}
	receive = prepare_receive();
	if (one_in(4))
		probe(receive);
	else if (one_in(32))
		post_multi(receive);
	else if (receive->source && one_in(16))
		post_exact(receive);
	else
		post_plain(receive);
	return true;
}

void complete_receive(struct receive *receive,
		      const struct tgw_completion *completion)
{
	if (receive->done)
		die("a receive completed twice");
	receive->completions = reallocarray(receive->completions,
					    receive->count + 1,
					    sizeof(*completion));
	require(receive->completions);
	receive->completions[receive->count++] = *completion;
	receive->done = completion->op != TGW_OP_RECV_PART;
}

static void check_contents(const struct receive *receive,
			   const struct tgw_completion *got,
			   const struct plan *plan)
{
	size_t offset = receive->kind == MULTI_RECEIVE ? got->offset : 0;
	size_t room = receive->buffer.length - offset;

	require(offset <= receive->buffer.length);
	require_equal(plan->length > room ? -EMSGSIZE : 0, got->status);
	require_equal(plan->length > room ? room : plan->length, got->received);
	if (!receive->buffer.torn)
		verify(receive->buffer.bytes + offset, got->received,
		       plan->pattern);
}

static void count_receive(const struct receive *receive,
			  const struct tgw_completion *got, unsigned int seat)
{
	count(receive->kind, seat);
	if (got->status)
		count(TRUNCATED, seat);
	if (!receive->source)
		count(ANY_SOURCE, seat);
	if (!receive->mask.low)
		count(ANY_TAG, seat);
	if (receive->probed)
		count(PROBE, seat);
	if (receive->mask.high)
		count(EXACT_TAG, seat);
}

static void check_message(const struct receive *receive,
			  const struct tgw_completion *got)
{
	struct bond *bond = bond_with(got->tag.high);
	struct inflow *inflow;
	struct plan plan;

	if (!bond || bond->drained[receive->stream])
		die("a message of life %u came after its death", got->tag.high);
	inflow = &bond->inflows[receive->stream];
	plan = plan_arrival(inflow, number_in(got->tag));
	require_equal(bond->peer, got->peer);
	require(!receive->source || receive->source == bond->id);
	require(tag_matches(got->tag, receive->tag, receive->mask));
	require_equal(plan.tag.low, got->tag.low);
	require_equal(flags_of(receive) | (plan.has_data ? TGW_DATA : 0),
		      got->flags);
	require_equal(plan.has_data ? plan.pattern : 0, got->data);
	note_arrival(inflow, number_in(got->tag), receive->tag, receive->mask);
	if (plan.fragile &&
	    (got->status == -EREMOTEIO ||
	     (got->status == -EFAULT && receive->buffer.torn))) {
		count(BUFFER_UNMAPPED, bond->seat);
		return;
	}
	require_equal(plan.length, got->length);
	if (receive->kind != DISCARD)
		check_contents(receive, got, &plan);
	count_receive(receive, got, bond->seat);
}

/* If it had matched a rendezvous, it has that message's tag. */
static void check_death(const struct receive *receive,
			const struct tgw_completion *got)
{
	uint64_t id = receive->source ?: got->tag.high;
	struct bond *bond = bond_with(id);

	require_death(id, got->status);
	if (bond && receive->kind == RECEIVE && !receive->mask.low &&
	    !got->tag.high)
		bond->drained[receive->stream] = true;
}

static void check_completion(const struct receive *receive,
			     const struct tgw_completion *got)
{
	bool is_part = got->op == TGW_OP_RECV_PART;

	if (receive->cancelled && !is_part) {
		require_equal(-ECANCELED, got->status);
		count(RECEIVE_CANCELLED, self.seat);
	} else if (got->status == -ECONNRESET || got->status == -ECONNREFUSED) {
		check_death(receive, got);
	} else if (receive->kind == MULTI_RECEIVE && !is_part) {
		require_equal(0, got->status);
	} else if (got->status && !got->tag.high) {
		die("a receive failed: %s", tgw_strerror(got->status));
	} else {
		check_message(receive, got);
	}
}

void retire_receives(void)
{
	struct receive *receive;

	for (; retired < posted; retired++) {
		receive = &receives[retired % DEEPEST];
		if (!receive->done) {
			watch(receive->posted_at,
			      "a receive from life %" PRIu64 " does not finish",
			      receive->source);
			return;
		}
		for (size_t i = 0; i < receive->count; i++)
			check_completion(receive, &receive->completions[i]);
		free(receive->completions);
		put_buffer(&receive->buffer);
	}
}
