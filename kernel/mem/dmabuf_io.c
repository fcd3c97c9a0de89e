// SPDX-License-Identifier: GPL-2.0-only
/*
 * Moving bytes in and out of a dma-buf.
 *
 * Each buffer makes one access to it. Until that has begun, every attempt fails
 * as for a missing page, and the "fault" begins it. It ends, again in the worker,
 * between the buffer's last use and its operation's completion.
 */
#include <linux/dma-resv.h>
#include <linux/highmem.h>

#include "dmabuf.h"
#include "nic.h"
#include "space.h"

/* I/O memory is slow to copy, and a link waits meanwhile. */
#define IOMEM_WINDOW_PAGES DIV_ROUND_UP(SZ_32K, PAGE_SIZE)

static enum tgw_access access_of(const struct tgw_buffer *buffer)
{
	/* Pairs with the release in tgw_dmabuf_begin(). */
	return smp_load_acquire(&buffer->access);
}

static enum tgw_access cpu_access(bool write)
{
	return write ? TGW_ACCESS_CPU_WRITE : TGW_ACCESS_CPU_READ;
}

static bool is_cpu(enum tgw_access access)
{
	return access == TGW_ACCESS_CPU_READ || access == TGW_ACCESS_CPU_WRITE;
}

/* A write keeps the bytes around it, so it reads too. */
static enum dma_data_direction direction_of(enum tgw_access access)
{
	return access == TGW_ACCESS_CPU_WRITE ? DMA_BIDIRECTIONAL :
						DMA_FROM_DEVICE;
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
	enum tgw_access access = cpu_access(write);
	long err;

	if (write && !dmabuf->writable)
		return -EFAULT;
	if (is_cpu(buffer->access))
		return buffer->access == access ? 0 : -EFAULT;
	if (tgw_nic_addresses(nic, dmabuf))
		access = TGW_ACCESS_NIC;
	else if (iosys_map_is_null(&dmabuf->map))
		return -EFAULT;

	/* For a late fence. Beginning waits only after it has called the exporter. */
	err = dma_resv_wait_timeout(dmabuf->buf->resv, dma_resv_usage_rw(write),
				    true, MAX_SCHEDULE_TIMEOUT);
	if (err < 0)
		return fault_error(err);
	if (is_cpu(access)) {
		err = dma_buf_begin_cpu_access(dmabuf->buf,
					       direction_of(access));
		if (err)
			return fault_error(err);
	}
	/* Whoever sees this also sees what the exporter has done. */
	smp_store_release(&buffer->access, access);
	return 0;
}

static void end_work(struct kthread_work *work)
{
	struct tgw_fault *fault = container_of(work, struct tgw_fault, work);
	struct tgw_buffer *buffer = fault->buffer;
	struct tgw_bulk *bulk = container_of(buffer, struct tgw_bulk, buffer);
	TGW_DEFINE_BATCH(batch);
	int err;

	err = dma_buf_end_cpu_access(buffer->dmabuf->buf,
				     direction_of(buffer->access));
	/* What was read has gone on its way, and is none the worse. */
	if (buffer->access == TGW_ACCESS_CPU_WRITE)
		tgw_bulk_fail(bulk, fault_error(err));
	buffer->access = TGW_ACCESS_NONE;
	tgw_bulk_put(bulk, &batch);
	tgw_batch_run(&batch);
}

bool tgw_bulk_leave_dmabuf(struct tgw_bulk *bulk, struct tgw_fault *fault)
{
	struct tgw_buffer *buffer = &bulk->buffer;

	if (!is_cpu(buffer->access)) {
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

void *tgw_dmabuf_memory(const struct tgw_buffer *buffer, u64 offset,
			u64 *length, bool write)
{
	if (!buffer->dmabuf || !tgw_dmabuf_is_plain(buffer->dmabuf) ||
	    access_of(buffer) != cpu_access(write))
		return NULL;
	return map_at(buffer, offset, length).vaddr;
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

	if (access_of(buffer) != cpu_access(write))
		return 0;
	for (done = 0; done < length; done += step) {
		step = length - done;
		map = map_at(buffer, offset + done, &step);
		copy_map(&map, 0, kernel + done, step, write);
	}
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
	enum tgw_access access = access_of(buffer);
	const dma_addr_t *addresses;

	if (access == cpu_access(write)) {
		if (dmabuf->map.is_iomem)
			count = min_t(unsigned int, count, IOMEM_WINDOW_PAGES);
		alloc_bounce(window, count);
		tgw_window_cut(window, length);
		window->home = map_at(buffer, offset, &length);
		if (!write)
			copy_bounce(window, window->length);
		return 0;
	}
	addresses = tgw_nic_addresses(window->nic, dmabuf);
	if (access != TGW_ACCESS_NIC || !addresses)
		return -EAGAIN;
	window->addresses =
		addresses + PFN_DOWN(start) - PFN_DOWN(dmabuf->offset);
	window->count = count;
	tgw_window_cut(window, length);
	return 0;
}

void tgw_dmabuf_unpin(struct tgw_window *window)
{
	if (!window->addresses) {
		if (window->write)
			copy_bounce(window, window->filled);
		while (window->count)
			put_page(window->pages[--window->count]);
	}
	window->count = 0;
	window->addresses = NULL;
	window->home = (struct iosys_map){};
}
