// SPDX-License-Identifier: MIT
/*
 * The frames fuzzer's operations. Each completes exactly once, and its memory goes
 * then. What comes from an honest peer has the right bytes, and comes only once.
 */
#include "frames.h"
#include "proto/active.h"
#include "proto/route.h"

#define POSTS_MAX 700
#define BYTES_MAX SZ_1M
#define TAGS 3

/* Its number is its cookie, its immediate data and the seed of its bytes. */
struct post {
	struct process *from, *to; /* the second is NULL for any */
	struct tgw_sqe sqe;
	u64 results;
	bool completed, received;
};

/* Every message can take a receive more in the end, and so can every forgery. */
static struct post posts[4 * POSTS_MAX + 2000];
static u32 count, bytes;
static bool paged_out; /* half of each new buffer */

static bool is_receive(u8 opcode)
{
	return opcode == TGW_OP_RECV || opcode == TGW_OP_RECV_CLAIMED ||
	       opcode == TGW_OP_RECV_MULTI;
}

static u64 new_block(struct process *process, u32 length, bool writable)
{
	u64 addr = block_new(process, length, writable, count);

	if (paged_out)
		block_page_out(addr, ALIGN_DOWN(length / 2, 8));
	bytes += length;
	return addr;
}

static void submit(struct process *from, struct process *to, struct tgw_sqe sqe,
		   const void *payload)
{
	struct tgw_bundle bundle = {};
	struct tgw_op *op;
	int err;

	require(count < COUNT_OF(posts));
	sqe.cookie = count;
	posts[count++] =
		(struct post){ from, to, sqe,
			       sqe.opcode == TGW_OP_FETCH ? sqe.results : 0 };
	if (tgw_sqe_send_at_once(tgw_endpoint_of(core_of(from)), &sqe, payload,
				 &bundle)) {
		tgw_bundle_send(&bundle);
		return;
	}
	op = tgw_op_alloc(core_of(from), sqe.opcode);
	op->flags = sqe.flags;
	op->result.cookie = sqe.cookie;
	op->result.key = sqe.key;
	err = tgw_sqe_submit(op, &sqe, payload);
	require(err != -EINVAL);
	if (err)
		tgw_op_end(op, err);
}

static void post_receive(struct process *from, struct process *to,
			 struct tgw_sqe sqe)
{
	const struct tgw_multi multi = { 8 };
	const struct tgw_message *message;
	unsigned long claim = 0;

	if (sqe.opcode == TGW_OP_RECV_CLAIMED) {
		message = xa_next(&core_of(from)->claims, &claim);
		sqe.claim = claim;
		/* The completion of an active message lacks its number. */
		sqe.key.tag = message ? message->data : 0;
	} else {
		sqe.mask.tag = sqe.key.tag ? ~0ULL : 0;
		sqe.mask.scope = TGW_SCOPE_CLASS | (to ? TGW_SCOPE_PEER : 0);
		sqe.extra = sqe.opcode == TGW_OP_RECV_MULTI ? sizeof(multi) : 0;
	}
	sqe.addr = new_block(from, sqe.length, true);
	submit(from, to, sqe, &multi);
}

static void post_outgoing(struct process *from, struct process *to,
			  struct tgw_sqe sqe)
{
	static union {
		struct tgw_trigger trigger;
		u8 bytes[TGW_SHORT_MAX];
	} payload;
	u32 arity = tgw_opcode_is_atomic(sqe.opcode) ?
			    tgw_atomic_arity(lower_32_bits(sqe.key.scope)) :
			    1;

	if (sqe.opcode == TGW_OP_FETCH)
		sqe.results = new_block(from, sqe.length, true);
	else if (sqe.opcode != TGW_OP_GET && sqe.opcode != TGW_OP_ATOMIC)
		sqe.data = count;
	sqe.length *= arity ?: 1;
	if (sqe.flags & TGW_SQE_INLINE && arity &&
	    sqe.length <= TGW_SHORT_MAX) {
		sqe.flags &= ~TGW_SQE_TRIGGERED;
		sqe.extra = sqe.length;
		pattern_fill(payload.bytes, sqe.length, count, 0);
	} else {
		sqe.flags &= ~TGW_SQE_INLINE;
		sqe.addr = arity ? new_block(from, sqe.length,
					     sqe.opcode == TGW_OP_GET) :
				   0;
	}
	if (sqe.flags & TGW_SQE_TRIGGERED && arity) {
		payload.trigger = (struct tgw_trigger){ count % 4, 1 };
		sqe.extra = sizeof(payload.trigger);
	} else {
		sqe.flags &= ~TGW_SQE_TRIGGERED;
	}
	submit(from, to, sqe, &payload);
}

