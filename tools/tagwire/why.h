/* SPDX-License-Identifier: MIT */
/*
 * The parts of "tagwire why". It makes a graph of who waits for whom, follows it
 * from the selected processes, and looks for causes in what it reaches.
 */
#ifndef WHY_H
#define WHY_H

#include "snapshot.h"

/* From the least telling. A process is taken to wait for its most telling kind. */
enum strength {
	WAIT_PROBE, /* it may have given up long ago */
	WAIT_ANY_SOURCE, /* may be a standing offer */
	WAIT_DIRECTED,
};

/* The oldest of an endpoint's entries that wait for one thing from one peer. */
struct wait {
	struct vertex *owner;
	const struct endpoint *endpoint;
	const struct queue_entry *entry;
	/* What it really waits for, which an MPI library may disguise. */
	enum tgw_wait_reason reason;
	enum strength strength;
	size_t others;
	/* A finding has said why the peer does not answer. */
	bool explained;
	struct wait *next;
};

struct edge {
	struct wait *wait;
	struct vertex *to;
	/* Only the process at @to can end the wait, not its kernel. */
	bool binding;
	/* From the same vertex, and to the same one. */
	struct edge *next, *next_in;
};

struct vertex {
	const struct process *process;
	/* The most telling first, and then the oldest. */
	struct wait *waits;
	/* Of the most telling waits. */
	struct edge *out, *in;
	/* What it posted has arrived or is done, and it has not looked. */
	bool inattentive;
	/* It has operations that are too young to count. */
	bool fresh;
	bool reached;
	/* For any one walk. */
	size_t mark;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): @item is being declared. */
#define for_each_edge_to(item, vertex) \
	for (__auto_type item = (vertex)->in; (item); (item) = (item)->next_in)
/* NOLINTEND(bugprone-macro-parentheses) */

/* From the one that most likely is at the root of the others. */
enum cause {
	CAUSE_LINK_DOWN,
	CAUSE_STOPPED,
	CAUSE_GONE,
	CAUSE_PAGE_FAULT,
	CAUSE_NEAR_MISS,
	CAUSE_BUDGET,
	CAUSE_DEADLOCK,
	CAUSE_STALLED,
	CAUSE_AWAITED,
	CAUSE_WRONG_PEER,
	CAUSE_NO_SENDER,
	CAUSE_UNSEEN,
};

struct finding {
	enum cause cause;
	/* Whose fault it seems to be. */
	struct vertex **culprits;
	size_t culprit_count;
	/* Processes, other than those, that wait for them or for such a one. */
	size_t held_up;
	const char *summary;
	json_t *details;
	const char *advice;
	size_t number;
	struct finding *next;
};

struct inquiry {
	const struct snapshot *snapshot;
	uint64_t min_age_ms;
	/* By the index of their processes. */
	struct vertex *vertices;
	size_t vertex_count;
	/* The selected ones, then whom they wait for, and so on. */
	struct vertex **reached;
	size_t reached_count;
	size_t last_mark;
	/* The newest first. */
	struct finding *findings;
	size_t finding_count;
};

/* why_graph.c */
void build_graph(struct inquiry *inquiry);
struct vertex *vertex_of(const struct inquiry *inquiry,
			 const struct peer *peer);
bool tags_match(const struct queue_entry *receive,
		const struct queue_entry *message);
/* An unexpected message that an ordinary receive could get. */
bool is_receivable(const struct queue_entry *entry);
bool is_halted(const struct process *process);
/* It does nothing but wait for other processes, as far as anyone can tell. */
bool is_stuck(const struct vertex *vertex);

/* why_finding.c */
struct finding *add_finding(struct inquiry *inquiry, enum cause cause,
			    const char *summary);
/* The one that has @culprit as its first, or NULL. */
struct finding *find_finding(const struct inquiry *inquiry, enum cause cause,
			     const struct vertex *culprit);
void blame(struct finding *finding, struct vertex *culprit);
/* Adds to the advice, unless it has that already. */
PRINTF(2) void advise(struct finding *finding, const char *format, ...);
void add_detail(struct finding *finding, const char *sentence);
/* Counts whom each holds up, and returns them, the likeliest first. */
struct finding **rank_findings(struct inquiry *inquiry);

/* In this order, as the later ones leave out what is explained. */
void find_broken_paths(struct inquiry *inquiry);
void find_near_misses(struct inquiry *inquiry);
void find_full_budgets(struct inquiry *inquiry);
void find_deadlocks(struct inquiry *inquiry);
void find_awaited(struct inquiry *inquiry);

/* why_words.c */
const char *capitalised(const char *words);
const char *age_text(const struct queue_entry *entry);
/* "tag 7", "any tag on communicator 3", "MPI_Barrier" */
const char *tag_text(const struct endpoint *endpoint,
		     const struct queue_entry *entry);
/* "for tag 7 from pid 412", "in MPI_Barrier for rank 3" */
const char *wait_object(const struct wait *wait);
const char *wait_sentence(const struct wait *wait);
/* What a process that does not wait is doing: "is running, ...". */
const char *activity(const struct vertex *vertex);
/* "run `COMMAND PID`", with the host if that needs saying. */
const char *run_for(const struct inquiry *inquiry,
		    const struct process *process, const char *command);

#endif /* WHY_H */
