/* SPDX-License-Identifier: MIT */
/*
 * Memory of several kinds behind one interface: a process's own, a udmabuf, and
 * what the test exporter makes.
 */
#ifndef SUPPORT_DMABUF_H
#define SUPPORT_DMABUF_H

#include "../../../../../kernel/tests/exporter.h"
#include "message.h"

/* Debian's Linux 6.1 has none. */
bool has_udmabuf(void);
/* Returns the descriptor, and in *@mapping the memory behind it. */
int make_udmabuf(size_t size, uint8_t **mapping);

enum store_kind {
	STORE_HOST,
	STORE_UDMABUF, /* or the next, where there is none */
	STORE_EXPORTED,
	STORE_IOMEM,
};

/* Starts BLANK. The attached range leaves out a margin at either end. */
struct store {
	size_t size;
	uint8_t *memory; /* for tagwire */
	int fd; /* the dma-buf, or -1 */
	int control; /* the exporter's file, or -1 */
	uint8_t *mapping; /* margin included; NULL with the exporter */
};

/* Aligned for atomics, and for no page. */
#define STORE_MARGIN (PAGE + 72)

struct store open_store(struct side *self, enum store_kind kind, size_t size);
/* One of the test exporter's, with EXPORTER_* @flags, and not yet attached. */
struct store export_store(size_t size, unsigned int flags);
int attach_store(struct side *self, struct store *store, unsigned int flags);
/* Detaches it, and closes the dma-buf's descriptor. */
void drop_store(struct side *self, struct store *store);
/* Drops it if need be, and checks that the exporter has it back, unharmed. */
void close_store(struct side *self, struct store *store);

/* Makes it BLANK but for the pattern @seed at @offset, as a device would. */
void fill_store(struct store *store, size_t offset, size_t length,
		uint64_t seed);
/* It is just so, margins included. */
void verify_store(const struct store *store, size_t offset, size_t length,
		  uint64_t seed);

struct exporter_state state_of(const struct store *store);
void fence_store(struct store *store, bool writes);
void signal_store(struct store *store);

#endif /* SUPPORT_DMABUF_H */
