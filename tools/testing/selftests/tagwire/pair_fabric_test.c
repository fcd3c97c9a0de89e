// SPDX-License-Identifier: MIT
/* Messages through the libfabric provider, between two processes. */
#include <poll.h>

#include "fabric/port.h"
#include "fabric/sides.h"

enum call {
	PLAIN,
	WITH_DATA,
	VECTOR,
	MESSAGE,
	INJECT,
	INJECT_DATA,
	CALLS
};

static ssize_t send_tagged(struct port *port, enum call call, struct op *op,
			   const struct iovec iov[2])
{
	const struct fi_msg_tagged msg = { iov,	    NULL, 2,  port->peer,
					   op->tag, 0,	  op, ~op->tag };
	struct fid_ep *ep = port->ep;

	switch (call) {
	case PLAIN:
		return fi_tsend(ep, op->buffer, op->size, NULL, msg.addr,
				msg.tag, op);
	case WITH_DATA:
		return fi_tsenddata(ep, op->buffer, op->size, NULL, msg.data,
				    msg.addr, msg.tag, op);
	case VECTOR:
		return fi_tsendv(ep, iov, NULL, 2, msg.addr, msg.tag, op);
	case MESSAGE:
		return fi_tsendmsg(ep, &msg, FI_REMOTE_CQ_DATA | FI_MORE);
	case INJECT:
		return fi_tinject(ep, op->buffer, op->size, msg.addr, msg.tag);
	default:
		return fi_tinjectdata(ep, op->buffer, op->size, msg.data,
				      msg.addr, msg.tag);
	}
}

static ssize_t send_untagged(struct port *port, enum call call, struct op *op,
			     const struct iovec iov[2])
{
	const struct fi_msg msg = { iov, NULL, 2, port->peer, op, ~op->tag };
	struct fid_ep *ep = port->ep;

	switch (call) {
	case PLAIN:
		return fi_send(ep, op->buffer, op->size, NULL, msg.addr, op);
	case WITH_DATA:
		return fi_senddata(ep, op->buffer, op->size, NULL, msg.data,
				   msg.addr, op);
	case VECTOR:
		return fi_sendv(ep, iov, NULL, 2, msg.addr, op);
	case MESSAGE:
		return fi_sendmsg(ep, &msg, FI_REMOTE_CQ_DATA | FI_MORE);
	case INJECT:
		return fi_inject(ep, op->buffer, op->size, msg.addr);
	default:
		return fi_injectdata(ep, op->buffer, op->size, msg.data,
				     msg.addr);
	}
}

static ssize_t receive(struct port *port, uint64_t kind, enum call call,
		       struct op *op, const struct iovec iov[2])
{
	const struct fi_msg_tagged tagged = { iov,     NULL, 2,	 port->peer,
					      op->tag, 0,    op, 0 };
	const struct fi_msg msg = { iov, NULL, 2, port->peer, op, 0 };
	struct fid_ep *ep = port->ep;

	if (call == MESSAGE)
		return kind == FI_MSG ? fi_recvmsg(ep, &msg, FI_MORE) :
					fi_trecvmsg(ep, &tagged, FI_MORE);
	if (call == VECTOR && kind == FI_MSG)
		return fi_recvv(ep, iov, NULL, 2, msg.addr, op);
	if (call == VECTOR)
		return fi_trecvv(ep, iov, NULL, 2, msg.addr, op->tag, 0, op);
	if (kind == FI_MSG)
		return fi_recv(ep, op->buffer, op->size, NULL, msg.addr, op);
	return fi_trecv(ep, op->buffer, op->size, NULL, msg.addr, op->tag, 0,
			op);
}

static void pass(struct side *self, struct port *port, uint64_t kind,
		 enum call call, size_t length)
{
	uint64_t tag = UINT64_C(1) << 63 | length << 8 | call;
	struct op *op = self->leader ? new_message(tag, length) :
				       new_blank(tag, length + 5);
	const struct iovec iov[2] = { { op->buffer, 7 },
				      { op->buffer + 7, op->size - 7 } };
	bool data = call == WITH_DATA || call == MESSAGE || call == INJECT_DATA;

	set_case("kind %#lx, call %d, %zu bytes", kind, call, length);
	if (!self->leader) {
		require_equal(0, receive(port, kind, call, op, iov));
		port_received(port, op,
			      kind | FI_RECV | (data ? FI_REMOTE_CQ_DATA : 0),
			      tag, length);
		return;
	}
	require_equal(0, kind == FI_MSG ? send_untagged(port, call, op, iov) :
					  send_tagged(port, call, op, iov));
	if (call < INJECT) {
		port_sent(port, op, kind | FI_SEND);
		return;
	}
	memset(op->buffer, 0, length);
	free(op);
}

