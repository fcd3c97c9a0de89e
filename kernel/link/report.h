/* SPDX-License-Identifier: GPL-2.0-only */
/* What administrators can learn of links and of the ways to other hosts. */
#ifndef TGW_LINK_REPORT_H
#define TGW_LINK_REPORT_H

#include <linux/notifier.h>
#include <linux/tagwire_netlink.h>

#include "link/link.h"

/* @resends leaves out the present connection's. */
struct tgw_link_counters {
	u64 reconnects;
	u64 resends;
	u64 packets_sent;
	u64 packets_received;
	u64 empty_packets_sent;
	u64 frames_sent;
	u64 frames_received;
	u64 frames_replayed;
	u64 windows_pulled;
	u64 bytes_pulled;
	u64 bytes_written;
	u64 source_faults;
};

/* @transport and @credits mean something only while @ifindex is not zero. */
struct tgw_link_gauges {
	int ifindex;
	enum tgw_transport_id transport;
	u32 credits;
	u32 rtt_us;
	u64 resends;
};

struct tgw_link_report {
	struct net *net;
	u64 incarnation;
	u64 epoch;
	struct tgw_locator locator;
	enum tgw_link_status status;
	const char *state; /* in more detail, for debugging */
	int error;
	u32 watchers;
	u32 unacked;
	u32 silence_ms;
	struct tgw_link_gauges gauges;
	struct tgw_link_counters counters;
};

/*
 * Calls @visit, under a leaf lock, for the links of @host or with NULL of all hosts.
 * If that fails it stops, and can go on from *@cursor, which starts at zero. It
 * waits for no link, so one that is stuck can be looked at.
 */
int tgw_links_report(const struct tgw_host *host, unsigned long *cursor,
		     int (*visit)(const struct tgw_link_report *report,
				  void *arg),
		     void *arg);

/* Gets a struct tgw_link_report when a link's status changes, under its mutex. */
extern struct blocking_notifier_head tgw_link_events;

/* Zero, or for @transport a negative number, is the default. */
struct tgw_ping {
	struct tgw_locator to;
	int ifindex;
	int transport;
	u32 size;
	u32 rtt_us;
};

/* Fills in all of @ping. Its errors are those of TGW_CMD_PING, and -EINTR. */
int tgw_host_ping(struct tgw_host *host, struct tgw_ping *ping);

#endif /* TGW_LINK_REPORT_H */
