// SPDX-License-Identifier: MIT
/*
 * Ways to make a sound packet break one rule of the wire. Many would go unnoticed
 * otherwise, as taking such a packet harms no memory.
 */
#include "link.h"

/* What a rule is about, besides a type of record. */
enum {
	HEADER = 100,
	TERMS, /* an OFFER or an ACCEPT */
	ACCEPT,
};

struct rule {
	u16 place;
	enum {
		SET,
		ADD,
		REPEAT,
		CUT,
		APPEND
	} how;
	u8 offset, size;
	u32 value;
	u16 type; /* of the record of zeros to append */
	bool answered; /* it fails one pull, and the connection stays */
};

#define FIELD(type, member) \
	offsetof(struct type, member), sizeof(((struct type *)0)->member)
#define HELLO(member) FIELD(tgw_hello, member)
#define RECORD(member) FIELD(tgw_record, member)
#define BODY(type, member) sizeof(struct tgw_record) + FIELD(type, member)
#define NEW(type, body, value) 0, sizeof(struct body), value, TGW_RECORD_##type

static const struct rule rules[] = {
	{ HEADER, ADD, FIELD(tgw_packet_header, sent), 1 },
	{ HEADER, ADD, FIELD(tgw_packet_header, received), 1000 },
	{ HEADER, SET, FIELD(tgw_packet_header, credits), TGW_CREDITS_MAX + 1 },
	{ HEADER, ADD, FIELD(tgw_packet_header, flags), TGW_PACKET_FLAGS + 1 },
	{ HEADER, CUT, .value = sizeof(struct tgw_packet_header) - 8 },
	{ HEADER, CUT, .value = sizeof(struct tgw_packet_header) + 4 },
	{ TGW_RECORD_FRAME, SET, RECORD(type), TGW_RECORD_NONCE },
	{ TGW_RECORD_FRAME, SET, RECORD(value), TGW_FRAME_MAX + 1 },
	{ TGW_RECORD_FRAME, SET, RECORD(value), 1 },
	{ TGW_RECORD_MORE, SET, RECORD(type), TGW_RECORD_FRAME },
	{ TGW_RECORD_MORE, ADD, RECORD(value), 8 },
	{ TGW_RECORD_PULL, ADD, RECORD(length), -1 },
	{ TGW_RECORD_PULL, SET, RECORD(value), 0 },
	{ TGW_RECORD_PULL, SET, RECORD(value), TGW_WINDOW_BYTES + 1 },
	{ TGW_RECORD_PULL, ADD, BODY(tgw_wire_pull, offset), U32_MAX,
	  .answered = true },
	{ TGW_RECORD_PULL, REPEAT, .value = TGW_WINDOWS },
	{ TGW_RECORD_DONE, ADD, RECORD(length), -1 },
	{ TGW_RECORD_DONE, SET, RECORD(value), TGW_OUTCOME_REVOKED + 1 },
	{ TGW_RECORD_DONE, ADD, BODY(tgw_wire_done, written),
	  TGW_WINDOW_BYTES },
	{ TGW_RECORD_DONE, REPEAT, .value = TGW_WINDOWS },
	{ TGW_RECORD_READY, ADD, RECORD(length), -1 },
	{ HEADER, APPEND, NEW(DONE, tgw_wire_done, TGW_OUTCOME_OK) },
	{ HEADER, APPEND, NEW(READY, tgw_wire_source, TGW_OUTCOME_LATER) },
	{ HEADER, APPEND,
	  NEW(READY, tgw_wire_source, TGW_OUTCOME_REVOKED + 1) },
	{ TERMS, APPEND, .type = TGW_OPTION_CRITICAL },
	{ TGW_RECORD_NONCE, SET, RECORD(type), TGW_RECORD_PROOF },
	{ TGW_RECORD_PROOF, SET, RECORD(type), TGW_RECORD_NONCE },
	{ TGW_RECORD_PROOF, ADD, sizeof(struct tgw_record), 1, 1 },
	{ TGW_RECORD_RAILS, ADD, RECORD(length), -1 },
	{ TERMS, CUT, .value = sizeof(u32) },
	{ TERMS, CUT, .value = sizeof(struct tgw_hello) - 8 },
	{ TERMS, ADD, HELLO(magic), 1 },
	{ TERMS, SET, HELLO(version_min), TGW_WIRE_VERSION_MAX + 1 },
	{ TERMS, SET, HELLO(version_max), TGW_WIRE_VERSION_MIN - 1 },
	{ TERMS, SET, HELLO(verdict), TGW_VERDICT_STRANGER + 1 },
	{ TERMS, SET, HELLO(port), 0 },
	{ TERMS, SET, HELLO(port), PROT_SOCK >> 8 },
	{ TERMS, SET, HELLO(incarnation), 0 },
	{ TERMS, SET, HELLO(epoch), 0 },
	{ TERMS, ADD, HELLO(peer_epoch), 1 },
	{ TERMS, ADD, HELLO(received), 1000 },
	{ TERMS, SET, HELLO(packet_size), TGW_PACKET_MIN - 1 },
	{ TERMS, SET, HELLO(credits), 2 },
	{ TERMS, SET, HELLO(credits), TGW_CREDITS_MAX + 1 },
	{ ACCEPT, ADD, HELLO(incarnation), 2 },
	{ ACCEPT, ADD, HELLO(peer_epoch), 1 },
};

