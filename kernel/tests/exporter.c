// SPDX-License-Identifier: GPL-2.0-only
/*
 * A dma-buf exporter for the selftests, as a module of its own.
 *
 * Its memory has no user mapping, and is not coherent: the CPU sees a cache of it.
 * The beginning of any access discards all of that and fills it anew. The end of
 * any access writes back the lines that have changed, and spoils it. So an
 * importer that skips a step, is late, or lets accesses overlap gets wrong bytes.
 */
#include <linux/delay.h>
#include <linux/dma-buf.h>
#include <linux/dma-resv.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "exporter.h"

#define SPOILT 0x6b
#define LINE 64

/* References belong to the file and to the dma-buf. */
struct memory {
	struct kref ref;
	struct dma_buf_ops ops;
	struct mutex lock; /* guards the rest; inside the reservation's */
	struct dma_buf *buf; /* not referenced; NULL once it is released */
	struct dma_fence *fence;
	bool fence_writes;
	u32 size;
	u32 flags;
	u8 *device;
	u8 *cpu;
	u8 *clean; /* @cpu as it was filled */
	int pins;
	struct exporter_state state;
};

/* The fence comes first, because its last user frees that. */
struct own_fence {
	struct dma_fence fence;
	spinlock_t lock; /* the fence's */
};

static void memory_release(struct kref *ref)
{
	struct memory *memory = container_of(ref, struct memory, ref);

	vfree(memory->device);
	vfree(memory->cpu);
	vfree(memory->clean);
	kfree(memory);
}

static void count_fault_if(struct memory *memory, bool wrong)
{
	lockdep_assert_held(&memory->lock);
	memory->state.faults += wrong;
}

static int add_pins(struct dma_buf_attachment *attachment, int count)
{
	struct memory *memory = attachment->dmabuf->priv;

	mutex_lock(&memory->lock);
	memory->pins += count;
	mutex_unlock(&memory->lock);
	return 0;
}

static int pin(struct dma_buf_attachment *attachment)
{
	return add_pins(attachment, 1);
}

static void unpin(struct dma_buf_attachment *attachment)
{
	add_pins(attachment, -1);
}

/* Only for a software device, whose addresses are the kernel's. */
static struct sg_table *map_for_device(struct dma_buf_attachment *attachment,
				       enum dma_data_direction direction)
{
	struct memory *memory = attachment->dmabuf->priv;
	struct scatterlist *entry;
	struct sg_table *table;
	struct page *page;
	unsigned int i;

	if (attachment->dev->dma_mask)
		return ERR_PTR(-EOPNOTSUPP);
	table = kzalloc(sizeof(*table), GFP_KERNEL);
	if (!table || sg_alloc_table(table, PFN_UP(memory->size), GFP_KERNEL)) {
		kfree(table);
		return ERR_PTR(-ENOMEM);
	}
	for_each_sgtable_sg(table, entry, i) {
		page = vmalloc_to_page(memory->device + i * PAGE_SIZE);
		sg_dma_address(entry) = (uintptr_t)page_address(page);
		sg_dma_len(entry) = PAGE_SIZE;
	}
	pin(attachment);
	return table;
}

static void unmap_for_device(struct dma_buf_attachment *attachment,
			     struct sg_table *table,
			     enum dma_data_direction direction)
{
	unpin(attachment);
	sg_free_table(table);
	kfree(table);
}

static void check_in_place(struct dma_buf *buf, struct iosys_map *map)
{
	struct memory *memory = buf->priv;

	mutex_lock(&memory->lock);
	count_fault_if(memory,
		       memory->flags & EXPORTER_MOVABLE && !memory->pins);
	mutex_unlock(&memory->lock);
}

static int map_for_cpu(struct dma_buf *buf, struct iosys_map *map)
{
	struct memory *memory = buf->priv;

	if (memory->flags & EXPORTER_FAIL_MAP)
		return -EPERM;
	if (memory->flags & EXPORTER_IOMEM)
		iosys_map_set_vaddr_iomem(map,
					  (void __force __iomem *)memory->cpu);
	else
		iosys_map_set_vaddr(map, memory->cpu);
	check_in_place(buf, map);
	return 0;
}

