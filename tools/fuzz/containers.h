/* SPDX-License-Identifier: MIT */
/* The part of kernel.h with containers. They are plain, and only fit for few entries. */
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

/* An rhashtable is one chain. */
#define rhash_head hlist_node
#define rhashtable hlist_head

struct rhashtable_params {
	size_t key_len, key_offset, head_offset;
	bool automatic_shrinking;
};

void *rhashtable_lookup_fast(struct rhashtable *table, const void *key,
			     struct rhashtable_params params);
#define rhashtable_init(table, ...) ((table)->first = NULL, 0)
#define rhashtable_destroy(...) ((void)0)
#define rhashtable_insert_fast(table, node, ...) \
	(allocation_fails() || (chain_add(table, node), false))
#define rhashtable_remove_fast(table, node, ...) ((void)(table), hash_del(node))

/* A tree is a sorted chain. */
#define rb_node hlist_node
#define rb_root_cached hlist_head
#define RB_ROOT_CACHED ((struct hlist_head){})
#define rb_entry_safe(node, type, member) \
	((type *)hlist_entry_safe((void *)(node), type, member))
#define rb_first_cached(root) ((root)->first)
#define rb_next(node) ((node)->next)
#define rb_erase_cached(node, ...) hash_del(node)
void rb_add_cached(struct rb_node *node, struct rb_root_cached *root,
		   bool (*less)(struct rb_node *, const struct rb_node *));

struct llist_node {
	struct llist_node *next;
};

#define llist_head llist_node
#define init_llist_head(head) ((head)->next = NULL)
#define llist_empty(head) (!(head)->next)
#define llist_add(node, head) \
	((node)->next = (head)->next, (head)->next = (node))
#define llist_del_all(head) __atomic_exchange_n(&(head)->next, NULL, 0)
#define llist_for_each_entry_safe(entry, later, first, member)             \
	for ((entry) = hlist_entry_safe((void *)(first), typeof(*(entry)), \
					member);                           \
	     (entry) &&                                                    \
	     ((later) = hlist_entry_safe((void *)(entry)->member.next,     \
					 typeof(*(entry)), member),        \
	     true);                                                        \
	     (entry) = (later))
struct llist_node *llist_reverse_order(struct llist_node *node);

/* An xarray is sorted, and only inserting, reserving and allocating can fail. */
struct xarray {
	struct xa_slot *slots;
	size_t count;
};

void *xa_load(struct xarray *array, unsigned long index);
void *xa_set(struct xarray *array, unsigned long index, void *entry);
void *xa_next(struct xarray *array, unsigned long *index);
/* Takes the first free index from *@next on. */
int xa_take(struct xarray *array, u32 *index, void *entry, u32 *next);
void xa_destroy(struct xarray *array);

#define DEFINE_XARRAY(name) struct xarray name
#define xa_limit_32b 0
#define xa_init_flags(array, ...) (*(array) = (struct xarray){})
#define xa_lock(...) ((void)0)
#define xa_unlock(...) ((void)0)
#define xa_mk_value(value) ((void *)(value))
#define xa_to_value(entry) ((unsigned long)(entry))
#define xa_err(result) ((void)(result), 0)
#define xa_store(array, index, entry, ...) xa_set(array, index, entry)
#define xa_erase(array, index) xa_set(array, index, NULL)
#define xa_reserve(array, index, gfp) \
	(!xa_load(array, index) && !(gfp) && allocation_fails() ? -ENOMEM : 0)
#define xa_insert(array, index, entry, gfp)       \
	(xa_load(array, index)	       ? -EBUSY : \
	 xa_reserve(array, index, gfp) ?:         \
					 xa_err(xa_set(array, index, entry)))
#define xa_alloc(array, index, entry, ...) \
	xa_take(array, index, entry, &(u32){ 0 })
#define xa_alloc_cyclic(array, index, entry, limit, next, ...) \
	((void)(limit), xa_take(array, index, entry, next))
#define xa_find(array, index, ...) xa_next(array, index)
#define xa_find_after(array, index, ...) (++*(index), xa_next(array, index))
#define xa_for_each(array, index, entry) \
	for ((index) = 0; ((entry) = xa_next(array, &(index))); (index)++)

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
