// SPDX-License-Identifier: GPL-2.0-only
/*
 * All DMA mapping. On software devices the kernel's calls for it do nothing, so
 * tests find a mistake here only with the help of quirk.c.
 */
#include <linux/dma-map-ops.h>
#include <linux/highmem.h>
#include <linux/slab.h>

#include "transport/dma.h"
#include "transport/quirk.h"

/* bnxt_re may make a queue pair for more, and then refuses to post it. */
#define BNXT_RE_MAX_INLINE 96

/* The CPU owns a new buffer. */
int tgw_dma_alloc(struct ib_device *device, struct tgw_dma_buffer *buffer,
		  u32 size, enum dma_data_direction direction)
{
	bool shadowed = tgw_quirks(device) & TGW_QUIRK_BOUNCE;
	void *bytes = kzalloc_node(shadowed ? 2 * size : size, GFP_KERNEL,
				   ibdev_to_node(device));

	if (!bytes)
		return -ENOMEM;
	buffer->shadow = shadowed ? bytes + size : NULL;
	buffer->addr = ib_dma_map_single(device, buffer->shadow ?: bytes, size,
					 direction);
	if (ib_dma_mapping_error(device, buffer->addr)) {
		kfree(bytes);
		return -ENOMEM;
	}
	buffer->bytes = bytes;
	buffer->size = size;
	buffer->direction = direction;
	tgw_dma_take(device, buffer, size);
	return 0;
}

void tgw_dma_free(struct ib_device *device, struct tgw_dma_buffer *buffer)
{
	if (!buffer->bytes)
		return;
	ib_dma_unmap_single(device, buffer->addr, buffer->size,
			    buffer->direction);
	kfree(buffer->bytes);
	buffer->bytes = NULL;
}

/* Before the device reads or writes the first @length bytes. */
void tgw_dma_give(struct ib_device *device, struct tgw_dma_buffer *buffer,
		  u32 length)
{
	if (unlikely(buffer->shadow) && buffer->direction == DMA_TO_DEVICE)
		memcpy(buffer->shadow, buffer->bytes, length);
	ib_dma_sync_single_for_device(device, buffer->addr, length,
				      buffer->direction);
}

/* Before the CPU does. */
void tgw_dma_take(struct ib_device *device, struct tgw_dma_buffer *buffer,
		  u32 length)
{
	ib_dma_sync_single_for_cpu(device, buffer->addr, length,
				   buffer->direction);
	if (unlikely(buffer->shadow) && buffer->direction == DMA_FROM_DEVICE)
		memcpy(buffer->bytes, buffer->shadow, length);
}

static u32 inline_limit(struct ib_device *device)
{
	if (tgw_quirks(device) & TGW_QUIRK_NO_INLINE)
		return 0;
	if (device->ops.driver_id == RDMA_DRIVER_BNXT_RE)
		return BNXT_RE_MAX_INLINE;
	return U32_MAX;
}

int tgw_dma_find_inline(struct ib_device *device,
			int (*create_qp)(void *context, u32 max_inline),
			void *context)
{
	/* After the first: irdma and bnxt_re, siw, and irdma on an X722. */
	static const u32 sizes[] = { 256, 96, 80, 48, 0 };
	int err = -EINVAL;
	unsigned int i;

	for (i = 0; err && i < ARRAY_SIZE(sizes); i++)
		if (sizes[i] <= inline_limit(device))
			err = create_qp(context, sizes[i]);
	return err;
}

int tgw_dma_ready_send(const struct ib_pd *pd, struct tgw_dma_buffer *buffer,
		       u32 length, u32 max_inline, struct ib_sge *piece)
{
	*piece = (struct ib_sge){ buffer->addr, length, pd->local_dma_lkey };
	if (length > max_inline) {
		tgw_dma_give(pd->device, buffer, length);
		return 0;
	}
	/* The driver copies it, so this is an address for the CPU. */
	piece->addr = (uintptr_t)buffer->bytes;
	return IB_SEND_INLINE;
}

/* Whether the device uses the very bytes that the CPU sees, with no help. */
static bool is_direct(struct ib_device *device, unsigned int quirks)
{
	if (ib_uses_virt_dma(device))
		return !(quirks & TGW_QUIRK_BOUNCE);
	return dev_is_dma_coherent(device->dma_device) &&
	       dma_max_mapping_size(device->dma_device) == SIZE_MAX;
}

