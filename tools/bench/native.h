/* SPDX-License-Identifier: MIT */
/* What native-bench puts in the place of the module. */
#ifndef BENCH_NATIVE_H
#define BENCH_NATIVE_H

#include <stdbool.h>
#include <stddef.h>

/* The other process. Silent peers have the numbers after it. */
#define PARTNER 0

/* Set when a send has taken the ring, which loses it. The caller clears it. */
extern bool module_lost_send;

/* Zeroed memory that a fork shares. */
void *module_share(size_t size);
/* Before the fork: makes the two lanes between the processes. */
void module_start(void);
/* After it, in @side 0 or 1. @silent more lanes come in and stay empty. */
void module_join(int side, unsigned int silent);

#endif /* BENCH_NATIVE_H */
