/* SPDX-License-Identifier: MIT */
/* Registered memory, accesses to it, and checks on counters. */
#ifndef FABRIC_AREA_H
#define FABRIC_AREA_H

#include "port.h"

#define REMOTE_ACCESS (FI_REMOTE_READ | FI_REMOTE_WRITE)
#define RMA_READ (FI_RMA | FI_READ)
#define RMA_WRITE (FI_RMA | FI_WRITE)
/* It needs all 64 bits. */
#define AREA_KEY UINT64_C(0xfedcba9876543210)

struct area {
	uint8_t *bytes;
	size_t size;
	struct fid_mr *mr;
};

/* Blank memory, registered in the port's domain. */
struct area open_area(struct port *port, size_t size, uint64_t access,
		      uint64_t key);
void close_area(struct area *area);
/* Both sides: join_cold(), each with an area under AREA_KEY, and the reverse. */
struct area join_with_area(struct side *self, struct port *port,
			   const struct setup *setup, size_t size);
void leave_with_area(struct side *self, struct port *port, struct area *area);
/* It has message @tag at @offset and nothing else. Leaves it blank. */
void verify_area(struct area *area, size_t offset, uint64_t tag, size_t length);

/*
 * These post to @port->peer, and return the call's result. The remote CQ data is
 * the complement of @offset.
 */
int port_write(struct port *port, uint64_t key, uint64_t offset,
	       const void *bytes, size_t length, uint64_t flags, void *context);
int port_read(struct port *port, uint64_t key, uint64_t offset, void *buffer,
	      size_t length, uint64_t flags, void *context);
/* Adds to one 64-bit word, and fetches it unless @old is NULL. */
int port_add(struct port *port, uint64_t key, uint64_t offset,
	     const uint64_t *operand, uint64_t *old, uint64_t flags,
	     void *context);
/* Writes a few bytes, and returns the entry's error or 0. */
int port_poke(struct port *port, uint64_t key, uint64_t offset);

/* Takes the next entry of @port->tx, which is the success of @context. */
void port_finished(struct port *port, void *context, uint64_t flags);
/* Or its failure. */
void port_refused(struct port *port, void *context, uint64_t flags, int err);

/* Waits for exactly these numbers. */
void require_tally(struct fid_cntr *counter, uint64_t value, uint64_t errors);
struct fi_triggered_context when_at(struct fid_cntr *counter, size_t threshold);

#endif /* FABRIC_AREA_H */
