// SPDX-License-Identifier: MIT
/*
 * Reads and writes through the libfabric provider. The leader makes them, while
 * the follower, whose memory it is, waits on the control channel.
 */
#include "fabric/area.h"
#include "fabric/sides.h"

#define AREA_SIZE (LONG_LENGTH + PAGE)
#define OFFSET 1001

enum call {
	PLAIN,
	VECTOR,
	MESSAGE,
	WITH_DATA,
	INJECT,
	INJECT_DATA,
	CALLS
};

static ssize_t write_by(struct port *port, enum call call, struct op *op)
{
	const struct iovec iov[2] = { { op->buffer, 7 },
				      { op->buffer + 7, op->size - 7 } };
	const uint64_t data = ~(uint64_t)OFFSET;
	struct fid_ep *ep = port->ep;

	switch (call) {
	case PLAIN:
		return fi_write(ep, op->buffer, op->size, NULL, port->peer,
				OFFSET, AREA_KEY, op);
	case VECTOR:
		return fi_writev(ep, iov, NULL, 2, port->peer, OFFSET, AREA_KEY,
				 op);
	case MESSAGE:
		return port_write(port, AREA_KEY, OFFSET, op->buffer, op->size,
				  FI_REMOTE_CQ_DATA | FI_MORE, op);
	case WITH_DATA:
		return fi_writedata(ep, op->buffer, op->size, NULL, data,
				    port->peer, OFFSET, AREA_KEY, op);
	case INJECT:
		return fi_inject_write(ep, op->buffer, op->size, port->peer,
				       OFFSET, AREA_KEY);
	default:
		return fi_inject_writedata(ep, op->buffer, op->size, data,
					   port->peer, OFFSET, AREA_KEY);
	}
}

static void read_back(struct port *port, enum call call, uint64_t tag,
		      size_t length)
{
	struct op *op = new_blank(tag, length + 5);
	const struct iovec iov[2] = { { op->buffer, 7 },
				      { op->buffer + 7, length - 7 } };
	ssize_t result;

	if (call == VECTOR)
		result = fi_readv(port->ep, iov, NULL, 2, port->peer, OFFSET,
				  AREA_KEY, op);
	else if (call == MESSAGE)
		result = port_read(port, AREA_KEY, OFFSET, op->buffer, length,
				   FI_MORE, op);
	else
		result = fi_read(port->ep, op->buffer, length, NULL, port->peer,
				 OFFSET, AREA_KEY, op);
	require_equal(0, result);
	port_finished(port, op, RMA_READ);
	verify_op(op, tag, length);
	free(op);
}

static void take_event(struct port *port, size_t length)
{
	fi_addr_t source;
	struct fi_cq_tagged_entry entry = next_entry(port->rx, &source);

	require_equal(FI_RMA | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA,
		      entry.flags);
	require(!entry.op_context && !entry.tag);
	require_equal(~(uint64_t)OFFSET, entry.data);
	require_equal(length, entry.len);
	require_equal(port->peer, source);
}

static void pass(struct side *self, struct port *port, struct area *area,
		 enum call call, size_t length)
{
	uint64_t tag = length << 8 | call;
	struct op *op;

	set_case("call %d, %zu bytes", call, length);
	if (self->leader) {
		op = new_message(tag, length);
		require_equal(0, write_by(port, call, op));
		if (call < INJECT)
			port_finished(port, op, RMA_WRITE);
		memset(op->buffer, 0, length);
		free(op);
		read_back(port, call, tag, length);
	}
	barrier(self);
	if (!self->leader) {
		verify_area(area, OFFSET, tag, length);
		if (call == MESSAGE || call == WITH_DATA || call == INJECT_DATA)
			take_event(port, length);
	}
	require_empty(port->rx);
	barrier(self);
}

static uint64_t accesses_counted(const struct side *self)
{
	if (!self->leader)
		return module_count("served");
	return module_count("put_buffered") + module_count("put_zero_copy") +
	       module_count("get_buffered") + module_count("get_zero_copy");
}

FABRIC_TEST(every_call_goes_through_the_module)
{
	uint64_t before = accesses_counted(self);
	struct port port;
	struct area area = join_with_area(self, &port,
					  &(struct setup){ .two_queues = true },
					  AREA_SIZE);

	for (enum call call = PLAIN; call < CALLS; call++)
		for (int path = 0; path < (call < INJECT ? PATHS : 1); path++)
			pass(self, &port, &area, call, path_lengths[path]);
	leave_with_area(self, &port, &area);

	/* These leave out short accesses that finish inside their post. */
	eventually(accesses_counted(self) >= before + 2 * INJECT);
}

