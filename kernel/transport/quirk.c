// SPDX-License-Identifier: GPL-2.0-only
/*
 * To a software device a DMA address is a kernel address, so it can be given a
 * copy of a window. Bytes then go astray unless mapping and unmapping are right.
 */
#include <linux/highmem.h>
#include <linux/moduleparam.h>

#include "transport/dma.h"
#include "transport/quirk.h"

#define MERGE_ORDER 2

static unsigned int test_quirks;
module_param_unsafe(test_quirks, uint, 0600);
MODULE_PARM_DESC(test_quirks, "For tests: makes rxe and siw act like hardware");

static atomic_long_t windows;

unsigned int tgw_quirks(struct ib_device *device)
{
	return ib_uses_virt_dma(device) ? READ_ONCE(test_quirks) : 0;
}

unsigned long tgw_quirk_windows(void)
{
	return atomic_long_read(&windows);
}

/* Each piece that the device sees stands for 2^order entries of the list. */
static unsigned int order_of(const struct tgw_dma_window *dma)
{
	if (!IS_ENABLED(CONFIG_NEED_SG_DMA_LENGTH))
		return 0;
	return dma->quirks & TGW_QUIRK_MERGE ? MERGE_ORDER : 0;
}

/* Between the entries of @piece and its copy. Returns their length. */
static u32 copy_piece(struct tgw_dma_window *dma, int piece, bool to_device)
{
	char *bytes = (char *)(uintptr_t)sg_dma_address(&dma->list[piece]);
	int i, end = min((piece + 1) << order_of(dma), dma->count);
	u32 done = 0;

	for (i = piece << order_of(dma); i < end; i++) {
		struct scatterlist *entry = &dma->list[i];

		if (to_device)
			memcpy_from_page(bytes + done, sg_page(entry),
					 entry->offset, entry->length);
		else
			memcpy_to_page(sg_page(entry), entry->offset,
				       bytes + done, entry->length);
		done += entry->length;
	}
	return done;
}

static void free_pieces(struct tgw_dma_window *dma, int count)
{
	while (count--)
		free_pages(sg_dma_address(&dma->list[count]) & PAGE_MASK,
			   order_of(dma));
}

int tgw_quirk_map(struct tgw_dma_window *dma)
{
	unsigned int order = order_of(dma);
	unsigned long addr;
	int piece;

	for (piece = 0; piece << order < dma->count; piece++) {
		addr = __get_free_pages(GFP_KERNEL | __GFP_COMP, order);
		if (!addr) {
			free_pieces(dma, piece);
			return 0;
		}
		if (!(dma->quirks & TGW_QUIRK_BOUNCE))
			addr += dma->list[piece << order].offset;
		sg_dma_address(&dma->list[piece]) = addr;
		sg_dma_len(&dma->list[piece]) = copy_piece(dma, piece, true);
	}
	atomic_long_inc(&windows);
	return piece;
}

void tgw_quirk_unmap(struct tgw_dma_window *dma)
{
	int piece;

	if (dma->direction == DMA_FROM_DEVICE)
		for (piece = 0; piece < dma->mapped; piece++)
			copy_piece(dma, piece, false);
	free_pieces(dma, dma->mapped);
}
