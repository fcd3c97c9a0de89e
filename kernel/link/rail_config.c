// SPDX-License-Identifier: GPL-2.0-only
/* From what an administrator asks for to a rail's whole configuration. */
#include <linux/inetdevice.h>
#include <linux/moduleparam.h>
#include <net/addrconf.h>
#include <net/ipv6.h>

#include "link/rail.h"

#define V4_MAPPED_BITS 96

static char *rails[TGW_MAX_RAILS];
static int rail_count;
module_param_array(rails, charp, &rail_count, 0444);
MODULE_PARM_DESC(rails,
		 "Network interfaces to add as rails, with commas between");

static bool is_wanted(const struct in6_addr *ip, const struct in6_addr *wanted)
{
	return ipv6_addr_any(wanted) || ipv6_addr_equal(ip, wanted);
}

static bool find_ipv4(struct net_device *dev, const struct in6_addr *wanted,
		      struct tgw_prefix *found)
{
	const struct in_device *in_dev = __in_dev_get_rcu(dev);
	const struct in_ifaddr *ifa;

	if (!in_dev)
		return false;
	in_dev_for_each_ifa_rcu(ifa, in_dev) {
		ipv6_addr_set_v4mapped(ifa->ifa_local, &found->ip);
		found->length = V4_MAPPED_BITS + ifa->ifa_prefixlen;
		if (is_wanted(&found->ip, wanted))
			return true;
	}
	return false;
}

/* A link-local address would mean nothing in another host's hands. */
static bool find_ipv6(struct net_device *dev, const struct in6_addr *wanted,
		      struct tgw_prefix *found)
{
	const struct inet6_dev *in6_dev = __in6_dev_get(dev);
	const struct inet6_ifaddr *ifa;

	if (!in6_dev)
		return false;
	list_for_each_entry_rcu(ifa, &in6_dev->addr_list, if_list) {
		found->ip = ifa->addr;
		found->length = ifa->prefix_len;
		if (ifa->scope != IFA_LINK && is_wanted(&found->ip, wanted))
			return true;
	}
	return false;
}

/* Finds the configured address or else the first, and the length of its subnet. */
static int find_address(struct net *net, const struct tgw_rail_config *config,
			struct tgw_prefix *found,
			struct netlink_ext_ack *extack)
{
	const struct in6_addr *wanted = &config->locator.ip;
	struct net_device *dev = dev_get_by_index_rcu(net, config->ifindex);

	if (!dev) {
		NL_SET_ERR_MSG(extack, "no such interface");
		return -ENODEV;
	}
	if (find_ipv4(dev, wanted, found) || find_ipv6(dev, wanted, found))
		return 0;
	if (ipv6_addr_any(wanted))
		NL_SET_ERR_MSG(extack,
			       "the interface has no IPv4 or global IPv6 address");
	else
		NL_SET_ERR_MSG(
			extack,
			"not an IPv4 or global IPv6 address of the interface");
	return -EADDRNOTAVAIL;
}

static int check_prefixes(const struct tgw_rail_config *config,
			  struct netlink_ext_ack *extack)
{
	bool ipv4 = ipv6_addr_v4mapped(&config->locator.ip);
	unsigned int i;

	for (i = 0; i < config->allowed_count; i++) {
		const struct tgw_prefix *prefix = &config->allowed[i];

		if (ipv6_addr_v4mapped(&prefix->ip) != ipv4) {
			NL_SET_ERR_MSG(extack,
				       "a prefix is not of the address's family");
			return -EINVAL;
		}
		if (prefix->length > 128 ||
		    (ipv4 && prefix->length < V4_MAPPED_BITS)) {
			NL_SET_ERR_MSG(extack,
				       "a prefix has an impossible length");
			return -EINVAL;
		}
	}
	return 0;
}

int tgw_rail_add(struct tgw_host *host, struct tgw_rail_config *config,
		 struct netlink_ext_ack *extack)
{
	struct tgw_prefix own;
	int err;

	rcu_read_lock();
	err = find_address(host->net, config, &own, extack);
	rcu_read_unlock();
	if (err)
		return err;

	config->locator.ip = own.ip;
	config->subnet = own.length;
	if (!config->locator.port)
		config->locator.port = htons(TGW_RAIL_DEFAULT_PORT);
	if (!config->allowed_count) {
		ipv6_addr_prefix(&config->allowed[0].ip, &own.ip, own.length);
		config->allowed[0].length = own.length;
		config->allowed_count = 1;
	}
	err = check_prefixes(config, extack);
	if (err)
		return err;
	return tgw_rail_create(host, config, extack);
}

static int add_by_name(const char *name)
{
	struct net_device *dev = dev_get_by_name(&init_net, name);
	struct tgw_rail_config config = { .ifindex = dev ? dev->ifindex : 0 };
	struct netlink_ext_ack extack = {};
	int err;

	dev_put(dev);
	err = tgw_rail_add(tgw_own_host(&init_net), &config, &extack);
	if (err)
		pr_err("rails=%s: %s (%pe)\n", name,
		       extack._msg ?: "cannot add it", ERR_PTR(err));
	return err;
}

int tgw_rails_add_initial(void)
{
	int i, err = 0;

	for (i = 0; i < rail_count && !err; i++)
		if (*rails[i])
			err = add_by_name(rails[i]);
	return err;
}
