/* SPDX-License-Identifier: MIT */
/*
 * Regions, and accesses that check their completions. Where there are two
 * processes, the leader is the initiator and the follower is the target.
 */
#ifndef SUPPORT_REGION_H
#define SUPPORT_REGION_H

#include "message.h"

#define BOTH_RIGHTS (TGW_REGION_READ | TGW_REGION_WRITE)

/* A PAIR_TEST without the variant no_lanes: no access takes a lane. */
#define ACCESS_TEST(name) ONE_WAY_TEST(name, program_way())
enum way program_way(void);

struct region {
	/* Means nothing in another process. */
	uint8_t *memory;
	size_t length;
	uint64_t key;
	/* What an initiator calls the first byte. */
	uint64_t base;
	/* The initiator's number for the target. */
	uint32_t peer;
};

/* BLANK, page-aligned, and with a BLANK page on either side. */
uint8_t *map_blank(size_t length);
struct region open_region(struct side *self, void *memory, size_t length,
			  unsigned int flags);
/* Both sides: the follower registers its @memory, and tells the leader. */
struct region share_memory(struct side *self, void *memory, size_t length,
			   unsigned int flags);
/* The same with memory from map_blank(). */
struct region share_blank(struct side *self, size_t length, unsigned int flags);
/* Such a region, and the pages around it, are still BLANK. */
void verify_unchanged(const struct region *region);
struct tgw_place place_in(const struct region *region, uint64_t offset);

/* Stands in for two barriers, between which this process is stopped. */
void stay_stopped(struct side *self);

/* In these ops the tag is the key. @seed chooses the bytes and the misalignment. */
struct op *start_put(struct side *self, struct tgw_place to, uint64_t seed,
		     size_t length, unsigned int flags);
struct op *start_get(struct side *self, struct tgw_place from, size_t length,
		     unsigned int flags);
/* On one unsigned 64-bit word. */
struct op *start_fetch(struct side *self, struct tgw_place at,
		       uint32_t operation, uint64_t operand,
		       unsigned int flags);

/* Waits for @op, checks its completion, and returns the status. */
int await_access(struct side *self, struct op *op, uint32_t opcode);
/* These also require success and free @op. */
void finish_put(struct side *self, struct op *op);
void finish_get(struct side *self, struct op *op, uint64_t seed);
uint64_t finish_fetch(struct side *self, struct op *op);

/* Start and finish. */
void put_pattern(struct side *self, struct tgw_place to, uint64_t seed,
		 size_t length);
void get_pattern(struct side *self, struct tgw_place from, uint64_t seed,
		 size_t length);

/* One for each way that an access travels. Atomics act on 64-bit words. */
struct access_kind {
	const char *name;
	size_t length;
	uint32_t opcode;
	uint32_t operation;
	/* TGW_REGION_* */
	unsigned int needs;
};

#define ACCESS_KINDS 11
extern const struct access_kind access_kinds[ACCESS_KINDS];

/* Whatever may write changes BLANK memory. */
struct op *start_access(struct side *self, const struct access_kind *kind,
			struct tgw_place at, unsigned int flags);
/* It ends with @status, and if the target refused it, has read nothing. */
void require_access(struct side *self, const struct access_kind *kind,
		    struct tgw_place at, int status);
/* The same for every kind. */
void require_accesses(struct side *self, struct tgw_place at, int status);

#endif /* SUPPORT_REGION_H */
