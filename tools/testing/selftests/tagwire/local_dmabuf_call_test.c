// SPDX-License-Identifier: MIT
/* What attaching a dma-buf refuses, and what its addresses cannot be used for. */
#include "pair.h"
#include "support/dmabuf.h"
#include "support/region.h"

#define SIZE (2 * PAGE)
#define DMABUFS_MAX 4096

static int attach(struct side *self, int fd, uint64_t offset, size_t length,
		  unsigned int flags)
{
	void *memory;

	return tgw_dmabuf_attach(self->ep, fd, offset, length, flags, &memory);
}

static void refuse_attaching(struct side *self)
{
	struct store store = export_store(SIZE, 0);
	struct store hidden = export_store(SIZE, EXPORTER_NO_CPU);
	struct store refusing = export_store(SIZE, EXPORTER_FAIL_MAP);
	size_t size = lseek(store.fd, 0, SEEK_END);

	require_equal(-EBADF, attach(self, -1, 0, 1, 0));
	require_equal(-EBADF, attach(self, store.control, 0, 1, 0));
	require_equal(-EBADF, attach(self, tgw_fd(self->ep), 0, 1, 0));
	require_equal(-ERANGE, attach(self, store.fd, 0, 0, 0));
	require_equal(-ERANGE, attach(self, store.fd, 1, size, 0));
	require_equal(-ERANGE, attach(self, store.fd, size, 1, 0));
	require_equal(-ERANGE, attach(self, store.fd, UINT64_MAX, 2, 0));
	require_equal(-ERANGE, attach(self, store.fd, 2, SIZE_MAX, 0));
	require_equal(-EINVAL, attach(self, store.fd, 0, 1,
				      TGW_DMABUF_ALLOW_NO_CPU << 1));
	require_equal(-EINVAL,
		      tgw_dmabuf_attach(self->ep, store.fd, 0, 1, 0, NULL));
	require_equal(-EOPNOTSUPP, attach_store(self, &hidden, 0));
	/* No device of these guests reaches it either. */
	require_equal(-EOPNOTSUPP,
		      attach_store(self, &hidden, TGW_DMABUF_ALLOW_NO_CPU));
	close_store(self, &store);
	close_store(self, &hidden);
	/* The rig fails the run if the kernel warns of this. */
	require_equal(-EOPNOTSUPP, attach_store(self, &refusing, 0));
	close_store(self, &refusing);
}

static void refuse_addresses(struct side *a, struct side *b)
{
	struct store store = open_store(a, STORE_EXPORTED, SIZE);
	uint8_t *memory = store.memory;
	uint64_t key;

	require(tgw_is_dmabuf(memory) && !tgw_is_dmabuf(&key));
	require_equal(STORE_MARGIN % PAGE, (uintptr_t)memory % PAGE);
	require_equal(-EFAULT, send_from(a, 1, memory - 1, 8));
	require_equal(-EFAULT, send_from(a, 1, memory + 1, SIZE));
	require_equal(-EFAULT, recv_into(a, 1, memory + SIZE, 1));
	require_equal(-EFAULT, recv_into(a, 1, memory + 8, SIZE_MAX));
	require_equal(-EFAULT, tgw_register(a->ep, memory, SIZE + 1, 0, &key));
	require_equal(-EFAULT, send_from(b, 1, memory, 8));
	require_equal(-EFAULT, tgw_dmabuf_detach(a->ep, memory + 1));
	require_equal(-EFAULT, tgw_dmabuf_detach(a->ep, &key));
	close_store(a, &store);

	store = open_store(a, STORE_EXPORTED, SIZE);
	require_equal(-EFAULT, send_from(a, 1, memory, 8));
	require_equal(-EFAULT, tgw_dmabuf_detach(a->ep, memory));
	close_store(a, &store);
}

