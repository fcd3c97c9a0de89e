// SPDX-License-Identifier: MIT
/* The life of a request: restarting, cancelling, completing and freeing it. */
#include "request.h"

#include <ompi/mca/pml/base/pml_base_bsend.h>

#define REQUESTS_PER_BATCH 64
#define REQUEST_ALIGNMENT 64

opal_free_list_t spare_requests;

static void free_staging(struct request *request)
{
	if (request->attached)
		mca_pml_base_bsend_request_free(request->staging);
	else
		free(request->staging);
	request->staging = NULL;
	request->attached = false;
}

int request_abandon(struct request *request, int error)
{
	free_staging(request);
	request_put(request);
	return error;
}

static void set_error(struct request *request, int error)
{
	request->ompi.req_status.MPI_ERROR = error;
	__atomic_store_n(&pml.has_failures, true, __ATOMIC_RELAXED);
}

static void note_failure(struct request *request, int err)
{
	ompi_status_public_t *status = &request->ompi.req_status;

	if (err != -EMSGSIZE) {
		status->MPI_SOURCE = request->envelope.rank;
		status->MPI_TAG = request->envelope.tag;
	}
	if (err == -ECANCELED)
		status->_cancelled = true;
	else
		set_error(request, mpi_error(err, request->envelope.rank));
}

void request_settle(struct request *request)
{
	const struct tgw_completion *done = &request->op.completion;

	if (done->status)
		note_failure(request, done->status);
	if (request->staging && request->receives)
		buffer_unpack(request->buffer, request->staging,
			      done->received);
	free_staging(request);
}

int request_await(ompi_request_t *request, ompi_status_public_t *status)
{
	int error = ompi_request_wait(&request, status);

	/* Open MPI leaves a failed one for an error handler to look at. */
	if (request != MPI_REQUEST_NULL)
		ompi_request_free(&request);
	return error;
}

int request_persist(struct request *request, int (*start)(struct request *),
		    ompi_request_t **result)
{
	if (!request)
		return OMPI_ERR_OUT_OF_RESOURCE;
	OMPI_REQUEST_INIT(&request->ompi, true);
	request->ompi.req_status = ompi_status_empty;
	request->references = 1;
	request->start = start;
	*result = &request->ompi;
	return OMPI_SUCCESS;
}

/* Open MPI calls no error handler for a failed start, so the wait reports it. */
static void restart(struct request *request)
{
	int error;

	OPAL_THREAD_ADD_FETCH32(&request->references, 1);
	request->ompi.req_complete = REQUEST_PENDING;
	request->ompi.req_state = OMPI_REQUEST_ACTIVE;
	request->ompi.req_status.MPI_ERROR = MPI_SUCCESS;
	error = request->start(request);
	if (!error)
		return;
	request->ompi.req_status = ompi_status_empty;
	set_error(request, error);
	ompi_request_complete(&request->ompi, true);
}

int pml_start(size_t count, ompi_request_t **requests)
{
	for (size_t i = 0; i < count; i++)
		if (requests[i] && requests[i]->req_type == OMPI_REQUEST_PML)
			restart(request_of(requests[i]));
	return OMPI_SUCCESS;
}

static int request_free(ompi_request_t **handle)
{
	request_put(request_of(*handle));
	*handle = MPI_REQUEST_NULL;
	return OMPI_SUCCESS;
}

/* A send is never cancelled, nor a receive that has matched: they complete. */
static int request_cancel(ompi_request_t *ompi, int flag)
{
	struct request *request = request_of(ompi);

	pml_lock();
	if (request->receives && !REQUEST_COMPLETE(ompi))
		tgw_cancel(pml.ep, &request->op);
	pml_unlock();
	return OMPI_SUCCESS;
}

static void construct(opal_object_t *object)
{
	struct request *request = (void *)object;

	request->ompi.req_type = OMPI_REQUEST_PML;
	request->ompi.req_start = pml_start;
	request->ompi.req_free = request_free;
	request->ompi.req_cancel = request_cancel;
	request->staging = NULL;
	request->attached = false;
}

/* OBJ_CLASS_INSTANCE() would need a typedef. */
static opal_class_t request_class = {
	.cls_name = "tagwire request",
	.cls_parent = OBJ_CLASS(ompi_request_t),
	.cls_construct = construct,
	.cls_sizeof = sizeof(struct request),
};

int requests_open(void)
{
	OBJ_CONSTRUCT(&spare_requests, opal_free_list_t);
	return opal_free_list_init(&spare_requests, sizeof(struct request),
				   REQUEST_ALIGNMENT, &request_class, 0, 0, 0,
				   -1, REQUESTS_PER_BATCH, NULL, 0, NULL, NULL,
				   NULL);
}

void requests_close(void)
{
	OBJ_DESTRUCT(&spare_requests);
}
