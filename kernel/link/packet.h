/* SPDX-License-Identifier: GPL-2.0-only */
/* Writing and reading the records of a packet. */
#ifndef TGW_LINK_PACKET_H
#define TGW_LINK_PACKET_H

#include "link/link.h"
#include "link/wire.h"
#include "transport/transport.h"

/* A packet being filled. Both numbers are multiples of TGW_WIRE_ALIGN. */
struct tgw_packet {
	void *bytes;
	u32 length;
	u32 size;
};

static inline u32 tgw_record_size(u32 length)
{
	return sizeof(struct tgw_record) + ALIGN(length, TGW_WIRE_ALIGN);
}

/* Returns where the body goes, or NULL if there is no room. */
static inline void *tgw_packet_add(struct tgw_packet *packet, u16 type,
				   u32 length, u32 value)
{
	struct tgw_record *record = packet->bytes + packet->length;

	if (tgw_record_size(length) > packet->size - packet->length)
		return NULL;
	packet->length += tgw_record_size(length);
	/* Clears the padding. */
	*(u64 *)(packet->bytes + packet->length - sizeof(u64)) = 0;
	record->type = cpu_to_le16(type);
	record->length = cpu_to_le16(length);
	record->value = cpu_to_le32(value);
	return record->body;
}

/* Takes @size bytes off the front of @rest, or returns NULL. */
static inline const void *tgw_packet_take(struct tgw_arrival *rest, u32 size)
{
	const void *bytes = rest->bytes;

	if (size > rest->length)
		return NULL;
	rest->bytes += size;
	rest->length -= size;
	return bytes;
}

/* Returns NULL unless @rest starts with a whole record. */
static inline const struct tgw_record *tgw_record_take(struct tgw_arrival *rest)
{
	const struct tgw_record *record = rest->bytes;

	if (rest->length < sizeof(*record))
		return NULL;
	return tgw_packet_take(rest,
			       tgw_record_size(le16_to_cpu(record->length)));
}

/* Returns NULL unless the body has exactly @size bytes. */
static inline const void *tgw_record_body(const struct tgw_record *record,
					  size_t size)
{
	return le16_to_cpu(record->length) == size ? record->body : NULL;
}

static inline struct tgw_wire_source
tgw_name_to_wire(const struct tgw_source_name *name)
{
	return (struct tgw_wire_source){ .endpoint =
						 cpu_to_le64(name->endpoint),
					 .id = cpu_to_le32(name->id) };
}

static inline struct tgw_source_name
tgw_name_from_wire(const struct tgw_wire_source *name)
{
	return (struct tgw_source_name){ le64_to_cpu(name->endpoint),
					 le32_to_cpu(name->id) };
}

static inline u64 tgw_name_key(const struct tgw_source_name *name)
{
	return rol64(name->endpoint, 32) ^ name->id;
}

static inline bool tgw_name_equal(const struct tgw_source_name *a,
				  const struct tgw_source_name *b)
{
	return a->endpoint == b->endpoint && a->id == b->id;
}

#endif /* TGW_LINK_PACKET_H */
