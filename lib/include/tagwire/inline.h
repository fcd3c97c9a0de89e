/* SPDX-License-Identifier: MIT */
/*
 * The paths that need no system call. Letters in comments cite the ordering
 * points in <linux/tagwire_rings.h>.
 */
#include <tagwire.h>

#ifndef TAGWIRE_INLINE_H
#define TAGWIRE_INLINE_H

#define TGW_PRIVATE static inline __attribute__((__always_inline__))
#define tgw_unlikely(condition) __builtin_expect(!!(condition), 0)
#define tgw_read(shared) __atomic_load_n(&(shared), __ATOMIC_RELAXED)
#define tgw_acquire(shared) __atomic_load_n(&(shared), __ATOMIC_ACQUIRE)
#define tgw_release(shared, value) \
	__atomic_store_n(&(shared), value, __ATOMIC_RELEASE)
#define tgw_fence() __atomic_thread_fence(__ATOMIC_SEQ_CST)

/* What a send through a lane can have. */
#define TGW_LANE_FLAGS (TGW_DATA | TGW_CONFIRM | TGW_MORE | TGW_UNTAGGED)
/* The payload that shares a cell with its lane entry. */
#define TGW_CELL_PAYLOAD (TGW_CELL_SIZE - sizeof(struct tgw_lane_entry))
/* A sender's fence waits for its cache line, so it asks for that this early. */
#define TGW_CELLS_AHEAD 8

TGW_INLINE struct tgw_tag tgw_tag96(uint32_t high, uint64_t low)
{
	struct tgw_tag tag = { low, high };

	return tag;
}

TGW_INLINE struct tgw_tag tgw_tag64(uint64_t tag)
{
	return tgw_tag96(0, tag);
}

TGW_INLINE struct tgw_tag tgw_mask64(uint64_t mask)
{
	return tgw_tag96(UINT32_MAX, mask);
}

TGW_INLINE struct tgw_place tgw_at(uint32_t peer, uint64_t key, uint64_t offset)
{
	struct tgw_place place = { key, offset, peer };

	return place;
}

TGW_INLINE int tgw_is_dmabuf(const void *memory)
{
	return ((uintptr_t)memory & TGW_ADDR_DMABUF) != 0;
}

/* One test rules out NULL and dma-bufs, both of which are left to the kernel. */
TGW_PRIVATE int tgw_may_touch(const void *buffer)
{
	return (int64_t)(uintptr_t)buffer > 0;
}

TGW_PRIVATE void tgw_list_append(struct tgw_list *list, struct tgw_list *link)
{
	link->next = list;
	link->prev = list->prev;
	list->prev->next = link;
	list->prev = link;
}

TGW_PRIVATE void tgw_list_remove(struct tgw_list *link)
{
	link->prev->next = link->next;
	link->next->prev = link->prev;
}

TGW_PRIVATE int tgw_list_empty(const struct tgw_list *list)
{
	return list->next == list;
}

TGW_PRIVATE struct tgw_request *tgw_request_of(struct tgw_list *link)
{
	return (struct tgw_request *)link;
}

TGW_PRIVATE void tgw_prefetch_to_write(const void *line)
{
#ifdef __x86_64__
	/* Compilers use this only for a -march that few programs have. */
	__asm__("prefetchw %0" : : "m"(*(const char *)line));
#else
	__builtin_prefetch(line, 1);
#endif
}

/* A word is the commonest message, and not worth a call. */
TGW_PRIVATE void tgw_copy(void *to, const void *from, size_t length)
{
	/* The compiler cannot see that the caller's buffer is that long. */
	__asm__("" : "+r"(to), "+r"(from));
	if (length == sizeof(uint64_t))
		__builtin_memcpy(to, from, sizeof(uint64_t));
	else if (length)
		__builtin_memcpy(to, from, length);
}

