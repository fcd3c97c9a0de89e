/* SPDX-License-Identifier: MIT */
/*
 * An ordinary endpoint for a misbehaving peer to talk to. It checks that each of its
 * operations completes once, and that only the memory that it offered changes.
 */
#ifndef ROGUE_VICTIM_H
#define ROGUE_VICTIM_H

#include "../support/side.h"

/* What it offers to read is this byte, or the zeros that the peer wrote. */
#define OFFERED 0x5a
#define REGION_LENGTH (64 * KIB)
#define JOB_SHORT ((size_t)64)
#define JOB_LONG (40 * KIB)
/* It keeps receives posted for the tags below this, and has only handler 0. */
#define WANTED_TAGS 4

/* The data of such a message has a bit for each job to do with its sender. */
#define TAG_PROVOKE UINT64_C(0x70726f766f6b6521)
#define TAG_END UINT64_C(0x7468617420697321)

enum job_kind {
	JOB_SEND,
	JOB_SYNC_SEND,
	JOB_LONG_SEND,
	JOB_PUT,
	JOB_LONG_PUT,
	JOB_GET,
	JOB_LONG_GET,
	JOB_FETCH,
	JOB_LONG_ACTIVE,
	JOB_FLUSH,
	JOB_RECEIVE,
	JOB_KINDS
};

/* What a process of the same job would know. */
struct victim {
	struct tgw_address address;
	uint64_t open_key; /* to read and write */
	uint64_t sealed_key; /* only to read */
};

#define VICTIM_JOB_KEY 0x726f6775

void victim_open(struct victim *victim);
/* Serves until TAG_END has come and all its jobs have ended, and closes. */
void victim_serve(void);

#endif /* ROGUE_VICTIM_H */
