// SPDX-License-Identifier: MIT
/*
 * FI_HMEM in the provider, on the double of the driver. The leader has device
 * memory, and the follower has not asked for the capability.
 */
#include "cuda/twin.h"
#include "fabric/area.h"
#include "fabric/sides.h"

#define AREA_SIZE (LONG_LENGTH + PAGE)
#define FETCH (FI_ATOMIC | FI_READ)

/* A twin, and its region under FI_MR_HMEM. */
struct buffer {
	struct twin twin;
	struct fid_mr *mr;
	void *desc;
};

static int register_as(struct port *port, struct twin twin, int iface,
		       uint64_t access, struct fid_mr **mr)
{
	const struct fi_mr_attr attr = {
		.mr_iov = &(struct iovec){ twin.at, twin.op->size },
		.iov_count = 1,
		.access = access,
		.requested_key = 7,
		.iface = iface,
	};

	return fi_mr_regattr(port->domain, &attr, FI_HMEM_DEVICE_ONLY, mr);
}

static struct buffer on_device(struct port *port, struct op *op,
			       enum double_memory kind)
{
	struct buffer buffer = { .twin = twin_of(op, kind) };

	if (port->info->domain_attr->mr_mode & FI_MR_HMEM) {
		require_equal(0, register_as(port, buffer.twin, FI_HMEM_CUDA,
					     FI_SEND | FI_RECV, &buffer.mr));
		buffer.desc = fi_mr_desc(buffer.mr);
	}
	return buffer;
}

static struct op *off_device(struct buffer buffer)
{
	require(!buffer.mr || !fi_close(&buffer.mr->fid));
	return bring_back(buffer.twin);
}

/* A blocking read has to keep the copies going. */
static struct op *await_buffer(struct fid_cq *cq, struct buffer buffer,
			       uint64_t flags)
{
	struct fi_cq_tagged_entry entry;

	require_equal(1, fi_cq_sread(cq, &entry, 1, NULL, PATIENCE_MS));
	require(entry.op_context == buffer.twin.op);
	require_equal(flags, entry.flags);
	return off_device(buffer);
}

static void await_bytes(struct fid_cq *cq, struct buffer buffer, uint64_t flags,
			uint64_t tag, size_t length)
{
	verify_op(await_buffer(cq, buffer, flags), tag, length);
	free(buffer.twin.op);
}

static struct area join_hmem(struct side *self, struct port *port, int mr_mode)
{
	const struct setup setup = { .with_caps = self->leader ? FI_HMEM : 0,
				     .mr_mode = mr_mode,
				     .wait = FI_WAIT_FD,
				     .two_queues = true };
	struct area area = join_with_area(self, port, &setup, AREA_SIZE);
	const struct fi_domain_attr *attr = port->info->domain_attr;

	require_equal(setup.with_caps, port->info->caps & FI_HMEM);
	require_equal(self->leader ? mr_mode : 0, attr->mr_mode);
	require_equal(self->leader ? FI_PROGRESS_MANUAL : FI_PROGRESS_AUTO,
		      attr->data_progress);
	return area;
}

static ssize_t send_buffer(struct port *port, struct buffer buffer)
{
	struct op *op = buffer.twin.op;

	return fi_tsend(port->ep, buffer.twin.at, op->size, buffer.desc,
			port->peer, op->tag, op);
}

static void exchange(struct port *port, enum double_memory kind, uint64_t tag,
		     size_t length)
{
	struct buffer out = on_device(port, new_message(tag, length), kind);
	struct buffer in = on_device(port, new_blank(tag, length + 1), kind);

	require_equal(0, fi_trecv(port->ep, in.twin.at, length + 1, in.desc,
				  port->peer, tag, 0, in.twin.op));
	require_equal(0, send_buffer(port, out));
	require_equal(0, fi_tinject(port->ep, NULL, 0, port->peer, tag));
	free(await_buffer(port->tx, out, TAGGED_SEND));
	await_bytes(port->rx, in, TAGGED_RECV, tag, length);

	out = on_device(port, new_message(~tag, length), kind);
	in = on_device(port, new_blank(tag, length), kind);
	require_equal(0, fi_write(port->ep, out.twin.at, length, out.desc,
				  port->peer, 5, AREA_KEY, out.twin.op));
	free(await_buffer(port->tx, out, RMA_WRITE));
	require_equal(0, fi_read(port->ep, in.twin.at, length, in.desc,
				 port->peer, 5, AREA_KEY, in.twin.op));
	await_bytes(port->tx, in, RMA_READ, ~tag, length);
}

