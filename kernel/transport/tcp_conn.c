// SPDX-License-Identifier: GPL-2.0-only
/*
 * Making and ending tcp connections.
 *
 * These sockets hold no reference to their namespace, so that it can end. They
 * close with a reset, which leaves no timer behind to outlive it.
 */
#include <linux/ipv6.h>
#include <linux/slab.h>
#include <net/ip.h>
#include <net/tcp.h>

#include "transport/tcp.h"

#define TCP_BACKLOG 1024
/* After a failure to accept, which may be a lack of memory. */
#define TCP_ACCEPT_RETRY (HZ / 10)

/* A listener's handle. */
struct tcp_port {
	struct tgw_listener *listener;
	struct socket *socket;
	struct tgw_tcp_callbacks saved;
	struct delayed_work accept;
};

static void tcp_get_callbacks(const struct sock *sk,
			      struct tgw_tcp_callbacks *callbacks)
{
	callbacks->state_change = sk->sk_state_change;
	callbacks->data_ready = sk->sk_data_ready;
	callbacks->write_space = sk->sk_write_space;
	callbacks->error_report = sk->sk_error_report;
}

/* A connection's callbacks run under the first lock, a listener's take the second. */
static void tcp_set_callbacks(struct sock *sk,
			      const struct tgw_tcp_callbacks *callbacks,
			      void *owner)
{
	lock_sock(sk);
	write_lock_bh(&sk->sk_callback_lock);
	sk->sk_user_data = owner;
	sk->sk_state_change = callbacks->state_change;
	sk->sk_data_ready = callbacks->data_ready;
	sk->sk_write_space = callbacks->write_space;
	sk->sk_error_report = callbacks->error_report;
	write_unlock_bh(&sk->sk_callback_lock);
	release_sock(sk);
}

static void tcp_notify(struct sock *sk, int bit)
{
	struct tgw_tcp *tcp;

	/* An ICMP error is reported without the socket's lock. */
	read_lock_bh(&sk->sk_callback_lock);
	tcp = sk->sk_user_data;
	if (tcp) {
		set_bit(bit, &tcp->ready);
		tgw_conn_wake(&tcp->conn);
	}
	read_unlock_bh(&sk->sk_callback_lock);
}

static void tcp_readable(struct sock *sk)
{
	tcp_notify(sk, TGW_TCP_READABLE);
}

static void tcp_writable(struct sock *sk)
{
	/* While this is set, TCP calls again after each acknowledgment. */
	if (!sk_stream_is_writeable(sk))
		return;
	if (sk->sk_socket)
		clear_bit(SOCK_NOSPACE, &sk->sk_socket->flags);
	tcp_notify(sk, TGW_TCP_WRITABLE);
}

static const struct tgw_tcp_callbacks conn_callbacks = {
	.state_change = tcp_readable,
	.data_ready = tcp_readable,
	.write_space = tcp_writable,
	.error_report = tcp_readable,
};

static void tcp_set_options(struct sock *sk,
			    const struct tgw_listener *listener)
{
	sock_no_linger(sk);
	tcp_sock_set_nodelay(sk);
	ip_sock_set_tos(sk, listener->tos);
	if (inet6_sk(sk))
		inet6_sk(sk)->tclass = listener->tos;
	/* A VLAN's egress map makes it the frame's priority. */
	if (listener->service_level >= 0)
		sock_set_priority(sk, listener->service_level);
}

static struct socket *tcp_create(const struct tgw_listener *listener)
{
	struct socket *socket;
	int err = sock_create_kern(listener->net, listener->at.any.sa_family,
				   SOCK_STREAM, IPPROTO_TCP, &socket);

	if (err)
		return ERR_PTR(err);
	sock_set_reuseaddr(socket->sk);
	tcp_set_options(socket->sk, listener);
	return socket;
}

static void tcp_hang_up(struct socket *socket,
			const struct tgw_tcp_callbacks *saved)
{
	tcp_set_callbacks(socket->sk, saved, NULL);
	sock_release(socket);
}

static void tcp_close_conn(struct tgw_conn *conn)
{
	struct tgw_tcp *tcp = tgw_tcp_of(conn);

	tcp_hang_up(tcp->socket, &tcp->saved);
	kvfree(tcp->input.bytes);
	kvfree(tcp->output.bytes);
	kfree(tcp);
}

/* Takes @socket, even if it fails. */
static struct tgw_tcp *tcp_wrap(struct socket *socket,
				const struct tgw_tcp_callbacks *saved)
{
	struct tgw_tcp *tcp = kzalloc(sizeof(*tcp), GFP_KERNEL);

	if (!tcp) {
		tcp_hang_up(socket, saved);
		return NULL;
	}
	tgw_conn_init(&tcp->conn, &tgw_tcp_transport);
	tcp->conn.packet_size = TGW_TCP_PACKET_SIZE;
	tcp->conn.depth = TGW_TCP_DEPTH;
	tcp->conn.fresh = TGW_TCP_DEPTH;
	tcp->conn.window_pages = TGW_WINDOW_BYTES / PAGE_SIZE;
	tcp->socket = socket;
	tcp->saved = *saved;
	tcp->ready = BIT(TGW_TCP_READABLE) | BIT(TGW_TCP_WRITABLE);
	tcp_set_callbacks(socket->sk, &conn_callbacks, tcp);

	tcp->input.bytes = kvmalloc(TGW_TCP_INPUT_SIZE, GFP_KERNEL);
	tcp->output.bytes = kvmalloc(TGW_TCP_OUTPUT_SIZE, GFP_KERNEL);
	if (tcp->input.bytes && tcp->output.bytes)
		return tcp;
	tcp_close_conn(&tcp->conn);
	return NULL;
}

