// SPDX-License-Identifier: GPL-2.0-only
/*
 * Choosing how to reach a host: one of our rails, one of its, and a transport.
 *
 * The path with the fewest strikes wins, and among those the best transport. A
 * failure also strikes the paths that are likely to share its cause. A path that
 * the other host has not hinted at starts with strikes, but is tried in the end,
 * since a hint may be old, or a process's lie.
 */
#include <linux/moduleparam.h>

#include "link/internal.h"

#define STRIKES_OWN 3
#define STRIKES_SAME_DEVICES 2
#define STRIKES_SAME_RAIL 1
#define STRIKES_UNHINTED 6
/* Until the other host has spoken for itself. */
#define STRIKES_UNHINTED_AT_FIRST 1

/* Lower is better. */
enum rank {
	RANK_RC,
	RANK_UD,
	RANK_CROWDED_RC,
	RANK_TCP,
	RANKS
};

static unsigned int rc_links = 128;
module_param(rc_links, uint, 0644);
MODULE_PARM_DESC(rc_links, "Links on rc beyond which a host prefers ud (128)");

struct candidate {
	struct tgw_outlet *outlet;
	const struct tgw_locator *to;
	bool hinted;
	unsigned int strikes;
	enum rank rank;
};

typedef bool (*candidate_filter)(const struct tgw_link *link,
				 const struct candidate *candidate);

bool tgw_host_has_rail_to(const struct tgw_host *host,
			  const struct tgw_locator *rails, unsigned int count)
{
	const struct tgw_rail *rail;
	unsigned int i;

	tgw_for_each_rail(rail, host)
		for (i = 0; i < count; i++)
			if (tgw_rail_trusts(rail, &rails[i]))
				return true;
	return false;
}

/* Whether this host has enough rc links without this one. */
bool tgw_link_is_crowded(const struct tgw_link *link)
{
	bool counted = link->channel &&
		       link->channel->outlet->id == TGW_TRANSPORT_RC;

	return atomic_read(&link->host->rc_links) - counted >=
	       READ_ONCE(rc_links);
}

static enum rank link_rank(const struct tgw_link *link,
			   enum tgw_transport_id transport)
{
	if (transport != TGW_TRANSPORT_RC)
		return transport == TGW_TRANSPORT_UD ? RANK_UD : RANK_TCP;
	return link->paths.crowded || tgw_link_is_crowded(link) ?
		       RANK_CROWDED_RC :
		       RANK_RC;
}

static struct candidate candidate_of(const struct tgw_link *link,
				     struct tgw_outlet *outlet,
				     unsigned int index)
{
	const struct tgw_locator *to = &link->paths.rails[index];
	u32 doubt = link->met ? STRIKES_UNHINTED : STRIKES_UNHINTED_AT_FIRST;
	bool hinted = to->hint & BIT(outlet->id);

	if (outlet->id == TGW_TRANSPORT_RC)
		hinted &= outlet->listener.iwarp ==
			  !!(to->hint & TGW_HINT_IWARP);
	return (struct candidate){
		.outlet = outlet,
		.to = to,
		.hinted = hinted,
		.strikes = link->paths.strikes[outlet->rail->slot][index]
					      [outlet->id] +
			   (hinted ? 0 : doubt),
		.rank = link_rank(link, outlet->id),
	};
}

/* Last of all, a path through a router loses; of equals, the older rail wins. */
static unsigned int candidate_cost(const struct candidate *candidate)
{
	const struct tgw_rail_config *own = &candidate->outlet->rail->config;

	return (candidate->strikes * RANKS + candidate->rank) * 2 +
	       !ipv6_prefix_equal(&own->locator.ip, &candidate->to->ip,
				  own->subnet);
}

/* Returns how many paths pass @filter, and sets @best to the cheapest of those. */
static unsigned int link_search(const struct tgw_link *link,
				candidate_filter filter, struct candidate *best)
{
	unsigned int index, found = 0;
	struct tgw_outlet *outlet;
	struct candidate next;
	struct tgw_rail *rail;

	tgw_for_each_rail(rail, link->host) {
		for (index = 0; index < link->paths.count; index++) {
			if (!tgw_rail_trusts(rail, &link->paths.rails[index]))
				continue;
			tgw_for_each_outlet(outlet, rail) {
				if (!outlet->open)
					continue;
				next = candidate_of(link, outlet, index);
				if (filter && !filter(link, &next))
					continue;
				if (!found++ || candidate_cost(&next) <
							candidate_cost(best))
					*best = next;
			}
		}
	}
	return found;
}

/* Unless @path is NULL, it gets the cheapest, with its outlet held. */
static unsigned int link_choose(struct tgw_link *link, candidate_filter filter,
				struct tgw_path *path)
{
	struct candidate best;
	unsigned int found;

	lockdep_assert_held(&link->mutex);
	mutex_lock(&tgw_links_lock);
	found = link_search(link, filter, &best);
	if (found && path) {
		tgw_outlet_hold(best.outlet);
		*path = (struct tgw_path){ best.outlet, *best.to };
	}
	mutex_unlock(&tgw_links_lock);
	return found;
}