static void transfer_all(struct side *self, int mr_mode)
{
	struct port port;
	struct area area = join_hmem(self, &port, mr_mode);
	unsigned long calls;

	for (int i = 0; i < 2 * PATHS; i++) {
		size_t length = path_lengths[i % PATHS];

		set_case("mode %d, case %d", mr_mode, i);
		if (self->leader) {
			exchange(&port, i / PATHS, i, length);
			continue;
		}
		port_take(&port, i, length);
		port_take(&port, i, 0);
		port_put(&port, i, length);
	}
	calls = double_counts().calls;
	(self->leader ? port_put : port_take)(&port, 9, LONG_LENGTH);
	/* Host memory costs a question, and only where nothing tells. */
	require_equal(self->leader && !mr_mode, double_counts().calls - calls);
	leave_with_area(self, &port, &area);
	require(self->leader || !double_counts().calls);
	require_equal(0, double_counts().held);
}

FABRIC_TEST(messages_and_accesses)
{
	transfer_all(self, 0);
	transfer_all(self, FI_MR_HMEM);
}

static void inject_and_claim(struct port *port)
{
	struct buffer buffer =
		on_device(port, new_message(1, 99), DOUBLE_PLAIN);
	struct op *op = buffer.twin.op;
	const struct fi_msg_tagged msg = {
		.msg_iov = &(struct iovec){ buffer.twin.at, 99 },
		.iov_count = 1,
		.addr = port->peer,
		.tag = 1,
		.context = op,
	};

	require_equal(0,
		      fi_tinject(port->ep, buffer.twin.at, 99, port->peer, 1));
	require_equal(0, fi_inject_write(port->ep, buffer.twin.at, 99,
					 port->peer, 8, AREA_KEY));
	require_equal(0, fi_tsendmsg(port->ep, &msg, FI_INJECT));
	memset(double_view(buffer.twin.at), BLANK, 99);
	port_finished(port, op, TAGGED_SEND);
	await_peek(port, 2, FI_CLAIM, op);
	require_equal(0, fi_trecvmsg(port->ep, &msg, FI_CLAIM));
	await_bytes(port->rx, buffer, TAGGED_RECV, 2, 50);
}

static void swap_on_device(struct port *port)
{
	struct op *op = new_blank(0, 3 * sizeof(uint64_t));
	const uint64_t operand = 42;
	struct buffer words;
	uint8_t *at;

	/* The operand, a blank value to compare, and the result. */
	memcpy(op->buffer, &operand, 8);
	memset(op->buffer + 16, 0, 8);
	words = on_device(port, op, DOUBLE_PLAIN);
	at = words.twin.at;
	require_equal(0, fi_compare_atomic(port->ep, at, 1, NULL, at + 8, NULL,
					   at + 16, NULL, port->peer, 0,
					   AREA_KEY, FI_UINT64, FI_CSWAP, op));
	port_finished(port, op, FETCH);
	verify_blank(double_view(at + 16), 8);
	double_fail("cuMemcpyHtoDAsync", 0, CUDA_ERROR_UNKNOWN);
	require_equal(0, port_add(port, AREA_KEY, 0, (uint64_t *)at,
				  (uint64_t *)(at + 16), 0, op));
	port_refused(port, op, FETCH, FI_EIO);
	free(off_device(words));
}

static int set_p2p(struct port *port, int mode)
{
	return fi_setopt(&port->ep->fid, FI_OPT_ENDPOINT, FI_OPT_FI_HMEM_P2P,
			 &mode, sizeof(mode));
}