TGW_PRIVATE struct tgw_key tgw_make_key(uint32_t peer, struct tgw_tag tag,
					unsigned int flags)
{
	uint64_t kind = flags & TGW_UNTAGGED ? TGW_CLASS_UNTAGGED :
					       TGW_CLASS_TAGGED;
	struct tgw_key key = { tag.low, tag.high };

	key.scope |= (uint64_t)peer << TGW_SCOPE_PEER_SHIFT;
	key.scope |= kind << TGW_SCOPE_CLASS_SHIFT;
	return key;
}

TGW_PRIVATE struct tgw_key tgw_make_mask(uint32_t peer, struct tgw_tag mask)
{
	struct tgw_key key = { mask.low, mask.high | TGW_SCOPE_CLASS };

	if (peer != TGW_PEER_ANY)
		key.scope |= TGW_SCOPE_PEER;
	return key;
}

TGW_PRIVATE int tgw_keys_agree(struct tgw_key a, struct tgw_key b,
			       struct tgw_key mask)
{
	return !(((a.tag ^ b.tag) & mask.tag) |
		 ((a.scope ^ b.scope) & mask.scope));
}

/* Whether the kernel may hold a message that such a receive matches. */
TGW_PRIVATE int tgw_summary_admits(const struct tgw_control *control,
				   struct tgw_key key, struct tgw_key mask)
{
	uint64_t tag = (key.tag & tgw_read(control->held_ones.tag)) |
		       (~key.tag & tgw_read(control->held_zeros.tag));
	uint64_t scope = (key.scope & tgw_read(control->held_ones.scope)) |
			 (~key.scope & tgw_read(control->held_zeros.scope));

	return !((mask.tag & ~tag) | (mask.scope & ~scope));
}

/* Fills in what @key tells of a completion. @has_data is TGW_DATA or 0. */
TGW_PRIVATE void tgw_describe(struct tgw_completion *completion,
			      struct tgw_key key, unsigned int has_data,
			      uint64_t data)
{
	completion->tag.low = key.tag;
	completion->tag.high = (uint32_t)key.scope;
	completion->peer = (key.scope >> TGW_SCOPE_PEER_SHIFT) & TGW_PEER_ANY;
	completion->data = has_data ? data : 0;
	completion->flags = has_data;
	if (key.scope >> TGW_SCOPE_CLASS_SHIFT == TGW_CLASS_UNTAGGED)
		completion->flags |= TGW_UNTAGGED;
}

TGW_PRIVATE void tgw_make_ready(struct tgw_endpoint *ep,
				struct tgw_request *request)
{
	request->state = TGW_REQUEST_READY;
	tgw_list_append(&ep->ready, &request->link);
}

TGW_PRIVATE struct tgw_lane_entry *tgw_lane_cell(struct tgw_lane *lane,
						 uint32_t mask,
						 uint64_t position)
{
	size_t offset = (size_t)((uint32_t)position & mask) * TGW_CELL_SIZE;

	return (struct tgw_lane_entry *)((char *)(lane + 1) + offset);
}

TGW_PRIVATE uint64_t tgw_lane_cells(size_t length)
{
	return (sizeof(struct tgw_lane_entry) + length + TGW_CELL_SIZE - 1) /
	       TGW_CELL_SIZE;
}

