// SPDX-License-Identifier: GPL-2.0-only
/*
 * Copying without page faults. The caller's own memory is reached through its
 * page tables, and anyone else's through pinned pages.
 */
#include <linux/highmem.h>
#include <linux/sched.h>
#include <linux/uaccess.h>

#include "buffer.h"
#include "space.h"

/* Enough for 64 KiB at any alignment. */
#define STACK_PAGES 17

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

/* The page with byte @position of @window. Cuts *@length at the page's end. */
static struct page *window_page(const struct tgw_window *window,
				size_t position, size_t *offset, size_t *length)
{
	position += window->offset;
	*offset = offset_in_page(position);
	*length = min(*length, PAGE_SIZE - *offset);
	return window->pages[position >> PAGE_SHIFT];
}

/* To or from @kernel, as the span was opened. Returns the bytes copied. */
static size_t span_copy(const struct span *span, size_t position, void *kernel,
			size_t length)
{
	size_t done, offset, step, left;
	struct page *page;

	if (span->user) {
		pagefault_disable();
		left = span->window.write ?
			       copy_to_user(span->user + position, kernel,
					    length) :
			       copy_from_user(kernel, span->user + position,
					      length);
		pagefault_enable();
		return length - left;
	}
	for (done = 0; done < length; done += step) {
		step = length - done;
		page = window_page(&span->window, position + done, &offset,
				   &step);
		if (span->window.write)
			memcpy_to_page(page, offset, kernel + done, step);
		else
			memcpy_from_page(kernel + done, page, offset, step);
	}
	return length;
}

static size_t copy_kernel(const struct tgw_buffer *buffer, u64 offset,
			  void *kernel, size_t length, bool write)
{
	size_t done = 0, copied;
	struct span span;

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

/* All of @near, which is no longer than @far. Returns the bytes copied. */
static size_t copy_spans(const struct span *near, const struct tgw_window *far)
{
	size_t done = 0, offset, step, copied;
	struct page *page;
	void *mapped;

	do {
		step = near->length - done;
		page = window_page(far, done, &offset, &step);
		mapped = kmap_local_page(page);
		copied = span_copy(near, done, mapped + offset, step);
		kunmap_local(mapped);
		if (far->write)
			flush_dcache_page(page);
		done += copied;
	} while (copied == step && done < near->length);
	return done;
}

ssize_t tgw_buffer_copy(const struct tgw_buffer *sink,
			const struct tgw_buffer *source, u64 offset,
			size_t length, bool *in_source)
{
	bool pull = !is_own(source) || is_own(sink);
	struct span near, far;
	ssize_t result;

	*in_source = pull;
	result = span_pin(&far, pull ? source : sink, offset, length, !pull);
	if (result)
		return result;

	*in_source = !pull;
	result = span_open(&near, pull ? sink : source, offset, far.length,
			   pull);
	if (!result) {
		result = copy_spans(&near, &far.window) ?: -EAGAIN;
		span_close(&near);
	}
	span_close(&far);
	return result;
}
