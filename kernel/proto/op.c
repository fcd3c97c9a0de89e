// SPDX-License-Identifier: GPL-2.0-only
#include <linux/slab.h>

#include "message.h"
#include "op.h"
#include "trace.h"
#include "upcalls.h"

/* One byte more would double what kmalloc() takes for each. */
static_assert(sizeof(struct tgw_op) <= 512);

void tgw_op_complete(struct tgw_op *op)
{
	struct tgw_counters *counters = &op->core->counters;

	trace_tagwire_complete(op->core, op->serial, &op->result,
			       op->result.length);
	if (unlikely(op->result.status) &&
	    op->result.opcode != TGW_EVENT_PEER_LOST)
		op->core->stats[TGW_STAT_FAILED]++;
	if (counters->events)
		tgw_counters_note(counters,
				  tgw_counters_event(&op->result, op->flags),
				  op->result.status);
	tgw_endpoint_complete(op);
}

void tgw_op_wait(struct tgw_op *op, enum tgw_wait_reason reason)
{
	op->wait = reason;
	trace_tagwire_wait(op);
	if (op->waiting.next)
		return;
	op->since = jiffies;
	list_add_tail(&op->waiting, &op->core->waiting);
	op->core->waiting_count++;
}

static void stop_waiting(struct tgw_op *op)
{
	tgw_bookmarks_pass(&op->core->bookmarks, &op->waiting);
	list_del(&op->waiting);
	op->core->waiting_count--;
}

static void op_retire(struct tgw_op *op)
{
	struct tgw_core *core = op->core;

	if (unlikely(op->bulk.buffer.dmabuf) &&
	    !tgw_bulk_leave_dmabuf(&op->bulk, &op->fault))
		return;
	op->result.status = tgw_bulk_status(&op->bulk);
	list_del_init(&op->node);
	if (op->waiting.next)
		stop_waiting(op);
	if (op->retire)
		op->retire(op);
	else
		tgw_op_complete(op);
	WRITE_ONCE(core->busy_ops, core->busy_ops - 1);
	if (!core->busy_ops)
		tgw_core_put(core);
}

static void op_release(struct tgw_bulk *bulk, struct tgw_batch *batch)
{
	struct tgw_op *op = container_of(bulk, struct tgw_op, bulk);
	struct tgw_core *core = op->core;

	/* Once on the list, the operation no longer keeps the core for us. */
	tgw_core_get(core);
	llist_add(&op->released, &core->released);
	tgw_core_kick(core, batch);
	tgw_core_put(core);
}

void tgw_ops_retire_released(struct tgw_core *core)
{
	struct llist_node *list;
	struct tgw_op *op, *next;

	if (llist_empty(&core->released))
		return;
	list = llist_reverse_order(llist_del_all(&core->released));
	llist_for_each_entry_safe(op, next, list, released) {
		op_retire(op);
		cond_resched();
	}
}

static struct tgw_op *op_init(struct tgw_op *op, struct tgw_core *core,
			      u8 opcode)
{
	lockdep_assert_held(&core->lock);
	memset(op, 0, sizeof(*op));
	op->core = core;
	op->serial = ++core->last_serial;
	op->result.opcode = opcode;
	INIT_LIST_HEAD(&op->node);
	INIT_LIST_HEAD(&op->member);
	tgw_buffer_init(&op->bulk.buffer, &core->space);
	refcount_set(&op->bulk.users, 1);
	op->bulk.release = op_release;
	if (!core->busy_ops)
		tgw_core_get(core);
	WRITE_ONCE(core->busy_ops, core->busy_ops + 1);
	if (unlikely(core->busy_ops > core->most_ops))
		WRITE_ONCE(core->most_ops, core->busy_ops);
	return op;
}

static struct tgw_op *take_spare(struct tgw_core *core)
{
	struct tgw_op *op = core->spare_op;

	core->spare_op = NULL;
	return op;
}

struct tgw_op *tgw_op_try_alloc(struct tgw_core *core, u8 opcode)
{
	struct tgw_op *op = take_spare(core) ?: kmalloc(sizeof(*op), TGW_GFP);

	return op ? op_init(op, core, opcode) : NULL;
}

struct tgw_op *tgw_op_alloc(struct tgw_core *core, u8 opcode)
{
	struct tgw_op *op = take_spare(core);

	return op_init(op ?: tgw_core_alloc(core, sizeof(*op)), core, opcode);
}

void tgw_op_end(struct tgw_op *op, int err)
{
	lockdep_assert_held(&op->core->lock);
	if (err)
		tgw_bulk_fail(&op->bulk, err);
	if (refcount_dec_and_test(&op->bulk.users))
		op_retire(op);
}

void tgw_op_free(struct tgw_op *op)
{
	if (op->message)
		tgw_message_release(op->message);
	tgw_buffer_destroy(&op->bulk.buffer);
	/* A spare would hide a use after this from KASAN. */
	if (op->core->spare_op || IS_ENABLED(CONFIG_KASAN))
		kvfree(op);
	else
		op->core->spare_op = op;
}

static void op_fault_done(struct tgw_fault *fault, int err,
			  struct tgw_batch *batch)
{
	struct tgw_op *op = container_of(fault, struct tgw_op, fault);
	struct tgw_core *core = op->core;

	tgw_core_get(core);
	tgw_core_lock(core, batch);
	if (err)
		tgw_bulk_fail(&op->bulk, err == -ESRCH ? -ESHUTDOWN : err);
	op->resume(op);
	tgw_op_end(op, 0);
	tgw_core_unlock(core);
	tgw_core_put(core);
}

int tgw_op_fault(struct tgw_op *op, bool write,
		 void (*resume)(struct tgw_op *op))
{
	op->resume = resume;
	op->fault.done = op_fault_done;
	if (tgw_buffer_fault(&op->bulk.buffer, op->copied,
			     op->bulk.length - op->copied, write, &op->fault))
		return -ESHUTDOWN;
	/* Not too late: op_fault_done() waits for the lock. */
	refcount_inc(&op->bulk.users);
	tgw_op_wait(op, TGW_WAIT_FAULT);
	return 0;
}

bool tgw_op_read(struct tgw_op *op, void *bytes, size_t length)
{
	op->copied += tgw_buffer_read(&op->bulk.buffer, op->copied,
				      bytes + op->copied, length - op->copied);
	return op->copied == length;
}

void tgw_op_store(struct tgw_op *op, const void *bytes,
		  void (*keep)(struct tgw_op *op, const void *bytes),
		  void (*resume)(struct tgw_op *op))
{
	size_t length = op->bulk.length;
	int err = tgw_bulk_status(&op->bulk);

	if (!err)
		op->copied += tgw_buffer_write(&op->bulk.buffer, op->copied,
					       bytes + op->copied,
					       length - op->copied);
	if (!err && op->copied < length) {
		keep(op, bytes);
		err = tgw_op_fault(op, true, resume);
		if (!err)
			return;
	}
	tgw_op_end(op, err);
}
