// SPDX-License-Identifier: MIT
/*
 * Sends and flushes.
 */
#include <string.h>

#include "private.h"

#define SEND_FLAGS (TGW_DATA | TGW_SYNC | TGW_CONFIRM | TGW_MORE | TGW_UNTAGGED)
/* Messages up to this long are gathered or packed on the stack. */
#define STACK_MAX 256

static int check_send(struct endpoint *ep, uint32_t peer, unsigned int flags)
{
	if (flags & ~SEND_FLAGS)
		return -EINVAL;
	return peer == TGW_PEER_ANY ? -EBADSLT : tgw_peer_check(ep, peer);
}

static bool fits_stack(const struct endpoint *ep, size_t length)
{
	return length <= STACK_MAX && length <= ep->setup.inline_max;
}

static struct tgw_sqe send_entry(uint32_t peer, struct tgw_tag tag,
				 uint64_t data, unsigned int flags,
				 struct tgw_request *request, void *context)
{
	return (struct tgw_sqe){
		.opcode = TGW_OP_SEND,
		.flags = (flags & TGW_DATA ? TGW_SQE_DATA : 0) |
			 (flags & TGW_SYNC ? TGW_SQE_SYNC : 0) |
			 (flags & TGW_CONFIRM ? TGW_SQE_CONFIRM : 0) |
			 (request ? 0 : TGW_SQE_QUIET),
		.cookie = tgw_request_start(request, TGW_OP_SEND, context),
		.key = tgw_make_key(peer, tag, flags),
		.data = data,
	};
}

int tgw_slow_send(struct tgw_endpoint *fast, uint32_t peer, struct tgw_tag tag,
		  uint64_t data, const void *buffer, size_t length,
		  unsigned int flags, struct tgw_request *request,
		  void *context)
{
	struct endpoint *ep = endpoint_of(fast);
	int err = check_send(ep, peer, flags);
	struct tgw_sqe sqe;

	if (err)
		return err;
	if (length <= fast->lane_max && !(flags & TGW_SYNC) &&
	    tgw_outlet_prepare(ep, peer, length) &&
	    tgw_lane_send(fast, peer, tag, data, buffer, length, flags)) {
		if (request)
			tgw_lane_sent(fast, peer, tag, data, length, flags,
				      request, context);
		return 0;
	}

	sqe = send_entry(peer, tag, data, flags, request, context);
	sqe.length = length;
	/* The kernel reports a NULL buffer as it does any bad one. */
	if (length <= ep->setup.inline_max && (buffer || !length)) {
		sqe.flags |= TGW_SQE_INLINE;
		sqe.extra = length;
	} else {
		sqe.addr = (uintptr_t)buffer;
	}
	return tgw_submit(ep, &sqe, buffer, flags);
}

int tgw_slow_inject(struct tgw_endpoint *ep, uint32_t peer, struct tgw_tag tag,
		    uint64_t data, const void *buffer, size_t length,
		    unsigned int flags)
{
	if (length > ep->inject_max || flags & (TGW_SYNC | TGW_CONFIRM))
		return -EINVAL;
	if (tgw_read(ep->control->state) & TGW_STATE_CONGESTED)
		return -EAGAIN;
	return tgw_slow_send(ep, peer, tag, data, buffer, length, flags, NULL,
			     NULL);
}

/* Returns whether all of @iov went into @bytes, and sets *@length if so. */
static bool gather(const struct endpoint *ep, const struct iovec *iov,
		   size_t count, char bytes[STACK_MAX], size_t *length)
{
	size_t i, total = 0;

	if (count > ep->setup.iov_max || (count && !iov))
		return false;
	for (i = 0; i < count; i++) {
		if (iov[i].iov_len > STACK_MAX ||
		    !fits_stack(ep, total + iov[i].iov_len) ||
		    (iov[i].iov_len && !iov[i].iov_base))
			return false;
		total += iov[i].iov_len;
	}
	*length = total;
	for (i = 0; i < count; bytes += iov[i++].iov_len)
		tgw_copy(bytes, iov[i].iov_base, iov[i].iov_len);
	return true;
}

int tgw_post_sendv(struct tgw_endpoint *fast, uint32_t peer, struct tgw_tag tag,
		   uint64_t data, const struct iovec *iov, size_t count,
		   unsigned int flags, struct tgw_request *request,
		   void *context)
{
	struct endpoint *ep = endpoint_of(fast);
	int err = check_send(ep, peer, flags);
	char bytes[STACK_MAX];
	struct tgw_sqe sqe;
	size_t length;

	if (err)
		return err;
	if (gather(ep, iov, count, bytes, &length))
		return tgw_slow_send(fast, peer, tag, data, bytes, length,
				     flags, request, context);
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
	int err = request && pack ? check_send(ep, peer, flags) : -EINVAL;
	max_align_t bytes[STACK_MAX / sizeof(max_align_t)];
	void *buffer = bytes;
	size_t length;

	if (err)
		return err;
	if (!fits_stack(ep, capacity))
		buffer = tgw_owned_alloc(ep, capacity);
	if (!buffer)
		return -ENOMEM;

	length = pack(buffer, capacity, arg);
	err = length > capacity ?
		      -EINVAL :
		      tgw_slow_send(fast, peer, tag, data, buffer, length,
				    flags, request, context);
	if (buffer == bytes)
		return err;
	if (err || request->state == TGW_REQUEST_READY) {
		tgw_owned_free(buffer);
		return err;
	}
	request->buffer = buffer;
	request->owns = OWNS_BUFFER;
	return 0;
}

int tgw_post_flush(struct tgw_endpoint *fast, uint32_t peer,
		   struct tgw_request *request, void *context)
{
	struct endpoint *ep = endpoint_of(fast);
	int err = request ? tgw_peer_check(ep, peer) : -EINVAL;
	struct tgw_sqe sqe = { .opcode = TGW_OP_FLUSH };

	if (err)
		return err;
	sqe.cookie = tgw_request_start(request, TGW_OP_FLUSH, context);
	sqe.key = tgw_make_key(peer, tgw_tag64(0), 0);
	return tgw_submit(ep, &sqe, NULL, 0);
}

int tgw_send(struct tgw_endpoint *ep, uint32_t peer, struct tgw_tag tag,
	     uint64_t data, const void *buffer, size_t length,
	     unsigned int flags)
{
	struct tgw_request request;
	int err;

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
