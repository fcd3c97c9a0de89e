/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An endpoint's depths and memory. They are read without its lock, so that no
 * process can hold up a listing, and need not be of one instant.
 */
#ifndef TGW_INSPECT_SUMMARY_H
#define TGW_INSPECT_SUMMARY_H

#include "endpoint/endpoint.h"

/* The members mean what the TGW_A_ENDPOINT_* attributes of their names do. */
struct tgw_summary {
	u32 flags; /* without those that describe the process */
	u32 peers;
	u32 posted;
	u32 unexpected;
	u32 unfinished;
	u32 unread;
	u32 unreaped;
	u64 age;
	u64 memory;
	struct tgw_amount held;
	struct tgw_amount budget;
};

void tgw_summarize(struct tgw_endpoint *ep, struct tgw_summary *summary);

#endif /* TGW_INSPECT_SUMMARY_H */
