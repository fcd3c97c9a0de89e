/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Makes a software RDMA device behave as some hardware does, so that tests reach
 * the paths for that. None of this is a stable interface.
 */
#ifndef TGW_TRANSPORT_QUIRK_H
#define TGW_TRANSPORT_QUIRK_H

/* The bits of the parameter test_quirks. The selftests include this file. */
enum tgw_quirk {
	/* Nothing goes inline. */
	TGW_QUIRK_NO_INLINE = 1 << 0,
	/* A queue pair that gathers from more than 3 pieces is refused. */
	TGW_QUIRK_FEW_PIECES = 1 << 1,
	/* A registration takes 4 pages. */
	TGW_QUIRK_SHORT_REGIONS = 1 << 2,
	/* As under swiotlb, the device sees copies, at other offsets in a page. */
	TGW_QUIRK_BOUNCE = 1 << 3,
	/* As behind an IOMMU, a window's pages merge into fewer pieces. */
	TGW_QUIRK_MERGE = 1 << 4,
	/* The device reaches the test exporter's dma-bufs by itself. */
	TGW_QUIRK_DMABUF = 1 << 5,
	/* A shared receive queue is worn out from the start. */
	TGW_QUIRK_WORN_POOL = 1 << 6,
	/* As rxe can, a connection delivers one packet twice. */
	TGW_QUIRK_REPEAT = 1 << 7,
};

#define TGW_QUIRK_REPEATED_PACKET 40

#ifdef __KERNEL__
#include <linux/types.h>

struct ib_device;
struct tgw_dma_window;

#ifdef CONFIG_TAGWIRE_TEST_HOOKS
/* Always 0 for hardware. */
unsigned int tgw_quirks(struct ib_device *device);

/* In place of ib_dma_map_sg() and ib_dma_unmap_sg(), if @dma->quirks is set. */
int tgw_quirk_map(struct tgw_dma_window *dma);
void tgw_quirk_unmap(struct tgw_dma_window *dma);
/* How many windows that has mapped. */
unsigned long tgw_quirk_windows(void);
#else
static inline unsigned int tgw_quirks(struct ib_device *device)
{
	return 0;
}

static inline int tgw_quirk_map(struct tgw_dma_window *dma)
{
	return 0;
}

static inline void tgw_quirk_unmap(struct tgw_dma_window *dma)
{
}

static inline unsigned long tgw_quirk_windows(void)
{
	return 0;
}
#endif /* CONFIG_TAGWIRE_TEST_HOOKS */
#endif /* __KERNEL__ */

#endif /* TGW_TRANSPORT_QUIRK_H */
