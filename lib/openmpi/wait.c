// SPDX-License-Identifier: MIT
/*
 * Progress and waiting. Open MPI waits by calling opal_progress() in a loop. A
 * rank with one thread that waits for a request of ours instead polls only the
 * endpoint, lets the other components run now and then, and in the end sleeps.
 */
#include "request.h"

#include <sched.h>

#define POLLS_PER_PAUSE 256
/* With more ranks than CPUs, a wait yields this often before it sleeps. */
#define YIELDS_MAX 64
#define YIELDS_PER_PROGRESS 16
/* Nothing wakes us for another component, so sleeps start short and double. */
#define NAP_NS 10000000ULL
#define NAP_DOUBLINGS 6

static ompi_request_fns_t their_functions;

__attribute__((flatten)) int pml_progress(void)
{
	const struct tgw_completion *done;
	struct request *request;
	int finished = 0;

	pml_lock();
	tgw_poll(pml.ep, NULL, 0);
	while ((done = tgw_oldest(pml.ep))) {
		request = done->context;
		tgw_consume(pml.ep);
		pml.completions++;
		finished++;
		/* An event, or a receive whose caller tests it. */
		if (!request)
			continue;
		pml_unlock();
		request_finish(request);
		pml_lock();
	}
	pml_unlock();
	return finished;
}

/* For the loops that we have no part in, such as one around MPI_Test(). */
static int progress_for_others(void)
{
	int finished = pml_progress();
	bool yield;

	if (opal_progress_yield_when_idle)
		return finished;
	pml_lock();
	yield = tgw_idler_note(&pml.idler, finished);
	pml_unlock();
	if (yield)
		sched_yield();
	return finished;
}

static void nap(struct waiter *waiter)
{
	uint64_t deadline = tgw_deadline(NAP_NS << waiter->naps);

	if (tgw_wait_any(pml.ep, deadline) != -ETIMEDOUT)
		waiter->naps = 0;
	else if (waiter->naps < NAP_DOUBLINGS)
		waiter->naps++;
}

/* Does one thing, after which the caller looks again. */
void waiter_pause(struct waiter *waiter)
{
	bool crowded = opal_progress_yield_when_idle;

	pml.polls_left = crowded ? 1 : POLLS_PER_PAUSE;
	if (crowded && waiter->yields < YIELDS_MAX) {
		waiter->yields++;
		/* That yields too, unless it finds work. */
		if (++pml.yields % YIELDS_PER_PROGRESS)
			sched_yield();
		else
			opal_progress();
	} else if (waiter->others_ran &&
		   waiter->completions == pml.completions) {
		/* They have seen every completion, so none has work to do. */
		waiter->others_ran = false;
		nap(waiter);
	} else {
		waiter->others_ran = true;
		waiter->completions = pml.completions;
		opal_progress();
	}
}

static inline bool is_pending(const ompi_request_t *request)
{
	return !REQUEST_COMPLETE(request) &&
	       request->req_type == OMPI_REQUEST_PML;
}

static inline void poll_once(struct waiter *waiter)
{
	if (!pml_progress())
		waiter_idle(waiter);
}

/* Whether it has succeeded, and only needs freeing. The rest is Open MPI's. */
static inline bool is_plain(const ompi_request_t *request)
{
	return request == &ompi_request_empty ||
	       (request->req_type == OMPI_REQUEST_PML &&
		!request->req_persistent && !pml.has_failures);
}

static inline void retire(ompi_request_t **request)
{
	if (*request != &ompi_request_empty)
		request_put(request_of(*request));
	*request = MPI_REQUEST_NULL;
}

static int wait_one(ompi_request_t **request, ompi_status_public_t *status)
{
	struct waiter waiter = {};

	while (is_pending(*request))
		poll_once(&waiter);
	if (!is_plain(*request))
		return their_functions.req_wait(request, status);
	if (status != MPI_STATUS_IGNORE)
		OMPI_COPY_STATUS(status, (*request)->req_status, false);
	retire(request);
	return OMPI_SUCCESS;
}

/* A failure of any must end the wait. Open MPI's own loop sees to that. */
static int wait_all(size_t count, ompi_request_t **requests,
		    ompi_status_public_t *statuses)
{
	struct waiter waiter = {};
	bool plain = true;

	for (size_t i = 0; i < count; i++) {
		while (is_pending(requests[i]) && !pml.has_failures)
			poll_once(&waiter);
		plain &= is_plain(requests[i]);
	}
	if (!plain)
		return their_functions.req_wait_all(count, requests, statuses);
	for (size_t i = 0; i < count; i++) {
		if (statuses != MPI_STATUSES_IGNORE)
			statuses[i] = requests[i]->req_status;
		retire(&requests[i]);
	}
	return OMPI_SUCCESS;
}

int waits_open(void)
{
	pml.polls_left = 1;
	tgw_idler_init(&pml.idler);
	their_functions = ompi_request_functions;
	if (!pml.threads) {
		ompi_request_functions.req_wait = wait_one;
		ompi_request_functions.req_wait_all = wait_all;
	}
	return opal_progress_register(progress_for_others);
}

void waits_close(void)
{
	opal_progress_unregister(progress_for_others);
	ompi_request_functions = their_functions;
}