static u16 choose_flags(u8 opcode)
{
	u16 flags = input_pick(0, TGW_SQE_QUIET, TGW_SQE_INLINE,
			       TGW_SQE_QUIET | TGW_SQE_INLINE, TGW_SQE_FENCE,
			       TGW_SQE_TRIGGERED,
			       TGW_SQE_QUIET | TGW_SQE_FENCE);

	switch (opcode) {
	case TGW_OP_SEND:
		return flags | TGW_SQE_DATA |
		       input_pick(0, 0, TGW_SQE_SYNC, TGW_SQE_CONFIRM);
	case TGW_OP_ACTIVE:
		return flags & ~TGW_SQE_TRIGGERED;
	case TGW_OP_PUT:
		return flags | input_pick(0, TGW_SQE_DATA);
	case TGW_OP_GET:
		return flags & ~TGW_SQE_INLINE;
	default:
		return tgw_opcode_is_atomic(opcode) ? flags : 0;
	}
}

static struct tgw_sqe choose_sqe(void)
{
	struct tgw_sqe sqe = { input_pick(TGW_OP_SEND, TGW_OP_RECV, TGW_OP_PUT,
					  TGW_OP_GET, TGW_OP_ACTIVE,
					  TGW_OP_ATOMIC, TGW_OP_FETCH,
					  TGW_OP_FLUSH, TGW_OP_RECV_MULTI,
					  TGW_OP_RECV_CLAIMED, TGW_OP_SEND) };
	u64 class = TGW_CLASS_TAGGED;

	if (sqe.opcode == TGW_OP_FLUSH)
		return sqe;
	sqe.flags = choose_flags(sqe.opcode);
	sqe.key.tag = input_below(TAGS);
	if (tgw_opcode_is_atomic(sqe.opcode)) {
		sqe.key.scope = input_below(TGW_ATOMIC_READ +
					    (sqe.opcode == TGW_OP_FETCH));
		sqe.key.scope |= TGW_ATOMIC_CODE(0, input_below(TGW_INT64 + 1));
		sqe.length = input_pick(8, 64, TGW_ATOMIC_BYTES_MAX);
	} else {
		sqe.length = input_pick(8, 0, 8, TGW_SHORT_MAX,
					TGW_SHORT_MAX + 1, 1000, TGW_EAGER_MAX,
					TGW_EAGER_MAX + 1, SZ_64K + 1);
	}
	if (sqe.opcode >= TGW_OP_PUT) {
		sqe.offset = input_pick(0, 8, 4, 60, 1024, SZ_64K);
		class = TGW_CLASS_ACCESS;
	} else if (sqe.opcode == TGW_OP_ACTIVE) {
		class = TGW_CLASS_ACTIVE;
	}
	sqe.key.scope |= class << TGW_SCOPE_CLASS_SHIFT;
	return sqe;
}

void post_some(struct process *from)
{
	struct tgw_sqe sqe = choose_sqe();
	struct process *to =
		&processes[(from - processes + 1 + input_one_in(3)) % PROCESSES];
	struct tgw_contact *contact =
		tgw_contact_add(core_of(from), &to->address);
	u64 peer = IS_ERR(contact) ? TGW_PEER_ANY : contact->number;

	if ((is_receive(sqe.opcode) || sqe.opcode == TGW_OP_FLUSH) &&
	    input_below(2))
		peer = TGW_PEER_ANY;
	if (peer == TGW_PEER_ANY)
		to = NULL;
	else if (sqe.opcode == TGW_OP_FLUSH && input_one_in(4))
		sqe.key.scope = (u64)TGW_CLASS_ACTIVE << TGW_SCOPE_CLASS_SHIFT;
	paged_out = input_one_in(4);
	sqe.key.scope |= peer << TGW_SCOPE_PEER_SHIFT;
	for (u32 n = input_pick(1, 1, 1, 1, 2, 3, 10, 30, 1, 1, 1, 1, 2, 3, 10,
				270);
	     n-- && count < POSTS_MAX && bytes < BYTES_MAX;) {
		if (sqe.opcode == TGW_OP_FLUSH)
			submit(from, to, sqe, NULL);
		else if (is_receive(sqe.opcode))
			post_receive(from, to, sqe);
		else
			post_outgoing(from, to, sqe);
	}
}

