// SPDX-License-Identifier: GPL-2.0-only
/*
 * Importing a dma-buf, and the addresses that stand for it.
 */
#include <linux/dma-resv.h>
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "dmabuf.h"
#include "gate.h"
#include "nic.h"
#include "space.h"

#define DMABUFS_MAX 4096
/* Bit 62 stays clear, so that no kernel pointer is taken for a dma-buf. */
#define NUMBERS XA_LIMIT(0, BIT(62 - TGW_DMABUF_OFFSET_BITS) - 1)

/* MODULE_IMPORT_NS() takes a string in some kernels, and a word in others. */
MODULE_INFO(import_ns, "DMA_BUF");

/* Pinned memory does not move. */
static void ignore_move(struct dma_buf_attachment *hold)
{
}

static const struct dma_buf_attach_ops pinned_ops = {
	.allow_peer2peer = true,
	.move_notify = ignore_move,
};

struct dma_buf_attachment *tgw_dmabuf_hold(struct dma_buf *buf,
					   struct device *device, bool dynamic)
{
	struct dma_buf_attachment *hold;
	int err;

	if (!dynamic)
		return dma_buf_attach(buf, device);
	hold = dma_buf_dynamic_attach(buf, device, &pinned_ops, NULL);
	if (IS_ERR(hold))
		return hold;
	dma_resv_lock(buf->resv, NULL);
	err = dma_buf_pin(hold);
	dma_resv_unlock(buf->resv);
	if (!err)
		return hold;
	dma_buf_detach(buf, hold);
	return ERR_PTR(err);
}

void tgw_dmabuf_unhold(struct dma_buf_attachment *hold)
{
	struct dma_buf *buf = hold->dmabuf;

	if (hold->importer_ops) {
		dma_resv_lock(buf->resv, NULL);
		dma_buf_unpin(hold);
		dma_resv_unlock(buf->resv);
	}
	dma_buf_detach(buf, hold);
}

int tgw_dmabuf_sort_error(int err)
{
	if (err == -ERESTARTSYS || err == -EINTR)
		return -EINTR;
	return err == -ENOMEM ? err : 0;
}

/*
 * dma_buf_vmap() warns if the exporter refuses, which any user could arrange and
 * panic_on_warn makes fatal. So ask the exporter first, as that function would.
 */
static int try_vmap(struct dma_buf *buf)
{
	struct iosys_map map = {};
	int err = 0;

	tgw_lock_vmap(buf);
	if (!buf->vmapping_counter) {
		err = buf->ops->vmap(buf, &map);
		if (!err && buf->ops->vunmap)
			buf->ops->vunmap(buf, &map);
	}
	tgw_unlock_vmap(buf);
	return err;
}

static int map_for_cpu(struct tgw_dmabuf *dmabuf, struct device *importer)
{
	struct dma_buf *buf = dmabuf->buf;
	struct dma_buf_attachment *hold;
	int err;

	if (!buf->ops->vmap)
		return 0;
	/* Attaching in another manner than the exporter's would map for DMA. */
	hold = tgw_dmabuf_hold(buf, importer, buf->ops->pin);
	if (IS_ERR(hold))
		return tgw_dmabuf_sort_error(PTR_ERR(hold));
	err = try_vmap(buf) ?: dma_buf_vmap_unlocked(buf, &dmabuf->map);
	if (err) {
		tgw_dmabuf_unhold(hold);
		return tgw_dmabuf_sort_error(err);
	}
	dmabuf->hold = hold;
	get_device(importer);
	return 0;
}

static void unmap_for_cpu(struct tgw_dmabuf *dmabuf)
{
	struct device *importer = dmabuf->hold->dev;

	dma_buf_vunmap_unlocked(dmabuf->buf, &dmabuf->map);
	tgw_dmabuf_unhold(dmabuf->hold);
	put_device(importer);
}

static void destroy(struct tgw_dmabuf *dmabuf)
{
	tgw_nics_unmap(dmabuf);
	if (dmabuf->hold)
		unmap_for_cpu(dmabuf);
	if (dmabuf->gate)
		tgw_gate_put(dmabuf->gate);
	dma_buf_put(dmabuf->buf);
	kfree(dmabuf);
}

static void release_work(struct kthread_work *work)
{
	destroy(container_of(work, struct tgw_dmabuf, release));
}

static void release(struct kref *ref)
{
	struct tgw_dmabuf *dmabuf = container_of(ref, struct tgw_dmabuf, ref);

	kthread_queue_work(dmabuf->space->worker, &dmabuf->release);
}

void tgw_dmabuf_put(struct tgw_dmabuf *dmabuf)
{
	kref_put(&dmabuf->ref, release);
}

