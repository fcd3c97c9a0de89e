// SPDX-License-Identifier: MIT
/* Time the module's matching queues natively, shallow against deep. */
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "match.h"

#define SHALLOW 16
#define DEFAULT_DEPTH 100000
#define MAX_DEPTH 10000000
#define MIN_STEPS 200000
#define ROUNDS 7
#define PEERS 64
#define HUGE_PAGE ((size_t)2 << 20)
/* Messages carry noise in these tag bits when their receives ignore them. */
#define IGNORED 0xffff000000000000ULL
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* In the module an entry is part of a larger object. */
union entry {
	struct tgw_posted posted;
	struct tgw_held held;
	union entry *next;
	char object[256];
};

enum order {
	NEWEST,
	OLDEST,
	RANDOM,
	ORDERS
};

static const char *const order_names[] = { "newest", "oldest", "random" };

static const struct kind {
	const char *name;
	struct tgw_key mask;
} kinds[] = {
	{ "exact", { ~0ULL, ~0ULL } },
	{ "masked", { ~IGNORED, ~0ULL } },
	{ "any-source", { ~0ULL, ~TGW_SCOPE_PEER } },
};

/* Match the entry with this number, and put the next new number in its place. */
struct step {
	uint32_t number;
	uint32_t entry;
};

struct run {
	bool held;
	struct tgw_key mask;
	size_t depth;
	size_t step_count;
	struct step *steps;
	union entry *entries;
	struct tgw_posted_queue posted_queue;
	struct tgw_held_queue held_queue;
};

/* Print "MEASURE KIND VALUE" for tools/bench, from one round each. */
static bool as_samples;

/* Huge pages where there are any, as for the kernel's own allocations. */
static void *allocate(size_t size)
{
	size_t whole = (size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
	void *memory = aligned_alloc(HUGE_PAGE, whole);

	if (!memory)
		err(1, "no room for %zu bytes", size);
	madvise(memory, whole, MADV_HUGEPAGE);
	return memory;
}

void *allocate_table(size_t size)
{
	return size < HUGE_PAGE ? calloc(1, size) :
				  memset(allocate(size), 0, size);
}

static struct tgw_key message_key(const struct run *run, uint64_t number)
{
	return (struct tgw_key){
		.tag = number | (number << 48 & ~run->mask.tag),
		.scope = number % PEERS << TGW_SCOPE_PEER_SHIFT,
	};
}

static struct tgw_key receive_key(const struct run *run, uint64_t number)
{
	struct tgw_key key = message_key(run, number);

	key.tag &= run->mask.tag;
	key.scope &= run->mask.scope;
	return key;
}

static void add(struct run *run, union entry *entry, uint64_t number)
{
	if (run->held) {
		entry->held.key = message_key(run, number);
		tgw_held_add(&run->held_queue, &entry->held);
	} else {
		entry->posted.key = receive_key(run, number);
		entry->posted.mask = run->mask;
		tgw_posted_add(&run->posted_queue, &entry->posted);
	}
}

static union entry *find(struct run *run, uint64_t number)
{
	struct tgw_key key;

	if (run->held) {
		key = receive_key(run, number);
		return (void *)tgw_held_find(&run->held_queue, &key,
					     &run->mask);
	}
	key = message_key(run, number);
	return (void *)tgw_posted_find(&run->posted_queue, &key);
}

static void take(struct run *run, union entry *entry)
{
	if (run->held)
		tgw_held_remove(&run->held_queue, &entry->held);
	else
		tgw_posted_remove(&run->posted_queue, &entry->posted);
}

/* Done beforehand, so that choosing an entry does not bring it into a cache. */
static void plan(struct run *run, enum order order)
{
	uint32_t *numbers = allocate(run->depth * sizeof(*numbers));
	size_t i, entry;

	for (i = 0; i < run->depth; i++)
		numbers[i] = i;
	for (i = 0; i < run->step_count; i++) {
		if (order == NEWEST)
			entry = run->depth - 1;
		else
			entry = (order == OLDEST ? i : (size_t)random()) %
				run->depth;
		run->steps[i] = (struct step){ numbers[entry], entry };
		numbers[entry] = run->depth + i;
	}
	free(numbers);
}

static void play(struct run *run, size_t from, size_t to)
{
	union entry *entry;

	for (size_t i = from; i < to; i++) {
		entry = find(run, run->steps[i].number);
		if (entry != &run->entries[run->steps[i].entry])
			errx(1, "step %zu matched the wrong entry", i);
		take(run, entry);
		add(run, entry, run->depth + i);
	}
}

static double cpu_nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1e9 + now.tv_nsec;
}

