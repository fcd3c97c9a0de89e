// SPDX-License-Identifier: GPL-2.0-only
#include <linux/slab.h>

#include "message.h"

struct tgw_message *tgw_message_keep(struct tgw_message *message)
{
	size_t size = tgw_message_size(message);
	struct tgw_message *copy;

	if (message->kept)
		return message;
	copy = tgw_core_alloc(message->peer->core, sizeof(*copy) + size);
	copy->held.key = message->held.key;
	copy->peer = message->peer;
	copy->length = message->length;
	copy->data = message->data;
	copy->bytes = memcpy(copy + 1, message->bytes, size);
	copy->send_id = message->send_id;
	copy->flags = message->flags;
	copy->kept = true;
	tgw_credit_hold(copy->peer, size);
	return copy;
}

void tgw_message_release(struct tgw_message *message)
{
	if (!message->kept)
		return;
	tgw_credit_release(message->peer, tgw_message_size(message));
	kvfree(message);
}
