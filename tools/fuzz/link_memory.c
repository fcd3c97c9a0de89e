// SPDX-License-Identifier: MIT
/* Stands in for kernel/mem in the link fuzzer. */
#include "link.h"

#define PIECE 1500ULL

struct pending_fault {
	struct list_head node;
	struct tgw_fault *fault;
};

static LIST_HEAD(faults);
static int pinned_pages;
static u32 refusals;

static struct memory *memory_of(const struct tgw_buffer *buffer)
{
	return container_of(buffer, struct memory, bulk.buffer);
}

struct memory *memory_new(u32 length, bool present)
{
	struct memory *memory =
		calloc(1, offsetof(struct memory, bytes) + length);

	memory->bulk.buffer.length = length;
	memory->bulk.length = length;
	memory->bulk.users = 1;
	memory->present = present;
	return memory;
}

static void check_range(const struct tgw_buffer *buffer, u64 offset, u64 length)
{
	require(length && offset < buffer->length &&
		length <= buffer->length - offset);
}

int tgw_buffer_pin(const struct tgw_buffer *buffer, u64 offset, u64 length,
		   bool write, struct tgw_window *window)
{
	struct memory *memory = memory_of(buffer);

	check_range(buffer, offset, length);
	if (!memory->present)
		return -EAGAIN;
	if (memory->scattered)
		length = min(length, PIECE);
	window->filled = 0;
	window->offset = offset_in_page(offset);
	window->length =
		min(length, window->capacity * PAGE_SIZE - window->offset);
	window->count =
		ALIGN(window->offset + window->length, PAGE_SIZE) / PAGE_SIZE;
	for (u32 i = 0; i < window->count; i++)
		window->pages[i] =
			(struct page *)(memory->bytes + offset -
					window->offset + i * PAGE_SIZE);
	pinned_pages += window->count;
	return 0;
}

void memory_refuse_store(u32 count)
{
	refusals = count;
}

bool tgw_window_store(struct tgw_window *window)
{
	if (!refusals || !window->filled)
		return true;
	refusals--;
	memset((u8 *)window->pages[0] + window->offset, 0, window->filled);
	return false;
}

void tgw_window_unpin(struct tgw_window *window)
{
	pinned_pages -= window->count;
	window->count = 0;
}

bool memory_is_unpinned(void)
{
	return !pinned_pages;
}

int tgw_buffer_fault(struct tgw_buffer *buffer, u64 offset, u64 length,
		     bool write, struct tgw_fault *fault)
{
	struct pending_fault *pending = kmalloc(sizeof(*pending), GFP_KERNEL);

	check_range(buffer, offset, length);
	if (!pending)
		return -ESRCH;
	fault->buffer = buffer;
	pending->fault = fault;
	list_add_tail(&pending->node, &faults);
	return 0;
}

bool memory_end_fault(int err)
{
	struct pending_fault *pending =
		list_first_entry_or_null(&faults, typeof(*pending), node);
	TGW_DEFINE_BATCH(batch);

	if (!pending)
		return false;
	list_del(&pending->node);
	memory_of(pending->fault->buffer)->present = !err;
	pending->fault->done(pending->fault, err, &batch);
	free(pending);
	tgw_batch_run(&batch);
	return true;
}
