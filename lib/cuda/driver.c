// SPDX-License-Identifier: MIT
/*
 * Loading the driver, and what its results mean.
 */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdbool.h>

#include "driver.h"

struct driver tgw_cu;

static bool loaded;
static __thread unsigned int last_failure;

/* It is never unloaded: the driver has threads of its own. */
static void load(void)
{
	void *library = dlopen(CUDA_LIBRARY, RTLD_NOW | RTLD_LOCAL);
	struct driver *calls = &tgw_cu;

	if (!library)
		return;
	(void)all_found(CUDA_OPTIONAL_CALLS(CUDA_LOOK_UP));
	loaded = all_found(CUDA_CALLS(CUDA_LOOK_UP));
}

int tgw_cu_load(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load);
	return loaded ? 0 : -ELIBACC;
}

int tgw_cu_check(unsigned int result)
{
	if (!result)
		return 0;
	last_failure = result;
	if (result == CUDA_ERROR_OUT_OF_MEMORY)
		return -ENOMEM;
	/* The only values that we do not choose are the caller's addresses. */
	return result == CUDA_ERROR_INVALID_VALUE ? -EFAULT : -EIO;
}

unsigned int tgw_cu_last_failure(void)
{
	return last_failure;
}

void tgw_cu_leave(void)
{
	struct CUctx_st *context;

	tgw_cu.pop_context(&context);
}
