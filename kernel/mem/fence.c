// SPDX-License-Identifier: GPL-2.0-only
/*
 * Waiting for a dma-buf's fences without occupying the worker. Only the worker
 * touches the list of waits.
 */
#include <linux/dma-resv.h>
#include <linux/slab.h>

#include "dmabuf.h"
#include "space.h"

struct fence_wait {
	struct list_head node;
	struct dma_fence *fence;
	struct dma_fence_cb callback;
	struct kthread_work over;
	struct kthread_worker *worker;
	struct tgw_fault *fault;
};

static void retry_fault(struct kthread_work *work)
{
	struct fence_wait *wait = container_of(work, struct fence_wait, over);

	list_del(&wait->node);
	dma_fence_put(wait->fence);
	kthread_queue_work(wait->worker, &wait->fault->work);
	kfree(wait);
}

/* Any context. */
static void end_wait(struct dma_fence *fence, struct dma_fence_cb *callback)
{
	struct fence_wait *wait =
		container_of(callback, struct fence_wait, callback);

	kthread_queue_work(wait->worker, &wait->over);
}

bool tgw_fences_await(struct tgw_fault *fault)
{
	struct tgw_space *space = fault->buffer->space;
	struct dma_resv *resv = fault->buffer->dmabuf->buf->resv;
	enum dma_resv_usage usage = dma_resv_usage_rw(fault->write);
	struct fence_wait *wait;

	if (dma_resv_test_signaled(resv, usage))
		return false;
	wait = kzalloc(sizeof(*wait), GFP_KERNEL);
	if (!wait)
		return false;
	wait->worker = space->worker;
	wait->fault = fault;
	kthread_init_work(&wait->over, retry_fault);
	if (!dma_resv_get_singleton(resv, usage, &wait->fence) && wait->fence &&
	    !dma_fence_add_callback(wait->fence, &wait->callback, end_wait)) {
		list_add(&wait->node, &space->dmabufs.waits);
		return true;
	}
	dma_fence_put(wait->fence);
	kfree(wait);
	return false;
}

void tgw_fences_give_up(struct kthread_work *work)
{
	struct tgw_dmabufs *dmabufs =
		container_of(work, struct tgw_dmabufs, give_up);
	struct fence_wait *wait;

	list_for_each_entry(wait, &dmabufs->waits, node)
		if (dma_fence_remove_callback(wait->fence, &wait->callback))
			end_wait(wait->fence, &wait->callback);
}

int tgw_fences_wait(struct dma_buf *buf, bool write)
{
	long left = dma_resv_wait_timeout(buf->resv, dma_resv_usage_rw(write),
					  true, MAX_SCHEDULE_TIMEOUT);

	return min(left, 0L);
}
