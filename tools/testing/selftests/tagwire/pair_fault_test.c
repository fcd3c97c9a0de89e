// SPDX-License-Identifier: MIT
/* A bad buffer fails its own operation, tells the other side, and no more. */
#include "pair.h"

#define SPAN (256 * KIB)
#define GOOD_PART (64 * KIB)

enum flaw {
	UNMAPPED,
	NO_ACCESS,
	ENDS_EARLY,
	PAST_END_OF_FILE,
	FLAWS
};

static void *flawed_buffer(enum flaw flaw, bool sink, size_t length)
{
	void *memory = map_fresh(SPAN);
	size_t good = length / 2 / PAGE * PAGE;

	set_case("flaw %d, %zu bytes", flaw, length);
	switch (flaw) {
	case UNMAPPED:
		/* Below mmap_min_addr, where nothing can appear later. */
		return (void *)8;
	case NO_ACCESS:
		require(!mprotect(memory, SPAN, sink ? PROT_READ : PROT_NONE));
		return memory;
	case ENDS_EARLY:
		require(!mprotect(memory + good + PAGE, PAGE, PROT_NONE));
		return memory;
	default:
		require(mmap(memory, SPAN, PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_FIXED,
			     memfd_create("empty", MFD_CLOEXEC), 0) == memory);
		return memory;
	}
}

static int send_flawed(struct side *self, enum flaw flaw, size_t length)
{
	return tgw_send(self->ep, self->peer, tgw_tag64(1), 0,
			flawed_buffer(flaw, false, length), length,
			past_lane(self));
}

static int recv_flawed(struct side *self, enum flaw flaw, size_t length)
{
	return recv_into(self, 1, flawed_buffer(flaw, true, length), length);
}

PAIR_TEST(bad_source)
{
	meet(self, NULL);
	for (int flaw = 0; flaw < FLAWS; flaw++) {
		if (self->leader) {
			require_equal(-EFAULT,
				      send_flawed(self, flaw, BUFFERED_LENGTH));
			put(self, 1, SHORT_LENGTH);
			require_equal(-EFAULT,
				      send_flawed(self, flaw, LONG_LENGTH));
		} else {
			/* An unreadable buffered message is never sent. */
			take(self, 1, SHORT_LENGTH);
			finish_with(self, start_recv(self, 1, LONG_LENGTH),
				    -EREMOTEIO);
		}
	}
	round_trip(self, 2, LONG_LENGTH);
}

PAIR_TEST(bad_sink)
{
	meet(self, NULL);
	for (int flaw = 0; flaw < FLAWS; flaw++) {
		if (self->leader) {
			finish_send(self, start_send(self, 1, BUFFERED_LENGTH,
						     past_lane(self)));
			finish_with(self, start_send(self, 1, LONG_LENGTH, 0),
				    -EREMOTEIO);
		} else {
			require_equal(-EFAULT,
				      recv_flawed(self, flaw, BUFFERED_LENGTH));
			require_equal(-EFAULT,
				      recv_flawed(self, flaw, LONG_LENGTH));
		}
	}
	round_trip(self, 2, LONG_LENGTH);
}

/* A stall holds the transfer still, part of the way through the buffer. */
static void unmap_in_mid_transfer(struct side *self, bool source)
{
	uint8_t *buffer = map_fresh(SPAN);
	struct tgw_request request;
	int fd;

	memset(buffer, BLANK, GOOD_PART);
	fd = stall(buffer + GOOD_PART, PAGE);
	if (source)
		post_send(self, 1, buffer, LONG_LENGTH, &request);
	else
		post_recv(self, 1, buffer, LONG_LENGTH, &request);
	await_stall(fd);
	require(!munmap(buffer, SPAN));
	end_stall(fd);
	require_equal(-EFAULT, await_request(self, &request));
}

PAIR_TEST(memory_unmapped_in_mid_transfer)
{
	meet(self, NULL);
	if (self->leader) {
		unmap_in_mid_transfer(self, true);
		finish_with(self, start_send(self, 1, LONG_LENGTH, 0),
			    -EREMOTEIO);
	} else {
		finish_with(self, start_recv(self, 1, LONG_LENGTH), -EREMOTEIO);
		unmap_in_mid_transfer(self, false);
	}
	round_trip(self, 2, LONG_LENGTH);
}
