/* SPDX-License-Identifier: MIT */
#ifndef CUDA_DOUBLE_INTERNAL_H
#define CUDA_DOUBLE_INTERNAL_H

#include <stdint.h>
#include <sys/queue.h>

#include "double.h"

unsigned int cuInit(unsigned int flags);
unsigned int cuDeviceGet(int *device, int ordinal);
unsigned int cuDevicePrimaryCtxRetain(struct CUctx_st **context, int device);
unsigned int cuCtxPushCurrent_v2(struct CUctx_st *context);
unsigned int cuCtxPopCurrent_v2(struct CUctx_st **context);

#pragma GCC visibility push(hidden)

struct CUctx_st {
	int device;
	int retained;
};

enum needs {
	NEEDS_NOTHING,
	NEEDS_INIT,
	NEEDS_CONTEXT
};

/* context.c. One recursive lock guards everything. */
extern struct double_counts counts;
int lock(void);
void unlock(const int *unused);
/* The error that @function gives before it looks at its arguments, or 0. */
unsigned int refusal(const char *function, enum needs needs);
#define refused(needs) refusal(__func__, needs)
struct CUctx_st *current(void);
__attribute__((noreturn)) void misuse(const char *what);

/* Holds the lock until the function returns. */
#define LOCK() \
	const int locked __attribute__((cleanup(unlock), unused)) = lock()

/* memory.c. The bytes behind a range within one allocation, or NULL. */
char *backing_of(unsigned long long address, size_t length);

/* stream.c */
/* The context in which all of the range is pinned, or NULL. */
struct CUctx_st *pinner_of(const void *host, size_t length);
bool copy_touches(const char *bytes, size_t length);

#pragma GCC visibility pop

#endif /* CUDA_DOUBLE_INTERNAL_H */
