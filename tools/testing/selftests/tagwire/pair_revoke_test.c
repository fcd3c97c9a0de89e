// SPDX-License-Identifier: MIT
/* The end of a region, an endpoint or a process while accesses are under way. */
#include <pthread.h>

#include "pair.h"
#include "support/region.h"

#define SPAN (44 * PAGE)
#define WINDOW (2 * ACCESS_KINDS)
/* What a target writes once the memory is its own again. */
#define SECRET 0x5e
#define SECRET_WORD "\x5e\x5e\x5e\x5e\x5e\x5e\x5e\x5e"

enum ending {
	END_CLOSE,
	END_SHUTDOWN,
	END_EXIT,
	END_KILL,
	ENDINGS
};

static const struct access_kind *kind_of(int number)
{
	return &access_kinds[number % ACCESS_KINDS];
}

static void start_window(struct side *self, const struct region *region,
			 struct op *ops[WINDOW])
{
	for (int i = 0; i < WINDOW; i++)
		ops[i] = start_access(self, kind_of(i), place_in(region, 0), 0);
}

static void require_no_secret(const void *buffer, size_t length)
{
	if (memmem(buffer, length, SECRET_WORD, 8))
		die("an access read memory that was no longer registered");
}

/* Keeps a window of accesses in flight until all fail, with either status. */
static void load_until_failure(struct side *self, const struct region *region,
			       int status, int other_status)
{
	uint64_t deadline = soon();
	struct op *ops[WINDOW];
	int failed = 0;

	require_accesses(self, place_in(region, 0), 0);
	start_window(self, region, ops);
	tell(self, 0);
	for (int i = 0; failed < WINDOW; i = (i + 1) % WINDOW) {
		int seen;

		if (!ops[i])
			continue;
		seen = await_access(self, ops[i], kind_of(i)->opcode);
		if (seen && seen != status && seen != other_status)
			die("%s: status %d", kind_of(i)->name, seen);
		if (kind_of(i)->needs & TGW_REGION_READ)
			require_no_secret(ops[i]->buffer, ops[i]->size);
		free(ops[i]);
		failed += !!seen;
		ops[i] = seen ? NULL :
				start_access(self, kind_of(i),
					     place_in(region, 0), 0);
		require(now() < deadline);
	}
}

/* From the end, to meet a transfer that is still on its way from the start. */
static void take_back(uint8_t *memory, size_t length)
{
	while (length) {
		size_t step = length < PAGE ? length : PAGE;

		length -= step;
		memset(memory + length, SECRET, step);
	}
}

static void require_left_alone(const uint8_t *memory, size_t length)
{
	if (*memory != SECRET || memcmp(memory, memory + 1, length - 1))
		die("an access wrote to memory that had been given back");
}

ACCESS_TEST(nothing_touches_a_region_that_was_deregistered_under_load)
{
	meet(self, NULL);
	for (int round = 0; round < 6; round++) {
		struct region region = share_blank(self, SPAN, BOTH_RIGHTS);

		set_case("round %d", round);
		if (self->leader) {
			load_until_failure(self, &region, -ENOKEY,
					   -EKEYREVOKED);
			barrier(self);
			continue;
		}
		hear(self);
		nap(round * MILLISECOND);
		require_equal(0, tgw_deregister(self->ep, region.key));
		take_back(region.memory, SPAN);
		barrier(self);
		require_left_alone(region.memory, SPAN);
	}
}

struct revocation {
	struct tgw_address target;
	uint64_t key;
	int stall;
};

static void *end_stall_once_revoked(void *arg)
{
	const struct revocation *revocation = arg;
	struct tgw_place at = { .key = revocation->key };
	struct side watcher = {};

	open_side(&watcher, NULL);
	require_equal(0,
		      tgw_peer_add(watcher.ep, &revocation->target, &at.peer));
	eventually(tgw_get(watcher.ep, at, NULL, 0, 0) == -ENOKEY);
	end_stall(revocation->stall);
	close_side(&watcher);
	return NULL;
}

/* A deregistration waits for a fault in its own region, though for no peer's. */
static void deregister_in_stall(struct side *self, uint64_t key, int stall)
{
	struct revocation revocation = { .key = key, .stall = stall };
	pthread_t thread;

	require_equal(0, tgw_address(self->ep, &revocation.target));
	require(!pthread_create(&thread, NULL, end_stall_once_revoked,
				&revocation));
	require_equal(0, tgw_deregister(self->ep, key));
	require(!pthread_join(thread, NULL));
}

/* A withheld page, on the leader's side or else the follower's, holds it up. */
static void revoke_in_mid_transfer(struct side *self, size_t length, bool puts,
				   bool leader_stalls)
{
	const size_t hole = length / 2 / PAGE * PAGE;
	uint8_t *memory = map_blank(length);
	bool stalls = self->leader == leader_stalls;
	struct tgw_request request;
	struct region region;
	int fd = -1, status;

	set_case("%s of %zu, %s stalls", puts ? "put" : "get", length,
		 leader_stalls ? "initiator" : "target");
	if (stalls) {
		require(!madvise(memory + hole, PAGE, MADV_DONTNEED));
		fd = stall(memory + hole, PAGE);
	}
	region = share_memory(self, memory, length, BOTH_RIGHTS);
	if (self->leader && puts)
		require_equal(0,
			      tgw_post_put(self->ep, place_in(&region, 0), 0,
					   memory, length, 0, &request, NULL));
	else if (self->leader)
		require_equal(0,
			      tgw_post_get(self->ep, place_in(&region, 0),
					   memory, length, 0, &request, NULL));
	if (stalls)
		await_stall(fd);
	barrier(self);
	if (!self->leader) {
		if (stalls)
			deregister_in_stall(self, region.key, fd);
		else
			require_equal(0, tgw_deregister(self->ep, region.key));
		take_back(memory, length);
	}
	barrier(self);
	if (self->leader) {
		if (stalls)
			end_stall(fd);
		status = await_request(self, &request);
		/* A short one has not begun before all its pages are there. */
		if (length > self->limits.buffered_max || status != -ENOKEY)
			require_equal(-EKEYREVOKED, status);
		require_no_secret(memory, length);
	}
	barrier(self);
	if (!self->leader)
		require_left_alone(memory, length);
}

