// SPDX-License-Identifier: GPL-2.0-only
/*
 * Checking a submission, and turning it into an operation.
 */
#include <linux/nospec.h>

#include "endpoint.h"
#include "proto/active.h"
#include "proto/flush.h"
#include "proto/order.h"
#include "proto/recv.h"
#include "proto/request.h"
#include "proto/send.h"
#include "proto/trigger.h"

/* Each returns an error, or else has handed @op to the protocol. */
typedef int submit_fn(struct tgw_op *op, const struct tgw_sqe *sqe,
		      const void *payload);

static int set_buffer(struct tgw_op *op, const struct tgw_sqe *sqe,
		      const void *payload)
{
	const size_t segment = sizeof(struct tgw_segment);

	if (!(sqe->flags & TGW_SQE_VECTOR))
		return sqe->extra ? -EINVAL :
				    tgw_buffer_set(&op->bulk.buffer, sqe->addr,
						   sqe->length);
	if (sqe->addr || sqe->length || sqe->extra % segment ||
	    sqe->extra > TGW_SEGMENTS_MAX * segment)
		return -EINVAL;
	return tgw_buffer_set_vector(&op->bulk.buffer, payload,
				     sqe->extra / segment);
}

/* Refusing it now saves the message that it would have taken. */
static int check_sink(const struct tgw_op *op)
{
	return tgw_buffer_is_read_only(&op->bulk.buffer) ? -EACCES : 0;
}

static int check_inline(const struct tgw_sqe *sqe)
{
	if (sqe->flags & TGW_SQE_VECTOR || sqe->addr ||
	    sqe->length != sqe->extra || sqe->extra > TGW_SHORT_MAX)
		return -EINVAL;
	return 0;
}

static void set_data(struct tgw_cqe *result, const struct tgw_sqe *sqe)
{
	if (sqe->flags & TGW_SQE_DATA) {
		result->flags = TGW_CQE_DATA;
		result->data = sqe->data;
	}
}

/* Sets the buffer and the length of anything that goes to a peer. */
static int set_outgoing(struct tgw_op *op, const struct tgw_sqe *sqe,
			const void *payload)
{
	bool is_inline = sqe->flags & TGW_SQE_INLINE;
	int err = is_inline ? check_inline(sqe) : set_buffer(op, sqe, payload);

	if (err)
		return err;
	op->result.length = is_inline ? sqe->length : op->bulk.buffer.length;
	set_data(&op->result, sqe);
	return 0;
}

static int check_send(const struct tgw_sqe *sqe)
{
	if (sqe->offset || !tgw_class_is_matched(tgw_key_class(&sqe->key)))
		return -EINVAL;
	return 0;
}

static int prepare_send(struct tgw_op *op, const struct tgw_sqe *sqe,
			const void *payload)
{
	int err = check_send(sqe) ?: set_outgoing(op, sqe, payload);

	return err ?: tgw_send_prepare(op, payload);
}

static bool is_plain_short_send(const struct tgw_sqe *sqe)
{
	const u16 optional = TGW_SQE_QUIET | TGW_SQE_DATA;

	return sqe->opcode == TGW_OP_SEND && !sqe->reserved &&
	       (sqe->flags & ~optional) == TGW_SQE_INLINE && !check_send(sqe) &&
	       !check_inline(sqe);
}

bool tgw_sqe_send_at_once(struct tgw_endpoint *ep, const struct tgw_sqe *sqe,
			  const void *payload, struct tgw_bundle *bundle)
{
	bool quiet = sqe->flags & TGW_SQE_QUIET;
	struct tgw_peer *peer;
	struct tgw_cqe result;

	if (!is_plain_short_send(sqe))
		return false;
	peer = tgw_peer_recall(&ep->core, tgw_key_peer(&sqe->key));
	if (!peer || !tgw_send_has_clear_way(peer) ||
	    (!quiet && !tgw_cq_is_open(ep, 0)))
		return false;
	result = (struct tgw_cqe){
		.opcode = TGW_OP_SEND,
		.cookie = sqe->cookie,
		.key = sqe->key,
		.length = sqe->length,
	};
	set_data(&result, sqe);
	if (!tgw_send_at_once(bundle, peer, &result, payload))
		return false;
	if (!quiet)
		tgw_cq_add(ep, &result, NULL);
	tgw_doorbell_offer(peer);
	return true;
}

