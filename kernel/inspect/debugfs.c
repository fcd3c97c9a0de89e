// SPDX-License-Identifier: GPL-2.0-only
/* The links' state, and switches that make links misbehave. */
#include <linux/debugfs.h>
#include <linux/seq_file.h>
#include <net/ipv6.h>

#include "inspect/inspect.h"
#include "link/internal.h"

static struct dentry *directory;

#define COUNTER(name)                                           \
	{                                                       \
#name, offsetof(struct tgw_link_counters, name) \
	}

static const struct {
	const char *name;
	size_t offset;
} counters[] = {
	COUNTER(reconnects),	   COUNTER(packets_sent),
	COUNTER(packets_received), COUNTER(empty_packets_sent),
	COUNTER(frames_sent),	   COUNTER(frames_received),
	COUNTER(frames_replayed),  COUNTER(windows_pulled),
	COUNTER(bytes_pulled),	   COUNTER(bytes_written),
	COUNTER(source_faults),
};

static void show_counters(struct seq_file *file, const void *values)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(counters); i++)
		seq_printf(file, " %s=%llu", counters[i].name,
			   READ_ONCE(*(const u64 *)(values +
						    counters[i].offset)));
}

static void show_locator(struct seq_file *file,
			 const struct tgw_locator *locator)
{
	if (ipv6_addr_v4mapped(&locator->ip))
		seq_printf(file, "address=%pI4", &locator->ip.s6_addr32[3]);
	else
		seq_printf(file, "address=%pI6c", &locator->ip);
	seq_printf(file, " port=%u", ntohs(locator->port));
}

static int show_link(const struct tgw_link_report *link, void *file)
{
	const struct tgw_link_gauges *gauges = &link->gauges;

	show_locator(file, &link->locator);
	seq_printf(file, " incarnation=%#llx epoch=%#llx state=%s",
		   link->incarnation, link->epoch,
		   link->error ? "lost" : link->state);
	seq_printf(file, " transport=%s rtt_us=%u resends=%llu",
		   gauges->ifindex ? tgw_transports[gauges->transport]->name :
				     "none",
		   gauges->rtt_us, gauges->resends);
	seq_printf(file, " watchers=%u unacked=%u", link->watchers,
		   link->unacked);
	show_counters(file, &link->counters);
	seq_putc(file, '\n');
	return 0;
}

static int links_show(struct seq_file *file, void *unused)
{
	unsigned long cursor = 0;

	return tgw_links_report(NULL, &cursor, show_link, file);
}
DEFINE_SHOW_ATTRIBUTE(links);

static int show_rail(const struct tgw_rail *rail, void *file)
{
	const struct tgw_outlet *outlet;

	tgw_for_each_outlet(outlet, rail) {
		const struct tgw_transport *ops = tgw_transports[outlet->id];

		if (!outlet->open)
			continue;
		show_locator(file, &rail->config.locator);
		seq_printf(file, " transport=%s connections=%d", ops->name,
			   atomic_read(&outlet->users));
		if (ops->show)
			ops->show(&outlet->listener, file);
		seq_putc(file, '\n');
	}
	return 0;
}

static int rails_show(struct seq_file *file, void *unused)
{
	return tgw_rails_visit(tgw_own_host(current->nsproxy->net_ns),
			       show_rail, file);
}
DEFINE_SHOW_ATTRIBUTE(rails);

static void sever_link(struct tgw_link *link, void *unused)
{
	WRITE_ONCE(link->sever, true);
	tgw_link_kick(link);
}

static int sever_set(void *unused, u64 value)
{
	if (value != 1)
		return -EINVAL;
	tgw_links_visit(sever_link, NULL);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(sever_fops, NULL, sever_set, "%llu\n");

void tgw_debugfs_init(void)
{
	struct tgw_link_switches *switches = &tgw_link_switches;

	directory = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_file("links", 0400, directory, NULL, &links_fops);
	debugfs_create_file("rails", 0400, directory, NULL, &rails_fops);
	tgw_debugfs_add_endpoints(directory);
	if (!IS_ENABLED(CONFIG_TAGWIRE_TEST_HOOKS))
		return;
	debugfs_create_file_unsafe("sever", 0200, directory, NULL, &sever_fops);
	debugfs_create_u16("wire_version", 0600, directory,
			   &switches->wire_version);
	debugfs_create_atomic_t("corrupt_packet", 0600, directory,
				&switches->corrupt_packet);
	debugfs_create_atomic_t("corrupt_frame", 0600, directory,
				&switches->corrupt_frame);
}

void tgw_debugfs_exit(void)
{
	debugfs_remove(directory);
}
