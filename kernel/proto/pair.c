// SPDX-License-Identifier: GPL-2.0-only
#include <crypto/algapi.h>
#include <linux/slab.h>

#include "frame.h"
#include "order.h"
#include "pair.h"
#include "recv.h"
#include "request.h"
#include "route.h"
#include "send.h"
#include "service.h"
#include "trigger.h"
#include "upcalls.h"

int tgw_pair_check_open(const struct tgw_core *core,
			const struct tgw_link *link,
			const struct tgw_wire_open *open)
{
	const struct tgw_wire_name *from = &open->from_address.name;
	u64 incarnation = link ? tgw_link_incarnation(link) :
				 tgw_host_incarnation(core->host);

	if (tgw_address_check(&open->from_address) ||
	    le64_to_cpu(from->incarnation) != incarnation ||
	    from->id != open->header.from)
		return -EPROTO;
	if (crypto_memneq(open->to_secret, core->secret, TGW_SECRET_SIZE))
		return -ECONNREFUSED;
	if ((le64_to_cpu(open->job_key[0]) ^ core->job_key[0]) |
	    (le64_to_cpu(open->job_key[1]) ^ core->job_key[1]))
		return -EKEYREJECTED;
	if (le32_to_cpu(open->uid) != core->uid &&
	    !(core->any_user && open->header.flags & TGW_OPEN_ANY_USER))
		return -EACCES;
	return 0;
}

static int send_open(struct tgw_peer *peer)
{
	struct tgw_core *core = peer->core;
	struct tgw_wire_open *open;
	struct tgw_frame *frame;
	int err;

	frame = tgw_frame_alloc(core, sizeof(*open));
	open = (void *)frame->bytes;
	open->header.type = TGW_FRAME_OPEN;
	open->header.flags = core->any_user ? TGW_OPEN_ANY_USER : 0;
	open->from_peer = cpu_to_le32(peer->number);
	open->uid = cpu_to_le32(core->uid);
	open->job_key[0] = cpu_to_le64(core->job_key[0]);
	open->job_key[1] = cpu_to_le64(core->job_key[1]);
	memcpy(open->to_secret, peer->address.name.secret, TGW_SECRET_SIZE);
	tgw_core_address(core, &open->from_address);
	open->header.from = open->from_address.name.id;

	/* A local stranger gets no chance to keep an endpoint busy. */
	err = peer->local ? tgw_pair_check_open(peer->local, NULL, open) : 0;
	if (err)
		kvfree(frame);
	else
		tgw_route_send(peer, frame);
	return err;
}

int tgw_pair_watch(struct tgw_peer *peer)
{
	int err;

	if (peer->state != TGW_PEER_IDLE)
		return peer->error;
	err = tgw_route_open(peer, NULL);
	if (err && err != -ECONNREFUSED)
		return err;
	if (!err) {
		peer->state = TGW_PEER_OPENING;
		err = send_open(peer);
	}
	if (err)
		tgw_pair_fail(peer, err);
	return err;
}

void tgw_pair_reopen(struct tgw_peer *peer)
{
	int err;

	tgw_route_close(peer);
	peer->state = TGW_PEER_IDLE;
	err = tgw_pair_watch(peer);
	if (err)
		tgw_pair_fail(peer, err);
}

void tgw_pair_accepted(struct tgw_peer *peer, u32 remote_number)
{
	/* When two OPENs cross, each has done the work of an ACCEPT. */
	if (peer->state == TGW_PEER_OPEN)
		return;
	peer->state = TGW_PEER_OPEN;
	peer->remote_number = remote_number;
	if (peer->local && peer->local->uid == peer->core->uid)
		peer->process = get_pid(peer->local->owner);
	tgw_budget_count_pairs(&peer->core->budget, 1);
	tgw_credit_update(peer);
	tgw_send_pump(peer);
	tgw_requests_pump(peer);
}

void tgw_pair_refuse(struct tgw_host *host, struct tgw_link *link,
		     const struct tgw_wire_open *open, int err,
		     struct tgw_batch *batch)
{
	struct tgw_wire_control *close;
	struct tgw_frame *frame;

	frame = kzalloc(struct_size(frame, bytes, sizeof(*close)),
			GFP_KERNEL | __GFP_NOFAIL);
	frame->length = sizeof(*close);
	close = (void *)frame->bytes;
	close->header.type = TGW_FRAME_CLOSE;
	close->header.to_peer = open->from_peer;
	close->header.to = open->header.from;
	close->header.from = open->header.to;
	close->detail = cpu_to_le32(tgw_status_to_wire(err));
	tgw_route_refuse(host, link, frame, batch);
}

/* A refusal is for good, so a full cgroup is overdrawn, once a contact. */
static struct tgw_peer *peer_for(struct tgw_core *core,
				 const struct tgw_contact *contact)
{
	struct tgw_peer *peer = tgw_peer_get(core, contact->number);

	if (peer)
		return peer;
	peer = tgw_peer_create(core, contact->number, TGW_GFP_OVERDRAW);
	if (!IS_ERR(peer))
		return peer;
	return tgw_peer_create(core, contact->number,
			       GFP_KERNEL | __GFP_NOFAIL);
}

