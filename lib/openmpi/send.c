// SPDX-License-Identifier: MIT
/* Sends. One that fits in a lane is over when it returns, and needs no request. */
#include "request.h"

#include <ompi/mca/pml/base/pml_base_bsend.h>

static __always_inline bool sent_at_once(struct envelope to, struct data buffer,
					 mca_pml_base_send_mode_t mode)
{
	return likely(mode != MCA_PML_BASE_SEND_SYNCHRONOUS &&
		      is_contiguous(buffer) && !pml.threads) &&
	       tgw_lane_send(pml.ep, peer_of(to), tag_of(to),
			     ompi_comm_rank(to.comm), bytes_of(buffer),
			     length_of(buffer), TGW_DATA);
}

static int post(struct request *request)
{
	struct envelope to = request->envelope;
	unsigned int flags = TGW_DATA;
	uint32_t peer = peer_of(to);
	int err;

	if (request->mode == MCA_PML_BASE_SEND_SYNCHRONOUS)
		flags |= TGW_SYNC;
	pml_lock();
	err = tgw_post_send(pml.ep, peer, tag_of(to), ompi_comm_rank(to.comm),
			    request->staging ?: bytes_of(request->buffer),
			    length_of(request->buffer), flags, &request->op,
			    request);
	pml_unlock();
	return err ? request_abandon(request, mpi_error(err, to.rank)) :
		     OMPI_SUCCESS;
}

static void *take_attached(size_t length)
{
	void *room = mca_pml_base_bsend_request_alloc_buf(length);

	if (room)
		return room;
	/* Earlier messages may have gone without anybody looking. */
	pml_progress();
	return mca_pml_base_bsend_request_alloc_buf(length);
}

/* A request of our own sends a copy, and outlives the program's. */
static int send_copy(struct envelope to, struct data buffer)
{
	struct request *copy = request_new(to, buffer, false);
	size_t length = length_of(buffer);

	if (!copy)
		return OMPI_ERR_OUT_OF_RESOURCE;
	request_put(copy);
	copy->mode = MCA_PML_BASE_SEND_STANDARD;
	if (length) {
		copy->staging = take_attached(length);
		if (!copy->staging)
			return request_abandon(copy, MPI_ERR_BUFFER);
		copy->attached = true;
		buffer_pack(buffer, copy->staging);
	}
	return post(copy);
}

static int complete_now(struct request *request)
{
	request->ompi.req_status = ompi_status_empty;
	ompi_request_complete(&request->ompi, true);
	request_put(request);
	return OMPI_SUCCESS;
}

static int start_send(struct request *request)
{
	struct data buffer = request->buffer;
	int error;

	if (request->mode == MCA_PML_BASE_SEND_BUFFERED) {
		error = send_copy(request->envelope, buffer);
		return error ? request_abandon(request, error) :
			       complete_now(request);
	}
	if (!is_contiguous(buffer) && length_of(buffer)) {
		request->staging = malloc(length_of(buffer));
		if (!request->staging)
			return request_abandon(request, MPI_ERR_NO_MEM);
		buffer_pack(buffer, request->staging);
	}
	return post(request);
}

static int restart_send(struct request *request)
{
	if (sent_at_once(request->envelope, request->buffer, request->mode))
		return complete_now(request);
	return start_send(request);
}

static struct request *new_send(struct envelope to, struct data buffer,
				mca_pml_base_send_mode_t mode)
{
	struct request *request = request_new(to, buffer, false);

	if (request)
		request->mode = mode;
	return request;
}

/* It takes the caller's own arguments, which keeps them out of memory there. */
static __attribute__((noinline)) int
send_with_request(const void *base, size_t count, ompi_datatype_t *type,
		  int rank, int tag, mca_pml_base_send_mode_t mode,
		  ompi_communicator_t *comm, ompi_request_t **result)
{
	struct data buffer = { (void *)base, count, type };
	struct envelope to = { comm, rank, tag };
	struct request *request = new_send(to, buffer, mode);

	if (!request)
		return OMPI_ERR_OUT_OF_RESOURCE;
	return request_hand_out(request, start_send(request), result);
}

int pml_isend(const void *base, size_t count, ompi_datatype_t *type, int rank,
	      int tag, mca_pml_base_send_mode_t mode, ompi_communicator_t *comm,
	      ompi_request_t **result)
{
	struct data buffer = { (void *)base, count, type };
	struct envelope to = { comm, rank, tag };

	if (unlikely(!sent_at_once(to, buffer, mode)))
		return send_with_request(base, count, type, rank, tag, mode,
					 comm, result);
	*result = &ompi_request_empty;
	return OMPI_SUCCESS;
}

int pml_send(const void *base, size_t count, ompi_datatype_t *type, int rank,
	     int tag, mca_pml_base_send_mode_t mode, ompi_communicator_t *comm)
{
	struct data buffer = { (void *)base, count, type };
	struct envelope to = { comm, rank, tag };
	ompi_request_t *request;
	int error;

	if (likely(sent_at_once(to, buffer, mode)))
		return OMPI_SUCCESS;
	error = send_with_request(base, count, type, rank, tag, mode, comm,
				  &request);
	return error ?: request_await(request, MPI_STATUS_IGNORE);
}

int pml_isend_init(const void *base, size_t count, ompi_datatype_t *type,
		   int rank, int tag, mca_pml_base_send_mode_t mode,
		   ompi_communicator_t *comm, ompi_request_t **result)
{
	struct data buffer = { (void *)base, count, type };
	struct envelope to = { comm, rank, tag };

	return request_persist(new_send(to, buffer, mode), restart_send,
			       result);
}
