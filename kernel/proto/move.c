// SPDX-License-Identifier: GPL-2.0-only
#include <linux/slab.h>

#include "core.h"
#include "send_id.h"
#include "upcalls.h"

/* Sharing a shorter copy between two CPUs costs more than it saves. */
#define CHUNK SZ_64K
#define HELP_CHUNKS 16
/* How long a move waits for a process before it wakes the worker. */
#define GRACE_NS (200 * NSEC_PER_USEC)
/* How often the timer checks that the processes are still at it. */
#define WATCH_NS NSEC_PER_MSEC

enum side {
	SINK,
	SOURCE,
	SIDES
};

struct offer {
	struct list_head node; /* under the mover's lock */
	struct tgw_move *move;
	struct tgw_core *core; /* referenced */
};

/*
 * References belong to the receive, which outlasts the offers, to the task, to
 * the fault and to each helper. The source is looked up for every chunk, so a
 * stalled sink never keeps a send from ending.
 */
struct tgw_move {
	struct kref ref;
	struct offer offers[SIDES];
	u32 send_id;
	u64 length;
	struct tgw_task task;

	spinlock_t lock; /* guards the rest */
	struct tgw_bulk *sink; /* in use until the move ends; then NULL */
	u64 next; /* first byte that nobody has taken; a fault moves it back */
	unsigned int copiers;
	bool offered;
	struct tgw_bulk *faulting; /* in use by @fault */
	struct tgw_fault fault;
};

static void move_release(struct kref *ref)
{
	struct tgw_move *move = container_of(ref, struct tgw_move, ref);

	tgw_core_put(move->offers[SINK].core);
	tgw_core_put(move->offers[SOURCE].core);
	kvfree(move);
}

void tgw_move_put(struct tgw_move *move)
{
	kref_put(&move->ref, move_release);
}

static void set_offer(struct offer *offer, bool on, bool start_timer)
{
	struct tgw_mover *mover = &offer->core->mover;

	spin_lock_bh(&mover->lock);
	if (on)
		list_add_tail(&offer->node, &mover->offers);
	else
		list_del(&offer->node);
	tgw_endpoint_offer_help(offer->core, tgw_mover_has_work(mover));
	if (start_timer && !mover->timer_running) {
		mover->timer_running = true;
		mover->progress_seen = atomic_read(&mover->progress);
		hrtimer_start(&mover->timer, GRACE_NS, HRTIMER_MODE_REL_SOFT);
	}
	spin_unlock_bh(&mover->lock);
}

static bool has_chunk(const struct tgw_move *move)
{
	return move->sink && !tgw_bulk_status(move->sink) && !move->faulting &&
	       move->next < move->length;
}

static void update_offers(struct tgw_move *move)
{
	bool on = has_chunk(move);

	lockdep_assert_held(&move->lock);
	if (on == move->offered)
		return;
	move->offered = on;
	set_offer(&move->offers[SINK], on, on);
	set_offer(&move->offers[SOURCE], on, false);
}

static void settle_locked(struct tgw_move *move, struct tgw_batch *batch)
{
	struct tgw_bulk *sink = move->sink;
	bool over;

	over = sink && !move->copiers &&
	       (tgw_bulk_status(sink) || move->next == move->length);
	if (over)
		move->sink = NULL;
	update_offers(move);
	if (over)
		tgw_bulk_put(sink, batch);
}

void tgw_move_settle(struct tgw_move *move, struct tgw_batch *batch)
{
	spin_lock(&move->lock);
	settle_locked(move, batch);
	spin_unlock(&move->lock);
}

static void fail_locked(struct tgw_move *move, int err, bool in_source)
{
	if (in_source && err != -ESRCH)
		err = -EREMOTEIO;
	if (move->sink)
		tgw_bulk_fail_move(move->sink, err);
}

static void fault_done(struct tgw_fault *fault, int err,
		       struct tgw_batch *batch)
{
	struct tgw_move *move = container_of(fault, struct tgw_move, fault);
	struct tgw_core *core = move->offers[SINK].core;

	spin_lock(&move->lock);
	if (err)
		fail_locked(move, err, !fault->write);
	tgw_bulk_put(move->faulting, batch);
	move->faulting = NULL;
	settle_locked(move, batch);
	spin_unlock(&move->lock);

	tgw_space_queue(&core->space, &core->mover.work);
	tgw_move_put(move);
}

/* Copying the later chunks again is harmless, and saves a list of holes. */
static int go_back_locked(struct tgw_move *move, struct tgw_bulk *bulk,
			  u64 offset)
{
	int err;

	move->next = min(move->next, offset);
	if (move->faulting)
		return 0;
	move->fault.done = fault_done;
	err = tgw_buffer_fault(&bulk->buffer, offset, move->length - offset,
			       bulk == move->sink, &move->fault);
	if (err)
		return err;
	/* Not too late: fault_done() waits for the lock. */
	kref_get(&move->ref);
	refcount_inc(&bulk->users);
	move->faulting = bulk;
	return 0;
}

/* Advances *@offset to @end, or returns why it could not. */
static int copy_range(struct tgw_bulk *sink, struct tgw_bulk *source,
		      u64 *offset, u64 end, bool *in_source)
{
	ssize_t copied;

	if (!source)
		return -ESRCH;
	/* Only this failure leaves a source in the table, and with no memory. */
	if (tgw_bulk_status(source) == -EKEYREVOKED)
		return -EKEYREVOKED;
	while (*offset < end) {
		copied = tgw_buffer_copy(&sink->buffer, &source->buffer,
					 *offset, end - *offset, in_source);
		if (copied < 0)
			return copied;
		*offset += copied;
	}
	return 0;
}

