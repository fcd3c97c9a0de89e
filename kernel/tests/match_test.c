// SPDX-License-Identifier: GPL-2.0-only
/* The matching queues against a plain list, under seeded random operations. */
#include <kunit/test.h>
#include <linux/prandom.h>

#include "../proto/match.h"

#define WAVES 6
#define MANY_MASKS (2 * TGW_POSTED_TABLES)
#define NO_LIMIT UINT_MAX

struct scenario {
	const char *name;
	unsigned int depth;
	unsigned int tags;
	unsigned int masks;
	unsigned int max_bits;
};

static const struct scenario scenarios[] = {
	{ "one mask", 600, 4096, 1, NO_LIMIT },
	{ "equal keys", 200, 4, 3, NO_LIMIT },
	{ "a few masks", 400, 1024, 4, NO_LIMIT },
	{ "more masks than tables", 300, 256, MANY_MASKS, NO_LIMIT },
	{ "about the switch", 2 * TGW_MATCH_DEEP, 256, 3, NO_LIMIT },
	{ "no memory to grow", 300, 4096, 2, 7 },
	{ "no memory at all", 100, 256, 3, 0 },
};

static void describe(const struct scenario *scenario, char *text)
{
	strscpy(text, scenario->name, KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(scenario, scenarios, describe);

/* A receive, or a message with a full mask. */
struct item {
	struct list_head link;
	struct tgw_key key;
	struct tgw_key mask;
	struct tgw_posted posted;
	struct tgw_held held;
};

struct world {
	struct kunit *test;
	const struct scenario *scenario;
	struct rnd_state random;
	struct list_head model; /* oldest first */
	struct list_head spare;
	unsigned int count;
	unsigned int hits;
	unsigned int misses;
	unsigned int most_tables;
	bool of_messages;
	struct tgw_posted_queue posted;
	struct tgw_held_queue held;
};

static const struct tgw_key full_mask = { U64_MAX, U64_MAX };

static u32 below(struct world *world, u32 limit)
{
	return prandom_u32_state(&world->random) % limit;
}

static struct tgw_match_index *index_of(struct world *world)
{
	return world->of_messages ? &world->held.index : &world->posted.index;
}

/* Both words vary, at both ends. */
static struct tgw_key random_key(struct world *world)
{
	u64 bits = below(world, world->scenario->tags);

	return (struct tgw_key){
		.tag = bits >> 3 | (bits & 4) << 61,
		.scope = (bits & 1) << TGW_SCOPE_PEER_SHIFT | (bits & 2) >> 1,
	};
}

static struct tgw_key random_mask(struct world *world)
{
	u64 which = below(world, world->scenario->masks);

	return (struct tgw_key){
		.tag = ~(which >> 1),
		.scope = which & 1 ? ~TGW_SCOPE_PEER : U64_MAX,
	};
}

static struct item *random_item(struct world *world)
{
	unsigned int skip = below(world, world->count);
	struct item *item;

	list_for_each_entry(item, &world->model, link)
		if (!skip--)
			break;
	return item;
}

static struct item *model_find(struct world *world, const struct tgw_key *key,
			       const struct tgw_key *mask)
{
	struct item *item;
	u64 tag, scope;

	list_for_each_entry(item, &world->model, link) {
		tag = mask->tag & item->mask.tag;
		scope = mask->scope & item->mask.scope;
		if ((item->key.tag & tag) == (key->tag & tag) &&
		    (item->key.scope & scope) == (key->scope & scope))
			return item;
	}
	return NULL;
}

static void add(struct world *world)
{
	struct item *item = list_first_entry(&world->spare, struct item, link);

	list_move_tail(&item->link, &world->model);
	world->count++;
	item->key = random_key(world);
	if (world->of_messages) {
		item->mask = full_mask;
		memset(&item->held, POISON_INUSE, sizeof(item->held));
		item->held.key = item->key;
		tgw_held_add(&world->held, &item->held);
	} else {
		item->mask = random_mask(world);
		memset(&item->posted, POISON_INUSE, sizeof(item->posted));
		item->posted.key = item->key;
		item->posted.mask = item->mask;
		tgw_posted_add(&world->posted, &item->posted);
	}
}

static void take(struct world *world, struct item *item)
{
	if (world->of_messages)
		tgw_held_remove(&world->held, &item->held);
	else
		tgw_posted_remove(&world->posted, &item->posted);
	list_move(&item->link, &world->spare);
	world->count--;
}

/* Half the searches aim at an entry, so that sparse keys are found too. */
static struct item *search(struct world *world)
{
	struct tgw_key key = random_key(world), mask = full_mask;
	struct item *item;

	if (world->count && below(world, 2))
		key = random_item(world)->key;
	if (world->of_messages)
		mask = random_mask(world);
	item = model_find(world, &key, &mask);
	if (world->of_messages)
		KUNIT_ASSERT_PTR_EQ(world->test, item ? &item->held : NULL,
				    tgw_held_find(&world->held, &key, &mask));
	else
		KUNIT_ASSERT_PTR_EQ(world->test, item ? &item->posted : NULL,
				    tgw_posted_find(&world->posted, &key));
	world->hits += !!item;
	world->misses += !item;
	world->most_tables =
		max(world->most_tables, index_of(world)->table_count);
	return item;
}

static void check_bits(struct world *world, u64 summary, u64 exact)
{
	if (world->count > TGW_MATCH_SHALLOW)
		summary &= exact;
	KUNIT_ASSERT_EQ(world->test, summary, exact);
}

static void check_summary(struct world *world)
{
	struct tgw_key ones = {}, zeros = {};
	struct item *item;

	list_for_each_entry(item, &world->model, link) {
		ones.tag |= item->key.tag;
		ones.scope |= item->key.scope;
		zeros.tag |= ~item->key.tag;
		zeros.scope |= ~item->key.scope;
	}
	check_bits(world, world->held.ones.tag, ones.tag);
	check_bits(world, world->held.ones.scope, ones.scope);
	check_bits(world, world->held.zeros.tag, zeros.tag);
	check_bits(world, world->held.zeros.scope, zeros.scope);
}

/* An addition, a probe, a match or a cancellation; mostly towards @goal. */
static void step(struct world *world, unsigned int goal)
{
	unsigned int choice = below(world, 10);
	struct item *item = NULL;

	if (choice < (world->count < goal ? 6 : 2)) {
		if (!list_empty(&world->spare))
			add(world);
	} else if (choice == 8) {
		search(world);
	} else if (choice == 9 && world->count) {
		item = random_item(world);
	} else {
		item = search(world);
	}
	if (item)
		take(world, item);

	if (world->of_messages)
		check_summary(world);
	if (world->count <= TGW_MATCH_SHALLOW)
		KUNIT_ASSERT_EQ(world->test, index_of(world)->table_count, 0);
}

static void move_to(struct world *world, unsigned int goal)
{
	while (world->count != goal) {
		step(world, goal);
		cond_resched();
	}
}

static void run_waves(struct kunit *test, bool of_messages)
{
	unsigned int tables = of_messages ? TGW_HELD_TABLES : TGW_POSTED_TABLES;
	const struct scenario *scenario = test->param_value;
	struct world *world = test->priv;
	struct item *items;
	unsigned int i;

	items = kunit_kcalloc(test, scenario->depth, sizeof(*items),
			      GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, items);
	for (i = 0; i < scenario->depth; i++)
		list_add(&items[i].link, &world->spare);
	world->scenario = scenario;
	world->of_messages = of_messages;
	prandom_seed_state(&world->random, scenario - scenarios);
	index_of(world)->max_bits =
		min(index_of(world)->max_bits, scenario->max_bits);

	/* Every other trough keeps the tables, and leaves some of them empty. */
	for (i = 1; i <= WAVES; i++) {
		move_to(world, scenario->depth);
		move_to(world, i % 2 ? TGW_MATCH_SHALLOW + 2 : 0);
	}

	KUNIT_EXPECT_GT(test, world->hits, scenario->depth);
	KUNIT_EXPECT_GT(test, world->misses, 0);
	KUNIT_EXPECT_EQ(test, world->most_tables,
			scenario->max_bits ? min(scenario->masks, tables) : 0);
}

static void oldest_receive_wins(struct kunit *test)
{
	run_waves(test, false);
}

static void oldest_message_wins(struct kunit *test)
{
	run_waves(test, true);
}

static int match_test_init(struct kunit *test)
{
	struct world *world = kunit_kzalloc(test, sizeof(*world), GFP_KERNEL);

	if (!world)
		return -ENOMEM;
	world->test = test;
	INIT_LIST_HEAD(&world->model);
	INIT_LIST_HEAD(&world->spare);
	tgw_posted_init(&world->posted, 1);
	tgw_held_init(&world->held, 2);
	test->priv = world;
	return 0;
}

/* A failed assertion leaves entries, and with them tables. */
static void match_test_exit(struct kunit *test)
{
	struct world *world = test->priv;

	while (world && world->count)
		take(world, list_first_entry(&world->model, struct item, link));
}

static struct kunit_case match_cases[] = {
	KUNIT_CASE_PARAM(oldest_receive_wins, scenario_gen_params),
	KUNIT_CASE_PARAM(oldest_message_wins, scenario_gen_params),
	{}
};

static struct kunit_suite match_suite = {
	.name = "tagwire_match",
	.init = match_test_init,
	.exit = match_test_exit,
	.test_cases = match_cases,
};

kunit_test_suite(match_suite);
