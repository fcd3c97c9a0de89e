// SPDX-License-Identifier: GPL-2.0-only
#include <linux/minmax.h>
#include <linux/slab.h>

#include "frame.h"
#include "message.h"
#include "op.h"
#include "upcalls.h"

/* What a pair may have held whatever the others do, besides one eager frame. */
#define PAIR_MESSAGES 8U
/* Half a window must fit any frame, or its sender would wait for ever. */
#define WINDOW_BYTES_MIN (2U * TGW_EAGER_MAX)

/* Grants cannot be taken back, so the pairs share a quarter of the budget. */
void tgw_budget_count_pairs(struct tgw_budget *budget, int change)
{
	u32 shares;

	budget->pairs += change;
	shares = 4 * max(budget->pairs, 1U);
	budget->window.messages = clamp_t(u32,
					  budget->configured.messages / shares,
					  PAIR_MESSAGES, TGW_WINDOW_MESSAGES);
	budget->window.bytes = clamp_t(u32, budget->configured.bytes / shares,
				       WINDOW_BYTES_MIN,
				       TGW_WINDOW_MESSAGE_BYTES);
}

void tgw_budget_init(struct tgw_budget *budget, u32 messages, u32 bytes)
{
	budget->configured.messages = messages;
	budget->configured.bytes = bytes;
	budget->limit = budget->configured;
	tgw_budget_count_pairs(budget, 0);
	INIT_LIST_HEAD(&budget->throttled);
}

void tgw_budget_tighten(struct tgw_budget *budget)
{
	if (budget->tight || !budget->held.messages)
		return;
	budget->tight = true;
	budget->limit.messages =
		min(budget->limit.messages, budget->held.messages);
	budget->limit.bytes = min(budget->limit.bytes, budget->held.bytes + 1);
}

/* kmalloc() may round a message's bytes up to twice as many. */
u64 tgw_budget_memory(const struct tgw_core *core)
{
	const struct tgw_amount *held = &core->budget.held;

	return held->messages * sizeof(struct tgw_message) +
	       core->events * sizeof(struct tgw_op) +
	       2 * (held->bytes + core->event_bytes);
}

void tgw_budget_declare(struct tgw_core *core)
{
	struct tgw_stake *stake = &core->space.stake;

	tgw_stake_declare(stake, TGW_HOLDING_MESSAGES, tgw_budget_memory(core));
	if (tgw_stake_is_full(stake, TGW_HOLDING_MESSAGES))
		tgw_budget_tighten(&core->budget);
}

static void loosen(struct tgw_budget *budget)
{
	budget->tight = false;
	budget->limit = budget->configured;
}

static bool out_of_messages(const struct tgw_budget *budget)
{
	return budget->held.messages >= budget->limit.messages;
}

static bool out_of_bytes(const struct tgw_budget *budget)
{
	return budget->held.bytes >= budget->limit.bytes;
}

/* How far a receive that might match can stretch the budget. */
static bool may_stretch(const struct tgw_budget *budget)
{
	u64 stretch = budget->tight ? budget->window.messages :
				      budget->limit.messages;

	return budget->held.messages < budget->limit.messages + stretch;
}

static u32 data_cost(size_t size)
{
	return size > TGW_SHORT_MAX ? size : 0;
}

static bool covers(const struct tgw_tally *limit, const struct tgw_tally *used,
		   size_t size)
{
	return (s32)(limit->messages - used->messages) > 0 &&
	       (s32)(limit->bytes - used->bytes) >= (s32)data_cost(size);
}

static void count(struct tgw_tally *used, size_t size)
{
	used->messages++;
	used->bytes += data_cost(size);
}

bool tgw_credit_covers(const struct tgw_peer *peer, size_t size)
{
	return covers(&peer->credit.allowed, &peer->credit.sent, size);
}

void tgw_credit_spend(struct tgw_peer *peer, size_t size)
{
	count(&peer->credit.sent, size);
}

int tgw_credit_granted(struct tgw_peer *peer, u32 messages, u32 bytes, bool dry)
{
	if (messages - peer->credit.sent.messages > TGW_WINDOW_MESSAGES ||
	    bytes - peer->credit.sent.bytes > TGW_WINDOW_MESSAGE_BYTES)
		return -EPROTO;
	peer->credit.allowed.messages = messages;
	peer->credit.allowed.bytes = bytes;
	peer->credit.dry = dry;
	return 0;
}

int tgw_credit_receive(struct tgw_peer *peer, size_t size)
{
	if (!covers(&peer->credit.granted, &peer->credit.received, size))
		return -EPROTO;
	count(&peer->credit.received, size);
	return 0;
}

