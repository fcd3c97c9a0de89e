// SPDX-License-Identifier: GPL-2.0-only
/*
 * Moving bytes through a socket without waiting. A callback sets a bit when the
 * socket may be ready, and it stays set until a call comes up short.
 *
 * Windows are copied, not lent to the socket: TCP would read lent pages after
 * their owner has been told that the module is done with them.
 */
#include <linux/bvec.h>
#include <net/tcp.h>

#include "transport/tcp.h"

#define PAGES_PER_CALL 32

/* A host that does not want us can only accept, and then hang up. */
static int tcp_failure(const struct tgw_tcp *tcp, int err)
{
	if (!tcp->heard && (err == -ECONNREFUSED || err == -ECONNRESET ||
			    err == -EPIPE || !err))
		return -ECONNREFUSED;
	return -ECONNABORTED;
}

int tgw_tcp_established(struct tgw_tcp *tcp)
{
	struct sock *sk = tcp->socket->sk;

	switch (inet_sk_state_load(sk)) {
	case TCP_SYN_SENT:
	case TCP_SYN_RECV:
		return 0;
	case TCP_ESTABLISHED:
		return 1;
	default:
		return tcp_failure(tcp, sock_error(sk));
	}
}

static int tcp_call(struct tgw_tcp *tcp, struct msghdr *message, int direction,
		    bool more)
{
	int bit = direction == ITER_DEST ? TGW_TCP_READABLE : TGW_TCP_WRITABLE;
	size_t length = msg_data_left(message);
	int moved;

	/* Fully ordered: whatever this call misses sets the bit again. */
	if (!test_bit(bit, &tcp->ready) ||
	    !test_and_clear_bit(bit, &tcp->ready))
		return 0;
	if (direction == ITER_DEST) {
		moved = sock_recvmsg(tcp->socket, message, MSG_DONTWAIT);
		tcp->heard |= moved > 0;
	} else {
		message->msg_flags = MSG_DONTWAIT | MSG_NOSIGNAL |
				     (more ? MSG_MORE : 0);
		moved = sock_sendmsg(tcp->socket, message);
	}
	if (moved == -EAGAIN)
		return 0;
	if (moved <= 0)
		return tcp_failure(tcp, moved);
	/* The stream's end may have come with the bytes, and has no callback left. */
	if (moved == length ||
	    inet_sk_state_load(tcp->socket->sk) != TCP_ESTABLISHED)
		set_bit(bit, &tcp->ready);
	return moved;
}

int tgw_tcp_move(struct tgw_tcp *tcp, void *bytes, u32 length, int direction,
		 bool more)
{
	struct kvec piece = { bytes, length };
	struct msghdr message = {};

	iov_iter_kvec(&message.msg_iter, direction, &piece, 1, length);
	return tcp_call(tcp, &message, direction, more);
}

int tgw_tcp_move_span(struct tgw_tcp *tcp, struct tgw_tcp_span *span,
		      int direction, bool more)
{
	struct bio_vec pieces[PAGES_PER_CALL];
	u32 position = span->offset, count = 0;
	struct msghdr message = {};
	int moved;

	while (position < span->end && count < PAGES_PER_CALL) {
		size_t offset, length = span->end - position;
		struct page *page;

		page = tgw_window_page(span->window, position, &offset,
				       &length);
		pieces[count++] = (struct bio_vec){ .bv_page = page,
						    .bv_len = length,
						    .bv_offset = offset };
		position += length;
	}
	iov_iter_bvec(&message.msg_iter, direction, pieces, count,
		      position - span->offset);
	moved = tcp_call(tcp, &message, direction,
			 more || position < span->end);
	if (moved > 0)
		span->offset += moved;
	return moved;
}
