// SPDX-License-Identifier: GPL-2.0-only
/*
 * Moving bytes in and out of a dma-buf.
 *
 * Until a buffer has been let in, every attempt fails as for a missing page, and
 * the "fault" lets it in. So does an attempt that finds the gate shut. A buffer
 * leaves, again in the worker, between its last use and its operation's completion.
 */
#include <linux/dma-resv.h>
#include <linux/highmem.h>

#include "dmabuf.h"
#include "gate.h"
#include "nic.h"
#include "space.h"

/* I/O memory is slow to copy, and a link waits meanwhile. */
#define IOMEM_WINDOW_PAGES DIV_ROUND_UP(SZ_32K, PAGE_SIZE)

static enum tgw_access access_of(const struct tgw_buffer *buffer)
{
	/* Pairs with the release in tgw_dmabuf_begin(). */
	return smp_load_acquire(&buffer->access);
}

static bool try_hold(const struct tgw_buffer *buffer, bool write)
{
	return access_of(buffer) == tgw_cpu_access(write) &&
	       tgw_gate_try_hold(buffer->dmabuf->gate, write);
}

/* As for a page, any failure but that of memory is the address's. */
static int fault_error(long err)
{
	return !err || err == -ENOMEM ? err : -EFAULT;
}

int tgw_dmabuf_begin(struct tgw_buffer *buffer, bool write,
		     const struct tgw_nic *nic)
{
	struct tgw_dmabuf *dmabuf = buffer->dmabuf;
	enum tgw_access access = tgw_cpu_access(write);
	int err;

	if (write && !dmabuf->writable)
		return -EFAULT;
	if (tgw_access_is_cpu(buffer->access)) {
		if (buffer->access != access)
			return -EFAULT;
	} else if (tgw_nic_addresses(nic, dmabuf)) {
		access = TGW_ACCESS_NIC;
	} else if (iosys_map_is_null(&dmabuf->map)) {
		return -EFAULT;
	}

	err = tgw_access_is_cpu(access) ? tgw_gate_enter(buffer, write) :
					  tgw_fences_wait(dmabuf->buf, write);
	if (err)
		return fault_error(err);
	/* Pairs with access_of(), which then sees what the exporter has done. */
	smp_store_release(&buffer->access, access);
	return 0;
}

static void end_work(struct kthread_work *work)
{
	struct tgw_fault *fault = container_of(work, struct tgw_fault, work);
	struct tgw_buffer *buffer = fault->buffer;
	struct tgw_bulk *bulk = container_of(buffer, struct tgw_bulk, buffer);
	TGW_DEFINE_BATCH(batch);

	tgw_bulk_fail(bulk, tgw_gate_leave(buffer));
	buffer->access = TGW_ACCESS_NONE;
	tgw_bulk_put(bulk, &batch);
	tgw_batch_run(&batch);
}

bool tgw_bulk_leave_dmabuf(struct tgw_bulk *bulk, struct tgw_fault *fault)
{
	struct tgw_buffer *buffer = &bulk->buffer;

	if (!tgw_access_is_cpu(buffer->access)) {
		tgw_dmabuf_put(buffer->dmabuf);
		buffer->dmabuf = NULL;
		return true;
	}
	refcount_set(&bulk->users, 1);
	fault->buffer = buffer;
	kthread_init_work(&fault->work, end_work);
	/* Even a stopped space has its worker, while a buffer of it is in use. */
	kthread_queue_work(buffer->space->worker, &fault->work);
	return false;
}

/* Byte @offset for the CPU. Cuts *@length at the end of its segment. */
static struct iosys_map map_at(const struct tgw_buffer *buffer, u64 offset,
			       u64 *length)
{
	struct iosys_map map = buffer->dmabuf->map;

	iosys_map_incr(&map, tgw_dmabuf_offset(tgw_buffer_seek(buffer, offset,
							       length)));
	return map;
}