static int prepare_active(struct tgw_op *op, const struct tgw_sqe *sqe,
			  const void *payload)
{
	int err;

	if (sqe->offset || tgw_key_class(&sqe->key) != TGW_CLASS_ACTIVE ||
	    sqe->key.tag >= TGW_HANDLERS || lower_32_bits(sqe->key.scope))
		return -EINVAL;
	err = set_outgoing(op, sqe, payload);
	if (err)
		return err;
	if (op->result.length > TGW_ACTIVE_BYTES_MAX)
		return -EINVAL;
	op->result.data = sqe->data;
	return tgw_request_prepare(op, payload);
}

static bool only_reads_atomically(const struct tgw_sqe *sqe)
{
	return tgw_opcode_is_atomic(sqe->opcode) &&
	       !tgw_atomic_arity(lower_32_bits(sqe->key.scope));
}

/* Turns *@length from the size of the buffer into the bytes at the target. */
static int measure_access(const struct tgw_sqe *sqe, u64 *length)
{
	u32 code = lower_32_bits(sqe->key.scope);
	unsigned int arity = tgw_atomic_arity(code);

	if (tgw_key_class(&sqe->key) != TGW_CLASS_ACCESS ||
	    ((sqe->opcode == TGW_OP_GET || sqe->opcode == TGW_OP_ATOMIC) &&
	     sqe->data))
		return -EINVAL;
	if (!tgw_opcode_is_atomic(sqe->opcode))
		return code ? -EINVAL : 0;

	if (!arity) {
		if (sqe->addr || sqe->extra ||
		    sqe->flags & (TGW_SQE_INLINE | TGW_SQE_VECTOR))
			return -EINVAL;
		*length = sqe->length;
	} else {
		if (*length % arity)
			return -EINVAL;
		*length /= arity;
	}
	return tgw_atomic_is_valid(code, *length, sqe->opcode == TGW_OP_FETCH) ?
		       0 :
		       -EINVAL;
}

/* An atomic keeps its operands and results out of dma-bufs. */
static int set_results(struct tgw_op *op, const struct tgw_sqe *sqe)
{
	struct tgw_dmabuf *dmabuf = NULL;

	if (sqe->opcode == TGW_OP_FETCH)
		dmabuf = tgw_buffer_locate(&op->core->space, sqe->results,
					   op->result.length);
	if (IS_ERR(dmabuf))
		return PTR_ERR(dmabuf);
	op->send.results = sqe->results;
	return dmabuf || op->bulk.buffer.dmabuf ? -EOPNOTSUPP : 0;
}

static int prepare_access(struct tgw_op *op, const struct tgw_sqe *sqe,
			  const void *payload)
{
	int err = 0;

	if (!only_reads_atomically(sqe))
		err = set_outgoing(op, sqe, payload);
	err = err ?: measure_access(sqe, &op->result.length);
	if (err)
		return err;
	if (tgw_opcode_is_atomic(sqe->opcode))
		err = set_results(op, sqe);
	else if (sqe->opcode == TGW_OP_GET)
		err = check_sink(op);
	if (err)
		return err;
	op->result.offset = sqe->offset;
	return tgw_request_prepare(op, payload);
}

bool tgw_sqe_is_direct(const struct tgw_sqe *sqe, u64 *length)
{
	bool carries = sqe->opcode != TGW_OP_GET && !only_reads_atomically(sqe);

	*length = sqe->length;
	return sqe->opcode >= TGW_OP_PUT && sqe->opcode <= TGW_OP_FETCH &&
	       !sqe->reserved && sqe->length <= TGW_SHORT_MAX &&
	       (sqe->flags & ~TGW_SQE_QUIET) ==
		       (carries ? TGW_SQE_INLINE : 0) &&
	       (carries ? !check_inline(sqe) : !sqe->extra) &&
	       !measure_access(sqe, length);
}

/* Takes the trigger off the front of the payload. */
static int read_trigger(struct tgw_sqe *sqe, const void **payload,
			struct tgw_trigger *trigger)
{
	const struct tgw_trigger *shared = *payload;

	if (sqe->flags & TGW_SQE_INLINE || sqe->extra < sizeof(*trigger))
		return -EINVAL;
	tgw_shared_read(trigger, shared);
	sqe->extra -= sizeof(*trigger);
	*payload = shared + 1;
	return trigger->reserved ? -EINVAL : 0;
}

static int prepare_outgoing(struct tgw_op *op, const struct tgw_sqe *sqe,
			    const void *payload)
{
	if (sqe->opcode == TGW_OP_SEND)
		return prepare_send(op, sqe, payload);
	if (sqe->opcode == TGW_OP_ACTIVE)
		return prepare_active(op, sqe, payload);
	return prepare_access(op, sqe, payload);
}

static int set_peer(struct tgw_op *op, u32 number)
{
	struct tgw_peer *peer = tgw_peer_use(op->core, number);

	if (IS_ERR(peer))
		return PTR_ERR(peer);
	op->peer = peer;
	return 0;
}

