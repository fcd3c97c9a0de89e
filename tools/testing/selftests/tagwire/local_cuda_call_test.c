// SPDX-License-Identifier: MIT
/*
 * The calls of libtagwire-cuda, between two endpoints of one process. The first
 * is enabled.
 */
#include <dirent.h>
#include <malloc.h>

#include "cuda/twin.h"
#include "pair.h"
#include "support/counter.h"
#include "support/descriptor.h"
#include "support/dmabuf.h"

#define CALL_TEST(name)                                          \
	static void name##_body(struct side *a, struct side *b); \
	TEST_F_TIMEOUT(once, name, PAIR_TIMEOUT)                 \
	{                                                        \
		run(name##_body);                                \
	}                                                        \
	static void name##_body(struct side *a, struct side *b)

static int count_descriptors(void)
{
	DIR *directory = opendir("/proc/self/fd");
	int count = 0;

	require(directory);
	while (readdir(directory))
		count++;
	closedir(directory);
	return count;
}

static size_t allocated_bytes(void)
{
	return mallinfo2().uordblks + mallinfo2().hblkhd;
}

static void run(void (*body)(struct side *a, struct side *b))
{
	int descriptors = count_descriptors();
	size_t allocated = allocated_bytes();
	struct side a, b;

	meet_both(&a, &b, WAY_LANES, NULL);
	require_equal(-EINVAL, tgw_cuda_flush(a.ep));
	enable_cuda(&a);
	body(&a, &b);
	part_both(&a, &b);
	require_equal(0, double_counts().held);
	require_equal(descriptors, count_descriptors());
	/* Small blocks linger in malloc's caches, but a shadow would show. */
	require_below(allocated + LONG_LENGTH / 2, allocated_bytes());
}

static void send_across(struct side *a, struct side *b, struct twin twin,
			unsigned int flags)
{
	struct op *in = start_recv(b, twin.op->tag, twin.op->size);

	require_equal(0, twin_send(a, twin, flags));
	require_equal(0, await_request(a, &twin.op->request));
	finish_recv(b, in, in->tag, in->size);
}

static void send_as_in_the_manual(struct tgw_endpoint *ep, uint32_t peer,
				  const void *on_device, size_t length)
{
	struct tgw_request request;
	int err;

#include "examples/cuda_send.inc"
	require_equal(0, err);
}

CALL_TEST(each_endpoint_has_its_own_queues)
{
	struct twin out =
		twin_of(new_message(1, BUFFERED_LENGTH), DOUBLE_PLAIN);
	struct twin in = recv_twin(a, DOUBLE_PLAIN, 1, BUFFERED_LENGTH);

	send_as_in_the_manual(b->ep, b->peer, out.at, BUFFERED_LENGTH);
	free(bring_back(out));
	finish_recv(a, await_twin(a, in), 1, BUFFERED_LENGTH);
}

CALL_TEST(staging_moves_only_in_polls)
{
	struct twin in = recv_twin(a, DOUBLE_PLAIN, 2, LONG_LENGTH), out;

	double_set_lag(SLOW);
	require_equal(0, tgw_arm(a->ep));
	out = send_twin(a, DOUBLE_PLAIN, 1, BUFFERED_LENGTH);
	require(readable_within(a, 0));
	require_equal(-EAGAIN, tgw_arm(a->ep));
	require_equal(-EINPROGRESS, tgw_cuda_flush(a->ep));
	require_equal(-EINPROGRESS, tgw_cuda_trim(a->ep));
	require_equal(-EOPNOTSUPP, tgw_cancel(a->ep, &out.op->request));
	require_equal(-ENOMSG, probe_now(b, 1));
	while (tgw_cuda_flush(a->ep))
		;
	take(b, 1, BUFFERED_LENGTH);
	finish_send(a, await_twin(a, out));

	/* The sender needs no poll of the receiver's. */
	put(b, 2, LONG_LENGTH);
	eventually(tgw_cuda_flush(a->ep) == -EINPROGRESS);
	require_equal(1, cuda_stats(a).to_device);
	require_equal(-EINPROGRESS, tgw_test(a->ep, &in.op->request));
	require_equal(-EALREADY, tgw_cancel(a->ep, &in.op->request));
	while (tgw_cuda_flush(a->ep))
		;
	finish_recv(a, bring_back(in), 2, LONG_LENGTH);
	require_equal(0, tgw_cuda_trim(a->ep));
	require_equal(0, double_counts().held);
	require_equal(0, tgw_arm(a->ep));
}

CALL_TEST(the_cache_follows_allocations)
{
	struct twin old = twin_of(new_message(1, 100), DOUBLE_EXPORTED), twin;
	const int direct = goes_direct(DOUBLE_EXPORTED);
	struct twin others[4];

	send_across(a, b, old, 0);
	send_across(a, b, old, TGW_CUDA_DEVICE);
	send_across(a, b, old, TGW_CUDA_NO_EXPORT);
	require_equal(1, double_counts().attributes_set);
	require_equal(direct, double_counts().exports);
	require_equal(2 * direct, cuda_stats(a).direct);
	free(bring_back(old));

	twin = twin_of(new_message(2, 100), DOUBLE_EXPORTED);
	require(twin.at == old.at);
	send_across(a, b, twin, 0);
	require_equal(2 * direct, cuda_stats(a).exports);

	/* A receive outlives its allocation's place in the cache. */
	twin.op->tag = 3;
	require_equal(0, twin_recv(a, twin, 0));
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		others[i] = twin_of(new_message(4, 8), DOUBLE_PLAIN);
		send_across(a, b, others[i], 0);
	}
	put(b, 3, 100);
	require_equal(0, await_request(a, &twin.op->request));
	send_across(a, b, twin, 0);
	require_equal(3 * direct, cuda_stats(a).exports);
	free(bring_back(twin));
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		free(bring_back(others[i]));
}