FABRIC_TEST(every_call_goes_through_the_module)
{
	uint64_t buffered = module_count("send_buffered");
	uint64_t rendezvous = module_count("send_zero_copy");
	uint64_t lane_sent = module_count("lane_sent");
	uint64_t arrived = module_count("arrived");
	const int copied = 2 * INJECT;
	struct port port;

	join(self, &port, NULL);
	for (enum call call = PLAIN; call < CALLS; call++) {
		for (int path = 0; path < (call < INJECT ? PATHS : 1); path++) {
			pass(self, &port, FI_TAGGED, call, path_lengths[path]);
			pass(self, &port, FI_MSG, call, path_lengths[path]);
		}
	}
	leave(self, &port);

	eventually(module_count(self->leader ? "send_zero_copy" : "arrived") >=
		   (self->leader ? rendezvous + copied : arrived + 2 * copied));
	if (self->leader && self->way != WAY_LANES)
		require(module_count("send_buffered") >= buffered + copied);
	if (self->way == WAY_LANES)
		eventually(module_count("lane_sent") > lane_sent);
}

FABRIC_TEST(stranger_matches_before_and_after_its_insert)
{
	struct tgw_address name;
	struct port port;
	struct op *op;

	open_port(&port, NULL);
	name = swap_names(self, &port);
	if (self->leader) {
		port.peer = insert(&port, name);
		port_put(&port, 0x1234, 10);
		port_put(&port, 2, 20);
	} else {
		port.peer = FI_ADDR_NOTAVAIL;
		op = new_blank(0x1234, 10);
		require_equal(0, fi_trecv(port.ep, op->buffer, 10, NULL,
					  FI_ADDR_UNSPEC, 0x12ff, 0xff, op));
		port_received(&port, op, TAGGED_RECV, 0x1234, 10);
		await_peek(&port, 2, 0, NULL);

		port.peer = insert(&port, name_of(port.ep));
		require_equal(0, post_peek(&port, 2, 0, NULL));
		port_failed(port.rx, NULL, FI_ENOMSG);
		port.peer = insert(&port, name);
		port_take(&port, 2, 20);
	}
	leave(self, &port);
}

static void take_truncated(struct port *port, size_t length)
{
	struct op *op = port_recv(port, 1, length - 3);
	struct fi_cq_err_entry error = next_error(port->rx);

	require(error.op_context == op);
	require_equal(FI_ETRUNC, error.err);
	require_equal(TAGGED_RECV | FI_REMOTE_CQ_DATA, error.flags);
	require_equal(length - 3, error.len);
	require_equal(3, error.olen);
	require_equal(1, error.tag);
	require_equal(~UINT64_C(1), error.data);
	verify_op(op, 1, length - 3);
	free(op);
}

static void take_claimed(struct port *port, size_t length)
{
	struct op *op = new_blank(2, length);
	const struct fi_msg_tagged msg = {
		.msg_iov = &(struct iovec){ op->buffer, length },
		.iov_count = 1,
		.context = op,
	};

	require_equal(~UINT64_C(2), await_peek(port, 2, 0, op).data);
	require_equal(length, await_peek(port, 2, FI_CLAIM, op).len);
	require_equal(0, post_peek(port, 2, 0, NULL));
	port_failed(port->rx, NULL, FI_ENOMSG);
	require_equal(0, fi_trecvmsg(port->ep, &msg, FI_CLAIM));
	port_received(port, op, TAGGED_RECV | FI_REMOTE_CQ_DATA, 2, length);
}

static void discard_two(struct port *port, size_t length)
{
	struct fi_context context;
	const struct fi_msg_tagged msg = { .context = &context };

	require_equal(length, await_peek(port, 3, FI_DISCARD, NULL).len);
	await_peek(port, 4, FI_CLAIM, &context);
	require_equal(0, fi_trecvmsg(port->ep, &msg, FI_CLAIM | FI_DISCARD));
	require(next_entry(port->rx, NULL).op_context == &context);
	require_equal(0, fi_trecvmsg(port->ep, &msg, FI_CLAIM));
	require_equal(FI_ENOMSG, next_error(port->rx).err);
	require_equal(0, post_peek(port, 3, 0, NULL));
	port_failed(port->rx, NULL, FI_ENOMSG);
}

