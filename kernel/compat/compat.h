/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Included ahead of every source file: gives older kernels the interfaces of
 * newer ones. Each shim names the mainline release that makes it needless.
 */
#ifndef TGW_COMPAT_H
#define TGW_COMPAT_H

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/version.h>

#include "probed.h"

#if LINUX_VERSION_MAJOR * 100 + LINUX_VERSION_PATCHLEVEL < 601
#error "tagwire needs Linux 6.1 or later"
#endif

#ifndef TGW_HAVE_DMA_BUF_VMAP_UNLOCKED /* 6.2 */
#define dma_buf_vmap_unlocked dma_buf_vmap
#define dma_buf_vunmap_unlocked dma_buf_vunmap
#define tgw_lock_vmap(buf) mutex_lock(&(buf)->lock)
#define tgw_unlock_vmap(buf) mutex_unlock(&(buf)->lock)
#else
#define tgw_lock_vmap(buf) dma_resv_lock((buf)->resv, NULL)
#define tgw_unlock_vmap(buf) dma_resv_unlock((buf)->resv)
#endif

#ifndef TGW_HAVE_TIMER_DELETE_SYNC /* 6.2 */
#define timer_delete_sync del_timer_sync
#endif

#ifndef TGW_HAVE_VM_FLAGS_SET /* 6.3 */
static inline void vm_flags_set(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags |= flags;
}
#endif

#ifndef TGW_HAVE_PIN_REMOTE_WITHOUT_VMAS /* 6.5 */
#define pin_user_pages_remote(mm, start, count, flags, pages, locked) \
	pin_user_pages_remote(mm, start, count, flags, pages, NULL, locked)
#endif

#ifndef TGW_HAVE_HRTIMER_SETUP /* 6.13 */
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*fn)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = fn;
}
#endif

#ifndef TGW_HAVE_KTHREAD_RUN_WORKER /* 6.14 */
#define kthread_run_worker kthread_create_worker
#endif

#endif /* TGW_COMPAT_H */
