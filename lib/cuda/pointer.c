// SPDX-License-Identifier: MIT
#include <errno.h>
#include <unistd.h>

#include "pointer.h"

/* A driver that has not started, or has stopped, has no memory. */
static bool means_host(unsigned int result)
{
	return result == CUDA_ERROR_NOT_INITIALIZED ||
	       result == CUDA_ERROR_DEINITIALIZED ||
	       result == CUDA_ERROR_STUB_LIBRARY ||
	       result == CUDA_ERROR_NO_DEVICE ||
	       result == CUDA_ERROR_INVALID_CONTEXT ||
	       result == CUDA_ERROR_INVALID_VALUE;
}

int tgw_cu_identify(const void *pointer, struct origin *origin)
{
	unsigned int type = 0, managed = 0, result;
	unsigned int names[] = { CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
				 CU_POINTER_ATTRIBUTE_IS_MANAGED,
				 CU_POINTER_ATTRIBUTE_BUFFER_ID,
				 CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
				 CU_POINTER_ATTRIBUTE_RANGE_SIZE,
				 CU_POINTER_ATTRIBUTE_CONTEXT,
				 CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL };
	void *values[] = { &type,	    &managed,	   &origin->id,
			   &origin->start,  &origin->size, &origin->context,
			   &origin->ordinal };

	*origin = (struct origin){};
	result = tgw_cu.get_attributes(sizeof(names) / sizeof(*names), names,
				       values, (uintptr_t)pointer);
	if (result)
		return means_host(result) ? 0 : tgw_cu_check(result);
	origin->managed = managed;
	return type == CU_MEMORYTYPE_DEVICE || managed;
}

int tgw_cu_sync_memops(const struct origin *origin, const void *pointer)
{
	const unsigned int on = 1;
	unsigned int result;
	int err;

	err = origin->context ?
		      tgw_cu_check(tgw_cu.push_context(origin->context)) :
		      0;
	if (err)
		return err;
	result = tgw_cu.set_attribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS,
				      (uintptr_t)pointer);
	if (origin->context)
		tgw_cu_leave();
	/* Memory from cuMemMap() has no such attribute. */
	return result == CUDA_ERROR_NOT_SUPPORTED ? 0 : tgw_cu_check(result);
}

/* Pages that migrate, or can be remapped under the same id, would go stale. */
static bool can_export(const struct origin *origin)
{
	int device, supported = 0;

	return tgw_cu.export_range && origin->context && !origin->managed &&
	       !tgw_cu.get_device(&device, origin->ordinal) &&
	       !tgw_cu.get_device_attribute(&supported,
					    CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED,
					    device) &&
	       supported;
}

int tgw_cu_export(const struct origin *origin, size_t *offset)
{
	size_t page = sysconf(_SC_PAGESIZE), size;
	int fd, err;

	if (!can_export(origin) ||
	    tgw_cu_check(tgw_cu.push_context(origin->context)))
		return -EXDEV;
	*offset = origin->start % page;
	size = (*offset + origin->size + page - 1) / page * page;
	err = tgw_cu_check(tgw_cu.export_range(&fd, origin->start - *offset,
					       size,
					       CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD,
					       0));
	tgw_cu_leave();
	return err ? -EXDEV : fd;
}