/* Returns the sender of a checked @open, with its route open, or an ERR_PTR(). */
static struct tgw_peer *admit(struct tgw_core *core, struct tgw_link *link,
			      const struct tgw_wire_open *open)
{
	struct tgw_contact *contact;
	struct tgw_peer *peer;
	int err;

	/* Even a closed endpoint finishes a wire-up that it began. */
	peer = tgw_peer_find(core, &open->from_address.name);
	if (peer && peer->link && tgw_link_is_superseded(peer->link))
		tgw_pair_reopen(peer);
	if (peer && peer->state == TGW_PEER_OPENING && peer->link == link)
		return peer;
	if (core->closed)
		return ERR_PTR(-ECONNREFUSED);

	contact = tgw_contact_add(core, &open->from_address);
	if (IS_ERR(contact))
		return ERR_PTR(-ENOSPC);
	peer = peer_for(core, contact);
	if (peer->state != TGW_PEER_IDLE)
		return ERR_PTR(-ECONNRESET);
	err = tgw_route_open(peer, link);
	return err ? ERR_PTR(err) : peer;
}

void tgw_pair_answer(struct tgw_core *core, struct tgw_link *link,
		     const struct tgw_wire_open *open)
{
	struct tgw_peer *peer = admit(core, link, open);

	if (IS_ERR(peer)) {
		tgw_pair_refuse(core->host, link, open, PTR_ERR(peer),
				core->batch);
		return;
	}
	peer->remote_number = le32_to_cpu(open->from_peer);
	tgw_frame_send_control(peer, TGW_FRAME_ACCEPT, 0, peer->number, 0);
	tgw_pair_accepted(peer, peer->remote_number);
}

/* Fails all that only a pair with two live ends can do. */
static void stop_one_sided(struct tgw_peer *peer, int err)
{
	tgw_triggers_purge(peer, err);
	tgw_order_purge(peer, err);
	tgw_requests_purge(peer, err);
	tgw_services_purge(peer, err);
}

/* The peer's process has let go of its buffers and takes no more messages. */
static void stop_transfers(struct tgw_peer *peer, int err)
{
	if (!peer->send_error)
		peer->send_error = err;
	stop_one_sided(peer, err);
	tgw_send_purge(peer, err);
	tgw_route_stop_pulls(peer, err);
	tgw_recv_drop_announcements(peer);
}

static void report_loss(struct tgw_peer *peer)
{
	struct tgw_op *op = tgw_op_alloc(peer->core, TGW_EVENT_PEER_LOST);

	peer->core->stats[TGW_STAT_PEERS_LOST]++;
	op->result.key.scope = tgw_peer_scope(peer);
	tgw_op_end(op, peer->error);
}

void tgw_pair_fail(struct tgw_peer *peer, int err)
{
	lockdep_assert_held(&peer->core->lock);
	if (peer->state == TGW_PEER_DEAD)
		return;
	/* Death is the last message: first match all that can be matched. */
	tgw_endpoint_take_over(peer->core);
	if (peer->state == TGW_PEER_DEAD)
		return;
	tgw_endpoint_close_lanes(peer);

	if (peer->state == TGW_PEER_OPEN)
		tgw_budget_count_pairs(&peer->core->budget, -1);
	peer->state = TGW_PEER_DEAD;
	peer->error = err;
	stop_transfers(peer, err);
	tgw_recv_fail_directed(peer);
	tgw_credit_update(peer);
	tgw_route_close(peer);
	if (!peer->core->closed)
		report_loss(peer);
}

static void send_close(struct tgw_peer *peer, u8 flags, int err)
{
	tgw_frame_send_control(peer, TGW_FRAME_CLOSE, flags, peer->settled,
			       tgw_status_to_wire(err));
}

void tgw_pair_abort(struct tgw_peer *peer)
{
	if (peer->state == TGW_PEER_OPEN)
		send_close(peer, 0, -EPROTO);
	tgw_pair_fail(peer, -EPROTO);
}

void tgw_pair_closed(struct tgw_peer *peer, int err, bool parting)
{
	if (!parting || peer->state != TGW_PEER_OPEN) {
		tgw_pair_fail(peer, err);
		return;
	}
	stop_transfers(peer, err);
	tgw_credit_update(peer);
	/* If we are parting too, we have just dropped what kept us waiting. */
	tgw_send_pump(peer);
}

void tgw_pair_part(struct tgw_peer *peer)
{
	tgw_endpoint_close_lanes(peer);
	tgw_services_settle(peer);
	stop_one_sided(peer, -ESHUTDOWN);
	tgw_route_stop_pulls(peer, -ESHUTDOWN);
	tgw_send_park(peer);
	tgw_send_pump(peer);
}

void tgw_pair_say_goodbye(struct tgw_peer *peer)
{
	if (list_empty(&peer->parting)) {
		send_close(peer, 0, -ECONNRESET);
		tgw_pair_fail(peer, -ESHUTDOWN);
	} else if (!peer->announced_parting) {
		peer->announced_parting = true;
		send_close(peer, TGW_CLOSE_PARTING, -ECONNRESET);
	}
}
