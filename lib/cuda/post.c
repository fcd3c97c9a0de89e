// SPDX-License-Identifier: MIT
/*
 * The posts, and the choice of a route for each.
 */
#include "stager.h"

static struct tgw_place place_of(const struct call *call)
{
	return tgw_at(call->peer, call->tag.low, call->offset);
}

int tgw_cu_post_vector(struct tgw_endpoint *ep, const struct call *call)
{
	switch (call->op) {
	case TGW_OP_SEND:
		return tgw_post_sendv(ep, call->peer, call->tag, call->data,
				      call->iov, call->count, call->flags,
				      call->request, call->context);
	case TGW_OP_RECV:
		return tgw_post_recvv(ep, call->peer, call->tag, call->mask,
				      call->iov, call->count, call->flags,
				      call->request, call->context);
	case TGW_OP_PUT:
		return tgw_post_putv(ep, place_of(call), call->data, call->iov,
				     call->count, call->flags, call->request,
				     call->context);
	case TGW_OP_GET:
		return tgw_post_getv(ep, place_of(call), call->iov, call->count,
				     call->flags, call->request, call->context);
	default:
		if (call->flags)
			return -EINVAL;
		return tgw_post_claimedv(ep, call->claim, call->iov,
					 call->count, call->request,
					 call->context);
	}
}

/* These three have quicker ways for a single buffer. */
static int post_as_is(struct tgw_endpoint *ep, struct call call)
{
	const struct iovec *only = call.count == 1 ? call.iov : NULL;

	call.flags &= ~CUDA_FLAGS;
	if (only && call.op == TGW_OP_SEND)
		return tgw_post_send(ep, call.peer, call.tag, call.data,
				     only->iov_base, only->iov_len, call.flags,
				     call.request, call.context);
	if (only && call.op == TGW_OP_RECV)
		return tgw_post_recv(ep, call.peer, call.tag, call.mask,
				     only->iov_base, only->iov_len, call.flags,
				     call.request, call.context);
	if (only && call.op == TGW_OP_GET)
		return tgw_post_get(ep, place_of(&call), only->iov_base,
				    only->iov_len, call.flags, call.request,
				    call.context);
	return tgw_cu_post_vector(ep, &call);
}

static int take_survey(struct stager *stager, const struct call *call,
		       struct survey *survey)
{
	size_t i;
	int kind;

	survey->count = 0;
	for (i = 0; i < call->count; i++) {
		kind = tgw_cu_recognise(&stager->cache, &call->iov[i],
					call->flags,
					&survey->found[survey->count].origin);
		if (kind < 0)
			return kind;
		if (kind)
			survey->found[survey->count++].index = i;
	}
	return 0;
}

/* The module takes a vector only within one dma-buf. */
static bool in_one_allocation(const struct call *call,
			      const struct survey *survey)
{
	size_t i, used = 0;

	for (i = 0; i < call->count; i++)
		used += call->iov[i].iov_len != 0;
	for (i = 1; i < survey->count; i++)
		if (survey->found[i].origin.id != survey->found[0].origin.id)
			return false;
	return used == survey->count;
}

static int post_direct(struct stager *stager, struct call call,
		       const struct survey *survey, char *attached)
{
	struct iovec iov[SEGMENTS_MAX];
	size_t i;
	int err;

	for (i = 0; i < survey->count; i++) {
		iov[i] = call.iov[survey->found[i].index];
		iov[i].iov_base = attached + ((uintptr_t)iov[i].iov_base -
					      survey->found[i].origin.start);
	}
	call.iov = iov;
	call.count = survey->count;
	err = post_as_is(stager->ep, call);
	stager->direct += !err;
	return err;
}

static int post(struct tgw_endpoint *ep, const struct call *call)
{
	struct stager *stager = tgw_cu_stager(ep);
	struct survey survey;
	char *attached = NULL;
	int err;

	if (!stager || flags_conflict(call->flags) ||
	    call->count > stager->iov_max)
		return -EINVAL;
	if (call->count && !call->iov)
		return -EFAULT;
	err = take_survey(stager, call, &survey);
	if (err)
		return err;
	if (!survey.count)
		return post_as_is(ep, *call);
	if (!call->request)
		return -EINVAL;
	if (in_one_allocation(call, &survey))
		attached = tgw_cu_attach(&stager->cache,
					 &survey.found[0].origin, call->flags);
	return attached ? post_direct(stager, *call, &survey, attached) :
			  tgw_cu_stage(stager, call, &survey);
}