void *tgw_dmabuf_open(const struct tgw_buffer *buffer, u64 offset, u64 *length,
		      bool write)
{
	if (!buffer->dmabuf || !tgw_dmabuf_is_plain(buffer->dmabuf) ||
	    !try_hold(buffer, write))
		return NULL;
	return map_at(buffer, offset, length).vaddr;
}

void tgw_dmabuf_close(const struct tgw_buffer *buffer)
{
	tgw_gate_unhold(buffer->dmabuf->gate);
}

static void copy_map(struct iosys_map *map, size_t offset, void *kernel,
		     size_t length, bool write)
{
	if (write)
		iosys_map_memcpy_to(map, offset, kernel, length);
	else
		iosys_map_memcpy_from(kernel, map, offset, length);
}

size_t tgw_dmabuf_copy(const struct tgw_buffer *buffer, u64 offset,
		       void *kernel, size_t length, bool write)
{
	struct iosys_map map;
	u64 done, step;

	if (!try_hold(buffer, write))
		return 0;
	for (done = 0; done < length; done += step) {
		step = length - done;
		map = map_at(buffer, offset + done, &step);
		copy_map(&map, 0, kernel + done, step, write);
	}
	tgw_dmabuf_close(buffer);
	return length;
}

/* Between the first @length bytes of the bounce pages and the dma-buf. */
static void copy_bounce(struct tgw_window *window, size_t length)
{
	size_t done, offset, step;
	void *mapped;

	for (done = 0; done < length; done += step) {
		step = length - done;
		mapped = kmap_local_page(tgw_window_page(window, done, &offset,
							 &step));
		copy_map(&window->home, done, mapped + offset, step,
			 window->write);
		kunmap_local(mapped);
	}
}

/*
 * An importer may not touch the exporter's pages, if it has any. So others get
 * pages of ours, blank in case they write less than they say.
 */
static void alloc_bounce(struct tgw_window *window, unsigned int count)
{
	gfp_t gfp = GFP_KERNEL | (window->write ? __GFP_ZERO : 0);
	struct page *page = alloc_page(gfp | __GFP_NOFAIL);

	do {
		window->pages[window->count++] = page;
		if (window->count == count)
			break;
		page = alloc_page(gfp | __GFP_NORETRY | __GFP_NOWARN);
	} while (page);
}

int tgw_dmabuf_pin(const struct tgw_buffer *buffer, u64 offset, u64 length,
		   bool write, struct tgw_window *window)
{
	u64 start = tgw_dmabuf_offset(tgw_buffer_seek(buffer, offset, &length));
	unsigned int count =
		tgw_window_start(window, buffer, start, length, write);
	struct tgw_dmabuf *dmabuf = buffer->dmabuf;
	const dma_addr_t *addresses;

	if (try_hold(buffer, write)) {
		if (dmabuf->map.is_iomem)
			count = min_t(unsigned int, count, IOMEM_WINDOW_PAGES);
		alloc_bounce(window, count);
		tgw_window_cut(window, length);
		window->home = map_at(buffer, offset, &length);
		window->gate = dmabuf->gate;
		if (!write)
			copy_bounce(window, window->length);
		tgw_dmabuf_close(buffer);
		return 0;
	}
	addresses = tgw_nic_addresses(window->nic, dmabuf);
	if (access_of(buffer) != TGW_ACCESS_NIC || !addresses)
		return -EAGAIN;
	window->addresses =
		addresses + PFN_DOWN(start) - PFN_DOWN(dmabuf->offset);
	window->count = count;
	tgw_window_cut(window, length);
	return 0;
}

bool tgw_window_store(struct tgw_window *window)
{
	if (iosys_map_is_null(&window->home) || !window->filled)
		return true;
	if (!tgw_gate_try_hold(window->gate, true))
		return false;
	copy_bounce(window, window->filled);
	tgw_gate_unhold(window->gate);
	return true;
}

void tgw_dmabuf_unpin(struct tgw_window *window)
{
	while (!window->addresses && window->count)
		put_page(window->pages[--window->count]);
	window->count = 0;
	window->addresses = NULL;
	window->home = (struct iosys_map){};
}
