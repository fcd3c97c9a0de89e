/* SPDX-License-Identifier: MIT */
/* Buffers that tagwire knows only as a dma-buf, made by udmabuf. */
#ifndef PERF_DMABUF_H
#define PERF_DMABUF_H

#include <tagwire.h>

struct perf_dmabuf {
	/* The same bytes, for this process and for tagwire. */
	char *mapping;
	void *attached;
	size_t size;
};

/* Makes @dmabuf, which may be all zeros, hold @size bytes. 0 or a negative errno. */
int perf_dmabuf_reserve(struct tgw_endpoint *ep, struct perf_dmabuf *dmabuf,
			size_t size);
void perf_dmabuf_free(struct tgw_endpoint *ep, struct perf_dmabuf *dmabuf);

#endif /* PERF_DMABUF_H */
