// SPDX-License-Identifier: GPL-2.0-only
/*
 * Who polls a ud queue after an interrupt. The connection that had the last packet
 * probably has the next, and its user would have to be woken anyway. So that one is the
 * deputy: it polls for all, and arms the queue again. The queue's own work does so if
 * there is no deputy, or if it is slow.
 */
#include "transport/ud.h"

/* Software devices hold their queue's lock here, so this may only wake. */
void tgw_ud_interrupt(struct ib_cq *cq, void *context)
{
	struct tgw_ud_queue *queue = context;
	unsigned long flags;

	spin_lock_irqsave(&queue->deputy_lock, flags);
	if (queue->deputy) {
		WRITE_ONCE(queue->unarmed, true);
		tgw_conn_wake(&queue->deputy->conn);
		if (!timer_pending(&queue->backstop))
			mod_timer(&queue->backstop, jiffies + 1);
	} else {
		queue_work(tgw_prompt_workqueue, &queue->work);
	}
	spin_unlock_irqrestore(&queue->deputy_lock, flags);
}

/* Returns whether the caller now has to see to the arming. */
static bool relieve(struct tgw_ud_queue *queue, bool dismiss)
{
	unsigned long flags;
	bool unarmed;

	spin_lock_irqsave(&queue->deputy_lock, flags);
	unarmed = queue->unarmed;
	WRITE_ONCE(queue->unarmed, false);
	if (unarmed && dismiss)
		WRITE_ONCE(queue->deputy, NULL);
	spin_unlock_irqrestore(&queue->deputy_lock, flags);
	return unarmed;
}

void tgw_ud_backstop(struct timer_list *timer)
{
	struct tgw_ud_queue *queue =
		container_of(timer, struct tgw_ud_queue, backstop);

	if (relieve(queue, true))
		queue_work(tgw_prompt_workqueue, &queue->work);
}

void tgw_ud_set_deputy(struct tgw_ud_queue *queue, struct tgw_ud *ud)
{
	lockdep_assert_held(&queue->lock);
	if (READ_ONCE(queue->deputy) == ud)
		return;
	spin_lock_irq(&queue->deputy_lock);
	WRITE_ONCE(queue->deputy, ud);
	spin_unlock_irq(&queue->deputy_lock);
}

/* Some devices report a missed completion, and others interrupt for it. */
void tgw_ud_queue_arm(struct tgw_ud_queue *queue)
{
	const int flags = IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS;

	if (ib_req_notify_cq(queue->cq, flags) > 0)
		queue_work(tgw_prompt_workqueue, &queue->work);
}

void tgw_ud_queue_rearm(struct tgw_ud_queue *queue)
{
	if (READ_ONCE(queue->unarmed) && relieve(queue, false))
		tgw_ud_queue_arm(queue);
}
