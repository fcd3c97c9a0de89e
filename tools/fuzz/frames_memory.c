// SPDX-License-Identifier: MIT
/*
 * Stands in for kernel/mem in the frames fuzzer. An address names a block, and only
 * what its owner has offered there can be reached. There are no vectors or dma-bufs.
 */
#include "frames.h"
#include "mem/dmabuf.h"
#include "mem/touch.h"

#define BLOCKS_MAX 4096

struct block {
	const struct tgw_space *space;
	u8 *bytes; /* NULL until they are reached */
	u32 length, present, seed;
	bool writable;
};

/* The first stays unused, as address 0 is none. */
static struct block blocks[BLOCKS_MAX];
static u32 last_block;
static LIST_HEAD(faults);

static struct block *block_at(u64 addr)
{
	require(upper_32_bits(addr) <= last_block);
	require(blocks[upper_32_bits(addr)].space);
	return &blocks[upper_32_bits(addr)];
}

u64 block_new(struct process *owner, u32 length, bool writable, u32 seed)
{
	require(++last_block < BLOCKS_MAX);
	blocks[last_block] = (struct block){
		&core_of(owner)->space, NULL, length, length, seed, writable
	};
	return (u64)last_block << 32;
}

void *block_reach(const struct tgw_space *space, u64 addr, u64 length,
		  bool write)
{
	struct block *block = block_at(addr);

	require(block->space == space && (block->writable || !write));
	require(length <= block->length &&
		lower_32_bits(addr) <= block->length - length);
	if (!block->bytes) {
		block->bytes = malloc(block->length);
		pattern_fill(block->bytes, block->length, block->seed, 0);
	}
	return block->bytes + lower_32_bits(addr);
}

void block_free(u64 addr)
{
	free(block_at(addr)->bytes);
	block_at(addr)->space = NULL;
}

void block_page_out(u64 addr, u32 length)
{
	block_at(addr)->present = length;
}

void memory_stop(void)
{
	require(list_empty(&faults));
	for (; last_block; last_block--)
		if (blocks[last_block].space)
			free(blocks[last_block].bytes);
}

/* Cuts *@length to what is paged in. */
static void *reach(const struct tgw_space *space, u64 addr, size_t *length,
		   bool write)
{
	static u8 nothing;
	u32 present;
	void *bytes;

	if (!*length)
		return &nothing;
	bytes = block_reach(space, addr, *length, write);
	present = block_at(addr)->present;
	*length = min(*length, present - min(present, lower_32_bits(addr)));
	return bytes;
}

static void *reach_buffer(const struct tgw_buffer *buffer, u64 offset,
			  size_t *length, bool write)
{
	require(!*length || (offset < buffer->length &&
			     *length <= buffer->length - offset));
	return reach(buffer->space, buffer->single.addr + offset, length,
		     write);
}

size_t tgw_buffer_read(const struct tgw_buffer *buffer, u64 offset, void *to,
		       size_t length)
{
	const void *from = reach_buffer(buffer, offset, &length, false);

	memcpy(to, from, length);
	return length;
}

size_t tgw_buffer_write(const struct tgw_buffer *buffer, u64 offset,
			const void *from, size_t length)
{
	void *to = reach_buffer(buffer, offset, &length, true);

	memcpy(to, from, length);
	return length;
}

ssize_t tgw_buffer_copy(const struct tgw_buffer *sink,
			const struct tgw_buffer *source, u64 offset,
			size_t length, bool *in_source)
{
	const void *from = reach_buffer(source, offset, &length, false);

	*in_source = !length;
	return (ssize_t)tgw_buffer_write(sink, offset, from, length) ?: -EAGAIN;
}

int tgw_touch_run(struct tgw_space *space, struct tgw_touch *touch)
{
	size_t at = touch->done, length = touch->length - at;
	void *memory = reach(space, touch->addr + at, &length, touch->write);

	touch->done += length;
	if (touch->atomic)
		for (; at < touch->done;
		     at += tgw_atomic_width(touch->code),
		     memory += tgw_atomic_width(touch->code))
			tgw_atomic_apply(touch->code, memory, touch->in + at,
					 touch->in + touch->length + at,
					 touch->out ? touch->out + at : NULL);
	else if (touch->write)
		memcpy(memory, touch->in + at, length);
	else
		memcpy(touch->out + at, memory, length);
	return touch->done < touch->length ? -EAGAIN : 0;
}

int tgw_buffer_fault(struct tgw_buffer *buffer, u64 offset, u64 length,
		     bool write, struct tgw_fault *fault)
{
	reach_buffer(buffer, offset, &(size_t){ length }, write);
	if (buffer->space->stopped)
		return -ESRCH;
	fault->buffer = buffer;
	fault->write = write;
	list_add_tail(&fault->work.node, &faults);
	return 0;
}

bool memory_end_fault(int err)
{
	struct tgw_fault *fault =
		list_first_entry_or_null(&faults, typeof(*fault), work.node);
	TGW_DEFINE_BATCH(batch);

	if (!fault)
		return false;
	list_del(&fault->work.node);
	if (fault->buffer->space->stopped)
		err = -ESRCH;
	if (!err)
		block_page_out(fault->buffer->single.addr, U32_MAX);
	fault->done(fault, err, &batch);
	tgw_batch_run(&batch);
	return true;
}

void tgw_buffer_init(struct tgw_buffer *buffer, struct tgw_space *space)
{
	*buffer = (struct tgw_buffer){ .space = space };
}

void tgw_buffer_set_within(struct tgw_buffer *buffer, struct tgw_dmabuf *dmabuf,
			   u64 addr, u64 length)
{
	buffer->single.addr = addr;
	buffer->length = length;
}

int tgw_buffer_set(struct tgw_buffer *buffer, u64 addr, u64 length)
{
	tgw_buffer_set_within(buffer, NULL, addr, length);
	return 0;
}

int tgw_space_init(struct tgw_space *space,
		   void (*died)(struct tgw_space *space))
{
	static struct tgw_user user;

	space->user = &user;
	return 0;
}

void tgw_space_stop(struct tgw_space *space)
{
	space->stopped = true;
}

void tgw_space_destroy(struct tgw_space *space)
{
	cancel_work(&container_of(space, struct tgw_core, space)->mover.work);
}

bool tgw_space_queue(struct tgw_space *space, struct kthread_work *work)
{
	if (!space->stopped)
		queue_work(NULL, work);
	return !space->stopped;
}

DOES_NOTHING(tgw_buffer_destroy);
DOES_NOTHING(tgw_buffer_is_read_only);
DOES_NOTHING(tgw_buffer_locate);
DOES_NOTHING(tgw_cache_enable);
DOES_NOTHING(tgw_memory_is_overdrawn);
DOES_NOTHING(tgw_memory_is_throttled);
DOES_NOTHING(tgw_user_is_current);
NEVER_CALLED(__tgw_stake_is_full);
NEVER_CALLED(tgw_buffer_set_vector);
NEVER_CALLED(tgw_bulk_leave_dmabuf);
NEVER_CALLED(tgw_dmabuf_put);
NEVER_CALLED(tgw_stake_declare);
NEVER_CALLED(tgw_touch_cached);
NEVER_CALLED(tgw_touch_dmabuf);
NEVER_CALLED(tgw_touch_prefetch);
