/* SPDX-License-Identifier: MIT */
/*
 * The dumps of any number of hosts, checked and joined. The live state comes
 * the same way. Nothing is ever freed, and every string is harmless.
 */
#ifndef SNAPSHOT_H
#define SNAPSHOT_H

#include "dump.h"
#include "process.h"
#include "tags.h"

#define NO_RANK (-1)

struct link {
	uint64_t incarnation;
	const char *address;
	int state; /* enum tgw_link_status */
	uint64_t silence_ms;
};

struct host {
	const char *name;
	const char *file;
	uint64_t incarnation;
	int64_t time_ms;
	struct link *links;
	size_t link_count;
	struct host *next;
};

struct process {
	/* Of the snapshot's processes, from 0. */
	size_t index;
	/* NULL if there is no dump of it. Then @address says where it is. */
	const struct host *host;
	const char *address;
	/* No dump has it: all that is known comes from its peers. */
	bool unseen;
	uint32_t pid; /* or 0 */
	const char *command;
	const char *cgroup;
	enum process_state state;
	enum tag_layout layout;
	int32_t rank;
	/* Its counters changed while it was watched. */
	bool moving;
	bool selected;
	/* What to call it in a sentence: at first, and later. */
	const char *full_name, *name;
	struct endpoint *endpoints;
	struct process *next;
};

struct peer {
	uint32_t number;
	uint64_t incarnation, id;
	const char *address;
	uint32_t pid;
	int state; /* enum tgw_peer_state */
	int error;
	uint32_t flags;
	uint64_t held_messages;
	/* Never NULL, but its process may be unseen. */
	const struct endpoint *endpoint;
};

struct endpoint {
	uint64_t incarnation, id;
	struct process *process;
	uint32_t flags;
	/* The depths of the queues, of which @entries may have only a part. */
	uint64_t depths[TGW_QUEUE_PROBE];
	uint64_t unreaped;
	uint64_t held_messages, held_bytes, budget_messages, budget_bytes;
	/* By rising number. */
	struct peer *peers;
	size_t peer_count;
	struct queue_entry *entries;
	size_t entry_count;
	/* Of the same process. */
	struct endpoint *next;
};

struct snapshot {
	struct host *hosts;
	struct process *processes, *last_process;
	size_t process_count;
	/* Search trees. */
	void *endpoints_by_name, *processes_by_pid;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): @item is being declared. */
#define for_each_of(item, array, count)                                   \
	for (__auto_type item = (array) + 0; (item) != (array) + (count); \
	     (item)++)
#define for_each_in(item, list) \
	for (__auto_type item = (list); (item); (item) = (item)->next)
/* NOLINTEND(bugprone-macro-parentheses) */

/* These exit if a dump is not valid. A file may hold many; "-" is the input. */
void load_dump(struct snapshot *snapshot, struct dump dump, const char *file);
void load_file(struct snapshot *snapshot, const char *file);

/*
 * Gives @endpoint to the process that is like @process, and makes that if it is
 * new. Returns the endpoint that already has this name, if any.
 */
const struct endpoint *add_endpoint(struct snapshot *snapshot,
				    struct endpoint *endpoint,
				    const struct process *process);
/* After the last dump: finds each peer's endpoint, and names the processes. */
void join_dumps(struct snapshot *snapshot);

const struct link *link_to(const struct host *host, uint64_t incarnation);
/* How many of the endpoint's entries were left out by --limit. */
uint64_t entries_left_out(const struct endpoint *endpoint);
/* False unless it is a tagged entry of an MPI program. */
bool decode_entry(const struct endpoint *endpoint,
		  const struct queue_entry *entry, struct mpi_tag *decoded);

#endif /* SNAPSHOT_H */
