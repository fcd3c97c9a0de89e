/* SPDX-License-Identifier: MIT */
/*
 * Open MPI's point-to-point layer (pml) on libtagwire. A rank has one endpoint.
 * A message's tag has its communicator and MPI tag, and its data the sender's
 * rank. The functions without a comment are those of Open MPI's pml.h.
 *
 * With MPI_THREAD_MULTIPLE, pml.lock covers the endpoint and the rest of pml.
 * Nothing is called back or waited for under it.
 */
#ifndef PML_H
#define PML_H

#include <ompi_config.h>

#include <ompi/communicator/communicator.h>
#include <ompi/datatype/ompi_datatype.h>
#include <ompi/mca/pml/pml.h>
#include <ompi/message/message.h>
#include <tagwire.h>

#include "../idler.h"

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

struct pml {
	struct tgw_endpoint *ep;
	unsigned int polls_left; /* until a waiter does something else */
	unsigned int completions; /* of requests; it wraps */
	unsigned int yields; /* likewise */
	bool threads; /* several may call at once */
	bool has_failures; /* some request has ended with an error */
	struct idler idler;
	opal_mutex_t lock;
};

#pragma GCC visibility push(hidden)

extern struct pml pml;

static inline void pml_lock(void)
{
	if (unlikely(pml.threads))
		opal_mutex_lock(&pml.lock);
}

static inline void pml_unlock(void)
{
	if (unlikely(pml.threads))
		opal_mutex_unlock(&pml.lock);
}

/* The layout of Open MPI's mtl/ofi, so that "tagwire why" reads both alike. */
#define COMMUNICATOR_SHIFT 34
#define COMMUNICATOR_MAX ((1U << (64 - COMMUNICATOR_SHIFT)) - 1)
/* Negative tags are Open MPI's own, and MPI_ANY_TAG does not match them. */
#define MASK_ANY_TAG (~(uint64_t)INT32_MAX)

/* Whom a message is for, or what a receive or a probe looks for. */
struct envelope {
	ompi_communicator_t *comm;
	int rank;
	int tag;
};

static inline struct tgw_tag tag_of(struct envelope envelope)
{
	uint32_t tag = envelope.tag == MPI_ANY_TAG ? 0 : envelope.tag;
	uint64_t communicator = envelope.comm->c_contextid;

	return tgw_tag64(communicator << COMMUNICATOR_SHIFT | tag);
}

static inline struct tgw_tag mask_of(struct envelope envelope)
{
	return tgw_mask64(envelope.tag == MPI_ANY_TAG ? MASK_ANY_TAG :
							UINT64_MAX);
}

/* Leaves MPI_ERROR alone, as the calls that take one status must. */
static inline void set_status(ompi_status_public_t *status, struct tgw_tag tag,
			      uint64_t data, size_t length)
{
	if (status == MPI_STATUS_IGNORE)
		return;
	status->MPI_SOURCE = (int)data;
	status->MPI_TAG = (int)tag.low;
	status->_ucount = length;
	status->_cancelled = false;
}

/* peer.c */

/* No peer has this number, so the library refuses what is posted to it. */
#define NO_PEER (TGW_PEER_ANY - 1)
#define PEER_SLOT OMPI_PROC_ENDPOINT_TAG_PML

int publish_address(void);
uint32_t add_peer(ompi_communicator_t *comm, int rank);
/* The MPI error for the library's @err, which it explains unless MPI can. */
int mpi_error(int err, int rank);

/* Adds the peer at its first use. Not under the lock. */
static inline uint32_t peer_of(struct envelope envelope)
{
	ompi_proc_t *proc;

	if (envelope.rank == MPI_ANY_SOURCE)
		return TGW_PEER_ANY;
	proc = envelope.comm->c_remote_group->grp_proc_pointers[envelope.rank];
	if (unlikely(ompi_proc_is_sentinel(proc) ||
		     !proc->proc_endpoints[PEER_SLOT]))
		return add_peer(envelope.comm, envelope.rank);
	return (uintptr_t)proc->proc_endpoints[PEER_SLOT] - 1;
}

/* buffer.c */

/* A buffer of the program, as MPI describes one. */
struct data {
	void *base;
	size_t count;
	ompi_datatype_t *type;
};

static inline size_t length_of(struct data buffer)
{
	return buffer.count * buffer.type->super.size;
}

static inline bool is_contiguous(struct data buffer)
{
	return opal_datatype_is_contiguous_memory_layout(&buffer.type->super,
							 buffer.count > 1 ? 2 :
									    1);
}

/* Only for a contiguous one. */
static inline void *bytes_of(struct data buffer)
{
	return (char *)buffer.base + buffer.type->super.true_lb;
}

void buffer_pack(struct data from, void *to);
void buffer_unpack(struct data to, void *from, size_t length);

/* send.c */

int pml_send(const void *base, size_t count, ompi_datatype_t *type, int rank,
	     int tag, mca_pml_base_send_mode_t mode, ompi_communicator_t *comm);
int pml_isend(const void *base, size_t count, ompi_datatype_t *type, int rank,
	      int tag, mca_pml_base_send_mode_t mode, ompi_communicator_t *comm,
	      ompi_request_t **result);
int pml_isend_init(const void *base, size_t count, ompi_datatype_t *type,
		   int rank, int tag, mca_pml_base_send_mode_t mode,
		   ompi_communicator_t *comm, ompi_request_t **result);

/* recv.c */

int pml_recv(void *base, size_t count, ompi_datatype_t *type, int rank, int tag,
	     ompi_communicator_t *comm, ompi_status_public_t *status);
int pml_irecv(void *base, size_t count, ompi_datatype_t *type, int rank,
	      int tag, ompi_communicator_t *comm, ompi_request_t **result);
int pml_irecv_init(void *base, size_t count, ompi_datatype_t *type, int rank,
		   int tag, ompi_communicator_t *comm, ompi_request_t **result);
int pml_mrecv(void *base, size_t count, ompi_datatype_t *type,
	      ompi_message_t **message, ompi_status_public_t *status);
int pml_imrecv(void *base, size_t count, ompi_datatype_t *type,
	       ompi_message_t **message, ompi_request_t **result);

/* probe.c */

int pml_probe(int rank, int tag, ompi_communicator_t *comm,
	      ompi_status_public_t *status);
int pml_iprobe(int rank, int tag, ompi_communicator_t *comm, int *found,
	       ompi_status_public_t *status);
int pml_mprobe(int rank, int tag, ompi_communicator_t *comm,
	       ompi_message_t **message, ompi_status_public_t *status);
int pml_improbe(int rank, int tag, ompi_communicator_t *comm, int *found,
		ompi_message_t **message, ompi_status_public_t *status);

/* wait.c */

/* The state of one wait, which starts as zeroes. */
struct waiter {
	unsigned int yields;
	unsigned int completions; /* when the other components last ran */
	bool others_ran;
	unsigned int naps;
};

int waits_open(void);
void waits_close(void);
/* Finishes the requests whose operations are over, and returns how many. */
int pml_progress(void);
void waiter_pause(struct waiter *waiter);

/* Follows each poll that left the caller waiting. Not with threads. */
static inline void waiter_idle(struct waiter *waiter)
{
	if (unlikely(!--pml.polls_left))
		waiter_pause(waiter);
}

#pragma GCC visibility pop

#endif /* PML_H */
