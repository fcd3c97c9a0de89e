/* SPDX-License-Identifier: MIT */
/*
 * FI_MR_DMABUF came with libfabric 1.20. A provider that is built with older
 * headers may still be loaded by a newer library, and so has to know it.
 */
#ifndef FABRIC_DMABUF_ABI_H
#define FABRIC_DMABUF_ABI_H

#include <rdma/fi_domain.h>

#ifndef FI_MR_DMABUF
#define FI_MR_DMABUF (1ULL << 40)

/* With that flag, fi_mr_attr.mr_iov points to this instead. */
struct fi_mr_dmabuf {
	int fd;
	uint64_t offset;
	size_t len;
	void *base_addr;
};
#endif

#endif /* FABRIC_DMABUF_ABI_H */
