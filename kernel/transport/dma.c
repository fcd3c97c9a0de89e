// SPDX-License-Identifier: GPL-2.0-only
/*
 * All DMA mapping. On software devices these calls do nothing, so no test there
 * can find a mistake in this file.
 */
#include <linux/slab.h>

#include "transport/dma.h"

/* The CPU owns a new buffer. */
int tgw_dma_alloc(struct ib_device *device, struct tgw_dma_buffer *buffer,
		  u32 size, enum dma_data_direction direction)
{
	void *bytes = kzalloc_node(size, GFP_KERNEL, ibdev_to_node(device));

	if (!bytes)
		return -ENOMEM;
	buffer->addr = ib_dma_map_single(device, bytes, size, direction);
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
	ib_dma_sync_single_for_device(device, buffer->addr, length,
				      buffer->direction);
}

/* Before the CPU does. */
void tgw_dma_take(struct ib_device *device, struct tgw_dma_buffer *buffer,
		  u32 length)
{
	ib_dma_sync_single_for_cpu(device, buffer->addr, length,
				   buffer->direction);
}

/* Nothing syncs a dma-buf's mapping, so a device that may bounce gets none. */
struct tgw_nic *tgw_dma_get_nic(struct ib_device *device)
{
	if (ib_uses_virt_dma(device) ||
	    dma_max_mapping_size(device->dma_device) != SIZE_MAX)
		return NULL;
	return tgw_nic_get(device->dma_device);
}

int tgw_dma_map(struct ib_device *device, struct tgw_dma_window *dma,
		const struct tgw_window *window)
{
	unsigned int offset = window->offset, left = window->length;
	struct scatterlist *entry;
	int i;

	dma->count = DIV_ROUND_UP(offset + left, PAGE_SIZE);
	dma->direction = window->write ? DMA_FROM_DEVICE : DMA_TO_DEVICE;
	if (window->addresses)
		dma->direction = DMA_NONE;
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
	/* An IOMMU may merge entries, so the two counts can differ. */
	dma->mapped = dma->direction == DMA_NONE ?
			      dma->count :
			      ib_dma_map_sg(device, dma->list, dma->count,
					    dma->direction);
	return dma->mapped ? 0 : -ENOMEM;
}

void tgw_dma_unmap(struct ib_device *device, struct tgw_dma_window *dma)
{
	if (dma->mapped && dma->direction != DMA_NONE)
		ib_dma_unmap_sg(device, dma->list, dma->count, dma->direction);
	dma->mapped = 0;
}
