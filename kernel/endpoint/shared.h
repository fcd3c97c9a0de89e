/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Kernel memory that processes map. They can write all of it at any time, so
 * read each value once and check the copy.
 */
#ifndef TGW_ENDPOINT_SHARED_H
#define TGW_ENDPOINT_SHARED_H

#include <linux/math.h>
#include <linux/tagwire_rings.h>

struct vm_area_struct;

/* A ring of cells, and the kernel's own position in it. */
struct tgw_ring {
	u8 *cells;
	u32 size;
	u32 position;
};

static inline void *tgw_ring_entry(const struct tgw_ring *ring)
{
	return ring->cells +
	       (ring->position & (ring->size - 1)) * TGW_CELL_SIZE;
}

#define TGW_CELLS(bytes) DIV_ROUND_UP(bytes, TGW_CELL_SIZE)

/* Zeroed whole pages, charged to the caller. Free them with vfree(). */
void *tgw_shared_alloc(size_t size);
/* The mapping keeps its pages after the memory is freed. */
int tgw_shared_map(struct vm_area_struct *vma, void *memory, size_t size);

/* A copy that the compiler may not replace with a second read of @shared. */
#define tgw_shared_read(copy, shared) \
	do {                          \
		*(copy) = *(shared);  \
		barrier_data((copy)); \
	} while (0)

#endif /* TGW_ENDPOINT_SHARED_H */
