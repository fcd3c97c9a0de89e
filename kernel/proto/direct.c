// SPDX-License-Identifier: GPL-2.0-only
#include "direct.h"
#include "region.h"
#include "stream.h"

void tgw_direct_update(struct tgw_peer *peer)
{
	bool open = peer->local && peer->streams && !peer->send_error &&
		    peer->state == TGW_PEER_OPEN && !peer->core->closed &&
		    list_empty(&peer->fenced) &&
		    list_empty(&tgw_stream_of(peer, TGW_CLASS_ACCESS)->out.all);

	rcu_assign_pointer(peer->direct, open ? peer->local : NULL);
}

/* It must not be possible to stop half way. */
static bool is_one_step(const struct tgw_touch *touch)
{
	if (touch->atomic)
		return touch->length == tgw_atomic_width(touch->code);
	return touch->length &&
	       offset_in_page(touch->addr) + touch->length <= PAGE_SIZE;
}

/* Returns 0, -ENOENT if only @touch's page is missing, or else -EAGAIN. */
static int attempt(struct tgw_core *target, const struct tgw_sqe *sqe,
		   u32 length, void *payload, struct tgw_touch *touch)
{
	struct tgw_region *region = tgw_region_find(target, sqe->key.tag);
	struct tgw_space *space = &target->space;
	int err = -EAGAIN;

	if (!region ||
	    tgw_region_check(region, sqe->opcode, lower_32_bits(sqe->key.scope),
			     sqe->offset, length, touch))
		return err;
	touch->length = length;
	touch->in = payload;
	touch->out = tgw_opcode_reads(sqe->opcode) ? payload : NULL;
	if (!is_one_step(touch))
		return err;

	read_lock(&space->cache.lock);
	if (region->direct)
		err = tgw_touch_cached(space, touch) ? 0 : -ENOENT;
	read_unlock(&space->cache.lock);
	return err;
}

static bool is_counted(const struct tgw_core *core, u32 events)
{
	return READ_ONCE(core->counters.events) & events;
}

bool tgw_direct_access(struct tgw_peer *peer, const struct tgw_sqe *sqe,
		       u32 length, void *payload)
{
	struct tgw_core *target;
	struct tgw_touch touch;
	int err;

	if (is_counted(peer->core, TGW_COUNT_READ | TGW_COUNT_WRITE))
		return false;
	rcu_read_lock();
	target = rcu_dereference(peer->direct);
	if (!target || is_counted(target, TGW_COUNT_REMOTE) ||
	    !kref_get_unless_zero(&target->ref)) {
		rcu_read_unlock();
		return false;
	}
	err = attempt(target, sqe, length, payload, &touch);
	rcu_read_unlock();

	if (err == -ENOENT) {
		tgw_touch_prefetch(&target->space, &touch);
		rcu_read_lock();
		err = attempt(target, sqe, length, payload, &touch);
		rcu_read_unlock();
	}
	tgw_core_put(target);
	return !err;
}
