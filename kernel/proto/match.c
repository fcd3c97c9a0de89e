// SPDX-License-Identifier: GPL-2.0-only
/*
 * The matching queues. Every entry is on its queue's list, in order of age.
 * The tables index its older part, and catch up only when a search gets past
 * the oldest entry. So traffic that matches in order never hashes, however deep
 * the queue, and neither does an entry that is matched soon.
 */
#include <linux/sched.h>
#include <linux/slab.h>

#include "match.h"

#define TABLE_GFP (GFP_KERNEL_ACCOUNT | __GFP_NORETRY | __GFP_NOWARN)
#define TABLE_MIN_BITS 7
#define TABLE_MAX_BITS 26
/* 2^64 divided by the golden ratio. */
#define SPREAD 0x9e3779b97f4a7c15ULL

#define LONG_WALK 4096

static void breathe(size_t *steps)
{
	if (!(++*steps % LONG_WALK))
		cond_resched();
}

/* A step in a search that no table serves. */
static void crawl(struct tgw_match_index *index, size_t *steps)
{
	breathe(steps);
	if (*steps == LONG_WALK)
		index->crawled = true;
}

static u64 scramble(u64 x)
{
	return (x ^ x >> 32) * SPREAD;
}

static bool has_mask(const struct tgw_match_table *table,
		     const struct tgw_key *mask)
{
	return table->mask.tag == mask->tag && table->mask.scope == mask->scope;
}

static const struct tgw_key *key_of(const struct tgw_match_table *table,
				    const struct list_head *node)
{
	return (const void *)((const char *)node + table->key_offset);
}

/* Never zero. Senders choose the keys, so the multipliers are secret. */
static u32 hash_of(const struct tgw_match_table *table,
		   const struct tgw_key *key)
{
	u64 sum = (key->tag & table->mask.tag) * table->multiplier.tag +
		  (key->scope & table->mask.scope) * table->multiplier.scope;

	return scramble(sum) >> 32 | 1;
}

static size_t home_of(const struct tgw_match_table *table, u32 hash)
{
	return hash >> (32 - table->bits);
}

static size_t wrap(const struct tgw_match_table *table, size_t place)
{
	return place & ((1UL << table->bits) - 1);
}

/* The place that holds @key, or the free one that would. */
static size_t place_of(const struct tgw_match_table *table,
		       const struct tgw_key *key, u32 hash)
{
	size_t i = home_of(table, hash);

	for (; table->hashes[i]; i = wrap(table, i + 1))
		if (table->hashes[i] == hash &&
		    tgw_key_matches(key_of(table, table->nodes[i]), key,
				    &table->mask))
			break;
	return i;
}

/* The key of the oldest entry that matches, or NULL. */
static const struct tgw_key *table_find(const struct tgw_match_table *table,
					const struct tgw_key *key)
{
	size_t i = place_of(table, key, hash_of(table, key));

	return table->hashes[i] ? key_of(table, table->nodes[i]) : NULL;
}

static bool table_allocate(const struct tgw_match_index *index,
			   struct tgw_match_table *table, unsigned int bits)
{
	struct list_head **nodes;

	if (bits > index->max_bits)
		return false;
	nodes = kvcalloc(1UL << bits, sizeof(*nodes) + sizeof(u32), TABLE_GFP);
	if (!nodes)
		return false;
	table->nodes = nodes;
	table->hashes = (u32 *)(nodes + (1UL << bits));
	table->bits = bits;
	return true;
}

static bool table_init(struct tgw_match_index *index,
		       struct tgw_match_table *table,
		       const struct tgw_key *mask, int key_offset)
{
	if (!table_allocate(index, table, TABLE_MIN_BITS))
		return false;
	table->keys = 0;
	table->mask = *mask;
	table->multiplier.tag = scramble(index->seed + SPREAD) | 1;
	table->multiplier.scope = scramble(table->multiplier.tag) | 1;
	table->key_offset = key_offset;
	index->table_count++;
	return true;
}

static bool table_grow(const struct tgw_match_index *index,
		       struct tgw_match_table *table)
{
	struct tgw_match_table bigger = *table;
	size_t steps = 0, from, to;