static void refuse_uses(struct side *a, struct tgw_place at)
{
	struct store store = open_store(a, STORE_EXPORTED, SIZE);
	uint64_t word = 1;
	struct tgw_atomic atomic = { TGW_ATOMIC_ADD, TGW_UINT64, 1,
				     store.memory,   NULL,	 NULL };
	const struct iovec mixed[] = { { &word, 8 }, { store.memory, 8 } };
	struct tgw_request request;

	require_equal(-EINVAL, tgw_inject(a->ep, a->peer, tgw_tag64(1), 0,
					  store.memory, 8, 0));
	require_equal(-EINVAL,
		      tgw_inject_put(a->ep, at, 0, store.memory, 8, 0));
	require_equal(-EINVAL, tgw_inject_atomic(a->ep, at, &atomic, 0));
	require_equal(-EOPNOTSUPP, tgw_apply(a->ep, at, &atomic, 0));
	atomic.operands = &word;
	atomic.results = store.memory;
	require_equal(-EOPNOTSUPP, tgw_apply(a->ep, at, &atomic, 0));
	require_equal(0, tgw_post_sendv(a->ep, a->peer, tgw_tag64(1), 0, mixed,
					2, 0, &request, NULL));
	require_equal(-EINVAL, await_request(a, &request));
	require_equal(0, state_of(&store).begun);
	close_store(a, &store);
}

static void refuse_writing(struct side *a, struct side *b, struct tgw_place at)
{
	struct store store = export_store(SIZE, EXPORTER_READ_ONLY);
	struct tgw_request request;
	uint64_t key;

	require_equal(-EACCES, attach_store(a, &store, 0));
	require_equal(0, attach_store(a, &store, TGW_DMABUF_READ_ONLY));
	fill_store(&store, 0, SHORT_LENGTH, 1);
	put(b, 2, SHORT_LENGTH);
	require_equal(-EACCES, recv_into(a, 2, store.memory, SIZE));
	require_equal(0, tgw_post_recv_multi(a->ep, a->peer, tgw_tag64(2),
					     TGW_MASK_EXACT, store.memory, SIZE,
					     1, 0, &request, NULL));
	require_equal(-EACCES, await_request(a, &request));
	key = claim(a, 2);
	require_equal(0, tgw_post_claimed(a->ep, key, store.memory, SIZE,
					  &request, NULL));
	require_equal(-EACCES, await_request(a, &request));
	/* None of them has taken the message. */
	finish_recv(a, start_claimed(a, key, SHORT_LENGTH), 2, SHORT_LENGTH);

	require_equal(-EACCES, tgw_get(a->ep, at, store.memory, 8, 0));
	require_equal(-EACCES, tgw_register(a->ep, store.memory, SIZE,
					    TGW_REGION_WRITE, &key));
	require_equal(0, send_from(a, 1, store.memory, SHORT_LENGTH));
	take(b, 1, SHORT_LENGTH);
	verify_store(&store, 0, SHORT_LENGTH, 1);
	close_store(a, &store);
}

static void fill_the_table(struct side *self)
{
	struct store store = export_store(SIZE, EXPORTER_MOVABLE);

	for (int i = 0; i < DMABUFS_MAX; i++)
		require_equal(0, attach_store(self, &store, 0));
	require_equal(-ENOSPC, attach_store(self, &store, 0));
	require_equal(0, tgw_dmabuf_detach(self->ep, store.memory));
	require_equal(0, attach_store(self, &store, 0));
	require_equal(0, tgw_shutdown(self->ep));
	require_equal(-ESHUTDOWN, attach_store(self, &store, 0));
	store.memory = NULL;
	close_store(self, &store);
}

BOTH_TEST(misuse_fails_alone_and_keeps_nothing)
{
	struct region region =
		open_region(b, map_blank(PAGE), PAGE, BOTH_RIGHTS);

	region.peer = a->peer;
	refuse_attaching(a);
	refuse_addresses(a, b);
	refuse_uses(a, place_in(&region, 0));
	refuse_writing(a, b, place_in(&region, 0));
	verify_unchanged(&region);
	require_equal(-ENOMSG, probe_now(b, 1));
	fill_the_table(a);
}