/* Nothing syncs a dma-buf's mapping, so a device that needs that gets none. */
struct tgw_nic *tgw_dma_get_nic(struct ib_device *device)
{
	unsigned int quirks = tgw_quirks(device);

	if (!is_direct(device, quirks))
		return NULL;
	if (!ib_uses_virt_dma(device))
		return tgw_nic_get(device->dma_device);
	return quirks & TGW_QUIRK_DMABUF ? tgw_nic_get(&device->dev) : NULL;
}

static void list_window(struct tgw_dma_window *dma,
			const struct tgw_window *window)
{
	unsigned int offset = window->offset, left = window->length;
	struct scatterlist *entry;
	int i;

	dma->count = DIV_ROUND_UP(offset + left, PAGE_SIZE);
	sg_init_table(dma->list, dma->count);
	for_each_sg(dma->list, entry, dma->count, i) {
		unsigned int length = min_t(u32, left, PAGE_SIZE - offset);

		if (window->addresses) {
			sg_dma_address(entry) = window->addresses[i] + offset;
			sg_dma_len(entry) = length;
		} else {
			sg_set_page(entry, window->pages[i], length, offset);
		}
		left -= length;
		offset = 0;
	}
}

static int replace_edge(struct tgw_dma_edge *edge, struct scatterlist *entry)
{
	if (entry->length == PAGE_SIZE)
		return 0;
	edge->stand_in = alloc_page(GFP_KERNEL);
	if (!edge->stand_in)
		return -ENOMEM;
	edge->page = sg_page(entry);
	edge->offset = entry->offset;
	edge->length = entry->length;
	/* The other end may write less than it was asked for. */
	memcpy_page(edge->stand_in, edge->offset, edge->page, edge->offset,
		    edge->length);
	sg_set_page(entry, edge->stand_in, PAGE_SIZE, 0);
	return 0;
}

static void restore_edge(struct tgw_dma_edge *edge)
{
	if (!edge->stand_in)
		return;
	memcpy_page(edge->page, edge->offset, edge->stand_in, edge->offset,
		    edge->length);
	flush_dcache_page(edge->page);
	__free_page(edge->stand_in);
	edge->stand_in = NULL;
}

/*
 * Bouncing moves part of a page to another offset, which leaves a gap that no
 * registration can have. And a cache that is not coherent loses what the process
 * writes meanwhile to the rest of a line. So such devices get whole pages only.
 */
static int replace_edges(struct tgw_dma_window *dma)
{
	dma->skip = dma->list[0].offset;
	return replace_edge(&dma->edges[0], &dma->list[0]) ?:
		       replace_edge(&dma->edges[1], &dma->list[dma->count - 1]);
}

int tgw_dma_map(struct ib_device *device, struct tgw_dma_window *dma,
		const struct tgw_window *window)
{
	list_window(dma, window);
	dma->skip = 0;
	if (window->addresses) {
		dma->direction = DMA_NONE;
		dma->mapped = dma->count;
		return 0;
	}
	dma->direction = window->write ? DMA_FROM_DEVICE : DMA_TO_DEVICE;
	dma->quirks = tgw_quirks(device) & (TGW_QUIRK_BOUNCE | TGW_QUIRK_MERGE);
	if (window->write && !is_direct(device, dma->quirks) &&
	    replace_edges(dma))
		return -ENOMEM;
	/* An IOMMU may merge entries, so the two counts can differ. */
	dma->mapped = unlikely(dma->quirks) ?
			      tgw_quirk_map(dma) :
			      ib_dma_map_sg(device, dma->list, dma->count,
					    dma->direction);
	return dma->mapped ? 0 : -ENOMEM;
}

void tgw_dma_unmap(struct ib_device *device, struct tgw_dma_window *dma)
{
	if (dma->mapped && dma->direction != DMA_NONE) {
		if (unlikely(dma->quirks))
			tgw_quirk_unmap(dma);
		else
			ib_dma_unmap_sg(device, dma->list, dma->count,
					dma->direction);
	}
	dma->mapped = 0;
	restore_edge(&dma->edges[0]);
	restore_edge(&dma->edges[1]);
}
