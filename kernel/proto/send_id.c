// SPDX-License-Identifier: GPL-2.0-only
#include "send_id.h"

int tgw_send_assign_id(struct tgw_op *op)
{
	struct tgw_core *core = op->core;

	/* Without it the copies are only slower. */
	if (op->send.rendezvous && op->peer->local)
		tgw_cache_enable(&core->space.cache);
	if (xa_alloc_cyclic(&core->sends, &op->send.id, op, xa_limit_32b,
			    &core->next_send_id, TGW_GFP) < 0)
		return -ENOMEM;
	return 0;
}

void tgw_send_withdraw_id(struct tgw_op *op)
{
	struct tgw_core *core = op->core;

	/* One id stays reserved, or each send would build the tree anew. */
	xa_store(&core->sends, op->send.id, NULL, TGW_GFP);
	if (core->last_send_id)
		xa_erase(&core->sends, core->last_send_id);
	core->last_send_id = op->send.id;
	op->send.id = 0;
}

void tgw_send_pass_id(struct tgw_op *op, struct tgw_op *heir)
{
	/* Replacing an entry takes no memory. */
	xa_store(&op->core->sends, op->send.id, heir, TGW_GFP);
	swap(op->send.id, heir->send.id);
}

void tgw_send_abandon(struct tgw_op *op, int err)
{
	tgw_send_withdraw_id(op);
	tgw_bulk_fail(&op->bulk, err);
	tgw_bulk_put(&op->bulk, op->core->batch);
}

struct tgw_bulk *tgw_send_source(struct tgw_core *core, u32 id,
				 const struct tgw_link *link)
{
	struct tgw_bulk *source = NULL;
	struct tgw_op *op;

	/* While it is in the table, the protocol uses it and its route is open. */
	xa_lock(&core->sends);
	op = xa_load(&core->sends, id);
	if (op && op->send.rendezvous && op->peer->link == link) {
		source = &op->bulk;
		refcount_inc(&source->users);
	}
	xa_unlock(&core->sends);
	return source;
}
