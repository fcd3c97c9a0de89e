// SPDX-License-Identifier: MIT
/*
 * Atomics through the libfabric provider. The leader makes them, and reads the
 * follower's memory to see what they did.
 */
#include "fabric/area.h"
#include "fabric/sides.h"

#define ATOMIC_FETCH (FI_ATOMIC | FI_READ)
#define ATOMIC_BASE (FI_ATOMIC | FI_WRITE)
#define COUNT 3

/* Negative or huge in either width, small, and equal to what is compared. */
static const int64_t old_values[COUNT] = { -0x7654321, 0x1c, 0x35 };
static const int64_t operands[COUNT] = { 0x1234567, -0x2a, 0x53 };
static const int64_t compares[COUNT] = { 0, -1, 0x35 };

union integers {
	uint32_t narrow[COUNT];
	uint64_t wide[COUNT];
};

static size_t size_of(enum fi_datatype type)
{
	if (type == FI_INT32 || type == FI_UINT32)
		return sizeof(uint32_t);
	return type == FI_INT64 || type == FI_UINT64 ? sizeof(uint64_t) : 0;
}

static union integers pack(enum fi_datatype type, const int64_t *values)
{
	union integers packed = { .wide = {} };

	for (int i = 0; i < COUNT; i++) {
		if (size_of(type) == sizeof(uint32_t))
			packed.narrow[i] = values[i];
		else
			packed.wide[i] = values[i];
	}
	return packed;
}

static int64_t outcome(enum fi_datatype type, enum fi_op operation, int i)
{
	int64_t old = old_values[i], operand = operands[i];
	bool less = type == FI_INT32 || type == FI_INT64 ?
			    operand < old :
			    (uint64_t)operand < (uint64_t)old;

	switch (operation) {
	case FI_MIN:
		return less ? operand : old;
	case FI_MAX:
		return less ? old : operand;
	case FI_SUM:
		return old + operand;
	case FI_BOR:
		return old | operand;
	case FI_BAND:
		return old & operand;
	case FI_BXOR:
		return old ^ operand;
	case FI_ATOMIC_WRITE:
		return operand;
	case FI_CSWAP:
		return old == compares[i] ? operand : old;
	default:
		return old;
	}
}

static bool is_offered(uint64_t family, enum fi_datatype type,
		       enum fi_op operation)
{
	uint64_t offered = 1 << FI_MIN | 1 << FI_MAX | 1 << FI_SUM |
			   1 << FI_BOR | 1 << FI_BAND | 1 << FI_BXOR |
			   1 << FI_ATOMIC_WRITE;

	if (family == FI_FETCH_ATOMIC)
		offered |= 1 << FI_ATOMIC_READ;
	if (family == FI_COMPARE_ATOMIC)
		offered = 1 << FI_CSWAP;
	return size_of(type) && offered & 1 << operation;
}

static void check_answers(struct port *port, uint64_t family,
			  enum fi_datatype type, enum fi_op operation, int err)
{
	struct fi_atomic_attr attr = {};
	struct fid_ep *ep = port->ep;
	size_t count = 0;

	if (family == FI_COMPARE_ATOMIC)
		require_equal(err, fi_compare_atomicvalid(ep, type, operation,
							  &count));
	else if (family)
		require_equal(err, fi_fetch_atomicvalid(ep, type, operation,
							&count));
	else
		require_equal(err, fi_atomicvalid(ep, type, operation, &count));
	require_equal(err, fi_query_atomic(port->domain, type, operation, &attr,
					   family));
	require_equal(count, attr.count);
	require_equal(err ? 0 : size_of(type), attr.size);
	require_equal(err ? 0 : 4 * KIB, attr.count * attr.size);
}

/* A read that follows short accesses sees what they did. */
static void require_remote(struct port *port, const void *expected,
			   size_t length)
{
	uint8_t seen[PAGE];

	require_equal(0, port_read(port, AREA_KEY, 0, seen, length, 0, seen));
	port_finished(port, seen, RMA_READ);
	require(!memcmp(expected, seen, length));
}

