// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "frame.h"
#include "inbox.h"
#include "op.h"
#include "pair.h"

/*
 * Credits are checked only when a frame is handled. A sender that keeps to them has
 * under half of this in flight, besides a FINISH for each of our operations.
 */
#define BACKLOG_MAX SZ_8M
/* About 200,000 of them. */
#define OPENS_BACKLOG_MAX SZ_32M
#define VISIT_JIFFIES 2

void tgw_inbox_add(struct tgw_core *to, struct tgw_link *link,
		   struct tgw_frame *frame, struct tgw_batch *batch)
{
	frame->link = link;
	if (link)
		tgw_link_hold(link);
	spin_lock(&to->inbox_lock);
	list_add_tail(&frame->node, &to->inbox);
	spin_unlock(&to->inbox_lock);
	tgw_core_kick(to, batch);
}

/* Adds or removes a welcome frame, and returns the bytes that its sender has waiting. */
static long count_backlog(struct tgw_core *core,
			  const struct tgw_wire_header *header, size_t length,
			  int sign)
{
	atomic_long_t *backlog = &core->opens_backlog;

	if (header->type != TGW_FRAME_OPEN)
		backlog = &tgw_contact_get(core, le32_to_cpu(header->to_peer))
				   ->inbox_bytes;
	return atomic_long_add_return(sign * (long)(sizeof(struct tgw_frame) +
						    length),
				      backlog);
}

static void fail_pairs(struct tgw_core *core, const struct tgw_link *link,
		       int err)
{
	struct tgw_peer *peer;
	unsigned long number;

	xa_for_each(&core->peers, number, peer) {
		if (peer->link == link && err == -EREMCHG)
			tgw_pair_reopen(peer);
		else if (peer->link == link)
			tgw_pair_fail(peer, err);
		cond_resched();
	}
}

/* A frame with no bytes stands for the loss of its link. */
static void receive(struct tgw_core *core, struct tgw_frame *frame)
{
	struct tgw_link *link = frame->link;

	if (frame->length)
		tgw_frame_receive(core, link, frame->bytes, frame->length);
	else
		fail_pairs(core, link, frame->error);
	if (link && frame->length)
		count_backlog(core, (void *)frame->bytes, frame->length, -1);
	if (link)
		tgw_link_put(link);
	kvfree(frame);
}

bool tgw_inbox_read(struct tgw_core *core, bool brief)
{
	unsigned long end_of_visit = jiffies + VISIT_JIFFIES;
	struct tgw_frame *frame, *next;
	LIST_HEAD(frames);

	/* Whoever adds a frame that this misses kicks the core afterwards. */
	if (list_empty(&core->inbox))
		return true;
	spin_lock(&core->inbox_lock);
	list_splice_init(&core->inbox, &frames);
	spin_unlock(&core->inbox_lock);

	list_for_each_entry_safe(frame, next, &frames, node) {
		list_del(&frame->node);
		receive(core, frame);
		if (brief && time_after(jiffies, end_of_visit))
			break;
		cond_resched();
	}
	if (list_empty(&frames))
		return true;
	spin_lock(&core->inbox_lock);
	list_splice_init(&frames, &core->inbox);
	spin_unlock(&core->inbox_lock);
	return false;
}

/* It cannot be refused, and a link must not wait while the cgroup reclaims. */
static struct tgw_frame *alloc_deferred(struct tgw_core *core, size_t length)
{
	struct mem_cgroup *outer = set_active_memcg(core->space.memcg);
	struct tgw_frame *frame;
	size_t size = struct_size(frame, bytes, length);

	frame = kmalloc(size, TGW_GFP_OVERDRAW & ~__GFP_DIRECT_RECLAIM);
	if (!frame && tgw_memory_is_throttled(core->space.memcg))
		frame = kvmalloc(size, GFP_KERNEL | __GFP_NOFAIL);
	frame = frame ?: tgw_alloc_overdrawn(size);
	set_active_memcg(outer);
	frame->length = length;
	return frame;
}

static long defer(struct tgw_core *core, struct tgw_link *link,
		  const void *bytes, size_t length, struct tgw_batch *batch)
{
	struct tgw_frame *frame = alloc_deferred(core, length);
	long backlog = count_backlog(core, bytes, length, 1);

	memcpy(frame->bytes, bytes, length);
	tgw_inbox_add(core, link, frame, batch);
	return backlog;
}

