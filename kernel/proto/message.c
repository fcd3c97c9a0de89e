// SPDX-License-Identifier: GPL-2.0-only
#include <linux/slab.h>

#include "message.h"
#include "service.h"

static bool is_event(const struct tgw_message *message)
{
	return tgw_class_has_stream(tgw_key_class(&message->held.key));
}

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
	copy->sequence = message->sequence;
	copy->since = jiffies;
	copy->flags = message->flags;
	copy->kept = true;
	if (is_event(copy))
		tgw_service_hold(copy);
	else
		tgw_credit_hold(copy->peer, size);
	return copy;
}

void tgw_message_release(struct tgw_message *message)
{
	if (!message->kept)
		return;
	if (is_event(message))
		tgw_service_release(message);
	else
		tgw_credit_release(message->peer, tgw_message_size(message));
	kvfree(message);
}