static struct store store;

static int export_the_store(int memfd, size_t offset, size_t size)
{
	return dup(store.fd);
}

/* close_store() waits until the exporter has its buffer back. */
CALL_TEST(dma_bufs_are_given_back)
{
	struct twin twin = twin_of(new_message(1, 100), DOUBLE_EXPORTED);
	void *address;

	/* Neither the CPU nor any NIC of a guest reaches this one. */
	store = export_store(PAGE, EXPORTER_NO_CPU);
	double_set_exporter(export_the_store);
	send_across(a, b, twin, 0);
	send_across(a, b, twin, 0);
	require_equal(1, double_counts().exports);
	require_equal(-EXDEV, twin_send(a, twin, TGW_CUDA_NO_STAGING));
	require_equal(2, double_counts().exports);
	close_store(a, &store);

	require_equal(0, tgw_cuda_trim(a->ep));
	store = export_store(PAGE, 0);
	require_equal(0, tgw_cuda_address(a->ep, twin.at, 100, 0, &address));
	require(tgw_is_dmabuf(address));
	free(bring_back(twin));
	/* The next new allocation finds that this one has gone. */
	twin = twin_of(new_message(2, 100), DOUBLE_PLAIN);
	send_across(a, b, twin, 0);
	free(bring_back(twin));
	close_store(a, &store);
}

/* Device, host, nothing and another device, which a short message misses. */
static void spread(struct twin first, struct twin last, struct iovec iov[4])
{
	iov[0] = (struct iovec){ first.at, 5000 };
	iov[1] = (struct iovec){ first.op->buffer + 5000, 1000 };
	iov[2] = (struct iovec){ NULL, 0 };
	iov[3] = (struct iovec){ last.at + 6000, last.op->size - 6000 };
}