static int submit_outgoing(struct tgw_op *op, const struct tgw_sqe *given,
			   const void *payload)
{
	bool triggered = given->flags & TGW_SQE_TRIGGERED;
	struct tgw_trigger trigger;
	struct tgw_sqe sqe = *given;
	int err;

	err = set_peer(op, tgw_key_peer(&sqe.key));
	if (!err && triggered)
		err = read_trigger(&sqe, &payload, &trigger);
	err = err ?: prepare_outgoing(op, &sqe, payload);
	if (err)
		return err;
	if (triggered)
		return tgw_trigger_post(op, &trigger);
	tgw_doorbell_offer(op->peer);
	tgw_order_post(op);
	return 0;
}

static int submit_recv(struct tgw_op *op, const struct tgw_sqe *sqe,
		       const void *payload)
{
	int err = set_buffer(op, sqe, payload) ?: check_sink(op);

	if (!err)
		tgw_recv_post(op, &sqe->mask);
	return err;
}

static int submit_multi(struct tgw_op *op, const struct tgw_sqe *sqe,
			const void *payload)
{
	const struct tgw_multi *multi = payload;
	int err;

	if (sqe->extra != sizeof(*multi))
		return -EINVAL;
	err = tgw_buffer_set(&op->bulk.buffer, sqe->addr, sqe->length) ?:
		      check_sink(op);
	if (err)
		return err;
	op->recv.min_free = READ_ONCE(multi->min_free);
	tgw_recv_post(op, &sqe->mask);
	return 0;
}

static int submit_claimed(struct tgw_op *op, const struct tgw_sqe *sqe,
			  const void *payload)
{
	int err = sqe->mask.scope ? -EINVAL : set_buffer(op, sqe, payload);

	err = err ?: check_sink(op);
	if (!err)
		tgw_recv_post_claimed(op, sqe->claim);
	return err;
}

static int submit_flush(struct tgw_op *op, const struct tgw_sqe *sqe,
			const void *payload)
{
	u32 number = tgw_key_peer(&sqe->key);
	u8 class = tgw_key_class(&sqe->key);
	int err;

	if (sqe->extra || sqe->mask.tag || sqe->mask.scope || sqe->addr ||
	    sqe->length || sqe->key.tag || lower_32_bits(sqe->key.scope) ||
	    (class && (class != TGW_CLASS_ACTIVE || number == TGW_PEER_ANY)))
		return -EINVAL;
	err = number == TGW_PEER_ANY ? 0 : set_peer(op, number);
	if (!err)
		tgw_flush_post(op);
	return err;
}

#define OUTGOING (TGW_SQE_QUIET | TGW_SQE_VECTOR | TGW_SQE_FENCE)
#define CARRYING (OUTGOING | TGW_SQE_INLINE | TGW_SQE_TRIGGERED)

static const struct opcode {
	submit_fn *submit;
	u16 flags;
} opcodes[] = {
	[TGW_OP_SEND] = { submit_outgoing, CARRYING | TGW_SQE_DATA |
						   TGW_SQE_SYNC |
						   TGW_SQE_CONFIRM },
	[TGW_OP_RECV] = { submit_recv, TGW_SQE_VECTOR },
	[TGW_OP_RECV_CLAIMED] = { submit_claimed,
				  TGW_SQE_VECTOR | TGW_SQE_DISCARD },
	[TGW_OP_FLUSH] = { submit_flush, 0 },
	[TGW_OP_RECV_MULTI] = { submit_multi, 0 },
	[TGW_OP_ACTIVE] = { submit_outgoing, OUTGOING | TGW_SQE_INLINE },
	[TGW_OP_PUT] = { submit_outgoing, CARRYING | TGW_SQE_DATA },
	[TGW_OP_GET] = { submit_outgoing, OUTGOING | TGW_SQE_TRIGGERED },
	[TGW_OP_ATOMIC] = { submit_outgoing, CARRYING },
	[TGW_OP_FETCH] = { submit_outgoing, CARRYING },
};

int tgw_sqe_submit(struct tgw_op *op, const struct tgw_sqe *sqe,
		   const void *payload)
{
	const struct opcode *opcode;

	if (sqe->opcode >= ARRAY_SIZE(opcodes) || sqe->reserved)
		return -EINVAL;
	opcode = &opcodes[array_index_nospec(sqe->opcode, ARRAY_SIZE(opcodes))];
	if (!opcode->submit || sqe->flags & ~opcode->flags)
		return -EINVAL;
	return opcode->submit(op, sqe, payload);
}
