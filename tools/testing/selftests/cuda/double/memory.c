// SPDX-License-Identifier: MIT
/*
 * Device memory. Its addresses lie in a range that allows no access, and its bytes
 * are in a memfd for each allocation.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "internal.h"

#define PAGE ((size_t)4096)
#define SLOTS 64
#define SLOT_SIZE ((size_t)64 << 20)
/* An allocation need not start a page. */
#define INDENT 512

/* It is free while @id is 0. */
struct allocation {
	unsigned long long id;
	unsigned long long start;
	size_t size;
	struct CUctx_st *context;
	enum double_memory kind;
	bool sync_memops;
	int memfd;
	char *pages;
	/* What cuMemcpyHtoD() has accepted and not yet written. */
	struct {
		char *to;
		void *bytes;
		size_t length;
	} late;
};

static struct allocation slots[SLOTS];
static unsigned long long addresses, last_id;
static int (*make_dma_buf)(int memfd, size_t offset, size_t size);

static size_t pages_size(const struct allocation *allocation)
{
	return (INDENT + allocation->size + PAGE - 1) / PAGE * PAGE;
}

static struct allocation *slot_at(unsigned long long address)
{
	unsigned long long slot = (address - addresses) / SLOT_SIZE;

	return slot < SLOTS && slots[slot].id ? &slots[slot] : NULL;
}

static struct allocation *allocation_at(unsigned long long address)
{
	struct allocation *found = slot_at(address);

	return found && address - found->start < found->size ? found : NULL;
}

char *backing_of(unsigned long long address, size_t length)
{
	struct allocation *found = allocation_at(address);

	if (!found || length > found->start + found->size - address)
		return NULL;
	return found->pages + INDENT + (address - found->start);
}

static void land(struct allocation *allocation)
{
	if (allocation->late.bytes)
		memcpy(allocation->late.to, allocation->late.bytes,
		       allocation->late.length);
	free(allocation->late.bytes);
	allocation->late.bytes = NULL;
}

static void *map(size_t size, int protection, int flags, int fd)
{
	void *memory = mmap(NULL, size, protection, flags, fd, 0);

	if (memory == MAP_FAILED)
		misuse("more memory than the double can have");
	return memory;
}

static unsigned int allocate(unsigned long long *address, size_t size,
			     enum double_memory kind)
{
	struct allocation *fresh = slots;

