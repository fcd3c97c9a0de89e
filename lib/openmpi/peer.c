// SPDX-License-Identifier: MIT
/* From ranks to peers, and what to say when one cannot be reached. */
#include "pml.h"

#include <opal/mca/pmix/pmix.h>

#define ADDRESS_KEY "pml.tagwire.address"

int publish_address(void)
{
	struct tgw_address address;
	int error, err = tgw_address(pml.ep, &address);

	if (err)
		return OMPI_ERROR;
	OPAL_MODEX_SEND_STRING(error, OPAL_PMIX_GLOBAL, ADDRESS_KEY, &address,
			       sizeof(address));
	return error;
}

/* Returns NULL, or why not. */
static const char *add_proc(ompi_proc_t *proc, uint32_t *peer)
{
	void *address = NULL;
	size_t size = 0;
	int err;

	OPAL_MODEX_RECV_STRING(err, ADDRESS_KEY, &proc->super.proc_name,
			       &address, &size);
	if (err || size != sizeof(struct tgw_address)) {
		free(address);
		return "it has no address: all ranks need the same OMPI_MCA_pml";
	}
	pml_lock();
	err = tgw_peer_add(pml.ep, address, peer);
	pml_unlock();
	free(address);
	return err ? tgw_strerror(err) : NULL;
}

static void explain(int rank, const char *why)
{
	if (rank == MPI_ANY_SOURCE)
		opal_output(0, "tagwire: a receive failed: %s", why);
	else
		opal_output(0,
			    "tagwire: a message to or from rank %d failed: %s",
			    rank, why);
}

/* Threads that race here get the same number. */
uint32_t add_peer(ompi_communicator_t *comm, int rank)
{
	ompi_proc_t *proc = ompi_comm_peer_lookup(comm, rank);
	void **slot = &proc->proc_endpoints[PEER_SLOT];
	const char *failure;
	uint32_t peer;

	if (*slot)
		return (uintptr_t)*slot - 1;
	failure = add_proc(proc, &peer);
	if (failure) {
		explain(rank, failure);
		return NO_PEER;
	}
	*slot = (void *)((uintptr_t)peer + 1);
	return peer;
}

int mpi_error(int err, int rank)
{
	static int last;

	if (err == -EMSGSIZE)
		return MPI_ERR_TRUNCATE;
	/* add_peer() has explained the first. One death fails many requests. */
	if (err != -EBADSLT &&
	    __atomic_exchange_n(&last, err, __ATOMIC_RELAXED) != err)
		explain(rank, tgw_strerror(err));
	return err == -EFAULT ? MPI_ERR_BUFFER : MPI_ERR_OTHER;
}
