// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

#include "snapshot.h"
#include "text.h"

static int compare(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int by_name(const void *a, const void *b)
{
	const struct endpoint *x = a, *y = b;

	return compare(x->incarnation, y->incarnation) ?: compare(x->id, y->id);
}

static int by_pid(const void *a, const void *b)
{
	const struct process *x = a, *y = b;

	return compare(x->host->incarnation, y->host->incarnation) ?:
		       compare(x->pid, y->pid);
}

static void *find_or_insert(void *item, void **tree,
			    int (*order)(const void *, const void *))
{
	void **found = tsearch(item, tree, order);

	if (!found)
		fail("out of memory");
	return *found;
}

static struct process *process_like(struct snapshot *snapshot,
				    const struct process *model)
{
	struct process *fresh = allocate(1, sizeof(*fresh)), *found = fresh;

	*fresh = *model;
	/* The pid of one that has gone may be another's by now. */
	if (fresh->pid && !fresh->unseen && fresh->state != PROCESS_GONE)
		found = find_or_insert(fresh, &snapshot->processes_by_pid,
				       by_pid);
	if (found != fresh) {
		found->moving |= fresh->moving;
		if (found->state == PROCESS_SLEEPING)
			found->state = fresh->state;
		free(fresh);
		return found;
	}
	fresh->index = snapshot->process_count++;
	if (snapshot->last_process)
		snapshot->last_process->next = fresh;
	else
		snapshot->processes = fresh;
	snapshot->last_process = fresh;
	return fresh;
}

const struct endpoint *add_endpoint(struct snapshot *snapshot,
				    struct endpoint *endpoint,
				    const struct process *process)
{
	const struct endpoint *found =
		find_or_insert(endpoint, &snapshot->endpoints_by_name, by_name);
	struct endpoint **end;

	if (found != endpoint)
		return found;
	endpoint->process = process_like(snapshot, process);
	for (end = &endpoint->process->endpoints; *end; end = &(*end)->next)
		;
	*end = endpoint;
	return NULL;
}

static const struct host *host_of(const struct snapshot *snapshot,
				  const struct process *owner,
				  const struct peer *peer)
{
	if (peer->flags & TGW_PAIR_LOCAL)
		return owner->host;
	for_each_in(host, snapshot->hosts)
		if (host->incarnation == peer->incarnation)
			return host;
	return NULL;
}

static void find_peer(struct snapshot *snapshot, const struct process *owner,
		      struct peer *peer)
{
	struct endpoint name = { .incarnation = peer->incarnation,
				 .id = peer->id },
			*unseen;
	struct endpoint **found =
		tfind(&name, &snapshot->endpoints_by_name, by_name);

	if (found) {
		peer->endpoint = *found;
		return;
	}
	unseen = allocate(1, sizeof(*unseen));
	*unseen = name;
	add_endpoint(snapshot, unseen,
		     &(struct process){
			     .host = host_of(snapshot, owner, peer),
			     .address = *peer->address ? peer->address :
							 "another host",
			     .unseen = true,
			     .pid = peer->pid,
			     .command = "",
			     .cgroup = "",
			     .state = PROCESS_UNKNOWN,
			     .rank = NO_RANK,
		     });
	peer->endpoint = unseen;
}

static void name_process(struct process *process, bool many_hosts)
{
	const char *who = process->pid ? text("pid %u", process->pid) :
					 text("endpoint %" PRIu64,
					      process->endpoints->id);

	if (many_hosts || !process->host)
		who = text("%s on %s", who,
			   process->host ? process->host->name :
					   process->address);
	if (process->rank == NO_RANK) {
		process->name = who;
		process->full_name =
			*process->command ?
				text("%s (%s)", who, process->command) :
				who;
	} else {
		process->name = text("rank %d", process->rank);
		process->full_name = text("%s (%s)", process->name, who);
	}
}

void join_dumps(struct snapshot *snapshot)
{
	/* This comes to the unseen ones too, which it adds at the end. */
	for_each_in(process, snapshot->processes) {
		name_process(process, snapshot->hosts->next);
		for_each_in(endpoint, process->endpoints)
			for_each_of(peer, endpoint->peers, endpoint->peer_count)
				find_peer(snapshot, process, peer);
	}
}

const struct link *link_to(const struct host *host, uint64_t incarnation)
{
	const struct link *found = NULL;

	for_each_of(link, host->links, host->link_count)
		if (link->incarnation == incarnation &&
		    (!found || found->state == TGW_LINK_STATUS_LOST))
			found = link;
	return found;
}

uint64_t entries_left_out(const struct endpoint *endpoint)
{
	uint64_t depth = 0;

	for_each_of(queue, endpoint->depths, COUNT_OF(endpoint->depths))
		depth += *queue;
	return depth > endpoint->entry_count ? depth - endpoint->entry_count :
					       0;
}

bool decode_entry(const struct endpoint *endpoint,
		  const struct queue_entry *entry, struct mpi_tag *decoded)
{
	return decode_mpi_tag(endpoint->process->layout, entry->tag,
			      entry->mask, decoded) &&
	       entry->kind == TGW_CLASS_TAGGED && entry->opcode != TGW_OP_FLUSH;
}
