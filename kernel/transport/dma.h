/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TGW_TRANSPORT_DMA_H
#define TGW_TRANSPORT_DMA_H

#include <rdma/ib_verbs.h>

#include "mem/nic.h"
#include "transport/transport.h"

/* A packet buffer, mapped for as long as @bytes is set. */
struct tgw_dma_buffer {
	void *bytes;
	u64 addr;
	u32 size;
	enum dma_data_direction direction;
};

/* A window's pages, mapped for as long as @mapped is not zero. */
struct tgw_dma_window {
	struct scatterlist list[TGW_WINDOW_PAGES];
	int count;
	int mapped;
	enum dma_data_direction direction; /* DMA_NONE if an exporter mapped it */
};

int tgw_dma_alloc(struct ib_device *device, struct tgw_dma_buffer *buffer,
		  u32 size, enum dma_data_direction direction);
void tgw_dma_free(struct ib_device *device, struct tgw_dma_buffer *buffer);
void tgw_dma_give(struct ib_device *device, struct tgw_dma_buffer *buffer,
		  u32 length);
void tgw_dma_take(struct ib_device *device, struct tgw_dma_buffer *buffer,
		  u32 length);

/* For tgw_nic_put(). NULL if the device is not to reach dma-bufs by itself. */
struct tgw_nic *tgw_dma_get_nic(struct ib_device *device);
int tgw_dma_map(struct ib_device *device, struct tgw_dma_window *dma,
		const struct tgw_window *window);
void tgw_dma_unmap(struct ib_device *device, struct tgw_dma_window *dma);

#endif /* TGW_TRANSPORT_DMA_H */
