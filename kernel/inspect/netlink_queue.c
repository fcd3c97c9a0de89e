// SPDX-License-Identifier: GPL-2.0-only
/*
 * TGW_CMD_QUEUE_GET. One hold of the core's lock fills at most one part, and a
 * bookmark keeps the place until the next. Entries join their lists at the end,
 * so a list's length at the start bounds its dump, however busy the job is.
 */
#include <linux/slab.h>

#include "inspect/dump.h"
#include "proto/message.h"
#include "proto/send.h"
#include "proto/stream.h"

static struct tgw_queue_entry describe_posted(struct list_head *node)
{
	struct tgw_op *op = list_entry(node, struct tgw_op, recv.posted.all);
	struct tgw_queue_entry entry;

	entry = tgw_entry_of(op->result.opcode, &op->recv.posted.key,
			     &op->recv.posted.mask, op->since);
	entry.length = op->bulk.buffer.length - op->recv.taken;
	entry.queue = TGW_QUEUE_POSTED;
	entry.wait = TGW_WAIT_MESSAGE;
	return entry;
}

static struct tgw_queue_entry describe_held(struct list_head *node)
{
	struct tgw_message *message =
		list_entry(node, struct tgw_message, held.all);
	struct tgw_queue_entry entry;

	entry = tgw_entry_of_message(&message->held.key, message->length,
				     message->since);
	if (message->flags & TGW_MESSAGE_SYNC)
		entry.flags |= TGW_ENTRY_SYNC;
	if (message->flags & TGW_MESSAGE_RENDEZVOUS)
		entry.flags |= TGW_ENTRY_RENDEZVOUS;
	return entry;
}

/* Sends and requests, as opposed to receives, flushes and peers' accesses. */
static bool is_outgoing(const struct tgw_op *op)
{
	return op->start && op->result.opcode != TGW_OP_FLUSH;
}

static bool is_access(const struct tgw_op *op)
{
	return op->result.opcode >= TGW_OP_PUT;
}

static enum tgw_wait_reason reason_of(const struct tgw_op *op)
{
	u8 class = tgw_key_class(&op->result.key);
	struct tgw_peer *peer = op->peer;

	if (op->wait == TGW_WAIT_ANSWER && op->send.phase == TGW_REQUEST_OVER)
		return TGW_WAIT_TRANSFER;
	if (op->wait != TGW_WAIT_CREDIT)
		return op->wait;
	if (!tgw_class_has_stream(class))
		return tgw_send_stall(peer, &peer->backlog);
	return tgw_send_stall(peer, &tgw_stream_of(peer, class)->out.backlog);
}

static u32 flags_of(const struct tgw_op *op)
{
	u32 flags = op->flags & TGW_SQE_SYNC ? TGW_ENTRY_SYNC : 0;

	if (op->pull.id || (is_outgoing(op) && op->send.rendezvous))
		flags |= TGW_ENTRY_RENDEZVOUS;
	if (op->result.opcode == TGW_OP_FLUSH ? !!op->retire :
						is_access(op) && !op->start)
		flags |= TGW_ENTRY_INTERNAL;
	return flags;
}

static struct tgw_queue_entry describe_waiting(struct list_head *node)
{
	struct tgw_op *op = list_entry(node, struct tgw_op, waiting);
	struct tgw_queue_entry entry;

	entry = tgw_entry_of(op->result.opcode, &op->result.key, NULL,
			     op->since);
	if (op->peer)
		entry.peer = op->peer->number;
	if (is_access(op))
		entry.kind = TGW_CLASS_ACCESS;
	if (entry.opcode == TGW_EVENT_PUT)
		entry.opcode = TGW_OP_PUT;
	entry.length = op->result.length ?: op->bulk.length;
	entry.flags = flags_of(op);
	entry.queue = TGW_QUEUE_UNFINISHED;
	entry.wait = reason_of(op);
	return entry;
}

static int put_entry(struct tgw_dump *dump, struct tgw_queue_entry entry)
{
	return nla_put(dump->skb, TGW_A_QUEUE_ENTRY, sizeof(entry), &entry);
}

static void begin(struct tgw_dump *dump, size_t count)
{
	dump->queue.begun = true;
	dump->queue.left = min_t(size_t, count, dump->limit);
	dump->queue.index = 0;
}

static int put_list(struct tgw_dump *dump, struct list_head *list, size_t count,
		    struct tgw_queue_entry (*describe)(struct list_head *))
{
	struct tgw_queue_cursor *cursor = &dump->queue;
	struct list_head **next = &cursor->bookmark.next;

