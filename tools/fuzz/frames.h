/* SPDX-License-Identifier: MIT */
/* What the frames fuzzer puts above, below and beside the real kernel/proto. */
#ifndef FUZZ_FRAMES_H
#define FUZZ_FRAMES_H

#include "endpoint/endpoint.h"
#include "proto/stream.h"

/* Even ones are on one host, and odd ones on the other. */
#define PROCESSES 3
#define REGIONS 3
/* The region with this key never changes. */
#define STEADY_KEY 0

struct offer {
	u64 addr; /* 0 if there is no such region */
	struct tgw_region *revoked; /* and not yet idle */
};

struct process {
	struct tgw_endpoint *ep;
	struct tgw_wire_address address;
	bool lazy; /* leaves its completions in the ring */
	struct offer regions[REGIONS];
};

extern struct process processes[PROCESSES];

/* frames_posts.c. Operations, and what has to be true of their completions. */
/* These two need the core's lock. */
void post_some(struct process *process);
/* Returns whether there was any message or claim to receive. */
bool post_receives_for_all(struct process *process);
void take_completion(struct process *process, const struct tgw_cqe *cqe);
/* All that depends only on honest peers has completed, but for receives. */
void posts_check_progress(void);
void posts_stop(void);

/* frames_endpoint.c */
void endpoint_open(struct process *process, u64 job_key);
/* Returns whether there was any completion. */
bool endpoint_poll(struct process *process);
void endpoint_close(struct process *process);
bool endpoints_are_freed(void);

/* frames_link.c. Frames and pulls move only when the fuzzer says so. */
extern struct tgw_host *opening_host;
/* The link has carried a frame that no endpoint sent. */
extern bool forged;

struct tgw_host *host_at(int side);
void link_start(void);
/* These two return whether there was anything to do. */
bool link_deliver(int side, u32 count);
bool link_serve_pull(int side, int err);
/* Invents a frame, or chooses one that is yet to arrive. */
void link_forge(int side);
void link_lose(void);
void link_stop(void);

/* frames_memory.c. Each block is an allocation of its own, for ASan. */
u64 block_new(struct process *owner, u32 length, bool writable, u32 seed);
/* Ignores whether the bytes are paged in. */
void *block_reach(const struct tgw_space *space, u64 addr, u64 length,
		  bool write);
void block_free(u64 addr);
/* Pages out all but the first @length bytes. */
void block_page_out(u64 addr, u32 length);
/* Ends the oldest page fault with @err. Returns false if there is none. */
bool memory_end_fault(int err);
void memory_stop(void);

/* These define the function @name, whatever its type. The first returns zero. */
#define DOES_NOTHING(name) FAKE(name, does_nothing)
#define NEVER_CALLED(name) FAKE(name, never_called)
#define FAKE(name, body) \
	typeof(body) fake_##name __asm__(#name) __attribute__((alias(#body)))

__attribute__((unused)) static long does_nothing(void)
{
	return 0;
}

__attribute__((unused)) static long never_called(void)
{
	abort();
}

static inline struct tgw_core *core_of(const struct process *process)
{
	return &process->ep->core;
}

#endif /* FUZZ_FRAMES_H */
