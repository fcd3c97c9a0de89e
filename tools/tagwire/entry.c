// SPDX-License-Identifier: MIT
#include "entry.h"
#include "tags.h"

static int known(const struct words *words, size_t value)
{
	return value_of(words, word_for(words, value));
}

void add_entry(struct entry_list *list, const struct tgw_queue_entry *entry)
{
	if (list->count == list->room) {
		list->room = 2 * list->room + 1;
		list->at = reallocate(list->at, list->room, sizeof(*list->at));
	}
	list->at[list->count++] = (struct queue_entry){
		.tag = (__uint128_t)entry->tag_high << 64 | entry->tag,
		.mask = (__uint128_t)entry->mask_high << 64 | entry->mask,
		.length = entry->length,
		.age_ms = entry->age,
		.peer_number = entry->peer,
		.flags = entry->flags,
		.queue = known(&queue_words, entry->queue),
		.place = known(&place_words, entry->place),
		.wait = known(&wait_words, entry->wait),
		.opcode = known(&operation_words, entry->opcode),
		.kind = known(&class_words, entry->kind),
	};
}

json_t *entry_json(const struct queue_entry *entry)
{
	json_t *row = json_object();

	set_word(row, "queue", &queue_words, entry->queue);
	set_word(row, "operation", &operation_words, entry->opcode);
	set_word(row, "class", &class_words, entry->kind);
	set_text(row, "tag", tag_hex(entry->tag));
	if (entry->mask != FULL_MASK)
		set_text(row, "mask", tag_hex(entry->mask));
	if (entry->peer_number != TGW_PEER_ANY)
		set_number(row, "peer", entry->peer_number);
	set_number(row, "length", entry->length);
	set_number(row, "age_ms", entry->age_ms);
	set_word(row, "place", &place_words, entry->place);
	set_word(row, "waits_for", &wait_words, entry->wait);
	json_object_set_new(row, "flags",
			    flag_array(&entry_flag_words, entry->flags));
	return row;
}