static void set_remote(struct port *port, const void *bytes, size_t length)
{
	require_equal(0, fi_inject_write(port->ep, bytes, length, port->peer, 0,
					 AREA_KEY));
}

static ssize_t post(struct port *port, uint64_t family, enum fi_datatype type,
		    enum fi_op operation, const union integers in[2],
		    union integers *fetched)
{
	const void *buffer = operation == FI_ATOMIC_READ ? NULL : &in[0];

	if (family == FI_COMPARE_ATOMIC)
		return fi_compare_atomic(port->ep, buffer, COUNT, NULL, &in[1],
					 NULL, fetched, NULL, port->peer, 0,
					 AREA_KEY, type, operation, fetched);
	if (family)
		return fi_fetch_atomic(port->ep, buffer, COUNT, NULL, fetched,
				       NULL, port->peer, 0, AREA_KEY, type,
				       operation, fetched);
	return fi_atomic(port->ep, buffer, COUNT, NULL, port->peer, 0, AREA_KEY,
			 type, operation, fetched);
}

static void check(struct port *port, uint64_t family, enum fi_datatype type,
		  enum fi_op operation)
{
	int err = is_offered(family, type, operation) ? 0 : -FI_EOPNOTSUPP;
	const union integers in[2] = { pack(type, operands),
				       pack(type, compares) };
	union integers old = pack(type, old_values), new;
	union integers fetched = { .wide = {} };
	int64_t outcomes[COUNT];

	set_case("family %#lx, type %d, operation %d", family, type, operation);
	check_answers(port, family, type, operation, err);
	if (!err)
		set_remote(port, old.wide, sizeof(old.wide));
	require_equal(err, post(port, family, type, operation, in, &fetched));
	if (err)
		return;
	port_finished(port, &fetched, family ? ATOMIC_FETCH : ATOMIC_BASE);
	require(!family || !memcmp(fetched.wide, old.wide, sizeof(old.wide)));
	for (int i = 0; i < COUNT; i++)
		outcomes[i] = outcome(type, operation, i);
	new = pack(type, outcomes);
	require_remote(port, new.wide, sizeof(new.wide));
}

static void lead_with_area(struct side *self, void (*body)(struct port *port))
{
	struct port port;
	struct area area = join_with_area(self, &port, NULL, PAGE);

	if (self->leader)
		body(&port);
	leave_with_area(self, &port, &area);
}

static void check_all(struct port *port)
{
	for (int type = 0; type <= FI_UINT128; type++) {
		for (int operation = 0; operation <= FI_MSWAP; operation++) {
			check(port, 0, type, operation);
			check(port, FI_FETCH_ATOMIC, type, operation);
			check(port, FI_COMPARE_ATOMIC, type, operation);
		}
	}
}

FABRIC_TEST(exactly_what_is_offered_works)
{
	lead_with_area(self, check_all);
}

/* Each vector lists its array's last word first. */
static void use_vectors(struct port *port)
{
	uint64_t in[3] = { 20, 30, 10 }, out[3], expected[3] = { 1, 2, 3 };
	uint64_t compared[3] = { 0, 63, 21 };
	const struct fi_ioc inputs[] = { { in + 2, 1 },
					 { NULL, 0 },
					 { in, 2 } };
	const struct fi_ioc tests[] = { { compared + 2, 1 }, { compared, 2 } };
	struct fi_ioc outputs[] = { { out + 2, 1 }, { out, 2 } };
	struct fid_ep *ep = port->ep;

	set_remote(port, expected, sizeof(expected));
	require_equal(0, fi_atomicv(ep, inputs, NULL, 3, port->peer, 0,
				    AREA_KEY, FI_UINT64, FI_SUM, in));
	port_finished(port, in, ATOMIC_BASE);
	require_equal(0, fi_fetch_atomicv(ep, inputs, NULL, 3, outputs, NULL, 2,
					  port->peer, 0, AREA_KEY, FI_UINT64,
					  FI_SUM, in));
	port_finished(port, in, ATOMIC_FETCH);
	require(out[2] == 11 && out[0] == 22 && out[1] == 33);
	require_equal(0, fi_compare_atomicv(ep, inputs, NULL, 3, tests, NULL, 2,
					    outputs, NULL, 2, port->peer, 0,
					    AREA_KEY, FI_UINT64, FI_CSWAP, in));
	port_finished(port, in, ATOMIC_FETCH);
	require(out[2] == 21 && out[0] == 42 && out[1] == 63);
	require_remote(port, (uint64_t[]){ 10, 42, 30 }, sizeof(expected));

	memset(out, BLANK, sizeof(out));
	require_equal(0, fi_fetch_atomicv(ep, inputs, NULL, 3, outputs, NULL, 2,
					  port->peer, 0, 1, FI_UINT64, FI_SUM,
					  in));
	port_refused(port, in, ATOMIC_FETCH, FI_ENOKEY);
	verify_blank(out, sizeof(out));
	require_equal(-FI_EINVAL,
		      fi_fetch_atomicv(ep, inputs, NULL, 3, outputs, NULL, 1,
				       port->peer, 0, AREA_KEY, FI_UINT64,
				       FI_SUM, in));
}