static int tcp_bind_privileged(struct socket *socket,
			       const struct tgw_listener *listener)
{
	union tgw_sockaddr from = listener->at;
	int err, tries = TGW_BIND_TRIES;

	do {
		tgw_sockaddr_set_port(&from, tgw_random_privileged_port());
		err = kernel_bind(socket, &from.any, sizeof(from));
	} while (err == -EADDRINUSE && --tries);
	return err;
}

static struct tgw_conn *tcp_connect_to(struct tgw_listener *from,
				       const union tgw_sockaddr *rail)
{
	struct socket *socket = tcp_create(from);
	struct tgw_tcp_callbacks saved;
	union tgw_sockaddr to = *rail;
	struct tgw_tcp *tcp;
	int err;

	if (IS_ERR(socket))
		return ERR_CAST(socket);
	tcp_get_callbacks(socket->sk, &saved);
	tcp = tcp_wrap(socket, &saved);
	if (!tcp)
		return ERR_PTR(-ENOMEM);
	err = tcp_bind_privileged(socket, from) ?:
		      kernel_connect(socket, &to.any, sizeof(to), O_NONBLOCK);
	if (err && err != -EINPROGRESS) {
		tcp_close_conn(&tcp->conn);
		return ERR_PTR(err);
	}
	return &tcp->conn;
}

static void tcp_incoming(struct tcp_port *port, struct socket *socket)
{
	struct tgw_listener *listener = port->listener;
	struct sockaddr_storage storage = {};
	const union tgw_sockaddr *from = (void *)&storage;
	struct tgw_tcp *tcp;

	tcp_set_options(socket->sk, listener);
	if (kernel_getpeername(socket, (void *)&storage) < 0 ||
	    !listener->admits(listener, from)) {
		tcp_hang_up(socket, &port->saved);
		return;
	}
	tcp = tcp_wrap(socket, &port->saved);
	if (tcp && listener->incoming(listener, &tcp->conn, from))
		tcp_close_conn(&tcp->conn);
}

static void tcp_accept(struct work_struct *work)
{
	struct tcp_port *port = container_of(work, typeof(*port), accept.work);
	struct socket *socket;
	int err = kernel_accept(port->socket, &socket, O_NONBLOCK);

	if (!err)
		tcp_incoming(port, socket);
	if (err != -EAGAIN)
		queue_delayed_work(tgw_slow_workqueue, &port->accept,
				   err ? TCP_ACCEPT_RETRY : 0);
}

static void tcp_knock(struct sock *sk)
{
	struct tcp_port *port;

	/* A connection has its listener's callback until it is accepted. */
	if (inet_sk_state_load(sk) != TCP_LISTEN)
		return;
	read_lock_bh(&sk->sk_callback_lock);
	port = sk->sk_user_data;
	if (port)
		queue_delayed_work(tgw_slow_workqueue, &port->accept, 0);
	read_unlock_bh(&sk->sk_callback_lock);
}

static void tcp_unlisten(struct tgw_listener *listener)
{
	struct tcp_port *port = listener->handle;

	tcp_set_callbacks(port->socket->sk, &port->saved, NULL);
	cancel_delayed_work_sync(&port->accept);
	sock_release(port->socket);
	kfree(port);
}

static int tcp_listen(struct tgw_listener *listener)
{
	struct tcp_port *port = kzalloc(sizeof(*port), GFP_KERNEL);
	union tgw_sockaddr at = listener->at;
	struct tgw_tcp_callbacks callbacks;
	int err;

	if (!port)
		return -ENOMEM;
	port->socket = tcp_create(listener);
	if (IS_ERR(port->socket)) {
		err = PTR_ERR(port->socket);
		kfree(port);
		return err;
	}
	port->listener = listener;
	INIT_DELAYED_WORK(&port->accept, tcp_accept);
	listener->handle = port;

	tcp_get_callbacks(port->socket->sk, &port->saved);
	callbacks = port->saved;
	callbacks.data_ready = tcp_knock;
	tcp_set_callbacks(port->socket->sk, &callbacks, port);
	err = kernel_bind(port->socket, &at.any, sizeof(at)) ?:
		      kernel_listen(port->socket, TCP_BACKLOG);
	if (err)
		tcp_unlisten(listener);
	return err;
}

static void tcp_sever(struct tgw_conn *conn)
{
	tcp_abort(tgw_tcp_of(conn)->socket->sk, ECONNABORTED);
}

static void tcp_measure(struct tgw_conn *conn, struct tgw_conn_gauges *gauges)
{
	const struct tcp_sock *tp = tcp_sk(tgw_tcp_of(conn)->socket->sk);

	gauges->rtt_us = READ_ONCE(tp->srtt_us) >> 3;
	gauges->resends = READ_ONCE(tp->total_retrans);
}

const struct tgw_transport tgw_tcp_transport = {
	.name = "tcp",
	.listen = tcp_listen,
	.unlisten = tcp_unlisten,
	.connect = tcp_connect_to,
	.close = tcp_close_conn,
	.sever = tcp_sever,
	.measure = tcp_measure,
	.poll = tgw_tcp_poll,
	.arm = tgw_tcp_arm,
	.buffer = tgw_tcp_buffer,
	.send = tgw_tcp_send,
	.flush = tgw_tcp_flush,
	.expose = tgw_tcp_expose,
	.revoke = tgw_tcp_revoke,
	.write = tgw_tcp_write,
};
