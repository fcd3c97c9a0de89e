// SPDX-License-Identifier: MIT
/* The back end for UCX's tagged messages. */
#include <string.h>
#include <ucp/api/ucp.h>

#include "traffic.h"

struct operation {
	/* NULL if it completed at once. */
	void *request;
};

static ucp_context_h context;
static ucp_worker_h worker;
static ucp_ep_h peers[MAX_RANKS];

static __always_inline void must(ucs_status_t status)
{
	if (status != UCS_OK)
		errx(1, "%s", ucs_status_string(status));
}

void library_open(void *address)
{
	ucp_params_t wishes = { .field_mask = UCP_PARAM_FIELD_FEATURES,
				.features = UCP_FEATURE_TAG };
	ucp_worker_params_t alone = {
		.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
		.thread_mode = UCS_THREAD_MODE_SINGLE,
	};
	ucp_address_t *own;
	size_t length;

	must(ucp_init(&wishes, NULL, &context));
	must(ucp_worker_create(context, &alone, &worker));
	must(ucp_worker_get_address(worker, &own, &length));
	if (length > ADDRESS_BYTES)
		errx(1, "the address is too long; set UCX_NET_DEVICES");
	memcpy(address, own, length);
	ucp_worker_release_address(worker, own);
}

/* An orderly close would need the peers to poll, and leaves no less behind. */
void library_close(void)
{
}

void library_add_peer(int rank, const void *address)
{
	ucp_ep_params_t to = { .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
			       .address = address };

	if (rank != job.rank)
		must(ucp_ep_create(worker, &to, &peers[rank]));
}

static __always_inline void started(struct operation *op, void *request)
{
	if (UCS_PTR_IS_ERR(request))
		must(UCS_PTR_STATUS(request));
	op->request = request;
}

static __always_inline void start_send(struct operation *op, int rank,
				       unsigned int tag, const void *buffer,
				       size_t size, bool streaming)
{
	static const ucp_request_param_t plain,
		one_of_many = { .op_attr_mask = UCP_OP_ATTR_FLAG_MULTI_SEND };

	started(op, ucp_tag_send_nbx(peers[rank], buffer, size,
				     tag_from(job.rank, tag),
				     streaming ? &one_of_many : &plain));
}

static __always_inline void start_receive(struct operation *op, int rank,
					  unsigned int tag, void *buffer,
					  size_t size)
{
	static const ucp_request_param_t plain;

	started(op, ucp_tag_recv_nbx(worker, buffer, size, tag_from(rank, tag),
				     ~bits_ignored_from(rank), &plain));
}

static __always_inline void finish(struct operation *op)
{
	ucs_status_t status;

	if (!op->request)
		return;
	while ((status = ucp_request_check_status(op->request)) ==
	       UCS_INPROGRESS)
		if (!ucp_worker_progress(worker))
			found_nothing();
	must(status);
	ucp_request_free(op->request);
}

#include "patterns.h"