static int begin_access(struct dma_buf *buf, enum dma_data_direction direction)
{
	struct memory *memory = buf->priv;
	struct exporter_state *state = &memory->state;

	if (memory->flags & EXPORTER_FAIL_BEGIN)
		return -EIO;
	mutex_lock(&memory->lock);
	count_fault_if(memory, memory->fence && (memory->fence_writes ||
						 direction != DMA_FROM_DEVICE));
	state->begun++;
	memcpy(memory->clean, memory->device, memory->size);
	memcpy(memory->cpu, memory->clean, memory->size);
	mutex_unlock(&memory->lock);
	return 0;
}

static void write_back(struct memory *memory)
{
	u32 line;

	for (line = 0; line < memory->size; line += LINE) {
		if (!memcmp(memory->cpu + line, memory->clean + line, LINE))
			continue;
		memcpy(memory->device + line, memory->cpu + line, LINE);
	}
}

static int end_access(struct dma_buf *buf, enum dma_data_direction direction)
{
	struct memory *memory = buf->priv;
	struct exporter_state *state = &memory->state;

	/* A completion that did not wait for this gets ahead of it. */
	usleep_range(2000, 3000);
	mutex_lock(&memory->lock);
	count_fault_if(memory, state->begun == state->ended);
	if (direction != DMA_FROM_DEVICE)
		write_back(memory);
	state->ended++;
	memset(memory->cpu, SPOILT, memory->size);
	memset(memory->clean, SPOILT, memory->size);
	mutex_unlock(&memory->lock);
	return memory->flags & EXPORTER_FAIL_END ? -EIO : 0;
}

static void release_buf(struct dma_buf *buf)
{
	struct memory *memory = buf->priv;

	mutex_lock(&memory->lock);
	count_fault_if(memory, memory->pins);
	memory->state.released = true;
	memory->buf = NULL;
	mutex_unlock(&memory->lock);
	kref_put(&memory->ref, memory_release);
}

static void choose_ops(struct memory *memory)
{
	memory->ops = (struct dma_buf_ops){
		.map_dma_buf = map_for_device,
		.unmap_dma_buf = unmap_for_device,
		.begin_cpu_access = begin_access,
		.end_cpu_access = end_access,
		.release = release_buf,
	};
	if (!(memory->flags & EXPORTER_NO_CPU)) {
		memory->ops.vmap = map_for_cpu;
		memory->ops.vunmap = check_in_place;
	}
	if (memory->flags & EXPORTER_MOVABLE) {
		memory->ops.pin = pin;
		memory->ops.unpin = unpin;
	}
}

static int create(struct memory *memory, const struct exporter_create *call)
{
	DEFINE_DMA_BUF_EXPORT_INFO(info);
	struct dma_buf *buf;
	int fd;

	if (memory->size || !call->size || call->size > SZ_64M ||
	    call->size % LINE)
		return -EINVAL;
	memory->size = call->size;
	memory->flags = call->flags;
	memory->device = vzalloc(call->size);
	memory->cpu = vmalloc(call->size);
	memory->clean = vmalloc(call->size);
	if (!memory->device || !memory->cpu || !memory->clean)
		return -ENOMEM;
	memset(memory->cpu, SPOILT, call->size);
	choose_ops(memory);

	info.ops = &memory->ops;
	info.size = call->size;
	info.flags = call->flags & EXPORTER_READ_ONLY ? O_RDONLY : O_RDWR;
	info.priv = memory;
	buf = dma_buf_export(&info);
	if (IS_ERR(buf))
		return PTR_ERR(buf);
	kref_get(&memory->ref);
	memory->buf = buf;
	fd = dma_buf_fd(buf, O_CLOEXEC);
	if (fd < 0)
		dma_buf_put(buf);
	return fd;
}

static const char *fence_name(struct dma_fence *fence)
{
	return KBUILD_MODNAME;
}

