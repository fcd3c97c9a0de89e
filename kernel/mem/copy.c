// SPDX-License-Identifier: GPL-2.0-only
/*
 * Copying without page faults. The caller's own memory is reached through its
 * page tables, and anyone else's through pages that are cached or pinned.
 */
#include <linux/highmem.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "buffer.h"
#include "dmabuf.h"
#include "space.h"

#define STACK_PAGES TGW_UNCOUNTED_PAGES
#define BOUNCE_BYTES SZ_8K

/* A contiguous stretch of a buffer: at @user if that is set, else in @window. */
struct span {
	void __user *user;
	size_t length;
	struct tgw_window window;
	struct page *pages[STACK_PAGES];
};

static bool is_own(const struct tgw_buffer *buffer)
{
	return buffer->space->mm == current->mm;
}

static int span_pin(struct span *span, const struct tgw_buffer *buffer,
		    u64 offset, u64 length, bool write)
{
	int err;

	span->user = NULL;
	span->window.pages = span->pages;
	span->window.capacity = STACK_PAGES;
	err = tgw_buffer_pin(buffer, offset, length, write, &span->window);
	span->length = err ? 0 : span->window.length;
	return err;
}

static int span_open(struct span *span, const struct tgw_buffer *buffer,
		     u64 offset, u64 length, bool write)
{
	if (!is_own(buffer))
		return span_pin(span, buffer, offset, length, write);
	span->user = (void __user *)tgw_buffer_seek(buffer, offset, &length);
	span->length = length;
	span->window.write = write;
	return 0;
}

static void span_close(struct span *span)
{
	if (!span->user)
		tgw_window_unpin(&span->window);
}

/* To or from @kernel, as the span was opened. Returns the bytes copied. */
static size_t span_copy(const struct span *span, size_t position, void *kernel,
			size_t length)
{
	size_t left;

	if (span->user) {
		/* copy_from_user() would zero what it missed, in a peer's page. */
		pagefault_disable();
		left = span->window.write ?
			       copy_to_user(span->user + position, kernel,
					    length) :
			       __copy_from_user_inatomic(kernel,
							 span->user + position,
							 length);
		pagefault_enable();
		return length - left;
	}
	tgw_window_copy(&span->window, position, kernel, length,
			span->window.write);
	return length;
}

static size_t copy_kernel(const struct tgw_buffer *buffer, u64 offset,
			  void *kernel, size_t length, bool write)
{
	size_t done = 0, copied;
	struct span span;

	if (unlikely(buffer->dmabuf))
		return tgw_dmabuf_copy(buffer, offset, kernel, length, write);
	while (done < length &&
	       !span_open(&span, buffer, offset + done, length - done, write)) {
		copied = span_copy(&span, 0, kernel + done, span.length);
		span_close(&span);
		done += copied;
		if (copied < span.length)
			break;
	}
	return done;
}

size_t tgw_buffer_read(const struct tgw_buffer *buffer, u64 offset, void *to,
		       size_t length)
{
	return copy_kernel(buffer, offset, to, length, false);
}

size_t tgw_buffer_write(const struct tgw_buffer *buffer, u64 offset,
			const void *from, size_t length)
{
	return copy_kernel(buffer, offset, (void *)from, length, true);
}

/* Each copy has a cost of its own, so one takes as much of a folio as it can. */
static bool continues(struct page *first, size_t end, struct page *next)
{
	return !IS_ENABLED(CONFIG_HIGHMEM) && next && PageCompound(first) &&
	       page_folio(next) == page_folio(first) &&
	       page_to_pfn(next) == page_to_pfn(first) + (end >> PAGE_SHIFT);
}

/* As span_copy(), with the bytes at @offset in @page, and those that continue it. */
static size_t span_copy_page(const struct span *span, size_t position,
			     struct page *page, size_t offset, size_t length)
{
	void *mapped = kmap_local_page(page);
	size_t copied = span_copy(span, position, mapped + offset, length), i;

	kunmap_local(mapped);
	for (i = 0; !span->window.write && i < PFN_UP(offset + length); i++)
		flush_dcache_page(pfn_to_page(page_to_pfn(page) + i));
	return copied;
}