CALL_TEST(vectors_mix_memory)
{
	const size_t lengths[] = { 10, 5500, 6001, LONG_LENGTH };
	struct op *op = new_message(1, LONG_LENGTH), *in;
	struct twin first = twin_of(op, DOUBLE_EXPORTED);
	struct twin last = twin_of(op, DOUBLE_PLAIN);
	struct iovec iov[4];

	spread(first, last, iov);
	for (int staged = 0; staged < 2; staged++) {
		const struct iovec halves[] = { { first.at, 7 },
						{ NULL, 0 },
						{ first.at + 7,
						  LONG_LENGTH - 7 } };

		in = start_recv(b, 1, LONG_LENGTH);
		require_equal(0,
			      tgw_cuda_post_sendv(a->ep, a->peer, tgw_tag64(1),
						  0, staged ? iov : halves,
						  3 + staged, 0, &op->request,
						  op));
		require_equal(0, await_request(a, &op->request));
		finish_recv(b, in, 1, LONG_LENGTH);
	}
	require_equal(goes_direct(DOUBLE_EXPORTED), cuda_stats(a).direct);
	bring_back(first);
	free(bring_back(last));

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		struct op *out = start_send(b, 2, lengths[i], 0);

		op = new_blank(2, LONG_LENGTH);
		first = twin_of(op, DOUBLE_EXPORTED);
		last = twin_of(op, DOUBLE_PLAIN);
		spread(first, last, iov);
		require_equal(0,
			      tgw_cuda_post_claimedv(a->ep, claim(a, 2), iov, 4,
						     0, &op->request, op));
		await_request(a, &op->request);
		memcpy(double_view(last.at), double_view(first.at), 5000);
		memcpy(double_view(last.at + 5000), op->buffer + 5000, 1000);
		bring_back(first);
		finish_recv(a, bring_back(last), 2, lengths[i]);
		finish_send(b, out);
	}
}

CALL_TEST(bad_posts_are_refused)
{
	struct twin twin = twin_of(new_message(1, LONG_LENGTH), DOUBLE_PLAIN);
	struct twin host = { twin.op, twin.op->buffer };
	struct twin beyond = { twin.op, twin.at + PAGE };
	struct tgw_cuda_options options = { sizeof(options), .chunk_size = 1 };
	struct side stranger = { .ep = a->ep, .peer = 99 };
	unsigned long calls;

	require_equal(-EALREADY, tgw_cuda_enable(a->ep, NULL));
	require_equal(-EINVAL, tgw_cuda_enable(b->ep, &options));
	require_equal(-EINVAL, twin_send(b, twin, 0));
	require_equal(-EXDEV, twin_send(a, twin, TGW_CUDA_NO_STAGING));
	require_equal(-EXDEV, twin_recv(a, twin, TGW_CUDA_NO_STAGING));
	require_equal(-EXDEV, twin_send(a, twin, TGW_TRIGGERED));
	require_equal(-EINVAL, twin_send(a, twin, TGW_CLAIM));
	require_equal(-EINVAL, twin_recv(a, twin, TGW_SYNC));
	require_equal(-EINVAL,
		      twin_send(a, twin, TGW_CUDA_HOST | TGW_CUDA_DEVICE));
	require_equal(-EINVAL,
		      tgw_cuda_post_send(a->ep, a->peer, tgw_tag64(1), 0,
					 twin.at, 8, 0, NULL, NULL));
	require_equal(-EBADSLT, twin_send(&stranger, twin, 0));
	require_equal(-EBADSLT, twin_recv(&stranger, twin, 0));
	require_equal(-EFAULT, twin_send(a, host, TGW_CUDA_DEVICE));
	require_equal(-EFAULT, twin_recv(a, beyond, 0));
	require_equal(-EINVAL, tgw_cuda_copy(a->ep, twin.at, twin.at + 8, 8));
	require_equal(-EFAULT, tgw_cuda_copy(a->ep, twin.at, NULL, 8));
	open_counter(a, TGW_COUNT_RECV);
	require_equal(-EXDEV, twin_recv(a, twin, 0));
	require_equal(0, cuda_stats(a).staged);

	calls = double_counts().calls;
	send_across(a, b, host, TGW_CUDA_HOST);
	require_equal(calls, double_counts().calls);
	send_across(a, b, host, TGW_CUDA_NO_STAGING);
	free(bring_back(twin));
}