	if (!table_allocate(index, &bigger, table->bits + 1))
		return false;
	for (from = 0; from < 1UL << table->bits; from++) {
		if (!table->hashes[from])
			continue;
		to = home_of(&bigger, table->hashes[from]);
		while (bigger.hashes[to])
			to = wrap(&bigger, to + 1);
		bigger.hashes[to] = table->hashes[from];
		bigger.nodes[to] = table->nodes[from];
		breathe(&steps);
	}
	kvfree(table->nodes);
	*table = bigger;
	return true;
}

/* Half the places stay free, which keeps searches short. */
static bool table_add(const struct tgw_match_index *index,
		      struct tgw_match_table *table, struct list_head *node)
{
	const struct tgw_key *key = key_of(table, node);
	u32 hash = hash_of(table, key);
	size_t i;

	if (table->keys == 1UL << (table->bits - 1) &&
	    !table_grow(index, table))
		return false;
	i = place_of(table, key, hash);
	if (table->hashes[i]) {
		list_add_tail(node, table->nodes[i]);
		return true;
	}
	INIT_LIST_HEAD(node);
	table->hashes[i] = hash;
	table->nodes[i] = node;
	table->keys++;
	return true;
}

/* Moves back each later key that a search would reach only through the gap. */
static void table_vacate(struct tgw_match_table *table, size_t gap)
{
	size_t i, home;

	for (i = wrap(table, gap + 1); table->hashes[i];
	     i = wrap(table, i + 1)) {
		home = home_of(table, table->hashes[i]);
		if (wrap(table, i - home) < wrap(table, i - gap))
			continue;
		table->hashes[gap] = table->hashes[i];
		table->nodes[gap] = table->nodes[i];
		gap = i;
	}
	table->hashes[gap] = 0;
	table->keys--;
}

static void table_remove(struct tgw_match_table *table, struct list_head *node)
{
	const struct tgw_key *key = key_of(table, node);
	size_t i = place_of(table, key, hash_of(table, key));

	if (list_empty(node)) {
		table_vacate(table, i);
		return;
	}
	if (table->nodes[i] == node)
		table->nodes[i] = node->next;
	list_del(node);
}

static void index_init(struct tgw_match_index *index, struct list_head *all,
		       u64 seed)
{
	index->fresh = all;
	index->seed = seed;
	index->max_bits = TABLE_MAX_BITS;
}

static void fresh_add(struct tgw_match_index *index, struct list_head *link)
{
	if (!index->fresh_count++)
		index->fresh = link;
}

/* Before @link leaves the queue's list. */
static void fresh_remove(struct tgw_match_index *index, struct list_head *link)
{
	if (index->fresh == link)
		index->fresh = link->next;
	index->fresh_count--;
}

static void free_tables(struct tgw_match_index *index,
			struct tgw_match_table *tables)
{
	while (index->table_count)
		kvfree(tables[--index->table_count].nodes);
}

void tgw_posted_init(struct tgw_posted_queue *queue, u64 seed)
{
	*queue = (struct tgw_posted_queue){};
	INIT_LIST_HEAD(&queue->all);
	INIT_LIST_HEAD(&queue->unhashed);
	index_init(&queue->index, &queue->all, seed);
}

static struct tgw_match_table *posted_table(struct tgw_posted_queue *queue,
					    const struct tgw_key *mask)
{
	struct tgw_match_table *end = queue->tables + queue->index.table_count;
	struct tgw_match_table *table, *empty = NULL;

	for (table = queue->tables; table < end; table++) {
		if (has_mask(table, mask))
			return table;
		if (!table->keys)
			empty = table;
	}
	if (empty) {
		empty->mask = *mask;
		return empty;
	}
	if (queue->index.table_count == TGW_POSTED_TABLES ||
	    !table_init(&queue->index, table, mask,
			(int)offsetof(struct tgw_posted, key) -
				(int)offsetof(struct tgw_posted, node)))
		return NULL;
	return table;
}

static void posted_catch_up(struct tgw_posted_queue *queue)
{
	struct tgw_match_index *index = &queue->index;
	struct tgw_posted *entry;
	size_t steps = 0;

	while (index->fresh_count) {
		entry = list_entry(index->fresh, struct tgw_posted, all);
		fresh_remove(index, &entry->all);
		entry->table = posted_table(queue, &entry->mask);
		if (!entry->table ||
		    !table_add(index, entry->table, &entry->node)) {
			entry->table = NULL;
			list_add_tail(&entry->node, &queue->unhashed);
		}
		breathe(&steps);
	}
}

