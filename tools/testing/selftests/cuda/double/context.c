// SPDX-License-Identifier: MIT
/*
 * Devices, contexts and injected errors.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"

#define STACK_DEPTH 8
/* A handle that equalled its ordinal would hide a mix-up. */
#define FIRST_HANDLE 40

struct double_counts counts;

static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct CUctx_st primaries[DOUBLE_DEVICES];
static __thread struct CUctx_st *stack[STACK_DEPTH];
static __thread int depth;
static pid_t initialiser;
static unsigned int sticky;

static struct {
	const char *function;
	unsigned int skip;
	unsigned int result;
	bool happened;
} fault;

int lock(void)
{
	return pthread_mutex_lock(&mutex);
}

void unlock(const int *unused)
{
	pthread_mutex_unlock(&mutex);
}

void misuse(const char *what)
{
	fprintf(stderr, "# CUDA misused: %s\n", what);
	abort();
}

struct CUctx_st *current(void)
{
	return depth ? stack[depth - 1] : NULL;
}

static bool is_due(const char *function)
{
	size_t length = strcspn(function, "_");

	return fault.function && !fault.happened &&
	       !strncmp(fault.function, function, length) &&
	       !fault.function[length] && !fault.skip--;
}

unsigned int refusal(const char *function, enum needs needs)
{
	counts.calls++;
	if (initialiser && initialiser != getpid())
		misuse("a call in a forked child");
	if (is_due(function)) {
		fault.happened = true;
		if (fault.result == CUDA_ERROR_ILLEGAL_ADDRESS)
			sticky = fault.result;
		return fault.result;
	}
	if (needs >= NEEDS_INIT && !initialiser)
		return CUDA_ERROR_NOT_INITIALIZED;
	if (needs < NEEDS_CONTEXT)
		return 0;
	return current() ? sticky : CUDA_ERROR_INVALID_CONTEXT;
}

void double_fail(const char *function, unsigned int skip, unsigned int result)
{
	LOCK();
	fault = (typeof(fault)){ function, skip, result, false };
}

bool double_failed(void)
{
	LOCK();
	fault.function = NULL;
	return fault.happened;
}

struct double_counts double_counts(void)
{
	LOCK();
	return counts;
}

unsigned int cuInit(unsigned int flags)
{
	LOCK();
	unsigned int error = refused(NEEDS_NOTHING);

	if (error)
		return error;
	if (flags)
		return CUDA_ERROR_INVALID_VALUE;
	initialiser = getpid();
	return 0;
}

static struct CUctx_st *primary_of(int device)
{
	unsigned int ordinal = device - FIRST_HANDLE;

	return ordinal < DOUBLE_DEVICES ? &primaries[ordinal] : NULL;
}

unsigned int cuDeviceGetCount(int *count)
{
	LOCK();
	unsigned int error = refused(NEEDS_INIT);

	if (error)
		return error;
	*count = DOUBLE_DEVICES;
	return 0;
}

unsigned int cuDeviceGet(int *device, int ordinal)
{
	LOCK();
	unsigned int error = refused(NEEDS_INIT);

	if (error)
		return error;
	*device = FIRST_HANDLE + ordinal;
	return primary_of(*device) ? 0 : CUDA_ERROR_INVALID_DEVICE;
}

unsigned int cuDeviceGetName(char *name, int size, int device)
{
	LOCK();
	unsigned int error = refused(NEEDS_INIT);

	if (error)
		return error;
	snprintf(name, size, "a test double, not a GPU");
	return primary_of(device) ? 0 : CUDA_ERROR_INVALID_DEVICE;
}

unsigned int cuDeviceGetAttribute(int *value, unsigned int name, int device)
{
	LOCK();
	unsigned int error = refused(NEEDS_INIT);

	if (error)
		return error;
	if (!primary_of(device))
		return CUDA_ERROR_INVALID_DEVICE;
	*value = device != FIRST_HANDLE;
	return name == CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED ?
		       0 :
		       CUDA_ERROR_INVALID_VALUE;
}

unsigned int cuDevicePrimaryCtxRetain(struct CUctx_st **context, int device)
{
	LOCK();
	unsigned int error = refused(NEEDS_INIT);

	if (error)
		return error;
	*context = primary_of(device);
	if (!*context)
		return CUDA_ERROR_INVALID_DEVICE;
	(*context)->device = device - FIRST_HANDLE;
	(*context)->retained++;
	counts.held++;
	return 0;
}

unsigned int cuDevicePrimaryCtxRelease_v2(int device)
{
	LOCK();
	unsigned int error = refused(NEEDS_INIT);

	if (error)
		return error;
	if (!primary_of(device) || !primary_of(device)->retained)
		misuse("a release without a retain");
	primary_of(device)->retained--;
	counts.held--;
	return 0;
}

unsigned int cuCtxPushCurrent_v2(struct CUctx_st *context)
{
	LOCK();
	unsigned int error = refused(NEEDS_INIT);

	if (error)
		return error;
	if (!context || !context->retained)
		return CUDA_ERROR_INVALID_CONTEXT;
	if (depth == STACK_DEPTH)
		misuse("pushes without pops");
	stack[depth++] = context;
	counts.held++;
	return 0;
}

unsigned int cuCtxPopCurrent_v2(struct CUctx_st **context)
{
	LOCK();
	unsigned int error = refused(NEEDS_INIT);

	if (error)
		return error;
	if (!depth)
		misuse("a pop without a push");
	*context = stack[--depth];
	counts.held--;
	return 0;
}

unsigned int cuCtxGetCurrent(struct CUctx_st **context)
{
	LOCK();
	unsigned int error = refused(NEEDS_INIT);

	if (error)
		return error;
	*context = current();
	return 0;
}
