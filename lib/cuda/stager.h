/* SPDX-License-Identifier: MIT */
/*
 * What the library keeps for an endpoint, and its staged operations.
 *
 * The module moves a message or an access as a whole, whenever it likes. So each
 * staged segment has a shadow in ordinary memory, which is what the module gets.
 */
#ifndef CUDA_STAGER_H
#define CUDA_STAGER_H

#include "cache.h"
#include "engine.h"

#define SEGMENTS_MAX 64
#define CUDA_FLAGS                                               \
	(TGW_CUDA_HOST | TGW_CUDA_DEVICE | TGW_CUDA_NO_STAGING | \
	 TGW_CUDA_NO_EXPORT)

/* The arguments of a post. */
struct call {
	uint32_t op; /* TGW_OP_* */
	uint32_t peer;
	struct tgw_tag tag; /* for an access, the key */
	struct tgw_tag mask;
	uint64_t data;
	uint64_t offset;
	uint64_t claim;
	const struct iovec *iov;
	size_t count;
	unsigned int flags;
	struct tgw_request *request;
	void *context;
};

/* The device segments of a vector. */
struct survey {
	size_t count;
	struct {
		size_t index;
		struct origin origin;
	} found[SEGMENTS_MAX];
};

TAILQ_HEAD(transfer_list, transfer);

struct stager {
	struct tgw_layer layer;
	struct tgw_endpoint *ep;
	struct engine engine;
	struct cache cache;
	size_t iov_max;
	uint64_t direct;
	uint64_t staged;
	/* Each transfer is on one of these, and the first and last are in order. */
	struct transfer_list outgoing; /* its bytes are leaving the device */
	struct transfer_list posted;
	struct transfer_list incoming; /* its bytes are going to the device */
};

/* stager.c. NULL before tgw_cuda_enable(). */
struct stager *tgw_cu_stager(const struct tgw_endpoint *ep);

/* post.c. Hands @call to libtagwire as it is, in a vector form. */
int tgw_cu_post_vector(struct tgw_endpoint *ep, const struct call *call);

/* transfer.c */
int tgw_cu_stage(struct stager *stager, const struct call *call,
		 const struct survey *survey);
/* The stager's first member. */
extern const struct tgw_layer tgw_cu_layer;

static inline bool flags_conflict(unsigned int flags)
{
	return (flags & TGW_CUDA_HOST && flags & TGW_CUDA_DEVICE) ||
	       (flags & TGW_CUDA_NO_STAGING && flags & TGW_CUDA_NO_EXPORT);
}

#endif /* CUDA_STAGER_H */
