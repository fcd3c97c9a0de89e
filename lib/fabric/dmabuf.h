/* SPDX-License-Identifier: MIT */
/*
 * The memory of a region that was registered with FI_MR_DMABUF. The program calls
 * its first byte base_addr + offset, and each endpoint has another address for it.
 */
#ifndef FABRIC_DMABUF_H
#define FABRIC_DMABUF_H

#include "dmabuf_abi.h"
#include "provider.h"

struct dmabuf;
struct local;

/* All need the domain's lock, and give the library's errnos. */
int dmabuf_open(struct domain *domain, const struct fi_mr_dmabuf *given,
		struct dmabuf **result);
/* Takes NULL too. */
void dmabuf_close(struct dmabuf *dmabuf);
/* For an endpoint that has been shut down. */
void dmabufs_forget(struct endpoint *ep);

/* Turns the program's address in *@iov into that of @ep. */
int dmabuf_translate(struct dmabuf *dmabuf, struct endpoint *ep,
		     struct iovec *iov);
/* Does so for each segment of @local whose descriptor is a dma-buf's. */
int dmabuf_resolve(struct endpoint *ep, struct local *local, void **desc,
		   uint64_t flags);
bool dmabuf_is_among(void **desc, size_t count);

/* mr.c. Returns NULL if @desc, which may be NULL, is not a dma-buf's. */
struct dmabuf *dmabuf_of(void *desc);

#endif /* FABRIC_DMABUF_H */
