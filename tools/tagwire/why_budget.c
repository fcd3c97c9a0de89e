// SPDX-License-Identifier: MIT
/* Sends that are held back, because their receiver holds all that it may. */
#include <inttypes.h>

#include "text.h"
#include "why.h"

/* A longer send always waits for its receive. */
static uint64_t buffered_max(const struct peer *peer)
{
	return peer->flags & TGW_PAIR_LOCAL ? 16384 : 32768;
}

static bool keeps_its_data(const struct wait *wait)
{
	const struct queue_entry *entry = wait->entry;

	return wait->reason == TGW_WAIT_RECEIVE &&
	       entry->opcode == TGW_OP_SEND &&
	       entry->peer->flags & TGW_PAIR_DRY &&
	       entry->length <= buffered_max(entry->peer) &&
	       !(entry->flags & TGW_ENTRY_SYNC);
}

static const struct queue_entry *oldest_message(const struct endpoint *endpoint)
{
	const struct queue_entry *oldest = NULL;

	for_each_of(entry, endpoint->entries, endpoint->entry_count)
		if (is_receivable(entry) &&
		    (!oldest || entry->age_ms > oldest->age_ms))
			oldest = entry;
	return oldest;
}

static void describe_contents(struct finding *finding,
			      const struct endpoint *full)
{
	const struct queue_entry *oldest = oldest_message(full);
	const struct peer *most = NULL;

	for_each_of(peer, full->peers, full->peer_count)
		if (peer->held_messages > (most ? most->held_messages : 0))
			most = peer;
	if (most && most->held_messages >= full->held_messages)
		add_detail(finding, text("all of them are from %s.",
					 most->endpoint->process->name));
	else if (most)
		add_detail(finding,
			   text("%s sent the most, %" PRIu64 " of them.",
				most->endpoint->process->name,
				most->held_messages));
	if (oldest)
		add_detail(finding,
			   text("the oldest, %s, has been there for %s.",
				tag_text(full, oldest), age_text(oldest)));
}

static void describe_budget(struct finding *finding,
			    const struct endpoint *full, bool for_data)
{
	const char *name = full->process->name;

	if (for_data)
		add_detail(finding,
			   text("%s holds %s of unexpected data, and its budget is %s.",
				name, size_text(full->held_bytes),
				size_text(full->budget_bytes)));
	else
		add_detail(finding,
			   text("%s holds %s, and its budget is %" PRIu64 ".",
				name,
				counted(full->held_messages,
					"unexpected message"),
				full->budget_messages));
	describe_contents(finding, full);
	if (full->flags & TGW_ENDPOINT_SHORT_OF_MEMORY)
		advise(finding,
		       "Its cgroup ran out of memory, which lowered the budget. Give %s more, or have it receive those messages sooner.",
		       full->process->cgroup);
	else
		advise(finding,
		       "Have %s receive those messages sooner, or raise %s in its struct tgw_options.",
		       name, for_data ? "held_bytes" : "held_messages");
}

static struct finding *start_finding(struct inquiry *inquiry,
				     const struct edge *edge)
{
	const struct endpoint *full = edge->wait->entry->peer->endpoint;
	const struct process *process = full->process;
	bool handlers = edge->wait->entry->opcode == TGW_OP_ACTIVE;
	struct finding *finding = add_finding(
		inquiry, CAUSE_BUDGET,
		text(handlers ?
			     "%s is behind with its active messages, so senders are held back" :
			     "the budget of %s for unexpected messages is full, so senders are held back",
		     process->full_name));

	blame(finding, edge->to);
	if (handlers)
		advise(finding,
		       "Handlers run only while it polls or waits. Have it do so sooner.");
	else if (process->unseen)
		advise(finding,
		       "Run `tagwire queues` on its host, to see what it has not received.");
	else
		describe_budget(finding, full,
				edge->wait->reason != TGW_WAIT_CREDIT);
	if (!process->unseen && !is_stuck(edge->to))
		add_detail(finding,
			   text("%s %s.", process->name, activity(edge->to)));
	return finding;
}

static void check_edge(struct inquiry *inquiry, const struct edge *edge)
{
	struct wait *wait = edge->wait;
	struct finding *finding;

	if (!edge->binding || wait->explained || !wait->entry->peer ||
	    (wait->reason != TGW_WAIT_CREDIT && !keeps_its_data(wait)))
		return;
	finding = find_finding(inquiry, CAUSE_BUDGET, edge->to) ?:
			  start_finding(inquiry, edge);
	add_detail(finding, wait_sentence(wait));
	wait->explained = true;
}

void find_full_budgets(struct inquiry *inquiry)
{
	for_each_of(vertex, inquiry->reached, inquiry->reached_count)
		for_each_in(edge, (*vertex)->out)
			check_edge(inquiry, edge);
}
