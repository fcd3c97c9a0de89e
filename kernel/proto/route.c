// SPDX-License-Identifier: GPL-2.0-only
#include <linux/slab.h>

#include "frame.h"
#include "inbox.h"
#include "route.h"
#include "send_id.h"

static_assert(sizeof(struct tgw_wire_message) + TGW_EAGER_MAX <= TGW_FRAME_MAX);
static_assert(sizeof(struct tgw_wire_request) + TGW_EAGER_MAX <= TGW_FRAME_MAX);

/*
 * All of a pair's frames answer to some window, so with a host that acknowledges
 * what it has seen, less than 4 MiB of them are ever unacknowledged. FINISH does
 * not, and is counted when the frame comes that may be owed one.
 */
#define DEBT_MAX (6 * SZ_1M)

bool tgw_route_is_local(const struct tgw_core *core,
			const struct tgw_wire_address *address)
{
	return le64_to_cpu(address->name.incarnation) ==
	       tgw_host_incarnation(core->host);
}

size_t tgw_route_eager_max(const struct tgw_peer *peer)
{
	return peer->link ? TGW_EAGER_MAX : TGW_LOCAL_EAGER_MAX;
}

/* Only the holder of the core's lock writes this, so it may read it freely. */
static void set_recent_link(struct tgw_core *core, struct tgw_link *link)
{
	if (core->recent_link == link)
		return;
	spin_lock(&core->inbox_lock);
	WRITE_ONCE(core->recent_link, link);
	spin_unlock(&core->inbox_lock);
}

int tgw_route_open(struct tgw_peer *peer, struct tgw_link *link)
{
	const struct tgw_wire_address *address = &peer->address;
	struct tgw_locator locator = { address->ip, address->port,
				       address->hint };
	struct tgw_core *core = peer->core;

	if (link) {
		tgw_link_hold(link);
	} else if (tgw_route_is_local(core, address)) {
		peer->local = tgw_core_find(core->host,
					    le64_to_cpu(address->name.id));
		if (!peer->local)
			return -ECONNREFUSED;
	} else {
		/* Pairs with the barrier in tgw_proto_link_lost(). */
		smp_store_mb(core->uses_links, true);
		link = tgw_link_get(core->host,
				    le64_to_cpu(address->name.incarnation),
				    &locator, core->uid);
		if (IS_ERR(link))
			return PTR_ERR(link);
	}
	peer->link = link;
	tgw_core_get(core);
	return 0;
}

void tgw_route_close(struct tgw_peer *peer)
{
	struct tgw_core *core = peer->core;

	if (!peer->local && !peer->link)
		return;
	if (peer->local) {
		tgw_core_put(peer->local);
		peer->local = NULL;
	} else {
		if (core->recent_link == peer->link)
			set_recent_link(core, NULL);
		tgw_link_put(peer->link);
		peer->link = NULL;
	}
	tgw_core_put(core);
}

void tgw_route_send(struct tgw_peer *peer, struct tgw_frame *frame)
{
	struct tgw_wire_header *header = (void *)frame->bytes;
	struct tgw_core *core = peer->core;

	lockdep_assert_held(&core->lock);
	header->to_peer = cpu_to_le32(peer->remote_number);
	header->to = peer->address.name.id;
	header->from = cpu_to_le64(core->id);
	if (peer->local) {
		tgw_inbox_add(peer->local, NULL, frame, core->batch);
	} else {
		if (header->type != TGW_FRAME_FINISH)
			peer->debt.bytes += frame->length;
		set_recent_link(core, peer->link);
		tgw_link_send(peer->link, frame, core->batch);
	}
}

int tgw_route_charge(struct tgw_peer *peer, u8 type)
{
	if (!peer->link)
		return 0;
	if (type == TGW_FRAME_MESSAGE || type == TGW_FRAME_REQUEST ||
	    type == TGW_FRAME_ANSWER)
		peer->debt.bytes += TGW_FINISH_COST;
	if (peer->debt.bytes > DEBT_MAX &&
	    !tgw_link_settle(peer->link, &peer->debt))
		return -EPROTO;
	return 0;
}

void tgw_route_refuse(struct tgw_host *host, struct tgw_link *link,
		      struct tgw_frame *frame, struct tgw_batch *batch)
{
	const struct tgw_wire_header *header = (void *)frame->bytes;
	struct tgw_core *to;

	if (link) {
		tgw_link_send_refusal(link, frame, batch);
		return;
	}
	to = tgw_core_find(host, le64_to_cpu(header->to));
	if (!to) {
		kvfree(frame);
		return;
	}
	tgw_inbox_add(to, NULL, frame, batch);
	tgw_core_put(to);
}

/* On success, has taken over the protocol's use of @op. */
static int start_pull(struct tgw_op *op)
{
	struct tgw_peer *peer = op->peer;
	struct tgw_source_name name = {
		.endpoint = le64_to_cpu(peer->address.name.id),
		.id = op->pull.id,
	};

	if (peer->link)
		return tgw_link_pull(peer->link, &op->bulk, &name,
				     op->core->batch);
	op->pull.move =
		tgw_move_start(op->core, &op->bulk, peer->local, name.id);
	return 0;
}

void tgw_route_pull(struct tgw_op *op, u32 id)
{
	int err = 0;

	op->pull.id = id;
	if (op->bulk.length) {
		list_add_tail(&op->node, &op->peer->sinks);
		tgw_op_wait(op, TGW_WAIT_TRANSFER);
		err = op->peer->send_error ?: start_pull(op);
		if (!err)
			return;
	}
	tgw_op_end(op, err);
}

void tgw_route_end_pull(struct tgw_op *op)
{
	tgw_frame_send_finish(op->peer, op->pull.id, op->result.status);
	if (op->pull.move)
		tgw_move_put(op->pull.move);
}

void tgw_route_stop_pull(struct tgw_op *op, int err)
{
	tgw_bulk_fail(&op->bulk, err);
	if (op->pull.move)
		tgw_move_settle(op->pull.move, op->core->batch);
	else if (op->peer->link)
		tgw_link_reap_sinks(op->peer->link, op->core->batch);
}

void tgw_route_stop_pulls(struct tgw_peer *peer, int err)
{
	struct tgw_op *op;

	list_for_each_entry(op, &peer->sinks, node) {
		tgw_route_stop_pull(op, err);
		cond_resched();
	}
}

bool tgw_route_add_lookout(struct tgw_peer *peer, struct tgw_lookout *lookout)
{
	return tgw_link_add_lookout(peer->link, lookout);
}

void tgw_route_poll(struct tgw_core *core, struct tgw_batch *batch)
{
	struct tgw_link *link;

	/* Above its cgroup's high mark, this thread would sleep with the link's mutex. */
	if (tgw_core_shuns_visitors(core))
		return;
	spin_lock(&core->inbox_lock);
	link = core->recent_link;
	if (link)
		tgw_link_hold(link);
	spin_unlock(&core->inbox_lock);
	if (!link)
		return;
	tgw_link_poll(link, batch);
	tgw_link_put(link);
}

struct tgw_bulk *tgw_proto_link_source(struct tgw_link *link,
				       const struct tgw_source_name *name)
{
	struct tgw_bulk *source;
	struct tgw_core *core;

	core = tgw_core_find(tgw_link_host(link), name->endpoint);
	if (!core)
		return NULL;
	source = tgw_send_source(core, name->id, link);
	tgw_core_put(core);
	return source;
}
