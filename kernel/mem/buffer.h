/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A process's memory or dma-bufs, reachable from any process context.
 *
 * Nothing here waits for a page fault, an mmap lock or an exporter, so all of it
 * may run under a mutex that others need. -EAGAIN means "call tgw_buffer_fault(),
 * and try again when it is done"; -ESRCH means that the address space is gone.
 */
#ifndef TGW_MEM_BUFFER_H
#define TGW_MEM_BUFFER_H

#include <linux/highmem.h>
#include <linux/iosys-map.h>
#include <linux/kthread.h>
#include <linux/mm.h>
#include <linux/refcount.h>
#include <linux/tagwire_rings.h>

#include "batch.h"

struct tgw_dmabuf;
struct tgw_gate;
struct tgw_nic;
struct tgw_space;

/* Who has been let into a dma-buf. */
enum tgw_access {
	TGW_ACCESS_NONE,
	TGW_ACCESS_NIC,
	TGW_ACCESS_CPU_READ,
	TGW_ACCESS_CPU_WRITE,
};

/* Describes memory and pins none. */
struct tgw_buffer {
	struct tgw_space *space;
	u64 length;
	struct tgw_segment *segments;
	unsigned int count;
	enum tgw_access access; /* to @dmabuf; only the worker changes it */
	struct tgw_dmabuf *dmabuf; /* referenced if the segments lie in one */
	struct tgw_segment single;
	u32 losses; /* those of @dmabuf's gate when the CPU was let in */
};

/*
 * Pinned, virtually contiguous bytes. The caller sets @pages and @capacity. In a
 * dma-buf, @pages are bounce pages, or else @addresses replace them.
 */
struct tgw_window {
	struct tgw_space *space;
	struct page **pages;
	unsigned int capacity;
	unsigned int count;
	unsigned int offset; /* of the first byte, in the first page */
	unsigned int length;
	bool write;
	const struct tgw_nic *nic; /* the caller's: who could use @addresses */
	const dma_addr_t *addresses;
	struct iosys_map home; /* of the bounced bytes */
	struct tgw_gate *gate; /* the way there */
	unsigned int filled; /* the caller's: bytes written, for bouncing back */
};

/* The page with byte @position of @window. Cuts *@length at the page's end. */
static inline struct page *tgw_window_page(const struct tgw_window *window,
					   size_t position, size_t *offset,
					   size_t *length)
{
	position += window->offset;
	*offset = offset_in_page(position);
	*length = min(*length, PAGE_SIZE - *offset);
	return window->pages[position >> PAGE_SHIFT];
}

/* Copies @length bytes from @position on: into @window if @write, or else out. */
static inline void tgw_window_copy(const struct tgw_window *window,
				   size_t position, void *bytes, size_t length,
				   bool write)
{
	size_t done, offset, step;
	struct page *page;

	for (done = 0; done < length; done += step) {
		step = length - done;
		page = tgw_window_page(window, position + done, &offset, &step);
		if (write)
			memcpy_to_page(page, offset, bytes + done, step);
		else
			memcpy_from_page(bytes + done, page, offset, step);
	}
}

/*
 * ->done() runs in the space's worker with no lock held. @err is 0, -EFAULT for
 * a bad address, -ENOMEM, or -ESRCH. The caller sets @nic as for its windows; it
 * is only compared, so it may go meanwhile.
 */
struct tgw_fault {
	struct kthread_work work;
	struct tgw_buffer *buffer;
	const struct tgw_nic *nic;
	unsigned long addr;
	unsigned int length;
	bool write;
	void (*done)(struct tgw_fault *fault, int err, struct tgw_batch *batch);
};

/* Whether these could be addresses of a process. */
bool tgw_buffer_in_range(u64 addr, u64 length);
void tgw_buffer_init(struct tgw_buffer *buffer, struct tgw_space *space);
/* For a checked range. @dmabuf is the one that holds it, or NULL. */
void tgw_buffer_set_within(struct tgw_buffer *buffer, struct tgw_dmabuf *dmabuf,
			   u64 addr, u64 length);

/* These three look up dma-bufs, so the caller keeps that table from changing. */
/* Returns the dma-buf that holds the range, NULL for a process's, or an error. */
struct tgw_dmabuf *tgw_buffer_locate(struct tgw_space *space, u64 addr,
				     u64 length);