/* Returns whether the message has gone into the peer's lane. */
TGW_PRIVATE int tgw_lane_write(struct tgw_endpoint *ep, uint32_t peer,
			       struct tgw_key key, uint64_t data,
			       const void *buffer, size_t length,
			       unsigned int flags)
{
	struct tgw_lane_entry *entry, *after;
	struct tgw_outlet *outlet;
	struct tgw_lane *lane;
	uint64_t tail, next;

	if (tgw_unlikely(peer >= ep->outlet_count || length > ep->lane_max ||
			 (length && !tgw_may_touch(buffer))))
		return 0;
	outlet = &ep->outlets[peer];
	tail = outlet->tail;
	next = tail + tgw_lane_cells(length);
	if (tgw_unlikely(next > outlet->limit))
		return 0;

	lane = outlet->lane;
	entry = tgw_lane_cell(lane, outlet->mask, tail);
	after = tgw_lane_cell(lane, outlet->mask, next);
	/* (F): old payload must not pass for the next entry. */
	if (tgw_unlikely(tgw_read(after->stamp) == (uint32_t)(next + 1)))
		tgw_release(after->stamp, (uint32_t)next);
	tgw_copy(entry + 1, buffer, length);
	entry->length = (uint16_t)length;
	entry->flags = flags & TGW_DATA;
	entry->key = key;
	entry->data = data;
	tgw_release(entry->stamp, (uint32_t)(tail + 1));
	outlet->tail = next;
	tgw_prefetch_to_write(tgw_lane_cell(lane, outlet->mask,
					    next + TGW_CELLS_AHEAD));

	/* (G): either the kernel's drain sees the entry or we see WAKE. */
	tgw_fence();
	if (tgw_unlikely(tgw_read(lane->flags)) &&
	    !tgw_slow_lane_flags(ep, peer))
		return 0;
	ep->control->lane_sends++;
	if (tgw_unlikely(ep->attention) && !(flags & TGW_MORE))
		tgw_slow_sync(ep);
	return 1;
}

TGW_PRIVATE int tgw_lane_send(struct tgw_endpoint *ep, uint32_t peer,
			      struct tgw_tag tag, uint64_t data,
			      const void *buffer, size_t length,
			      unsigned int flags)
{
	return !tgw_unlikely(flags & ~TGW_LANE_FLAGS) &&
	       tgw_lane_write(ep, peer, tgw_make_key(0, tag, flags), data,
			      buffer, length, flags);
}

/* A message in a lane has been delivered. */
TGW_PRIVATE void tgw_lane_sent(struct tgw_endpoint *ep, uint32_t peer,
			       struct tgw_tag tag, uint64_t data, size_t length,
			       unsigned int flags, struct tgw_request *request,
			       void *context)
{
	struct tgw_completion *completion = &request->completion;

	tgw_describe(completion, tgw_make_key(peer, tag, flags),
		     flags & TGW_DATA, data);
	completion->context = context;
	completion->length = length;
	completion->received = 0;
	completion->status = 0;
	completion->op = TGW_OP_SEND;
	request->slot = 0;
	request->owns = 0;
	tgw_make_ready(ep, request);
}

TGW_INLINE int tgw_post_send(struct tgw_endpoint *ep, uint32_t peer,
			     struct tgw_tag tag, uint64_t data,
			     const void *buffer, size_t length,
			     unsigned int flags, struct tgw_request *request,
			     void *context)
{
	if (!tgw_lane_send(ep, peer, tag, data, buffer, length, flags))
		return tgw_slow_send(ep, peer, tag, data, buffer, length, flags,
				     request, context);
	if (request)
		tgw_lane_sent(ep, peer, tag, data, length, flags, request,
			      context);
	return 0;
}

TGW_INLINE int tgw_inject(struct tgw_endpoint *ep, uint32_t peer,
			  struct tgw_tag tag, uint64_t data, const void *buffer,
			  size_t length, unsigned int flags)
{
	if (length <= ep->inject_max && !(flags & TGW_CONFIRM) &&
	    tgw_lane_send(ep, peer, tag, data, buffer, length, flags))
		return 0;
	return tgw_slow_inject(ep, peer, tag, data, buffer, length, flags);
}