/* All of @near, which is no longer than @far. Returns the bytes copied. */
static size_t copy_spans(const struct span *near, const struct tgw_window *far)
{
	size_t done = 0, offset, step, copied;
	struct page *page;

	do {
		step = near->length - done;
		page = tgw_window_page(far, done, &offset, &step);
		while (done + step < near->length &&
		       continues(page, offset + step,
				 far->pages[(far->offset + done + step) >>
					    PAGE_SHIFT]))
			step = min(near->length - done, step + PAGE_SIZE);
		copied = span_copy_page(near, done, page, offset, step);
		done += copied;
	} while (copied == step && done < near->length);
	return done;
}

/* The same with the memory at @addr, for as long as @cache has its pages. */
static size_t copy_cached(const struct span *near, struct tgw_cache *cache,
			  unsigned long addr)
{
	size_t done = 0, offset, step, copied;
	bool write = !near->window.write;
	struct page *page;

	read_lock(&cache->lock);
	do {
		page = tgw_cache_find(cache, addr + done, write);
		if (!page)
			break;
		offset = offset_in_page(addr + done);
		step = min(near->length - done, PAGE_SIZE - offset);
		while (done + step < near->length &&
		       continues(page, offset + step,
				 tgw_cache_find(cache, addr + done + step,
						write)))
			step = min(near->length - done, step + PAGE_SIZE);
		copied = span_copy_page(near, done, page, offset, step);
		done += copied;
	} while (copied == step && done < near->length);
	read_unlock(&cache->lock);
	return done;
}

/* Like tgw_buffer_copy(). Sets *@in_far if the error is that buffer's. */
static ssize_t copy_far(struct span *near, const struct tgw_buffer *buffer,
			u64 offset, bool *in_far)
{
	struct tgw_cache *cache = &buffer->space->cache;
	u64 length = min_t(u64, near->length, STACK_PAGES * PAGE_SIZE);
	unsigned long addr = tgw_buffer_seek(buffer, offset, &length), ticket;
	struct span far;
	ssize_t result;

	near->length = length;
	result = copy_cached(near, cache, addr);
	if (result)
		return result;

	ticket = tgw_cache_ticket(cache);
	result = span_pin(&far, buffer, offset, length, !near->window.write);
	*in_far = result;
	if (result)
		return result;
	near->length = far.length;
	result = copy_spans(near, &far.window) ?: -EAGAIN;
	tgw_cache_add(cache, ticket, addr, &far.window);
	span_close(&far);
	return result;
}

/* I/O memory can be copied only to and from the kernel's own. */
static size_t copy_bounced(const struct tgw_buffer *sink,
			   const struct tgw_buffer *source, u64 offset,
			   size_t length, bool *in_source)
{
	void *bounce = kmalloc(BOUNCE_BYTES, GFP_KERNEL | __GFP_NOFAIL);

	length = tgw_buffer_read(source, offset, bounce,
				 min_t(size_t, length, BOUNCE_BYTES));
	*in_source = !length;
	length = tgw_buffer_write(sink, offset, bounce, length);
	kfree(bounce);
	return length;
}

/* Where one of the two is a dma-buf. Returns 0 if a fault is needed. */
static size_t copy_dmabuf(const struct tgw_buffer *sink,
			  const struct tgw_buffer *source, u64 offset,
			  u64 length, bool *in_source)
{
	void *memory = tgw_dmabuf_open(source, offset, &length, false);

	*in_source = !memory;
	if (memory) {
		length = tgw_buffer_write(sink, offset, memory, length);
		tgw_dmabuf_close(source);
		return length;
	}
	memory = tgw_dmabuf_open(sink, offset, &length, true);
	if (memory) {
		length = tgw_buffer_read(source, offset, memory, length);
		tgw_dmabuf_close(sink);
		return length;
	}
	return copy_bounced(sink, source, offset, length, in_source);
}

ssize_t tgw_buffer_copy(const struct tgw_buffer *sink,
			const struct tgw_buffer *source, u64 offset,
			size_t length, bool *in_source)
{
	bool pull = !is_own(source) || is_own(sink), in_far = false;
	struct span near;
	ssize_t result;

	if (unlikely(sink->dmabuf || source->dmabuf))
		return (ssize_t)copy_dmabuf(sink, source, offset, length, in_source) ?:
			       -EAGAIN;
	result = span_open(&near, pull ? sink : source, offset, length, pull);
	if (!result) {
		result = copy_far(&near, pull ? source : sink, offset, &in_far);
		span_close(&near);
	}
	*in_source = in_far == pull;
	return result;
}
