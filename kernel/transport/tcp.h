/* SPDX-License-Identifier: GPL-2.0-only */
/* Shared by the files of the tcp transport. */
#ifndef TGW_TRANSPORT_TCP_H
#define TGW_TRANSPORT_TCP_H

#include "transport/soft_window.h"
#include "transport/tcp_wire.h"

#define TGW_TCP_INPUT_SIZE SZ_32K
#define TGW_TCP_OUTPUT_SIZE SZ_64K
#define TGW_TCP_PACKET_SIZE (TGW_TCP_INPUT_SIZE - sizeof(struct tgw_tcp_header))
/* TCP needs no credits, but their return is what acknowledges frames. */
#define TGW_TCP_DEPTH 128

/* Part of a window that is being moved. */
struct tgw_tcp_span {
	const struct tgw_window *window;
	u32 offset;
	u32 end;
};

/* @bytes from @start to @end have yet to be parsed, or to be sent. */
struct tgw_tcp_buffer {
	u8 *bytes;
	u32 start;
	u32 end;
};

/* Its bytes go into the stream at @position of the output buffer. */
struct tgw_tcp_write {
	struct tgw_tcp_span span;
	u32 position;
};

/* The socket's own callbacks, which are put back before it is released. */
struct tgw_tcp_callbacks {
	void (*state_change)(struct sock *sk);
	void (*data_ready)(struct sock *sk);
	void (*write_space)(struct sock *sk);
	void (*error_report)(struct sock *sk);
};

/* Bits that the callbacks set, each before it wakes the user. */
enum {
	TGW_TCP_READABLE,
	TGW_TCP_WRITABLE,
};

/* The user's calls own all but @ready. */
struct tgw_tcp {
	struct tgw_conn conn;
	struct socket *socket;
	struct tgw_tcp_callbacks saved;
	unsigned long ready;
	bool up;
	bool heard;

	struct tgw_tcp_buffer input;
	struct tgw_tcp_span landing;
	struct tgw_soft_windows windows;
	bool owes_receipt;
	bool awaits_receipt;

	/* The pending queue: packets and headers, and windows between them. */
	struct tgw_tcp_buffer output;
	bool starved;
	u32 writes_queued;
	u32 writes_sent;
	u32 writes_reported;
	struct tgw_tcp_write writes[TGW_WINDOWS];
};

static inline struct tgw_tcp *tgw_tcp_of(struct tgw_conn *conn)
{
	return container_of(conn, struct tgw_tcp, conn);
}

/* tcp_socket.c. These never wait, and return the bytes moved or an error. */
int tgw_tcp_move(struct tgw_tcp *tcp, void *bytes, u32 length, int direction,
		 bool more);
int tgw_tcp_move_span(struct tgw_tcp *tcp, struct tgw_tcp_span *span,
		      int direction, bool more);
/* Returns 1 once the connection is made, 0 before, or an error. */
int tgw_tcp_established(struct tgw_tcp *tcp);

/* tcp_receive.c */
int tgw_tcp_poll(struct tgw_conn *conn, struct tgw_arrival *arrival);
bool tgw_tcp_arm(struct tgw_conn *conn);
int tgw_tcp_expose(struct tgw_conn *conn, const struct tgw_window *window,
		   struct tgw_target *target);
int tgw_tcp_revoke(struct tgw_conn *conn);

/* tcp_send.c */
void *tgw_tcp_buffer(struct tgw_conn *conn);
int tgw_tcp_send(struct tgw_conn *conn, u32 length, bool report);
int tgw_tcp_write(struct tgw_conn *conn, const struct tgw_window *window,
		  const struct tgw_target *target);
int tgw_tcp_flush(struct tgw_conn *conn);

#endif /* TGW_TRANSPORT_TCP_H */
