/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a link needs from a network: connections that deliver packets in order
 * until they fail, which they may do at any time.
 *
 * Besides a listener's callbacks, a transport runs its user's code only to wake it: the
 * user polls for events.
 * The user makes one call at a time on a connection, in process
 * context. After any error, all that is left to do is to close it.
 */
#ifndef TGW_TRANSPORT_H
#define TGW_TRANSPORT_H

#include <linux/sizes.h>
#include <linux/spinlock.h>
#include <linux/tagwire_netlink.h>

#include "mem/buffer.h"
#include "transport/sockaddr.h"

struct net;
struct seq_file;

#define TGW_TRANSPORTS (TGW_TRANSPORT_TCP + 1)

/* Windows that a connection can expose at once, and also write at once. */
#define TGW_WINDOWS 8
#define TGW_WINDOW_BYTES SZ_1M
/* A window need not start with a page. */
#define TGW_WINDOW_PAGES (TGW_WINDOW_BYTES / PAGE_SIZE + 1)

/* How the other end of a connection reaches an exposed window. */
struct tgw_target {
	u64 addr;
	u32 key;
};

enum tgw_conn_event {
	TGW_CONN_IDLE,
	/* Comes first, and allows sending. The side that connected starts. */
	TGW_CONN_UP,
	TGW_CONN_PACKET,
	/* A send with @report set is done. */
	TGW_CONN_SENT,
	/* The oldest window being written, or being revoked, is free again. */
	TGW_CONN_WRITTEN,
	TGW_CONN_REVOKED,
};

/* 8-byte aligned, and valid until the next poll. */
struct tgw_arrival {
	const void *bytes;
	u32 length;
};

/* ->wake() runs in any context, perhaps inside a call on the connection. */
struct tgw_waker {
	void (*wake)(struct tgw_waker *waker);
};

/**
 * struct tgw_conn - a connection; the numbers are valid once it is up
 * @ops: its transport
 * @packet_size: the longest packet, in either direction
 * @depth: how many receive buffers it has
 * @fresh: those made ready since the user last cleared this. The user sees to
 *	it that the other end sends only into buffers that are ready.
 * @window_pages: the most pages in an exposed window
 * @nic: if set, windows may have its addresses in place of pages
 * @bulk_arrived: part of a window has come since the user last cleared this. A
 *	device that writes windows by itself never sets it.
 * @lock: guards @waker, and is taken in interrupts
 * @waker: whom to tell that there may be an event
 */
struct tgw_conn {
	const struct tgw_transport *ops;
	u32 packet_size;
	u32 depth;
	u32 fresh;
	u32 window_pages;
	struct tgw_nic *nic;
	bool bulk_arrived;
	spinlock_t lock; /* held around ->wake() */
	struct tgw_waker *waker;
};

/* What a transport knows of its connection; zero where it knows nothing. */
struct tgw_conn_gauges {
	u32 rtt_us;
	u32 resends;
};

/**
 * struct tgw_listener - one address's presence on one transport. The user sets
 *	all down to @service_level, and ->listen() the rest. The callbacks may
 *	sleep, but must not wait for a call into the transport.
 * @admits: whether a caller is worth any memory
 * @incoming: takes @conn of such a caller and returns 0, or refuses it
 * @gone: the device is being removed, which waits for ->unlisten()
 * @net: the namespace; the user unlistens before it ends
 * @at: where to listen, and the address to connect from
 * @tos: the traffic class byte of IP
 * @service_level: or negative, to leave it to the fabric
 * @device: the name of the RDMA device, if there is one
 * @iwarp: it reaches only other iWARP devices
 * @handle: the transport's own
 */
struct tgw_listener {
	bool (*admits)(struct tgw_listener *listener,
		       const union tgw_sockaddr *from);
	int (*incoming)(struct tgw_listener *listener, struct tgw_conn *conn,
			const union tgw_sockaddr *from);
	void (*gone)(struct tgw_listener *listener);
	struct net *net;
	union tgw_sockaddr at;
	u8 tos;
	s8 service_level;
	char device[64];
	bool iwarp;
	void *handle;
};