static void posted_drop_index(struct tgw_posted_queue *queue)
{
	struct tgw_posted *entry;

	free_tables(&queue->index, queue->tables);
	INIT_LIST_HEAD(&queue->unhashed);
	queue->index.fresh = queue->all.next;
	queue->index.fresh_count = queue->count;
	list_for_each_entry(entry, &queue->all, all)
		entry->node.next = NULL;
}

void tgw_posted_add(struct tgw_posted_queue *queue, struct tgw_posted *entry)
{
	entry->order = queue->next_order++;
	entry->node.next = NULL;
	list_add_tail(&entry->all, &queue->all);
	fresh_add(&queue->index, &entry->all);
	queue->count++;
}

void tgw_posted_remove(struct tgw_posted_queue *queue, struct tgw_posted *entry)
{
	if (!entry->node.next)
		fresh_remove(&queue->index, &entry->all);
	else if (entry->table)
		table_remove(entry->table, &entry->node);
	else
		list_del(&entry->node);
	list_del(&entry->all);
	if (--queue->count == TGW_MATCH_SHALLOW)
		posted_drop_index(queue);
}

static struct tgw_posted *posted_find_indexed(struct tgw_posted_queue *queue,
					      const struct tgw_key *key)
{
	struct tgw_posted *entry, *oldest = NULL;
	const struct tgw_key *found;
	size_t steps = 0;
	unsigned int i;

	for (i = 0; i < queue->index.table_count; i++) {
		found = table_find(&queue->tables[i], key);
		if (!found)
			continue;
		entry = container_of(found, struct tgw_posted, key);
		if (!oldest || entry->order < oldest->order)
			oldest = entry;
	}
	list_for_each_entry(entry, &queue->unhashed, node) {
		if (oldest && oldest->order < entry->order)
			break;
		if (tgw_key_matches(&entry->key, key, &entry->mask))
			return entry;
		crawl(&queue->index, &steps);
	}
	return oldest;
}

struct tgw_posted *tgw_posted_find(struct tgw_posted_queue *queue,
				   const struct tgw_key *key)
{
	struct tgw_posted *entry;

	entry = list_first_entry_or_null(&queue->all, struct tgw_posted, all);
	if (!entry || tgw_key_matches(&entry->key, key, &entry->mask))
		return entry;

	if (queue->index.fresh_count > TGW_MATCH_DEEP)
		posted_catch_up(queue);
	entry = posted_find_indexed(queue, key);
	if (entry)
		return entry;

	entry = list_entry(queue->index.fresh, struct tgw_posted, all);
	list_for_each_entry_from(entry, &queue->all, all)
		if (tgw_key_matches(&entry->key, key, &entry->mask))
			return entry;
	return NULL;
}

void tgw_held_init(struct tgw_held_queue *queue, u64 seed)
{
	*queue = (struct tgw_held_queue){};
	INIT_LIST_HEAD(&queue->all);
	index_init(&queue->index, &queue->all, seed);
}

static void held_summarise(struct tgw_held_queue *queue,
			   const struct tgw_key *key)
{
	queue->ones.tag |= key->tag;
	queue->ones.scope |= key->scope;
	queue->zeros.tag |= ~key->tag;
	queue->zeros.scope |= ~key->scope;
}

static void held_drop_index(struct tgw_held_queue *queue)
{
	struct tgw_held *entry;
	size_t steps = 0;

	free_tables(&queue->index, queue->tables);
	queue->index.fresh = queue->all.next;
	queue->index.fresh_count = queue->count;
	list_for_each_entry(entry, &queue->all, all) {
		entry->nodes[0].next = NULL;
		breathe(&steps);
	}
}

void tgw_held_add(struct tgw_held_queue *queue, struct tgw_held *entry)
{
	entry->nodes[0].next = NULL;
	list_add_tail(&entry->all, &queue->all);
	fresh_add(&queue->index, &entry->all);
	queue->count++;
	held_summarise(queue, &entry->key);
}

