/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Tracepoints. "op" names an operation within its endpoint. "message" names a
 * message alike at both ends, on any host. None shows a payload or a key.
 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM tagwire

#if !defined(TGW_PROTO_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define TGW_PROTO_TRACE_H

#include <linux/tracepoint.h>

#include "proto/message.h"
#include "proto/op.h"

/* clang-format off */

#define tgw_show_opcode(value) __print_symbolic(value, \
	{ TGW_OP_SEND, "send" }, \
	{ TGW_OP_RECV, "recv" }, \
	{ TGW_OP_RECV_CLAIMED, "recv_claimed" }, \
	{ TGW_OP_FLUSH, "flush" }, \
	{ TGW_OP_RECV_MULTI, "recv_multi" }, \
	{ TGW_OP_RECV_PART, "recv_part" }, \
	{ TGW_OP_ACTIVE, "active" }, \
	{ TGW_OP_PUT, "put" }, \
	{ TGW_OP_GET, "get" }, \
	{ TGW_OP_ATOMIC, "atomic" }, \
	{ TGW_OP_FETCH, "fetch" }, \
	{ TGW_EVENT_PEER_LOST, "peer_lost_event" }, \
	{ TGW_EVENT_PUT, "put_event" }, \
	{ TGW_EVENT_ACTIVE, "active_event" })

TRACE_DEFINE_ENUM(TGW_WAIT_EARLIER);
TRACE_DEFINE_ENUM(TGW_WAIT_RECEIVE);
TRACE_DEFINE_ENUM(TGW_WAIT_CREDIT);
TRACE_DEFINE_ENUM(TGW_WAIT_ANSWER);
TRACE_DEFINE_ENUM(TGW_WAIT_FENCE);
TRACE_DEFINE_ENUM(TGW_WAIT_COUNTER);
TRACE_DEFINE_ENUM(TGW_WAIT_FAULT);
TRACE_DEFINE_ENUM(TGW_WAIT_TRANSFER);

#define tgw_show_reason(value) __print_symbolic(value, \
	{ TGW_WAIT_EARLIER, "earlier" }, \
	{ TGW_WAIT_RECEIVE, "receive" }, \
	{ TGW_WAIT_CREDIT, "credit" }, \
	{ TGW_WAIT_ANSWER, "answer" }, \
	{ TGW_WAIT_FENCE, "fence" }, \
	{ TGW_WAIT_COUNTER, "counter" }, \
	{ TGW_WAIT_FAULT, "fault" }, \
	{ TGW_WAIT_TRANSFER, "transfer" })

DECLARE_EVENT_CLASS(tagwire_op,
	TP_PROTO(const struct tgw_core *core, u32 op, const struct tgw_cqe *result,
		 u64 length),
	TP_ARGS(core, op, result, length),
	TP_STRUCT__entry(
		__field(u64, endpoint)
		__field(u64, tag)
		__field(u64, length)
		__field(u32, tag_high)
		__field(u32, op)
		__field(u32, peer)
		__field(int, status)
		__field(u8, opcode)
	),
	TP_fast_assign(
		struct tgw_key key = tgw_key_censor(result->opcode, &result->key);

		__entry->endpoint = core->id;
		__entry->tag = key.tag;
		__entry->length = length;
		__entry->tag_high = lower_32_bits(key.scope);
		__entry->op = op;
		__entry->peer = tgw_key_peer(&key);
		__entry->status = result->status;
		__entry->opcode = result->opcode;
	),
	TP_printk("endpoint=%llu op=%u %s peer=%u tag=%x:%llx length=%llu status=%d",
		  __entry->endpoint, __entry->op,
		  tgw_show_opcode(__entry->opcode),
		  __entry->peer, __entry->tag_high, __entry->tag,
		  __entry->length, __entry->status)
);

/* The module has read a submission, or has taken a receive from its slot. */
DEFINE_EVENT(tagwire_op, tagwire_post,
	TP_PROTO(const struct tgw_core *core, u32 op, const struct tgw_cqe *result,
		 u64 length),
	TP_ARGS(core, op, result, length)
);

DEFINE_EVENT(tagwire_op, tagwire_complete,
	TP_PROTO(const struct tgw_core *core, u32 op, const struct tgw_cqe *result,
		 u64 length),
	TP_ARGS(core, op, result, length)
);

TRACE_EVENT(tagwire_wait,
	TP_PROTO(const struct tgw_op *op),
	TP_ARGS(op),
	TP_STRUCT__entry(
		__field(u64, endpoint)
		__field(u32, op)
		__field(u8, reason)
	),
	TP_fast_assign(
		__entry->endpoint = op->core->id;
		__entry->op = op->serial;
		__entry->reason = op->wait;
	),
	TP_printk("endpoint=%llu op=%u for=%s", __entry->endpoint, __entry->op,
		  tgw_show_reason(__entry->reason))
);

/* @op is 0 where there is none yet; @sequence, for a message from a lane. */
DECLARE_EVENT_CLASS(tagwire_message,
	TP_PROTO(const struct tgw_peer *peer, bool outgoing, u32 sequence, u32 op),
	TP_ARGS(peer, outgoing, sequence, op),
	TP_STRUCT__entry(
		__field(u64, endpoint)
		__field(u64, from_host)
		__field(u64, from)
		__field(u64, to_host)
		__field(u64, to)
		__field(u32, sequence)
		__field(u32, op)
	),
	TP_fast_assign(
		u64 there = le64_to_cpu(peer->address.name.incarnation);
		u64 here = tgw_host_incarnation(peer->core->host);
		u64 other = le64_to_cpu(peer->address.name.id);

		__entry->endpoint = peer->core->id;
		__entry->from_host = outgoing ? here : there;
		__entry->from = outgoing ? peer->core->id : other;
		__entry->to_host = outgoing ? there : here;
		__entry->to = outgoing ? other : peer->core->id;
		__entry->sequence = sequence;
		__entry->op = op;
	),
	TP_printk("endpoint=%llu op=%u message=%llx:%llu/%llx:%llu/%u",
		  __entry->endpoint, __entry->op, __entry->from_host,
		  __entry->from, __entry->to_host, __entry->to,
		  __entry->sequence)
);

DEFINE_EVENT(tagwire_message, tagwire_send,
	TP_PROTO(const struct tgw_peer *peer, bool outgoing, u32 sequence, u32 op),
	TP_ARGS(peer, outgoing, sequence, op)
);

DEFINE_EVENT(tagwire_message, tagwire_hold,
	TP_PROTO(const struct tgw_peer *peer, bool outgoing, u32 sequence, u32 op),
	TP_ARGS(peer, outgoing, sequence, op)
);

DEFINE_EVENT(tagwire_message, tagwire_match,
	TP_PROTO(const struct tgw_peer *peer, bool outgoing, u32 sequence, u32 op),
	TP_ARGS(peer, outgoing, sequence, op)
);

/* clang-format on */

#endif /* TGW_PROTO_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH proto
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
