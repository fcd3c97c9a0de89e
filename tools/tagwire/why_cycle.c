// SPDX-License-Identifier: MIT
/*
 * Deadlocks. A process may go on if it is not stuck, or once those that it waits
 * for may: all of them, or for a receive from any source just one. Each that is
 * left waits for another that is left, so following them leads to a cycle.
 */
#include <stdlib.h>

#include "text.h"
#include "why.h"

struct search {
	struct inquiry *inquiry;
	/* By vertex: how many more of its edges have to lead to one that may go on. */
	size_t *needs;
};

static size_t *needs_of(const struct search *search,
			const struct vertex *vertex)
{
	return &search->needs[vertex->process->index];
}

static size_t initial_needs(const struct vertex *vertex)
{
	size_t count = 0;

	if (!is_stuck(vertex))
		return 0;
	for_each_in(edge, vertex->out)
		count += edge->binding;
	return count && !vertex->out->wait->entry->peer ? 1 : count;
}

static void release_those_that_may_go_on(const struct search *search)
{
	const struct inquiry *inquiry = search->inquiry;
	const struct vertex **free_ones =
		allocate(inquiry->vertex_count, sizeof(*free_ones));
	size_t count = 0;

	for_each_of(vertex, inquiry->vertices, inquiry->vertex_count) {
		*needs_of(search, vertex) = initial_needs(vertex);
		if (!*needs_of(search, vertex))
			free_ones[count++] = vertex;
	}
	for (size_t i = 0; i < count; i++) {
		for_each_edge_to(edge, free_ones[i]) {
			size_t *needs = needs_of(search, edge->wait->owner);

			if (edge->binding && *needs && !--*needs)
				free_ones[count++] = edge->wait->owner;
		}
	}
	free(free_ones);
}

static const struct edge *onward(const struct search *search,
				 const struct vertex *vertex)
{
	const struct edge *edge = vertex->out;

	while (!edge->binding || !*needs_of(search, edge->to))
		edge = edge->next;
	return edge;
}

/* What holds for every wait of a cycle, or for some. */
struct traits {
	size_t length, sends, receives, collectives, any_source, asleep;
	bool across_hosts;
	/* Each wait was seen to last from before this until after that. */
	int64_t last_start, first_end;
};

static void note_traits(struct traits *traits, const struct edge *edge)
{
	const struct wait *wait = edge->wait;
	const struct process *process = wait->owner->process;
	int64_t end = process->host->time_ms, start = end - wait->entry->age_ms;
	struct mpi_tag mpi;

	if (decode_entry(wait->endpoint, wait->entry, &mpi) && mpi.collective)
		traits->collectives++;
	else if (wait->reason == TGW_WAIT_MESSAGE)
		traits->receives++;
	else
		traits->sends++;
	traits->any_source += !wait->entry->peer;
	traits->asleep += process->state == PROCESS_WAITING;
	traits->across_hosts |= process->host != edge->to->process->host;
	if (!traits->length || start > traits->last_start)
		traits->last_start = start;
	if (!traits->length || end < traits->first_end)
		traits->first_end = end;
	traits->length++;
}

static const char *summary(const struct finding *finding,
			   const struct traits *traits)
{
	const struct process *first = finding->culprits[0]->process;
	const char *across = traits->across_hosts ? " across hosts" : "";

	if (traits->length == 1)
		return text("a deadlock: %s waits for itself",
			    first->full_name);
	if (traits->length == 2)
		return text("a deadlock%s: %s and %s wait for each other",
			    across, first->name,
			    finding->culprits[1]->process->name);
	return text("a deadlock%s: %zu processes wait for each other in a circle",
		    across, traits->length);
}

static void advise_remedy(struct finding *finding, const struct traits *traits)
{
	if (traits->length == 1)
		advise(finding,
		       "Unless another of its threads is to do so, nobody can end that wait.");
	else if (traits->receives == traits->length)
		advise(finding,
		       "Each receives before it sends. Have one send first, or post the receives without waiting for them.");
	else if (traits->sends == traits->length)
		advise(finding,
		       "Each sends before it receives, and a long or synchronous send waits for its receive. Post the receives first.");
	else if (traits->collectives == traits->length)
		advise(finding,
		       "All ranks of a communicator must call the same collectives, in the same order and with the same root.");
	else if (traits->collectives)
		advise(finding,
		       "One has entered a collective while another still waits for it outside. Finish the messages first.");
	else
		advise(finding,
		       "None can go on until the next does. Change the order of the calls in one of them.");
}

static void admit_doubts(struct finding *finding, const struct traits *traits)
{
	if (traits->last_start > traits->first_end)
		advise(finding,
		       "But the dumps are too far apart to show that these waits overlapped: take them again, together.");
	if (traits->asleep < traits->length)
		advise(finding,
		       "(A process that spins looks like one that computes: if one of these only posted early, it may yet go on.)");
	if (traits->any_source)
		advise(finding,
		       "(A process that has not talked to them yet could still end the wait for anyone.)");
}

static void report(const struct search *search, struct vertex *first)
{
	struct finding *finding =
		add_finding(search->inquiry, CAUSE_DEADLOCK, NULL);
	struct vertex *vertex = first;
	struct traits traits = {};

	do {
		const struct edge *edge = onward(search, vertex);

		blame(finding, vertex);
		add_detail(finding, wait_sentence(edge->wait));
		note_traits(&traits, edge);
		vertex = edge->to;
	} while (vertex != first);
	finding->summary = summary(finding, &traits);
	advise_remedy(finding, &traits);
	admit_doubts(finding, &traits);
}

void find_deadlocks(struct inquiry *inquiry)
{
	struct search search = { inquiry, allocate(inquiry->vertex_count,
						   sizeof(size_t)) };
	size_t unmarked = inquiry->last_mark;

	release_those_that_may_go_on(&search);
	for_each_of(start, inquiry->reached, inquiry->reached_count) {
		size_t mark = ++inquiry->last_mark;
		struct vertex *vertex = *start;

		if (!*needs_of(&search, vertex))
			continue;
		for (; vertex->mark <= unmarked;
		     vertex = onward(&search, vertex)->to)
			vertex->mark = mark;
		/* Otherwise it has joined an earlier walk. */
		if (vertex->mark == mark)
			report(&search, vertex);
	}
	free(search.needs);
}
