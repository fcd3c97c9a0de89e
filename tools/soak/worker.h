/* SPDX-License-Identifier: MIT */
/*
 * A worker has one endpoint, and a bond with the life in each seat, its own too.
 * It never waits for long, so whatever its peers need of it comes in the end.
 */
#ifndef SOAK_WORKER_H
#define SOAK_WORKER_H

#include "buffer.h"
#include "stream.h"

/* Unfinished operations for each bond. One more place is kept for a flush. */
#define WINDOW 24
#define OP_PLACES (WINDOW + 1)

/* Each bond's own region has integers for atomics, and cells for puts and gets. */
#define INTEGER_BYTES 512
#define CELLS 4
#define CELL_SIZE (160 * KIB)
#define AREA_SIZE (INTEGER_BYTES + CELLS * CELL_SIZE)
#define AREA_KEY(initiator) (initiator)
/* A word in which each seat has one byte, and all use atomics. */
#define SHARED_WORD_KEY(initiator) ((initiator) | UINT64_C(1) << 32)
/* A region that comes and goes, but whose contents never change. */
#define SHAKY_KEY (UINT64_C(2) << 32)
#define SHAKY_SIZE (96 * KIB)
#define SHAKY_PATTERN 1

/* The context of an operation or a receive starts with this. */
enum role {
	AN_OP,
	A_RECEIVE
};

/* Anything that a worker posts to a peer. */
struct op {
	enum role role;
	struct bond *bond;
	struct tgw_request request;
	struct buffer buffer;
	uint64_t posted_at;
	enum kind kind;
	/* Bits of enum kind and of enum stream, to count if it succeeds. */
	uint64_t variants;
	unsigned int promises;
	unsigned int flags;
	/* What may go wrong, besides a death. */
	bool may_fault, may_find_no_region, cancelled;
	/* Its counter may never reach the threshold. */
	bool may_never_start;
	int status;
	/* It is finished once neither of these holds. */
	bool awaits_completion, awaits_flush;
	/* Of a flush: the operations that it covers. */
	uint64_t covers;
	bool to_all;
	/* What its buffer has to hold afterwards: a pattern, or these bytes. */
	uint64_t pattern;
	uint8_t expected[INTEGER_BYTES];
	size_t expected_length;
};

/* What a peer's cell will hold when the operations so far have finished. */
struct cell {
	uint64_t pattern;
	size_t length;
	/* Numbers, from 1, of the last operation on it and the last long one. */
	uint64_t last, last_long;
};

struct bond {
	/* The peer's, or 0 if there is no bond. */
	uint64_t id;
	unsigned int seat;
	uint32_t peer;
	/* The peer has a bond with this life too. */
	bool mutual;
	uint64_t over_since;
	bool lost_event;

	/* Outward. Operations retire in the order of their posts. */
	struct op ops[OP_PLACES];
	uint64_t posted, retired, flushing;
	uint64_t sent[MESSAGE_STREAMS];
	struct cell cells[CELLS];
	uint8_t integers[INTEGER_BYTES];
	uint8_t shared_byte;

	/* Inward. */
	struct inflow inflows[MESSAGE_STREAMS];
	/* A receive of any tag has failed, so no more can come. */
	bool drained[MATCHED_STREAMS];
	uint64_t notices;
	void *area;
	/* Of the writes to that, or 0. */
	uint32_t write_counter;
};

struct worker {
	uint64_t id;
	unsigned int seat;
	struct seat *own;
	struct tgw_endpoint *ep;
	struct tgw_limits limits;
	uint64_t random;
	struct bond bonds[MAX_SEATS];
	/* A counter that only the worker moves, to start triggered operations. */
	uint32_t gate;
	/* A counter of its operations, or 0, and what that should come to. */
	uint32_t counter;
	uint64_t countable, succeeded;
};

extern struct worker self;

/* worker.c */
uint64_t roll(uint64_t bound);
bool one_in(uint64_t times);
void count(enum kind kind, unsigned int seat);
/* If @since is long ago, tells the supervisor and stays as it is to be seen. */
__attribute__((format(printf, 2, 3))) void watch(uint64_t since,
						 const char *format, ...);

/* bond.c */
/* Makes and ends bonds, as the board says. */
void tend_bonds(void);
/* A mutual one, or NULL. */
struct bond *any_bond(void);
/* NULL if that life has been buried. */
struct bond *bond_with(uint64_t id);
/* Whether the life @id was meant to end. The second fails if not. */
bool is_doomed(uint64_t id);
void require_doomed(uint64_t id, const char *symptom);
/* The same for a failure, which has to be one that a death causes. */
void require_death(uint64_t id, int status);
/* What has no context: events, and failures of unsignalled operations. */
void note_event(const struct tgw_completion *event);
/* Whether all seats are quiet, and exactly what they promised has come. */
bool is_settled(void);

/* op.c */
/* A blank one, which is forgotten unless it is passed to commit_op(). */
struct op *prepare_op(struct bond *bond);
/* These choose how it is posted. The last returns its request, or NULL. */
void choose_flags(struct op *op, bool may_trigger);
bool choose_inject(struct op *op);
bool choose_vector(struct op *op, struct vector *vector);
struct tgw_request *choose_request(struct op *op);
void add_variant(struct op *op, enum kind kind);
/* The short, buffered or long kind, of the three that start at @first. */
enum kind kind_by_length(enum kind first, size_t length);
/* Takes the post's result. False if that has to be tried again. */
bool commit_op(struct op *op, int result);
void open_gate(void);
void cancel_op(struct op *op);
void post_flush(struct bond *bond);
void complete_op(struct op *op, const struct tgw_completion *completion);
/* Retires the finished ones, and sees to it that the next can finish. */
void retire_ops(struct bond *bond);

/* send.c and access.c */
void post_message(struct bond *bond);
void post_cancelled_send(struct bond *bond);
void post_transfer(struct bond *bond);
void post_atomic(struct bond *bond);
void post_contended_atomic(struct bond *bond);
void post_shaky_transfer(struct bond *bond);

/* region.c */
void offer_regions(struct bond *bond);
void withdraw_regions(struct bond *bond);
void create_shaky_region(void);
void shake_region(void);

/* receive.c */
struct receive;
void start_receiving(void);
/* Posts a receive or probes. False if there is no room for that. */
bool receive_something(void);
void complete_receive(struct receive *receive,
		      const struct tgw_completion *completion);
void retire_receives(void);

#endif /* SOAK_WORKER_H */