static void break_each_rule(struct port *port)
{
	const uint64_t readable = 1, writable = 2, one = 1;
	uint64_t word;

	require_equal(FI_ENOKEY,
		      port_poke(port, AREA_KEY ^ UINT64_C(1) << 63, 0));
	require_equal(ERANGE, port_poke(port, AREA_KEY, AREA_SIZE - 1));
	require_equal(FI_EOVERFLOW, port_poke(port, AREA_KEY, UINT64_MAX));
	require_equal(FI_EACCES, port_poke(port, readable, 0));
	require_equal(0, port_read(port, writable, 0, &word, 8, 0, &word));
	port_refused(port, &word, RMA_READ, FI_EACCES);
	require_equal(0, port_add(port, writable, 0, &one, &word, 0, &word));
	port_refused(port, &word, FI_ATOMIC | FI_READ, FI_EACCES);
	require_equal(0, port_add(port, AREA_KEY, 4, &one, NULL, 0, &word));
	port_refused(port, &word, FI_ATOMIC | FI_WRITE, EDOM);

	require_equal(0, fi_inject_write(port->ep, &one, 8, port->peer, 0, 3));
	port_refused(port, NULL, RMA_WRITE, FI_ENOKEY);
	require_equal(0, fi_inject_atomic(port->ep, &one, 1, port->peer, 0, 3,
					  FI_UINT64, FI_SUM));
	port_refused(port, NULL, FI_ATOMIC | FI_WRITE, FI_ENOKEY);
}

/* Selective, because a failure is reported whether or not it was asked for. */
FABRIC_TEST(refusals_are_entries_and_change_nothing)
{
	const struct setup setup = { .bind_flags = FI_SELECTIVE_COMPLETION };
	struct port port;
	struct area area = join_with_area(self, &port, &setup, AREA_SIZE);
	struct area readable = open_area(&port, PAGE, FI_REMOTE_READ, 1);
	struct area writable = open_area(&port, PAGE, FI_REMOTE_WRITE, 2);

	barrier(self);
	if (self->leader) {
		break_each_rule(&port);
		require_equal(0, port_poke(&port, 2, 0));
	}
	barrier(self);
	verify_blank(area.bytes, area.size);
	verify_blank(readable.bytes, readable.size);
	if (!self->leader)
		verify_area(&writable, 0, 2, SHORT_LENGTH);
	close_area(&readable);
	close_area(&writable);
	barrier(self);
	if (self->leader)
		require_equal(FI_ENOKEY, port_poke(&port, 2, 0));
	leave_with_area(self, &port, &area);
}

FABRIC_TEST(basic_regions_have_addresses_and_keys_of_the_provider)
{
	struct port port;
	struct area area =
		join_with_area(self, &port,
			       &(struct setup){ .mr_mode = FI_MR_BASIC },
			       AREA_SIZE);
	struct area second = open_area(&port, PAGE, REMOTE_ACCESS, AREA_KEY);
	uint64_t key = fi_mr_key(area.mr), address;

	require(key != AREA_KEY && key != fi_mr_key(second.mr));
	close_area(&second);
	if (self->leader) {
		key = hear(self);
		address = hear(self);
		require_equal(ERANGE, port_poke(&port, key, OFFSET));
		require_equal(0, port_poke(&port, key, address + OFFSET));
	} else {
		tell(self, key);
		tell(self, (uintptr_t)area.bytes);
	}
	barrier(self);
	if (!self->leader)
		verify_area(&area, OFFSET, key, SHORT_LENGTH);
	leave_with_area(self, &port, &area);
}

/* The target's page is slow to come, so no write can be delivered meanwhile. */
static void write_at_each_level(struct side *self, struct port *port)
{
	static const uint64_t levels[] = { FI_TRANSMIT_COMPLETE,
					   FI_DELIVERY_COMPLETE, 0 };
	static uint64_t words[] = { 1, 2, 3, 4, 5 };
	uint64_t finished = 0;

	for (int i = 0; i < 3; i++)
		require_equal(0, port_write(port, 1, 8 * i, &words[i], 8,
					    levels[i], &words[i]));
	require_equal(0, fi_write(port->ep, &words[3], 8, NULL, port->peer, 24,
				  1, &words[3]));
	require_equal(0, port_write(port, 1, 32, &words[4], 8,
				    FI_INJECT_COMPLETE, &words[4]));
	port_finished(port, &words[4], RMA_WRITE);
	words[4] = 0;
	barrier(self);
	nap(MOMENT);
	require_empty(port->tx);
	barrier(self);
	barrier(self);
	for (int i = 0; i < 4; i++)
		finished += *(uint64_t *)next_entry(port->tx, NULL).op_context;
	require_equal(10, finished);

	/* Its entry comes before the refusal, which has no context then. */
	require_equal(0, port_write(port, 2, 0, words, 8, FI_INJECT_COMPLETE,
				    port));
	port_finished(port, port, RMA_WRITE);
	port_refused(port, NULL, RMA_WRITE, FI_ENOKEY);
}

