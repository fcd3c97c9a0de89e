/* SPDX-License-Identifier: MIT */
/* The bytes that --check sends. Each @seed gives different ones. */
#ifndef PERF_DATA_H
#define PERF_DATA_H

#include <stddef.h>
#include <stdint.h>

/* @buffer is aligned, and has room for a last word that is only partly used. */
void perf_fill(void *buffer, size_t size, uint64_t seed);
/* Ends the process unless @received is @size and the bytes are those of @seed. */
void perf_verify(const void *buffer, size_t size, uint64_t received,
		 uint64_t seed);

#endif /* PERF_DATA_H */
