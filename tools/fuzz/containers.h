/* SPDX-License-Identifier: MIT */
/* The part of kernel.h with hash tables, bitmaps and an xarray for a few values. */
#ifndef FUZZ_CONTAINERS_H
#define FUZZ_CONTAINERS_H

struct hlist_node {
	struct hlist_node *next, **from;
};

struct hlist_head {
	struct hlist_node *first;
};

static inline void chain_add(struct hlist_head *head, struct hlist_node *node)
{
	*node = (struct hlist_node){ head->first, &head->first };
	if (node->next)
		node->next->from = &node->next;
	head->first = node;
}

static inline void hash_del(struct hlist_node *node)
{
	if (node->next)
		node->next->from = node->from;
	if (node->from)
		*node->from = node->next;
	*node = (struct hlist_node){};
}

static inline void *chain_entry(struct hlist_node *node, size_t offset)
{
	return node ? bytes_before(node, offset) : NULL;
}

static inline void *chain_next(const void *entry, size_t offset)
{
	return chain_entry(((const struct hlist_node *)(entry + offset))->next,
			   offset);
}

#define hlist_entry_safe(node, type, member) \
	chain_entry(node, offsetof(type, member))
#define hlist_for_each_entry_from(entry, member) \
	for (; entry;                            \
	     (entry) = chain_next(entry, offsetof(typeof(*(entry)), member)))
#define hlist_for_each_entry(entry, head, member)                        \
	for ((entry) = hlist_entry_safe((head)->first, typeof(*(entry)), \
					member);                         \
	     entry;                                                      \
	     (entry) = chain_next(entry, offsetof(typeof(*(entry)), member)))

#define DECLARE_HASHTABLE(name, bits) struct hlist_head name[1 << (bits)]
#define DEFINE_HASHTABLE DECLARE_HASHTABLE
#define HASH_SIZE COUNT_OF
#define HASH_BITS(table) __builtin_ctz(HASH_SIZE(table))
#define hash_min(key, bits) ((key) % BIT(bits))
#define hash_init(table) memset(table, 0, sizeof(table))
#define hash_hashed(node) (!!(node)->from)
#define hash_add(table, node, key) \
	chain_add(&(table)[(key) % HASH_SIZE(table)], node)
#define hash_for_each_possible(table, entry, member, key) \
	hlist_for_each_entry(entry, &(table)[(key) % HASH_SIZE(table)], member)
#define hash_for_each(table, bucket, entry, member)                 \
	for ((bucket) = 0; (bucket) < HASH_SIZE(table); (bucket)++) \
		hlist_for_each_entry(entry, &(table)[bucket], member)

/* Indices that differ in their lowest bit stay apart. */
#define DEFINE_XARRAY(name) unsigned long name[2]
#define xa_load(array, index) ((*(array))[(index) % 2])
#define xa_store(array, index, value, ...) \
	(xa_load(array, index) = (unsigned long)(value), 0)
#define xa_mk_value(value) ((void *)(value))
#define xa_to_value(entry) (entry)
#define xa_err(result) (result)

/* A bitmap has 128 bits. */
#define DECLARE_BITMAP(name, bits)    \
	static_assert((bits) == 128); \
	__uint128_t name[1]
#define bitmap_zero(map, ...) (*(map) = 0)
#define bitmap_empty(map, ...) (!*(map))
#define bitmap_shift_right(to, from, shift, ...) (*(to) = *(from) >> (shift))
#define bitmap_to_arr32(words, map, bits) memcpy(words, map, (bits) / 8)

static inline bool __test_and_set_bit(int bit, __uint128_t *map)
{
	bool was = *map >> bit & 1;

	*map |= (__uint128_t)1 << bit;
	return was;
}

static inline int find_first_zero_bit(const __uint128_t *map, int bits)
{
	int bit = 0;

	while (bit < bits && *map >> bit & 1)
		bit++;
	return bit;
}

/* For one word. */
#define for_each_set_bit(bit, word, bits)                      \
	for (u64 left = *(word);                               \
	     left && ((bit) = __builtin_ctzll(left)) < (bits); \
	     left &= left - 1)

#endif /* FUZZ_CONTAINERS_H */
