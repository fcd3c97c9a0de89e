// SPDX-License-Identifier: MIT
/* Probes. A matched one makes the request that will receive its message. */
#include "request.h"

/* A program may wait by probing, so a miss lets all else make progress. */
static int look(struct envelope from, unsigned int flags, int *found,
		struct tgw_message *seen, ompi_status_public_t *status)
{
	uint32_t peer = peer_of(from);
	int err;

	pml_lock();
	err = tgw_probe(pml.ep, peer, tag_of(from), mask_of(from), flags, 0,
			seen);
	pml_unlock();
	*found = !err;
	if (!err)
		set_status(status, seen->tag, seen->data, seen->length);
	else if (err == -ENOMSG)
		opal_progress();
	else
		return mpi_error(err, from.rank);
	return OMPI_SUCCESS;
}

int pml_iprobe(int rank, int tag, ompi_communicator_t *comm, int *found,
	       ompi_status_public_t *status)
{
	struct envelope from = { comm, rank, tag };
	struct tgw_message seen;

	return look(from, 0, found, &seen, status);
}

int pml_probe(int rank, int tag, ompi_communicator_t *comm,
	      ompi_status_public_t *status)
{
	int error, found;

	do
		error = pml_iprobe(rank, tag, comm, &found, status);
	while (!error && !found);
	return error;
}

static int wrap(ompi_communicator_t *comm, const struct tgw_message *seen,
		ompi_message_t **result)
{
	struct envelope from = { comm, (int)seen->data, (int)seen->tag.low };
	struct data none = { NULL, 0, MPI_BYTE };
	ompi_message_t *message = ompi_message_alloc();
	struct request *request;

	if (!message)
		return OMPI_ERR_OUT_OF_RESOURCE;
	request = request_new(from, none, true);
	if (!request) {
		ompi_message_return(message);
		return OMPI_ERR_OUT_OF_RESOURCE;
	}
	request->claim = seen->claim;
	message->comm = comm;
	message->req_ptr = request;
	message->peer = from.rank;
	message->count = seen->length;
	*result = message;
	return OMPI_SUCCESS;
}

int pml_improbe(int rank, int tag, ompi_communicator_t *comm, int *found,
		ompi_message_t **message, ompi_status_public_t *status)
{
	struct envelope from = { comm, rank, tag };
	struct tgw_message seen;
	int error = look(from, TGW_CLAIM, found, &seen, status);

	*message = MPI_MESSAGE_NULL;
	return *found ? wrap(comm, &seen, message) : error;
}

int pml_mprobe(int rank, int tag, ompi_communicator_t *comm,
	       ompi_message_t **message, ompi_status_public_t *status)
{
	int error, found;

	do
		error = pml_improbe(rank, tag, comm, &found, message, status);
	while (!error && !found);
	return error;
}
