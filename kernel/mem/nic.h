/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Devices that reach dma-bufs by themselves. A dma-buf is mapped, when it is
 * attached, for each NIC that a transport then holds.
 */
#ifndef TGW_MEM_NIC_H
#define TGW_MEM_NIC_H

#include <linux/types.h>

struct device;
struct tgw_dmabuf;
struct tgw_nic;

/* Returns NULL if memory is short; the CPU then stands in. */
struct tgw_nic *tgw_nic_get(struct device *device);
/* Takes NULL too. The last one unmaps, and so waits for exporters. */
void tgw_nic_put(struct tgw_nic *nic);

/* Leaves out the NICs that the exporter refuses. Unmap also after an error. */
int tgw_nics_map(struct tgw_dmabuf *dmabuf);
void tgw_nics_unmap(struct tgw_dmabuf *dmabuf);

/*
 * The address for @nic of each page that @dmabuf's range touches, valid while
 * the caller holds both. NULL if there are none, or @nic is NULL.
 */
const dma_addr_t *tgw_nic_addresses(const struct tgw_nic *nic,
				    const struct tgw_dmabuf *dmabuf);

#endif /* TGW_MEM_NIC_H */