static const struct rule *rule;
static u32 spared;

/* Many rules share their code in the module, so coverage would not keep them all. */
void rule_choose(void)
{
	rule = &rules[input_hash() % COUNT_OF(rules)];
	spared = input_pick(0, 1, 0, 3);
}

const struct tgw_hello *hello_in(const void *bytes, u32 length)
{
	const struct tgw_hello *hello = bytes;

	return length >= sizeof(*hello) && hello->magic == TGW_HELLO_MAGIC ?
		       hello :
		       NULL;
}

static const void *find(u16 place, const struct item *packet)
{
	const struct tgw_hello *hello = hello_in(packet->bytes, packet->length);
	struct tgw_arrival rest = { packet->bytes, packet->length };
	const struct tgw_record *record;

	if (place == HEADER)
		return hello ? NULL : packet->bytes;
	if (place > HEADER)
		return hello && (hello->verdict == TGW_VERDICT_ACCEPT ||
				 (hello->verdict == TGW_VERDICT_OFFER &&
				  place == TERMS)) ?
			       hello :
			       NULL;
	tgw_packet_take(&rest, hello ? sizeof(*hello) :
				       sizeof(struct tgw_packet_header));
	while ((record = tgw_record_take(&rest)) && record->type != place)
		;
	return record;
}

static void repeat(struct item *packet, const struct tgw_record *record,
		   u32 count)
{
	u32 size = tgw_record_size(record->length),
	    from = (const u8 *)record - packet->bytes, to = packet->length;

	item_resize(packet, to + count * size);
	for (; to < packet->length; to += size)
		memcpy(packet->bytes + to, packet->bytes + from, size);
}

static void overwrite(void *field)
{
	u64 value = 0;

	if (rule->how == ADD)
		memcpy(&value, field, rule->size);
	value += rule->value;
	memcpy(field, &value, rule->size);
}

bool rule_break(struct item *packet)
{
	void *place = (void *)find(rule->place, packet);

	if (!place || spared--)
		return false;
	if (rule->how == CUT)
		item_resize(packet, rule->value);
	else if (rule->how == REPEAT)
		repeat(packet, place, rule->value);
	else if (rule->how == APPEND)
		item_append(packet, (struct tgw_record){ rule->type, rule->size,
							 rule->value });
	else
		overwrite(place + rule->offset);
	forged = true;
	return !rule->answered;
}
