// SPDX-License-Identifier: GPL-2.0-only
#include "endpoint.h"
#include "proto/route.h"

static void publish(struct tgw_endpoint *ep)
{
	WRITE_ONCE(ep->control->doorbell,
		   ep->doorbell.polled ? GENMASK_ULL(63, TGW_BELL_FIRST) :
					 ep->doorbell.set);
}

/* Keeps the promise of the bits that have just been cleared. */
static void take_last_look(struct tgw_endpoint *ep)
{
	publish(ep);
	/* (B): either we see the library's tail or it sees the cleared bit. */
	smp_mb();
	tgw_sq_read(ep);
}

static void bell_run(struct tgw_lookout *lookout, struct tgw_batch *batch)
{
	struct tgw_bell *bell = container_of(lookout, struct tgw_bell, lookout);
	struct tgw_endpoint *ep = bell->ep;

	tgw_core_lock(&ep->core, batch);
	ep->doorbell.set &= ~BIT_ULL(bell - ep->doorbell.bells);
	take_last_look(ep);
	tgw_core_unlock(&ep->core);
	tgw_core_put(&ep->core);
}

u8 tgw_doorbell_bell(struct tgw_peer *peer)
{
	struct tgw_endpoint *ep = tgw_endpoint_of(peer->core);
	__le64 incarnation = peer->address.name.incarnation;
	struct tgw_bell *bell;
	u8 number;

	if (peer->bell || tgw_route_is_local(peer))
		return peer->bell;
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
	peer->bell = number;
	return number;
}

void tgw_doorbell_offer(struct tgw_peer *peer)
{
	struct tgw_endpoint *ep = tgw_endpoint_of(peer->core);
	struct tgw_doorbell *doorbell = &ep->doorbell;

	if (!peer->link || !peer->bell || doorbell->polled)
		return;
	if (tgw_poller_adopt(ep)) {
		doorbell->polled = true;
		publish(ep);
		return;
	}
	if (peer->bell == TGW_BELL_SHARED ||
	    doorbell->set & BIT_ULL(peer->bell) ||
	    !tgw_link_add_lookout(peer->link,
				  &doorbell->bells[peer->bell].lookout))
		return;
	/* Not too late: bell_run() waits for the lock. */
	tgw_core_get(&ep->core);
	doorbell->set |= BIT_ULL(peer->bell);
	publish(ep);
}

void tgw_doorbell_unpoll(struct tgw_endpoint *ep)
{
	ep->doorbell.polled = false;
	take_last_look(ep);
}