bool post_receives_for_all(struct process *process)
{
	struct tgw_core *core = core_of(process);
	u32 before = count;

	for (size_t n = core->claims.count; n--;)
		post_receive(process, NULL,
			     (struct tgw_sqe){ TGW_OP_RECV_CLAIMED,
					       .length = 8 });
	while (core->held.count) {
		const struct tgw_held *oldest =
			list_first_entry(&core->held.all, struct tgw_held, all);

		post_receive(process, NULL,
			     (struct tgw_sqe){ TGW_OP_RECV, .key = oldest->key,
					       .length = 8 });
	}
	return count != before;
}

static bool is_honest(struct process *process, const struct tgw_cqe *cqe)
{
	struct tgw_contact *contact =
		tgw_contact_get(core_of(process), tgw_key_peer(&cqe->key));

	return !forged || (contact && tgw_route_is_local(core_of(process),
							 &contact->address));
}

/* Returns the send or active message that @cqe is for. */
static struct post *check_origin(struct process *process,
				 const struct tgw_cqe *cqe, u64 number)
{
	struct post *send = &posts[number];

	require(number < count);
	require(send->to == process && send->sqe.key.tag == cqe->key.tag &&
		send->sqe.length == cqe->length);
	require(core_of(send->from)->job_key[0] ==
		core_of(process)->job_key[0]);
	return send;
}

static void check_message(struct process *process, const struct tgw_cqe *cqe,
			  u64 number, const void *buffer)
{
	struct post *send = check_origin(process, cqe, number);

	require(!send->received);
	send->received = true;
	require(pattern_holds(cqe->extra ? cqe + 1 : buffer, cqe->received,
			      number, 0));
}

static void check_data(struct post *post, const struct tgw_cqe *cqe)
{
	const struct tgw_sqe *sqe = &post->sqe;
	bool is_get = sqe->opcode == TGW_OP_GET;
	const void *buffer;

	if (!is_get && !is_receive(sqe->opcode))
		return;
	buffer = block_reach(&core_of(post->from)->space,
			     sqe->addr + (is_get ? 0 : cqe->offset),
			     cqe->received, true);
	require(cqe->extra <= cqe->received && cqe->received <= cqe->length);
	if (cqe->opcode == TGW_OP_RECV_MULTI ||
	    (cqe->status && cqe->status != -EMSGSIZE) ||
	    !is_honest(post->from, cqe))
		return;
	if (!is_get)
		check_message(post->from, cqe,
			      sqe->opcode == TGW_OP_RECV_CLAIMED ?
				      sqe->key.tag :
				      cqe->data,
			      buffer);
	else if (sqe->key.tag == STEADY_KEY)
		require(pattern_holds(buffer, sqe->length, STEADY_KEY,
				      sqe->offset));
}

static void take_event(struct process *process, const struct tgw_cqe *cqe)
{
	require(tgw_peer_get(core_of(process), tgw_key_peer(&cqe->key)));
	if (cqe->opcode == TGW_EVENT_ACTIVE)
		require(cqe->key.tag < TAGS &&
			cqe->length <= TGW_ACTIVE_BYTES_MAX);
	if (cqe->opcode == TGW_EVENT_PEER_LOST || !is_honest(process, cqe))
		return;
	if (cqe->cookie)
		check_origin(process, cqe, cqe->data);
	else
		check_message(process, cqe, cqe->data, "");
}

void take_completion(struct process *process, const struct tgw_cqe *cqe)
{
	struct post *post;

	require(cqe->status <= 0 && cqe->status != -EAGAIN &&
		cqe->extra <= TGW_SHORT_MAX);
	require(cqe->status != -EPROTO || !is_honest(process, cqe));
	if (cqe->opcode >= TGW_EVENT_PEER_LOST) {
		take_event(process, cqe);
		return;
	}
	require(cqe->cookie < count);
	post = &posts[cqe->cookie];
	require(post->from == process && !post->completed);
	check_data(post, cqe);
	if (cqe->opcode == TGW_OP_RECV_PART)
		return;
	require(cqe->opcode == post->sqe.opcode);
	post->completed = true;
	if (post->sqe.addr)
		block_free(post->sqe.addr);
	if (post->results)
		block_free(post->results);
}

static bool is_owed(const struct post *post)
{
	return !post->completed && !(post->sqe.flags & TGW_SQE_QUIET);
}

void posts_check_progress(void)
{
	for (const struct post *post = posts; post < posts + count; post++)
		if (!forged || (post->to && (post->to - post->from) % 2 == 0))
			require(!is_owed(post) || is_receive(post->sqe.opcode));
}

void posts_stop(void)
{
	for (const struct post *post = posts; post < posts + count; post++)
		require(!is_owed(post));
	count = 0;
	bytes = 0;
}
