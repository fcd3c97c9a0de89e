// SPDX-License-Identifier: MIT
/*
 * Checks the copy engine of libtagwire-cuda on each GPU, against the driver's own
 * synchronous copies. It needs no module, and prints TAP.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tagwire.h>
#include <unistd.h>

#include "../../lib/cuda/engine.h"
#include "calls.h"

#define NAME "tagwire-cuda-check"
#define SIZE ((size_t)16 << 20)
#define PIECES 16
#define TIMED_ROUNDS 8

#define count_of(array) (sizeof(array) / sizeof(*(array)))
#define holds(condition) ((condition) || complain(#condition, __LINE__))
#define works(call) holds(!tgw_cu_check(call))

struct bench {
	struct CUctx_st *context;
	struct engine engine;
	/* SIZE bytes each. */
	unsigned long long device;
	char *expected;
	char *seen;
	struct origin origin;
};

static struct program_calls driver;

static bool complain(const char *condition, int line)
{
	printf("# line %d: not true: %s; the last CUDA error was %u\n", line,
	       condition, tgw_cu_last_failure());
	return false;
}

static void *pointer_to(unsigned long long address)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): as the runtime API has it */
	return (void *)(uintptr_t)address;
}

/* No two calls give the same bytes, so that stale ones never pass. */
static void scribble(char *bytes, size_t length)
{
	static uint64_t state;
	size_t i, step;

	for (i = 0; i < length; i += step) {
		step = length - i < sizeof(state) ? length - i : sizeof(state);
		state = state * 6364136223846793005U + 1;
		memcpy(bytes + i, &state, step);
	}
}

/* The engine is always called with no context current. */
#define in_context(bench, call) \
	(works(tgw_cu.push_context((bench)->context)) && left_with(works(call)))

static bool left_with(bool result)
{
	tgw_cu_leave();
	return result;
}

static bool renew(struct bench *bench)
{
	scribble(bench->expected, SIZE);
	return in_context(bench,
			  driver.upload(bench->device, bench->expected, SIZE));
}

static bool is_as_expected(struct bench *bench)
{
	return in_context(bench,
			  driver.download(bench->seen, bench->device, SIZE)) &&
	       holds(!memcmp(bench->seen, bench->expected, SIZE));
}

static bool adopt(struct bench *bench)
{
	void *pointer = pointer_to(bench->device);

	return holds(tgw_cu_identify(pointer, &bench->origin) == 1) &&
	       holds(!tgw_cu_sync_memops(&bench->origin, pointer));
}

static bool recognises_pointers(struct bench *bench)
{
	unsigned int name = CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, is_set = 0;
	void *value = &is_set;
	struct origin found;

	return holds(tgw_cu_identify(bench->seen, &found) == 0) &&
	       holds(tgw_cu_identify(pointer_to(bench->device + SIZE - 1),
				     &found) == 1) &&
	       holds(found.start == bench->device && found.size == SIZE) &&
	       holds(found.id == bench->origin.id && !found.managed) &&
	       holds(found.context == bench->context) &&
	       works(tgw_cu.get_attributes(1, &name, &value, bench->device)) &&
	       holds(is_set);
}

static bool sees_a_new_allocation(struct bench *bench)
{
	const struct origin old = bench->origin;

	if (!in_context(bench, driver.deallocate(bench->device)) ||
	    !in_context(bench, driver.allocate(&bench->device, SIZE)))
		return false;
	printf("# it is at %s address\n",
	       bench->device == old.start ? "the same" : "another");
	return adopt(bench) && holds(bench->origin.id != old.id);
}

static int run_copy(struct bench *bench, enum copy_direction direction,
		    char *host, size_t offset, size_t length)
{
	struct copy copy = { .device = bench->device + offset,
			     .host = host + offset,
			     .length = length };

	return tgw_cu_copy(&bench->engine, direction, &bench->origin, &copy);
}

static bool copies_exactly(struct bench *bench)
{
	const size_t chunk = bench->engine.chunk_size;
	const size_t lengths[] = { 1,	  4097,	     chunk - 1,
				   chunk, chunk + 1, 9 * chunk + 3 };
	char *expected = bench->expected, *seen = bench->seen, guard;
	size_t i, at = 1, length;
	bool good = renew(bench);

	for (i = 0; i < count_of(lengths) && good; i++, at += length + 3) {
		length = lengths[i];
		guard = (char)~expected[at + length];
		memset(seen + at, guard, length + 1);
		good = holds(!run_copy(bench, TO_HOST, seen, at, length)) &&
		       holds(!memcmp(seen + at, expected + at, length)) &&
		       holds(seen[at + length] == guard);
		scribble(expected + at, length);
		good = good &&
		       holds(!run_copy(bench, TO_DEVICE, expected, at, length));
	}
	return good && is_as_expected(bench);
}

