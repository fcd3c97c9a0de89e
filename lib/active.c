// SPDX-License-Identifier: MIT
/*
 * Posting active messages, under a window for each peer. Most have no
 * completion, so after each half of the window a flush of our own follows them.
 * Its cookie is the credit that it brings back.
 */
#include <string.h>

#include "private.h"

#define ACTIVE_FLAGS (TGW_MORE | TGW_FENCE)
#define WINDOW_MESSAGES 256
#define WINDOW_BYTES (1U << 20)

bool tgw_active_has_room(const struct peer *peer)
{
	return peer->spent.messages < WINDOW_MESSAGES &&
	       peer->spent.bytes < WINDOW_BYTES;
}

static bool needs_flush(const struct peer *peer)
{
	return peer->unflushed.messages >= WINDOW_MESSAGES / 2 ||
	       peer->unflushed.bytes >= WINDOW_BYTES / 2;
}

static void ask_for_credit(struct endpoint *ep, uint32_t number,
			   unsigned int flags)
{
	const struct credit unflushed = ep->peers[number].unflushed;
	const struct tgw_sqe sqe = {
		.opcode = TGW_OP_FLUSH,
		.cookie = (uint64_t)unflushed.bytes << 32 | unflushed.messages,
		.key = tgw_class_key(TGW_CLASS_ACTIVE, number, 0),
	};

	if (!tgw_submit(ep, &sqe, NULL, flags))
		ep->peers[number].unflushed = (struct credit){};
}

void tgw_active_flushed(struct endpoint *ep, const struct tgw_cqe *cqe)
{
	struct peer *peer = &ep->peers[tgw_key_peer(cqe->key)];

	peer->spent.messages -= (uint32_t)cqe->cookie;
	peer->spent.bytes -= cqe->cookie >> 32;
	ep->pending.due = ep->pending.count;
}

/* Follows a post through the ring that returned @err. */
static int spend(struct endpoint *ep, uint32_t number, size_t length,
		 unsigned int flags, int err)
{
	struct peer *peer = &ep->peers[number];

	if (err)
		return err;
	peer->spent.messages++;
	peer->spent.bytes += length;
	peer->unflushed.messages++;
	peer->unflushed.bytes += length;
	if (needs_flush(peer))
		ask_for_credit(ep, number, flags);
	return 0;
}

static int check_room(struct endpoint *ep, uint32_t number)
{
	if (tgw_pending_bars(ep, number))
		return -EAGAIN;
	if (tgw_active_has_room(&ep->peers[number]))
		return 0;
	if (needs_flush(&ep->peers[number]))
		ask_for_credit(ep, number, TGW_MORE);
	tgw_slow_sync(&ep->fast);
	return tgw_active_has_room(&ep->peers[number]) ? 0 : -EAGAIN;
}

static int check_active(struct endpoint *ep, uint32_t peer, uint32_t id,
			size_t length, unsigned int flags)
{
	int err = tgw_check_post(ep, peer, flags, ACTIVE_FLAGS, false);

	if (err)
		return err;
	if (id >= TGW_HANDLERS || length > ep->setup.active_max)
		return -EINVAL;
	return check_room(ep, peer);
}

static bool lane_refuses(const struct endpoint *ep, uint32_t peer, uint32_t id)
{
	const struct tgw_lane *lane = ep->fast.outlets[peer].lane;

	return lane && !(tgw_read(lane->handlers) >> id & 1);
}

static bool try_lane(struct endpoint *ep, uint32_t peer, uint32_t id,
		     uint64_t header, const void *buffer, size_t length,
		     unsigned int flags)
{
	struct tgw_key key = tgw_class_key(TGW_CLASS_ACTIVE, 0, id);

	if (flags & TGW_FENCE || length > ep->fast.lane_max ||
	    lane_refuses(ep, peer, id))
		return false;
	if (tgw_lane_write(&ep->fast, peer, key, header, buffer, length, flags))
		return true;
	return tgw_outlet_prepare(ep, peer, length) &&
	       !lane_refuses(ep, peer, id) &&
	       tgw_lane_write(&ep->fast, peer, key, header, buffer, length,
			      flags);
}

