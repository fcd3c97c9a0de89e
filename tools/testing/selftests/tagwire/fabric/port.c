// SPDX-License-Identifier: MIT
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "port.h"

#define WARM_UP_TAG 0x77a2
/* Well over the number of sends after which the library opens a lane. */
#define WARM_UP_ROUNDS 24

/* The provider that was built with this program, and no other. */
__attribute__((constructor(101))) static void find_provider(void)
{
	char program[PATH_MAX], *directory;

	require(realpath("/proc/self/exe", program));
	require(asprintf(&directory, "%s/../lib/libfabric", dirname(program)) >
		0);
	require(!setenv("FI_PROVIDER_PATH", directory, 1));
	require(!setenv("FI_PROVIDER", "tagwire", 1));
	free(directory);
}

struct fi_info *new_hints(void)
{
	struct fi_info *hints = fi_allocinfo();

	require(hints);
	hints->fabric_attr->prov_name = strdup("tagwire");
	hints->ep_attr->type = FI_EP_RDM;
	return hints;
}

static void set_key(uint8_t **key, size_t *size, const char *text)
{
	*key = text ? (uint8_t *)strdup(text) : NULL;
	*size = text ? strlen(text) : 0;
}

static struct fi_info *find_info(const struct setup *setup)
{
	struct fi_info *hints = new_hints(), *info;

	hints->caps = FI_MSG | FI_TAGGED | FI_DIRECTED_RECV | FI_SOURCE |
		      FI_MULTI_RECV | FI_RMA | FI_ATOMIC | FI_RMA_EVENT |
		      FI_FENCE | FI_TRIGGER;
	hints->caps |= setup->with_caps;
	hints->caps &= ~setup->without_caps;
	hints->domain_attr->threading = setup->threading ?: FI_THREAD_DOMAIN;
	hints->domain_attr->mr_mode = setup->mr_mode;
	set_key(&hints->domain_attr->auth_key,
		&hints->domain_attr->auth_key_size, setup->domain_key);
	set_key(&hints->ep_attr->auth_key, &hints->ep_attr->auth_key_size,
		setup->endpoint_key);
	require_equal(0, fi_getinfo(API, NULL, NULL, 0, hints, &info));
	fi_freeinfo(hints);
	return info;
}

static const struct setup *or_default(const struct setup *setup)
{
	static const struct setup plain;

	return setup ?: &plain;
}

void open_parts(struct port *port, const struct setup *given)
{
	const struct setup *setup = or_default(given);
	struct fi_cntr_attr counter = { .wait_obj = setup->wait };
	struct fi_av_attr av = { .type = setup->av_type };
	struct fi_cq_attr cq = {
		.size = 1,
		.format = setup->format ?: FI_CQ_FORMAT_TAGGED,
		.wait_obj = setup->wait,
	};

	*port = (struct port){ .info = find_info(setup) };
	require_equal(0,
		      fi_fabric(port->info->fabric_attr, &port->fabric, NULL));
	require_equal(0,
		      fi_domain(port->fabric, port->info, &port->domain, NULL));
	require_equal(0, fi_av_open(port->domain, &av, &port->av, NULL));
	require_equal(0, fi_cq_open(port->domain, &cq, &port->tx, NULL));
	port->rx = port->tx;
	if (setup->two_queues)
		require_equal(0,
			      fi_cq_open(port->domain, &cq, &port->rx, NULL));
	for (int i = 0; i < PORT_COUNTERS; i++)
		require_equal(0, fi_cntr_open(port->domain, &counter,
					      &port->counters[i], NULL));
	require_equal(0,
		      fi_endpoint(port->domain, port->info, &port->ep, NULL));
}

