// SPDX-License-Identifier: MIT
/* Who waits for whom. */
#include <stdlib.h>

#include "why.h"

struct vertex *vertex_of(const struct inquiry *inquiry, const struct peer *peer)
{
	size_t index = peer ? peer->endpoint->process->index : SIZE_MAX;

	return index < inquiry->vertex_count ? &inquiry->vertices[index] : NULL;
}

bool tags_match(const struct queue_entry *receive,
		const struct queue_entry *message)
{
	return receive->kind == message->kind &&
	       !((receive->tag ^ message->tag) & receive->mask);
}

bool is_receivable(const struct queue_entry *entry)
{
	return entry->queue == TGW_QUEUE_UNEXPECTED && entry->peer &&
	       !(entry->flags & TGW_ENTRY_CLAIMED) &&
	       (entry->kind == TGW_CLASS_TAGGED ||
		entry->kind == TGW_CLASS_UNTAGGED);
}

bool is_halted(const struct process *process)
{
	return process->state == PROCESS_STOPPED ||
	       process->state == PROCESS_TRACED ||
	       process->state == PROCESS_FROZEN;
}

bool is_stuck(const struct vertex *vertex)
{
	const struct process *process = vertex->process;

	return vertex->waits && !vertex->inattentive && !vertex->fresh &&
	       !process->moving && !is_halted(process) &&
	       process->state != PROCESS_GONE;
}

/* In a lane, a message stays until its receiver looks. */
static bool has_arrived(const struct endpoint *endpoint,
			const struct queue_entry *receive)
{
	for_each_of(message, endpoint->entries, endpoint->entry_count)
		if (is_receivable(message) && tags_match(receive, message) &&
		    (!receive->peer || receive->peer == message->peer))
			return true;
	return false;
}

/* To its sender, a long message lacks a receive until all of it has moved. */
static bool is_being_received(const struct endpoint *endpoint,
			      const struct queue_entry *send)
{
	const struct endpoint *other = send->peer->endpoint;

	for_each_of(entry, other->entries, other->entry_count)
		if (entry->queue == TGW_QUEUE_UNFINISHED && entry->peer &&
		    entry->peer->endpoint == endpoint &&
		    entry->tag == send->tag &&
		    (entry->opcode == TGW_OP_RECV ||
		     entry->opcode == TGW_OP_RECV_CLAIMED ||
		     entry->opcode == TGW_OP_RECV_PART))
			return true;
	return false;
}

static enum tgw_wait_reason reason_of(const struct endpoint *endpoint,
				      const struct queue_entry *entry)
{
	struct mpi_tag mpi;

	if (entry->wait == TGW_WAIT_MESSAGE &&
	    decode_entry(endpoint, entry, &mpi) && mpi.acknowledgment)
		return TGW_WAIT_RECEIVE;
	if (entry->wait == TGW_WAIT_RECEIVE && entry->peer &&
	    is_being_received(endpoint, entry))
		return TGW_WAIT_TRANSFER;
	return entry->wait < 0 ? TGW_WAIT_ANSWER : entry->wait;
}

static bool is_a_wait(const struct endpoint *endpoint,
		      const struct queue_entry *entry)
{
	bool receives = entry->queue == TGW_QUEUE_POSTED ||
			entry->queue == TGW_QUEUE_PROBE;

	/* MPI libraries keep untagged receives posted for their own purposes. */
	if (receives && entry->kind == TGW_CLASS_UNTAGGED && !entry->peer)
		return endpoint->process->layout == TAGS_RAW;
	if (entry->flags & TGW_ENTRY_INTERNAL)
		return entry->wait == TGW_WAIT_FAULT ||
		       entry->opcode == TGW_OP_FLUSH;
	return receives || entry->queue == TGW_QUEUE_UNFINISHED;
}

static enum strength strength_of(const struct queue_entry *entry)
{
	if (entry->queue == TGW_QUEUE_PROBE)
		return WAIT_PROBE;
	return entry->queue == TGW_QUEUE_POSTED && !entry->peer ?
		       WAIT_ANY_SOURCE :
		       WAIT_DIRECTED;
}

static bool comes_before(const struct wait *a, const struct wait *b)
{
	return a->strength != b->strength ?
		       a->strength > b->strength :
		       a->entry->age_ms >= b->entry->age_ms;
}