static int post(struct endpoint *ep, uint32_t peer, uint32_t id,
		uint64_t header, const void *buffer, size_t length,
		unsigned int flags, struct tgw_request *request, void *context)
{
	struct tgw_key key = tgw_class_key(TGW_CLASS_ACTIVE, peer, id);
	struct tgw_sqe sqe;

	if (try_lane(ep, peer, id, header, buffer, length, flags)) {
		if (request)
			tgw_complete_now(ep, request, TGW_OP_ACTIVE, key,
					 length, context);
		return 0;
	}
	sqe = tgw_outgoing(TGW_OP_ACTIVE, key, flags, request, context);
	sqe.data = header;
	tgw_set_bytes(ep, &sqe, buffer, length);
	return spend(ep, peer, length, flags,
		     tgw_submit(ep, &sqe, buffer, flags));
}

/* Whether a post is valid and may pass, with no call to find out. */
static __always_inline bool lane_is_clear(const struct endpoint *ep,
					  uint32_t number, uint32_t id,
					  unsigned int flags)
{
	return !(flags & ~TGW_MORE) && id < TGW_HANDLERS &&
	       number < ep->fast.outlet_count &&
	       !lane_refuses(ep, number, id) &&
	       !ep->peers[number].first_pending &&
	       tgw_active_has_room(&ep->peers[number]);
}

int tgw_post_active(struct tgw_endpoint *fast, uint32_t peer, uint32_t id,
		    uint64_t header, const void *buffer, size_t length,
		    unsigned int flags, struct tgw_request *request,
		    void *context)
{
	struct endpoint *ep = endpoint_of(fast);
	int err;

	if (!request && lane_is_clear(ep, peer, id, flags) &&
	    tgw_lane_write(fast, peer, tgw_class_key(TGW_CLASS_ACTIVE, 0, id),
			   header, buffer, length, flags))
		return 0;
	err = check_active(ep, peer, id, length, flags);
	return err ? err :
		     post(ep, peer, id, header, buffer, length, flags, request,
			  context);
}

int tgw_post_active_packed(struct tgw_endpoint *fast, uint32_t peer,
			   uint32_t id, uint64_t header,
			   size_t (*pack)(void *to, size_t capacity, void *arg),
			   void *arg, size_t capacity, unsigned int flags,
			   struct tgw_request *request, void *context)
{
	struct endpoint *ep = endpoint_of(fast);
	struct staged staged;
	int err;

	err = request && pack ? check_active(ep, peer, id, capacity, flags) :
				-EINVAL;
	if (!err)
		err = tgw_pack(ep, &staged, pack, arg, capacity, flags);
	if (err)
		return err;
	err = post(ep, peer, id, header, staged.bytes, staged.length, flags,
		   request, context);
	return tgw_hand_over(&staged, err, request);
}

/* Saturates, which makes it too long. */
static size_t total_length(const struct iovec *iov, size_t count)
{
	size_t total = 0;

	while (count--)
		if (__builtin_add_overflow(total, iov[count].iov_len, &total))
			return SIZE_MAX;
	return total;
}

int tgw_post_activev(struct tgw_endpoint *fast, uint32_t peer, uint32_t id,
		     uint64_t header, const void *prefix, size_t prefix_length,
		     const struct iovec *iov, size_t count, unsigned int flags,
		     struct tgw_request *request, void *context)
{
	struct iovec all[SEGMENTS_MAX] = { { (void *)prefix, prefix_length } };
	struct endpoint *ep = endpoint_of(fast);
	struct staged staged;
	struct tgw_sqe sqe;
	size_t length;
	int err;

	if (!request || count >= SEGMENTS_MAX || count >= ep->setup.iov_max)
		return -EINVAL;
	if ((count && !iov) || (prefix_length && !tgw_may_touch(prefix)))
		return -EFAULT;
	tgw_copy(all + 1, iov, count++ * sizeof(*iov));
	length = total_length(all, count);
	err = check_active(ep, peer, id, length, flags);
	if (err)
		return err;
	if (tgw_gather(ep, &staged, all, count, flags))
		return post(ep, peer, id, header, staged.bytes, length, flags,
			    request, context);

	staged.bytes = tgw_owned_alloc(ep, prefix_length);
	if (!staged.bytes)
		return -ENOMEM;
	tgw_copy(staged.bytes, prefix, prefix_length);
	all[0].iov_base = staged.bytes;
	sqe = tgw_outgoing(TGW_OP_ACTIVE,
			   tgw_class_key(TGW_CLASS_ACTIVE, peer, id), flags,
			   request, context);
	sqe.data = header;
	err = tgw_submit_vector(ep, &sqe, all, count, flags);
	return spend(ep, peer, length, flags,
		     tgw_hand_over(&staged, err, request));
}
