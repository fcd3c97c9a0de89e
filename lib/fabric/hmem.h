/* SPDX-License-Identifier: MIT */
/*
 * FI_HMEM: local buffers that the CPU may not touch. An endpoint of such a domain
 * never takes the inline paths, so those know nothing of this.
 */
#ifndef FABRIC_HMEM_H
#define FABRIC_HMEM_H

#include <tagwire/cuda.h>

#include "dmabuf.h"

#define INJECT_ROOM 256
#define SEGMENTS_ROOM 64

/* The local side of an operation, as it is to be posted. */
struct local {
	const struct iovec *iov;
	size_t count;
	/* It may be device memory: post it with libtagwire-cuda and @cuda_flags. */
	bool cuda;
	unsigned int cuda_flags;
	/* What @iov points to if it had to change. */
	struct iovec other;
	union {
		char bytes[INJECT_ROOM];
		struct iovec segments[SEGMENTS_ROOM];
	};
};

/* Whether what @info asks for can be had with FI_HMEM. */
bool hmem_fits(const struct fi_info *info);
/* The TGW_CUDA_* flags that the endpoint's FI_OPT_FI_HMEM_P2P comes to. */
unsigned int hmem_route(const struct endpoint *ep);

/* The rest needs the domain's lock, and gives the library's errnos. */
int hmem_resolve(struct endpoint *ep, struct local *local, void **desc,
		 uint64_t flags);
/* Makes a single buffer one that libtagwire takes, without a copy. */
int hmem_export(struct endpoint *ep, struct local *local);
/* memcpy(), for either kind of memory on one side. */
int hmem_copy(struct endpoint *ep, void *to, const void *from, size_t length);

/* Every message and access starts with this. With FI_INJECT the result is host memory. */
static __always_inline int resolve(struct endpoint *ep, struct local *local,
				   const struct iovec *iov, void **desc,
				   size_t count, uint64_t flags)
{
	local->iov = iov;
	local->count = count;
	local->cuda = false;
	if (unlikely(ep->domain->dmabufs) && dmabuf_is_among(desc, count))
		return dmabuf_resolve(ep, local, desc, flags);
	return unlikely(ep->hmem) ? hmem_resolve(ep, local, desc, flags) : 0;
}

#endif /* FABRIC_HMEM_H */