FABRIC_TEST(truncate_claim_discard_and_cancel)
{
	struct port port;
	struct op *op;

	join(self, &port, NULL);
	for_each_path(path) {
		size_t length = path_lengths[path];

		if (!self->leader) {
			op = port_recv(&port, 1, length);
			require_equal(0, fi_cancel(&port.ep->fid, op));
			require_equal(TAGGED_RECV,
				      port_failed(port.rx, op, FI_ECANCELED)
					      .flags);
		}
		barrier(self);
		for (uint64_t tag = 1; self->leader && tag <= 4; tag++)
			port_sent(&port,
				  port_send(&port, tag, length,
					    FI_REMOTE_CQ_DATA),
				  TAGGED_SEND);
		if (!self->leader) {
			take_truncated(&port, length);
			take_claimed(&port, length);
			discard_two(&port, length);
		}
	}
	leave(self, &port);
}

static void take_many(struct port *port, size_t length)
{
	size_t min_free = length, size = 4 * length - 1;
	struct op *op = new_blank(0, size);
	const struct fi_msg msg = { &(struct iovec){ op->buffer, size },
				    NULL,
				    1,
				    FI_ADDR_UNSPEC,
				    op,
				    0 };
	struct fi_cq_tagged_entry entry;

	require_equal(0, fi_setopt(&port->ep->fid, FI_OPT_ENDPOINT,
				   FI_OPT_MIN_MULTI_RECV, &min_free,
				   sizeof(min_free)));
	require_equal(0, fi_recvmsg(port->ep, &msg, FI_MULTI_RECV));
	for (int i = 0; i < 3; i++) {
		entry = next_entry(port->rx, NULL);
		require(entry.op_context == op);
		require_equal(FI_MSG | FI_RECV | FI_REMOTE_CQ_DATA,
			      entry.flags);
		require_equal(length, entry.len);
		require_equal(i, entry.data);
		require(entry.buf == op->buffer + i * length);
		verify(entry.buf, length, i);
	}
	entry = next_entry(port->rx, NULL);
	require(entry.op_context == op);
	require_equal(FI_MULTI_RECV, entry.flags);

	require_equal(0, fi_recvmsg(port->ep, &msg, FI_MULTI_RECV));
	require_equal(0, fi_cancel(&port->ep->fid, op));
	require(port_failed(port->rx, op, FI_ECANCELED).flags & FI_MULTI_RECV);
}

FABRIC_TEST(one_buffer_takes_many_messages)
{
	struct port port;
	struct op *op;

	join(self, &port, NULL);
	for_each_path(path) {
		size_t length = path_lengths[path];

		for (int i = 0; self->leader && i < 3; i++) {
			op = new_blank(i, length);
			fill(op->buffer, length, i);
			require_equal(0,
				      fi_senddata(port.ep, op->buffer, length,
						  NULL, i, port.peer, op));
			port_sent(&port, op, FI_MSG | FI_SEND);
		}
		if (!self->leader)
			take_many(&port, length);
		barrier(self);
	}
	leave(self, &port);
}

static void send_at_each_level(struct side *self, struct port *port)
{
	struct op *op;

	port_sent(port, port_send(port, 1, 8, FI_TRANSMIT_COMPLETE),
		  TAGGED_SEND);
	port_sent(port,
		  port_send(port, 2, BUFFERED_LENGTH, FI_DELIVERY_COMPLETE),
		  TAGGED_SEND);
	op = port_send(port, 3, 8, FI_MATCH_COMPLETE | FI_INJECT);
	memset(op->buffer, 0, 8);
	barrier(self);
	nap(MOMENT);
	require_empty(port->tx);
	barrier(self);
	port_sent(port, op, TAGGED_SEND);
}

FABRIC_TEST(completion_levels)
{
	struct port port;

	join(self, &port, NULL);
	if (self->leader) {
		send_at_each_level(self, &port);
	} else {
		/* They have arrived, so one peek each is enough. */
		barrier(self);
		for (uint64_t tag = 1; tag <= 2; tag++) {
			require_equal(0, post_peek(&port, tag, 0, NULL));
			require_equal(tag, next_entry(port.rx, NULL).tag);
		}
		barrier(self);
		port_take(&port, 3, 8);
	}
	leave(self, &port);
}