/**
 * struct tgw_transport - the operations of one kind of network
 * @name: for administrators
 * @listen: fails with -ENODEV or -EOPNOTSUPP if no suitable device has the address
 * @unlisten: follows the close of its connections; returns after the last callback
 * @show: optional; adds " name=value" pairs to a line in debugfs
 * @connect: starts to connect from a privileged port, which takes a kernel thread
 * @close: on return the network can reach no window any more
 * @sever: causes a failure as the network would, for tests
 * @measure: optional; never sleeps
 * @poll: returns the next event, or an error: -ECONNREFUSED if the other host
 *	is there and does not want the connection, -EPROTO if it makes no sense
 * @arm: asks to be woken for the next event; true if there is one already
 * @buffer: where to build the next packet, or NULL until after a wake-up
 * @send: sends the packet in that buffer, whose length is a multiple of 8
 * @flush: optional, and allowed at any time; until then, what is sent may wait
 * @expose: lets the other end write @window, from the next packet on
 * @revoke: ends that for the oldest exposed window
 * @write: copies @window to @target, ahead of the next packet
 */
struct tgw_transport {
	const char *name;

	int (*listen)(struct tgw_listener *listener);
	void (*unlisten)(struct tgw_listener *listener);
	void (*show)(const struct tgw_listener *listener,
		     struct seq_file *file);
	struct tgw_conn *(*connect)(struct tgw_listener *from,
				    const union tgw_sockaddr *to);
	void (*close)(struct tgw_conn *conn);
	void (*sever)(struct tgw_conn *conn);
	void (*measure)(struct tgw_conn *conn, struct tgw_conn_gauges *gauges);

	int (*poll)(struct tgw_conn *conn, struct tgw_arrival *arrival);
	bool (*arm)(struct tgw_conn *conn);
	void *(*buffer)(struct tgw_conn *conn);
	int (*send)(struct tgw_conn *conn, u32 length, bool report);
	int (*flush)(struct tgw_conn *conn);

	int (*expose)(struct tgw_conn *conn, const struct tgw_window *window,
		      struct tgw_target *target);
	int (*revoke)(struct tgw_conn *conn);
	int (*write)(struct tgw_conn *conn, const struct tgw_window *window,
		     const struct tgw_target *target);
};

static inline void tgw_conn_init(struct tgw_conn *conn,
				 const struct tgw_transport *ops)
{
	conn->ops = ops;
	spin_lock_init(&conn->lock);
}

static inline void tgw_conn_wake(struct tgw_conn *conn)
{
	unsigned long flags;

	spin_lock_irqsave(&conn->lock, flags);
	if (conn->waker)
		conn->waker->wake(conn->waker);
	spin_unlock_irqrestore(&conn->lock, flags);
}

/* The old waker is not called again. The new one is, for what it has missed. */
static inline void tgw_conn_set_waker(struct tgw_conn *conn,
				      struct tgw_waker *waker)
{
	spin_lock_irq(&conn->lock);
	conn->waker = waker;
	spin_unlock_irq(&conn->lock);
	tgw_conn_wake(conn);
}

static inline void tgw_conn_close(struct tgw_conn *conn)
{
	tgw_conn_set_waker(conn, NULL);
	conn->ops->close(conn);
}

static inline int tgw_conn_flush(struct tgw_conn *conn)
{
	return conn->ops->flush ? conn->ops->flush(conn) : 0;
}

extern const struct tgw_transport tgw_rc_transport;
extern const struct tgw_transport tgw_ud_transport;
extern const struct tgw_transport tgw_tcp_transport;
/* By enum tgw_transport_id. */
extern const struct tgw_transport *const tgw_transports[TGW_TRANSPORTS];

/* For the transports: work in place of an interrupt, and work that may take long. */
extern struct workqueue_struct *tgw_prompt_workqueue;
extern struct workqueue_struct *tgw_slow_workqueue;

/* Exit waits for the connections that are still closing. */
int tgw_transports_init(void);
void tgw_transports_exit(void);

#endif /* TGW_TRANSPORT_H */
