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

int tgw_buffer_set(struct tgw_buffer *buffer, u64 addr, u64 length)
{
	if (!tgw_buffer_in_range(addr, length))
		return -EFAULT;
	buffer->single.addr = addr;
	buffer->single.length = length;
	buffer->length = length;
	return 0;
}

int tgw_buffer_set_vector(struct tgw_buffer *buffer,
			  const struct tgw_segment *shared, unsigned int count)
{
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
		if (!tgw_buffer_in_range(segment->addr, segment->length) ||
		    check_add_overflow(length, segment->length, &length))
			return -EFAULT;
	}
	buffer->length = length;
	return 0;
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

int tgw_buffer_pin(const struct tgw_buffer *buffer, u64 offset, u64 length,
		   bool write, struct tgw_window *window)
{
	unsigned long addr = tgw_buffer_seek(buffer, offset, &length);
	unsigned int flags = FOLL_NOFAULT | (write ? FOLL_WRITE : 0);
	struct mm_struct *mm = buffer->space->mm;
	unsigned long count;
	long pinned = 0;

	window->space = buffer->space;
	window->count = 0;
	window->offset = offset_in_page(addr);
	window->write = write;
	count = min_t(u64, PFN_UP(window->offset + length), window->capacity);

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
	window->length =
		min_t(u64, length, pinned * PAGE_SIZE - window->offset);
	return 0;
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

	for (i = 0; i < window->count; i++) {
		if (!window->write || try_to_dirty(window->pages[i]))
			window->pages[ready++] = window->pages[i];
		else
			unpin_later(window->space, window->pages[i]);
	}
	unpin_user_pages(window->pages, ready);
	window->count = 0;
}