FABRIC_TEST(vectors_are_gathered_and_scattered)
{
	lead_with_area(self, use_vectors);
}

/* FI_MORE keeps the module from reading anything before it is overwritten. */
static void swap_injected(struct port *port, const uint32_t *now, size_t count)
{
	uint32_t in[count], compared[count], out[count];
	const struct fi_msg_atomic msg = {
		.msg_iov = &(struct fi_ioc){ in, count },
		.iov_count = 1,
		.addr = port->peer,
		.rma_iov = &(struct fi_rma_ioc){ 0, count, AREA_KEY },
		.rma_iov_count = 1,
		.datatype = FI_UINT32,
		.op = FI_CSWAP,
	};

	fill(in, sizeof(in), 3);
	memcpy(compared, now, sizeof(compared));
	require_equal(0,
		      fi_compare_atomicmsg(port->ep, &msg,
					   &(struct fi_ioc){ compared, count },
					   NULL, 1,
					   &(struct fi_ioc){ out, count }, NULL,
					   1, FI_INJECT | FI_MORE));
	memset(in, 0, sizeof(in));
	memset(compared, 0, sizeof(compared));
	port_finished(port, NULL, ATOMIC_FETCH);
	require(!memcmp(out, now, sizeof(out)));
	fill(in, sizeof(in), 3);
	require_remote(port, in, sizeof(in));
}

static void go_to_the_limits(struct port *port)
{
	size_t most, injected = port->info->tx_attr->inject_size / 4;
	uint32_t words[PAGE / 4 + 1], old[PAGE / 4 + 1];
	struct fid_ep *ep = port->ep;

	require_equal(0, fi_fetch_atomicvalid(ep, FI_UINT32, FI_ATOMIC_WRITE,
					      &most));
	fill(words, sizeof(words), 1);
	for (int over = 1; over >= 0; over--)
		require_equal(over ? -FI_EMSGSIZE : 0,
			      fi_fetch_atomic(ep, words, most + over, NULL, old,
					      NULL, port->peer, 0, AREA_KEY,
					      FI_UINT32, FI_ATOMIC_WRITE, old));
	port_finished(port, old, ATOMIC_FETCH);
	verify_blank(old, 4 * most);
	require_remote(port, words, 4 * most);

	fill(words, sizeof(words), 2);
	for (int over = 1; over >= 0; over--)
		require_equal(over ? -FI_EMSGSIZE : 0,
			      fi_inject_atomic(ep, words, injected + over,
					       port->peer, 0, AREA_KEY,
					       FI_UINT32, FI_ATOMIC_WRITE));
	swap_injected(port, words, injected);
	require_equal(-FI_EINVAL, fi_atomic(ep, words, 0, NULL, port->peer, 0,
					    AREA_KEY, FI_UINT32, FI_SUM, NULL));
	require_equal(-FI_EOPNOTSUPP,
		      fi_inject_atomic(ep, words, 1, port->peer, 0, AREA_KEY,
				       FI_FLOAT, FI_SUM));
}

FABRIC_TEST(counts_go_up_to_the_limits)
{
	lead_with_area(self, go_to_the_limits);
}
