// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "message.h"
#include "raw.h"

#define WORKING_TAG 0x600d

int open_device(void)
{
	int fd = open(TGW_DEVICE_PATH, O_RDWR | O_CLOEXEC);

	require(fd >= 0);
	return fd;
}

int call(int fd, unsigned long command, void *argument)
{
	return ioctl(fd, command, argument) < 0 ? -errno : 0;
}

void *map_object(int fd, uint64_t offset, size_t length)
{
	void *mapping = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED,
			     fd, offset);

	return mapping == MAP_FAILED ? NULL : mapping;
}

void raw_locate(struct raw *raw, void *mapping)
{
	raw->control = mapping;
	raw->slots = mapping + raw->setup.slots_offset;
	raw->sq = mapping + raw->setup.sq_offset;
	raw->cq = mapping + raw->setup.cq_offset;
}

void raw_open_with(struct raw *raw, uint32_t flags)
{
	void *mapping;

	*raw = (struct raw){ .fd = open_device(),
			     .setup.size = sizeof(raw->setup),
			     .setup.flags = flags };
	require_equal(0, call(raw->fd, TGW_IOC_SETUP, &raw->setup));
	mapping = map_object(raw->fd, TGW_MAP_RINGS, raw->setup.map_size);
	require(mapping);
	raw_locate(raw, mapping);
}

void raw_open(struct raw *raw)
{
	raw_open_with(raw, 0);
}

void raw_introduce(struct raw *raw, struct side *other)
{
	struct tgw_peer_info own = { .size = sizeof(own),
				     .peer = TGW_PEER_ANY };
	struct tgw_peer_info added = { .size = sizeof(added) };

	require_equal(0, call(raw->fd, TGW_IOC_PEER_GET, &own));
	require_equal(0, tgw_peer_add(other->ep, &own.address, &other->peer));
	require_equal(0, tgw_address(other->ep, &added.address));
	require_equal(0, call(raw->fd, TGW_IOC_PEER_ADD, &added));
	raw->peer = added.peer;
}

void raw_meet(struct raw *raw, struct side *other)
{
	raw_open(raw);
	*other = (struct side){ .way = WAY_LANES };
	open_side(other, NULL);
	raw_introduce(raw, other);
}

int raw_enter(struct raw *raw, uint32_t flags)
{
	struct tgw_enter enter = { .size = sizeof(enter),
				   .flags = flags,
				   .deadline = soon() };

	return call(raw->fd, TGW_IOC_ENTER, &enter);
}

struct tgw_sqe raw_send(const struct raw *raw, uint64_t tag, const void *buffer,
			size_t length)
{
	struct tgw_sqe sqe = {
		.opcode = TGW_OP_SEND,
		.cookie = tag,
		.key = { tag, (uint64_t)raw->peer << TGW_SCOPE_PEER_SHIFT },
		.addr = (uintptr_t)buffer,
		.length = length,
	};

	return sqe;
}

struct tgw_sqe raw_recv(const struct raw *raw, uint64_t tag, void *buffer,
			size_t capacity)
{
	struct tgw_sqe sqe = raw_send(raw, tag, buffer, capacity);

	sqe.opcode = TGW_OP_RECV;
	sqe.mask = (struct tgw_key){ UINT64_MAX, UINT64_MAX };
	return sqe;
}

uint32_t raw_cells(uint32_t extra)
{
	return 1 + (extra + TGW_CELL_SIZE - 1) / TGW_CELL_SIZE;
}

void raw_push(struct raw *raw, const struct tgw_sqe *sqe, const void *payload)
{
	uint32_t tail = raw->control->sq_tail;
	struct tgw_sqe *cell = &raw->sq[tail % raw->setup.sq_cells];

	*cell = *sqe;
	if (payload)
		memcpy(cell + 1, payload, sqe->extra);
	__atomic_store_n(&raw->control->sq_tail, tail + raw_cells(sqe->extra),
			 __ATOMIC_RELEASE);
}

struct tgw_cqe raw_complete(struct raw *raw)
{
	struct tgw_control *control = raw->control;
	uint32_t head = control->cq_head;
	struct tgw_cqe cqe;

	require_equal(0, raw_enter(raw, TGW_ENTER_LANES));
	eventually(__atomic_load_n(&control->cq_tail, __ATOMIC_ACQUIRE) !=
		   head);
	cqe = raw->cq[head % raw->setup.cq_cells];
	__atomic_store_n(&control->cq_head, head + raw_cells(cqe.extra),
			 __ATOMIC_RELEASE);
	return cqe;
}

int raw_run(struct raw *raw, const struct tgw_sqe *sqe, const void *payload)
{
	struct tgw_cqe cqe;

	raw_push(raw, sqe, payload);
	cqe = raw_complete(raw);
	require_equal(sqe->cookie, cqe.cookie);
	require_equal(sqe->opcode, cqe.opcode);
	return cqe.status;
}

void raw_require_working(struct raw *raw, struct side *other)
{
	struct op *op = new_blank(WORKING_TAG, BUFFERED_LENGTH);
	struct tgw_sqe sqe = raw_recv(raw, op->tag, op->buffer, op->size);

	put(other, op->tag, op->size);
	require_equal(0, raw_run(raw, &sqe, NULL));
	sqe = raw_send(raw, op->tag, op->buffer, op->size);
	require_equal(0, raw_run(raw, &sqe, NULL));
	take(other, op->tag, op->size);
	free(op);
}
