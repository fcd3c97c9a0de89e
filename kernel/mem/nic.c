// SPDX-License-Identifier: GPL-2.0-only
#include <linux/device.h>
#include <linux/dma-resv.h>
#include <linux/slab.h>

#include "dmabuf.h"
#include "nic.h"
#include "space.h"

/*
 * With no @users it is dying. It stays on the list until it has no @guests either,
 * who are attaches and detaches that are calling an exporter for it.
 */
struct tgw_nic {
	struct list_head node;
	struct device *device;
	unsigned int users;
	unsigned int guests;
	struct list_head mappings;
};

/* Goes with its NIC or with its dma-buf, and may outlive the latter for a moment. */
struct mapping {
	struct list_head in_nic;
	struct list_head in_dmabuf;
	struct tgw_nic *nic;
	struct dma_buf_attachment *hold;
	struct sg_table *table;
	void *deposit; /* see pay_for_table() */
	enum dma_data_direction direction;
	dma_addr_t addresses[];
};

/* Guards the list of NICs, their counts, and all lists of mappings. Innermost. */
static DEFINE_SPINLOCK(lock);
static LIST_HEAD(nics);
static DECLARE_WAIT_QUEUE_HEAD(guest_left);

static void unmap(struct mapping *mapping)
{
	struct dma_buf *buf = mapping->hold->dmabuf;

	if (!IS_ERR(mapping->table)) {
		dma_resv_lock(buf->resv, NULL);
		dma_buf_unmap_attachment(mapping->hold, mapping->table,
					 mapping->direction);
		dma_resv_unlock(buf->resv);
	}
	tgw_dmabuf_unhold(mapping->hold);
	dma_buf_put(buf);
	kvfree(mapping->deposit);
	kvfree(mapping);
}

static void unlist(struct mapping *mapping, struct list_head *doomed)
{
	lockdep_assert_held(&lock);
	list_del(&mapping->in_dmabuf);
	list_move(&mapping->in_nic, doomed);
}

static void leave(struct tgw_nic *nic)
{
	if (!nic)
		return;
	spin_lock(&lock);
	nic->guests--;
	spin_unlock(&lock);
	wake_up_all(&guest_left);
}

struct tgw_nic *tgw_nic_get(struct device *device)
{
	struct tgw_nic *nic, *fresh = kzalloc(sizeof(*fresh), GFP_KERNEL);

	if (!fresh)
		return NULL;
	spin_lock(&lock);
	list_for_each_entry(nic, &nics, node)
		if (nic->device == device && nic->users)
			goto found;
	nic = fresh;
	fresh = NULL;
	nic->device = get_device(device);
	INIT_LIST_HEAD(&nic->mappings);
	list_add_tail(&nic->node, &nics);
found:
	nic->users++;
	spin_unlock(&lock);
	kfree(fresh);
	return nic;
}

/* Takes a dying NIC off the list, and its mappings to @doomed, if it has no guests. */
static bool try_to_retire(struct tgw_nic *nic, struct list_head *doomed)
{
	struct mapping *mapping, *next;
	bool alone;

	spin_lock(&lock);
	alone = !nic->guests;
	if (alone) {
		list_del(&nic->node);
		list_for_each_entry_safe(mapping, next, &nic->mappings, in_nic)
			unlist(mapping, doomed);
	}
	spin_unlock(&lock);
	return alone;
}

void tgw_nic_put(struct tgw_nic *nic)
{
	struct mapping *mapping, *next;
	LIST_HEAD(doomed);
	bool last;

	if (!nic)
		return;
	spin_lock(&lock);
	last = !--nic->users;
	spin_unlock(&lock);
	if (!last)
		return;

	/* The driver may go once we return, and no mapping may outlive that. */
	wait_event(guest_left, try_to_retire(nic, &doomed));
	list_for_each_entry_safe(mapping, next, &doomed, in_nic)
		unmap(mapping);
	put_device(nic->device);
	kfree(nic);
}

/* Visits the live NIC after @nic, or the first after NULL, and leaves @nic. */
static struct tgw_nic *next_nic(struct tgw_nic *nic)
{
	struct tgw_nic *next = list_prepare_entry(nic, &nics, node),
		       *found = NULL;

	spin_lock(&lock);
	list_for_each_entry_continue(next, &nics, node) {
		if (next->users) {
			found = next;
			found->guests++;
			break;
		}
	}
	spin_unlock(&lock);
	leave(nic);
	return found;
}

