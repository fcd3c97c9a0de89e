/* SPDX-License-Identifier: MIT */
/*
 * Device memory, by way of dma-buf. Documentation/device.rst has the rules.
 */
#include <tagwire.h>

#ifndef TAGWIRE_DMABUF_H
#define TAGWIRE_DMABUF_H

/**
 * tgw_dmabuf_attach() - use device memory as a buffer or a region
 *
 * tgw_dmabuf_attach() makes @length bytes at @offset in the dma-buf @fd usable
 * with this endpoint, and sets *@memory to an address that stands for the first
 * of them. A program may add to that address, and pass it as a buffer or register
 * it, but never follow it. @fd may be closed afterwards.
 *
 * tgw_dmabuf_detach() takes back the address that tgw_dmabuf_attach() gave.
 *
 * Flags: TGW_DMABUF_*
 *
 * Buffers: Operations that were posted, and regions that were registered, go on
 * after tgw_dmabuf_detach(), and keep the dma-buf until they end.
 *
 * Return: 0, or a negative errno.
 * -EINVAL: A bad flag, or a NULL @memory.
 * -EBADF: @fd is not a dma-buf.
 * -ERANGE: The range is empty, or lies outside the dma-buf.
 * -EACCES: @fd was not opened with the rights that @flags need.
 * -EOPNOTSUPP: The exporter gives the module no way to reach the memory, or the
 *	process has 32 bits.
 * -ENOSPC, -ENOMEM: There is no room for another dma-buf.
 * -EFAULT: From tgw_dmabuf_detach(): @memory is not such an address.
 */
int tgw_dmabuf_attach(struct tgw_endpoint *ep, int fd, uint64_t offset,
		      size_t length, unsigned int flags, void **memory);
int tgw_dmabuf_detach(struct tgw_endpoint *ep, void *memory);

/**
 * tgw_is_dmabuf() - tell a dma-buf's address from a pointer
 *
 * Threads: Any thread may call tgw_is_dmabuf() at any time.
 *
 * Return: Not 0 if @memory is of the kind that tgw_dmabuf_attach() gives, whether
 * or not it is attached.
 */
TGW_INLINE int tgw_is_dmabuf(const void *memory);

#endif /* TAGWIRE_DMABUF_H */