static int compare(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

/* The median round. One more comes first, to build tables and age the queue. */
static double measure(bool held, const struct kind *kind, enum order order,
		      size_t depth)
{
	size_t i, steps = depth > MIN_STEPS ? depth : MIN_STEPS;
	struct run run = { .held = held, .mask = kind->mask, .depth = depth };
	size_t rounds = as_samples ? 1 : ROUNDS;
	double costs[ROUNDS], start;

	run.step_count = (rounds + 1) * steps;
	run.steps = allocate(run.step_count * sizeof(*run.steps));
	run.entries = allocate(depth * sizeof(*run.entries));
	tgw_posted_init(&run.posted_queue, random());
	tgw_held_init(&run.held_queue, random());
	plan(&run, order);
	for (i = 0; i < depth; i++)
		add(&run, &run.entries[i], i);

	play(&run, 0, steps);
	for (i = 1; i <= rounds; i++) {
		start = cpu_nanoseconds();
		play(&run, i * steps, (i + 1) * steps);
		costs[i - 1] = (cpu_nanoseconds() - start) / steps;
	}

	for (i = 0; i < depth; i++)
		take(&run, &run.entries[i]);
	free(run.entries);
	free(run.steps);
	qsort(costs, rounds, sizeof(costs[0]), compare);
	return costs[rounds / 2];
}

static void print_sample(const char *measure, const char *queue,
			 const struct kind *kind, enum order order,
			 double value)
{
	printf("native-match-%s %s/%s/%s %.2f\n", measure, queue, kind->name,
	       order_names[order], value);
}

static void print_rows(bool held, const struct kind *kind, size_t depth)
{
	const char *queue = held ? "unexpected" : "posted";
	double shallow, deep;

	for (enum order order = 0; order < ORDERS; order++) {
		shallow = measure(held, kind, order, SHALLOW);
		deep = measure(held, kind, order, depth);
		if (as_samples) {
			print_sample("shallow", queue, kind, order, shallow);
			print_sample("deep", queue, kind, order, deep);
			print_sample("ratio", queue, kind, order,
				     deep / shallow);
			continue;
		}
		printf("%-11s %-11s %-7s %8.1f %8.1f %6.2f\n", queue,
		       kind->name, order_names[order], shallow, deep,
		       deep / shallow);
	}
}

/* What no matcher can avoid: loading one entry, chosen at random, of @depth. */
static double measure_load(size_t depth)
{
	union entry *entries = allocate(depth * sizeof(*entries));
	size_t i, other, steps = (size_t)ROUNDS * MIN_STEPS;
	union entry *volatile at = entries;
	double start, cost;

	/* Each entry joins the cycle after a random earlier one. */
	entries[0].next = entries;
	for (i = 1; i < depth; i++) {
		other = random() % i;
		entries[i].next = entries[other].next;
		entries[other].next = &entries[i];
	}
	start = cpu_nanoseconds();
	for (i = 0; i < steps; i++)
		at = at->next;
	cost = (cpu_nanoseconds() - start) / steps;
	free(entries);
	return cost;
}

static size_t parse_depth(int argc, char **argv)
{
	unsigned long depth;
	char *end;

	if (argc == 1)
		return DEFAULT_DEPTH;
	depth = strtoul(argv[1], &end, 10);
	if (argc > 2 || *end || depth < SHALLOW || depth > MAX_DEPTH)
		errx(2,
		     "usage: tagwire-matchbench [--samples] [DEPTH], from %d to %d",
		     SHALLOW, MAX_DEPTH);
	return depth;
}

static void print_heading(size_t depth)
{
	printf("Nanoseconds to find an entry, remove it and add one with a new tag, at two\n"
	       "depths. \"Order\" is which entry matches: the newest, behind an idle backlog;\n"
	       "the oldest; or one at random, which caches help least. Median of %d rounds.\n\n",
	       ROUNDS);
	printf("%-11s %-11s %-7s %8d %8zu %6s\n", "queue", "receive", "order",
	       SHALLOW, depth, "ratio");
}

int main(int argc, char **argv)
{
	size_t depth;

	as_samples = argc > 1 && !strcmp(argv[1], "--samples");
	depth = parse_depth(argc - as_samples, argv + as_samples);
	if (!as_samples)
		print_heading(depth);
	for (int held = 0; held < 2; held++)
		for (size_t i = 0; i < COUNT(kinds); i++)
			print_rows(held, &kinds[i], depth);
	if (as_samples)
		printf("native-match-deep one-load %.2f\n",
		       measure_load(depth));
	else
		printf("\nOne load from a random entry of %zu takes %.1f ns here.\n",
		       depth, measure_load(depth));
	return 0;
}