	if (!cursor->begun) {
		begin(dump, count);
		*next = list->next;
	}
	for (; cursor->left && *next != list; cursor->left--) {
		if (put_entry(dump, describe(*next)))
			return -EMSGSIZE;
		*next = (*next)->next;
	}
	*next = NULL;
	return 0;
}

static int put_posted(struct tgw_dump *dump)
{
	struct tgw_posted_queue *queue = &dump->core->posted;

	return put_list(dump, &queue->all, queue->count, describe_posted);
}

static int put_held(struct tgw_dump *dump)
{
	struct tgw_held_queue *queue = &dump->core->held;

	return put_list(dump, &queue->all, queue->count, describe_held);
}

static int put_waiting(struct tgw_dump *dump)
{
	struct tgw_core *core = dump->core;

	return put_list(dump, &core->waiting, core->waiting_count,
			describe_waiting);
}

static int put_claimed(struct tgw_dump *dump)
{
	struct tgw_queue_cursor *cursor = &dump->queue;
	struct tgw_core *core = dump->core;
	struct tgw_queue_entry entry;
	struct tgw_message *message;

	if (!cursor->begun) {
		begin(dump, SIZE_MAX);
		cursor->last_claim = core->last_claim;
	}
	xa_for_each_range(&core->claims, cursor->index, message, cursor->index,
			  cursor->last_claim) {
		if (!cursor->left)
			break;
		entry = describe_held(&message->held.all);
		entry.flags |= TGW_ENTRY_CLAIMED;
		if (put_entry(dump, entry))
			return -EMSGSIZE;
		cursor->left--;
	}
	return 0;
}

static int put_mapped(struct tgw_dump *dump)
{
	struct tgw_queue_cursor *cursor = &dump->queue;

	for (; cursor->index < cursor->sight.count; cursor->index++)
		if (put_entry(dump, cursor->sight.entries[cursor->index]))
			return -EMSGSIZE;
	return 0;
}

static int (*const parts[])(struct tgw_dump *dump) = {
	put_mapped, put_posted, put_held, put_claimed, put_waiting,
};

/* Keeps what fits: only a message with no entry at all fails. */
static int fill_entries(struct tgw_dump *dump, void *unused)
{
	struct tgw_queue_cursor *cursor = &dump->queue;
	unsigned int empty;

	if (nla_put_u64_64bit(dump->skb, TGW_A_QUEUE_ENDPOINT, dump->core->id,
			      TGW_A_QUEUE_PAD))
		return -EMSGSIZE;
	empty = dump->skb->len;
	for (; cursor->part < ARRAY_SIZE(parts); cursor->part++) {
		if (parts[cursor->part](dump))
			return dump->skb->len == empty ? -EMSGSIZE : 0;
		cursor->begun = false;
	}
	return 0;
}

static int put_queues_locked(struct tgw_dump *dump)
{
	int err = tgw_dump_message(dump, fill_entries, NULL);

	return err ?: dump->queue.part < ARRAY_SIZE(parts) ? -EMSGSIZE : 0;
}

static int put_queues(struct tgw_dump *dump)
{
	return tgw_dump_locked(dump, put_queues_locked);
}

/* The process moves on meanwhile, so what is mapped is copied in one go. */
static int enter(struct tgw_dump *dump)
{
	struct tgw_endpoint *ep = tgw_endpoint_of(dump->core);
	struct tgw_sight *sight = &dump->queue.sight;
	int err;

	sight->room = tgw_glance_most(ep);
	sight->entries = kvmalloc_array(sight->room, sizeof(*sight->entries),
					GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!sight->entries)
		return -ENOMEM;
	err = tgw_bookmark_add(&ep->core.bookmarks, &dump->queue.bookmark,
			       dump->privileged);
	if (err)
		kvfree(sight->entries);
	else
		tgw_glance(ep, sight);
	return err;
}

static void leave(struct tgw_dump *dump)
{
	tgw_bookmark_remove(&dump->core->bookmarks, &dump->queue.bookmark);
	kvfree(dump->queue.sight.entries);
}

int tgw_netlink_queue_get(struct sk_buff *skb, struct netlink_callback *cb)
{
	static const struct tgw_dump_type type = {
		.command = TGW_CMD_QUEUE_GET,
		.enter = enter,
		.put = put_queues,
		.leave = leave,
	};

	return tgw_dump_run(skb, cb, &type);
}
