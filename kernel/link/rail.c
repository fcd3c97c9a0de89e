// SPDX-License-Identifier: GPL-2.0-only
/*
 * The list of rails, and how they follow their interfaces and RDMA devices.
 *
 * A rail holds no reference to its interface, and all its users let go without
 * the help of any process, so the removal of a device never waits for one.
 */
#include <linux/netdevice.h>
#include <linux/slab.h>
#include <net/ipv6.h>
#include <rdma/ib_verbs.h>

#include "inspect/inspect.h"
#include "link/internal.h"

/* A new RDMA device learns its addresses a little later. */
#define REVIVAL_PAUSE (HZ / 5)
#define REVIVAL_TRIES 15

/* Held to change a rail or the list. Either this or tgw_links_lock reads them. */
static DEFINE_MUTEX(admin_lock);
static LIST_HEAD(rails);
static atomic_t revivals_left;

/* Only a privileged port shows that a kernel is speaking, not some user. */
bool tgw_rail_trusts(const struct tgw_rail *rail,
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

u8 tgw_rail_active(const struct tgw_rail *rail)
{
	const struct tgw_outlet *outlet;
	u8 active = 0;

	tgw_for_each_outlet(outlet, rail)
		active |= outlet->open << outlet->id;
	return active;
}

u8 tgw_rail_hint(const struct tgw_rail *rail)
{
	const struct tgw_outlet *rc = &rail->outlets[TGW_TRANSPORT_RC];

	return tgw_rail_active(rail) |
	       (rc->open && rc->listener.iwarp ? TGW_HINT_IWARP : 0);
}

const char *tgw_rail_device(const struct tgw_rail *rail)
{
	const struct tgw_outlet *outlet;

	tgw_for_each_outlet(outlet, rail)
		if (outlet->open && *outlet->listener.device)
			return outlet->listener.device;
	return NULL;
}

struct tgw_rail *tgw_rail_next(const struct tgw_host *host,
			       const struct tgw_rail *rail)
{
	struct tgw_rail *next = list_entry(rail ? rail->node.next : rails.next,
					   typeof(*next), node);

	lockdep_assert(lockdep_is_held(&tgw_links_lock) ||
		       lockdep_is_held(&admin_lock));
	list_for_each_entry_from(next, &rails, node)
		if (next->host == host)
			return next;
	return NULL;
}

int tgw_rails_visit(const struct tgw_host *host,
		    int (*visit)(const struct tgw_rail *rail, void *arg),
		    void *arg)
{
	const struct tgw_rail *rail;
	int result = 0;

	mutex_lock(&tgw_links_lock);
	tgw_for_each_rail(rail, host) {
		result = visit(rail, arg);
		if (result)
			break;
	}
	mutex_unlock(&tgw_links_lock);
	return result;
}

/* Waits for the users of the outlets that are shut, and stops them listening. */
static void rail_unlisten(struct tgw_rail *rail)
{
	struct tgw_outlet *outlet;

	tgw_for_each_outlet(outlet, rail)
		tgw_outlet_unlisten(outlet);
}

static void rail_destroy(struct tgw_rail *rail)
{
	struct tgw_outlet *outlet;

	lockdep_assert_held(&admin_lock);
	tgw_sysfs_rail_remove(rail->directory);
	mutex_lock(&tgw_links_lock);
	list_del(&rail->node);
	tgw_for_each_outlet(outlet, rail)
		tgw_outlet_shut(outlet);
	tgw_links_follow_rails(rail->host);
	mutex_unlock(&tgw_links_lock);

	rail_unlisten(rail);
	kfree(rail);
}

/* Opens the outlets that are listening, and shuts those whose device is going. */
static void rail_update(struct tgw_rail *rail)
{
	struct tgw_outlet *outlet;
	u8 before;

	lockdep_assert_held(&admin_lock);
	mutex_lock(&tgw_links_lock);
	before = tgw_rail_active(rail);
	if (list_empty(&rail->node))
		list_add_tail(&rail->node, &rails);
	tgw_for_each_outlet(outlet, rail) {
		if (READ_ONCE(outlet->doomed))
			tgw_outlet_shut(outlet);
		else
			WRITE_ONCE(outlet->open, outlet->listening);
	}
	if (tgw_rail_active(rail) != before)
		tgw_links_follow_rails(rail->host);
	mutex_unlock(&tgw_links_lock);
	rail_unlisten(rail);
}

static bool rail_has_interface(const struct tgw_rail *rail)
{
	bool found;

	rcu_read_lock();
	found = dev_get_by_index_rcu(rail->host->net, rail->config.ifindex);
	rcu_read_unlock();
	return found;
}

static void rails_review(struct work_struct *work)
{
	struct tgw_rail *rail, *next;

	mutex_lock(&admin_lock);
	list_for_each_entry_safe(rail, next, &rails, node) {
		if (rail_has_interface(rail)) {
			rail_update(rail);
			continue;
		}
		pr_info("removing the rail at %pISc: its interface is gone\n",
			&rail->outlets->listener.at);
		rail_destroy(rail);
	}
	mutex_unlock(&admin_lock);
}

static DECLARE_WORK(review_work, rails_review);

void tgw_rails_review(void)
{
	queue_work(system_long_wq, &review_work);
}

static bool rail_wants(const struct tgw_rail *rail,
		       const struct tgw_outlet *outlet)
{
	return !outlet->listening &&
	       (!rail->config.transports ||
		rail->config.transports & BIT(outlet->id));
}

static void rails_revive(struct work_struct *work)
{
	struct tgw_outlet *outlet;
	struct tgw_rail *rail;

	mutex_lock(&admin_lock);
	list_for_each_entry(rail, &rails, node) {
		tgw_for_each_outlet(outlet, rail)
			if (rail_wants(rail, outlet))
				tgw_outlet_listen(outlet);
		rail_update(rail);
	}
	mutex_unlock(&admin_lock);
	if (atomic_dec_if_positive(&revivals_left) > 0)
		queue_delayed_work(system_long_wq, to_delayed_work(work),
				   REVIVAL_PAUSE);
}

static DECLARE_DELAYED_WORK(revive_work, rails_revive);

static void rails_start_reviving(void)
{
	atomic_set(&revivals_left, REVIVAL_TRIES);
	queue_delayed_work(system_long_wq, &revive_work, REVIVAL_PAUSE);
}

static int rails_device_added(struct ib_device *device)
{
	rails_start_reviving();
	return 0;
}

static struct ib_client device_client = {
	.name = KBUILD_MODNAME,
	.add = rails_device_added,
};

static int rails_netdev_event(struct notifier_block *block, unsigned long event,
			      void *info)
{
	const struct net_device *dev = netdev_notifier_info_to_dev(info);

	if (event == NETDEV_UNREGISTER)
		tgw_rails_review();
	/* An RDMA device has no address for an interface that is down. */
	else if (event == NETDEV_UP && net_eq(dev_net(dev), &init_net))
		rails_start_reviving();
	return NOTIFY_DONE;
}

static struct notifier_block netdev_notifier = {
	.notifier_call = rails_netdev_event,
};

static struct tgw_rail *rail_find(const struct tgw_host *host, int ifindex)
{
	struct tgw_rail *rail;

	tgw_for_each_rail(rail, host)
		if (rail->config.ifindex == ifindex)
			break;
	return rail;
}

static int rail_take_slot(struct tgw_rail *rail, struct netlink_ext_ack *extack)
{
	const struct tgw_rail *other;
	unsigned long taken = 0;

	if (rail_find(rail->host, rail->config.ifindex)) {
		NL_SET_ERR_MSG(extack, "the interface is a rail already");
		return -EEXIST;
	}
	tgw_for_each_rail(other, rail->host)
		taken |= BIT(other->slot);
	rail->slot = ffz(taken);
	if (rail->slot < TGW_MAX_RAILS)
		return 0;
	NL_SET_ERR_MSG(extack, "a host can have up to " __stringify(
				       TGW_MAX_RAILS) " rails");
	return -ENOSPC;
}

static bool lacks_device(const struct tgw_outlet *outlet, int err)
{
	return outlet->id != TGW_TRANSPORT_TCP &&
	       (err == -ENODEV || err == -EADDRNOTAVAIL || err == -EOPNOTSUPP);
}

static void explain_listen_error(const struct tgw_outlet *outlet, int err,
				 struct netlink_ext_ack *extack)
{
	if (err == -EADDRINUSE)
		NL_SET_ERR_MSG(extack, "the port is taken");
	else if (err == -EACCES)
		NL_SET_ERR_MSG(extack, "listening needs CAP_NET_BIND_SERVICE");
	else if (!lacks_device(outlet, err))
		NL_SET_ERR_MSG(extack, "cannot listen at this address");
	else if (!net_eq(outlet->listener.net, &init_net))
		NL_SET_ERR_MSG(
			extack,
			"only tcp works outside the initial network namespace");
	else if (err != -EOPNOTSUPP)
		NL_SET_ERR_MSG(
			extack,
			"no RDMA device serves this address, or the port is taken; see \"rdma link\"");
	else if (outlet->id == TGW_TRANSPORT_RC)
		NL_SET_ERR_MSG(extack,
			       "the RDMA device lacks fast registration");
	else
		NL_SET_ERR_MSG(extack, "the RDMA device has no datagrams");
}

static int rail_listen(struct tgw_rail *rail, struct netlink_ext_ack *extack)
{
	struct tgw_outlet *outlet;
	int err;

	tgw_for_each_outlet(outlet, rail) {
		err = rail_wants(rail, outlet) ? tgw_outlet_listen(outlet) : 0;
		if (err &&
		    (rail->config.transports || !lacks_device(outlet, err))) {
			explain_listen_error(outlet, err, extack);
			rail_unlisten(rail);
			return err;
		}
	}
	return 0;
}

static int rail_publish(struct tgw_rail *rail)
{
	struct kobject *directory = tgw_sysfs_rail_add(rail);

	if (IS_ERR(directory)) {
		rail_unlisten(rail);
		return PTR_ERR(directory);
	}
	rail->directory = directory;
	rail_update(rail);
	return 0;
}

/* @config is complete and valid. */
int tgw_rail_create(struct tgw_host *host, const struct tgw_rail_config *config,
		    struct netlink_ext_ack *extack)
{
	struct tgw_rail *rail = kzalloc(sizeof(*rail), GFP_KERNEL);
	int id, err;

	if (!rail)
		return -ENOMEM;
	INIT_LIST_HEAD(&rail->node);
	rail->host = host;
	rail->config = *config;
	for (id = 0; id < TGW_TRANSPORTS; id++)
		tgw_outlet_init(rail, id);

	mutex_lock(&admin_lock);
	err = rail_take_slot(rail, extack) ?: rail_listen(rail, extack);
	if (!err)
		err = rail_publish(rail);
	mutex_unlock(&admin_lock);
	if (err)
		kfree(rail);
	else
		/* In case the interface went while the rail was not listed yet. */
		tgw_rails_review();
	return err;
}

/* Returns once its connections are closed, or -ENOENT. */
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

void tgw_rails_delete(struct tgw_host *host)
{
	struct tgw_rail *rail;

	mutex_lock(&admin_lock);
	while ((rail = tgw_rail_next(host, NULL)))
		rail_destroy(rail);
	mutex_unlock(&admin_lock);
}

static void rails_cancel_work(void)
{
	cancel_delayed_work_sync(&revive_work);
	cancel_work_sync(&review_work);
}

int tgw_rails_init(void)
{
	int err = ib_register_client(&device_client);

	if (!err) {
		err = register_netdevice_notifier(&netdev_notifier);
		if (err)
			ib_unregister_client(&device_client);
	}
	if (err)
		rails_cancel_work();
	return err;
}

void tgw_rails_exit(void)
{
	unregister_netdevice_notifier(&netdev_notifier);
	ib_unregister_client(&device_client);
	mutex_lock(&admin_lock);
	while (!list_empty(&rails))
		rail_destroy(list_first_entry(&rails, struct tgw_rail, node));
	mutex_unlock(&admin_lock);
	rails_cancel_work();
}
