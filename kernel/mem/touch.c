// SPDX-License-Identifier: GPL-2.0-only
#include <linux/highmem.h>

#include "atomic.h"
#include "buffer.h"
#include "dmabuf.h"
#include "space.h"
#include "touch.h"

/* A process that polls a word must never see half of a put. */
static void put_bytes(void *memory, const void *from, size_t length)
{
	u32 narrow;
	u64 wide;

	if (length == sizeof(wide) && IS_ALIGNED((uintptr_t)memory, length)) {
		memcpy(&wide, from, sizeof(wide));
		WRITE_ONCE(*(u64 *)memory, wide);
	} else if (length == sizeof(narrow) &&
		   IS_ALIGNED((uintptr_t)memory, length)) {
		memcpy(&narrow, from, sizeof(narrow));
		WRITE_ONCE(*(u32 *)memory, narrow);
	} else {
		memcpy(memory, from, length);
	}
}

static void get_bytes(void *to, const void *memory, size_t length)
{
	u32 narrow;
	u64 wide;

	if (length == sizeof(wide) && IS_ALIGNED((uintptr_t)memory, length)) {
		wide = READ_ONCE(*(const u64 *)memory);
		memcpy(to, &wide, sizeof(wide));
	} else if (length == sizeof(narrow) &&
		   IS_ALIGNED((uintptr_t)memory, length)) {
		narrow = READ_ONCE(*(const u32 *)memory);
		memcpy(to, &narrow, sizeof(narrow));
	} else {
		memcpy(to, memory, length);
	}
}

/* Returns the bytes that it has finished. */
static size_t update_words(const struct tgw_touch *touch, void *memory,
			   size_t length)
{
	size_t width = tgw_atomic_width(touch->code), done, at;

	for (done = 0; done < length; done += width) {
		at = touch->done + done;
		if (!tgw_atomic_apply(touch->code, memory + done,
				      touch->in + at,
				      touch->in + touch->length + at,
				      touch->out ? touch->out + at : NULL))
			break;
	}
	return done;
}

/* Goes on for up to @length bytes, at @memory. Returns how many it has done. */
static size_t touch_memory(struct tgw_touch *touch, void *memory, size_t length)
{
	if (touch->atomic)
		return update_words(touch, memory, length);
	if (touch->write)
		put_bytes(memory, touch->in + touch->done, length);
	else
		get_bytes(touch->out + touch->done, memory, length);
	return length;
}

/* Returns whether it has done all that lies in @page. */
static bool touch_page(struct tgw_touch *touch, struct page *page)
{
	size_t offset = offset_in_page(touch->addr + touch->done);
	size_t length =
		min_t(size_t, touch->length - touch->done, PAGE_SIZE - offset);
	void *mapped = kmap_local_page(page);
	size_t done = touch_memory(touch, mapped + offset, length);

	kunmap_local(mapped);
	if (touch->write)
		flush_dcache_page(page);
	touch->done += done;
	/*
	 * Whoever sees a later access, or this one's completion, sees it too. Pairs
	 * with the acquire by which a process reads its flag, counter or ring.
	 */
	smp_mb();
	return done == length;
}

void tgw_touch_dmabuf(const struct tgw_buffer *buffer, struct tgw_touch *touch)
{
	u64 done = touch->done, length = touch->length - done;
	void *memory = tgw_dmabuf_open(buffer, done, &length, touch->write);

	if (memory) {
		touch->done += touch_memory(touch, memory, length);
		tgw_dmabuf_close(buffer);
		return;
	}
	/* The gate was shut, for the region has refused atomics on I/O memory. */
	if (touch->atomic)
		return;
	if (touch->write)
		touch->done += tgw_buffer_write(buffer, done, touch->in + done,
						length);
	else
		touch->done += tgw_buffer_read(buffer, done, touch->out + done,
					       length);
}

bool tgw_touch_cached(struct tgw_space *space, struct tgw_touch *touch)
{
	struct page *page = tgw_cache_find(&space->cache,
					   touch->addr + touch->done,
					   touch->write);

	return page && touch_page(touch, page);
}

/* Caches the page at @addr, and meanwhile does @touch there unless it is NULL. */
static int visit(struct tgw_space *space, unsigned long addr, bool write,
		 struct tgw_touch *touch)
{
	unsigned long ticket = tgw_cache_ticket(&space->cache);
	struct page *page;
	struct tgw_window window = { .pages = &page, .capacity = 1 };
	struct tgw_buffer buffer;
	int err;

	if (addr & TGW_ADDR_DMABUF)
		return -EAGAIN;
	tgw_buffer_init(&buffer, space);
	tgw_buffer_set_within(&buffer, NULL, addr, 1);
	err = tgw_buffer_pin(&buffer, 0, 1, write, &window);
	if (err)
		return err;
	if (touch && !touch_page(touch, page))
		err = -EAGAIN;
	tgw_cache_add(&space->cache, ticket, addr, &window);
	tgw_window_unpin(&window);
	return err;
}

void tgw_touch_prefetch(struct tgw_space *space, const struct tgw_touch *touch)
{
	visit(space, touch->addr, touch->write, NULL);
}

int tgw_touch_run(struct tgw_space *space, struct tgw_touch *touch)
{
	bool cached;
	int err = 0;

	while (!err && touch->done < touch->length) {
		read_lock(&space->cache.lock);
		cached = tgw_touch_cached(space, touch);
		read_unlock(&space->cache.lock);
		if (!cached)
			err = visit(space, touch->addr + touch->done,
				    touch->write, touch);
	}
	return err;
}
