// SPDX-License-Identifier: MIT
/*
 * The copy engine against the double: what a real GPU cannot be made to do.
 * tagwire-cuda-check has the rest.
 */
#include <kselftest_harness.h>

#include "../../../../lib/cuda/engine.h"
#include "../tagwire/support/base.h"
#include "double/double.h"

#define CHUNKS 3
#define LENGTH (7 * PAGE + 5)

struct job {
	struct copy copy;
	struct origin origin;
	char *device;
	char host[LENGTH];
	enum copy_direction direction;
};

static struct engine engine = { .chunk_size = PAGE, .chunks = CHUNKS };

static struct job *new_job(enum double_memory kind, enum copy_direction way)
{
	struct job *job = calloc(1, sizeof(*job));

	require(job);
	require_equal(0, tgw_cu_load());
	job->device = double_alloc(kind, LENGTH);
	job->direction = way;
	require_equal(1, tgw_cu_identify(job->device, &job->origin));
	fill(way == TO_HOST ? double_view(job->device) : job->host, LENGTH,
	     job->origin.id);
	return job;
}

static void start(struct job *job, size_t length)
{
	job->copy = (struct copy){ (uintptr_t)job->device, job->host,
				   .length = length };
	tgw_cu_start(&engine, job->direction, &job->origin, &job->copy);
}

static void flush(void)
{
	for (int turns = 0; tgw_cu_flush(&engine); turns++)
		require_below(1000, turns);
}

/* The double aborts if a copy still has the memory. Returns the status. */
static int end(struct job *job)
{
	int status = job->copy.status;

	if (!status) {
		verify(job->host, LENGTH, job->origin.id);
		verify(double_view(job->device), LENGTH, job->origin.id);
	}
	double_free(job->device);
	free(job);
	return status;
}

static void require_nothing_held(void)
{
	tgw_cu_trim(&engine);
	require_equal(0, double_counts().held);
}

TEST(the_cpu_faults_on_a_device_pointer)
{
	volatile char *device = double_alloc(DOUBLE_PLAIN, 1);
	pid_t child = fork();
	int status;

	if (!child)
		_exit(*device);
	require_equal(child, waitpid(child, &status, 0));
	require(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
}

TEST(host_memory_is_recognised_before_and_after_init)
{
	struct origin origin;
	struct job *job;

	require_equal(0, tgw_cu_load());
	require_equal(0, tgw_cu_identify(&origin, &origin));
	job = new_job(DOUBLE_PLAIN, TO_HOST);
	require_equal(0, tgw_cu_identify(job->host, &origin));
	require_equal(0, tgw_cu_identify(job->device + LENGTH, &origin));
	double_fail("cuPointerGetAttributes", 0, CUDA_ERROR_UNKNOWN);
	require_equal(-EIO, tgw_cu_identify(job->device, &origin));
	require_equal(CUDA_ERROR_UNKNOWN, tgw_cu_last_failure());
	free(job);
}

TEST(every_kind_is_pipelined_in_bounded_memory)
{
	const int kinds = DOUBLE_MAPPED + 1, count = 4 * kinds;
	struct job *jobs[count];

	double_set_lag(UINT32_MAX);
	for (int i = 0; i < count; i++) {
		jobs[i] = new_job(i % kinds, i / kinds % 2);
		require_equal(0, tgw_cu_sync_memops(&jobs[i]->origin,
						    jobs[i]->device));
		start(jobs[i], LENGTH);
	}
	require_equal(-EINPROGRESS, tgw_cu_flush(&engine));
	require_equal(CHUNKS, double_counts().most_in_flight);
	/* Managed memory shares its context. Busy queues survive a trim. */
	tgw_cu_trim(&engine);
	require_equal((kinds - 1) * DIRECTIONS * CHUNKS * PAGE,
		      double_counts().pinned_bytes);
	double_set_lag(3);
	flush();
	for (int i = 0; i < count; i++)
		require_equal(0, end(jobs[i]));
	require_nothing_held();
}

TEST(a_flush_waits_for_either_queue)
{
	for (enum copy_direction way = 0; way < DIRECTIONS; way++) {
		struct job *slow = new_job(DOUBLE_PLAIN, way);
		struct job *quick = new_job(DOUBLE_PLAIN, !way);

		start(slow, LENGTH);
		start(quick, LENGTH);
		while (quick->copy.status == -EINPROGRESS)
			tgw_cu_advance(&engine, !way);
		require_equal(0, end(quick));
		require_equal(-EINPROGRESS, tgw_cu_flush(&engine));
		flush();
		require_equal(0, end(slow));
	}
}

/* Returns whether the failure has happened. */
static bool survives(const char *function, int skip, enum copy_direction way)
{
	struct job *first = new_job(DOUBLE_MAPPED, way);
	struct job *second = new_job(DOUBLE_MAPPED, way);
	int failures;
	bool failed;

	set_case("%s %d, direction %d", function, skip, way);
	double_fail(function, skip, CUDA_ERROR_UNKNOWN);
	start(first, LENGTH);
	start(second, LENGTH);
	flush();
	failed = double_failed();
	failures = (end(first) == -EIO) + (end(second) == -EIO);
	/* Without its context, all that is in a queue fails. */
	if (!strcmp(function, "cuCtxPushCurrent") && failures)
		failures = 1;
	require_equal(failed, failures);

	first = new_job(DOUBLE_MAPPED, way);
	start(first, LENGTH);
	flush();
	require_equal(0, end(first));
	require_nothing_held();
	return failed;
}

TEST(any_call_can_fail_at_any_point)
{
	static const char *const functions[] = {
		"cuDeviceGet",	     "cuDevicePrimaryCtxRetain",
		"cuCtxPushCurrent",  "cuMemHostRegister",
		"cuStreamCreate",    "cuEventCreate",
		"cuEventRecord",     "cuEventQuery",
		"cuMemcpyDtoHAsync", "cuMemcpyHtoDAsync",
	};

	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		int failures = 0;

		for (enum copy_direction way = 0; way < DIRECTIONS; way++)
			for (int skip = 0; survives(functions[i], skip, way);
			     skip++)
				failures++;
		require(failures);
	}
}

TEST(errors_keep_their_meaning)
{
	struct job *job = new_job(DOUBLE_MAPPED, TO_HOST);

	double_fail("cuMemHostRegister", 0, CUDA_ERROR_OUT_OF_MEMORY);
	start(job, LENGTH);
	require_equal(-ENOMEM, job->copy.status);
	start(job, LENGTH + 1);
	flush();
	require_equal(-EFAULT, end(job));
	require_nothing_held();
}

TEST(a_context_that_has_died_fails_everything)
{
	struct job *jobs[] = { new_job(DOUBLE_PLAIN, TO_HOST),
			       new_job(DOUBLE_PLAIN, TO_HOST),
			       new_job(DOUBLE_PLAIN, TO_DEVICE) };

	double_fail("cuEventQuery", 4, CUDA_ERROR_ILLEGAL_ADDRESS);
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		start(jobs[i], LENGTH);
	flush();
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		require_equal(-EIO, end(jobs[i]));
	require_equal(CUDA_ERROR_ILLEGAL_ADDRESS, tgw_cu_last_failure());
}

TEST_HARNESS_MAIN
