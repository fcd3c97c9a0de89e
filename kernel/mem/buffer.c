// SPDX-License-Identifier: GPL-2.0-only
/*
 * Describing a process's buffer, and pinning parts of it.
 */
#include <linux/mm.h>
#include <linux/overflow.h>
#include <linux/pagemap.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "buffer.h"
#include "dmabuf.h"
#include "space.h"

bool tgw_buffer_in_range(u64 addr, u64 length)
{
	u64 end;

	if (!length)
		return true;
	return addr && !check_add_overflow(addr, length, &end) &&
	       end <= S64_MAX && access_ok(u64_to_user_ptr(addr), length);
}

void tgw_buffer_init(struct tgw_buffer *buffer, struct tgw_space *space)
{
	*buffer = (struct tgw_buffer){
		.space = space,
		.segments = &buffer->single,
		.count = 1,
	};
}

static void set_dmabuf(struct tgw_buffer *buffer, struct tgw_dmabuf *dmabuf)
{
	buffer->dmabuf = dmabuf;
	if (unlikely(dmabuf))
		kref_get(&dmabuf->ref);
}

void tgw_buffer_set_within(struct tgw_buffer *buffer, struct tgw_dmabuf *dmabuf,
			   u64 addr, u64 length)
{
	set_dmabuf(buffer, dmabuf);
	buffer->single.addr = addr;
	buffer->single.length = length;
	buffer->length = length;
}

struct tgw_dmabuf *tgw_buffer_locate(struct tgw_space *space, u64 addr,
				     u64 length)
{
	if (likely(tgw_buffer_in_range(addr, length)))
		return NULL;
	return tgw_dmabuf_find(space, addr, length) ?: ERR_PTR(-EFAULT);
}

int tgw_buffer_set(struct tgw_buffer *buffer, u64 addr, u64 length)
{
	struct tgw_dmabuf *dmabuf =
		tgw_buffer_locate(buffer->space, addr, length);

	if (IS_ERR(dmabuf))
		return PTR_ERR(dmabuf);
	tgw_buffer_set_within(buffer, dmabuf, addr, length);
	return 0;
}

int tgw_buffer_set_vector(struct tgw_buffer *buffer,
			  const struct tgw_segment *shared, unsigned int count)
{
	struct tgw_dmabuf *dmabuf = NULL, *found;
	struct tgw_segment *segment;
	u64 length = 0;

	if (!count)
		return 0;
	segment = kmemdup(shared, array_size(count, sizeof(*shared)), TGW_GFP);
	if (!segment)
		return -ENOMEM;
	buffer->segments = segment;
	buffer->count = count;

	for (; count--; segment++) {
		if (!segment->length)
			continue;
		found = tgw_buffer_locate(buffer->space, segment->addr,
					  segment->length);
		if (IS_ERR(found))
			return PTR_ERR(found);
		/* A buffer makes one access, to one dma-buf. */
		if (length && found != dmabuf)
			return -EINVAL;
		dmabuf = found;
		if (check_add_overflow(length, segment->length, &length))
			return -EFAULT;
	}
	set_dmabuf(buffer, dmabuf);
	buffer->length = length;
	return 0;
}

bool tgw_buffer_is_read_only(const struct tgw_buffer *buffer)
{
	return buffer->dmabuf && !buffer->dmabuf->writable;
}

void tgw_buffer_destroy(struct tgw_buffer *buffer)
{
	if (buffer->segments != &buffer->single)
		kfree(buffer->segments);
}

unsigned long tgw_buffer_seek(const struct tgw_buffer *buffer, u64 offset,
			      u64 *length)
{
	const struct tgw_segment *segment = buffer->segments;
	const struct tgw_segment *last = segment + buffer->count - 1;

	while (segment < last && offset >= segment->length)
		offset -= segment++->length;
	*length = min(*length, segment->length - offset);
	return segment->addr + offset;
}

unsigned int tgw_window_start(struct tgw_window *window,
			      const struct tgw_buffer *buffer, u64 addr,
			      u64 length, bool write)
{
	window->space = buffer->space;
	window->count = 0;
	window->offset = offset_in_page(addr);
	window->write = write;
	window->addresses = NULL;
	window->home = (struct iosys_map){};
	window->filled = 0;
	return min_t(u64, PFN_UP(window->offset + length), window->capacity);
}

void tgw_window_cut(struct tgw_window *window, u64 length)
{
	window->length =
		min_t(u64, length, window->count * PAGE_SIZE - window->offset);
}

static int pin_pages(const struct tgw_buffer *buffer, u64 offset, u64 length,
		     bool write, struct tgw_window *window)
{
	unsigned long addr = tgw_buffer_seek(buffer, offset, &length);
	unsigned int count =
		tgw_window_start(window, buffer, addr, length, write);
	unsigned int flags = FOLL_NOFAULT | (write ? FOLL_WRITE : 0);
	struct mm_struct *mm = buffer->space->mm;
	long pinned = 0;

	count = tgw_user_pin_room(buffer->space->user, write, count);
	if (!mmget_not_zero(mm))
		return -ESRCH;
	if (mmap_read_trylock(mm)) {
		pinned = pin_user_pages_remote(mm, addr & PAGE_MASK, count,
					       flags, window->pages, NULL);
		mmap_read_unlock(mm);
	}
	/* The last reference tears the address space down, which can block. */
	mmput_async(mm);
	if (pinned <= 0)
		return -EAGAIN;

	window->count = pinned;
	tgw_user_count_pins(buffer->space->user, write, pinned);
	tgw_window_cut(window, length);
	return 0;
}

int tgw_buffer_pin(const struct tgw_buffer *buffer, u64 offset, u64 length,
		   bool write, struct tgw_window *window)
{
	if (unlikely(buffer->dmabuf))
		return tgw_dmabuf_pin(buffer, offset, length, write, window);
	return pin_pages(buffer, offset, length, write, window);
}

struct late_unpin {
	struct kthread_work work;
	struct page *page;
};

static void late_unpin_work(struct kthread_work *work)
{
	struct late_unpin *late = container_of(work, struct late_unpin, work);

	unpin_user_pages_dirty_lock(&late->page, 1, true);
	kfree(late);
}

/* The owner's file system may keep a page locked for ever. */
static bool try_to_dirty(struct page *page)
{
	struct folio *folio = page_folio(page);

	if (folio_test_dirty(folio))
		return true;
	if (!folio_trylock(folio))
		return false;
	folio_mark_dirty(folio);
	folio_unlock(folio);
	return true;
}

static void unpin_later(struct tgw_space *space, struct page *page)
{
	struct late_unpin *late =
		kmalloc(sizeof(*late), GFP_KERNEL | __GFP_NOFAIL);

	late->page = page;
	kthread_init_work(&late->work, late_unpin_work);
	/* Even a stopped space has its worker, while a buffer of it is in use. */
	kthread_queue_work(space->worker, &late->work);
}

void tgw_window_unpin(struct tgw_window *window)
{
	unsigned int i, ready = 0;

	if (unlikely(window->addresses || iosys_map_is_set(&window->home))) {
		tgw_dmabuf_unpin(window);
		return;
	}
	if (!window->count)
		return;
	tgw_user_count_pins(window->space->user, window->write, -window->count);
	for (i = 0; i < window->count; i++) {
		if (!window->write || try_to_dirty(window->pages[i]))
			window->pages[ready++] = window->pages[i];
		else
			unpin_later(window->space, window->pages[i]);
	}
	unpin_user_pages(window->pages, ready);
	window->count = 0;
}
