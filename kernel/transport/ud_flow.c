// SPDX-License-Identifier: GPL-2.0-only
/* Joins a flow's two directions: every datagram acknowledges the other one. */
#include <linux/slab.h>

#include "transport/ud_flow.h"

void tgw_ud_flow_init(struct tgw_ud_flow *flow)
{
	tgw_ud_sender_init(&flow->sender);
	INIT_LIST_HEAD(&flow->receiver.packets);
}

void tgw_ud_flow_destroy(struct tgw_ud_flow *flow)
{
	tgw_ud_sender_destroy(&flow->sender);
	tgw_ud_receiver_destroy(&flow->receiver);
}

struct tgw_ud_item *tgw_ud_item_alloc(u32 size)
{
	struct tgw_ud_item *item =
		kmalloc(struct_size(item, bytes, size), GFP_KERNEL);

	if (item)
		*item = (struct tgw_ud_item){ .length = size };
	return item;
}

bool tgw_ud_flow_has_datagram(const struct tgw_ud_flow *flow)
{
	return flow->receiver.owes_ack ||
	       tgw_ud_sender_has_segment(&flow->sender);
}

u32 tgw_ud_flow_build(struct tgw_ud_flow *flow, struct tgw_ud_header *header,
		      u32 now)
{
	*header = (struct tgw_ud_header){ .type = TGW_UD_ACK };
	tgw_ud_receiver_build_ack(&flow->receiver, header);
	if (!tgw_ud_sender_has_segment(&flow->sender))
		return sizeof(*header);
	return sizeof(*header) +
	       tgw_ud_sender_build(&flow->sender, header, now);
}

int tgw_ud_flow_take(struct tgw_ud_flow *flow,
		     const struct tgw_ud_header *header, u32 length, u32 now)
{
	switch (header->type) {
	case TGW_UD_ACK:
		return tgw_ud_sender_take_ack(&flow->sender, header, now);
	case TGW_UD_PACKET:
	case TGW_UD_WRITE:
		return tgw_ud_sender_take_ack(&flow->sender, header, now) ?:
			       tgw_ud_receiver_take(&flow->receiver, header,
						    length - sizeof(*header));
	case TGW_UD_RESET:
		return -ECONNRESET;
	default:
		return -EPROTO;
	}
}
