/* SPDX-License-Identifier: MIT */
/* As much of the kernel's lists and basic types as the matcher uses. */
#ifndef TGW_SHIM_LIST_H
#define TGW_SHIM_LIST_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#define u32 __u32
#define u64 __u64

static inline void *bytes_before(const void *pointer, size_t count)
{
	return (char *)pointer - count;
}

#define container_of(pointer, type, member) \
	((type *)bytes_before(pointer, offsetof(type, member)))

struct list_head {
	struct list_head *next;
	struct list_head *prev;
};

static inline void list_join(struct list_head *first, struct list_head *second)
{
	first->next = second;
	second->prev = first;
}

static inline void INIT_LIST_HEAD(struct list_head *head)
{
	list_join(head, head);
}

static inline bool list_empty(const struct list_head *head)
{
	return head->next == head;
}

static inline void list_add_tail(struct list_head *node, struct list_head *head)
{
	list_join(head->prev, node);
	list_join(node, head);
}

static inline void list_del(struct list_head *node)
{
	list_join(node->prev, node->next);
}

#define list_entry container_of

#define list_first_entry_or_null(head, type, member) \
	(list_empty(head) ? NULL : list_entry((head)->next, type, member))

#define list_for_each_entry_from(entry, head, member)                     \
	for (; (entry) != list_entry(head, typeof(*(entry)), member);     \
	     (entry) = list_entry((entry)->member.next, typeof(*(entry)), \
				  member))

#define list_for_each_entry(entry, head, member)                           \
	for ((entry) = list_entry((head)->next, typeof(*(entry)), member); \
	     (entry) != list_entry(head, typeof(*(entry)), member);        \
	     (entry) = list_entry((entry)->member.next, typeof(*(entry)),  \
				  member))

#endif /* TGW_SHIM_LIST_H */
