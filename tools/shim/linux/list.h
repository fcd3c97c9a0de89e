/* SPDX-License-Identifier: MIT */
#ifndef TGW_SHIM_LIST_H
#define TGW_SHIM_LIST_H

#include <linux/types.h>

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

static inline void list_del_init(struct list_head *node)
{
	list_del(node);
	INIT_LIST_HEAD(node);
}

static inline void list_add(struct list_head *node, struct list_head *head)
{
	list_add_tail(node, head->next);
}

static inline void list_move_tail(struct list_head *node,
				  struct list_head *head)
{
	list_del(node);
	list_add_tail(node, head);
}

static inline void list_splice_tail_init(struct list_head *from,
					 struct list_head *head)
{
	if (list_empty(from))
		return;
	list_join(head->prev, from->next);
	list_join(from->prev, head);
	INIT_LIST_HEAD(from);
}

#define list_splice_init(from, head) list_splice_tail_init(from, (head)->next)

#define LIST_HEAD_INIT(name)     \
	{                        \
		&(name), &(name) \
	}
#define LIST_HEAD(name) struct list_head name = LIST_HEAD_INIT(name)

#define list_entry container_of
#define list_first_entry(head, type, member) \
	list_entry((head)->next, type, member)

#define list_last_entry(head, type, member) \
	list_entry((head)->prev, type, member)
#define list_prev_entry(entry, member)                                  \
	list_last_entry((struct list_head *)((char *)(entry) +          \
					     offsetof(typeof(*(entry)), \
						      member)),         \
			typeof(*(entry)), member)
#define list_is_first(node, head) ((node)->prev == (head))
#define list_is_singular(head) \
	(!list_empty(head) && (head)->next == (head)->prev)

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

#define list_for_each_entry_safe(entry, later, head, member)               \
	for ((entry) = list_entry((head)->next, typeof(*(entry)), member); \
	     (entry) != list_entry(head, typeof(*(entry)), member) &&      \
	     ((later) = list_entry((entry)->member.next, typeof(*(entry)), \
				   member));                               \
	     (entry) = (later))

#endif /* TGW_SHIM_LIST_H */
