// SPDX-License-Identifier: GPL-2.0-only
/*
 * An incoming connection, until its HELLO has told which link it is for.
 *
 * A caller that is refused stays until it hangs up or its time is over, as
 * closing at once could lose the answer.
 */
#include "link/internal.h"

#define MAX_CALLERS 1024
#define MAX_CALLERS_FROM_ADDRESS 128
#define CALLER_TIMEOUT (10 * HZ)

/* Only @work uses @conn, and only @work frees the caller. */
struct tgw_caller {
	struct list_head node;
	struct tgw_outlet *outlet;
	struct tgw_conn *conn;
	struct in6_addr ip;
	struct tgw_greeter greeter;
	struct tgw_waker waker;
	struct work_struct work;
	struct delayed_work timeout;
	bool answered;
	bool dismissed;
};

/* Replaces the link's connection. Returns false if the caller still has it. */
static bool caller_hand_over(struct tgw_caller *caller, struct tgw_link *link,
			     const struct tgw_path *path,
			     const struct tgw_arrival *offer,
			     struct tgw_batch *batch)
{
	int err;

	tgw_link_detach(link, batch);
	tgw_link_announce(link);
	tgw_path_take(link, path);
	if (tgw_link_attach(link, caller->conn, path)) {
		tgw_link_kick(link);
		return false;
	}
	link->channel->greeter = caller->greeter;
	caller->conn = NULL;
	err = tgw_link_accept(link, offer);
	if (err)
		tgw_link_break(link, err);
	return true;
}

/* Sets *@flags for a refusal. */
static enum tgw_verdict caller_judge(struct tgw_caller *caller,
				     const struct tgw_arrival *packet,
				     u32 *flags, struct tgw_batch *batch)
{
	const struct tgw_hello *offer = packet->bytes;
	struct tgw_path path = { caller->outlet,
				 { caller->ip, offer->port,
				   BIT(caller->outlet->id) } };
	u64 incarnation = le64_to_cpu(offer->incarnation);
	struct tgw_host *host = caller->greeter.host;
	enum tgw_verdict verdict;
	struct tgw_link *link;

	if (le64_to_cpu(offer->peer_incarnation) != host->incarnation ||
	    incarnation == host->incarnation)
		return TGW_VERDICT_RESET;
	link = tgw_link_find_caller(caller->outlet, incarnation, &path.to,
				    !offer->peer_epoch);
	if (!link)
		return offer->peer_epoch ? TGW_VERDICT_RESET :
					   TGW_VERDICT_AGAIN;

	mutex_lock(&link->mutex);
	*flags = tgw_link_is_crowded(link) ? TGW_HELLO_CROWDED : 0;
	verdict = tgw_link_judge(link, offer, &path);
	if (verdict == TGW_VERDICT_ACCEPT &&
	    !caller_hand_over(caller, link, &path, packet, batch))
		verdict = TGW_VERDICT_AGAIN;
	mutex_unlock(&link->mutex);
	tgw_link_unref(link);
	return verdict;
}

static int caller_answer(struct tgw_caller *caller,
			 const struct tgw_arrival *packet)
{
	struct tgw_greeter *greeter = &caller->greeter;
	const struct tgw_hello *offer = tgw_greeter_take(greeter, packet);
	u32 flags = 0, length = packet->length;
	enum tgw_verdict verdict;
	TGW_DEFINE_BATCH(batch);

	if (!offer)
		return 0;
	caller->answered = true;
	if (offer == ERR_PTR(-EPROTONOSUPPORT))
		return tgw_greeter_refuse(greeter, TGW_VERDICT_VERSION, 0);
	if (offer == ERR_PTR(-EKEYREJECTED))
		return tgw_greeter_refuse(greeter, TGW_VERDICT_STRANGER, 0);
	if (IS_ERR(offer))
		return PTR_ERR(offer);
	if (le16_to_cpu(offer->verdict) == TGW_VERDICT_ECHO)
		return tgw_greeter_echo(greeter, &length);
	if (le16_to_cpu(offer->verdict) != TGW_VERDICT_OFFER)
		return -EPROTO;

	verdict = caller_judge(caller, packet, &flags, &batch);
	tgw_batch_run(&batch);
	return verdict == TGW_VERDICT_ACCEPT ?
		       0 :
		       tgw_greeter_refuse(greeter, verdict, flags);
}

