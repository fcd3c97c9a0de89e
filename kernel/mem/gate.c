// SPDX-License-Identifier: GPL-2.0-only
#include <linux/dma-resv.h>
#include <linux/rwsem.h>
#include <linux/slab.h>

#include "dmabuf.h"
#include "gate.h"
#include "space.h"

/**
 * struct tgw_gate - the module's one access to a dma-buf
 * @buf: the dma-buf
 * @attachments: who hold the gate; under gates_lock
 * @lock: guards the rest. Workers take it for writing, with no other lock held,
 *	and call the exporter under it. Copies only try it, for reading.
 * @open: the access that the exporter knows of, if any
 * @readers: buffers that have entered to read
 * @writers: and to write
 * @losses: how often the exporter has failed to end an access that wrote
 */
struct tgw_gate {
	struct dma_buf *buf;
	unsigned long attachments;
	struct rw_semaphore lock;
	enum tgw_access open;
	unsigned long readers;
	unsigned long writers;
	u32 losses;
};

/* Guards the table. Nothing but memory is waited for under it. */
static DEFINE_MUTEX(gates_lock);
static DEFINE_XARRAY_FLAGS(gates, XA_FLAGS_ACCOUNT);

static unsigned long index_of(const struct dma_buf *buf)
{
	return (unsigned long)buf / sizeof(*buf);
}

struct tgw_gate *tgw_gate_get(struct dma_buf *buf)
{
	struct tgw_gate *gate, *fresh = kzalloc(sizeof(*fresh), TGW_GFP);

	if (!fresh)
		return NULL;
	fresh->buf = buf;
	init_rwsem(&fresh->lock);

	mutex_lock(&gates_lock);
	gate = xa_load(&gates, index_of(buf));
	if (!gate && !xa_insert(&gates, index_of(buf), fresh, TGW_GFP))
		swap(gate, fresh);
	if (gate)
		gate->attachments++;
	mutex_unlock(&gates_lock);
	kfree(fresh);
	return gate;
}

void tgw_gate_put(struct tgw_gate *gate)
{
	mutex_lock(&gates_lock);
	if (!--gate->attachments)
		kfree(xa_erase(&gates, index_of(gate->buf)));
	mutex_unlock(&gates_lock);
}

static bool admits(const struct tgw_gate *gate, bool write)
{
	return gate->open == TGW_ACCESS_CPU_WRITE ||
	       (gate->open == TGW_ACCESS_CPU_READ && !write);
}

static bool is_fenced(const struct tgw_gate *gate, bool write)
{
	return !dma_resv_test_signaled(gate->buf->resv,
				       dma_resv_usage_rw(write));
}

/* A write keeps the bytes around it, so it reads too. */
static enum dma_data_direction direction_of(bool write)
{
	return write ? DMA_BIDIRECTIONAL : DMA_FROM_DEVICE;
}

static void end_access(struct tgw_gate *gate)
{
	bool write = admits(gate, true);

	lockdep_assert_held_write(&gate->lock);
	if (gate->open == TGW_ACCESS_NONE)
		return;
	/* What was read has gone on its way, and is none the worse. */
	if (dma_buf_end_cpu_access(gate->buf, direction_of(write)) && write)
		gate->losses++;
	gate->open = TGW_ACCESS_NONE;
}

/* Also for the writers within, unless that would mean waiting for a fence. */
static int begin_access(struct tgw_gate *gate, bool write)
{
	int err;

	lockdep_assert_held_write(&gate->lock);
	write |= gate->writers && !is_fenced(gate, true);
	err = dma_buf_begin_cpu_access(gate->buf, direction_of(write));
	if (!err)
		gate->open = tgw_cpu_access(write);
	return err;
}

static unsigned long *count_of(struct tgw_gate *gate, bool write)
{
	return write ? &gate->writers : &gate->readers;
}

/* Others cannot leave while the lock is held, so a late fence is awaited without. */
static int lock_unfenced(struct tgw_gate *gate, bool write)
{
	int err;

	for (;;) {
		err = tgw_fences_wait(gate->buf, write) ?:
			      down_write_killable(&gate->lock);
		if (err || !is_fenced(gate, write))
			return err;
		up_write(&gate->lock);
	}
}

int tgw_gate_enter(struct tgw_buffer *buffer, bool write)
{
	bool newcomer = !tgw_access_is_cpu(buffer->access);
	struct tgw_gate *gate = buffer->dmabuf->gate;
	int err = lock_unfenced(gate, write);

	if (err)
		return err;
	/* A newcomer has to see what devices wrote since the access began. */
	if (newcomer || !admits(gate, write)) {
		end_access(gate);
		err = begin_access(gate, write);
	}
	if (newcomer && !err) {
		++*count_of(gate, write);
		buffer->losses = gate->losses;
	}
	up_write(&gate->lock);
	return err;
}

/* Spares the others a fault, during which the next to leave could shut them out. */
static void reopen(struct tgw_gate *gate, struct tgw_space *space)
{
	if ((!gate->readers && !gate->writers) || is_fenced(gate, false))
		return;
	if (tgw_space_begin_wait(space))
		begin_access(gate, false);
	tgw_space_end_wait(space);
}

int tgw_gate_leave(struct tgw_buffer *buffer)
{
	bool write = buffer->access == TGW_ACCESS_CPU_WRITE, lost;
	struct tgw_gate *gate = buffer->dmabuf->gate;

	down_write(&gate->lock);
	--*count_of(gate, write);
	end_access(gate);
	lost = write && buffer->losses != gate->losses;
	reopen(gate, buffer->space);
	up_write(&gate->lock);
	return lost ? -EFAULT : 0;
}

bool tgw_gate_try_hold(struct tgw_gate *gate, bool write)
{
	if (!down_read_trylock(&gate->lock))
		return false;
	if (admits(gate, write))
		return true;
	up_read(&gate->lock);
	return false;
}

void tgw_gate_unhold(struct tgw_gate *gate)
{
	up_read(&gate->lock);
}
