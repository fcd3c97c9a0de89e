// SPDX-License-Identifier: MIT
/* Both matching queues, against arrays that are searched from the start. */
#include <string.h>

#include "input.h"
#include "proto/match.h"

#define ENTRIES_MAX 600

/* An entry of either queue. Each is allocated alone, for ASan to watch. */
struct entry {
	struct tgw_posted posted;
	struct tgw_held held;
};

/* Oldest first. */
struct model {
	struct entry *entries[ENTRIES_MAX];
	size_t count;
};

enum action {
	ADD,
	CANCEL,
	PROBE,
	TAKE,
	ACTIONS
};

static struct tgw_posted_queue posted;
static struct tgw_held_queue held;
static struct model receives, messages;

static struct tgw_key some_key(void)
{
	struct tgw_key key = { input_bytes(1), 0 };

	if (input_one_in(4))
		key.scope = input_bytes(1) << input_pick(0, 32, 56);
	else if (input_one_in(8))
		key.tag = input_bytes(8);
	return key;
}

/* More distinct masks than either queue has tables. */
static struct tgw_key some_mask(void)
{
	return (struct tgw_key){
		input_pick(~0ULL, ~1ULL, ~0xf0ULL, 0xff, 0x0f, 0),
		input_pick(~0ULL, ~TGW_SCOPE_PEER, TGW_SCOPE_CLASS)
	};
}

static bool agree(struct tgw_key a, struct tgw_key b, struct tgw_key mask)
{
	return (a.tag & mask.tag) == (b.tag & mask.tag) &&
	       (a.scope & mask.scope) == (b.scope & mask.scope);
}

static void add(struct model *model, struct tgw_key key, struct tgw_key mask)
{
	struct entry *entry = malloc(sizeof(*entry));

	model->entries[model->count++] = entry;
	entry->posted.key = key;
	entry->posted.mask = mask;
	entry->held.key = key;
	if (model == &receives)
		tgw_posted_add(&posted, &entry->posted);
	else
		tgw_held_add(&held, &entry->held);
}

static void drop(struct model *model, size_t place)
{
	struct entry **at = &model->entries[place];

	if (model == &receives)
		tgw_posted_remove(&posted, &(*at)->posted);
	else
		tgw_held_remove(&held, &(*at)->held);
	free(*at);
	memmove(at, at + 1, (--model->count - place) * sizeof(*at));
}

/* Returns the place of the oldest match, or the count. */
static size_t find(struct model *model, struct tgw_key key, struct tgw_key mask)
{
	struct entry *expected = NULL;
	size_t place;

	for (place = 0; place < model->count; place++) {
		struct entry *entry = model->entries[place];

		if (agree(entry->held.key, key,
			  model == &receives ? entry->posted.mask : mask)) {
			expected = entry;
			break;
		}
	}
	if (model == &receives)
		require(tgw_posted_find(&posted, &key) ==
			(expected ? &expected->posted : NULL));
	else
		require(tgw_held_find(&held, &key, &mask) ==
			(expected ? &expected->held : NULL));
	return place;
}

static void check_summary(void)
{
	struct tgw_key ones = {}, zeros = {};

	for (size_t i = 0; i < messages.count; i++) {
		struct tgw_key key = messages.entries[i]->held.key;

		ones = (struct tgw_key){ ones.tag | key.tag,
					 ones.scope | key.scope };
		zeros = (struct tgw_key){ zeros.tag | ~key.tag,
					  zeros.scope | ~key.scope };
	}
	require(agree(held.ones, ones, ones) &&
		agree(held.zeros, zeros, zeros));
	if (messages.count <= TGW_MATCH_SHALLOW)
		require(!memcmp(&ones, &held.ones, sizeof(ones)) &&
			!memcmp(&zeros, &held.zeros, sizeof(zeros)));
}

/* A run of keys, so that short inputs make deep queues. */
static void run(struct model *model, enum action action)
{
	uint32_t count = input_pick(1, 2, 9, 30, 70),
		 stride = input_pick(1, 0, 16, 255);
	struct tgw_key key = some_key(), mask = some_mask();
	size_t place;

	for (; count--; key.tag += stride) {
		if (action == ADD) {
			if (model->count < ENTRIES_MAX)
				add(model, key, mask);
			continue;
		}
		place = action == CANCEL && model->count ?
				key.tag % model->count :
				find(model, key, mask);
		if (action != PROBE && place < model->count)
			drop(model, place);
	}
}

void fuzz(void)
{
	uint64_t seed = input_bytes(1);

	tgw_posted_init(&posted, seed);
	tgw_held_init(&held, seed);
	while (input_left()) {
		struct model *model = input_below(2) ? &receives : &messages;

		if (input_one_in(16))
			fail_allocation(input_below(4));
		run(model, input_below(ACTIONS));
		require(posted.count == receives.count &&
			held.count == messages.count);
		check_summary();
	}
	/* Empty queues own no memory, or LeakSanitizer will tell. */
	while (receives.count)
		drop(&receives, 0);
	while (messages.count)
		drop(&messages, messages.count - 1);
}
