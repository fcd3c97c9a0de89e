/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A short put, get or atomic on a process's memory. Like the rest of this
 * directory it waits for no fault, and can go on where a missing page stopped it.
 */
#ifndef TGW_MEM_TOUCH_H
#define TGW_MEM_TOUCH_H

#include <linux/types.h>

struct tgw_buffer;
struct tgw_space;

/**
 * struct tgw_touch - what to do
 * @addr: where, in the process; aligned for an atomic
 * @length: how many bytes there
 * @done: how many of them are finished
 * @write: whether the memory may change
 * @atomic: whether it is an atomic
 * @code: if so, its TGW_ATOMIC_CODE()
 * @in: the bytes to put; or the operands, and then the values to compare
 * @out: room for the bytes that were there, or NULL
 */
struct tgw_touch {
	unsigned long addr;
	u32 length;
	u32 done;
	bool write;
	bool atomic;
	u32 code;
	const void *in;
	void *out;
};

/* Returns 0, -ESRCH, or -EAGAIN to fault in the byte at @touch->done. */
int tgw_touch_run(struct tgw_space *space, struct tgw_touch *touch);

/*
 * A dma-buf always needs that fault. Afterwards this does what it can, in the
 * @buffer that had it, which starts at @touch->addr.
 */
void tgw_touch_dmabuf(const struct tgw_buffer *buffer, struct tgw_touch *touch);

/* Needs the cache's lock. Does what a cached page holds, and says if it did. */
bool tgw_touch_cached(struct tgw_space *space, struct tgw_touch *touch);
/* Tries to cache the first page of @touch, and leaves its bytes alone. */
void tgw_touch_prefetch(struct tgw_space *space, const struct tgw_touch *touch);

#endif /* TGW_MEM_TOUCH_H */
