// SPDX-License-Identifier: MIT
/*
 * As much of the module as two processes need whose messages all go by lane and
 * all find their receives. The real library runs on it, because these open64(),
 * mmap64() and ioctl() come before the C library's.
 */
#include <err.h>
#include <sched.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <tagwire.h>
#include <unistd.h>

#include "../../kernel/endpoint/lane_size.h"
#include "native.h"

#define RING_CELLS 64
#define INLINE_MAX 256
#define SPARE_CELLS (INLINE_MAX / TGW_CELL_SIZE)

struct rings {
	struct tgw_control control;
	struct tgw_slot slots[TGW_SLOTS];
	struct tgw_counter counters[2];
	struct tgw_sqe sq[RING_CELLS + SPARE_CELLS];
	struct tgw_cqe cq[RING_CELLS];
};

bool module_lost_send;
static struct rings *rings;
static void *lanes[2];
static int own_side;

void *module_share(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "no room for %zu bytes", size);
	return memory;
}

void module_start(void)
{
	lanes[0] = module_share(TGW_LANE_BYTES);
	lanes[1] = module_share(TGW_LANE_BYTES);
}

void module_join(int side, unsigned int silent)
{
	own_side = side;
	rings = module_share(sizeof(*rings));
	for (uint32_t i = 0; i < TGW_LANES; i++)
		rings->control.lane_peer[i] = i <= silent ? i : TGW_PEER_ANY;
	rings->control.lane_changes = 1;
	rings->control.commit = TGW_COMMIT_CHANGED;
}

static void set_up(struct tgw_setup *setup)
{
	*setup = (struct tgw_setup){
		.sq_cells = RING_CELLS,
		.cq_cells = RING_CELLS,
		.map_size = sizeof(*rings),
		.slots_offset = offsetof(struct rings, slots),
		.sq_offset = offsetof(struct rings, sq),
		.cq_offset = offsetof(struct rings, cq),
		.counters_offset = offsetof(struct rings, counters),
		.counters = 1,
		.inline_max = INLINE_MAX,
		.lane_size = TGW_LANE_BYTES,
		.lane_cells = TGW_LANE_CELLS,
		.lane_max = TGW_LANE_MESSAGE_MAX,
	};
}

static void enter(const struct tgw_enter *call)
{
	struct tgw_control *control = &rings->control;

	module_lost_send |= control->sq_head != control->sq_tail;
	control->sq_head = control->sq_tail;
	if (call && call->flags & TGW_ENTER_LANES)
		errx(1, "a message has left the fast path");
	if (call && call->flags & TGW_ENTER_WAIT)
		sched_yield();
}

int ioctl(int fd __attribute__((unused)), unsigned long command, ...)
{
	void *argument;
	va_list rest;

	va_start(rest, command);
	argument = va_arg(rest, void *);
	va_end(rest);
	if (command == TGW_IOC_SETUP)
		set_up(argument);
	else if (command == TGW_IOC_PEER_GET)
		((struct tgw_peer_info *)argument)->flags = TGW_PEER_LOCAL;
	else if (command == TGW_IOC_ENTER)
		enter(argument);
	return 0;
}

#pragma GCC diagnostic ignored "-Wunused-parameter"

void *mmap64(void *at, size_t size, int protection, int flags, int fd,
	     off64_t offset)
{
	if (!offset)
		return rings;
	if ((uint64_t)offset == TGW_MAP_OFFSET(TGW_MAP_LANE_OUT, PARTNER))
		return lanes[own_side];
	if ((uint64_t)offset == TGW_MAP_OFFSET(TGW_MAP_LANE_IN, PARTNER))
		return lanes[!own_side];
	return module_share(size);
}

int open64(const char *path, int flags, ...)
{
	return dup(STDERR_FILENO);
}
