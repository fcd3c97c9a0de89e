// SPDX-License-Identifier: GPL-2.0-only
/* Has another host send a packet back, on a connection that no link uses. */
#include <linux/sched/signal.h>
#include <linux/semaphore.h>

#include "link/internal.h"

/* Anybody may ping, and each takes a connection's memory on both hosts. */
#define MAX_PINGS 8
/* An outlet that is closing waits for us, and has no way to wake us. */
#define NAP (HZ / 20)

static struct semaphore pings = __SEMAPHORE_INITIALIZER(pings, MAX_PINGS);

struct pinger {
	struct tgw_path path;
	struct tgw_conn *conn;
	struct tgw_greeter greeter;
	struct work_struct connect;
	struct tgw_waker waker;
	struct completion woken;
};

static bool outlet_suits(const struct tgw_outlet *outlet,
			 const struct tgw_ping *ping)
{
	const struct tgw_rail_config *config = &outlet->rail->config;
	struct tgw_locator to = { ping->to.ip,
				  ping->to.port ?: config->locator.port };

	return outlet->open && tgw_rail_trusts(outlet->rail, &to) &&
	       (!ping->ifindex || ping->ifindex == config->ifindex) &&
	       (ping->transport < 0 || ping->transport == outlet->id);
}

static struct tgw_outlet *find_outlet(const struct tgw_host *host,
				      const struct tgw_ping *ping)
{
	struct tgw_outlet *outlet;
	struct tgw_rail *rail;

	tgw_for_each_rail(rail, host)
		tgw_for_each_outlet(outlet, rail)
			if (outlet_suits(outlet, ping))
				return outlet;
	return NULL;
}

/* Returns it held, and fills in the defaults of @ping. */
static struct tgw_outlet *choose_outlet(const struct tgw_host *host,
					struct tgw_ping *ping)
{
	struct tgw_outlet *outlet;

	mutex_lock(&tgw_links_lock);
	outlet = find_outlet(host, ping);
	if (outlet) {
		tgw_outlet_hold(outlet);
		ping->to.port = ping->to.port ?:
						outlet->rail->config.locator.port;
		ping->ifindex = outlet->rail->config.ifindex;
		ping->transport = outlet->id;
	}
	mutex_unlock(&tgw_links_lock);
	return outlet;
}

static void pinger_connect(struct work_struct *work)
{
	struct pinger *pinger = container_of(work, struct pinger, connect);

	pinger->conn =
		tgw_outlet_connect(pinger->path.outlet, &pinger->path.to);
}

static void pinger_wake(struct tgw_waker *waker)
{
	complete(&container_of(waker, struct pinger, waker)->woken);
}

/* Returns 0 for the event @wanted, and @silent if the network fails it. */
static int pinger_await(struct pinger *pinger, int wanted, int silent,
			struct tgw_arrival *packet)
{
	unsigned long deadline = jiffies + TGW_WIRE_UP_STEP;
	struct tgw_conn *conn = pinger->conn;
	int event;

	while (time_before(jiffies, deadline)) {
		if (!READ_ONCE(pinger->path.outlet->open))
			return -ENETUNREACH;
		if (signal_pending(current))
			return -EINTR;
		event = conn->ops->poll(conn, packet);
		if (event == wanted)
			return 0;
		if (event == -ECONNREFUSED)
			return event;
		if (event != TGW_CONN_IDLE || tgw_conn_flush(conn))
			break;
		if (!conn->ops->arm(conn))
			wait_for_completion_interruptible_timeout(&pinger->woken,
								  NAP);
		cond_resched();
	}
	return silent;
}

/* Returns 0 for a challenge or an echo, whichever the greeter is ready for. */
static int pinger_hear(struct pinger *pinger)
{
	const struct tgw_hello *answer;
	struct tgw_arrival packet;
	int err = pinger_await(pinger, TGW_CONN_PACKET, -ETIMEDOUT, &packet);

	if (err)
		return err;
	answer = tgw_greeter_take(&pinger->greeter, &packet);
	if (IS_ERR_OR_NULL(answer))
		return PTR_ERR_OR_ZERO(answer);
	return le16_to_cpu(answer->verdict) == TGW_VERDICT_ECHO ?
		       0 :
		       -EPROTONOSUPPORT;
}

static int pinger_exchange(struct pinger *pinger, struct tgw_ping *ping)
{
	struct tgw_greeter *greeter = &pinger->greeter;
	struct tgw_arrival nothing;
	ktime_t start;
	int err;

	tgw_greeter_init(greeter, pinger->conn, pinger->path.outlet,
			 &ping->to.ip, true);
	err = pinger_await(pinger, TGW_CONN_UP, -EHOSTUNREACH, &nothing);
	if (!err && tgw_greeter_must_challenge(greeter))
		err = tgw_greeter_challenge(greeter) ?: pinger_hear(pinger);
	if (err)
		return err;

	start = ktime_get();
	err = tgw_greeter_echo(greeter, &ping->size) ?: pinger_hear(pinger);
	ping->rtt_us = ktime_us_delta(ktime_get(), start);
	return err;
}

static int ping_through(struct tgw_outlet *outlet, struct tgw_ping *ping)
{
	struct pinger pinger = { .path = { outlet, ping->to },
				 .waker.wake = pinger_wake };
	int err;

	init_completion(&pinger.woken);
	INIT_WORK_ONSTACK(&pinger.connect, pinger_connect);
	queue_work(tgw_link_workqueue, &pinger.connect);
	flush_work(&pinger.connect);
	destroy_work_on_stack(&pinger.connect);
	if (IS_ERR(pinger.conn))
		return -EHOSTUNREACH;

	tgw_conn_set_waker(pinger.conn, &pinger.waker);
	err = pinger_exchange(&pinger, ping);
	tgw_conn_close(pinger.conn);
	return err;
}

int tgw_host_ping(struct tgw_host *host, struct tgw_ping *ping)
{
	struct tgw_outlet *outlet;
	int err = -ENETUNREACH;

	if (down_interruptible(&pings))
		return -EINTR;
	outlet = choose_outlet(host, ping);
	if (outlet) {
		err = ping_through(outlet, ping);
		tgw_outlet_put(outlet);
	}
	up(&pings);
	return err;
}
