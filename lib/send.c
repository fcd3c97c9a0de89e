// SPDX-License-Identifier: MIT
/*
 * Sends and flushes.
 */
#include "private.h"

#define SEND_FLAGS (TGW_LANE_FLAGS | TGW_SYNC | TGW_FENCE | TGW_TRIGGERED)

static struct tgw_sqe send_entry(uint32_t peer, struct tgw_tag tag,
				 uint64_t data, unsigned int flags,
				 struct tgw_request *request, void *context)
{
	struct tgw_sqe sqe = tgw_outgoing(TGW_OP_SEND,
					  tgw_make_key(peer, tag, flags), flags,
					  request, context);

	sqe.flags |= (flags & TGW_SYNC ? TGW_SQE_SYNC : 0) |
		     (flags & TGW_CONFIRM ? TGW_SQE_CONFIRM : 0);
	sqe.data = data;
	return sqe;
}

int tgw_slow_send(struct tgw_endpoint *fast, uint32_t peer, struct tgw_tag tag,
		  uint64_t data, const void *buffer, size_t length,
		  unsigned int flags, struct tgw_request *request,
		  void *context)
{
	struct endpoint *ep = endpoint_of(fast);
	int err = tgw_check_post(ep, peer, flags, SEND_FLAGS, request);
	struct tgw_sqe sqe;

	if (err)
		return err;
	if (length <= fast->lane_max && !(flags & ~TGW_LANE_FLAGS) &&
	    tgw_outlet_prepare(ep, peer, length) &&
	    tgw_lane_send(fast, peer, tag, data, buffer, length, flags)) {
		if (request)
			tgw_lane_sent(fast, peer, tag, data, length, flags,
				      request, context);
		return 0;
	}

	sqe = send_entry(peer, tag, data, flags, request, context);
	tgw_set_bytes(ep, &sqe, buffer, length);
	return tgw_submit(ep, &sqe, buffer, flags);
}

int tgw_slow_inject(struct tgw_endpoint *ep, uint32_t peer, struct tgw_tag tag,
		    uint64_t data, const void *buffer, size_t length,
		    unsigned int flags)
{
	int err = tgw_check_inject(ep, buffer, length, flags);

	return err ? err :
		     tgw_slow_send(ep, peer, tag, data, buffer, length, flags,
				   NULL, NULL);
}

int tgw_post_sendv(struct tgw_endpoint *fast, uint32_t peer, struct tgw_tag tag,
		   uint64_t data, const struct iovec *iov, size_t count,
		   unsigned int flags, struct tgw_request *request,
		   void *context)
{
	struct endpoint *ep = endpoint_of(fast);
	int err = tgw_check_post(ep, peer, flags, SEND_FLAGS, request);
	struct staged staged;
	struct tgw_sqe sqe;

	if (err)
		return err;
	if (tgw_gather(ep, &staged, iov, count, flags))
		return tgw_slow_send(fast, peer, tag, data, staged.bytes,
				     staged.length, flags, request, context);
	sqe = send_entry(peer, tag, data, flags, request, context);
	return tgw_submit_vector(ep, &sqe, iov, count, flags);
}

int tgw_post_send_packed(struct tgw_endpoint *fast, uint32_t peer,
			 struct tgw_tag tag, uint64_t data,
			 size_t (*pack)(void *to, size_t capacity, void *arg),
			 void *arg, size_t capacity, unsigned int flags,
			 struct tgw_request *request, void *context)
{
	struct endpoint *ep = endpoint_of(fast);
	int err = request && pack ?
			  tgw_check_post(ep, peer, flags, SEND_FLAGS, request) :
			  -EINVAL;
	struct staged staged;

	if (!err)
		err = tgw_pack(ep, &staged, pack, arg, capacity, flags);
	if (err)
		return err;
	err = tgw_slow_send(fast, peer, tag, data, staged.bytes, staged.length,
			    flags, request, context);
	return tgw_hand_over(&staged, err, request);
}

int tgw_post_flush(struct tgw_endpoint *fast, uint32_t peer,
		   struct tgw_request *request, void *context)
{
	struct endpoint *ep = endpoint_of(fast);
	int err = request ? tgw_peer_check(ep, peer) : -EINVAL;
	struct tgw_sqe sqe = { .opcode = TGW_OP_FLUSH };

	if (err)
		return err;
	tgw_layer_yield(ep, peer);
	sqe.cookie = tgw_request_start(request, TGW_OP_FLUSH, context);
	request->slot = 0;
	sqe.key = tgw_make_key(peer, tgw_tag64(0), 0);
	return tgw_submit(ep, &sqe, NULL, 0);
}

int tgw_send(struct tgw_endpoint *ep, uint32_t peer, struct tgw_tag tag,
	     uint64_t data, const void *buffer, size_t length,
	     unsigned int flags)
{
	struct tgw_request request;
	int err;

	if (flags & TGW_TRIGGERED)
		return -EINVAL;
	flags &= ~TGW_MORE;
	if (tgw_lane_send(ep, peer, tag, data, buffer, length, flags))
		return 0;
	err = tgw_slow_send(ep, peer, tag, data, buffer, length, flags,
			    &request, NULL);
	return err ? err : tgw_wait(ep, &request, TGW_FOREVER);
}

int tgw_flush(struct tgw_endpoint *ep, uint32_t peer)
{
	struct tgw_request request;
	int err = tgw_post_flush(ep, peer, &request, NULL);

	return err ? err : tgw_wait(ep, &request, TGW_FOREVER);
}
