// SPDX-License-Identifier: GPL-2.0-only
#include <linux/overflow.h>
#include <linux/random.h>
#include <linux/rhashtable.h>
#include <linux/slab.h>

#include "access.h"
#include "limits.h"
#include "mem/dmabuf.h"
#include "region.h"

static const struct rhashtable_params key_params = {
	.key_len = sizeof(u64),
	.key_offset = offsetof(struct tgw_region, key),
	.head_offset = offsetof(struct tgw_region, by_key),
	.automatic_shrinking = true,
};

int tgw_regions_init(struct tgw_core *core)
{
	INIT_LIST_HEAD(&core->regions);
	return rhashtable_init(&core->regions_by_key, &key_params);
}

void tgw_regions_destroy(struct tgw_core *core)
{
	rhashtable_destroy(&core->regions_by_key);
}

struct tgw_region *tgw_region_find(struct tgw_core *core, u64 key)
{
	return rhashtable_lookup_fast(&core->regions_by_key, &key, key_params);
}

static void region_release(struct kref *ref)
{
	struct tgw_region *region = container_of(ref, struct tgw_region, ref);

	kfree_rcu(region, rcu);
}

void tgw_region_put(struct tgw_region *region)
{
	kref_put(&region->ref, region_release);
}

static int choose_key(struct tgw_core *core, struct tgw_region_call *call)
{
	if (call->flags & TGW_REGION_KEY)
		return tgw_region_find(core, call->key) ? -EEXIST : 0;
	do
		call->key = get_random_u64();
	while (tgw_region_find(core, call->key));
	return 0;
}

int tgw_region_register(struct tgw_core *core, struct tgw_region_call *call)
{
	struct tgw_dmabuf *dmabuf =
		tgw_buffer_locate(&core->space, call->addr, call->length);
	struct tgw_region *region;
	int err;

	if (IS_ERR(dmabuf))
		return PTR_ERR(dmabuf);
	if (dmabuf && !dmabuf->writable && call->flags & TGW_REGION_WRITE)
		return -EACCES;
	if (core->region_count >= tgw_limit(regions_per_endpoint))
		return -ENOSPC;
	err = choose_key(core, call) ?: tgw_cache_enable(&core->space.cache);
	if (err)
		return err;
	region = kzalloc(sizeof(*region), TGW_GFP);
	if (!region)
		return -ENOMEM;
	kref_init(&region->ref);
	region->key = call->key;
	region->addr = call->addr;
	region->length = call->length;
	region->base = call->flags & TGW_REGION_VIRTUAL ? call->addr :
							  call->base;
	region->flags = call->flags;
	region->no_atomics = dmabuf && !tgw_dmabuf_is_plain(dmabuf);
	region->dmabuf = dmabuf;
	region->direct = !dmabuf;
	INIT_LIST_HEAD(&region->ops);
	init_completion(&region->idle);
	if (rhashtable_insert_fast(&core->regions_by_key, &region->by_key,
				   key_params)) {
		kfree(region);
		return -ENOMEM;
	}
	if (dmabuf)
		kref_get(&dmabuf->ref);
	list_add_tail(&region->node, &core->regions);
	core->region_count++;
	return 0;
}

void tgw_region_bind(struct tgw_core *core, struct tgw_region *region,
		     struct tgw_counter_state *counter, u32 events)
{
	static const u32 kinds[] = { TGW_COUNT_REMOTE_READ,
				     TGW_COUNT_REMOTE_WRITE };
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (!(events & kinds[i]))
			continue;
		if (region->counters[i])
			region->counters[i]->regions--;
		region->counters[i] = counter;
		if (counter)
			counter->regions++;
	}
	/* This also waits for a direct access that is under way. */
	write_lock(&core->space.cache.lock);
	region->direct = !region->revoked && !region->dmabuf &&
			 !region->counters[0] && !region->counters[1];
	write_unlock(&core->space.cache.lock);
}

static void check_idle(struct tgw_region *region)
{
	if (region->revoked && list_empty(&region->ops))
		complete(&region->idle);
}

void tgw_region_revoke(struct tgw_core *core, struct tgw_region *region)
{
	struct tgw_op *op;

	rhashtable_remove_fast(&core->regions_by_key, &region->by_key,
			       key_params);
	list_del(&region->node);
	core->region_count--;
	region->revoked = true;
	tgw_region_bind(core, region, NULL, TGW_COUNT_REMOTE);
	if (region->dmabuf)
		tgw_dmabuf_put(region->dmabuf);
	region->dmabuf = NULL;
	list_for_each_entry(op, &region->ops, member) {
		tgw_access_revoke(op);
		cond_resched();
	}
	check_idle(region);
}

void tgw_regions_close(struct tgw_core *core)
{
	struct tgw_region *region, *next;

	list_for_each_entry_safe(region, next, &core->regions, node) {
		tgw_region_revoke(core, region);
		tgw_region_put(region);
		cond_resched();
	}
}

int tgw_region_check(const struct tgw_region *region, u8 opcode, u32 code,
		     u64 offset, u64 length, struct tgw_touch *touch)
{
	u64 base = region->base, end;
	bool atomic = tgw_opcode_is_atomic(opcode);
	bool write = atomic ? tgw_atomic_arity(code) : opcode == TGW_OP_PUT;
	u32 rights = (write ? TGW_REGION_WRITE : 0) |
		     (tgw_opcode_reads(opcode) ? TGW_REGION_READ : 0);
	unsigned long addr = region->addr + offset - base;

	if (rights & ~region->flags)
		return -EACCES;
	if (check_add_overflow(offset, length, &end))
		return -EOVERFLOW;
	if (offset < base || end - base > region->length)
		return -ERANGE;
	if (atomic && !IS_ALIGNED(addr, tgw_atomic_width(code)))
		return -EDOM;
	if (atomic && region->no_atomics)
		return -EOPNOTSUPP;
	*touch = (struct tgw_touch){
		.addr = addr,
		.write = write,
		.atomic = atomic,
		.code = code,
	};
	return 0;
}

void tgw_region_attach(struct tgw_region *region, struct tgw_op *op)
{
	kref_get(&region->ref);
	op->region = region;
	list_add_tail(&op->member, &region->ops);
}

void tgw_region_detach(struct tgw_op *op)
{
	list_del_init(&op->member);
	check_idle(op->region);
	tgw_region_put(op->region);
	op->region = NULL;
}

void tgw_region_count(struct tgw_core *core, struct tgw_region *region,
		      bool write)
{
	struct tgw_counter_state *counter = region->counters[write];

	core->stats[TGW_STAT_SERVED]++;
	if (counter)
		tgw_counter_set(counter, counter->value + 1, counter->errors);
	tgw_counters_note(&core->counters,
			  write ? TGW_COUNT_REMOTE_WRITE :
				  TGW_COUNT_REMOTE_READ,
			  0);
}
