// SPDX-License-Identifier: MIT
/* Waits that cannot end because a link, a peer or a page is not there. */
#include <errno.h>
#include <string.h>
#include <tagwire.h>

#include "text.h"
#include "why.h"

/* A healthy host answers far sooner. */
#define SILENCE_MS 1000

/* A peer without a dump is blamed through the process that waits for it. */
static struct vertex *culprit_of(const struct inquiry *inquiry,
				 const struct wait *wait,
				 const struct peer *peer)
{
	return vertex_of(inquiry, peer) ?: wait->owner;
}

static void explain(struct finding *finding, struct wait *wait)
{
	add_detail(finding, wait_sentence(wait));
	wait->explained = true;
}

static bool is_network_error(int error)
{
	return error == EHOSTDOWN || error == EHOSTUNREACH ||
	       error == ENETUNREACH;
}

/* NULL if there is none. */
static const char *link_trouble(const struct host *host,
				const struct peer *peer)
{
	const struct link *link = link_to(host, peer->incarnation);

	if (is_network_error(peer->error))
		return peer->error == EHOSTDOWN ?
			       "was lost when that host stopped answering" :
		       peer->error == ENETUNREACH ? "has no rail" :
						    "could not be made";
	if (!link || peer->state == TGW_PEER_DEAD)
		return NULL;
	if (link->state == TGW_LINK_STATUS_CONNECTING)
		return "has not come up";
	if (link->state == TGW_LINK_STATUS_RECONNECTING)
		return "is down, and is trying to reconnect";
	if (link->silence_ms >= SILENCE_MS)
		return text("has been silent for %s",
			    duration_text(link->silence_ms * NS_PER_MS));
	return NULL;
}

static struct finding *finding_called(struct inquiry *inquiry, enum cause cause,
				      const char *summary)
{
	for_each_in(finding, inquiry->findings)
		if (finding->cause == cause &&
		    !strcmp(finding->summary, summary))
			return finding;
	return add_finding(inquiry, cause, summary);
}

static bool check_link(struct inquiry *inquiry, struct wait *wait,
		       const struct peer *peer)
{
	const struct host *host = wait->owner->process->host,
			  *other = peer->endpoint->process->host;
	const char *trouble = link_trouble(host, peer),
		   *address = peer->address;
	struct finding *finding;

	if (!trouble)
		return false;
	if (!address || !*address)
		address = "HOST";
	finding = finding_called(inquiry, CAUSE_LINK_DOWN,
				 text("the link from %s to %s %s", host->name,
				      other ? other->name : address, trouble));
	blame(finding, culprit_of(inquiry, wait, peer));
	if (!wait->explained)
		explain(finding, wait);
	advise(finding,
	       "Run `tagwire ping --mtu %s` on %s, and `tagwire doctor` on both hosts.",
	       address, host->name);
	return true;
}

static bool is_gone(const struct peer *peer)
{
	return peer->state == TGW_PEER_DEAD || peer->error ||
	       peer->endpoint->process->state == PROCESS_GONE ||
	       peer->endpoint->flags & TGW_ENDPOINT_CLOSED;
}

static const char *fate(const struct peer *peer)
{
	const struct process *process = peer->endpoint->process;

	if (peer->error && peer->error != ECONNRESET)
		return text("%s cannot be talked to: %s", process->full_name,
			    tgw_strerror(peer->error));
	if (!process->unseen && process->state != PROCESS_GONE)
		return text("%s has closed its endpoint", process->full_name);
	return text("%s is gone", process->full_name);
}

static void check_peer(struct inquiry *inquiry, struct wait *wait,
		       const struct peer *peer)
{
	struct finding *finding;

	if (check_link(inquiry, wait, peer) || !is_gone(peer))
		return;
	finding = finding_called(inquiry, CAUSE_GONE, fate(peer));
	blame(finding, culprit_of(inquiry, wait, peer));
	explain(finding, wait);
	if (wait->entry->peer)
		advise(finding,
		       "Find out from its output, or from `dmesg`, why it ended.");
	else
		advise(finding,
		       "A receive from any source does not fail when a peer ends. If that one was to send, find out from its output, or from `dmesg`, why it did not.");
}

static void check_peers(struct inquiry *inquiry, struct wait *wait)
{
	const struct endpoint *endpoint = wait->endpoint;

	if (wait->entry->peer) {
		check_peer(inquiry, wait, wait->entry->peer);
	} else if (wait->reason == TGW_WAIT_MESSAGE && is_stuck(wait->owner)) {
		for_each_of(peer, endpoint->peers, endpoint->peer_count)
			check_peer(inquiry, wait, peer);
		/* The other peers may still be the ones that matter. */
		wait->explained = false;
	}
}

static void check_fault(struct inquiry *inquiry, struct wait *wait)
{
	const struct process *process = wait->owner->process;
	struct finding *finding;

	if (wait->reason != TGW_WAIT_FAULT)
		return;
	finding = finding_called(inquiry, CAUSE_PAGE_FAULT,
				 text("a page of %s is not coming in",
				      process->full_name));
	blame(finding, wait->owner);
	explain(finding, wait);
	advise(finding,
	       "Look for swap, a hung file system or a userfaultfd behind the buffer; %s lists its mappings.",
	       run_for(inquiry, process, "pmap"));
}

static const char *how_to_resume(const struct inquiry *inquiry,
				 const struct process *process)
{
	if (process->state == PROCESS_TRACED)
		return "Let it continue in the debugger, or detach that.";
	if (process->state == PROCESS_FROZEN)
		return text("Resume the job, or thaw the cgroup %s.",
			    process->cgroup);
	return text("Let it go on with %s.",
		    run_for(inquiry, process, "kill -CONT"));
}

/* Its kernel goes on, so only what needs the process itself is held up. */
static void check_halted(struct inquiry *inquiry, struct vertex *vertex)
{
	const struct process *process = vertex->process;
	bool matters = process->selected;
	struct finding *finding;

	for_each_edge_to(edge, vertex)
		matters |= edge->binding && edge->wait->owner->reached;
	if (!is_halted(process) || !matters)
		return;
	finding = add_finding(inquiry, CAUSE_STOPPED,
			      text("%s %s", process->full_name,
				   activity(vertex)));
	blame(finding, vertex);
	for_each_edge_to(edge, vertex)
		if (edge->binding && edge->wait->owner->reached)
			add_detail(finding, wait_sentence(edge->wait));
	finding->advice = how_to_resume(inquiry, process);
}

void find_broken_paths(struct inquiry *inquiry)
{
	for_each_of(at, inquiry->reached, inquiry->reached_count) {
		struct vertex *vertex = *at;

		check_halted(inquiry, vertex);
		for_each_in(wait, vertex->waits) {
			if (wait->strength != vertex->waits->strength)
				break;
			check_fault(inquiry, wait);
			if (!wait->explained)
				check_peers(inquiry, wait);
		}
	}
}
