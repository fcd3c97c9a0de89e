// SPDX-License-Identifier: GPL-2.0-only
/*
 * /dev/tagwire.
 */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/sched/signal.h>

#include "endpoint.h"
#include "inspect/inspect.h"

static int tgw_open(struct inode *inode, struct file *file)
{
	file->private_data = NULL;
	return nonseekable_open(inode, file);
}

/*
 * The end of the address space is the usual sign of the owner's death, but a
 * fault that sleeps for ever puts that off. So watch its descriptors close too.
 */
static int tgw_flush(struct file *file, fl_owner_t id)
{
	struct tgw_endpoint *ep = tgw_file_endpoint(file);

	if (!ep || ep->core.owner != task_tgid(current) ||
	    ep->core.space.mm == current->mm)
		return 0;
	/* It has called exec, or its last thread is exiting. */
	if (current->mm || !atomic_read(&current->signal->live))
		tgw_endpoint_shutdown(ep);
	return 0;
}

static int tgw_release(struct inode *inode, struct file *file)
{
	struct tgw_endpoint *ep = file->private_data;

	if (ep) {
		tgw_endpoint_shutdown(ep);
		/* Now, because nobody can find it while it is being freed. */
		tgw_stats_tally(ep);
		tgw_core_put(&ep->core);
	}
	return 0;
}

static int tgw_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct tgw_endpoint *ep = tgw_file_endpoint(file);
	u64 offset = (u64)vma->vm_pgoff << PAGE_SHIFT;
	u32 peer = (offset >> TGW_MAP_PEER_SHIFT) & TGW_PEER_ANY;

	if (!ep)
		return -EBADFD;
	if (vma->vm_mm != ep->core.space.mm)
		return -EPERM;
	if (offset == TGW_MAP_OFFSET(TGW_MAP_RINGS, 0))
		return tgw_shared_map(vma, ep->control, ep->map_size);
	if (offset == TGW_MAP_OFFSET(TGW_MAP_LANE_IN, peer))
		return tgw_lane_map(ep, peer, true, vma);
	if (offset == TGW_MAP_OFFSET(TGW_MAP_LANE_OUT, peer))
		return tgw_lane_map(ep, peer, false, vma);
	return -EINVAL;
}

static __poll_t tgw_poll(struct file *file, poll_table *table)
{
	struct tgw_endpoint *ep = tgw_file_endpoint(file);

	if (!ep)
		return EPOLLERR;
	poll_wait(file, &ep->waiters, table);
	return tgw_wait_events(ep);
}

static const struct file_operations tgw_fops = {
	.owner = THIS_MODULE,
	.open = tgw_open,
	.flush = tgw_flush,
	.release = tgw_release,
	.mmap = tgw_mmap,
	.poll = tgw_poll,
	.show_fdinfo = tgw_show_fdinfo,
	.unlocked_ioctl = tgw_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice tgw_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "tagwire",
	.fops = &tgw_fops,
	.mode = 0666,
};

struct device *tgw_device_node(void)
{
	return tgw_device.this_device;
}

int __init tgw_device_init(void)
{
	tgw_device.groups = tgw_sysfs_groups();
	return misc_register(&tgw_device);
}

void tgw_device_exit(void)
{
	misc_deregister(&tgw_device);
}