/* Needs a free slot. Returns whether the kernel has to look at it now. */
TGW_PRIVATE int tgw_slot_post(struct tgw_endpoint *ep, struct tgw_key key,
			      struct tgw_key mask, void *buffer,
			      size_t capacity, struct tgw_request *request,
			      void *context)
{
	unsigned int index = (unsigned int)__builtin_ctzll(ep->free_slots);
	struct tgw_control *control = ep->control;
	struct tgw_slot *slot = &ep->slots[index];
	uint64_t bit = (uint64_t)1 << index;

	request->key = key;
	request->mask = mask;
	request->buffer = buffer;
	request->capacity = capacity;
	request->state = TGW_REQUEST_LIVE;
	request->slot = (uint8_t)index;
	request->owns = 0;
	request->completion.context = context;
	request->completion.op = TGW_OP_RECV;
	tgw_list_append(&ep->live, &request->link);

	slot->key = key;
	slot->mask = mask;
	slot->addr = (uintptr_t)buffer;
	slot->length = capacity;
	slot->cookie = (uintptr_t)request;
	slot->order = ++ep->slot_order;
	ep->free_slots ^= bit;
	ep->slots_posted ^= bit;
	tgw_release(control->slots_posted, ep->slots_posted);

	/* (C): either the kernel sees the slot, or we see BUSY or its summary. */
	ep->commit &= ~TGW_COMMIT_SLOT_VALID;
	__atomic_fetch_and(&control->commit, ~TGW_COMMIT_SLOT_VALID,
			   __ATOMIC_SEQ_CST);
	return __atomic_load_n(&control->commit, __ATOMIC_SEQ_CST) &
		       TGW_COMMIT_BUSY ||
	       tgw_summary_admits(control, key, mask);
}

TGW_INLINE int tgw_post_recv(struct tgw_endpoint *ep, uint32_t peer,
			     struct tgw_tag tag, struct tgw_tag mask,
			     void *buffer, size_t capacity, unsigned int flags,
			     struct tgw_request *request, void *context)
{
	if (tgw_unlikely(flags & ~(TGW_MORE | TGW_UNTAGGED) || !request ||
			 (capacity && !tgw_may_touch(buffer)) ||
			 !ep->free_slots || ep->ring_receives | ep->attention ||
			 (peer != TGW_PEER_ANY && (peer >= ep->outlet_count ||
						   !ep->outlets[peer].watched))))
		return tgw_slow_recv(ep, peer, tag, mask, buffer, capacity,
				     flags, request, context);
	if (tgw_unlikely(tgw_slot_post(ep, tgw_make_key(peer, tag, flags),
				       tgw_make_mask(peer, mask), buffer,
				       capacity, request, context)))
		tgw_slow_slot(ep);
	return 0;
}

/* The entry at @position of a lane, if the sender has written it. */
TGW_PRIVATE const struct tgw_lane_entry *
tgw_inlet_entry(const struct tgw_inlet *inlet, uint64_t position)
{
	const struct tgw_lane_entry *entry =
		tgw_lane_cell(inlet->lane, inlet->mask, position);

	/* (F): the entry comes before its stamp. */
	if (tgw_acquire(entry->stamp) != (uint32_t)(position + 1))
		return NULL;
	return entry;
}

TGW_PRIVATE struct tgw_key tgw_inlet_key(const struct tgw_inlet *inlet,
					 const struct tgw_lane_entry *entry)
{
	struct tgw_key key = entry->key;

	key.scope = (key.scope & ~TGW_SCOPE_PEER) | inlet->scope;
	return key;
}

TGW_PRIVATE struct tgw_request *tgw_live_match(struct tgw_endpoint *ep,
					       struct tgw_key key)
{
	struct tgw_request *request;
	struct tgw_list *link;

	for (link = ep->live.next; link != &ep->live; link = link->next) {
		request = tgw_request_of(link);
		if (tgw_keys_agree(request->key, key, request->mask))
			return request;
	}
	return NULL;
}

/* (E): returns 0 if the kernel has been there since we last looked. */
TGW_PRIVATE int tgw_swap_commit(struct tgw_endpoint *ep, uint64_t word)
{
	__u64 seen = ep->commit;

	if (tgw_unlikely(!__atomic_compare_exchange_n(&ep->control->commit,
						      &seen, word, 0,
						      __ATOMIC_SEQ_CST,
						      __ATOMIC_RELAXED)))
		return 0;
	ep->commit = word;
	return 1;
}

