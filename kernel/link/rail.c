// SPDX-License-Identifier: GPL-2.0-only
/*
 * The list of rails: whom each admits, and how it ends.
 *
 * A rail holds no reference to its interface, and all its users end without
 * the help of any process, so the removal of a device never waits for one.
 */
#include <linux/netdevice.h>
#include <linux/slab.h>
#include <linux/wait_bit.h>
#include <net/ipv6.h>
#include <net/sock.h>

#include "link/internal.h"

union inet_sockaddr {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* Held to add or remove a rail. Either this or tgw_links_lock reads the list. */
static DEFINE_MUTEX(admin_lock);
static LIST_HEAD(rails);

static void locator_to_sockaddr(const struct tgw_locator *from,
				union inet_sockaddr *to)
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
static struct tgw_locator sockaddr_to_locator(const struct sockaddr *any)
{
	const union inet_sockaddr *from = (const union inet_sockaddr *)any;
	struct tgw_locator to = {};

	if (any->sa_family == AF_INET) {
		ipv6_addr_set_v4mapped(from->v4.sin_addr.s_addr, &to.ip);
		to.port = from->v4.sin_port;
	} else if (any->sa_family == AF_INET6) {
		to.ip = from->v6.sin6_addr;
		to.port = from->v6.sin6_port;
	}
	return to;
}

/* Only a privileged port shows that a kernel is speaking, not some user. */
static bool rail_trusts(const struct tgw_rail *rail,
			const struct tgw_locator *other)
{
	const struct tgw_rail_config *config = &rail->config;
	unsigned int i;

	if (!other->port || ntohs(other->port) >= PROT_SOCK ||
	    ipv6_addr_v4mapped(&other->ip) !=
		    ipv6_addr_v4mapped(&config->locator.ip))
		return false;
	for (i = 0; i < config->allowed_count; i++)
		if (ipv6_prefix_equal(&other->ip, &config->allowed[i].ip,
				      config->allowed[i].length))
			return true;
	return false;
}

struct tgw_rail *tgw_rail_towards(const struct tgw_host *host,
				  const struct tgw_locator *locator)
{
	struct tgw_rail *rail;

	lockdep_assert_held(&tgw_links_lock);
	list_for_each_entry(rail, &rails, node)
		if (rail->host == host && rail_trusts(rail, locator))
			return rail;
	return NULL;
}

void tgw_rail_hold(struct tgw_rail *rail)
{
	lockdep_assert_held(&tgw_links_lock);
	atomic_inc(&rail->users);
}

void tgw_rail_put(struct tgw_rail *rail)
{
	/* Fully ordered, as the wake-up needs; that only uses the address. */
	if (atomic_dec_and_test(&rail->users))
		wake_up_var(&rail->users);
}

struct tgw_conn *tgw_rail_connect(const struct tgw_rail *rail,
				  const struct tgw_locator *to)
{
	union inet_sockaddr local, remote;

	locator_to_sockaddr(&rail->config.locator, &local);
	locator_to_sockaddr(to, &remote);
	return rail->transport->connect(rail->host->net, &local.any,
					&remote.any);
}

int tgw_rails_visit(const struct tgw_host *host,
		    int (*visit)(const struct tgw_rail *rail, void *arg),
		    void *arg)
{
	const struct tgw_rail *rail;
	int result = 0;

	mutex_lock(&tgw_links_lock);
	list_for_each_entry(rail, &rails, node) {
		result = rail->host == host ? visit(rail, arg) : 0;
		if (result)
			break;
	}
	mutex_unlock(&tgw_links_lock);
	return result;
}

static int take_first_locator(const struct tgw_rail *rail, void *arg)
{
	struct tgw_locator *locator = arg;

	locator->ip = rail->config.locator.ip;
	locator->port = rail->config.locator.port;
	return 1;
}

void tgw_host_locator(struct tgw_host *host, struct tgw_locator *locator)
{
	memset(locator, 0, sizeof(*locator));
	tgw_rails_visit(host, take_first_locator, locator);
}

static int rail_incoming(struct tgw_listener *listener, struct tgw_conn *conn,
			 const struct sockaddr *from)
{
	struct tgw_rail *rail = container_of(listener, typeof(*rail), listener);
	struct tgw_locator caller = sockaddr_to_locator(from);
	int err;

	if (!rail_trusts(rail, &caller)) {
		pr_info_ratelimited(
			"refused %pISpc: not a privileged port on an allowed prefix\n",
			from);
		return -EACCES;
	}
	mutex_lock(&tgw_links_lock);
	err = tgw_caller_add(rail, conn, &caller.ip);
	mutex_unlock(&tgw_links_lock);
	return err;
}

static void lose_if_on_rail(struct tgw_link *link, void *rail)
{
	if (link->rail == rail)
		tgw_link_lose(link, -ENETUNREACH);
}

static void rail_destroy(struct tgw_rail *rail)
{
	lockdep_assert_held(&admin_lock);
	mutex_lock(&tgw_links_lock);
	rail->open = false;
	list_del(&rail->node);
	tgw_callers_dismiss(rail);
	mutex_unlock(&tgw_links_lock);

	tgw_links_visit(lose_if_on_rail, rail);
	rail->transport->unlisten(&rail->listener);
	wait_var_event(&rail->users, !atomic_read_acquire(&rail->users));
	kfree(rail);
}

static bool rail_has_interface(const struct tgw_rail *rail)
{
	bool found;

	rcu_read_lock();
	found = dev_get_by_index_rcu(rail->host->net, rail->config.ifindex);
	rcu_read_unlock();
	return found;
}

static void rails_reap(struct work_struct *work)
{
	struct tgw_rail *rail, *next;

	mutex_lock(&admin_lock);
	list_for_each_entry_safe(rail, next, &rails, node) {
		if (!READ_ONCE(rail->doomed) && rail_has_interface(rail))
			continue;
		pr_info("removing the rail on %s: its device is gone\n",
			rail->listener.device);
		rail_destroy(rail);
	}
	mutex_unlock(&admin_lock);
}

static DECLARE_WORK(reap_work, rails_reap);

static void rail_gone(struct tgw_listener *listener)
{
	struct tgw_rail *rail = container_of(listener, typeof(*rail), listener);

	WRITE_ONCE(rail->doomed, true);
	queue_work(system_long_wq, &reap_work);
}

static int rails_netdev_event(struct notifier_block *block, unsigned long event,
			      void *info)
{
	if (event == NETDEV_UNREGISTER)
		queue_work(system_long_wq, &reap_work);
	return NOTIFY_DONE;
}

static struct notifier_block netdev_notifier = {
	.notifier_call = rails_netdev_event,
};

static struct tgw_rail *rail_find(const struct tgw_host *host, int ifindex)
{
	struct tgw_rail *rail;