/* Even pieces are read while odd ones are written. */
static bool flushes_both_queues(struct bench *bench)
{
	const size_t length = SIZE / PIECES;
	struct CUctx_st *current;
	struct copy copies[PIECES];
	bool good = renew(bench);
	size_t i;

	for (i = 0; i < PIECES; i++) {
		copies[i].device = bench->device + i * length;
		copies[i].host =
			(i % 2 ? bench->expected : bench->seen) + i * length;
		copies[i].length = length;
		scribble(copies[i].host, length);
		tgw_cu_start(&bench->engine, i % 2 ? TO_DEVICE : TO_HOST,
			     &bench->origin, &copies[i]);
	}
	good &= holds(tgw_cu_flush(&bench->engine) == -EINPROGRESS);
	while (tgw_cu_flush(&bench->engine))
		;
	for (i = 0; i < PIECES && good; i++)
		good = holds(!copies[i].status) &&
		       holds(!memcmp(copies[i].host,
				     bench->expected + i * length, length));
	return good && works(driver.get_context(&current)) && holds(!current) &&
	       is_as_expected(bench);
}

static bool copies_managed_memory(struct bench *bench)
{
	struct bench other = { bench->context,
			       { bench->engine.chunk_size, bench->engine.chunks,
				 .unfinished = {} },
			       .expected = bench->expected,
			       .seen = bench->seen };
	bool good;

	if (!in_context(bench, driver.allocate_managed(&other.device, SIZE,
						       CU_MEM_ATTACH_GLOBAL)))
		return false;
	good = adopt(&other) && holds(other.origin.managed) &&
	       copies_exactly(&other);
	tgw_cu_trim(&other.engine);
	return in_context(bench, driver.deallocate(other.device)) && good;
}

static bool exports_or_declines(struct bench *bench)
{
	size_t offset;
	int fd = tgw_cu_export(&bench->origin, &offset);
	bool good;

	printf("# the driver gives %s dma-buf\n", fd < 0 ? "no" : "a");
	if (fd < 0)
		return holds(fd == -EXDEV);
	good = holds(lseek(fd, 0, SEEK_END) >= (off_t)(offset + SIZE));
	close(fd);
	return good;
}

static bool copies_in_bulk(struct bench *bench)
{
	bool good = renew(bench);
	enum copy_direction way;
	uint64_t start;
	int i;

	for (way = 0; way < DIRECTIONS; way++) {
		start = tgw_deadline(0);
		for (i = 0; i < TIMED_ROUNDS && good; i++)
			good = holds(!run_copy(bench, way, bench->seen, 0,
					       SIZE));
		printf("# to the %s: %.1f GB/s\n",
		       way == TO_HOST ? "host" : "device",
		       (double)(i * SIZE) / (double)(tgw_deadline(0) - start));
	}
	return good && is_as_expected(bench);
}

#define CHECK(name)         \
	{                   \
#name, name \
	}

static const struct {
	const char *name;
	bool (*run)(struct bench *bench);
} checks[] = {
	CHECK(recognises_pointers),   CHECK(sees_a_new_allocation),
	CHECK(copies_exactly),	      CHECK(flushes_both_queues),
	CHECK(copies_managed_memory), CHECK(exports_or_declines),
	CHECK(copies_in_bulk),
};

static bool set_up(struct bench *bench, int device)
{
	char name[128];

	if (!works(driver.get_name(name, sizeof(name), device)))
		return false;
	printf("# %s\n", name);
	return holds(bench->expected && bench->seen) &&
	       works(tgw_cu.retain_primary(&bench->context, device)) &&
	       in_context(bench, driver.allocate(&bench->device, SIZE)) &&
	       adopt(bench);
}

static bool check_device(int ordinal)
{
	struct bench bench = { .engine.chunk_size = CHUNK_SIZE_DEFAULT,
			       .engine.chunks = CHUNKS_DEFAULT,
			       .expected = malloc(SIZE),
			       .seen = malloc(SIZE) };
	bool ready, good, all = true;
	int device;
	size_t i;

	ready = works(tgw_cu.get_device(&device, ordinal)) &&
		set_up(&bench, device);
	for (i = 0; i < count_of(checks); i++) {
		good = ready && checks[i].run(&bench);
		printf("%sok %zu GPU %d %s\n", good ? "" : "not ",
		       ordinal * count_of(checks) + i + 1, ordinal,
		       checks[i].name);
		all &= good;
	}
	tgw_cu_trim(&bench.engine);
	if (bench.device)
		all &= in_context(&bench, driver.deallocate(bench.device));
	if (bench.context)
		tgw_cu.release_primary(device);
	free(bench.expected);
	free(bench.seen);
	return all;
}

static bool load(struct program_calls *calls)
{
	void *library = dlopen(CUDA_LIBRARY, RTLD_NOW);

	return library && !tgw_cu_load() &&
	       all_found(PROGRAM_CALLS(CUDA_LOOK_UP));
}

int main(int argc, char **argv)
{
	int i, count = 0;
	unsigned int result;
	bool good = true;

	if (argc > 1) {
		bool asked = !strcmp(argv[1], "--help");

		fputs("usage: " NAME "\n"
		      "Checks tagwire's copies to and from each GPU, without the module.\n",
		      asked ? stdout : stderr);
		return asked ? 0 : 2;
	}
	if (!load(&driver)) {
		fprintf(stderr, NAME ": %s\n", tgw_strerror(-ELIBACC));
		return 1;
	}
	result = driver.init(0) ?: driver.count_devices(&count);
	if (result || !count) {
		fprintf(stderr,
			NAME ": no GPU (CUDA error %u): see nvidia-smi\n",
			result);
		return 1;
	}
	printf("1..%zu\n", count * count_of(checks));
	for (i = 0; i < count; i++)
		good &= check_device(i);
	return !good;
}
