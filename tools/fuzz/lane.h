/* SPDX-License-Identifier: MIT */
/* What the lane fuzzer puts in the place of the module. */
#ifndef FUZZ_LANE_H
#define FUZZ_LANE_H

#include <tagwire.h>

#include "input.h"

#define LANE_CELLS 16
#define LANE_MAX 256
#define LANE_SIZE                                                     \
	(sizeof(struct tgw_lane) + (LANE_CELLS - 1) * TGW_CELL_SIZE + \
	 sizeof(struct tgw_lane_entry) + LANE_MAX)

enum {
	HONEST,
	VANDAL,
	PEERS
};

/* The lanes from and to a peer. Each is an allocation of its own, for ASan. */
struct lanes {
	struct tgw_lane *in, *out;
	bool in_mapped;
};

extern struct lanes lanes[PEERS];

static inline struct tgw_lane_entry *lane_cell(struct tgw_lane *lane,
					       uint64_t position)
{
	return (void *)(lane + 1) + position % LANE_CELLS * TGW_CELL_SIZE;
}

/* Where a peer's next entry is expected, by the module or by the library. */
uint64_t lane_head(uint32_t peer);

/* lane_module.c. The library's system calls end up there. */
void module_start(void);
void module_stop(void);
/* The library may now make only so many system calls and look at the clock so often. */
void module_allow_calls(void);
/* Catches up with the sends in the ring, and may fall behind from then on. */
void module_set_pace(bool reads_late, bool settles_late);
/* Closes the lane to the honest peer at that load from it, or with 0 not at all. */
void module_close_soon(uint32_t loads);

/* lane.c, called by it. The vandal's turn, in the middle of a call to the library. */
void meanwhile(void);
/* A message to the honest peer has come out of its lane, or out of the ring. */
void honest_takes(struct tgw_key key, const void *bytes, size_t length);
void honest_drains_lane(void);

#endif /* FUZZ_LANE_H */