int tgw_buffer_set(struct tgw_buffer *buffer, u64 addr, u64 length);
int tgw_buffer_set_vector(struct tgw_buffer *buffer,
			  const struct tgw_segment *shared, unsigned int count);

/* Whether it is known already that writing would fail. */
bool tgw_buffer_is_read_only(const struct tgw_buffer *buffer);
/* A buffer in a dma-buf needs tgw_bulk_leave_dmabuf() first. */
void tgw_buffer_destroy(struct tgw_buffer *buffer);

/* In all that follows, @offset + @length lies within the buffer. */

/* The address of byte @offset. Cuts *@length at the end of its segment. */
unsigned long tgw_buffer_seek(const struct tgw_buffer *buffer, u64 offset,
			      u64 *length);

/* These return the bytes copied. If that is too few, fault in the next one. */
size_t tgw_buffer_read(const struct tgw_buffer *buffer, u64 offset, void *to,
		       size_t length);
size_t tgw_buffer_write(const struct tgw_buffer *buffer, u64 offset,
			const void *from, size_t length);

/*
 * Pins from 1 to @length bytes: it stops at the end of a segment, of the
 * window's capacity, of the user's budget, or of what is present. Returns 0,
 * -EAGAIN or -ESRCH.
 */
int tgw_buffer_pin(const struct tgw_buffer *buffer, u64 offset, u64 length,
		   bool write, struct tgw_window *window);
/*
 * Before unpinning a window that was written: takes its @filled bytes to their
 * dma-buf, if they were bounced. Returns false if they have to be fetched again.
 */
bool tgw_window_store(struct tgw_window *window);
void tgw_window_unpin(struct tgw_window *window);
/* The first and last step of pinning. Start returns how many pages to get. */
unsigned int tgw_window_start(struct tgw_window *window,
			      const struct tgw_buffer *buffer, u64 addr,
			      u64 length, bool write);
void tgw_window_cut(struct tgw_window *window, u64 length);

/*
 * Copies from 1 to @length bytes at @offset in both buffers, and returns how
 * many. On error, *@in_source tells which of the two it belongs to.
 */
ssize_t tgw_buffer_copy(const struct tgw_buffer *sink,
			const struct tgw_buffer *source, u64 offset,
			size_t length, bool *in_source);

/*
 * Has the owner's worker bring in pages from @offset on, or begin the access to a
 * dma-buf, which may take for ever. The caller sets @fault->done and keeps the
 * buffer until it has run. Returns -ESRCH, and never calls it, once the space is
 * stopped.
 */
int tgw_buffer_fault(struct tgw_buffer *buffer, u64 offset, u64 length,
		     bool write, struct tgw_fault *fault);

/**
 * struct tgw_bulk - one end of a bulk move
 * @buffer: the memory; it and its space stay valid while @users is not zero
 * @length: bytes to move, from the start of @buffer
 * @users: who may still touch the memory
 * @status: the first error; once it is set, no new window starts
 * @release: called by the last user; takes no lock, so any may be held
 */
struct tgw_bulk {
	struct tgw_buffer buffer;
	u64 length;
	refcount_t users;
	int status;
	void (*release)(struct tgw_bulk *bulk, struct tgw_batch *batch);
};

static inline void tgw_bulk_fail(struct tgw_bulk *bulk, int err)
{
	cmpxchg(&bulk->status, 0, err);
}

/* For an error of this file's, as the other side of a move is to see it. */
static inline void tgw_bulk_fail_move(struct tgw_bulk *bulk, int err)
{
	tgw_bulk_fail(bulk, err == -ESRCH ? -ECONNRESET : err);
}

static inline int tgw_bulk_status(const struct tgw_bulk *bulk)
{
	return READ_ONCE(bulk->status);
}

static inline void tgw_bulk_put(struct tgw_bulk *bulk, struct tgw_batch *batch)
{
	if (refcount_dec_and_test(&bulk->users))
		bulk->release(bulk, batch);
}

/*
 * For a bulk in a dma-buf that has no users left. Returns whether it has let go of
 * that. If not, the worker has become its user, by way of @fault, to end the
 * access: call again once it is released.
 */
bool tgw_bulk_leave_dmabuf(struct tgw_bulk *bulk, struct tgw_fault *fault);

#endif /* TGW_MEM_BUFFER_H */