void tgw_held_remove(struct tgw_held_queue *queue, struct tgw_held *entry)
{
	unsigned int i;

	if (!entry->nodes[0].next)
		fresh_remove(&queue->index, &entry->all);
	else
		for (i = 0; i < queue->index.table_count; i++)
			table_remove(&queue->tables[i], &entry->nodes[i]);
	list_del(&entry->all);
	if (--queue->count > TGW_MATCH_SHALLOW)
		return;

	if (queue->index.table_count)
		held_drop_index(queue);
	queue->ones = (struct tgw_key){};
	queue->zeros = (struct tgw_key){};
	list_for_each_entry(entry, &queue->all, all)
		held_summarise(queue, &entry->key);
}

/* Adds to table @i the entries from @link up to @end. */
static bool held_fill(struct tgw_held_queue *queue, unsigned int i,
		      struct list_head *link, const struct list_head *end)
{
	struct tgw_held *entry;
	size_t steps = 0;

	for (; link != end; link = link->next) {
		entry = list_entry(link, struct tgw_held, all);
		if (!table_add(&queue->index, &queue->tables[i],
			       &entry->nodes[i])) {
			held_drop_index(queue);
			return false;
		}
		breathe(&steps);
	}
	return true;
}

static struct tgw_match_table *held_table_with(struct tgw_held_queue *queue,
					       const struct tgw_key *mask)
{
	unsigned int i;

	for (i = 0; i < queue->index.table_count; i++)
		if (has_mask(&queue->tables[i], mask))
			return &queue->tables[i];
	return NULL;
}

/* A message has no mask, so a table waits for a receive that needs it. */
static struct tgw_match_table *held_table(struct tgw_held_queue *queue,
					  const struct tgw_key *mask)
{
	struct tgw_match_table *table = held_table_with(queue, mask);
	struct tgw_match_index *index = &queue->index;
	unsigned int i = index->table_count;
	size_t node;

	if (table)
		return table;
	table = queue->tables + i;
	node = offsetof(struct tgw_held, nodes) + i * sizeof(struct list_head);
	if (queue->count <= TGW_MATCH_DEEP || i == TGW_HELD_TABLES ||
	    !table_init(index, table, mask,
			(int)offsetof(struct tgw_held, key) - (int)node) ||
	    !held_fill(queue, i, queue->all.next, index->fresh))
		return NULL;
	return table;
}

static bool held_catch_up(struct tgw_held_queue *queue)
{
	struct tgw_match_index *index = &queue->index;
	unsigned int i;

	for (i = 0; i < index->table_count; i++)
		if (!held_fill(queue, i, index->fresh, &queue->all))
			return false;
	index->fresh = &queue->all;
	index->fresh_count = 0;
	return true;
}

static struct tgw_held *held_walk(struct tgw_held_queue *queue,
				  struct list_head *from,
				  const struct tgw_key *key,
				  const struct tgw_key *mask)
{
	struct tgw_held *entry = list_entry(from, struct tgw_held, all);
	size_t steps = 0;

	list_for_each_entry_from(entry, &queue->all, all) {
		if (tgw_key_matches(&entry->key, key, mask))
			return entry;
		crawl(&queue->index, &steps);
	}
	return NULL;
}

struct tgw_held *tgw_held_find(struct tgw_held_queue *queue,
			       const struct tgw_key *key,
			       const struct tgw_key *mask)
{
	struct tgw_match_table *table;
	const struct tgw_key *found;
	struct tgw_held *entry;

	entry = list_first_entry_or_null(&queue->all, struct tgw_held, all);
	if (!entry || tgw_key_matches(&entry->key, key, mask))
		return entry;

	table = held_table(queue, mask);
	if (!table || (queue->index.fresh_count > TGW_MATCH_DEEP &&
		       !held_catch_up(queue)))
		return held_walk(queue, queue->all.next, key, mask);
	found = table_find(table, key);
	return found ? container_of(found, struct tgw_held, key) :
		       held_walk(queue, queue->index.fresh, key, mask);
}

struct tgw_held *tgw_held_find_from(struct tgw_held_queue *queue,
				    struct list_head *from,
				    const struct tgw_key *key,
				    const struct tgw_key *mask)
{
	return held_table_with(queue, mask) ? tgw_held_find(queue, key, mask) :
					      held_walk(queue, from, key, mask);
}