static const struct dma_fence_ops fence_ops = {
	.get_driver_name = fence_name,
	.get_timeline_name = fence_name,
};

/* The caller keeps the dma-buf from being released meanwhile. */
static int add_fence(struct memory *memory, bool writes)
{
	struct own_fence *own;
	struct dma_resv *resv;
	int err;

	if (!memory->buf || memory->fence)
		return -EINVAL;
	own = kzalloc(sizeof(*own), GFP_KERNEL);
	if (!own)
		return -ENOMEM;
	spin_lock_init(&own->lock);
	dma_fence_init(&own->fence, &fence_ops, &own->lock,
		       dma_fence_context_alloc(1), 1);

	resv = memory->buf->resv;
	dma_resv_lock(resv, NULL);
	err = dma_resv_reserve_fences(resv, 1);
	if (!err)
		dma_resv_add_fence(resv, &own->fence,
				   writes ? DMA_RESV_USAGE_WRITE :
					    DMA_RESV_USAGE_READ);
	mutex_lock(&memory->lock);
	memory->fence = &own->fence;
	memory->fence_writes = writes;
	mutex_unlock(&memory->lock);
	dma_resv_unlock(resv);
	return err;
}

static void signal_fence(struct memory *memory)
{
	struct dma_fence *fence = NULL;

	mutex_lock(&memory->lock);
	swap(fence, memory->fence);
	mutex_unlock(&memory->lock);
	if (fence)
		dma_fence_signal(fence);
	dma_fence_put(fence);
}

static long exporter_ioctl(struct file *file, unsigned int command,
			   unsigned long argument)
{
	struct memory *memory = file->private_data;
	void __user *user = (void __user *)argument;
	struct exporter_create call;
	struct exporter_state state;

	switch (command) {
	case EXPORTER_CREATE:
		if (copy_from_user(&call, user, sizeof(call)))
			return -EFAULT;
		return create(memory, &call);
	case EXPORTER_STATE:
		mutex_lock(&memory->lock);
		state = memory->state;
		mutex_unlock(&memory->lock);
		return copy_to_user(user, &state, sizeof(state)) ? -EFAULT : 0;
	case EXPORTER_FENCE:
		return add_fence(memory, argument);
	case EXPORTER_SIGNAL:
		signal_fence(memory);
		return 0;
	default:
		return -ENOTTY;
	}
}

static ssize_t exporter_read(struct file *file, char __user *to, size_t length,
			     loff_t *position)
{
	struct memory *memory = file->private_data;

	return simple_read_from_buffer(to, length, position, memory->device,
				       memory->device ? memory->size : 0);
}

static ssize_t exporter_write(struct file *file, const char __user *from,
			      size_t length, loff_t *position)
{
	struct memory *memory = file->private_data;

	return simple_write_to_buffer(memory->device,
				      memory->device ? memory->size : 0,
				      position, from, length);
}

static int exporter_open(struct inode *inode, struct file *file)
{
	struct memory *memory = kzalloc(sizeof(*memory), GFP_KERNEL);

	if (!memory)
		return -ENOMEM;
	kref_init(&memory->ref);
	mutex_init(&memory->lock);
	file->private_data = memory;
	return 0;
}

static int exporter_release(struct inode *inode, struct file *file)
{
	struct memory *memory = file->private_data;

	signal_fence(memory);
	kref_put(&memory->ref, memory_release);
	return 0;
}

static const struct file_operations exporter_fops = {
	.owner = THIS_MODULE,
	.open = exporter_open,
	.release = exporter_release,
	.read = exporter_read,
	.write = exporter_write,
	.unlocked_ioctl = exporter_ioctl,
};

static struct miscdevice exporter_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "tagwire_exporter",
	.fops = &exporter_fops,
};

module_misc_device(exporter_device);

MODULE_INFO(import_ns, "DMA_BUF");
MODULE_DESCRIPTION("A dma-buf exporter for tagwire's selftests");
MODULE_LICENSE("GPL");