	while (fresh < slots + SLOTS && fresh->id)
		fresh++;
	if (!size)
		return CUDA_ERROR_INVALID_VALUE;
	if (fresh == slots + SLOTS || size > SLOT_SIZE - PAGE)
		return CUDA_ERROR_OUT_OF_MEMORY;
	if (!addresses)
		addresses = (uintptr_t)map(SLOTS * SLOT_SIZE, PROT_NONE,
					   MAP_PRIVATE | MAP_ANONYMOUS, -1);
	*address = addresses + (fresh - slots) * SLOT_SIZE + INDENT;
	*fresh = (struct allocation){ ++last_id, *address, size, current(),
				      .kind = kind };
	fresh->memfd = memfd_create("gpu", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (ftruncate(fresh->memfd, pages_size(fresh)) ||
	    fcntl(fresh->memfd, F_ADD_SEALS, F_SEAL_SHRINK))
		misuse("more memory than the double can have");
	fresh->pages = map(pages_size(fresh), PROT_READ | PROT_WRITE,
			   MAP_SHARED, fresh->memfd);
	return 0;
}

unsigned int cuMemAlloc_v2(unsigned long long *address, size_t size)
{
	LOCK();
	unsigned int error = refused(NEEDS_CONTEXT);

	if (error)
		return error;
	return allocate(address, size,
			current()->device ? DOUBLE_EXPORTED : DOUBLE_PLAIN);
}

/* The CPU could touch the real thing, but must not need to. */
unsigned int cuMemAllocManaged(unsigned long long *address, size_t size,
			       unsigned int flags)
{
	LOCK();
	unsigned int error = refused(NEEDS_CONTEXT);

	if (error)
		return error;
	return flags == CU_MEM_ATTACH_GLOBAL ?
		       allocate(address, size, DOUBLE_MANAGED) :
		       CUDA_ERROR_INVALID_VALUE;
}

static unsigned int deallocate(unsigned long long address)
{
	struct allocation *old = allocation_at(address);

	if (!old || old->start != address)
		return CUDA_ERROR_INVALID_VALUE;
	if (copy_touches(old->pages, pages_size(old)))
		misuse("memory is freed during a copy");
	land(old);
	munmap(old->pages, pages_size(old));
	close(old->memfd);
	old->id = 0;
	return 0;
}

unsigned int cuMemFree_v2(unsigned long long address)
{
	LOCK();
	unsigned int error = refused(NEEDS_CONTEXT);

	if (error)
		return error;
	return deallocate(address);
}

static unsigned int upload(unsigned long long address, const void *bytes,
			   size_t length)
{
	struct allocation *target = allocation_at(address);
	char *to = backing_of(address, length);

	if (!to)
		return CUDA_ERROR_INVALID_VALUE;
	land(target);
	target->late.to = to;
	target->late.length = length;
	target->late.bytes = malloc(length);
	if (!target->late.bytes)
		return CUDA_ERROR_OUT_OF_MEMORY;
	memcpy(target->late.bytes, bytes, length);
	if (target->sync_memops || target->kind == DOUBLE_MAPPED)
		land(target);
	return 0;
}

unsigned int cuMemcpyHtoD_v2(unsigned long long address, const void *bytes,
			     size_t length)
{
	LOCK();
	unsigned int error = refused(NEEDS_CONTEXT);

	if (error)
		return error;
	return upload(address, bytes, length);
}

unsigned int cuMemcpyDtoH_v2(void *bytes, unsigned long long address,
			     size_t length)
{
	LOCK();
	unsigned int error = refused(NEEDS_CONTEXT);

	if (error)
		return error;
	if (!backing_of(address, length))
		return CUDA_ERROR_INVALID_VALUE;
	land(allocation_at(address));
	memcpy(bytes, backing_of(address, length), length);
	return 0;
}

static unsigned int describe(const struct allocation *of, unsigned int type,
			     unsigned int name, void *value)
{
	if (name == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
		*(unsigned int *)value = type;
	else if (name == CU_POINTER_ATTRIBUTE_IS_MANAGED)
		*(bool *)value = of->kind == DOUBLE_MANAGED;
	else if (name == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS)
		*(bool *)value = of->sync_memops;
	else if (name == CU_POINTER_ATTRIBUTE_BUFFER_ID)
		*(unsigned long long *)value = of->id;
	else if (name == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
		*(unsigned long long *)value = of->start;
	else if (name == CU_POINTER_ATTRIBUTE_RANGE_SIZE)
		*(size_t *)value = of->size;
	else if (name == CU_POINTER_ATTRIBUTE_CONTEXT)
		*(void **)value = of->kind == DOUBLE_MAPPED ? NULL :
							      of->context;
	else if (name == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
		*(int *)value = of->context ? of->context->device : -1;
	else
		return CUDA_ERROR_INVALID_VALUE;
	return 0;
}

/* A pointer that the driver does not know is no error, and has zeros. */
unsigned int cuPointerGetAttributes(unsigned int count, unsigned int *names,
				    void **values, unsigned long long address)
{
	LOCK();
	unsigned int error = refused(NEEDS_INIT);
	const struct allocation *found = allocation_at(address);
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): it may be the host's */
	const void *host = (void *)(uintptr_t)address;
	const struct allocation other = { .context = pinner_of(host, 1) };
	unsigned int i, result = 0,
			type = other.context ? CU_MEMORYTYPE_HOST : 0;

	if (error)
		return error;
	for (i = 0; i < count && !result; i++)
		result = describe(found ?: &other,
				  found ? CU_MEMORYTYPE_DEVICE : type, names[i],
				  values[i]);
	return result;
}

unsigned int cuPointerSetAttribute(const void *value, unsigned int name,
				   unsigned long long address)
{
	LOCK();
	unsigned int error = refused(NEEDS_INIT);
	struct allocation *found = allocation_at(address);

	if (error)
		return error;
	if (!found || name != CU_POINTER_ATTRIBUTE_SYNC_MEMOPS)
		return CUDA_ERROR_INVALID_VALUE;
	if (found->kind == DOUBLE_MAPPED)
		return CUDA_ERROR_NOT_SUPPORTED;
	counts.attributes_set++;
	found->sync_memops = *(const unsigned int *)value;
	if (found->sync_memops)
		land(found);
	return 0;
}

unsigned int cuMemGetHandleForAddressRange(void *handle,
					   unsigned long long address,
					   size_t size, unsigned int type,
					   unsigned long long flags)
{
	LOCK();
	unsigned int error = refused(NEEDS_CONTEXT);
	const struct allocation *found = slot_at(address);
	size_t offset = (address - addresses) % SLOT_SIZE;

	if (error)
		return error;
	if (!found || address % PAGE || size % PAGE || flags ||
	    type != CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD ||
	    offset + size > pages_size(found))
		return CUDA_ERROR_INVALID_VALUE;
	if (found->kind == DOUBLE_MANAGED || found->kind == DOUBLE_MAPPED)
		misuse("an export of pages that can change");
	if (found->kind != DOUBLE_EXPORTED || !make_dma_buf)
		return CUDA_ERROR_NOT_SUPPORTED;
	*(int *)handle = make_dma_buf(found->memfd, offset, size);
	if (*(int *)handle < 0)
		return CUDA_ERROR_NOT_SUPPORTED;
	counts.exports++;
	return 0;
}

void double_set_exporter(int (*exporter)(int memfd, size_t offset, size_t size))
{
	LOCK();
	make_dma_buf = exporter;
}

/* As a program would, it keeps the contexts. They do not count as held. */
void *double_alloc(enum double_memory kind, size_t size)
{
	LOCK();
	unsigned long long address;
	struct CUctx_st *context;
	int device;

	if (cuInit(0) || cuDeviceGet(&device, kind != DOUBLE_PLAIN) ||
	    cuDevicePrimaryCtxRetain(&context, device) ||
	    cuCtxPushCurrent_v2(context) || allocate(&address, size, kind) ||
	    cuCtxPopCurrent_v2(&context))
		misuse("an allocation that fails");
	counts.held--;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): as the runtime API has it */
	return (void *)(uintptr_t)address;
}

void double_free(void *pointer)
{
	LOCK();
	if (deallocate((uintptr_t)pointer))
		misuse("a free of something else");
}

void *double_view(const void *pointer)
{
	LOCK();
	return backing_of((uintptr_t)pointer, 0);
}

void double_upload(void *pointer, const void *bytes, size_t length)
{
	LOCK();
	if (upload((uintptr_t)pointer, bytes, length))
		misuse("an upload outside an allocation");
}