static int check(const struct tgw_dmabuf *dmabuf)
{
	fmode_t needed = FMODE_READ | (dmabuf->writable ? FMODE_WRITE : 0);
	u64 size = min_t(u64, dmabuf->buf->size, TGW_DMABUF_OFFSET_MASK);

	if (!dmabuf->length || dmabuf->offset > size ||
	    dmabuf->length > size - dmabuf->offset)
		return -ERANGE;
	return needed & ~dmabuf->buf->file->f_mode ? -EACCES : 0;
}

static int map(struct tgw_dmabuf *dmabuf, struct device *importer, u32 flags)
{
	int err;

	dmabuf->gate = tgw_gate_get(dmabuf->buf);
	if (!dmabuf->gate)
		return -ENOMEM;
	err = map_for_cpu(dmabuf, importer);
	if (err)
		return err;
	if (!dmabuf->hold && !(flags & TGW_DMABUF_ALLOW_NO_CPU))
		return -EOPNOTSUPP;
	err = tgw_nics_map(dmabuf);
	if (err == -EINTR || (err && !dmabuf->hold))
		return err;
	return dmabuf->hold || !list_empty(&dmabuf->mappings) ? 0 : -EOPNOTSUPP;
}

struct tgw_dmabuf *tgw_dmabuf_import(struct tgw_space *space,
				     struct device *importer,
				     struct dma_buf *buf,
				     const struct tgw_dmabuf_call *call)
{
	struct tgw_dmabuf *dmabuf = kzalloc(sizeof(*dmabuf), TGW_GFP);
	int err;

	if (!dmabuf)
		return ERR_PTR(-ENOMEM);
	get_dma_buf(buf);
	kref_init(&dmabuf->ref);
	kthread_init_work(&dmabuf->release, release_work);
	INIT_LIST_HEAD(&dmabuf->mappings);
	dmabuf->space = space;
	dmabuf->buf = buf;
	dmabuf->offset = call->offset;
	dmabuf->length = call->length;
	dmabuf->writable = !(call->flags & TGW_DMABUF_READ_ONLY);

	err = check(dmabuf) ?: map(dmabuf, importer, call->flags);
	if (!err)
		return dmabuf;
	destroy(dmabuf);
	return ERR_PTR(err);
}

static unsigned long number_of(u64 addr)
{
	return (addr ^ TGW_ADDR_DMABUF) >> TGW_DMABUF_OFFSET_BITS;
}

int tgw_dmabuf_add(struct tgw_dmabuf *dmabuf, u64 *addr)
{
	struct tgw_dmabufs *table = &dmabuf->space->dmabufs;
	u32 number;

	if (table->count == DMABUFS_MAX)
		return -ENOSPC;
	/* A stale address, or another endpoint's, should name nothing. */
	if (!table->next)
		table->next = get_random_u32() & NUMBERS.max;
	if (xa_alloc_cyclic(&table->by_number, &number, dmabuf, NUMBERS,
			    &table->next, TGW_GFP) < 0)
		return -ENOMEM;
	table->count++;
	kref_get(&dmabuf->ref);
	*addr = TGW_ADDR_DMABUF | (u64)number << TGW_DMABUF_OFFSET_BITS |
		dmabuf->offset;
	return 0;
}

struct tgw_dmabuf *tgw_dmabuf_find(struct tgw_space *space, u64 addr,
				   u64 length)
{
	struct tgw_dmabuf *dmabuf =
		xa_load(&space->dmabufs.by_number, number_of(addr));
	u64 start;

	if (!dmabuf)
		return NULL;
	/* An address before the range wraps around. */
	start = tgw_dmabuf_offset(addr) - dmabuf->offset;
	if (start > dmabuf->length || length > dmabuf->length - start)
		return NULL;
	return dmabuf;
}

static void remove_number(struct tgw_dmabufs *table, unsigned long number)
{
	tgw_dmabuf_put(xa_erase(&table->by_number, number));
	table->count--;
}

int tgw_dmabuf_remove(struct tgw_space *space, u64 addr)
{
	struct tgw_dmabuf *dmabuf = tgw_dmabuf_find(space, addr, 0);

	if (!dmabuf || tgw_dmabuf_offset(addr) != dmabuf->offset)
		return -EFAULT;
	remove_number(&space->dmabufs, number_of(addr));
	return 0;
}

void tgw_dmabuf_remove_all(struct tgw_space *space)
{
	struct tgw_dmabuf *dmabuf;
	unsigned long number;

	xa_for_each(&space->dmabufs.by_number, number, dmabuf)
		remove_number(&space->dmabufs, number);
}
