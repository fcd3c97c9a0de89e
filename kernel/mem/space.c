// SPDX-License-Identifier: GPL-2.0-only
#include <linux/memcontrol.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>

#include "buffer.h"
#include "dmabuf.h"
#include "space.h"

/* One fault brings in this much, so that the worker's other jobs get a turn. */
#define FAULT_MAX SZ_4M
#define FAULT_BATCH 32

static struct tgw_space *space_of(struct mmu_notifier *notifier)
{
	return container_of(notifier, struct tgw_space, notifier);
}

static void space_release(struct mmu_notifier *notifier, struct mm_struct *mm)
{
	struct tgw_space *space = space_of(notifier);

	/* This change never ends. */
	tgw_cache_begin_change(&space->cache, 0, ULONG_MAX);
	space->died(space);
}

static int space_begin_change(struct mmu_notifier *notifier,
			      const struct mmu_notifier_range *range)
{
	tgw_cache_begin_change(&space_of(notifier)->cache, range->start,
			       range->end);
	return 0;
}

static void space_end_change(struct mmu_notifier *notifier,
			     const struct mmu_notifier_range *range)
{
	tgw_cache_end_change(&space_of(notifier)->cache);
}

static const struct mmu_notifier_ops space_notifier_ops = {
	.release = space_release,
	.invalidate_range_start = space_begin_change,
	.invalidate_range_end = space_end_change,
};

/*
 * Registering gives up at any signal. A fast timer could do that to each attempt,
 * so hold back what can be; the rest, such as a stop, restarts the system call.
 */
static int register_notifier(struct tgw_space *space)
{
	sigset_t held, old;
	int err;

	siginitsetinv(&held, sigmask(SIGKILL) | sigmask(SIGSTOP));
	sigprocmask(SIG_BLOCK, &held, &old);
	space->notifier.ops = &space_notifier_ops;
	err = mmu_notifier_register(&space->notifier, space->mm);
	sigprocmask(SIG_SETMASK, &old, NULL);
	return err == -EINTR ? restart_syscall() : err;
}

