/* SPDX-License-Identifier: GPL-2.0-only */
/* For the tests of ud's flows, and their fuzzer. */
#ifndef TGW_TESTS_FLOW_FAKE_H
#define TGW_TESTS_FLOW_FAKE_H

#include "transport/ud_flow.h"

/* As if @first datagrams had gone each way, so that the counts can soon wrap. */
static inline void fake_flow_init(struct tgw_ud_flow *flow, u32 payload,
				  u32 first)
{
	tgw_ud_flow_init(flow);
	flow->sender.payload = payload;
	flow->sender.acked = first;
	flow->sender.next = first;
	flow->sender.serial = first;
	flow->sender.echo = first;
	flow->sender.pace.recovery = first;
	flow->receiver.expected = first;
	flow->receiver.echo = first;
}

#endif /* TGW_TESTS_FLOW_FAKE_H */