bool tgw_path_choose(struct tgw_link *link, struct tgw_path *path)
{
	return link_choose(link, NULL, path);
}

unsigned int tgw_paths_count(struct tgw_link *link)
{
	return link_choose(link, NULL, NULL);
}

static bool is_better(const struct tgw_link *link,
		      const struct candidate *candidate)
{
	return candidate->hinted &&
	       candidate->rank < link_rank(link, link->channel->outlet->id);
}

/* One with a better transport than the link's connection has. */
bool tgw_path_choose_better(struct tgw_link *link, struct tgw_path *path)
{
	return link_choose(link, is_better, path);
}

static bool is_sound_ud(const struct tgw_link *link,
			const struct candidate *candidate)
{
	return candidate->outlet->id == TGW_TRANSPORT_UD && !candidate->strikes;
}

bool tgw_paths_have_ud(struct tgw_link *link)
{
	return link_choose(link, is_sound_ud, NULL);
}

/* Notes the path that the link is about to use. */
void tgw_path_take(struct tgw_link *link, const struct tgw_path *path)
{
	link->paths.slot = path->outlet->rail->slot;
	link->paths.transport = path->outlet->id;
	mutex_lock(&tgw_links_lock);
	link->locator = path->to;
	mutex_unlock(&tgw_links_lock);
}

static unsigned int strikes_for(const struct tgw_link *link, unsigned int slot,
				unsigned int index, unsigned int transport,
				bool refused)
{
	const struct tgw_paths *paths = &link->paths;
	bool to = tgw_locator_equal(&paths->rails[index], &link->locator);
	bool from = slot == paths->slot;

	if (from && to && transport == paths->transport)
		return STRIKES_OWN;
	/* A refusal shows that the network works. */
	if (refused || !(from || to))
		return 0;
	return from && to && transport != TGW_TRANSPORT_TCP &&
			       paths->transport != TGW_TRANSPORT_TCP ?
		       STRIKES_SAME_DEVICES :
		       STRIKES_SAME_RAIL;
}

/* The path that was last taken has failed. */
void tgw_path_strike(struct tgw_link *link, bool refused)
{
	unsigned int slot, index, transport;
	bool full = false;

	for (slot = 0; slot < TGW_MAX_RAILS; slot++) {
		for (index = 0; index < link->paths.count; index++) {
			u8 *strikes = link->paths.strikes[slot][index];

			for (transport = 0; transport < TGW_TRANSPORTS;
			     transport++) {
				strikes[transport] +=
					strikes_for(link, slot, index,
						    transport, refused);
				full |= strikes[transport] >
					U8_MAX - STRIKES_OWN;
			}
		}
	}
	if (full)
		tgw_paths_forgive(link);
}

void tgw_paths_forgive(struct tgw_link *link)
{
	memset(link->paths.strikes, 0, sizeof(link->paths.strikes));
}

/* Adds a record with our rails. It fits any packet that is still empty. */
void tgw_paths_tell(struct tgw_link *link, struct tgw_packet *packet)
{
	struct tgw_wire_rail list[TGW_MAX_RAILS];
	const struct tgw_rail *rail;
	unsigned int count = 0;
	size_t length;

	mutex_lock(&tgw_links_lock);
	link->channel->rails_version = link->host->rails_version;
	tgw_for_each_rail(rail, link->host)
		list[count++] = (struct tgw_wire_rail){
			.ip = rail->config.locator.ip,
			.port = rail->config.locator.port,
			.hint = tgw_rail_hint(rail),
		};
	mutex_unlock(&tgw_links_lock);

	length = count * sizeof(*list);
	memcpy(tgw_packet_add(packet, TGW_RECORD_RAILS, length, 0), list,
	       length);
}

/* Takes the other host's record. Its rails are used only where ours allow them. */
int tgw_paths_learn(struct tgw_link *link, const struct tgw_record *record)
{
	const struct tgw_wire_rail *list = (const void *)record->body;
	struct tgw_paths *paths = &link->paths;
	u32 length = le16_to_cpu(record->length), i;
	u32 count = min_t(u32, length / sizeof(*list), TGW_MAX_RAILS);
	bool changed = count != paths->count;

	if (length % sizeof(*list))
		return -EPROTO;
	/* Its last rail is going, and the next is most likely at the same place. */
	if (!count)
		return 0;
	mutex_lock(&tgw_links_lock);
	for (i = 0; i < count; i++) {
		struct tgw_locator rail = { list[i].ip, list[i].port,
					    list[i].hint };

		changed |= !tgw_locator_equal(&rail, &paths->rails[i]) ||
			   rail.hint != paths->rails[i].hint;
		paths->rails[i] = rail;
	}
	paths->count = count;
	mutex_unlock(&tgw_links_lock);
	if (changed) {
		tgw_paths_forgive(link);
		link->scout.backoff = 0;
	}
	return 0;
}
