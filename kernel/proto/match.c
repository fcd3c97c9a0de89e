// SPDX-License-Identifier: GPL-2.0-only
/*
 * The matching queues. Every entry is on its queue's list, in order of age;
 * the hash tables only index a deep queue.
 */
#include <linux/sched.h>
#include <linux/slab.h>

#include "match.h"

#define TABLE_GFP (GFP_KERNEL_ACCOUNT | __GFP_NORETRY | __GFP_NOWARN)
#define TABLE_MIN_BITS 7
#define TABLE_MAX_BITS 26
/* 2^64 divided by the golden ratio. */
#define SPREAD 0x9e3779b97f4a7c15ULL

static void breathe(size_t *steps)
{
	if (!(++*steps % 4096))
		cond_resched();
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
				    const struct tgw_match_node *node)
{
	return (const void *)((const char *)node + table->key_offset);
}

/* Senders choose the keys, so the multipliers are secret. */
static struct tgw_match_node **bucket_of(const struct tgw_match_table *table,
					 const struct tgw_key *key)
{
	u64 sum = (key->tag & table->mask.tag) * table->multiplier.tag +
		  (key->scope & table->mask.scope) * table->multiplier.scope;

	return &table->buckets[scramble(sum) >> (64 - table->bits)];
}

/* The link to the oldest node with @key, or the NULL that ends its chain. */
static struct tgw_match_node **table_link(const struct tgw_match_table *table,
					  const struct tgw_key *key)
{
	struct tgw_match_node **link = bucket_of(table, key);

	while (*link &&
	       !tgw_key_matches(key_of(table, *link), key, &table->mask))
		link = &(*link)->chain;
	return link;
}

static struct tgw_match_node **alloc_buckets(unsigned int bits)
{
	if (bits > TABLE_MAX_BITS)
		return NULL;
	return kvcalloc(1UL << bits, sizeof(struct tgw_match_node *),
			TABLE_GFP);
}

static bool table_init(struct tgw_match_table *table,
		       const struct tgw_key *mask, u64 seed, int key_offset)
{
	table->buckets = alloc_buckets(TABLE_MIN_BITS);
	table->bits = TABLE_MIN_BITS;
	table->keys = 0;
	table->grow_at = 1UL << (TABLE_MIN_BITS - 1);
	table->mask = *mask;
	table->multiplier.tag = scramble(seed + SPREAD) | 1;
	table->multiplier.scope = scramble(table->multiplier.tag) | 1;
	table->key_offset = key_offset;
	return table->buckets;
}

/* Half the buckets stay empty: each step along a chain is a cache miss. */
static void table_grow(struct tgw_match_table *table)
{
	struct tgw_match_node **old = table->buckets, **new, **bucket;
	size_t old_size = 1UL << table->bits, steps = 0, i;
	struct tgw_match_node *node, *next;
	unsigned int bits = table->bits;

	/* After a failure too, so that not every insertion tries again. */
	table->grow_at *= 2;
	while (1UL << (bits - 1) < table->grow_at)
		bits++;
	new = alloc_buckets(bits);
	if (!new)
		return;

	table->buckets = new;
	table->bits = bits;
	for (i = 0; i < old_size; i++) {
		for (node = old[i]; node; node = next) {
			next = node->chain;
			bucket = bucket_of(table, key_of(table, node));
			node->chain = *bucket;
			*bucket = node;
		}
		breathe(&steps);
	}
	kvfree(old);
}

static void table_add(struct tgw_match_table *table,
		      struct tgw_match_node *node)
{
	struct tgw_match_node **link = table_link(table, key_of(table, node));

	if (*link) {
		node->chain = node;
		list_add_tail(&node->same, &(*link)->same);
		return;
	}
	node->chain = NULL;
	INIT_LIST_HEAD(&node->same);
	*link = node;
	if (++table->keys > table->grow_at)
		table_grow(table);
}

static void table_remove(struct tgw_match_table *table,
			 struct tgw_match_node *node)
{
	struct tgw_match_node **link, *heir;

	if (node->chain == node) {
		list_del(&node->same);
		return;
	}
	link = bucket_of(table, key_of(table, node));
	while (*link != node)
		link = &(*link)->chain;

	if (list_empty(&node->same)) {
		*link = node->chain;
		table->keys--;
		return;
	}
	heir = list_next_entry(node, same);
	heir->chain = node->chain;
	*link = heir;
	list_del(&node->same);
}

static void free_tables(struct tgw_match_table *tables, unsigned int *count)
{
	while (*count)
		kvfree(tables[--*count].buckets);
}

void tgw_posted_init(struct tgw_posted_queue *queue, u64 seed)
{
	*queue = (struct tgw_posted_queue){ .seed = seed };
	INIT_LIST_HEAD(&queue->all);
	INIT_LIST_HEAD(&queue->unhashed);
}

static struct tgw_match_table *posted_table(struct tgw_posted_queue *queue,
					    const struct tgw_key *mask)
{
	struct tgw_match_table *end = queue->tables + queue->table_count;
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
	if (queue->table_count == TGW_POSTED_TABLES ||
	    !table_init(table, mask, queue->seed,
			(int)offsetof(struct tgw_posted, key) -
				(int)offsetof(struct tgw_posted, node)))
		return NULL;
	queue->table_count++;
	return table;
}