TGW_PRIVATE void tgw_inlet_advance(struct tgw_endpoint *ep,
				   struct tgw_inlet *inlet, uint64_t next)
{
	inlet->position = next;
	tgw_release(inlet->lane->head, next);
	ep->control->lane_receives++;
	if (tgw_unlikely(!--ep->until_review))
		ep->attention |= TGW_ATTENTION_REVIEW;
}

/*
 * (E): gives @request the lane's first message, of whose header @copy is a private
 * copy. Returns 0 if the kernel has been there since we last looked.
 */
TGW_PRIVATE int tgw_commit(struct tgw_endpoint *ep, struct tgw_inlet *inlet,
			   const struct tgw_lane_entry *copy, const void *bytes,
			   struct tgw_request *request)
{
	struct tgw_completion *completion = &request->completion;
	uint64_t next = inlet->position + tgw_lane_cells(copy->length);
	uint64_t bit = (uint64_t)1 << request->slot;
	struct tgw_control *control = ep->control;
	size_t received = copy->length;
	uint64_t word;

	word = inlet->commit | next << TGW_COMMIT_POSITION_SHIFT |
	       (uint64_t)request->slot << TGW_COMMIT_SLOT_SHIFT;
	if (!tgw_swap_commit(ep, word))
		return 0;

	completion->status = 0;
	if (tgw_unlikely(received > request->capacity)) {
		received = request->capacity;
		completion->status = -EMSGSIZE;
	}
	tgw_copy(request->buffer, bytes, received);
	ep->free_slots |= bit;
	ep->slots_posted ^= bit;
	tgw_release(control->slots_posted, ep->slots_posted);
	tgw_inlet_advance(ep, inlet, next);

	tgw_describe(completion, tgw_inlet_key(inlet, copy),
		     copy->flags & TGW_DATA, copy->data);
	completion->length = copy->length;
	completion->received = received;
	tgw_list_remove(&request->link);
	tgw_make_ready(ep, request);
	return 1;
}

/* Matches from the head of a lane, at @entry. Returns whether to stop polling. */
TGW_PRIVATE int tgw_inlet_drain(struct tgw_endpoint *ep,
				struct tgw_inlet *inlet,
				const struct tgw_lane_entry *entry)
{
	struct tgw_request *request;
	int first = 1;
	struct {
		struct tgw_lane_entry entry;
		char bytes[TGW_CELL_PAYLOAD + TGW_CELL_SIZE];
	} copy;

	do {
		/* The sender can change the original at any time. */
		__builtin_memcpy(&copy, entry, TGW_CELL_SIZE);
		__asm__ __volatile__("" : : "r"(&copy) : "memory");
		request = tgw_live_match(ep, tgw_inlet_key(inlet, &copy.entry));
		/* The program may post its receive before it polls again. */
		if (!request && !first && !(ep->ring_receives | ep->handlers))
			return 0;
		first = 0;
		if (!request || copy.entry.length > sizeof(copy.bytes))
			return tgw_slow_inlet(ep, inlet);
		if (copy.entry.length > TGW_CELL_PAYLOAD)
			__builtin_memcpy(copy.bytes + TGW_CELL_PAYLOAD,
					 (const char *)entry + TGW_CELL_SIZE,
					 TGW_CELL_SIZE);
		if (!tgw_commit(ep, inlet, &copy.entry, copy.bytes, request) ||
		    (tgw_list_empty(&ep->live) && !ep->ring_receives))
			return 1;
		entry = tgw_inlet_entry(inlet, inlet->position);
	} while (entry);
	return 0;
}

/* Whether anything that a lane may hold is of use now. */
TGW_PRIVATE int tgw_wants_lanes(const struct tgw_endpoint *ep)
{
	return !tgw_list_empty(&ep->live) || ep->ring_receives | ep->handlers;
}

