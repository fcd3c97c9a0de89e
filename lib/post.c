// SPDX-License-Identifier: MIT
/*
 * What sends, active messages and accesses have in common.
 */
#include "private.h"

int tgw_check_post(struct endpoint *ep, uint32_t peer, unsigned int flags,
		   unsigned int allowed, bool has_request)
{
	int err;

	if (flags & ~allowed || (flags & TGW_TRIGGERED && !has_request))
		return -EINVAL;
	err = peer == TGW_PEER_ANY ? -EBADSLT : tgw_peer_check(ep, peer);
	if (!err)
		tgw_layer_yield(ep, peer);
	return err;
}

int tgw_check_inject(const struct tgw_endpoint *ep, const void *buffer,
		     size_t length, unsigned int flags)
{
	if (length > ep->inject_max || (length && tgw_is_dmabuf(buffer)) ||
	    flags & (TGW_SYNC | TGW_CONFIRM | TGW_TRIGGERED))
		return -EINVAL;
	return tgw_read(ep->control->state) & TGW_STATE_CONGESTED ? -EAGAIN : 0;
}

struct tgw_sqe tgw_outgoing(uint8_t opcode, struct tgw_key key,
			    unsigned int flags, struct tgw_request *request,
			    void *context)
{
	struct tgw_sqe sqe = {
		.opcode = opcode,
		.flags = (flags & TGW_DATA ? TGW_SQE_DATA : 0) |
			 (flags & TGW_FENCE ? TGW_SQE_FENCE : 0) |
			 (flags & TGW_TRIGGERED ? TGW_SQE_TRIGGERED : 0) |
			 (request ? 0 : TGW_SQE_QUIET),
		.cookie = tgw_request_start(request, opcode, context),
		.key = key,
	};

	if (request)
		request->slot = flags & TGW_TRIGGERED ? WAS_TRIGGERED : 0;
	return sqe;
}

void tgw_set_bytes(const struct endpoint *ep, struct tgw_sqe *sqe,
		   const void *buffer, size_t length)
{
	sqe->length = length;
	if (length <= ep->setup.inline_max &&
	    (tgw_may_touch(buffer) || !length) &&
	    !(sqe->flags & TGW_SQE_TRIGGERED)) {
		sqe->flags |= TGW_SQE_INLINE;
		sqe->extra = length;
	} else {
		sqe->addr = (uintptr_t)buffer;
	}
}

static bool fits_stack(const struct endpoint *ep, size_t length,
		       unsigned int flags)
{
	return length <= STACK_MAX && length <= ep->setup.inline_max &&
	       !(flags & TGW_TRIGGERED);
}

bool tgw_gather(const struct endpoint *ep, struct staged *staged,
		const struct iovec *iov, size_t count, unsigned int flags)
{
	char *to = (char *)staged->stack;
	size_t i, total = 0;

	if (count > ep->setup.iov_max || (count && !iov) ||
	    flags & TGW_TRIGGERED)
		return false;
	for (i = 0; i < count; i++) {
		if (iov[i].iov_len > STACK_MAX ||
		    !fits_stack(ep, total + iov[i].iov_len, flags) ||
		    (iov[i].iov_len && !tgw_may_touch(iov[i].iov_base)))
			return false;
		total += iov[i].iov_len;
	}
	staged->bytes = to;
	staged->length = total;
	for (i = 0; i < count; to += iov[i++].iov_len)
		tgw_copy(to, iov[i].iov_base, iov[i].iov_len);
	return true;
}

int tgw_pack(struct endpoint *ep, struct staged *staged,
	     size_t (*pack)(void *to, size_t capacity, void *arg), void *arg,
	     size_t capacity, unsigned int flags)
{
	staged->bytes = fits_stack(ep, capacity, flags) ?
				staged->stack :
				tgw_owned_alloc(ep, capacity);
	if (!staged->bytes)
		return -ENOMEM;
	staged->length = pack(staged->bytes, capacity, arg);
	if (staged->length <= capacity)
		return 0;
	if (staged->bytes != staged->stack)
		tgw_owned_free(staged->bytes);
	return -EINVAL;
}

int tgw_hand_over(const struct staged *staged, int err,
		  struct tgw_request *request)
{
	if (staged->bytes == staged->stack)
		return err;
	if (err || request->state == TGW_REQUEST_READY) {
		tgw_owned_free(staged->bytes);
		return err;
	}
	request->buffer = staged->bytes;
	request->owns = OWNS_BUFFER;
	return 0;
}

void tgw_complete_now(struct endpoint *ep, struct tgw_request *request,
		      uint8_t opcode, struct tgw_key key, size_t length,
		      void *context)
{
	request->completion = (struct tgw_completion){
		.context = context,
		.tag.low = key.tag,
		.length = length,
		.peer = tgw_key_peer(key),
		.op = opcode,
	};
	request->owns = 0;
	request->slot = 0;
	tgw_make_ready(&ep->fast, request);
}