static void posted_index(struct tgw_posted_queue *queue,
			 struct tgw_posted *entry)
{
	entry->table = queue->deep ? posted_table(queue, &entry->mask) : NULL;
	if (entry->table)
		table_add(entry->table, &entry->node);
	else
		list_add_tail(&entry->node.same, &queue->unhashed);
}

static void posted_set_deep(struct tgw_posted_queue *queue, bool deep)
{
	struct tgw_posted *entry;

	queue->deep = deep;
	free_tables(queue->tables, &queue->table_count);
	INIT_LIST_HEAD(&queue->unhashed);
	list_for_each_entry(entry, &queue->all, all)
		posted_index(queue, entry);
}

void tgw_posted_add(struct tgw_posted_queue *queue, struct tgw_posted *entry)
{
	entry->order = queue->next_order++;
	list_add_tail(&entry->all, &queue->all);
	if (++queue->count > TGW_MATCH_DEEP && !queue->deep)
		posted_set_deep(queue, true);
	else
		posted_index(queue, entry);
}

void tgw_posted_remove(struct tgw_posted_queue *queue, struct tgw_posted *entry)
{
	list_del(&entry->all);
	if (entry->table)
		table_remove(entry->table, &entry->node);
	else
		list_del(&entry->node.same);
	if (--queue->count <= TGW_MATCH_SHALLOW && queue->deep)
		posted_set_deep(queue, false);
}

struct tgw_posted *tgw_posted_find(struct tgw_posted_queue *queue,
				   const struct tgw_key *key)
{
	struct tgw_posted *entry, *oldest = NULL;
	struct tgw_match_node *node;
	size_t steps = 0;
	unsigned int i;

	for (i = 0; i < queue->table_count; i++) {
		node = *table_link(&queue->tables[i], key);
		if (!node)
			continue;
		entry = container_of(node, struct tgw_posted, node);
		if (!oldest || entry->order < oldest->order)
			oldest = entry;
	}
	list_for_each_entry(entry, &queue->unhashed, node.same) {
		if (oldest && oldest->order < entry->order)
			break;
		if (tgw_key_matches(&entry->key, key, &entry->mask))
			return entry;
		breathe(&steps);
	}
	return oldest;
}

void tgw_held_init(struct tgw_held_queue *queue, u64 seed)
{
	*queue = (struct tgw_held_queue){ .seed = seed };
	INIT_LIST_HEAD(&queue->all);
}

static void held_summarise(struct tgw_held_queue *queue,
			   const struct tgw_key *key)
{
	queue->ones.tag |= key->tag;
	queue->ones.scope |= key->scope;
	queue->zeros.tag |= ~key->tag;
	queue->zeros.scope |= ~key->scope;
}

void tgw_held_add(struct tgw_held_queue *queue, struct tgw_held *entry)
{
	unsigned int i;

	list_add_tail(&entry->all, &queue->all);
	held_summarise(queue, &entry->key);
	for (i = 0; i < queue->table_count; i++)
		table_add(&queue->tables[i], &entry->nodes[i]);
	if (++queue->count > TGW_MATCH_DEEP)
		queue->deep = true;
}

void tgw_held_remove(struct tgw_held_queue *queue, struct tgw_held *entry)
{
	unsigned int i;

	list_del(&entry->all);
	for (i = 0; i < queue->table_count; i++)
		table_remove(&queue->tables[i], &entry->nodes[i]);
	if (--queue->count > TGW_MATCH_SHALLOW)
		return;

	queue->deep = false;
	free_tables(queue->tables, &queue->table_count);
	queue->ones = (struct tgw_key){};
	queue->zeros = (struct tgw_key){};
	list_for_each_entry(entry, &queue->all, all)
		held_summarise(queue, &entry->key);
}

/* A message has no mask, so a table waits for a receive that needs it. */
static struct tgw_match_table *held_table(struct tgw_held_queue *queue,
					  const struct tgw_key *mask)
{
	struct tgw_match_table *table = queue->tables;
	struct tgw_held *entry;
	size_t steps = 0, node;
	unsigned int i;

	for (i = 0; i < queue->table_count; i++, table++)
		if (has_mask(table, mask))
			return table;

	node = offsetof(struct tgw_held, nodes) + i * sizeof(entry->nodes[0]);
	if (i == TGW_HELD_TABLES ||
	    !table_init(table, mask, queue->seed,
			(int)offsetof(struct tgw_held, key) - (int)node))
		return NULL;
	queue->table_count++;
	list_for_each_entry(entry, &queue->all, all) {
		table_add(table, &entry->nodes[i]);
		breathe(&steps);
	}
	return table;
}

struct tgw_held *tgw_held_find(struct tgw_held_queue *queue,
			       const struct tgw_key *key,
			       const struct tgw_key *mask)
{
	struct tgw_match_table *table;
	struct tgw_match_node *node;
	struct tgw_held *entry;
	size_t steps = 0;

	table = queue->deep ? held_table(queue, mask) : NULL;
	if (table) {
		node = *table_link(table, key);
		if (!node)
			return NULL;
		return container_of(key_of(table, node), struct tgw_held, key);
	}
	list_for_each_entry(entry, &queue->all, all) {
		if (tgw_key_matches(&entry->key, key, mask))
			return entry;
		breathe(&steps);
	}
	return NULL;
}