TGW_PRIVATE void tgw_poll_inlets(struct tgw_endpoint *ep)
{
	uint32_t left, next = ep->next_inlet;
	const struct tgw_lane_entry *entry;
	struct tgw_inlet *inlet;

	for (left = ep->inlet_count; left; left--) {
		if (next >= ep->inlet_count)
			next = 0;
		inlet = &ep->inlets[next++];
		entry = tgw_inlet_entry(inlet, inlet->position);
		if (!entry)
			continue;
		ep->next_inlet = next;
		if (tgw_inlet_drain(ep, inlet, entry))
			return;
	}
}

/* Moves whatever has finished to the ready list. */
TGW_PRIVATE void tgw_progress(struct tgw_endpoint *ep)
{
	const struct tgw_control *control = ep->control;

	if (tgw_unlikely((tgw_read(control->commit) ^ ep->commit) |
			 (tgw_read(control->cq_tail) ^ ep->cq_head) |
			 tgw_read(control->state) | ep->attention))
		tgw_slow_sync(ep);
	if (tgw_wants_lanes(ep))
		tgw_poll_inlets(ep);
	if (tgw_unlikely(ep->callbacks))
		tgw_slow_poll(ep);
}

TGW_PRIVATE int tgw_report(struct tgw_request *request)
{
	if (request->state == TGW_REQUEST_READY)
		tgw_list_remove(&request->link);
	request->state = TGW_REQUEST_REPORTED;
	return request->completion.status;
}

TGW_INLINE const struct tgw_completion *tgw_oldest(struct tgw_endpoint *ep)
{
	if (tgw_list_empty(&ep->ready))
		return NULL;
	return &tgw_request_of(ep->ready.next)->completion;
}

TGW_INLINE void tgw_consume(struct tgw_endpoint *ep)
{
	struct tgw_request *request = tgw_request_of(ep->ready.next);

	tgw_list_remove(&request->link);
	request->state = TGW_REQUEST_REPORTED;
	if (tgw_unlikely(request->owns))
		tgw_slow_free(request);
}

TGW_INLINE int tgw_poll(struct tgw_endpoint *ep,
			struct tgw_completion *completions, unsigned int count)
{
	unsigned int taken;

	tgw_progress(ep);
	for (taken = 0; taken < count && !tgw_list_empty(&ep->ready); taken++) {
		completions[taken] = tgw_request_of(ep->ready.next)->completion;
		tgw_consume(ep);
	}
	return (int)taken;
}

TGW_INLINE int tgw_test(struct tgw_endpoint *ep, struct tgw_request *request)
{
	if (!request)
		return 0;
	if (request->state > TGW_REQUEST_READY)
		tgw_progress(ep);
	if (request->state > TGW_REQUEST_READY)
		return ep->error ? ep->error : -EINPROGRESS;
	return tgw_report(request);
}

TGW_INLINE int tgw_wait(struct tgw_endpoint *ep, struct tgw_request *request,
			uint64_t deadline)
{
	if (!request)
		return 0;
	if (request->state > TGW_REQUEST_READY)
		return tgw_slow_wait(ep, request, deadline);
	return tgw_report(request);
}

TGW_INLINE int tgw_send64(struct tgw_endpoint *ep, uint32_t peer, uint64_t tag,
			  const void *buffer, size_t length)
{
	return tgw_send(ep, peer, tgw_tag64(tag), 0, buffer, length, 0);
}

TGW_INLINE int tgw_recv64(struct tgw_endpoint *ep, uint32_t peer, uint64_t tag,
			  void *buffer, size_t capacity,
			  struct tgw_completion *completion)
{
	return tgw_recv(ep, peer, tgw_tag64(tag), TGW_MASK_EXACT, buffer,
			capacity, 0, completion);
}

#endif /* TAGWIRE_INLINE_H */