CALL_TEST(a_cuda_error_fails_one_operation)
{
	uint32_t counter = open_counter(a, TGW_COUNT_SEND);
	struct twin bad = twin_of(new_message(1, LONG_LENGTH), DOUBLE_PLAIN);
	struct twin good;

	double_fail("cuPointerSetAttribute", 0, CUDA_ERROR_UNKNOWN);
	require_equal(-EIO, twin_send(a, bad, 0));
	double_fail("cuMemcpyDtoHAsync", 9, CUDA_ERROR_UNKNOWN);
	require_equal(0, twin_send(a, bad, 0));
	good = send_twin(a, DOUBLE_PLAIN, 2, SHORT_LENGTH);
	require_equal(-EIO, await_request(a, &bad.op->request));
	require_equal(CUDA_ERROR_UNKNOWN, cuda_stats(a).driver_error);
	require_equal(1, bad.op->request.completion.tag.low);
	finish_with(a, bring_back(bad), -EIO);
	finish_send(a, await_twin(a, good));
	finish_recv(b, start_masked(b, b->peer, 0, 0, 99), 2, SHORT_LENGTH);
	require_counts(a, counter, 1, 1);

	bad = recv_twin(a, DOUBLE_PLAIN, 3, LONG_LENGTH);
	good = recv_twin(a, DOUBLE_PLAIN, 4, LONG_LENGTH);
	double_fail("cuEventQuery", 9, CUDA_ERROR_UNKNOWN);
	put(b, 3, LONG_LENGTH);
	put(b, 4, LONG_LENGTH);
	finish_with(a, await_twin(a, bad), -EIO);
	finish_recv(a, await_twin(a, good), 4, LONG_LENGTH);

	good = twin_of(new_message(5, SHORT_LENGTH), DOUBLE_EXPORTED);
	double_fail("cuMemGetHandleForAddressRange", 0,
		    CUDA_ERROR_OUT_OF_MEMORY);
	send_across(a, b, good, 0);
	require(double_failed());
	free(bring_back(good));
}

CALL_TEST(cancel_and_death_end_staged_operations)
{
	struct twin cancelled = recv_twin(a, DOUBLE_PLAIN, 1, LONG_LENGTH);
	struct twin orphan = recv_twin(a, DOUBLE_PLAIN, 2, LONG_LENGTH);
	struct twin last = recv_twin(a, DOUBLE_PLAIN, 3, LONG_LENGTH), out;
	struct tgw_completion done;

	require_equal(0, tgw_cancel(a->ep, &cancelled.op->request));
	verify_op(await_twin(a, cancelled), 0, 0);
	finish_with(a, cancelled.op, -ECANCELED);

	double_set_lag(20);
	put(b, 3, LONG_LENGTH);
	out = send_twin(a, DOUBLE_PLAIN, 4, LONG_LENGTH);
	close_side(b);
	do
		done = next_completion(a);
	while (done.op != TGW_EVENT_PEER_LOST);
	finish_recv(a, bring_back(last), 3, LONG_LENGTH);
	finish_with(a, await_twin(a, orphan), -ECONNRESET);
	finish_with(a, await_twin(a, out), -ECONNRESET);
}

/* An operation in each stage, for a forked child and then for a shutdown or close. */
static void end_while_busy(struct side *a, struct side *b, bool shut_down)
{
	struct twin waiting = recv_twin(a, DOUBLE_PLAIN, 1, LONG_LENGTH);
	struct twin copying = recv_twin(a, DOUBLE_PLAIN, 2, LONG_LENGTH), out;
	pid_t child;

	double_set_lag(20);
	put(b, 2, LONG_LENGTH);
	eventually(tgw_cuda_flush(a->ep) == -EINPROGRESS);
	out = send_twin(a, DOUBLE_PLAIN, 3, BUFFERED_LENGTH);
	child = fork();
	if (!child) {
		tgw_close(a->ep);
		_exit(0);
	}
	require_equal(0, reap(child));
	if (shut_down) {
		require_equal(0, tgw_shutdown(a->ep));
		finish_recv(a, await_twin(a, copying), 2, LONG_LENGTH);
		finish_with(a, await_twin(a, waiting), -ESHUTDOWN);
		finish_send(a, await_twin(a, out));
	} else {
		close_side(a);
		free(bring_back(copying));
		free(bring_back(waiting));
		free(bring_back(out));
	}
	take(b, 3, BUFFERED_LENGTH);
}

CALL_TEST(a_shutdown_completes_every_stage)
{
	end_while_busy(a, b, true);
}

CALL_TEST(a_close_frees_every_stage)
{
	end_while_busy(a, b, false);
}
