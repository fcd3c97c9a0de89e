/* SPDX-License-Identifier: MIT */
/* What an MPI_Request of ours points to. */
#ifndef REQUEST_H
#define REQUEST_H

#include "pml.h"

#pragma GCC visibility push(hidden)

/*
 * The program holds a reference until it frees the request, and @op holds one
 * while it is in flight. The request holds its communicator, whose number must
 * not be reused meanwhile, and its datatype.
 */
struct request {
	ompi_request_t ompi;
	int32_t references;
	bool receives;
	bool attached; /* @staging is in the buffer of MPI_Buffer_attach() */
	mca_pml_base_send_mode_t mode;
	struct envelope envelope;
	struct data buffer;
	void *staging; /* the packed bytes while @op needs them, or NULL */
	int (*start)(struct request *request); /* if it is persistent */
	uint64_t claim; /* from a matched probe */
	struct tgw_request op;
};

extern opal_free_list_t spare_requests;

int requests_open(void);
void requests_close(void);
/* The part of request_finish() for a failure or for packed data. */
void request_settle(struct request *request);
/* Drops the reference of an @op that was not posted, and returns @error. */
int request_abandon(struct request *request, int error);
/* Waits for a request that the program never sees, and frees it. */
int request_await(ompi_request_t *request, ompi_status_public_t *status);
int pml_start(size_t count, ompi_request_t **requests);

static inline struct request *request_of(ompi_request_t *ompi)
{
	return (struct request *)ompi;
}

static inline void request_set_buffer(struct request *request,
				      struct data buffer)
{
	request->buffer = buffer;
	OMPI_DATATYPE_RETAIN(buffer.type);
}

/* An active one with both references, or NULL. */
static inline struct request *request_new(struct envelope envelope,
					  struct data buffer, bool receives)
{
	struct request *request = (void *)opal_free_list_get(&spare_requests);

	if (unlikely(!request))
		return NULL;
	OMPI_REQUEST_INIT(&request->ompi, false);
	request->ompi.req_state = OMPI_REQUEST_ACTIVE;
	request->ompi.req_status.MPI_ERROR = MPI_SUCCESS;
	request->ompi.req_mpi_object.comm = envelope.comm;
	OBJ_RETAIN(envelope.comm);
	request->references = 2;
	request->receives = receives;
	request->envelope = envelope;
	request_set_buffer(request, buffer);
	return request;
}

static inline void request_put(struct request *request)
{
	if (OPAL_THREAD_ADD_FETCH32(&request->references, -1))
		return;
	OMPI_DATATYPE_RELEASE(request->buffer.type);
	OBJ_RELEASE(request->envelope.comm);
	OMPI_REQUEST_FINI(&request->ompi);
	opal_free_list_return(&spare_requests, &request->ompi.super);
}

/* @op, whose context is the request, has been reported. */
static inline void request_finish(struct request *request)
{
	const struct tgw_completion *done = &request->op.completion;
	ompi_status_public_t *status = &request->ompi.req_status;

	set_status(status, done->tag, done->data, done->received);
	status->MPI_ERROR = MPI_SUCCESS;
	if (unlikely(done->status || request->staging))
		request_settle(request);
	/* Its callback may free it, or start it again. */
	ompi_request_complete(&request->ompi, true);
	request_put(request);
}

/* Gives the caller a new @request whose start has returned @error. */
static inline int request_hand_out(struct request *request, int error,
				   ompi_request_t **result)
{
	if (unlikely(error))
		request_put(request);
	else
		*result = &request->ompi;
	return error;
}

/*
 * Gives the caller a new @request for MPI_Start() to call @start on. That returns
 * an error, or sees to it that the request completes. Either way it disposes of
 * @op's reference.
 */
int request_persist(struct request *request, int (*start)(struct request *),
		    ompi_request_t **result);

#pragma GCC visibility pop

#endif /* REQUEST_H */
