// SPDX-License-Identifier: GPL-2.0-only
/* From a tcp stream, cut anywhere, to events. Nothing in it is trusted. */
#include <linux/highmem.h>

#include "transport/tcp.h"

#define HEADER_SIZE sizeof(struct tgw_tcp_header)
/* While a window is awaited, since what is read ahead of it is copied twice. */
#define SHORT_READ_AHEAD SZ_1K
/* Reads and headers in one poll, so that no stream can keep the caller. */
#define POLL_BUDGET 64

/* Beside the events: a step was made, and another may be possible. */
#define TCP_GO_ON INT_MAX

static u32 tcp_buffered(const struct tgw_tcp *tcp)
{
	return tcp->input.end - tcp->input.start;
}

static void tcp_rewind_input(struct tgw_tcp *tcp)
{
	struct tgw_tcp_buffer *input = &tcp->input;

	memmove(input->bytes, input->bytes + input->start, tcp_buffered(tcp));
	input->end -= input->start;
	input->start = 0;
}

/* Reads towards having @needed bytes in the buffer. */
static int tcp_read(struct tgw_tcp *tcp, u32 needed)
{
	struct tgw_tcp_buffer *input = &tcp->input;
	u32 end = TGW_TCP_INPUT_SIZE;
	int moved;

	if (input->start)
		tcp_rewind_input(tcp);
	if (tcp->windows.exposed != tcp->windows.revoked)
		end = min_t(u32, end, needed + SHORT_READ_AHEAD);
	moved = tgw_tcp_move(tcp, input->bytes + input->end, end - input->end,
			     ITER_DEST, false);
	if (moved <= 0)
		return moved;
	input->end += moved;
	return TCP_GO_ON;
}

static int tcp_land(struct tgw_tcp *tcp)
{
	struct tgw_tcp_span *span = &tcp->landing;
	size_t offset,
		length = min(tcp_buffered(tcp), span->end - span->offset);
	struct page *page;
	int moved;

	if (length) {
		page = tgw_window_page(span->window, span->offset, &offset,
				       &length);
		memcpy_to_page(page, offset,
			       tcp->input.bytes + tcp->input.start, length);
		tcp->input.start += length;
		span->offset += length;
	} else {
		moved = tgw_tcp_move_span(tcp, span, ITER_DEST, false);
		if (moved <= 0)
			return moved;
	}
	tcp->conn.bulk_arrived = true;
	return TCP_GO_ON;
}

/* Only a packet makes the user revoke, so the window outlasts the landing. */
static int tcp_take_write(struct tgw_tcp *tcp,
			  const struct tgw_tcp_header *header)
{
	u32 offset = le32_to_cpu(header->offset);
	u32 length = le32_to_cpu(header->length);
	const struct tgw_window *window =
		tgw_soft_find(&tcp->windows, le16_to_cpu(header->key), offset,
			      length);

	if (!window)
		return -EPROTO;
	tcp->landing = (struct tgw_tcp_span){ window, offset, offset + length };
	tcp->input.start += HEADER_SIZE;
	return TCP_GO_ON;
}

static int tcp_take_packet(struct tgw_tcp *tcp,
			   const struct tgw_tcp_header *header,
			   struct tgw_arrival *arrival)
{
	u32 length = le32_to_cpu(header->length);

	if (length > TGW_TCP_PACKET_SIZE)
		return -EPROTO;
	if (tcp_buffered(tcp) < HEADER_SIZE + length)
		return tcp_read(tcp, HEADER_SIZE + length);
	if (le16_to_cpu(header->type) == TGW_TCP_REPORTED_PACKET)
		tcp->owes_receipt = true;
	*arrival = (struct tgw_arrival){ header + 1, length };
	tcp->input.start += HEADER_SIZE + length;
	tcp->conn.fresh += tcp->conn.fresh < TGW_TCP_DEPTH;
	return TGW_CONN_PACKET;
}

static int tcp_step(struct tgw_tcp *tcp, struct tgw_arrival *arrival)
{
	const struct tgw_tcp_header *header;

	if (tcp->landing.offset < tcp->landing.end)
		return tcp_land(tcp);
	if (tcp_buffered(tcp) < HEADER_SIZE)
		return tcp_read(tcp, HEADER_SIZE);
	if (!IS_ALIGNED(tcp->input.start, 8))
		tcp_rewind_input(tcp);

	header = (void *)tcp->input.bytes + tcp->input.start;
	switch (le16_to_cpu(header->type)) {
	case TGW_TCP_PACKET:
	case TGW_TCP_REPORTED_PACKET:
		return tcp_take_packet(tcp, header, arrival);
	case TGW_TCP_WRITE:
		return tcp_take_write(tcp, header);
	case TGW_TCP_RECEIPT:
		if (header->length || !tcp->awaits_receipt)
			return -EPROTO;
		tcp->awaits_receipt = false;
		tcp->input.start += HEADER_SIZE;
		return TGW_CONN_SENT;
	default:
		return -EPROTO;
	}
}

int tgw_tcp_poll(struct tgw_conn *conn, struct tgw_arrival *arrival)
{
	struct tgw_tcp *tcp = tgw_tcp_of(conn);
	int result, budget = POLL_BUDGET;

	if (unlikely(!tcp->up)) {
		result = tgw_tcp_established(tcp);
		tcp->up = result > 0;
		return tcp->up ? TGW_CONN_UP : result;
	}
	if (tgw_soft_take_event(&tcp->windows))
		return TGW_CONN_REVOKED;
	if (tcp->writes_reported != tcp->writes_sent) {
		tcp->writes_reported++;
		return TGW_CONN_WRITTEN;
	}
	do {
		result = tcp_step(tcp, arrival);
	} while (result == TCP_GO_ON && --budget);
	if (result != TCP_GO_ON)
		return result;
	tgw_conn_wake(conn);
	return TGW_CONN_IDLE;
}

/* Whether the input holds a whole packet, or something that needs no more. */
static bool tcp_can_parse(const struct tgw_tcp *tcp)
{
	struct tgw_tcp_header header;

	if (tcp_buffered(tcp) < HEADER_SIZE)
		return false;
	memcpy(&header, tcp->input.bytes + tcp->input.start, HEADER_SIZE);
	return le16_to_cpu(header.type) == TGW_TCP_WRITE ||
	       tcp_buffered(tcp) - HEADER_SIZE >= le32_to_cpu(header.length);
}

/* The callbacks always wake, so this only tells of what a poll has left. */
bool tgw_tcp_arm(struct tgw_conn *conn)
{
	struct tgw_tcp *tcp = tgw_tcp_of(conn);

	return tcp->up &&
	       (test_bit(TGW_TCP_READABLE, &tcp->ready) || tcp_can_parse(tcp) ||
		tgw_soft_has_event(&tcp->windows));
}

int tgw_tcp_expose(struct tgw_conn *conn, const struct tgw_window *window,
		   struct tgw_target *target)
{
	tgw_soft_expose(&tgw_tcp_of(conn)->windows, window, target);
	return 0;
}

int tgw_tcp_revoke(struct tgw_conn *conn)
{
	tgw_soft_revoke(&tgw_tcp_of(conn)->windows);
	return 0;
}
