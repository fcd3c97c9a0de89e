/* SPDX-License-Identifier: MIT */
/* What the link fuzzer puts below and beside the real link layer. */
#ifndef FUZZ_LINK_H
#define FUZZ_LINK_H

#include "link/internal.h"

/* A host with one rail. */
struct machine {
	struct tgw_host host;
	struct tgw_rail rail;
	bool has_rail;
	/* A bit for each transport on which it refuses callers. */
	u8 refuses;
};

extern struct machine machines[2];
/* The wire has carried something that no host sent. */
extern bool forged;

/* A packet, or bytes for a window. Exactly as long as it says, for ASan. */
struct item {
	struct list_head node;
	bool write;
	struct tgw_target target;
	u32 length;
	u8 *bytes;
};

/* link_wire.c. Connections, whose packets move only when the fuzzer says so. */
void wire_init(void);
/* Lets some arrive on one connection, or cuts it, or forges a packet. */
void wire_step(void);
/* Returns whether there was anything to deliver. */
bool wire_deliver_all(void);
bool wire_is_empty(void);
void item_resize(struct item *item, u32 length);
/* Returns the body, which is all zeros. */
void *item_append(struct item *item, struct tgw_record record);

/* link_rules.c */
void rule_choose(void);
/* Forges @packet, if the rule applies. Returns whether it has to be refused now. */
bool rule_break(struct item *packet);
/* NULL for any other packet. */
const struct tgw_hello *hello_in(const void *bytes, u32 length);

/* link_memory.c. It is absent at first, or not, and has a length of 1 at least. */
struct memory {
	struct tgw_bulk bulk;
	struct list_head node; /* its owner's */
	bool present;
	bool scattered; /* a window gets only a little of it */
	u8 bytes[];
};

struct memory *memory_new(u32 length, bool present);
/* Ends the oldest page fault with @err. Returns false if there is none. */
bool memory_end_fault(int err);
/* The next windows that were filled lose their bytes, as a dma-buf's can. */
void memory_refuse_store(u32 count);
bool memory_is_unpinned(void);

#endif /* FUZZ_LINK_H */
