// SPDX-License-Identifier: GPL-2.0-only
/*
 * A rail's directory, "tagwire" in that of its interface, which only the
 * interface's network namespace sees. Removing it waits for its readers.
 */
#include <linux/netdevice.h>
#include <linux/rtnetlink.h>
#include <linux/slab.h>
#include <net/ipv6.h>

#include "inspect/inspect.h"
#include "link/internal.h"

struct rail_directory {
	struct kobject kobject;
	const struct tgw_rail *rail;
};

struct rail_file {
	struct attribute attribute;
	int (*show)(const struct tgw_rail *rail, char *text);
};

static int emit_ip(char *text, int at, const struct in6_addr *ip)
{
	if (ipv6_addr_v4mapped(ip))
		return sysfs_emit_at(text, at, "%pI4", &ip->s6_addr32[3]);
	return sysfs_emit_at(text, at, "%pI6c", ip);
}

/* These return the length of the value, without a newline. */

static int show_address(const struct tgw_rail *rail, char *text)
{
	return emit_ip(text, 0, &rail->config.locator.ip);
}

static int show_port(const struct tgw_rail *rail, char *text)
{
	return sysfs_emit_at(text, 0, "%u", ntohs(rail->config.locator.port));
}

static int show_dscp(const struct tgw_rail *rail, char *text)
{
	return sysfs_emit_at(text, 0, "%u", rail->config.dscp);
}

static int show_service_level(const struct tgw_rail *rail, char *text)
{
	if (!rail->config.has_service_level)
		return 0;
	return sysfs_emit_at(text, 0, "%u", rail->config.service_level);
}

static int show_rdma_device(const struct tgw_rail *rail, char *text)
{
	return sysfs_emit_at(text, 0, "%s", tgw_rail_device(rail) ?: "");
}

static int show_transports(const struct tgw_rail *rail, char *text)
{
	const struct tgw_outlet *outlet;
	int at = 0;

	tgw_for_each_outlet(outlet, rail)
		if (outlet->open)
			at += sysfs_emit_at(text, at, "%s%s", at ? " " : "",
					    tgw_transports[outlet->id]->name);
	return at;
}

static int show_allow(const struct tgw_rail *rail, char *text)
{
	const struct tgw_prefix *prefix = rail->config.allowed;
	int at = 0, mapping;

	for (; prefix < rail->config.allowed + rail->config.allowed_count;
	     prefix++) {
		mapping = ipv6_addr_v4mapped(&prefix->ip) ? 96 : 0;
		at += sysfs_emit_at(text, at, "%s", at ? " " : "");
		at += emit_ip(text, at, &prefix->ip);
		at += sysfs_emit_at(text, at, "/%d", prefix->length - mapping);
	}
	return at;
}

#define RAIL_FILE(file)                                                      \
	(&(struct rail_file){ { .name = #file, .mode = 0444 }, show_##file } \
		  .attribute)

static struct attribute *rail_attrs[] = {
	RAIL_FILE(address),	RAIL_FILE(port),
	RAIL_FILE(dscp),	RAIL_FILE(service_level),
	RAIL_FILE(rdma_device), RAIL_FILE(transports),
	RAIL_FILE(allow),	NULL,
};
ATTRIBUTE_GROUPS(rail);

static struct rail_directory *directory_of(struct kobject *kobject)
{
	return container_of(kobject, struct rail_directory, kobject);
}

static ssize_t rail_show(struct kobject *kobject, struct attribute *attribute,
			 char *text)
{
	struct rail_file *file =
		container_of(attribute, struct rail_file, attribute);
	int length;

	mutex_lock(&tgw_links_lock);
	length = file->show(directory_of(kobject)->rail, text);
	mutex_unlock(&tgw_links_lock);
	return length + sysfs_emit_at(text, length, "\n");
}

static void directory_release(struct kobject *kobject)
{
	kfree(directory_of(kobject));
}

static const struct sysfs_ops rail_ops = { .show = rail_show };

static const struct kobj_type rail_type = {
	.release = directory_release,
	.sysfs_ops = &rail_ops,
	.default_groups = rail_groups,
};

static int add_to_interface(struct rail_directory *directory)
{
	const struct tgw_rail *rail = directory->rail;
	struct kernfs_node *stale;
	struct net_device *dev;

	dev = __dev_get_by_index(rail->host->net, rail->config.ifindex);
	if (!dev || !dev->dev.kobj.sd)
		return -ENODEV;
	/* It may have just come from a namespace where it was a rail too. */
	stale = sysfs_get_dirent(dev->dev.kobj.sd, KBUILD_MODNAME);
	sysfs_put(stale);
	if (stale)
		return -EEXIST;
	return kobject_add(&directory->kobject, &dev->dev.kobj, KBUILD_MODNAME);
}

struct kobject *tgw_sysfs_rail_add(const struct tgw_rail *rail)
{
	struct rail_directory *directory;
	int err;

	directory = kzalloc(sizeof(*directory), GFP_KERNEL);
	if (!directory)
		return ERR_PTR(-ENOMEM);
	directory->rail = rail;
	kobject_init(&directory->kobject, &rail_type);
	rtnl_lock();
	err = add_to_interface(directory);
	rtnl_unlock();
	if (!err)
		return &directory->kobject;
	kobject_put(&directory->kobject);
	return err == -ENODEV || err == -EEXIST ? NULL : ERR_PTR(err);
}

void tgw_sysfs_rail_remove(struct kobject *directory)
{
	kobject_del(directory);
	kobject_put(directory);
}
