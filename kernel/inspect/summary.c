// SPDX-License-Identifier: GPL-2.0-only
#include <linux/slab.h>

#include "inspect/summary.h"
#include "proto/message.h"
#include "proto/region.h"

/* A contact's places in the xarray and in the hash table. */
#define CONTACT_INDEX_SIZE (3 * sizeof(void *))

static u32 flags_of(const struct tgw_endpoint *ep)
{
	const struct tgw_core *core = &ep->core;

	return (core->closed ? TGW_ENDPOINT_CLOSED : 0) |
	       (ep->armed ? TGW_ENDPOINT_ARMED : 0) |
	       (core->handlers_paused ? TGW_ENDPOINT_HANDLERS_PAUSED : 0) |
	       (core->budget.tight ? TGW_ENDPOINT_SHORT_OF_MEMORY : 0);
}

#define array_memory(count, type) (kmalloc_size_roundup(sizeof(type)) * (count))

/* A lane counts for its receiver. Frames and matching tables are left out. */
static u64 memory_of(const struct tgw_endpoint *ep)
{
	const struct tgw_core *core = &ep->core;

	return array_memory(1, *ep) + ep->map_size + THREAD_SIZE +
	       hweight_long(ep->lanes.used) * TGW_LANE_SIZE +
	       array_memory(core->contact_count, struct tgw_contact) +
	       core->contact_count * CONTACT_INDEX_SIZE +
	       array_memory(core->peer_count, struct tgw_peer) +
	       array_memory(core->region_count, struct tgw_region) +
	       array_memory(core->busy_ops + ep->overflow_count,
			    struct tgw_op) +
	       array_memory(core->budget.held.messages, struct tgw_message) +
	       core->budget.held.bytes + core->event_bytes;
}

static struct tgw_summary summary_of(const struct tgw_endpoint *ep,
				     const struct tgw_sight *sight)
{
	const struct tgw_core *core = &ep->core;

	return (struct tgw_summary){
		.flags = flags_of(ep),
		.peers = core->contact_count,
		.posted = core->posted.count + sight->in_slots,
		.unexpected = core->held.count + sight->in_lanes,
		.unfinished = core->waiting_count,
		.unread = sight->unread,
		.unreaped = sight->unreaped + ep->overflow_count,
		.age = jiffies64_to_msecs(get_jiffies_64() - ep->born),
		.memory = memory_of(ep),
		.held = core->budget.held,
		.budget = core->budget.limit,
	};
}

void tgw_summarize(struct tgw_endpoint *ep, struct tgw_summary *summary)
{
	struct tgw_sight sight = {};

	tgw_glance(ep, &sight);
	/* Only plain numbers are read, and no pointer is followed. */
	*summary = data_race(summary_of(ep, &sight));
}