/* Takes the like of @new out of the list, and keeps the older of the two. */
static void absorb_like(struct wait *new)
{
	for (struct wait **at = &new->owner->waits; *at; at = &(*at)->next) {
		struct wait *old = *at;

		if (old->endpoint == new->endpoint &&
		    old->entry->peer == new->entry->peer &&
		    old->reason == new->reason &&
		    old->strength == new->strength) {
			new->others = old->others + 1;
			if (comes_before(old, new))
				new->entry = old->entry;
			*at = old->next;
			free(old);
			return;
		}
	}
}

static void add_wait(struct vertex *vertex, const struct endpoint *endpoint,
		     const struct queue_entry *entry)
{
	struct wait *wait = allocate(1, sizeof(*wait)), **at = &vertex->waits;

	*wait = (struct wait){
		.owner = vertex,
		.endpoint = endpoint,
		.entry = entry,
		.reason = reason_of(endpoint, entry),
		.strength = strength_of(entry),
	};
	absorb_like(wait);
	while (*at && comes_before(*at, wait))
		at = &(*at)->next;
	wait->next = *at;
	*at = wait;
}

static void add_waits(const struct inquiry *inquiry, struct vertex *vertex,
		      const struct endpoint *endpoint)
{
	/* One that polls, or sleeps in tagwire, takes its completions at once. */
	vertex->inattentive |= endpoint->unreaped &&
			       vertex->process->state != PROCESS_WAITING;
	for_each_of(entry, endpoint->entries, endpoint->entry_count) {
		if (!is_a_wait(endpoint, entry))
			continue;
		if (entry->wait == TGW_WAIT_MESSAGE &&
		    has_arrived(endpoint, entry))
			vertex->inattentive = true;
		else if (entry->age_ms < inquiry->min_age_ms)
			vertex->fresh = true;
		else
			add_wait(vertex, endpoint, entry);
	}
}

/* Other credit is for a window of requests, which the peer's kernel answers. */
static bool needs_the_process(const struct wait *wait)
{
	if (wait->reason == TGW_WAIT_CREDIT)
		return wait->entry->opcode == TGW_OP_SEND ||
		       wait->entry->opcode == TGW_OP_ACTIVE;
	return wait->reason == TGW_WAIT_MESSAGE ||
	       wait->reason == TGW_WAIT_RECEIVE;
}

static void add_edge(struct wait *wait, struct vertex *to, struct edge ***end)
{
	struct edge *edge;

	if (!to)
		return;
	edge = allocate(1, sizeof(*edge));
	*edge = (struct edge){ .wait = wait,
			       .to = to,
			       .binding = needs_the_process(wait),
			       .next_in = to->in };
	to->in = edge;
	**end = edge;
	*end = &edge->next;
}

static void add_edges(const struct inquiry *inquiry, struct vertex *vertex)
{
	struct edge **end = &vertex->out;

	for_each_in(wait, vertex->waits) {
		const struct endpoint *endpoint = wait->endpoint;

		if (wait->strength != vertex->waits->strength)
			break;
		add_edge(wait, vertex_of(inquiry, wait->entry->peer), &end);
		if (wait->entry->peer || wait->reason != TGW_WAIT_MESSAGE)
			continue;
		for_each_of(peer, endpoint->peers, endpoint->peer_count)
			if (peer->state != TGW_PEER_DEAD &&
			    vertex_of(inquiry, peer) != vertex)
				add_edge(wait, vertex_of(inquiry, peer), &end);
	}
}

static void reach(struct inquiry *inquiry, struct vertex *vertex)
{
	if (!vertex->reached)
		inquiry->reached[inquiry->reached_count++] = vertex;
	vertex->reached = true;
}

void build_graph(struct inquiry *inquiry)
{
	size_t count = inquiry->snapshot->process_count;

	inquiry->vertex_count = count;
	inquiry->vertices = allocate(count, sizeof(*inquiry->vertices));
	inquiry->reached = allocate(count, sizeof(*inquiry->reached));
	for_each_in(process, inquiry->snapshot->processes) {
		struct vertex *vertex = &inquiry->vertices[process->index];

		vertex->process = process;
		for_each_in(endpoint, process->endpoints)
			add_waits(inquiry, vertex, endpoint);
		add_edges(inquiry, vertex);
		if (process->selected)
			reach(inquiry, vertex);
	}
	for (size_t i = 0; i < inquiry->reached_count; i++)
		for_each_in(edge, inquiry->reached[i]->out)
			reach(inquiry, edge->to);
}
