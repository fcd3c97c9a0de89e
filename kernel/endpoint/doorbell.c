// SPDX-License-Identifier: GPL-2.0-only
#include "endpoint.h"
#include "proto/route.h"

static void publish(struct tgw_endpoint *ep)
{
	WRITE_ONCE(ep->control->doorbell,
		   ep->doorbell.polled ? GENMASK_ULL(63, TGW_BELL_FIRST) :
					 ep->doorbell.set);
}

static void clear_expired(struct tgw_endpoint *ep)
{
	u64 expired = atomic64_xchg(&ep->doorbell.expired, 0);

	ep->doorbell.set &= ~expired;
	if (expired & BIT_ULL(TGW_BELL_SHARED))
		ep->doorbell.polled = false;
	publish(ep);
	/* (B): either we see the library's tail or it sees the cleared bit. */
	smp_mb();
}

static void look_work(struct work_struct *work)
{
	struct tgw_endpoint *ep =
		container_of(work, struct tgw_endpoint, doorbell.work);
	TGW_DEFINE_BATCH(batch);

	tgw_core_lock(&ep->core, &batch);
	clear_expired(ep);
	tgw_core_unlock(&ep->core);
	tgw_batch_run(&batch);
	tgw_sq_lock(ep, &batch);
	tgw_core_unlock(&ep->core);
	tgw_batch_run(&batch);
	tgw_core_put(&ep->core);
}

void tgw_doorbell_init(struct tgw_doorbell *doorbell)
{
	INIT_WORK(&doorbell->work, look_work);
}

/* Withdraws a promise, and keeps it one last time. Waits for nothing. */
static void expire(struct tgw_endpoint *ep, unsigned int bell,
		   struct tgw_batch *batch)
{
	int err = -EAGAIN;

	atomic64_or(BIT_ULL(bell), &ep->doorbell.expired);
	if (tgw_core_trylock(&ep->core, batch)) {
		clear_expired(ep);
		err = tgw_sq_read(ep);
		tgw_core_unlock(&ep->core);
	}
	if (err == -EAGAIN)
		tgw_core_queue(&ep->core, &ep->doorbell.work);
}

static void bell_run(struct tgw_lookout *lookout, struct tgw_batch *batch)
{
	struct tgw_bell *bell = container_of(lookout, struct tgw_bell, lookout);
	struct tgw_endpoint *ep = bell->ep;

	expire(ep, bell - ep->doorbell.bells, batch);
	tgw_core_put(&ep->core);
}

u8 tgw_doorbell_bell(struct tgw_endpoint *ep,
		     const struct tgw_wire_address *address)
{
	__le64 incarnation = address->name.incarnation;
	struct tgw_bell *bell;
	u8 number;

	for (number = TGW_BELL_FIRST; number < TGW_BELL_SHARED; number++) {
		bell = &ep->doorbell.bells[number];
		if (!bell->ep) {
			bell->ep = ep;
			bell->incarnation = incarnation;
			bell->lookout.run = bell_run;
		}
		if (bell->incarnation == incarnation)
			break;
	}
	return number;
}

void tgw_doorbell_offer(struct tgw_peer *peer)
{
	struct tgw_endpoint *ep = tgw_endpoint_of(peer->core);
	struct tgw_doorbell *doorbell = &ep->doorbell;

	if (!peer->link || doorbell->polled)
		return;
	if (!peer->bell)
		peer->bell = tgw_doorbell_bell(ep, &peer->address);
	if (tgw_poller_adopt(ep)) {
		doorbell->polled = true;
		publish(ep);
		return;
	}
	if (peer->bell == TGW_BELL_SHARED ||
	    doorbell->set & BIT_ULL(peer->bell))
		return;
	tgw_core_get(&ep->core);
	if (!tgw_route_add_lookout(peer,
				   &doorbell->bells[peer->bell].lookout)) {
		tgw_core_put(&ep->core);
		return;
	}
	/* If it has run already, it is cleared once we drop the lock. */
	doorbell->set |= BIT_ULL(peer->bell);
	publish(ep);
}

void tgw_doorbell_unpoll(struct tgw_endpoint *ep, struct tgw_batch *batch)
{
	expire(ep, TGW_BELL_SHARED, batch);
}