/* Exporters map whole pages, but a wrong address would be the NIC's to find. */
static int list_pages(struct mapping *mapping, u64 first, u64 count)
{
	struct scatterlist *entry;
	u64 page = 0, done = 0, at;
	unsigned int i;

	for_each_sgtable_dma_sg(mapping->table, entry, i) {
		if (!PAGE_ALIGNED(sg_dma_address(entry) | sg_dma_len(entry)))
			break;
		for (at = 0; at < sg_dma_len(entry); at += PAGE_SIZE) {
			if (page++ < first)
				continue;
			mapping->addresses[done] = sg_dma_address(entry) + at;
			if (++done == count)
				return 0;
		}
	}
	return -EINVAL;
}

/*
 * The exporter's table covers the whole dma-buf, however short the range, and is
 * charged to nobody. A module can charge only what it allocates: as much again.
 */
static int pay_for_table(struct mapping *mapping)
{
	mapping->deposit = kvmalloc_array(mapping->table->orig_nents,
					  sizeof(struct scatterlist), TGW_GFP);
	return mapping->deposit ? 0 : -ENOMEM;
}

static int map(struct tgw_nic *nic, struct tgw_dmabuf *dmabuf)
{
	u64 first = PFN_DOWN(dmabuf->offset);
	u64 count = PFN_UP(dmabuf->offset + dmabuf->length) - first;
	struct dma_buf *buf = dmabuf->buf;
	struct mapping *mapping;
	int err;

	/* A device without DMA is a test's, and takes what only those export. */
	if (IS_ENABLED(CONFIG_TAGWIRE_TEST_HOOKS) && !nic->device->dma_mask &&
	    !strstarts(buf->exp_name, KBUILD_MODNAME))
		return -EOPNOTSUPP;
	mapping = kvmalloc(struct_size(mapping, addresses, count), TGW_GFP);
	if (!mapping)
		return -ENOMEM;
	mapping->hold = tgw_dmabuf_hold(buf, nic->device, true);
	err = PTR_ERR_OR_ZERO(mapping->hold);
	if (err) {
		kvfree(mapping);
		return err;
	}
	get_dma_buf(buf);
	mapping->nic = nic;
	mapping->deposit = NULL;
	mapping->direction = dmabuf->writable ? DMA_BIDIRECTIONAL :
						DMA_TO_DEVICE;
	/* The memory may still be on its way there; each access waits for that. */
	dma_resv_lock(buf->resv, NULL);
	mapping->table =
		dma_buf_map_attachment(mapping->hold, mapping->direction);
	dma_resv_unlock(buf->resv);
	err = PTR_ERR_OR_ZERO(mapping->table);
	if (!err)
		err = pay_for_table(mapping) ?:
					       list_pages(mapping, first, count);
	if (err) {
		unmap(mapping);
		return err;
	}

	spin_lock(&lock);
	list_add(&mapping->in_nic, &nic->mappings);
	list_add(&mapping->in_dmabuf, &dmabuf->mappings);
	spin_unlock(&lock);
	return 0;
}

int tgw_nics_map(struct tgw_dmabuf *dmabuf)
{
	struct tgw_nic *nic = NULL;
	int err = 0;

	while (!err && (nic = next_nic(nic)))
		err = tgw_dmabuf_sort_error(map(nic, dmabuf));
	leave(nic);
	return err;
}

void tgw_nics_unmap(struct tgw_dmabuf *dmabuf)
{
	struct mapping *mapping, *next;
	LIST_HEAD(doomed);

	spin_lock(&lock);
	list_for_each_entry_safe(mapping, next, &dmabuf->mappings, in_dmabuf) {
		mapping->nic->guests++;
		unlist(mapping, &doomed);
	}
	spin_unlock(&lock);
	list_for_each_entry_safe(mapping, next, &doomed, in_nic) {
		struct tgw_nic *nic = mapping->nic;

		unmap(mapping);
		leave(nic);
	}
}

const dma_addr_t *tgw_nic_addresses(const struct tgw_nic *nic,
				    const struct tgw_dmabuf *dmabuf)
{
	const dma_addr_t *addresses = NULL;
	const struct mapping *mapping;

	if (!nic)
		return NULL;
	spin_lock(&lock);
	list_for_each_entry(mapping, &dmabuf->mappings, in_dmabuf)
		if (mapping->nic == nic)
			addresses = mapping->addresses;
	spin_unlock(&lock);
	return addresses;
}