	lockdep_assert_held(&admin_lock);
	list_for_each_entry(rail, &rails, node)
		if (rail->host == host && rail->config.ifindex == ifindex)
			return rail;
	return NULL;
}

static void explain_listen_error(int err, struct netlink_ext_ack *extack)
{
	if (err == -ENODEV || err == -EADDRNOTAVAIL)
		NL_SET_ERR_MSG(
			extack,
			"no RDMA device serves this address, or the port is taken; see \"rdma link\"");
	else if (err == -EADDRINUSE)
		NL_SET_ERR_MSG(extack, "the port is taken");
	else if (err == -EOPNOTSUPP)
		NL_SET_ERR_MSG(extack,
			       "the RDMA device lacks fast registration");
	else if (err == -EACCES)
		NL_SET_ERR_MSG(extack, "listening needs CAP_NET_BIND_SERVICE");
}

static int rail_open(struct tgw_rail *rail, struct netlink_ext_ack *extack)
{
	union inet_sockaddr at;
	int err;

	if (rail_find(rail->host, rail->config.ifindex)) {
		NL_SET_ERR_MSG(extack, "the interface is a rail already");
		return -EEXIST;
	}
	locator_to_sockaddr(&rail->config.locator, &at);
	err = rail->transport->listen(&rail->listener, rail->host->net,
				      &at.any);
	if (err) {
		explain_listen_error(err, extack);
		return err;
	}
	mutex_lock(&tgw_links_lock);
	rail->open = true;
	list_add_tail(&rail->node, &rails);
	mutex_unlock(&tgw_links_lock);
	/* In case the interface went while the rail was not listed yet. */
	queue_work(system_long_wq, &reap_work);
	return 0;
}

/* @config is complete and valid. */
int tgw_rail_create(struct tgw_host *host,
		    const struct tgw_transport *transport,
		    const struct tgw_rail_config *config,
		    struct netlink_ext_ack *extack)
{
	struct tgw_rail *rail = kzalloc(sizeof(*rail), GFP_KERNEL);
	int err;

	if (!rail)
		return -ENOMEM;
	rail->host = host;
	rail->transport = transport;
	rail->config = *config;
	rail->listener.incoming = rail_incoming;
	rail->listener.gone = rail_gone;
	INIT_LIST_HEAD(&rail->callers);

	mutex_lock(&admin_lock);
	err = rail_open(rail, extack);
	mutex_unlock(&admin_lock);
	if (err)
		kfree(rail);
	return err;
}

/* Returns once its links have reported their loss, or -ENOENT. */
int tgw_rail_delete(struct tgw_host *host, int ifindex)
{
	struct tgw_rail *rail;
	int err = -ENOENT;

	mutex_lock(&admin_lock);
	rail = rail_find(host, ifindex);
	if (rail) {
		rail_destroy(rail);
		err = 0;
	}
	mutex_unlock(&admin_lock);
	return err;
}

int tgw_rails_init(void)
{
	return register_netdevice_notifier(&netdev_notifier);
}

void tgw_rails_exit(void)
{
	struct tgw_rail *rail, *next;

	unregister_netdevice_notifier(&netdev_notifier);
	mutex_lock(&admin_lock);
	list_for_each_entry_safe(rail, next, &rails, node)
		rail_destroy(rail);
	mutex_unlock(&admin_lock);
	cancel_work_sync(&reap_work);
}
