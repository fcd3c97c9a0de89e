// SPDX-License-Identifier: MIT
/* Where a chain of waits ends with nothing else to blame. */
#include "text.h"
#include "why.h"

static bool is_open(const struct edge *edge)
{
	const struct vertex *waiter = edge->wait->owner;

	return edge->binding && !edge->wait->explained && waiter->reached &&
	       is_stuck(waiter);
}

static bool is_awaited(const struct vertex *vertex)
{
	for_each_edge_to(edge, vertex)
		if (is_open(edge))
			return true;
	return false;
}

static void add_waiters(struct finding *finding, const struct vertex *vertex)
{
	for_each_edge_to(edge, vertex)
		if (is_open(edge))
			add_detail(finding, wait_sentence(edge->wait));
}

static void report_awaited(struct inquiry *inquiry, struct vertex *vertex)
{
	const struct process *process = vertex->process;
	struct finding *finding = add_finding(
		inquiry, CAUSE_AWAITED,
		text("%s keeps others waiting, and is not waiting for them",
		     process->full_name));

	blame(finding, vertex);
	add_detail(finding, text("%s %s.", process->name, activity(vertex)));
	add_waiters(finding, vertex);
	advise(finding, "It may only be slow. See where it is with %s.",
	       run_for(inquiry, process, "gdb -batch -ex bt -p"));
}

static struct finding *unseen_on_host_of(const struct inquiry *inquiry,
					 const struct process *process)
{
	for_each_in(finding, inquiry->findings)
		if (finding->cause == CAUSE_UNSEEN &&
		    finding->culprits[0]->process->endpoints->incarnation ==
			    process->endpoints->incarnation)
			return finding;
	return NULL;
}

static void report_unseen(struct inquiry *inquiry, struct vertex *vertex)
{
	const struct process *process = vertex->process;
	struct finding *finding =
		unseen_on_host_of(inquiry, process) ?:
			add_finding(inquiry, CAUSE_UNSEEN, NULL);

	blame(finding, vertex);
	add_waiters(finding, vertex);
	if (process->host) {
		finding->summary =
			text("the trail ends at a process on %s that is not in view",
			     process->host->name);
		advise(finding,
		       "It has just ended, is another user's, or was left out of the dump. Look again as root, at the whole host.");
	} else {
		finding->summary = text("the trail leads to another host, %s",
					process->address);
		advise(finding,
		       "Run `tagwire dump >HOST.json` on each host of the job, and then `tagwire why --from *.json`.");
	}
}

static bool has_peers(const struct wait *wait)
{
	for_each_of(peer, wait->endpoint->peers, wait->endpoint->peer_count)
		if (peer->endpoint->process != wait->owner->process)
			return true;
	return false;
}

static void report_no_sender(struct inquiry *inquiry, const struct wait *wait)
{
	struct finding *finding =
		add_finding(inquiry, CAUSE_NO_SENDER,
			    text("nobody has talked to %s yet",
				 wait->owner->process->full_name));

	blame(finding, wait->owner);
	add_detail(finding, wait_sentence(wait));
	advise(finding,
	       "Check that its senders have started, and have its address, its job key and its user.");
}

/* NULL for a wait that is only the consequence of another. */
static const char *stall_advice(const struct wait *wait)
{
	switch (wait->reason) {
	case TGW_WAIT_COUNTER:
		return "The counter is below the threshold. Check what should raise it.";
	case TGW_WAIT_SUBMIT:
		return "A post with TGW_MORE waits for one without it, or for a poll.";
	case TGW_WAIT_WIRE_UP:
		return "See `tagwire links`, and `tagwire doctor` on both hosts.";
	case TGW_WAIT_CREDIT:
	case TGW_WAIT_ANSWER:
	case TGW_WAIT_TRANSFER:
		return "It may only be large. See `tagwire links`, and the peer's host.";
	default:
		return NULL;
	}
}

static bool peer_is_faulting(const struct inquiry *inquiry,
			     const struct wait *wait)
{
	return find_finding(inquiry, CAUSE_PAGE_FAULT,
			    vertex_of(inquiry, wait->entry->peer));
}

static void check_stalled(struct inquiry *inquiry, struct vertex *vertex)
{
	for_each_in(wait, vertex->waits) {
		struct finding *finding;

		if (wait->explained || !stall_advice(wait) ||
		    peer_is_faulting(inquiry, wait))
			continue;
		finding =
			add_finding(inquiry, CAUSE_STALLED,
				    text("an operation of %s is not getting on",
					 vertex->process->full_name));
		blame(finding, vertex);
		add_detail(finding, wait_sentence(wait));
		finding->advice = stall_advice(wait);
		return;
	}
}

/* For all the graph can tell, it is free to send or to receive. */
static bool is_a_root(const struct vertex *vertex)
{
	return !is_stuck(vertex) && !is_halted(vertex->process) &&
	       vertex->process->state != PROCESS_GONE;
}

void find_awaited(struct inquiry *inquiry)
{
	for_each_of(at, inquiry->reached, inquiry->reached_count) {
		struct vertex *vertex = *at;
		const struct wait *wait = vertex->waits;

		if (vertex->process->unseen && is_awaited(vertex))
			report_unseen(inquiry, vertex);
		else if (is_a_root(vertex) && is_awaited(vertex))
			report_awaited(inquiry, vertex);
		if (!vertex->process->moving)
			check_stalled(inquiry, vertex);
		if (is_stuck(vertex) && wait->reason == TGW_WAIT_MESSAGE &&
		    !wait->entry->peer && !has_peers(wait))
			report_no_sender(inquiry, wait);
	}
}
