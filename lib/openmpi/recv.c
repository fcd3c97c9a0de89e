// SPDX-License-Identifier: MIT
/* Receives, also of the messages that a matched probe has claimed. */
#include "request.h"

static __always_inline int post(struct envelope from, uint32_t peer,
				void *bytes, size_t length,
				struct tgw_request *op, struct request *request)
{
	return tgw_post_recv(pml.ep, peer, tag_of(from), mask_of(from), bytes,
			     length, 0, op, request);
}

/* Finds the place for the message's bytes. Returns false for lack of memory. */
static inline bool find_room(struct request *request, void **bytes)
{
	struct data buffer = request->buffer;

	if (likely(is_contiguous(buffer) || !length_of(buffer))) {
		*bytes = bytes_of(buffer);
		return true;
	}
	request->staging = malloc(length_of(buffer));
	*bytes = request->staging;
	return request->staging;
}

static inline int outcome(struct request *request, int err)
{
	if (likely(!err))
		return OMPI_SUCCESS;
	return request_abandon(request, mpi_error(err, request->envelope.rank));
}

static int start_recv(struct request *request)
{
	uint32_t peer = peer_of(request->envelope);
	void *bytes;
	int err;

	if (!find_room(request, &bytes))
		return request_abandon(request, MPI_ERR_NO_MEM);
	pml_lock();
	err = post(request->envelope, peer, bytes, length_of(request->buffer),
		   &request->op, request);
	pml_unlock();
	return outcome(request, err);
}

__attribute__((flatten)) int pml_irecv(void *base, size_t count,
				       ompi_datatype_t *type, int rank, int tag,
				       ompi_communicator_t *comm,
				       ompi_request_t **result)
{
	struct data buffer = { base, count, type };
	struct envelope from = { comm, rank, tag };
	struct request *request = request_new(from, buffer, true);

	if (unlikely(!request))
		return OMPI_ERR_OUT_OF_RESOURCE;
	return request_hand_out(request, start_recv(request), result);
}

int pml_irecv_init(void *base, size_t count, ompi_datatype_t *type, int rank,
		   int tag, ompi_communicator_t *comm, ompi_request_t **result)
{
	struct data buffer = { base, count, type };
	struct envelope from = { comm, rank, tag };

	return request_persist(request_new(from, buffer, true), start_recv,
			       result);
}

/* Needs no request of Open MPI's. pml_progress() passes over @op. */
static inline int receive_in_place(struct envelope from, struct data buffer,
				   ompi_status_public_t *status)
{
	const struct tgw_completion *done;
	struct waiter waiter = {};
	struct tgw_request op;
	int err;

	err = post(from, peer_of(from), bytes_of(buffer), length_of(buffer),
		   &op, NULL);
	if (unlikely(err))
		return mpi_error(err, from.rank);
	while ((err = tgw_test(pml.ep, &op)) == -EINPROGRESS)
		waiter_idle(&waiter);
	done = &op.completion;
	if (likely(!err || err == -EMSGSIZE))
		set_status(status, done->tag, done->data, done->received);
	return unlikely(err) ? mpi_error(err, from.rank) : OMPI_SUCCESS;
}

int pml_recv(void *base, size_t count, ompi_datatype_t *type, int rank, int tag,
	     ompi_communicator_t *comm, ompi_status_public_t *status)
{
	struct data buffer = { base, count, type };
	struct envelope from = { comm, rank, tag };
	ompi_request_t *request;
	int error;

	if (likely(is_contiguous(buffer) && !pml.threads))
		return receive_in_place(from, buffer, status);
	error = pml_irecv(base, count, type, rank, tag, comm, &request);
	return error ?: request_await(request, status);
}

static int start_claimed(struct request *request)
{
	void *bytes;
	int err;

	if (!find_room(request, &bytes))
		return request_abandon(request, MPI_ERR_NO_MEM);
	pml_lock();
	err = tgw_post_claimed(pml.ep, request->claim, bytes,
			       length_of(request->buffer), &request->op,
			       request);
	pml_unlock();
	return outcome(request, err);
}

int pml_imrecv(void *base, size_t count, ompi_datatype_t *type,
	       ompi_message_t **message, ompi_request_t **result)
{
	struct request *request = (*message)->req_ptr;

	ompi_message_return(*message);
	*message = MPI_MESSAGE_NULL;
	request_set_buffer(request, (struct data){ base, count, type });
	return request_hand_out(request, start_claimed(request), result);
}

int pml_mrecv(void *base, size_t count, ompi_datatype_t *type,
	      ompi_message_t **message, ompi_status_public_t *status)
{
	ompi_request_t *request;
	int error = pml_imrecv(base, count, type, message, &request);

	return error ?: request_await(request, status);
}
