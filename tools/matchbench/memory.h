/* SPDX-License-Identifier: MIT */
/* Comes before match.c, whose large tables get huge pages as from kvcalloc(). */
#ifndef MATCHBENCH_MEMORY_H
#define MATCHBENCH_MEMORY_H

#include <stddef.h>

void *allocate_table(size_t size);

#define shim_alloc(size, ...) allocate_table(size)
#define shim_calloc(count, size, ...) allocate_table((count) * (size))

#endif /* MATCHBENCH_MEMORY_H */
