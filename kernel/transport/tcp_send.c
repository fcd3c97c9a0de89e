// SPDX-License-Identifier: GPL-2.0-only
/*
 * The pending queue of a tcp connection. Packets wait in the output buffer until
 * a flush, so that they share a call; what the socket does not take stays there.
 */
#include "transport/tcp.h"

#define HEADER_SIZE sizeof(struct tgw_tcp_header)
/* Kept free beyond a packet, as writes and receipts cannot be refused. */
#define SPARE ((TGW_WINDOWS + 1) * HEADER_SIZE + 8)

static struct tgw_tcp_write *tcp_write_at(struct tgw_tcp *tcp, u32 count)
{
	return &tcp->writes[count % TGW_WINDOWS];
}

/* Moves what is unsent to the front, keeping its alignment. */
static void tcp_compact(struct tgw_tcp *tcp)
{
	struct tgw_tcp_buffer *output = &tcp->output;
	u32 shift = ALIGN_DOWN(output->start, 8), i;

	if (!shift)
		return;
	memmove(output->bytes, output->bytes + shift, output->end - shift);
	output->start -= shift;
	output->end -= shift;
	for (i = tcp->writes_sent; i != tcp->writes_queued; i++)
		tcp_write_at(tcp, i)->position -= shift;
}

static bool tcp_make_room(struct tgw_tcp *tcp, u32 size)
{
	if (TGW_TCP_OUTPUT_SIZE - tcp->output.end < size)
		tcp_compact(tcp);
	return TGW_TCP_OUTPUT_SIZE - tcp->output.end >= size;
}

static struct tgw_tcp_header *tcp_add_header(struct tgw_tcp *tcp,
					     enum tgw_tcp_type type, u32 length)
{
	struct tgw_tcp_header *header =
		(void *)tcp->output.bytes + tcp->output.end;

	*header = (struct tgw_tcp_header){ .type = cpu_to_le16(type),
					   .length = cpu_to_le32(length) };
	tcp->output.end += HEADER_SIZE;
	return header;
}

/* Sends the next piece of the queue. Returns the bytes taken, or an error. */
static int tcp_push_piece(struct tgw_tcp *tcp)
{
	struct tgw_tcp_write *write = tcp_write_at(tcp, tcp->writes_sent);
	bool writing = tcp->writes_sent != tcp->writes_queued;
	struct tgw_tcp_buffer *output = &tcp->output;
	u32 end = writing ? write->position : output->end;
	int moved;

	if (output->start < end) {
		moved = tgw_tcp_move(tcp, output->bytes + output->start,
				     end - output->start, ITER_SOURCE, writing);
		output->start += max(moved, 0);
		return moved;
	}
	if (!writing)
		return 0;
	moved = tgw_tcp_move_span(tcp, &write->span, ITER_SOURCE,
				  output->start < output->end);
	if (write->span.offset == write->span.end) {
		tcp->writes_sent++;
		tgw_conn_wake(&tcp->conn);
	}
	return moved;
}

static int tcp_push_output(struct tgw_tcp *tcp)
{
	int moved;

	while ((moved = tcp_push_piece(tcp)) > 0) {
		if (tcp->starved)
			tgw_conn_wake(&tcp->conn);
		tcp->starved = false;
	}
	if (tcp->output.start == tcp->output.end)
		tcp_compact(tcp);
	return moved;
}

/* If there is no room even after a push, the socket's callback brings us back. */
static bool tcp_find_room(struct tgw_tcp *tcp, u32 size)
{
	/* An error shows when the socket is next read. */
	return tcp_make_room(tcp, size) ||
	       (!tcp_push_output(tcp) && tcp_make_room(tcp, size));
}

int tgw_tcp_flush(struct tgw_conn *conn)
{
	struct tgw_tcp *tcp = tgw_tcp_of(conn);

	if (tcp->owes_receipt && tcp_find_room(tcp, SPARE)) {
		tcp->owes_receipt = false;
		tcp_add_header(tcp, TGW_TCP_RECEIPT, 0);
	}
	return tcp_push_output(tcp);
}

void *tgw_tcp_buffer(struct tgw_conn *conn)
{
	const u32 size = HEADER_SIZE + TGW_TCP_PACKET_SIZE + SPARE;
	struct tgw_tcp *tcp = tgw_tcp_of(conn);

	if (!tcp_find_room(tcp, size)) {
		tcp->starved = true;
		return NULL;
	}
	return tcp->output.bytes + tcp->output.end + HEADER_SIZE;
}

/* As on the other transports, a report waits until the other end has the packet. */
int tgw_tcp_send(struct tgw_conn *conn, u32 length, bool report)
{
	struct tgw_tcp *tcp = tgw_tcp_of(conn);

	tcp_add_header(tcp, report ? TGW_TCP_REPORTED_PACKET : TGW_TCP_PACKET,
		       length);
	tcp->output.end += length;
	tcp->awaits_receipt |= report;
	return 0;
}

int tgw_tcp_write(struct tgw_conn *conn, const struct tgw_window *window,
		  const struct tgw_target *target)
{
	struct tgw_tcp *tcp = tgw_tcp_of(conn);
	struct tgw_tcp_header *header;

	if (WARN_ON_ONCE(!tcp_make_room(tcp, HEADER_SIZE)))
		return -ENOBUFS;
	header = tcp_add_header(tcp, TGW_TCP_WRITE, window->length);
	header->key = cpu_to_le16(target->key);
	header->offset = cpu_to_le32(target->addr);
	*tcp_write_at(tcp, tcp->writes_queued++) = (struct tgw_tcp_write){
		.span = { window, 0, window->length },
		.position = tcp->output.end,
	};
	return 0;
}