ACCESS_TEST(deregistration_ends_a_transfer_that_waits_for_a_page)
{
	meet(self, NULL);
	for (int puts = 0; puts < 2; puts++) {
		revoke_in_mid_transfer(self, LONG_LENGTH, puts, true);
		revoke_in_mid_transfer(self, LONG_LENGTH, puts, false);
		revoke_in_mid_transfer(self, 3 * PAGE, puts, false);
	}
	revoke_in_mid_transfer(self, 3 * PAGE, true, true);
	round_trip(self, 1, LONG_LENGTH);
}

/* Returns only if the process lives on. */
static void end(struct side *self, enum ending ending)
{
	if (ending == END_KILL)
		raise(SIGKILL);
	else if (ending == END_EXIT)
		_exit(0);
	else if (ending == END_SHUTDOWN)
		require_equal(0, tgw_shutdown(self->ep));
	else
		close_side(self);
}

static void outlive(struct side *self, void (*victim)(struct side *, int),
		    enum ending ending)
{
	pid_t child = spawn(self, victim, ending);

	require_equal(ending == END_KILL ? 128 + SIGKILL : 0, reap(child));
	if (ending >= END_EXIT)
		barrier(self);
	eventually(!has_worker(child));
}

static void serve_and_end(struct side *self, int ending)
{
	struct region region;

	meet(self, NULL);
	region = share_blank(self, SPAN, BOTH_RIGHTS);
	hear(self);
	end(self, ending);
	take_back(region.memory, SPAN);
	barrier(self);
	require_left_alone(region.memory, SPAN);
}

ACCESS_TEST(target_may_end_under_load)
{
	for (int ending = 0; ending < ENDINGS; ending++) {
		struct region region;

		set_case("ending %d", ending);
		if (!self->leader) {
			outlive(self, serve_and_end, ending);
			continue;
		}
		meet(self, NULL);
		region = share_blank(self, SPAN, BOTH_RIGHTS);
		load_until_failure(self, &region, -ECONNRESET, -ECONNRESET);
		take_loss(self, -ECONNRESET);
		require_accesses(self, place_in(&region, 0), -ECONNRESET);
		finish_side(self);
		barrier(self);
	}
}

static void serve_a_stall_and_die(struct side *self, int unused)
{
	uint8_t *memory = map_fresh(PAGE);
	int fd = stall(memory, PAGE);

	meet(self, NULL);
	share_memory(self, memory, PAGE, BOTH_RIGHTS);
	await_stall(fd);
	barrier(self);
	close_side(self);
	raise(SIGKILL);
}

ACCESS_TEST(death_fails_the_flush_and_the_fence_that_wait_for_a_put)
{
	struct tgw_request flush;
	struct op *put, *fenced;
	struct region region;

	if (!self->leader) {
		outlive(self, serve_a_stall_and_die, END_KILL);
		return;
	}
	meet(self, NULL);
	region = share_memory(self, NULL, PAGE, BOTH_RIGHTS);
	put = start_put(self, place_in(&region, 0), 1, 8, 0);
	require_equal(0, tgw_post_flush(self->ep, self->peer, &flush, NULL));
	fenced = start_get(self, place_in(&region, 0), 8, TGW_FENCE);
	barrier(self);
	finish_with(self, put, -ECONNRESET);
	require_equal(-ECONNRESET, await_request(self, &flush));
	finish_with(self, fenced, -ECONNRESET);
	barrier(self);
}

static void load_and_end(struct side *self, int ending)
{
	struct op *ops[WINDOW];
	struct region region;

	meet(self, NULL);
	hear_bytes(self, &region, sizeof(region));
	region.peer = self->peer;
	require_accesses(self, place_in(&region, 0), 0);
	start_window(self, &region, ops);
	end(self, ending);
	for (int i = 0; i < WINDOW; i++) {
		if (ending == END_SHUTDOWN) {
			int status = await_request(self, &ops[i]->request);

			require(!status || status == -ESHUTDOWN);
		}
		take_back(ops[i]->buffer, ops[i]->size);
	}
	barrier(self);
	for (int i = 0; i < WINDOW; i++)
		require_left_alone(ops[i]->buffer, ops[i]->size);
}

/* One region serves each initiator in turn. */
ACCESS_TEST(initiator_may_end_under_load)
{
	struct region region;

	for (int ending = 0; ending < ENDINGS && self->leader; ending++) {
		set_case("ending %d", ending);
		outlive(self, load_and_end, ending);
	}
	if (self->leader)
		return;
	open_side(self, NULL);
	region = open_region(self, map_blank(SPAN), SPAN, BOTH_RIGHTS);
	for (int ending = 0; ending < ENDINGS; ending++) {
		struct side visit = *self;

		set_case("ending %d", ending);
		meet_also(&visit, self);
		tell_bytes(self, &region, sizeof(region));
		take_loss(&visit, -ECONNRESET);
		/* Its buffers were given back, and must not have been read. */
		require_no_secret(region.memory, SPAN);
		barrier(self);
	}
	require_equal(0, tgw_deregister(self->ep, region.key));
}