int enable_port(struct port *port, const struct setup *given)
{
	const struct setup *setup = or_default(given);
	uint64_t flags = setup->bind_flags;
	struct fid_ep *ep = port->ep;

	require_equal(0, fi_ep_bind(ep, &port->av->fid, 0));
	if (!(setup->without_queues & FI_SEND))
		require_equal(0,
			      fi_ep_bind(ep, &port->tx->fid, FI_SEND | flags));
	if (!(setup->without_queues & FI_RECV))
		require_equal(0,
			      fi_ep_bind(ep, &port->rx->fid, FI_RECV | flags));
	for (int i = 0; i < PORT_COUNTERS; i++)
		require_equal(0, fi_ep_bind(ep, &port->counters[i]->fid,
					    setup->counted[i]));
	return fi_enable(ep);
}

void open_port(struct port *port, const struct setup *setup)
{
	open_parts(port, setup);
	require_equal(0, enable_port(port, setup));
}

void open_twin(struct port *twin, const struct port *port)
{
	*twin = *port;
	require_equal(0,
		      fi_endpoint(port->domain, port->info, &twin->ep, NULL));
}

void close_port(struct port *port)
{
	require_equal(0, fi_close(&port->ep->fid));
	require_empty(port->tx);
	require_empty(port->rx);
	if (port->rx != port->tx)
		require_equal(0, fi_close(&port->rx->fid));
	require_equal(0, fi_close(&port->tx->fid));
	for (int i = 0; i < PORT_COUNTERS; i++)
		require_equal(0, fi_close(&port->counters[i]->fid));
	require_equal(0, fi_close(&port->av->fid));
	require_equal(0, fi_close(&port->domain->fid));
	require_equal(0, fi_close(&port->fabric->fid));
	fi_freeinfo(port->info);
}

struct tgw_address name_of(struct fid_ep *ep)
{
	struct tgw_address name;
	size_t size = sizeof(name);

	require_equal(0, fi_getname(&ep->fid, &name, &size));
	require_equal(sizeof(name), size);
	return name;
}

fi_addr_t insert(struct port *port, struct tgw_address name)
{
	fi_addr_t address;

	require_equal(1, fi_av_insert(port->av, &name, 1, &address, 0, NULL));
	return address;
}

/* These two work with any format and binding. */
static void greet(struct port *port)
{
	require_equal(0,
		      fi_tinject(port->ep, NULL, 0, port->peer, WARM_UP_TAG));
}

static void await_greeting(struct port *port)
{
	const struct fi_msg_tagged msg = { .addr = port->peer,
					   .tag = WARM_UP_TAG };

	require_equal(0, fi_trecvmsg(port->ep, &msg, FI_COMPLETION));
	next_entry(port->rx, NULL);
}

void open_ports(struct port *a, struct port *b, const struct setup *setup)
{
	open_port(a, setup);
	open_port(b, setup);
	a->peer = insert(a, name_of(b->ep));
	b->peer = insert(b, name_of(a->ep));
	for (int round = 0; round < WARM_UP_ROUNDS; round++) {
		greet(a);
		await_greeting(b);
		greet(b);
		await_greeting(a);
	}
}

struct tgw_address swap_names(struct side *self, struct port *port)
{
	struct tgw_address name = name_of(port->ep);

	tell_bytes(self, &name, sizeof(name));
	hear_bytes(self, &name, sizeof(name));
	return name;
}

void join_cold(struct side *self, struct port *port, const struct setup *setup)
{
	open_port(port, setup);
	port->peer = insert(port, swap_names(self, port));
}

void join(struct side *self, struct port *port, const struct setup *setup)
{
	int rounds = self->way == WAY_LANES ? WARM_UP_ROUNDS : 1;

	join_cold(self, port, setup);
	while (rounds--) {
		greet(port);
		await_greeting(port);
	}
	barrier(self);
}

void leave(struct side *self, struct port *port)
{
	barrier(self);
	close_port(port);
}

struct fi_cq_tagged_entry next_entry(struct fid_cq *cq, fi_addr_t *source)
{
	struct fi_cq_tagged_entry entry = {};
	ssize_t got;

	eventually((got = source ? fi_cq_readfrom(cq, &entry, 1, source) :
				   fi_cq_read(cq, &entry, 1)) != -FI_EAGAIN);
	if (got == -FI_EAVAIL)
		die("an operation failed: %s", fi_strerror(next_error(cq).err));
	require_equal(1, got);
	return entry;
}

