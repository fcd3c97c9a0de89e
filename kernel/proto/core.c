// SPDX-License-Identifier: GPL-2.0-only
/*
 * A core's life.
 */
#include <linux/nsproxy.h>
#include <linux/random.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/wait_bit.h>
#include <net/net_namespace.h>

#include "core.h"
#include "op.h"
#include "pair.h"
#include "recv.h"
#include "region.h"
#include "upcalls.h"

/* By id. Readers use RCU. */
static DEFINE_XARRAY(cores);
static atomic64_t last_id;
static atomic_t core_count;

static void core_free(struct work_struct *work)
{
	struct tgw_core *core = container_of(work, struct tgw_core, free_work);

	xa_erase(&cores, core->id);
	tgw_mover_destroy(&core->mover);
	tgw_space_destroy(&core->space);
	tgw_endpoint_empty(core);
	kvfree(core->spare_op);
	tgw_peers_destroy(core);
	tgw_regions_destroy(core);
	tgw_counters_destroy(&core->counters);
	xa_destroy(&core->claims);
	xa_destroy(&core->sends);
	put_pid(core->owner);
	put_net(core->net);
	mutex_destroy(&core->lock);
	tgw_endpoint_free(core);
	if (atomic_dec_and_test(&core_count))
		wake_up_var(&core_count);
}

/* The last reference may be dropped under any lock, or by the core's worker. */
static void core_release(struct kref *ref)
{
	struct tgw_core *core = container_of(ref, struct tgw_core, ref);

	queue_work(core->space.user->workqueue, &core->free_work);
}

void tgw_core_put(struct tgw_core *core)
{
	kref_put(&core->ref, core_release);
}

int tgw_core_init(struct tgw_core *core, const struct tgw_setup *setup,
		  void (*died)(struct tgw_space *space))
{
	int err;

	kref_init(&core->ref);
	err = tgw_peers_init(core);
	if (err)
		return err;
	err = tgw_regions_init(core);
	if (err)
		goto destroy_peers;
	err = tgw_space_init(&core->space, died);
	if (err)
		goto destroy_regions;

	core->id = atomic64_inc_return(&last_id);
	get_random_bytes(core->secret, sizeof(core->secret));
	memcpy(core->job_key, setup->job_key, sizeof(core->job_key));
	core->uid = core->space.user->uid;
	core->any_user = setup->flags & TGW_SETUP_ANY_USER;
	core->owner = get_pid(task_tgid(current));
	core->net = get_net(current->nsproxy->net_ns);
	core->host = tgw_host_of(core->net);
	core->host_net = tgw_host_net(core->host);

	INIT_WORK(&core->free_work, core_free);
	tgw_core_init_lock(core);
	tgw_posted_init(&core->posted, get_random_u64());
	tgw_held_init(&core->held, get_random_u64());
	xa_init_flags(&core->claims, XA_FLAGS_ACCOUNT);
	xa_init_flags(&core->sends, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	tgw_budget_init(&core->budget, setup->held_messages, setup->held_bytes);
	tgw_counters_init(&core->counters);
	INIT_LIST_HEAD(&core->waiting);
	tgw_bookmarks_init(&core->bookmarks);
	core->stats[TGW_STAT_ENDPOINTS_OPENED] = 1;
	spin_lock_init(&core->inbox_lock);
	INIT_LIST_HEAD(&core->inbox);
	init_llist_head(&core->released);
	tgw_mover_init(&core->mover);
	atomic_inc(&core_count);
	return 0;

destroy_regions:
	tgw_regions_destroy(core);
destroy_peers:
	tgw_peers_destroy(core);
	return err;
}

int tgw_core_publish(struct tgw_core *core)
{
	return xa_insert(&cores, core->id, core, GFP_KERNEL);
}

void tgw_core_address(struct tgw_core *core, struct tgw_wire_address *address)
{
	struct tgw_locator locator;

	tgw_host_locator(core->host, &locator);
	*address = (struct tgw_wire_address){
		.magic = cpu_to_le16(TGW_ADDRESS_MAGIC),
		.version = TGW_ADDRESS_VERSION,
		.hint = locator.hint,
		.port = locator.port,
		.name.incarnation =
			cpu_to_le64(tgw_host_incarnation(core->host)),
		.name.id = cpu_to_le64(core->id),
		.ip = locator.ip,
	};
	memcpy(address->name.secret, core->secret, sizeof(core->secret));
}

struct tgw_core *tgw_core_find(const struct tgw_host *host, u64 id)
{
	struct tgw_core *core;

	rcu_read_lock();
	core = xa_load(&cores, id);
	if (core && (core->host != host || !kref_get_unless_zero(&core->ref)))
		core = NULL;
	rcu_read_unlock();
	return core;
}

struct tgw_core *tgw_core_next(unsigned long *id)
{
	struct tgw_core *core;

	rcu_read_lock();
	core = xa_find(&cores, id, ULONG_MAX, XA_PRESENT);
	while (core && !kref_get_unless_zero(&core->ref))
		core = xa_find_after(&cores, id, ULONG_MAX, XA_PRESENT);
	rcu_read_unlock();
	return core;
}

void tgw_core_close(struct tgw_core *core)
{
	struct tgw_peer *peer;
	unsigned long number;

	lockdep_assert_held(&core->lock);
	WRITE_ONCE(core->closed, true);
	tgw_recv_close(core);
	xa_for_each(&core->peers, number, peer) {
		tgw_pair_part(peer);
		cond_resched();
	}
	tgw_regions_close(core);
	tgw_space_stop(&core->space);
}

/* Peers get no more credit then, but many of them can have much left. */
void *tgw_core_alloc(struct tgw_core *core, size_t size)
{
	void *memory = kvmalloc(size, TGW_GFP);

	if (likely(memory))
		return memory;
	tgw_budget_tighten(&core->budget);
	if (tgw_budget_memory(core) > TGW_SMALL_STAKE &&
	    tgw_memory_is_overdrawn(core->space.memcg))
		tgw_endpoint_evict(core);
	return tgw_alloc_overdrawn(size);
}

void tgw_cores_exit(void)
{
	wait_var_event(&core_count, !atomic_read(&core_count));
}