/* Returns whether there is more to wait for. */
static bool caller_listen(struct tgw_caller *caller)
{
	struct tgw_conn *conn = caller->conn;
	struct tgw_arrival packet;
	int event;

	do {
		event = conn->ops->poll(conn, &packet);
		if (event < 0)
			return false;
		if (event == TGW_CONN_PACKET &&
		    (caller->answered || caller_answer(caller, &packet) ||
		     !caller->conn))
			return false;
	} while (event != TGW_CONN_IDLE || conn->ops->arm(conn));
	return !tgw_conn_flush(conn);
}

static void caller_free(struct tgw_caller *caller)
{
	struct tgw_outlet *outlet = caller->outlet;

	/* First stop all three that queue the work. */
	mutex_lock(&tgw_links_lock);
	list_del(&caller->node);
	outlet->caller_count--;
	mutex_unlock(&tgw_links_lock);
	if (caller->conn)
		tgw_conn_close(caller->conn);
	cancel_delayed_work_sync(&caller->timeout);

	cancel_work(&caller->work);
	kfree(caller);
	tgw_outlet_put(outlet);
}

static void caller_work(struct work_struct *work)
{
	struct tgw_caller *caller = container_of(work, struct tgw_caller, work);

	if (READ_ONCE(caller->dismissed) || !caller_listen(caller))
		caller_free(caller);
}

static void caller_wake(struct tgw_waker *waker)
{
	struct tgw_caller *caller = container_of(waker, typeof(*caller), waker);

	queue_work(tgw_link_workqueue, &caller->work);
}

static void caller_dismiss(struct tgw_caller *caller)
{
	WRITE_ONCE(caller->dismissed, true);
	caller_wake(&caller->waker);
}

static void caller_time_out(struct work_struct *work)
{
	caller_dismiss(container_of(work, struct tgw_caller, timeout.work));
}

static bool outlet_has_room(const struct tgw_outlet *outlet,
			    const struct in6_addr *ip)
{
	const struct tgw_caller *caller;
	unsigned int same = 0;

	list_for_each_entry(caller, &outlet->callers, node)
		same += ipv6_addr_equal(&caller->ip, ip);
	return outlet->caller_count < MAX_CALLERS &&
	       same < MAX_CALLERS_FROM_ADDRESS;
}

int tgw_caller_add(struct tgw_outlet *outlet, struct tgw_conn *conn,
		   const struct in6_addr *ip)
{
	struct tgw_caller *caller;

	lockdep_assert_held(&tgw_links_lock);
	if (!outlet->open || !outlet_has_room(outlet, ip))
		return -EBUSY;
	caller = kzalloc(sizeof(*caller), GFP_KERNEL);
	if (!caller)
		return -ENOMEM;

	tgw_outlet_hold(outlet);
	caller->outlet = outlet;
	caller->conn = conn;
	caller->ip = *ip;
	tgw_greeter_init(&caller->greeter, conn, outlet, ip, false);
	caller->waker.wake = caller_wake;
	INIT_WORK(&caller->work, caller_work);
	INIT_DELAYED_WORK(&caller->timeout, caller_time_out);
	list_add(&caller->node, &outlet->callers);
	outlet->caller_count++;

	queue_delayed_work(tgw_link_workqueue, &caller->timeout,
			   CALLER_TIMEOUT);
	tgw_conn_set_waker(conn, &caller->waker);
	return 0;
}

void tgw_callers_dismiss(struct tgw_outlet *outlet)
{
	struct tgw_caller *caller;

	lockdep_assert_held(&tgw_links_lock);
	list_for_each_entry(caller, &outlet->callers, node)
		caller_dismiss(caller);
}
