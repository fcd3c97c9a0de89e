// SPDX-License-Identifier: MIT
#include "kernel.h"

struct xa_slot {
	unsigned long index;
	void *entry;
};

void *rhashtable_lookup_fast(struct rhashtable *table, const void *key,
			     struct rhashtable_params params)
{
	for (struct hlist_node *node = table->first; node; node = node->next) {
		void *entry = bytes_before(node, params.head_offset);

		if (!memcmp(entry + params.key_offset, key, params.key_len))
			return entry;
	}
	return NULL;
}

void rb_add_cached(struct rb_node *node, struct rb_root_cached *root,
		   bool (*less)(struct rb_node *, const struct rb_node *))
{
	struct hlist_node **from = &root->first;

	while (*from && !less(node, *from))
		from = &(*from)->next;
	chain_add(container_of(from, struct hlist_head, first), node);
}

struct llist_node *llist_reverse_order(struct llist_node *node)
{
	struct llist_head reversed = {};

	for (struct llist_node *next; node; node = next) {
		next = node->next;
		llist_add(node, &reversed);
	}
	return reversed.next;
}

/* The place of the first entry from @index on. */
static size_t xa_seek(const struct xarray *array, unsigned long index)
{
	size_t low = 0, high = array->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (array->slots[middle].index < index)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void *xa_next(struct xarray *array, unsigned long *index)
{
	size_t at = xa_seek(array, *index);

	if (at == array->count)
		return NULL;
	*index = array->slots[at].index;
	return array->slots[at].entry;
}

void *xa_load(struct xarray *array, unsigned long index)
{
	unsigned long found = index;
	void *entry = xa_next(array, &found);

	return found == index ? entry : NULL;
}

void *xa_set(struct xarray *array, unsigned long index, void *entry)
{
	const size_t size = sizeof(struct xa_slot);
	size_t at = xa_seek(array, index);
	void *old = xa_load(array, index);

	if (old && !entry) {
		memmove(array->slots + at, array->slots + at + 1,
			(--array->count - at) * size);
	} else if (entry && !old) {
		if (array->count % 16 == 0)
			array->slots = realloc(array->slots,
					       (array->count + 16) * size);
		memmove(array->slots + at + 1, array->slots + at,
			(array->count++ - at) * size);
	}
	if (entry)
		array->slots[at] = (struct xa_slot){ index, entry };
	return old;
}

int xa_take(struct xarray *array, u32 *index, void *entry, u32 *next)
{
	while (!*next || xa_load(array, *next))
		++*next;
	if (xa_insert(array, *next, entry, GFP_KERNEL))
		return -ENOMEM;
	*index = (*next)++;
	return 0;
}

void xa_destroy(struct xarray *array)
{
	free(array->slots);
	*array = (struct xarray){};
}