struct fi_cq_err_entry next_error(struct fid_cq *cq)
{
	struct fi_cq_err_entry error = {};
	struct fi_cq_tagged_entry entry;
	ssize_t got;

	eventually((got = fi_cq_read(cq, &entry, 1)) != -FI_EAGAIN);
	require_equal(-FI_EAVAIL, got);
	require_equal(1, fi_cq_readerr(cq, &error, 0));
	return error;
}

void require_empty(struct fid_cq *cq)
{
	struct fi_cq_err_entry error = {};
	struct fi_cq_tagged_entry entry;

	require_equal(-FI_EAGAIN, fi_cq_read(cq, &entry, 1));
	require_equal(-FI_EAGAIN, fi_cq_readerr(cq, &error, 0));
}

struct op *port_send(struct port *port, uint64_t tag, size_t length,
		     uint64_t flags)
{
	struct op *op = new_message(tag, length);
	const struct fi_msg_tagged msg = {
		.msg_iov = &(struct iovec){ op->buffer, length },
		.iov_count = 1,
		.addr = port->peer,
		.tag = tag,
		.context = op,
		.data = ~tag,
	};

	require_equal(0, fi_tsendmsg(port->ep, &msg, flags));
	return op;
}

struct op *port_recv(struct port *port, uint64_t tag, size_t capacity)
{
	struct op *op = new_blank(tag, capacity);

	require_equal(0, fi_trecv(port->ep, op->buffer, capacity, NULL,
				  port->peer, tag, 0, op));
	return op;
}

void port_sent(struct port *port, struct op *op, uint64_t flags)
{
	struct fi_cq_tagged_entry entry = next_entry(port->tx, NULL);

	require(entry.op_context == op);
	require_equal(flags, entry.flags);
	free(op);
}

void port_received(struct port *port, struct op *op, uint64_t flags,
		   uint64_t tag, size_t length)
{
	fi_addr_t source;
	struct fi_cq_tagged_entry entry = next_entry(port->rx, &source);

	require(entry.op_context == op);
	require_equal(flags, entry.flags);
	require_equal(length, entry.len);
	require_equal(flags & FI_TAGGED ? tag : 0, entry.tag);
	require_equal(flags & FI_REMOTE_CQ_DATA ? ~tag : 0, entry.data);
	require_equal(port->peer, source);
	verify_op(op, tag, length);
	free(op);
}

struct fi_cq_err_entry port_failed(struct fid_cq *cq, struct op *op, int err)
{
	struct fi_cq_err_entry error = next_error(cq);

	require(error.op_context == op);
	require_equal(err, error.err);
	free(op);
	return error;
}

void port_put(struct port *port, uint64_t tag, size_t length)
{
	port_sent(port, port_send(port, tag, length, FI_COMPLETION),
		  TAGGED_SEND);
}

void port_take(struct port *port, uint64_t tag, size_t length)
{
	port_received(port, port_recv(port, tag, length), TAGGED_RECV, tag,
		      length);
}

int post_peek(struct port *port, uint64_t tag, uint64_t flags, void *context)
{
	const struct fi_msg_tagged msg = { .addr = port->peer,
					   .tag = tag,
					   .context = context };

	return fi_trecvmsg(port->ep, &msg, FI_PEEK | flags);
}

static bool peek_hits(struct port *port, uint64_t tag, uint64_t flags,
		      void *context, struct fi_cq_tagged_entry *entry)
{
	require_equal(0, post_peek(port, tag, flags, context));
	if (fi_cq_read(port->rx, entry, 1) == 1)
		return true;
	require_equal(FI_ENOMSG, next_error(port->rx).err);
	return false;
}

struct fi_cq_tagged_entry await_peek(struct port *port, uint64_t tag,
				     uint64_t flags, void *context)
{
	struct fi_cq_tagged_entry entry;

	eventually(peek_hits(port, tag, flags, context, &entry));
	require(entry.op_context == context);
	require_equal(tag, entry.tag);
	return entry;
}
