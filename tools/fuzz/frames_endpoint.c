// SPDX-License-Identifier: MIT
/*
 * Stands in for most of kernel/endpoint in the frames fuzzer. An endpoint has no slots
 * and no lanes, and its completion ring is soon full.
 */
#include "frames.h"
#include "proto/active.h"
#include "proto/order.h"
#include "proto/send.h"
#include "proto/upcalls.h"

#define CQ_CELLS 16

struct endpoint {
	struct tgw_endpoint ep;
	struct tgw_control control;
	struct tgw_counter counters[TGW_COUNTERS];
	struct tgw_cqe cq[CQ_CELLS + TGW_CELLS(TGW_SHORT_MAX)];
};

static unsigned int endpoints;

void endpoint_open(struct process *process, u64 job_key)
{
	const struct tgw_setup setup = {
		.job_key = { job_key },
		.held_messages = input_pick(SZ_1M, 1, 64),
		.held_bytes = input_pick(SZ_1M, 1, SZ_64K),
	};
	struct endpoint *all = calloc(1, sizeof(*all));
	struct tgw_endpoint *ep = &all->ep;

	ep->control = &all->control;
	ep->counters = all->counters;
	ep->cq = (struct tgw_ring){ (u8 *)all->cq, CQ_CELLS };
	INIT_LIST_HEAD(&ep->overflow);
	opening_host = host_at((process - processes) % 2);
	require(!tgw_core_init(&ep->core, &setup, NULL) &&
		!tgw_core_publish(&ep->core));
	*process = (struct process){ .ep = ep };
	tgw_core_address(&ep->core, &process->address);
	endpoints++;
}

bool endpoint_poll(struct process *process)
{
	struct tgw_endpoint *ep = process->ep;
	struct tgw_ring ring = { ep->cq.cells, CQ_CELLS, ep->control->cq_head };
	bool any = ring.position != ep->control->cq_tail;
	TGW_DEFINE_BATCH(batch);

	while (ring.position != ep->control->cq_tail) {
		const struct tgw_cqe *cqe = tgw_ring_entry(&ring);

		take_completion(process, cqe);
		ring.position += 1 + TGW_CELLS(cqe->extra);
		ep->control->cq_head = ring.position;
		if (ring.position == ep->control->cq_tail &&
		    ep->overflow_count) {
			tgw_core_lock(&ep->core, &batch);
			tgw_core_unlock(&ep->core);
			tgw_batch_run(&batch);
		}
	}
	return any;
}

void endpoint_close(struct process *process)
{
	struct tgw_core *core = core_of(process);
	TGW_DEFINE_BATCH(batch);

	if (core->closed)
		return;
	tgw_core_lock(core, &batch);
	tgw_order_hurry(core);
	if (core->closing || input_below(2))
		tgw_core_close(core);
	else
		tgw_send_fill_backlogs(core);
	core->closing = true;
	tgw_core_unlock(core);
	tgw_batch_run(&batch);
}

bool endpoints_are_freed(void)
{
	return !endpoints;
}

/* No peer gets more than it was granted, nor more than a window to spend. */
static void check_windows(const struct tgw_peer *peer)
{
	const struct tgw_credit *credit = &peer->credit;
	const struct tgw_stream *stream;

	require(credit->granted.messages - credit->received.messages <=
		TGW_WINDOW_MESSAGES);
	require(credit->granted.bytes - credit->received.bytes <=
		TGW_WINDOW_MESSAGE_BYTES);
	require(credit->allowed.messages - credit->sent.messages <=
		TGW_WINDOW_MESSAGES);
	require(credit->allowed.bytes - credit->sent.bytes <=
		TGW_WINDOW_MESSAGE_BYTES);
	tgw_for_each_stream(stream, peer)
		require(stream->in.queued.messages <= TGW_WINDOW_REQUESTS &&
			stream->in.queued.bytes <= TGW_WINDOW_REQUEST_BYTES);
}

void tgw_endpoint_publish(struct tgw_core *core)
{
	struct tgw_peer *peer;
	unsigned long number;

	tgw_cq_refill(tgw_endpoint_of(core));
	tgw_cq_publish(tgw_endpoint_of(core));
	xa_for_each(&core->peers, number, peer)
		check_windows(peer);
}

/* The books have to balance. */
void tgw_endpoint_empty(struct tgw_core *core)
{
	require(!tgw_endpoint_ops(tgw_endpoint_of(core)));
	require(!core->budget.held.messages && !core->budget.held.bytes &&
		!core->budget.pairs);
	require(!core->events && !core->event_bytes && !core->held_urgent);
	require(!core->waiting_count && !core->waiting_sends &&
		!core->waiting_injects && !core->faulting_sends);
	require(!core->any_source_receives && !core->counters.triggers &&
		!core->sends.count);
}

void tgw_endpoint_free(struct tgw_core *core)
{
	free(core);
	endpoints--;
}

DOES_NOTHING(tgw_doorbell_offer);
DOES_NOTHING(tgw_endpoint_close_lanes);
DOES_NOTHING(tgw_endpoint_drain_lane);
DOES_NOTHING(tgw_endpoint_fail_slots);
DOES_NOTHING(tgw_endpoint_held);
DOES_NOTHING(tgw_endpoint_match_slot);
DOES_NOTHING(tgw_endpoint_offer_help);
DOES_NOTHING(tgw_endpoint_slots_await);
DOES_NOTHING(tgw_endpoint_take_over);
DOES_NOTHING(tgw_endpoint_update_lanes);
DOES_NOTHING(tgw_wait_follow_counters);
NEVER_CALLED(tgw_endpoint_corrupt);
NEVER_CALLED(tgw_endpoint_evict);
