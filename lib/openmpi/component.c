// SPDX-License-Identifier: MIT
/* What Open MPI loads: opening and closing the endpoint, and the entry points. */
#include "request.h"

#include <ompi/mca/pml/base/base.h>

#define NAME "tagwire"
/* It runs only where OMPI_MCA_pml names it, and so has no rivals. */
#define PRIORITY 100

struct pml pml = { .lock = OPAL_MUTEX_STATIC_INIT };

/* Peers are added at their first use. */
static int add_procs(ompi_proc_t **procs, size_t count)
{
	return mca_pml_base_pml_check_selected(NAME, procs, count);
}

static int del_procs(ompi_proc_t **procs, size_t count)
{
	for (size_t i = 0; i < count; i++)
		procs[i]->proc_endpoints[PEER_SLOT] = NULL;
	return OMPI_SUCCESS;
}

static int enable(bool on)
{
	return OMPI_SUCCESS;
}

/* A communicator is only a number in the tag. */
static int ignore_comm(ompi_communicator_t *comm)
{
	return OMPI_SUCCESS;
}

/* "tagwire queues" does this, from outside. */
static int dump(ompi_communicator_t *comm, int verbose)
{
	return OMPI_ERR_NOT_SUPPORTED;
}

static mca_pml_base_module_t module = {
	.pml_add_procs = add_procs,
	.pml_del_procs = del_procs,
	.pml_enable = enable,
	.pml_add_comm = ignore_comm,
	.pml_del_comm = ignore_comm,
	.pml_irecv_init = pml_irecv_init,
	.pml_irecv = pml_irecv,
	.pml_recv = pml_recv,
	.pml_isend_init = pml_isend_init,
	.pml_isend = pml_isend,
	.pml_send = pml_send,
	.pml_iprobe = pml_iprobe,
	.pml_probe = pml_probe,
	.pml_start = pml_start,
	.pml_improbe = pml_improbe,
	.pml_mprobe = pml_mprobe,
	.pml_imrecv = pml_imrecv,
	.pml_mrecv = pml_mrecv,
	.pml_dump = dump,
	.pml_max_contextid = COMMUNICATOR_MAX,
	.pml_max_tag = INT32_MAX,
};

/*
 * All ranks have met in MPI_Finalize() by now, and the module still delivers
 * what it has accepted. It lets go of the requests before they are freed.
 */
static int finalize(void)
{
	if (!pml.ep)
		return OMPI_SUCCESS;
	waits_close();
	tgw_close(pml.ep);
	pml.ep = NULL;
	requests_close();
	return OMPI_SUCCESS;
}

static mca_pml_base_module_t *init(int *priority, bool progress_threads,
				   bool mpi_threads)
{
	int err = tgw_open(NULL, &pml.ep), error;

	if (err) {
		opal_output(0, "tagwire: %s", tgw_strerror(err));
		return NULL;
	}
	pml.threads = progress_threads || mpi_threads;
	/* Both can be closed after a failure. */
	error = requests_open();
	if (waits_open() || error || publish_address()) {
		finalize();
		return NULL;
	}
	*priority = PRIORITY;
	return &module;
}

__attribute__((visibility("default")))
mca_pml_base_component_t mca_pml_tagwire_component = {
	.pmlm_version = {
		MCA_PML_BASE_VERSION_2_0_0,
		.mca_component_name = NAME,
		.mca_component_major_version = TAGWIRE_MAJOR,
		.mca_component_minor_version = TAGWIRE_MINOR,
	},
	.pmlm_init = init,
	.pmlm_finalize = finalize,
};
