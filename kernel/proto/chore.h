/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Work for the next holder of a core's lock. An operation can end in the midst
 * of any list, so what its end sets off must not start on the spot.
 */
#ifndef TGW_PROTO_CHORE_H
#define TGW_PROTO_CHORE_H

#include <linux/list.h>

struct tgw_core;

struct tgw_chore {
	struct list_head node;
	void (*run)(struct tgw_chore *chore);
};

static inline void tgw_chore_init(struct tgw_chore *chore,
				  void (*run)(struct tgw_chore *chore))
{
	INIT_LIST_HEAD(&chore->node);
	chore->run = run;
}

/* A chore runs once, however often it was added, and not once the core is closed. */
void tgw_chore_add(struct tgw_core *core, struct tgw_chore *chore);
/* For a worker only, so that this thread can get back to its own work. */
void tgw_chore_put_off(struct tgw_core *core, struct tgw_chore *chore);

#endif /* TGW_PROTO_CHORE_H */
