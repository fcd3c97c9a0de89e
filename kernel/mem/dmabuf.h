/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Ranges of dma-bufs that a process has attached. Each has addresses of its own,
 * with TGW_ADDR_DMABUF set, so that buffers and regions name it as they do any
 * other memory.
 *
 * An exporter may block in any call, so it is called only from the attaching
 * process, with no lock held, and from the space's worker.
 */
#ifndef TGW_MEM_DMABUF_H
#define TGW_MEM_DMABUF_H

#include <linux/dma-buf.h>
#include <linux/iosys-map.h>
#include <linux/kref.h>
#include <linux/kthread.h>
#include <linux/tagwire.h>

#include "buffer.h"

/* In an address, the offset in the dma-buf lies below the attachment's number. */
#define TGW_DMABUF_OFFSET_BITS 42
#define TGW_DMABUF_OFFSET_MASK GENMASK_ULL(TGW_DMABUF_OFFSET_BITS - 1, 0)

/**
 * struct tgw_dmabuf - an attached range; constant but for @ref and @mappings
 * @ref: held by the space's table, by regions and by buffers
 * @space: whose worker runs @release
 * @release: gives everything back to the exporter
 * @buf: the dma-buf
 * @offset: where the range starts in it
 * @length: its size
 * @writable: whether it may be written
 * @hold: keeps the memory where @map says
 * @map: all of @buf for the CPU, or null
 * @gate: lets the CPU use @map
 * @mappings: the range for NICs; see nic.c
 */
struct tgw_dmabuf {
	struct kref ref;
	struct tgw_space *space;
	struct kthread_work release;
	struct dma_buf *buf;
	u64 offset;
	u64 length;
	bool writable;
	struct dma_buf_attachment *hold;
	struct iosys_map map;
	struct tgw_gate *gate;
	struct list_head mappings;
};

/* For the calling process; @buf is @call's. @importer stands for the CPU. */
struct tgw_dmabuf *tgw_dmabuf_import(struct tgw_space *space,
				     struct device *importer,
				     struct dma_buf *buf,
				     const struct tgw_dmabuf_call *call);
/* Takes no lock. The space must not have been destroyed. */
void tgw_dmabuf_put(struct tgw_dmabuf *dmabuf);

/* The space's table. Callers exclude each other. Adding takes a reference. */
int tgw_dmabuf_add(struct tgw_dmabuf *dmabuf, u64 *addr);
int tgw_dmabuf_remove(struct tgw_space *space, u64 addr);
void tgw_dmabuf_remove_all(struct tgw_space *space);
/* The one that holds all of these addresses, or NULL. Takes no reference. */
struct tgw_dmabuf *tgw_dmabuf_find(struct tgw_space *space, u64 addr,
				   u64 length);

/* Attaches @device so that the memory stays in place. */
struct dma_buf_attachment *tgw_dmabuf_hold(struct dma_buf *buf,
					   struct device *device, bool dynamic);
void tgw_dmabuf_unhold(struct dma_buf_attachment *hold);
/* Sorts an exporter's error: 0 if it has only refused, or why attaching fails. */
int tgw_dmabuf_sort_error(int err);

static inline u64 tgw_dmabuf_offset(u64 addr)
{
	return addr & TGW_DMABUF_OFFSET_MASK;
}

static inline enum tgw_access tgw_cpu_access(bool write)
{
	return write ? TGW_ACCESS_CPU_WRITE : TGW_ACCESS_CPU_READ;
}

static inline bool tgw_access_is_cpu(enum tgw_access access)
{
	return access == TGW_ACCESS_CPU_READ || access == TGW_ACCESS_CPU_WRITE;
}

/* Whether it is ordinary memory to the CPU, on which atomics work. */
static inline bool tgw_dmabuf_is_plain(const struct tgw_dmabuf *dmabuf)
{
	return iosys_map_is_set(&dmabuf->map) && !dmabuf->map.is_iomem;
}

/*
 * fence.c, in the worker. Returns true if @fault will be queued again, once the
 * fences in its way have signalled or the space has stopped.
 */
bool tgw_fences_await(struct tgw_fault *fault);
/* Sleeps for any that have come since, until a signal. */
int tgw_fences_wait(struct dma_buf *buf, bool write);
void tgw_fences_give_up(struct kthread_work *work);

/* dmabuf_io.c: what the functions of buffer.h do for a buffer in a dma-buf. */

/* In the worker. Waits for fences, and lets @nic in if it can, or else the CPU. */
int tgw_dmabuf_begin(struct tgw_buffer *buffer, bool write,
		     const struct tgw_nic *nic);
/*
 * Byte @offset if the CPU may use it now as plain memory, or else NULL. Cuts
 * *@length. Close it after one copy that waits for nothing.
 */
void *tgw_dmabuf_open(const struct tgw_buffer *buffer, u64 offset, u64 *length,
		      bool write);
void tgw_dmabuf_close(const struct tgw_buffer *buffer);
/* Copies all, or nothing if it takes a fault to let the CPU in. */
size_t tgw_dmabuf_copy(const struct tgw_buffer *buffer, u64 offset,
		       void *kernel, size_t length, bool write);
int tgw_dmabuf_pin(const struct tgw_buffer *buffer, u64 offset, u64 length,
		   bool write, struct tgw_window *window);
void tgw_dmabuf_unpin(struct tgw_window *window);

#endif /* TGW_MEM_DMABUF_H */
