/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The two matching queues: posted receives and unexpected messages.
 *
 * A queue is a list until a search would have to walk far. Then it gets a hash
 * table per distinct mask, up to a few; other masks fall back to a list. Failing
 * to allocate a table costs speed, never a result. The caller serialises
 * everything and must be able to sleep. This file does no I/O, so that it also
 * compiles in user space.
 */
#ifndef TGW_PROTO_MATCH_H
#define TGW_PROTO_MATCH_H

#include <linux/list.h>
#include <linux/tagwire_rings.h>
#include <linux/types.h>

/* A search passes at most DEEP unindexed entries. At SHALLOW the tables go. */
#define TGW_MATCH_DEEP 24
#define TGW_MATCH_SHALLOW 8
#define TGW_POSTED_TABLES 8
#define TGW_HELD_TABLES 6

/*
 * Open addressing. Entries with one masked key form a ring, and the table holds
 * its oldest node. The hashes lie apart so that a miss touches little memory.
 */
struct tgw_match_table {
	struct tgw_key mask;
	struct tgw_key multiplier;
	struct list_head **nodes;
	u32 *hashes; /* zero in a free place */
	size_t keys;
	unsigned int bits;
	int key_offset; /* from a node to its entry's key */
};

struct tgw_match_index {
	/* This entry and all younger ones are in no table yet. */
	struct list_head *fresh;
	size_t fresh_count;
	u64 seed;
	unsigned int max_bits; /* a larger table counts as a failed allocation */
	unsigned int table_count;
	bool crawled; /* a search has walked far; the caller may clear this */
};

struct tgw_posted {
	struct tgw_key key;
	struct tgw_key mask;
	struct list_head all;
	u64 order;
	struct tgw_match_table *table; /* NULL while on the unhashed list */
	struct list_head node; /* next is NULL while fresh */
};

struct tgw_posted_queue {
	struct list_head all; /* oldest first */
	struct list_head unhashed; /* likewise; neither fresh nor in a table */
	size_t count;
	u64 next_order;
	struct tgw_match_index index;
	struct tgw_match_table tables[TGW_POSTED_TABLES];
};

struct tgw_held {
	struct tgw_key key;
	struct list_head all;
	struct list_head nodes[TGW_HELD_TABLES]; /* the first as in tgw_posted */
};

struct tgw_held_queue {
	struct list_head all; /* oldest first */
	size_t count;
	/*
	 * Supersets of the bits that are 1, and 0, in some key. Exact while
	 * there are at most TGW_MATCH_SHALLOW entries.
	 */
	struct tgw_key ones;
	struct tgw_key zeros;
	struct tgw_match_index index;
	struct tgw_match_table tables[TGW_HELD_TABLES];
};

static inline bool tgw_key_matches(const struct tgw_key *a,
				   const struct tgw_key *b,
				   const struct tgw_key *mask)
{
	return !(((a->tag ^ b->tag) & mask->tag) |
		 ((a->scope ^ b->scope) & mask->scope));
}

/* An empty queue owns no memory, so neither kind needs destroying. */
void tgw_posted_init(struct tgw_posted_queue *queue, u64 seed);
/* The caller sets the entry's key and mask. */
void tgw_posted_add(struct tgw_posted_queue *queue, struct tgw_posted *entry);
void tgw_posted_remove(struct tgw_posted_queue *queue,
		       struct tgw_posted *entry);
/* The oldest receive that a message with @key matches, or NULL. */
struct tgw_posted *tgw_posted_find(struct tgw_posted_queue *queue,
				   const struct tgw_key *key);

void tgw_held_init(struct tgw_held_queue *queue, u64 seed);
/* The caller sets the entry's key. */
void tgw_held_add(struct tgw_held_queue *queue, struct tgw_held *entry);
void tgw_held_remove(struct tgw_held_queue *queue, struct tgw_held *entry);
/* The oldest message that such a receive matches, or NULL. */
struct tgw_held *tgw_held_find(struct tgw_held_queue *queue,
			       const struct tgw_key *key,
			       const struct tgw_key *mask);
/* The same, if none before @from in the queue's list matches. It builds no table. */
struct tgw_held *tgw_held_find_from(struct tgw_held_queue *queue,
				    struct list_head *from,
				    const struct tgw_key *key,
				    const struct tgw_key *mask);

#endif /* TGW_PROTO_MATCH_H */