static void refuse_and_fail(struct port *port)
{
	struct buffer buffer =
		on_device(port, new_message(3, 99), DOUBLE_PLAIN);
	struct fid_mr *mr;

	require_equal(-FI_ENOSYS, register_as(port, buffer.twin, FI_HMEM_ROCR,
					      FI_SEND, &mr));
	require_equal(-FI_EOPNOTSUPP,
		      register_as(port, buffer.twin, FI_HMEM_CUDA,
				  REMOTE_ACCESS, &mr));
	require_equal(-FI_EINVAL, set_p2p(port, FI_HMEM_P2P_DISABLED + 1));
	require_equal(0, set_p2p(port, FI_HMEM_P2P_REQUIRED));
	require_equal(-FI_EOPNOTSUPP, send_buffer(port, buffer));
	require_equal(-FI_EOPNOTSUPP,
		      fi_tinject(port->ep, buffer.twin.at, 8, port->peer, 3));
	require_equal(0, set_p2p(port, FI_HMEM_P2P_ENABLED));
	double_fail("cuEventRecord", 0, CUDA_ERROR_UNKNOWN);
	require_equal(0, send_buffer(port, buffer));
	port_refused(port, buffer.twin.op, TAGGED_SEND, FI_EIO);
	free(off_device(buffer));
}

/* The follower writes the first half, and sends to the second. */
static void be_a_target(struct side *self, struct port *port)
{
	struct op *op = new_blank(0, 2 * SHORT_LENGTH);
	struct twin twin = twin_of(op, DOUBLE_EXPORTED);
	const bool direct = goes_direct(DOUBLE_EXPORTED);
	const struct fi_msg msg = {
		.msg_iov =
			&(struct iovec){ twin.at + SHORT_LENGTH, SHORT_LENGTH },
		.iov_count = 1,
		.addr = port->peer,
	};
	struct fid_mr *mr;

	require_equal(direct ? 0 : -FI_EOPNOTSUPP,
		      register_as(port, twin, FI_HMEM_CUDA, REMOTE_ACCESS,
				  &mr));
	require_equal(direct ? 0 : -FI_EOPNOTSUPP,
		      fi_recvmsg(port->ep, &msg, FI_MULTI_RECV));
	barrier(self);
	if (direct) {
		require(next_entry(port->rx, NULL).buf ==
			msg.msg_iov->iov_base);
		require_equal(FI_MULTI_RECV, next_entry(port->rx, NULL).flags);
		require_equal(0, fi_close(&mr->fid));
		verify(double_view(twin.at), SHORT_LENGTH, 7);
		verify(double_view(twin.at + SHORT_LENGTH), SHORT_LENGTH, 8);
	}
	free(bring_back(twin));
}

static void follow_the_rest(struct side *self, struct port *port,
			    struct area *area)
{
	uint8_t bytes[SHORT_LENGTH];

	port_take(port, 1, 99);
	port_take(port, 1, 99);
	port_put(port, 2, 50);
	barrier(self);
	require_equal(2 * 42, *(uint64_t *)area->bytes);
	verify(area->bytes + 8, 99, 1);
	if (!goes_direct(DOUBLE_EXPORTED))
		return;
	require_equal(0, port_poke(port, 7, 0));
	fill(bytes, sizeof(bytes), 8);
	require_equal(0, fi_inject(port->ep, bytes, sizeof(bytes), port->peer));
}

FABRIC_TEST(the_other_calls)
{
	struct port port;
	struct area area = join_hmem(self, &port, 0);

	if (self->leader) {
		inject_and_claim(&port);
		swap_on_device(&port);
		refuse_and_fail(&port);
		be_a_target(self, &port);
	} else {
		require_equal(-FI_ENOPROTOOPT,
			      set_p2p(&port, FI_HMEM_P2P_ENABLED));
		follow_the_rest(self, &port, &area);
	}
	leave_with_area(self, &port, &area);
	require_equal(0, double_counts().held);
}
