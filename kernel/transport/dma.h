/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TGW_TRANSPORT_DMA_H
#define TGW_TRANSPORT_DMA_H

#include <rdma/ib_verbs.h>

#include "mem/nic.h"
#include "transport/transport.h"

/* A packet buffer, mapped for as long as @bytes is set. */
struct tgw_dma_buffer {
	void *bytes;
	void *shadow; /* what the device sees instead, in a test */
	u64 addr;
	u32 size;
	enum dma_data_direction direction;
};

/* Part of a page at one end of a window, while another page stands in for it. */
struct tgw_dma_edge {
	struct page *stand_in;
	struct page *page;
	u32 offset;
	u32 length;
};

/* A window's pages, mapped for as long as @mapped is not zero. */
struct tgw_dma_window {
	struct scatterlist list[TGW_WINDOW_PAGES];
	int count;
	int mapped;
	enum dma_data_direction direction; /* DMA_NONE if an exporter mapped it */
	u32 skip; /* bytes that are mapped ahead of the window's first */
	struct tgw_dma_edge edges[2];
	unsigned int quirks;
};

int tgw_dma_alloc(struct ib_device *device, struct tgw_dma_buffer *buffer,
		  u32 size, enum dma_data_direction direction);
void tgw_dma_free(struct ib_device *device, struct tgw_dma_buffer *buffer);
void tgw_dma_give(struct ib_device *device, struct tgw_dma_buffer *buffer,
		  u32 length);
void tgw_dma_take(struct ib_device *device, struct tgw_dma_buffer *buffer,
		  u32 length);

/*
 * A device tells its inline limit only by refusing more, so this calls @create_qp
 * with ever less until it succeeds.
 */
int tgw_dma_find_inline(struct ib_device *device,
			int (*create_qp)(void *context, u32 max_inline),
			void *context);
/* Sets @piece to send @length bytes, inline or by DMA. Returns the send flags. */
int tgw_dma_ready_send(const struct ib_pd *pd, struct tgw_dma_buffer *buffer,
		       u32 length, u32 max_inline, struct ib_sge *piece);

/* For tgw_nic_put(). NULL if the device is not to reach dma-bufs by itself. */
struct tgw_nic *tgw_dma_get_nic(struct ib_device *device);
/* @dma starts zeroed. Unmap also after an error, and before unpinning @window. */
int tgw_dma_map(struct ib_device *device, struct tgw_dma_window *dma,
		const struct tgw_window *window);
void tgw_dma_unmap(struct ib_device *device, struct tgw_dma_window *dma);

#endif /* TGW_TRANSPORT_DMA_H */
