// SPDX-License-Identifier: MIT
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "process.h"
#include "region.h"

/* Too long to ride in a ring entry. */
#define VECTOR_LENGTH KIB

/* clang-format off */
const struct access_kind access_kinds[ACCESS_KINDS] = {
	{ "short put", SHORT_LENGTH, TGW_OP_PUT, 0, TGW_REGION_WRITE },
	{ "buffered put", BUFFERED_LENGTH, TGW_OP_PUT, 0, TGW_REGION_WRITE },
	{ "long put", LONG_LENGTH, TGW_OP_PUT, 0, TGW_REGION_WRITE },
	{ "short get", SHORT_LENGTH, TGW_OP_GET, 0, TGW_REGION_READ },
	{ "buffered get", BUFFERED_LENGTH, TGW_OP_GET, 0, TGW_REGION_READ },
	{ "long get", LONG_LENGTH, TGW_OP_GET, 0, TGW_REGION_READ },
	{ "add", 8, TGW_OP_ATOMIC, TGW_ATOMIC_ADD, TGW_REGION_WRITE },
	{ "vector add", VECTOR_LENGTH, TGW_OP_ATOMIC, TGW_ATOMIC_ADD, TGW_REGION_WRITE },
	{ "fetch-add", 8, TGW_OP_FETCH, TGW_ATOMIC_ADD, BOTH_RIGHTS },
	{ "vector swap", VECTOR_LENGTH, TGW_OP_FETCH, TGW_ATOMIC_SWAP, BOTH_RIGHTS },
	{ "atomic read", 8, TGW_OP_FETCH, TGW_ATOMIC_READ, TGW_REGION_READ },
};

/* clang-format on */

enum way program_way(void)
{
	return strstr(program_invocation_short_name, "remote_") ?
		       WAY_OTHER_HOST :
		       WAY_LANES;
}

uint8_t *map_blank(size_t length)
{
	uint8_t *pages = map_fresh(length + 2 * PAGE);

	memset(pages, BLANK, length + 2 * PAGE);
	return pages + PAGE;
}

struct region open_region(struct side *self, void *memory, size_t length,
			  unsigned int flags)
{
	struct region region = { .memory = memory, .length = length };

	require_equal(0, tgw_register(self->ep, memory, length, flags,
				      &region.key));
	if (flags & TGW_REGION_VIRTUAL)
		region.base = (uintptr_t)memory;
	return region;
}

struct region share_memory(struct side *self, void *memory, size_t length,
			   unsigned int flags)
{
	struct region region;

	if (self->leader) {
		hear_bytes(self, &region, sizeof(region));
		region.peer = self->peer;
	} else {
		region = open_region(self, memory, length, flags);
		tell_bytes(self, &region, sizeof(region));
	}
	return region;
}

struct region share_blank(struct side *self, size_t length, unsigned int flags)
{
	return share_memory(self, self->leader ? NULL : map_blank(length),
			    length, flags);
}

void verify_unchanged(const struct region *region)
{
	verify_blank(region->memory - PAGE, region->length + 2 * PAGE);
}

struct tgw_place place_in(const struct region *region, uint64_t offset)
{
	return tgw_at(region->peer, region->key, region->base + offset);
}

static bool is_stopped(pid_t task)
{
	char path[32], text[512];

	snprintf(path, sizeof(path), "/proc/%d/stat", task);
	require_equal(0, read_file(path, text, sizeof(text)));
	return strstr(text, ") T ");
}

static void stand_in_for(struct side *self, int parent)
{
	eventually(is_stopped(parent));
	barrier(self);
	barrier(self);
	require(!kill(parent, SIGCONT));
}

void stay_stopped(struct side *self)
{
	pid_t child = spawn(self, stand_in_for, getpid());

	raise(SIGSTOP);
	require_equal(0, reap(child));
}

struct op *start_put(struct side *self, struct tgw_place to, uint64_t seed,
		     size_t length, unsigned int flags)
{
	struct op *op = new_message(seed, length);

	op->tag = to.key;
	require_equal(0, tgw_post_put(self->ep, to, seed, op->buffer, length,
				      flags, &op->request, op));
	return op;
}