/* Work on other moves must not hide that the oldest one is stuck. */
static void note_progress(struct offer *offer)
{
	struct tgw_mover *mover = &offer->core->mover;
	const struct list_head *first = READ_ONCE(mover->offers.next);

	if (first == &offer->node || first == &mover->offers)
		atomic_inc(&mover->progress);
}

/* Returns whether there was a chunk to take. */
static bool copy_chunk(struct tgw_move *move, struct tgw_batch *batch)
{
	struct tgw_bulk *sink, *source;
	bool in_source = false;
	u64 offset, end;
	int err;

	spin_lock(&move->lock);
	if (!has_chunk(move)) {
		settle_locked(move, batch);
		spin_unlock(&move->lock);
		return false;
	}
	sink = move->sink;
	offset = move->next;
	end = min(offset + CHUNK, move->length);
	move->next = end;
	move->copiers++;
	update_offers(move);
	spin_unlock(&move->lock);

	source =
		tgw_send_source(move->offers[SOURCE].core, move->send_id, NULL);
	err = copy_range(sink, source, &offset, end, &in_source);
	note_progress(&move->offers[SINK]);
	note_progress(&move->offers[SOURCE]);

	spin_lock(&move->lock);
	if (err == -EAGAIN)
		err = go_back_locked(move, in_source ? source : sink, offset);
	if (err)
		fail_locked(move, err, in_source);
	if (source)
		tgw_bulk_put(source, batch);
	move->copiers--;
	settle_locked(move, batch);
	spin_unlock(&move->lock);
	return true;
}

static void move_run(struct tgw_task *task, struct tgw_batch *batch)
{
	struct tgw_move *move = container_of(task, struct tgw_move, task);

	copy_chunk(move, batch);
	tgw_move_put(move);
}

struct tgw_move *tgw_move_start(struct tgw_core *core, struct tgw_bulk *sink,
				struct tgw_core *source, u32 send_id)
{
	struct tgw_move *move = tgw_core_alloc(core, sizeof(*move));

	*move = (struct tgw_move){
		.offers[SINK] = { .move = move, .core = core },
		.offers[SOURCE] = { .move = move, .core = source },
		.send_id = send_id,
		.length = sink->length,
		.task.run = move_run,
		.sink = sink,
	};
	/* Without it the copies are only slower. */
	tgw_cache_enable(&core->space.cache);
	kref_init(&move->ref);
	spin_lock_init(&move->lock);
	tgw_core_get(core);
	tgw_core_get(source);

	if (move->length > CHUNK) {
		tgw_move_settle(move, core->batch);
		return move;
	}
	/* One chunk is not worth handing over: whoever matched it copies it. */
	tgw_batch_add(core->batch, &move->task);
	kref_get(&move->ref);
	return move;
}

bool tgw_move_help(struct tgw_core *core, struct tgw_batch *batch)
{
	struct tgw_mover *mover = &core->mover;
	unsigned int chunks = HELP_CHUNKS;
	struct tgw_move *move = NULL;

	if (!tgw_mover_has_work(mover))
		return false;
	spin_lock_bh(&mover->lock);
	if (tgw_mover_has_work(mover)) {
		move = list_first_entry(&mover->offers, struct offer, node)
			       ->move;
		kref_get(&move->ref);
	}
	spin_unlock_bh(&mover->lock);
	if (!move)
		return false;

	while (chunks-- && copy_chunk(move, batch))
		;
	tgw_move_put(move);
	return true;
}

static void mover_work(struct kthread_work *work)
{
	struct tgw_core *core = container_of(work, struct tgw_core, mover.work);
	TGW_DEFINE_BATCH(batch);

	/* To the back of the queue each time, so that faults get their turn. */
	if (tgw_move_help(core, &batch))
		tgw_space_queue(&core->space, work);
	tgw_batch_run(&batch);
}

static enum hrtimer_restart mover_tick(struct hrtimer *timer)
{
	struct tgw_mover *mover = container_of(timer, struct tgw_mover, timer);
	struct tgw_core *core = container_of(mover, struct tgw_core, mover);
	int progress = atomic_read(&mover->progress);
	bool helped;

	spin_lock(&mover->lock);
	helped = progress != mover->progress_seen;
	mover->progress_seen = progress;
	mover->timer_running = helped;
	if (helped)
		hrtimer_forward_now(timer, WATCH_NS);
	else if (tgw_mover_has_work(mover))
		tgw_space_queue(&core->space, &mover->work);
	spin_unlock(&mover->lock);
	return helped ? HRTIMER_RESTART : HRTIMER_NORESTART;
}

void tgw_mover_init(struct tgw_mover *mover)
{
	spin_lock_init(&mover->lock);
	INIT_LIST_HEAD(&mover->offers);
	hrtimer_setup(&mover->timer, mover_tick, CLOCK_MONOTONIC,
		      HRTIMER_MODE_REL_SOFT);
	kthread_init_work(&mover->work, mover_work);
}

void tgw_mover_destroy(struct tgw_mover *mover)
{
	hrtimer_cancel(&mover->timer);
}