int tgw_space_init(struct tgw_space *space,
		   void (*died)(struct tgw_space *space))
{
	int err;

	spin_lock_init(&space->lock);
	tgw_cache_init(&space->cache);
	xa_init_flags(&space->dmabufs.by_number,
		      XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	INIT_LIST_HEAD(&space->dmabufs.waits);
	kthread_init_work(&space->dmabufs.give_up, tgw_fences_give_up);
	space->mm = current->mm;
	space->died = died;
	space->user = tgw_user_get();
	if (IS_ERR(space->user))
		return PTR_ERR(space->user);
	space->memcg = get_mem_cgroup_from_mm(space->mm);
	err = tgw_stake_init(&space->stake, space->memcg);
	if (err)
		goto put_owners;
	space->worker =
		kthread_run_worker(0, "tagwire/%d", task_tgid_nr(current));
	if (IS_ERR(space->worker)) {
		err = PTR_ERR(space->worker);
		goto destroy_stake;
	}
	/* If the kernel refuses these CPUs, any will do. */
	set_cpus_allowed_ptr(space->worker->task, current->cpus_ptr);
	set_user_nice(space->worker->task, task_nice(current));

	err = register_notifier(space);
	if (err)
		goto destroy_worker;
	return 0;

destroy_worker:
	kthread_destroy_worker(space->worker);
destroy_stake:
	tgw_stake_destroy(&space->stake);
put_owners:
	mem_cgroup_put(space->memcg);
	tgw_user_put(space->user);
	return err;
}

void tgw_space_stop(struct tgw_space *space)
{
	tgw_dmabuf_remove_all(space);
	spin_lock_bh(&space->lock);
	space->stopped = true;
	if (space->faulting)
		send_sig(SIGKILL, space->worker->task, 1);
	spin_unlock_bh(&space->lock);
	/* It runs after any fault that found the space running. */
	kthread_queue_work(space->worker, &space->dmabufs.give_up);
}

void tgw_space_destroy(struct tgw_space *space)
{
	tgw_space_stop(space);
	kthread_destroy_worker(space->worker);
	mmu_notifier_unregister(&space->notifier, space->mm);
	tgw_cache_destroy(&space->cache);
	xa_destroy(&space->dmabufs.by_number);
	tgw_stake_destroy(&space->stake);
	mem_cgroup_put(space->memcg);
	tgw_user_put(space->user);
}

bool tgw_space_queue(struct tgw_space *space, struct kthread_work *work)
{
	bool running;

	spin_lock_bh(&space->lock);
	running = !space->stopped;
	if (running)
		kthread_queue_work(space->worker, work);
	spin_unlock_bh(&space->lock);
	return running;
}

/* Returns whether the space is still running. */
static bool set_faulting(struct tgw_space *space, bool faulting)
{
	bool running;

	spin_lock_bh(&space->lock);
	space->faulting = faulting;
	running = !space->stopped;
	spin_unlock_bh(&space->lock);
	return running;
}

bool tgw_space_begin_wait(struct tgw_space *space)
{
	allow_kernel_signal(SIGKILL);
	return set_faulting(space, true);
}

bool tgw_space_end_wait(struct tgw_space *space)
{
	bool running = set_faulting(space, false);

	flush_signals(current);
	return running;
}

/* It takes a real pin to unshare a page that fork() left shared. */
static long touch_pages(struct mm_struct *mm, unsigned long addr,
			unsigned long count, bool write)
{
	struct page *pages[FAULT_BATCH];
	int locked = 1;
	long pinned;

	if (mmap_read_lock_killable(mm))
		return -EINTR;
	pinned = pin_user_pages_remote(mm, addr, min(count, ARRAY_SIZE(pages)),
				       write ? FOLL_WRITE : 0, pages, &locked);
	if (locked)
		mmap_read_unlock(mm);
	if (pinned > 0)
		unpin_user_pages(pages, pinned);
	return pinned;
}

/* Only the first page must come; a later one gets a fault of its own. */
static int fault_in(const struct tgw_fault *fault)
{
	unsigned long first = fault->addr & PAGE_MASK, done = 0;
	unsigned long count = PFN_UP(fault->addr + fault->length - first);
	struct mm_struct *mm = fault->buffer->space->mm;
	long touched;

	if (!mmget_not_zero(mm))
		return -ESRCH;
	do {
		touched = touch_pages(mm, first + done * PAGE_SIZE,
				      count - done, fault->write);
		done += max(touched, 0L);
	} while (touched > 0 && done < count);
	mmput_async(mm);

	if (done)
		return 0;
	return touched == -ENOMEM ? -ENOMEM : -EFAULT;
}

static void fault_work(struct kthread_work *work)
{
	struct tgw_fault *fault = container_of(work, struct tgw_fault, work);
	struct tgw_buffer *buffer = fault->buffer;
	struct tgw_space *space = buffer->space;
	struct mem_cgroup *outer;
	TGW_DEFINE_BATCH(batch);
	int err = 0;

	if (unlikely(buffer->dmabuf) && set_faulting(space, false) &&
	    tgw_fences_await(fault))
		return;
	/* For the page tables: a thread has no cgroup to charge by itself. */
	outer = set_active_memcg(space->memcg);
	if (tgw_space_begin_wait(space))
		err = buffer->dmabuf ? tgw_dmabuf_begin(buffer, fault->write,
							fault->nic) :
				       fault_in(fault);
	if (!tgw_space_end_wait(space))
		err = -ESRCH;
	set_active_memcg(outer);

	fault->done(fault, err, &batch);
	tgw_batch_run(&batch);
}

int tgw_buffer_fault(struct tgw_buffer *buffer, u64 offset, u64 length,
		     bool write, struct tgw_fault *fault)
{
	length = min_t(u64, length, FAULT_MAX);
	fault->addr = tgw_buffer_seek(buffer, offset, &length);
	fault->length = length;
	fault->write = write;
	fault->buffer = buffer;
	kthread_init_work(&fault->work, fault_work);
	return tgw_space_queue(buffer->space, &fault->work) ? 0 : -ESRCH;
}