/* In a function with these parameters, posts the call that also has the rest. */
#define POST(...)                                                         \
	post(ep, &(struct call){ __VA_ARGS__, .iov = iov, .count = count, \
				 .flags = flags, .request = request,      \
				 .context = context })
/* The two arguments for a vector of one segment. */
#define ONLY(buffer, length) &(struct iovec){ (void *)(buffer), (length) }, 1

int tgw_cuda_post_sendv(struct tgw_endpoint *ep, uint32_t peer,
			struct tgw_tag tag, uint64_t data,
			const struct iovec *iov, size_t count,
			unsigned int flags, struct tgw_request *request,
			void *context)
{
	return POST(TGW_OP_SEND, peer, tag, .data = data);
}

int tgw_cuda_post_send(struct tgw_endpoint *ep, uint32_t peer,
		       struct tgw_tag tag, uint64_t data, const void *buffer,
		       size_t length, unsigned int flags,
		       struct tgw_request *request, void *context)
{
	return tgw_cuda_post_sendv(ep, peer, tag, data, ONLY(buffer, length),
				   flags, request, context);
}

int tgw_cuda_post_recvv(struct tgw_endpoint *ep, uint32_t peer,
			struct tgw_tag tag, struct tgw_tag mask,
			const struct iovec *iov, size_t count,
			unsigned int flags, struct tgw_request *request,
			void *context)
{
	return POST(TGW_OP_RECV, peer, tag, .mask = mask);
}

int tgw_cuda_post_recv(struct tgw_endpoint *ep, uint32_t peer,
		       struct tgw_tag tag, struct tgw_tag mask, void *buffer,
		       size_t capacity, unsigned int flags,
		       struct tgw_request *request, void *context)
{
	return tgw_cuda_post_recvv(ep, peer, tag, mask, ONLY(buffer, capacity),
				   flags, request, context);
}

int tgw_cuda_post_claimedv(struct tgw_endpoint *ep, uint64_t claim,
			   const struct iovec *iov, size_t count,
			   unsigned int flags, struct tgw_request *request,
			   void *context)
{
	return POST(TGW_OP_RECV_CLAIMED, .claim = claim);
}

int tgw_cuda_post_claimed(struct tgw_endpoint *ep, uint64_t claim, void *buffer,
			  size_t capacity, unsigned int flags,
			  struct tgw_request *request, void *context)
{
	return tgw_cuda_post_claimedv(ep, claim, ONLY(buffer, capacity), flags,
				      request, context);
}

int tgw_cuda_post_putv(struct tgw_endpoint *ep, struct tgw_place to,
		       uint64_t data, const struct iovec *iov, size_t count,
		       unsigned int flags, struct tgw_request *request,
		       void *context)
{
	return POST(TGW_OP_PUT, to.peer, tgw_tag64(to.key), .data = data,
		    .offset = to.offset);
}

int tgw_cuda_post_put(struct tgw_endpoint *ep, struct tgw_place to,
		      uint64_t data, const void *buffer, size_t length,
		      unsigned int flags, struct tgw_request *request,
		      void *context)
{
	return tgw_cuda_post_putv(ep, to, data, ONLY(buffer, length), flags,
				  request, context);
}

int tgw_cuda_post_getv(struct tgw_endpoint *ep, struct tgw_place from,
		       const struct iovec *iov, size_t count,
		       unsigned int flags, struct tgw_request *request,
		       void *context)
{
	return POST(TGW_OP_GET, from.peer, tgw_tag64(from.key),
		    .offset = from.offset);
}

int tgw_cuda_post_get(struct tgw_endpoint *ep, struct tgw_place from,
		      void *buffer, size_t length, unsigned int flags,
		      struct tgw_request *request, void *context)
{
	return tgw_cuda_post_getv(ep, from, ONLY(buffer, length), flags,
				  request, context);
}
