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

/* link_wire.c. Connections, whose packets move only when the fuzzer says so. */
void wire_init(void);
/* Lets some arrive on one connection, or cuts it, or forges a packet. */
void wire_step(void);
/* Returns whether there was anything to deliver. */
bool wire_deliver_all(void);
bool wire_is_empty(void);

/* link_memory.c. It is absent at first, or not, and has a length of 1 at least. */
struct memory {
	struct tgw_bulk bulk;
	struct list_head node; /* its owner's */
	bool present;
	u8 bytes[];
};

struct memory *memory_new(u32 length, bool present);
/* Ends the oldest page fault with @err. Returns false if there is none. */
bool memory_end_fault(int err);
/* The next window that was filled loses its bytes, as a dma-buf's can. */
void memory_refuse_store(bool refuse);
bool memory_is_unpinned(void);

#endif /* FUZZ_LINK_H */
