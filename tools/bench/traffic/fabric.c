// SPDX-License-Identifier: MIT
/* The back end for libfabric's provider in $TRAFFIC_PROVIDER. */
#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>
#include <stdlib.h>
#include <string.h>

#include "traffic.h"

#define COMPLETIONS 16

struct operation {
	struct fi_context2 context;
	bool pending;
};

static struct fid_ep *endpoint;
static struct fid_av *table;
static struct fid_cq *queue;
static fi_addr_t peers[MAX_RANKS];
static void *registration;
static size_t inject_max;

static __always_inline void must(ssize_t result)
{
	if (result < 0)
		errx(1, "%s", fi_strerror(-result));
}

/* Asks for no more than the patterns need, and accepts every demand. */
static struct fi_info *find_provider(void)
{
	struct fi_info *hints = fi_allocinfo(), *info;
	const char *node = getenv("TRAFFIC_NODE");

	if (!hints)
		err(1, "fi_allocinfo");
	hints->caps = FI_TAGGED;
	hints->mode = FI_CONTEXT | FI_CONTEXT2;
	hints->ep_attr->type = FI_EP_RDM;
	hints->tx_attr->msg_order = FI_ORDER_SAS;
	hints->rx_attr->msg_order = FI_ORDER_SAS;
	hints->domain_attr->threading = FI_THREAD_DOMAIN;
	hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR |
				      FI_MR_ALLOCATED | FI_MR_PROV_KEY;
	hints->fabric_attr->prov_name = getenv("TRAFFIC_PROVIDER");
	must(fi_getinfo(FI_VERSION(1, 17), node, NULL, node ? FI_SOURCE : 0,
			hints, &info));
	hints->fabric_attr->prov_name = NULL;
	fi_freeinfo(hints);
	return info;
}

void library_open(void *address)
{
	struct fi_cq_attr queue_attr = { .format = FI_CQ_FORMAT_CONTEXT };
	struct fi_av_attr table_attr = { .count = MAX_RANKS };
	struct fi_info *info = find_provider();
	size_t length = ADDRESS_BYTES;
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_mr *region;

	inject_max = info->tx_attr->inject_size;
	must(fi_fabric(info->fabric_attr, &fabric, NULL));
	must(fi_domain(fabric, info, &domain, NULL));
	must(fi_av_open(domain, &table_attr, &table, NULL));
	must(fi_cq_open(domain, &queue_attr, &queue, NULL));
	must(fi_endpoint(domain, info, &endpoint, NULL));
	must(fi_ep_bind(endpoint, &table->fid, 0));
	must(fi_ep_bind(endpoint, &queue->fid, FI_TRANSMIT | FI_RECV));
	must(fi_enable(endpoint));
	must(fi_getname(&endpoint->fid, address, &length));
	if (info->domain_attr->mr_mode & FI_MR_LOCAL) {
		must(fi_mr_reg(domain, job.memory, job.memory_size,
			       FI_SEND | FI_RECV, 0, 0, 0, &region, NULL));
		registration = fi_mr_desc(region);
	}
}

/* This removes the shm provider's file. */
void library_close(void)
{
	fi_close(&endpoint->fid);
}

void library_add_peer(int rank, const void *address)
{
	if (rank != job.rank &&
	    fi_av_insert(table, address, 1, &peers[rank], 0, NULL) != 1)
		errx(1, "cannot add a peer");
}

static __always_inline void poll_queue(void)
{
	struct fi_cq_entry entries[COMPLETIONS];
	ssize_t count = fi_cq_read(queue, entries, COMPLETIONS);

	if (count == -FI_EAGAIN)
		found_nothing();
	else
		must(count);
	for (ssize_t i = 0; i < count; i++)
		((struct operation *)entries[i].op_context)->pending = false;
}

static __always_inline bool must_retry(ssize_t result)
{
	if (result == -FI_EAGAIN)
		poll_queue();
	else
		must(result);
	return result;
}

static __always_inline void start_send(struct operation *op, int rank,
				       unsigned int tag, const void *buffer,
				       size_t size, bool streaming)
{
	uint64_t bits = tag_from(job.rank, tag);

	(void)streaming;
	op->pending = size > inject_max;
	while (must_retry(op->pending ?
				  fi_tsend(endpoint, buffer, size, registration,
					   peers[rank], bits, op) :
				  fi_tinject(endpoint, buffer, size,
					     peers[rank], bits)))
		;
}

static __always_inline void start_receive(struct operation *op, int rank,
					  unsigned int tag, void *buffer,
					  size_t size)
{
	op->pending = true;
	while (must_retry(fi_trecv(endpoint, buffer, size, registration,
				   FI_ADDR_UNSPEC, tag_from(rank, tag),
				   bits_ignored_from(rank), op)))
		;
}

static __always_inline void finish(struct operation *op)
{
	while (op->pending)
		poll_queue();
}

#include "patterns.h"
