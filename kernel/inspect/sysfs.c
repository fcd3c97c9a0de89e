// SPDX-License-Identifier: GPL-2.0-only
/*
 * Limits and counters in /sys/class/misc/tagwire. As in /proc/sys/net, counters
 * are those of the reader's network namespace.
 */
#include <linux/device.h>
#include <linux/nsproxy.h>

#include "inspect/inspect.h"
#include "inspect/stats.h"
#include "proto/active.h"
#include "proto/region.h"
#include "proto/route.h"

static struct device_attribute counters[TGW_STATS];
static struct attribute *counter_list[TGW_STATS + 1];

static ssize_t counter_show(struct device *device,
			    struct device_attribute *attribute, char *text)
{
	struct tgw_sums sums;

	tgw_stats_of_net(current->nsproxy->net_ns, &sums);
	return sysfs_emit(text, "%llu\n", sums.values[attribute - counters]);
}

static void list_counters(void)
{
	struct attribute **next = counter_list;
	enum tgw_stat stat;

	for (stat = 0; stat < TGW_STATS; stat++) {
		if (!tgw_stat_names[stat])
			continue;
		sysfs_attr_init(&counters[stat].attr);
		counters[stat].attr.name = tgw_stat_names[stat];
		counters[stat].attr.mode = 0444;
		counters[stat].show = counter_show;
		*next++ = &counters[stat].attr;
	}
}

struct limit {
	struct device_attribute attribute;
	u64 value;
};

static ssize_t limit_show(struct device *device,
			  struct device_attribute *attribute, char *text)
{
	struct limit *limit = container_of(attribute, struct limit, attribute);

	return sysfs_emit(text, "%llu\n", limit->value);
}

#define LIMIT(name, value)                                              \
	(&(struct limit){ __ATTR(name, 0444, limit_show, NULL), value } \
		  .attribute.attr)

static struct attribute *limit_list[] = {
	LIMIT(short_bytes, TGW_SHORT_MAX),
	LIMIT(lane_bytes, TGW_LANE_MESSAGE_MAX),
	LIMIT(buffered_bytes_local, TGW_LOCAL_EAGER_MAX),
	LIMIT(buffered_bytes_remote, TGW_EAGER_MAX),
	LIMIT(active_bytes, TGW_ACTIVE_BYTES_MAX),
	LIMIT(atomic_bytes, TGW_ATOMIC_BYTES_MAX),
	LIMIT(segments, TGW_SEGMENTS_MAX),
	LIMIT(held_messages, TGW_BUDGET_MESSAGES_MAX),
	LIMIT(held_bytes, TGW_BUDGET_BYTES_MAX),
	NULL,
};

static const struct attribute_group counter_group = {
	.name = "counters",
	.attrs = counter_list,
};

static const struct attribute_group limit_group = {
	.name = "limits",
	.attrs = limit_list,
};

static const struct attribute_group *groups[] = {
	&counter_group,
	&limit_group,
	NULL,
};

const struct attribute_group **tgw_sysfs_groups(void)
{
	list_counters();
	return groups;
}