struct op *start_get(struct side *self, struct tgw_place from, size_t length,
		     unsigned int flags)
{
	struct op *op = new_blank(from.offset + length, length);

	op->tag = from.key;
	require_equal(0, tgw_post_get(self->ep, from, op->buffer, length, flags,
				      &op->request, op));
	return op;
}

/* The op's buffer is for the results, if @fetches. */
static struct op *start_atomic(struct side *self, struct tgw_place at,
			       struct tgw_atomic atomic, bool fetches,
			       unsigned int flags)
{
	struct op *op = new_blank(0, atomic.count * sizeof(uint64_t));

	op->tag = at.key;
	atomic.type = TGW_UINT64;
	atomic.results = fetches ? op->buffer : NULL;
	require_equal(0, tgw_post_atomic(self->ep, at, &atomic, flags,
					 &op->request, op));
	return op;
}

struct op *start_fetch(struct side *self, struct tgw_place at,
		       uint32_t operation, uint64_t operand, unsigned int flags)
{
	const struct tgw_atomic atomic = { .operation = operation,
					   .count = 1,
					   .operands = &operand,
					   .compares = &operand };

	return start_atomic(self, at, atomic, true, flags);
}

int await_access(struct side *self, struct op *op, uint32_t opcode)
{
	const struct tgw_completion *done = &op->request.completion;
	int status = await_request(self, &op->request);

	require_equal(status, done->status);
	require(done->context == op);
	require_equal(opcode, done->op);
	require_equal(self->peer, done->peer);
	require_equal(op->tag, done->tag.low);
	if (!status)
		require_equal(op->size, done->length);
	return status;
}

void finish_put(struct side *self, struct op *op)
{
	require_equal(0, await_access(self, op, TGW_OP_PUT));
	/* Shows up a put that completes while it still needs its buffer. */
	explicit_bzero(op->buffer, op->size);
	free(op);
}

void finish_get(struct side *self, struct op *op, uint64_t seed)
{
	require_equal(0, await_access(self, op, TGW_OP_GET));
	verify_op(op, seed, op->size);
	free(op);
}

uint64_t finish_fetch(struct side *self, struct op *op)
{
	uint64_t old;

	require_equal(0, await_access(self, op, TGW_OP_FETCH));
	memcpy(&old, op->buffer, sizeof(old));
	free(op);
	return old;
}

void put_pattern(struct side *self, struct tgw_place to, uint64_t seed,
		 size_t length)
{
	finish_put(self, start_put(self, to, seed, length, 0));
}

void get_pattern(struct side *self, struct tgw_place from, uint64_t seed,
		 size_t length)
{
	finish_get(self, start_get(self, from, length, 0), seed);
}

struct op *start_access(struct side *self, const struct access_kind *kind,
			struct tgw_place at, unsigned int flags)
{
	static uint64_t operands[VECTOR_LENGTH / sizeof(uint64_t)];
	const struct tgw_atomic atomic = {
		.operation = kind->operation,
		.count = kind->length / sizeof(uint64_t),
		.operands = operands,
	};

	if (kind->opcode == TGW_OP_PUT)
		return start_put(self, at, kind->length, kind->length, flags);
	if (kind->opcode == TGW_OP_GET)
		return start_get(self, at, kind->length, flags);
	if (!operands[0])
		fill(operands, sizeof(operands), 1);
	return start_atomic(self, at, atomic, kind->opcode == TGW_OP_FETCH,
			    flags);
}

void require_access(struct side *self, const struct access_kind *kind,
		    struct tgw_place at, int status)
{
	struct op *op = start_access(self, kind, at, 0);
	int seen = await_access(self, op, kind->opcode);

	if (seen != status)
		die("%s at %#lx: status %d (%s), not %d", kind->name, at.offset,
		    seen, tgw_strerror(seen), status);
	if (status && status != -EREMOTEIO && kind->opcode != TGW_OP_PUT)
		verify_op(op, 0, 0);
	free(op);
}

void require_accesses(struct side *self, struct tgw_place at, int status)
{
	for (int kind = 0; kind < ACCESS_KINDS; kind++)
		require_access(self, &access_kinds[kind], at, status);
}