/* Waits until half is used, so that one GRANT pays for many messages. */
static bool top_up(u32 *granted, u32 received, u32 window)
{
	u32 left = *granted - received;

	if (left >= window || left > window / 2)
		return false;
	*granted = received + window;
	return true;
}

static bool is_awaited(const struct tgw_peer *peer)
{
	return !list_empty(&peer->receives) ||
	       peer->core->any_source_receives ||
	       tgw_endpoint_slots_await(peer);
}

static void grant(struct tgw_peer *peer, bool awaited)
{
	const struct tgw_budget *budget = &peer->core->budget;
	struct tgw_credit *credit = &peer->credit;
	struct tgw_tally window = budget->window;
	bool dry = out_of_bytes(budget), changed;

	if (out_of_messages(budget) && !(awaited && may_stretch(budget)))
		window.messages =
			PAIR_MESSAGES -
			min_t(u64, credit->held.messages, PAIR_MESSAGES);
	/* A sender that has closed cannot fall back on rendezvous. */
	if (dry && !(awaited && peer->send_error))
		window.bytes = credit->held.bytes > TGW_EAGER_MAX ?
				       0 :
				       WINDOW_BYTES_MIN;

	changed = top_up(&credit->granted.messages, credit->received.messages,
			 window.messages);
	changed |= top_up(&credit->granted.bytes, credit->received.bytes,
			  window.bytes);
	if (!changed && dry == credit->granted_dry)
		return;
	credit->granted_dry = dry;
	tgw_frame_send_control(peer, TGW_FRAME_GRANT, dry ? TGW_GRANT_DRY : 0,
			       credit->granted.messages, credit->granted.bytes);
}

void tgw_credit_update(struct tgw_peer *peer)
{
	struct tgw_budget *budget = &peer->core->budget;
	bool open = peer->state == TGW_PEER_OPEN && !peer->core->closed;
	bool full = out_of_messages(budget) || out_of_bytes(budget);
	struct tgw_credit *credit = &peer->credit;

	if (!open || !full)
		list_del_init(&credit->throttled);
	else if (list_empty(&credit->throttled))
		list_add_tail(&credit->throttled, &budget->throttled);
	if (!open)
		return;
	grant(peer, full && is_awaited(peer));
	credit->pause_lane = full && credit->held.messages >= PAIR_MESSAGES;
	tgw_endpoint_update_lanes(peer);
}

static void revisit_throttled(struct tgw_budget *budget)
{
	struct tgw_peer *peer, *next;

	list_for_each_entry_safe(peer, next, &budget->throttled,
				 credit.throttled) {
		tgw_credit_update(peer);
		cond_resched();
	}
}

static bool has_spare_memory(const struct tgw_core *core)
{
	void *trial;

	if (tgw_stake_is_full(&core->space.stake, TGW_HOLDING_MESSAGES))
		return false;
	trial = kvmalloc(TGW_WINDOW_MESSAGE_BYTES, TGW_GFP);
	kvfree(trial);
	return trial;
}

void tgw_credit_want(struct tgw_core *core, struct tgw_peer *peer)
{
	if (core->closed)
		return;
	if (core->budget.tight && has_spare_memory(core)) {
		loosen(&core->budget);
		revisit_throttled(&core->budget);
	}
	if (!peer) {
		list_for_each_entry(peer, &core->budget.throttled,
				    credit.throttled) {
			grant(peer, true);
			cond_resched();
		}
	} else if (!list_empty(&peer->credit.throttled)) {
		grant(peer, true);
	}
}

void tgw_credit_hold(struct tgw_peer *peer, size_t size)
{
	struct tgw_budget *budget = &peer->core->budget;

	peer->credit.held.messages++;
	peer->credit.held.bytes += size;
	budget->held.messages++;
	budget->held.bytes += size;
}

/* All that a grant depends on, besides the pair itself. */
static unsigned int pressure(const struct tgw_budget *budget)
{
	return out_of_messages(budget) + 2 * out_of_bytes(budget) +
	       4 * may_stretch(budget);
}

void tgw_credit_release(struct tgw_peer *peer, size_t size)
{
	struct tgw_budget *budget = &peer->core->budget;
	unsigned int before = pressure(budget);

	peer->credit.held.messages--;
	peer->credit.held.bytes -= size;
	budget->held.messages--;
	budget->held.bytes -= size;
	if (budget->tight &&
	    budget->held.messages <= budget->limit.messages / 2)
		loosen(budget);

	if (list_empty(&peer->credit.throttled))
		tgw_endpoint_update_lanes(peer);
	else
		tgw_credit_update(peer);
	if (pressure(budget) != before)
		revisit_throttled(budget);
}