FABRIC_TEST(thousands_are_outstanding_on_a_queue_of_one)
{
	enum {
		COUNT = 3000,
		BATCH = 100
	};
	static uint64_t words[COUNT];
	struct fi_cq_tagged_entry entries[BATCH];
	struct port port;
	ssize_t got;

	join(self, &port, NULL);
	for (uint64_t i = 0; !self->leader && i < COUNT; i++)
		require_equal(0, fi_trecv(port.ep, &words[i], 8, NULL,
					  FI_ADDR_UNSPEC, 0, UINT64_MAX,
					  &words[i]));
	barrier(self);
	for (uint64_t i = 0; self->leader && i < COUNT; i++) {
		words[i] = i;
		require_equal(0, fi_tsend(port.ep, &words[i], 8, NULL,
					  port.peer, i, &words[i]));
	}
	for (int left = COUNT; left; left -= got) {
		eventually((got = fi_cq_read(port.rx, entries, BATCH)) !=
			   -FI_EAGAIN);
		require(got > 0 && got <= left);
		for (int i = 0; i < got; i++) {
			uint64_t *word = entries[i].op_context;

			require_equal(word - words, *word);
			*word = UINT64_MAX;
		}
	}
	leave(self, &port);
}

FABRIC_TEST(sleepers_wake_for_a_message)
{
	const struct setup setup = { .wait = FI_WAIT_FD, .two_queues = true };
	struct pollfd watched = { .events = POLLIN };
	struct fi_cq_tagged_entry entry;
	struct port port;
	struct fid *fid;
	struct op *op;

	join(self, &port, &setup);
	fid = &port.rx->fid;
	require_equal(0, fi_control(fid, FI_GETWAIT, &watched.fd));
	for_each_path(path) {
		size_t length = path_lengths[path];

		if (self->leader) {
			barrier(self);
			port_put(&port, 1, length);
			nap(MOMENT);
			port_put(&port, 2, length);
			continue;
		}
		op = port_recv(&port, 1, length);
		require_equal(-FI_EAGAIN,
			      fi_cq_sread(port.rx, &entry, 1, NULL, 1));
		require_equal(0, fi_trywait(port.fabric, &fid, 1));
		require_equal(0, poll(&watched, 1, 0));
		barrier(self);
		require_equal(1, poll(&watched, 1, PATIENCE / MILLISECOND));
		require_equal(-FI_EAGAIN, fi_trywait(port.fabric, &fid, 1));
		port_received(&port, op, TAGGED_RECV, 1, length);

		op = port_recv(&port, 2, length);
		require_equal(1, fi_cq_sread(port.rx, &entry, 1, NULL, -1));
		verify_op(op, 2, length);
		free(op);
	}
	leave(self, &port);
}

ROLE(send_and_close)
{
	struct port port;

	join(self, &port, NULL);
	barrier(self);
	port_put(&port, 1, BUFFERED_LENGTH);
	require_equal(0, fi_tinject(port.ep, NULL, 0, port.peer, 2));
	free(port_recv(&port, 3, 0));
	close_port(&port);
}

TEST_F_TIMEOUT(once, closing_sends_what_was_accepted, PAIR_TIMEOUT)
{
	struct side side;
	struct port port;

	start_follower(&side, way_here(), &send_and_close_role);
	join(&side, &port, NULL);
	barrier(&side);
	part(&side);
	port_take(&port, 1, BUFFERED_LENGTH);
	port_take(&port, 2, 0);
	close_port(&port);
}

ROLE(wait_for_death)
{
	struct port port;

	join(self, &port, NULL);
	pause();
}

TEST_F_TIMEOUT(once, dead_peer_is_a_hard_error, PAIR_TIMEOUT)
{
	const struct setup setup = { .two_queues = true,
				     .bind_flags = FI_SELECTIVE_COMPLETION };
	struct fi_cq_err_entry error;
	struct op *send, *recv;
	struct side side;
	struct port port;

	start_follower(&side, way_here(), &wait_for_death_role);
	join(&side, &port, &setup);
	send = port_send(&port, 1, LONG_LENGTH, 0);
	recv = port_recv(&port, 2, 8);
	signal_follower(&side, SIGKILL);
	reap_follower(&side);
	port_failed(port.tx, send, FI_ECONNRESET);
	error = port_failed(port.rx, recv, FI_ECONNRESET);
	require(strstr(fi_cq_strerror(port.rx, error.prov_errno, NULL, NULL, 0),
		       "peer is gone"));

	require_equal(0, fi_tinject(port.ep, NULL, 0, port.peer, 3));
	require_equal(TAGGED_SEND,
		      port_failed(port.tx, NULL, FI_ECONNRESET).flags);
	port_failed(port.rx, port_recv(&port, 4, 8), FI_ECONNRESET);
	require_equal(-FI_ECONNRESET, post_peek(&port, 5, 0, NULL));
	close_port(&port);
}
