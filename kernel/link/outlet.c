// SPDX-License-Identifier: GPL-2.0-only
/* Where a rail meets one transport: listening, calling, and letting go. */
#include <linux/wait_bit.h>
#include <net/ipv6.h>

#include "link/internal.h"

static void locator_to_sockaddr(const struct tgw_locator *from,
				union tgw_sockaddr *to)
{
	memset(to, 0, sizeof(*to));
	if (ipv6_addr_v4mapped(&from->ip)) {
		to->v4.sin_family = AF_INET;
		to->v4.sin_addr.s_addr = from->ip.s6_addr32[3];
		to->v4.sin_port = from->port;
	} else {
		to->v6.sin6_family = AF_INET6;
		to->v6.sin6_addr = from->ip;
		to->v6.sin6_port = from->port;
	}
}

/* Any other family is nowhere. */
static struct tgw_locator sockaddr_to_locator(const union tgw_sockaddr *from)
{
	struct tgw_locator to = {};

	if (from->any.sa_family == AF_INET) {
		ipv6_addr_set_v4mapped(from->v4.sin_addr.s_addr, &to.ip);
		to.port = from->v4.sin_port;
	} else if (from->any.sa_family == AF_INET6) {
		to.ip = from->v6.sin6_addr;
		to.port = from->v6.sin6_port;
	}
	return to;
}

static struct tgw_outlet *outlet_of(struct tgw_listener *listener)
{
	return container_of(listener, struct tgw_outlet, listener);
}

static const struct tgw_transport *outlet_ops(const struct tgw_outlet *outlet)
{
	return outlet->rail->host->transports[outlet->id];
}

static bool outlet_admits(struct tgw_listener *listener,
			  const union tgw_sockaddr *from)
{
	struct tgw_locator caller = sockaddr_to_locator(from);

	if (tgw_rail_trusts(outlet_of(listener)->rail, &caller))
		return true;
	pr_info_ratelimited(
		"refused %pISpc: not a privileged port on an allowed prefix\n",
		from);
	return false;
}

static int outlet_incoming(struct tgw_listener *listener, struct tgw_conn *conn,
			   const union tgw_sockaddr *from)
{
	struct tgw_locator caller = sockaddr_to_locator(from);
	int err;

	mutex_lock(&tgw_links_lock);
	err = tgw_caller_add(outlet_of(listener), conn, &caller.ip);
	mutex_unlock(&tgw_links_lock);
	return err;
}

static void outlet_gone(struct tgw_listener *listener)
{
	WRITE_ONCE(outlet_of(listener)->doomed, true);
	tgw_rails_review();
}

void tgw_outlet_init(struct tgw_rail *rail, enum tgw_transport_id id)
{
	const struct tgw_rail_config *config = &rail->config;
	struct tgw_outlet *outlet = &rail->outlets[id];

	outlet->rail = rail;
	outlet->id = id;
	INIT_LIST_HEAD(&outlet->callers);
	outlet->listener = (struct tgw_listener){
		.admits = outlet_admits,
		.incoming = outlet_incoming,
		.gone = outlet_gone,
		.net = rail->host->net,
		/* The two bits below are for ECN. */
		.tos = config->dscp << 2,
		.service_level =
			config->has_service_level ? config->service_level : -1,
	};
	locator_to_sockaddr(&config->locator, &outlet->listener.at);
}

/* Callers are turned away until the outlet is open too. */
int tgw_outlet_listen(struct tgw_outlet *outlet)
{
	int err;

	WRITE_ONCE(outlet->doomed, false);
	err = outlet_ops(outlet)->listen(&outlet->listener);
	outlet->listening = !err;
	return err;
}

/* The links must be woken after this, to give up their connections here. */
void tgw_outlet_shut(struct tgw_outlet *outlet)
{
	lockdep_assert_held(&tgw_links_lock);
	WRITE_ONCE(outlet->open, false);
	tgw_callers_dismiss(outlet);
}

/* Does nothing unless it is listening, and not open. */
void tgw_outlet_unlisten(struct tgw_outlet *outlet)
{
	if (!outlet->listening || outlet->open)
		return;
	/* Pairs with tgw_outlet_put(). */
	wait_var_event(&outlet->users, !atomic_read_acquire(&outlet->users));
	outlet_ops(outlet)->unlisten(&outlet->listener);
	outlet->listening = false;
}

void tgw_outlet_hold(struct tgw_outlet *outlet)
{
	atomic_inc(&outlet->users);
}

void tgw_outlet_put(struct tgw_outlet *outlet)
{
	/* Fully ordered, as the wake-up needs; that only uses the address. */
	if (atomic_dec_and_test(&outlet->users))
		wake_up_var(&outlet->users);
}

struct tgw_conn *tgw_outlet_connect(struct tgw_outlet *outlet,
				    const struct tgw_locator *to)
{
	union tgw_sockaddr remote;

	locator_to_sockaddr(to, &remote);
	return outlet_ops(outlet)->connect(&outlet->listener, &remote);
}
