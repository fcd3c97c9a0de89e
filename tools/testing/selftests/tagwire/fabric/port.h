/* SPDX-License-Identifier: MIT */
/* A libfabric endpoint with all that it needs, and checks on its queues. */
#ifndef FABRIC_PORT_H
#define FABRIC_PORT_H

#include <rdma/fabric.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_tagged.h>
#include <rdma/fi_trigger.h>

#include "../support/inspect.h"
#include "../support/message.h"

#define API FI_VERSION(1, 17)
#define TAGGED_SEND (FI_TAGGED | FI_SEND)
#define TAGGED_RECV (FI_TAGGED | FI_RECV)
#define PORT_COUNTERS 4
/* In the milliseconds that libfabric takes. */
#define PATIENCE_MS ((int)(PATIENCE / MILLISECOND))

/*
 * Zero means: tagged entries, one queue, no counters, FI_THREAD_DOMAIN, no wait
 * object.
 */
struct setup {
	uint64_t with_caps;
	uint64_t without_caps;
	enum fi_threading threading;
	enum fi_cq_format format;
	enum fi_wait_obj wait;
	enum fi_av_type av_type;
	bool two_queues;
	uint64_t bind_flags;
	/* The directions whose queue is not bound. */
	uint64_t without_queues;
	/* What each of the port's counters is bound to. */
	uint64_t counted[PORT_COUNTERS];
	int mr_mode;
	const char *domain_key;
	const char *endpoint_key;
};

struct port {
	struct fi_info *info;
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_av *av;
	struct fid_cq *tx, *rx;
	struct fid_cntr *counters[PORT_COUNTERS];
	struct fid_ep *ep;
	fi_addr_t peer;
};

/* Hints that name the provider. */
struct fi_info *new_hints(void);
/* Leaves the endpoint unbound. @setup may be NULL. */
void open_parts(struct port *port, const struct setup *setup);
/* Binds the endpoint, and returns the result of enabling it. */
int enable_port(struct port *port, const struct setup *setup);
void open_port(struct port *port, const struct setup *setup);
/* @twin gets an unbound endpoint of its own, and shares all else with @port. */
void open_twin(struct port *twin, const struct port *port);
/* Checks first that the queues are empty. */
void close_port(struct port *port);

struct tgw_address name_of(struct fid_ep *ep);
fi_addr_t insert(struct port *port, struct tgw_address name);
/* Two ports in this process, each the other's peer, with their lanes open. */
void open_ports(struct port *a, struct port *b, const struct setup *setup);
/* Both sides: returns the other's name. */
struct tgw_address swap_names(struct side *self, struct port *port);
/* Both sides: open and insert each other, with no traffic yet. */
void join_cold(struct side *self, struct port *port, const struct setup *setup);
/* Both sides: as open_ports(). */
void join(struct side *self, struct port *port, const struct setup *setup);
void leave(struct side *self, struct port *port);

/* These wait for the next entry, which must be of that sort. */
struct fi_cq_tagged_entry next_entry(struct fid_cq *cq, fi_addr_t *source);
struct fi_cq_err_entry next_error(struct fid_cq *cq);
void require_empty(struct fid_cq *cq);

/* Tagged, to and from @port->peer. The operation is its own context. */
struct op *port_send(struct port *port, uint64_t tag, size_t length,
		     uint64_t flags);
struct op *port_recv(struct port *port, uint64_t tag, size_t capacity);
/* These take the entry of @op, check it and free @op. */
void port_sent(struct port *port, struct op *op, uint64_t flags);
void port_received(struct port *port, struct op *op, uint64_t flags,
		   uint64_t tag, size_t length);
struct fi_cq_err_entry port_failed(struct fid_cq *cq, struct op *op, int err);
/* Start and finish. */
void port_put(struct port *port, uint64_t tag, size_t length);
void port_take(struct port *port, uint64_t tag, size_t length);

/* A peek with @flags for @tag from @port->peer. Returns the call's result. */
int post_peek(struct port *port, uint64_t tag, uint64_t flags, void *context);
/* Peeks until it hits. */
struct fi_cq_tagged_entry await_peek(struct port *port, uint64_t tag,
				     uint64_t flags, void *context);

#endif /* FABRIC_PORT_H */