static void defer_open(struct tgw_core *core, struct tgw_link *link,
		       const struct tgw_wire_open *open,
		       struct tgw_batch *batch)
{
	if (atomic_long_read(&core->opens_backlog) < OPENS_BACKLOG_MAX)
		defer(core, link, open, sizeof(*open), batch);
	else
		tgw_pair_refuse(core->host, link, open, -ENOSPC, batch);
}

static void defer_in_pair(struct tgw_core *core, struct tgw_link *link,
			  const void *bytes, size_t length,
			  struct tgw_batch *batch)
{
	struct tgw_wire_header last = *(const struct tgw_wire_header *)bytes;
	struct tgw_contact *from =
		tgw_contact_get(core, le32_to_cpu(last.to_peer));

	if (defer(core, link, bytes, length, batch) <=
	    BACKLOG_MAX + READ_ONCE(core->most_ops) * TGW_FINISH_COST)
		return;
	/* A malformed frame ends the pair, after all that came before. */
	WRITE_ONCE(from->flooded, true);
	last.type = TGW_FRAME_INVALID;
	defer(core, link, &last, sizeof(last), batch);
}

/*
 * A stranger gets no chance to keep @core busy, or to fill its inbox. @core is NULL
 * if there is no such endpoint.
 */
static bool is_welcome(struct tgw_core *core, struct tgw_link *link,
		       const void *bytes, size_t length,
		       struct tgw_batch *batch)
{
	const struct tgw_wire_header *header = bytes;
	const struct tgw_contact *from;
	int err;

	if (header->type != TGW_FRAME_OPEN) {
		/* With no endpoint, it has crossed a CLOSE. */
		from = core ? tgw_contact_get(core,
					      le32_to_cpu(header->to_peer)) :
			      NULL;
		return from && !READ_ONCE(from->flooded) &&
		       from->address.name.id == header->from &&
		       le64_to_cpu(from->address.name.incarnation) ==
			       tgw_link_incarnation(link);
	}
	if (length < sizeof(struct tgw_wire_open))
		return false;
	err = core ? tgw_pair_check_open(core, link, bytes) : -ECONNREFUSED;
	if (err)
		tgw_pair_refuse(tgw_link_host(link), link, bytes, err, batch);
	else /* The link's mutex orders this before its loss. */
		WRITE_ONCE(core->uses_links, true);
	return !err;
}

static void take_frame(struct tgw_core *core, struct tgw_link *link,
		       const struct tgw_wire_header *header, size_t length,
		       struct tgw_batch *batch)
{
	WRITE_ONCE(core->last_arrival, tgw_link_arrivals(link));
	if (tgw_core_trylock(core, batch)) {
		tgw_frame_receive(core, link, header, length);
		tgw_core_unlock(core);
	} else if (header->type == TGW_FRAME_OPEN) {
		defer_open(core, link, (const void *)header, batch);
	} else {
		defer_in_pair(core, link, header, length, batch);
	}
}

void tgw_proto_link_frame(struct tgw_link *link, const void *bytes,
			  size_t length, struct tgw_batch *batch)
{
	const struct tgw_wire_header *header = bytes;
	struct tgw_core *core;

	if (length < sizeof(*header))
		return;
	core = tgw_core_find(tgw_link_host(link), le64_to_cpu(header->to));
	if (is_welcome(core, link, bytes, length, batch))
		take_frame(core, link, bytes, length, batch);
	if (core)
		tgw_core_put(core);
}

static void tell_of_loss(struct tgw_core *core, struct tgw_link *link, int err,
			 struct tgw_batch *batch)
{
	struct tgw_frame *frame;

	if (READ_ONCE(core->closed)) {
		/* Unloading relies on every link being let go of here. */
		tgw_core_lock(core, batch);
		fail_pairs(core, link, err);
		tgw_core_unlock(core);
	} else if (READ_ONCE(core->uses_links)) {
		frame = alloc_deferred(core, 0);
		frame->error = err;
		tgw_inbox_add(core, link, frame, batch);
	}
}

void tgw_proto_link_lost(struct tgw_link *link, int err,
			 struct tgw_batch *batch)
{
	/* The links that one user invents must not keep the others' endpoints busy. */
	u32 uid = tgw_link_sole_user(link);
	struct tgw_core *core;
	unsigned long id;

	/* Either we see uses_links, or tgw_link_get() sees the loss. */
	smp_mb();
	for (id = 0; (core = tgw_core_next(&id)); id++) {
		if (core->host == tgw_link_host(link) &&
		    (uid == TGW_ANY_UID || uid == core->uid))
			tell_of_loss(core, link, err, batch);
		tgw_core_put(core);
		cond_resched();
	}
}
