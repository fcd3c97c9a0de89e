// SPDX-License-Identifier: MIT
/* Promise 4: any memory works. */
#include <sys/prctl.h>
#include <sys/resource.h>

#include "pair.h"

#define SPAN (LONG_LENGTH + PAGE)
#define READ_WRITE (PROT_READ | PROT_WRITE)

static void move(struct side *self, uint64_t tag, void *buffer, size_t length)
{
	if (self->leader) {
		require_equal(0, send_from(self, tag, buffer, length));
	} else {
		require_equal(0, recv_into(self, tag, buffer, length));
		verify(buffer, length, tag);
	}
}

/* An unlinked file that holds message @tag, or nothing of it on the follower. */
static int new_file(const struct side *self, uint64_t tag)
{
	struct op *message = new_message(tag + !self->leader, SPAN);
	char path[] = "/tmp/tagwire-XXXXXX";
	int fd = mkstemp(path);

	require(fd >= 0 && !unlink(path));
	require_equal(SPAN, write(fd, message->buffer, SPAN));
	free(message);
	return fd;
}

/* The mapping is untouched, and read-only where it is a source. */
static void move_file(struct side *self, uint64_t tag, size_t length,
		      int sharing)
{
	int fd = new_file(self, tag);
	void *mapping = mmap(NULL, SPAN, self->leader ? PROT_READ : READ_WRITE,
			     sharing, fd, 0);
	struct op *contents = new_blank(0, length);

	require(mapping != MAP_FAILED);
	move(self, tag, mapping, length);
	require(!munmap(mapping, SPAN));
	require_equal(length, pread(fd, contents->buffer, length, 0));
	verify(contents->buffer, length,
	       tag + (!self->leader && sharing == MAP_PRIVATE));
	free(contents);
	close(fd);
}

static void move_untouched(struct side *self, size_t length)
{
	uint8_t *source = map_fresh(SPAN), *sink = map_fresh(SPAN);

	if (self->leader) {
		require_equal(0, send_from(self, 1, source + PAGE - 1, length));
		put(self, 2, length);
		return;
	}
	memset(source, BLANK, length);
	require_equal(0, recv_into(self, 1, source, length));
	require(!memcmp(source, sink, length));
	move(self, 2, map_fresh(SPAN) + PAGE - 1, length);
}

PAIR_TEST(promise_4_stack_files_and_untouched_pages)
{
	uint8_t stack[SPAN];

	meet(self, NULL);
	for_each_path(path) {
		size_t length = path_lengths[path];

		if (self->leader)
			fill(stack, length, path);
		move(self, path, stack, length);
		move_file(self, 10, length, MAP_SHARED);
		move_file(self, 20, length, MAP_PRIVATE);
		move_untouched(self, length);
	}
}

static void replace_pages(void *buffer)
{
	require(mmap(buffer, SPAN, READ_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == buffer);
}

static void discard_pages(void *buffer)
{
	require(!madvise(buffer, SPAN, MADV_DONTNEED));
}

static void move_pages_away(void *buffer)
{
	require(mremap(buffer, SPAN, SPAN, MREMAP_MAYMOVE | MREMAP_FIXED,
		       map_fresh(SPAN)) != MAP_FAILED);
	replace_pages(buffer);
}

PAIR_TEST(promise_4_no_stale_pages_after_a_remap)
{
	void (*const remaps[])(void *) = { replace_pages, discard_pages,
					   move_pages_away };
	void *buffer = map_fresh(SPAN);
	struct tgw_request recv;

	meet(self, NULL);
	for (int i = 0; i < 3 * ARRAY_SIZE(remaps); i++) {
		/* Every third time, even between the receive and its message. */
		bool remap = i % 3 == 2;

		set_case("round %d", i);
		if (!self->leader)
			post_recv(self, i, buffer, LONG_LENGTH, &recv);
		if (remap)
			remaps[i / 3](buffer);
		barrier(self);
		if (self->leader) {
			fill(buffer, LONG_LENGTH, i);
			move(self, i, buffer, LONG_LENGTH);
		} else {
			require_equal(0, await_request(self, &recv));
			verify(buffer, LONG_LENGTH, i);
		}
	}
}

static struct op *forked_op;

static void keep_the_old_bytes(struct side *self, int tag)
{
	raise(SIGSTOP);
	verify(forked_op->buffer, forked_op->size, tag);
	tgw_close(self->ep);
}

/* After the fork, the pages that carried the first message are shared. */
PAIR_TEST(promise_4_fork_keeps_parent_and_child_apart)
{
	meet(self, NULL);
	for_each_path(path) {
		size_t length = path_lengths[path];
		struct tgw_request recv;
		pid_t child;

		forked_op = self->leader ? new_message(1, length) :
					   new_blank(1, length);
		move(self, 1, forked_op->buffer, length);
		if (!self->leader)
			post_recv(self, 2, forked_op->buffer, length, &recv);
		child = spawn(self, keep_the_old_bytes, 1);
		await_stop(child);
		barrier(self);
		if (self->leader) {
			fill(forked_op->buffer, length, 2);
			move(self, 2, forked_op->buffer, length);
		} else {
			require_equal(0, await_request(self, &recv));
			verify_op(forked_op, 2, length);
		}
		require(!kill(child, SIGCONT));
		require_equal(0, reap(child));
		free(forked_op);
	}
	set_case("after the children closed the endpoint");
	round_trip(self, 3, LONG_LENGTH);
}

PAIR_TEST(promise_4_no_ptrace_rights_and_a_64_kib_memlock_limit)
{
	const struct rlimit limit = { 64 * KIB, 64 * KIB };

	require(!setrlimit(RLIMIT_MEMLOCK, &limit));
	become(ALICE);
	require(!prctl(PR_SET_DUMPABLE, 0));
	meet(self, NULL);
	for_each_path(path)
		round_trip(self, path, path_lengths[path]);
	round_trip(self, PATHS, MIB + 1);
}