FABRIC_TEST(completion_levels)
{
	uint64_t *words = map_fresh(PAGE);
	int stalled = stall(words, PAGE);
	struct fid_mr *mr;
	struct port port;

	join(self, &port, NULL);
	require_equal(0, fi_mr_reg(port.domain, words, PAGE, FI_REMOTE_WRITE, 0,
				   1, 0, &mr, NULL));
	barrier(self);
	if (self->leader) {
		write_at_each_level(self, &port);
	} else {
		await_stall(stalled);
		barrier(self);
		barrier(self);
		end_stall(stalled);
		barrier(self);
	}
	barrier(self);
	for (int i = 0; !self->leader && i < 5; i++)
		require_equal(i + 1, words[i]);
	require_equal(0, fi_close(&mr->fid));
	leave(self, &port);
}

FABRIC_TEST(silent_chain_keeps_its_order)
{
	enum {
		COUNT = 200
	};
	const struct setup setup = { .bind_flags = FI_SELECTIVE_COMPLETION };
	static uint64_t seen[COUNT];
	struct port port;
	struct area area = join_with_area(self, &port, &setup, AREA_SIZE);

	for (uint64_t i = 0; self->leader && i < COUNT; i++) {
		require_equal(0, port_write(&port, AREA_KEY, 0, &i, 8,
					    FI_MORE | FI_INJECT, NULL));
		require_equal(0, port_read(&port, AREA_KEY, 0, &seen[i], 8,
					   FI_MORE, NULL));
	}
	if (self->leader) {
		require_equal(0, port_read(&port, AREA_KEY, 0, NULL, 0,
					   FI_FENCE | FI_COMPLETION, seen));
		port_finished(&port, seen, RMA_READ);
		for (uint64_t i = 0; i < COUNT; i++)
			require_equal(i, seen[i]);
	}
	leave_with_area(self, &port, &area);
}

enum fenced {
	FENCED_WRITE,
	FENCED_ATOMIC,
	FENCED_SEND,
	FENCED_KINDS
};

static void post_behind_fence(struct side *self, struct port *port,
			      enum fenced kind)
{
	struct op *before = port_send(port, 1, LONG_LENGTH, 0), *after = NULL;
	static const uint64_t word = 1;

	if (kind == FENCED_WRITE)
		require_equal(0, port_write(port, AREA_KEY, 0, &word, 8,
					    FI_FENCE | FI_COMPLETION, NULL));
	else if (kind == FENCED_ATOMIC)
		require_equal(0, port_add(port, AREA_KEY, 0, &word, NULL,
					  FI_FENCE | FI_COMPLETION, NULL));
	else
		after = port_send(port, 2, 8, FI_FENCE | FI_COMPLETION);
	nap(MOMENT);
	require_empty(port->tx);
	barrier(self);
	require(next_entry(port->tx, NULL).op_context == after);
	barrier(self);
	free(before);
	free(after);
}

/* What comes before it is a long send, which waits for its receive. */
FABRIC_TEST(fence_holds_back_each_kind)
{
	const struct setup setup = { .bind_flags = FI_SELECTIVE_COMPLETION };
	uint64_t flags = FI_RECV | FI_COMPLETION;
	struct port port;
	struct area area = join_with_area(self, &port, &setup, AREA_SIZE);

	require_equal(0, fi_control(&port.ep->fid, FI_SETOPSFLAG, &flags));
	for (enum fenced kind = FENCED_WRITE; kind < FENCED_KINDS; kind++) {
		set_case("kind %d", kind);
		if (self->leader) {
			post_behind_fence(self, &port, kind);
			barrier(self);
			continue;
		}
		barrier(self);
		verify_blank(area.bytes, 8);
		port_take(&port, 1, LONG_LENGTH);
		barrier(self);
		if (kind == FENCED_SEND)
			port_take(&port, 2, 8);
		else
			require(area.bytes[0] != BLANK);
		memset(area.bytes, BLANK, 8);
		barrier(self);
	}
	leave_with_area(self, &port, &area);
}
