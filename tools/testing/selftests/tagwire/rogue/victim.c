// SPDX-License-Identifier: MIT
#include <string.h>

#include "../support/region.h"
#include "victim.h"

#define JOBS 96
#define GUARD 64

/* Beyond @size, and while it is not busy, its memory is BLANK. */
struct job {
	struct tgw_request request;
	bool busy;
	bool standing;
	bool source;
	uint64_t tag;
	size_t size;
	uint8_t memory[GUARD + JOB_LONG + GUARD];
};

static struct side self;
static struct region open_area, sealed_area;
static struct job jobs[JOBS];
static unsigned int busy_jobs;
static bool ending;

static void verify_offered(const uint8_t *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++)
		require_equal(OFFERED, bytes[i]);
}

static struct job *job_start(size_t size, bool source)
{
	struct job *job = jobs;

	while (job->busy)
		job++;
	verify_blank(job->memory, GUARD + job->size + GUARD);
	job->busy = true;
	job->standing = false;
	job->source = source;
	job->size = size;
	if (source)
		memset(job->memory + GUARD, OFFERED, size);
	busy_jobs++;
	return job;
}

static void job_end(struct job *job)
{
	require(job->busy);
	if (job->source)
		verify_offered(job->memory + GUARD, job->size);
	memset(job->memory + GUARD, BLANK, job->size);
	verify_blank(job->memory, GUARD + job->size + GUARD);
	job->busy = false;
	busy_jobs--;
}

static void stand(uint64_t tag)
{
	static const size_t sizes[WANTED_TAGS] = { 0, 100, 5000, JOB_LONG };
	struct job *job = job_start(tag < WANTED_TAGS ? sizes[tag] : 0, false);

	job->standing = true;
	job->tag = tag;
	require_equal(0, tgw_post_recv(self.ep, TGW_PEER_ANY, tgw_tag64(tag),
				       TGW_MASK_EXACT, job->memory + GUARD,
				       job->size, 0, &job->request, job));
}

static int job_post(struct job *job, enum job_kind kind, uint32_t peer)
{
	static const uint64_t operands[JOB_SHORT / 8];
	struct tgw_request *request = &job->request;
	struct tgw_place place = tgw_at(peer, 1, 0);
	uint8_t *buffer = job->memory + GUARD;
	const struct tgw_atomic add = { TGW_ATOMIC_ADD, TGW_UINT64,
					JOB_SHORT / 8,	operands,
					NULL,		buffer };

	switch (kind) {
	case JOB_PUT:
	case JOB_LONG_PUT:
		return tgw_post_put(self.ep, place, 0, buffer, job->size, 0,
				    request, job);
	case JOB_GET:
	case JOB_LONG_GET:
		return tgw_post_get(self.ep, place, buffer, job->size, 0,
				    request, job);
	case JOB_FETCH:
		return tgw_post_atomic(self.ep, place, &add, 0, request, job);
	case JOB_LONG_ACTIVE:
		return tgw_post_active(self.ep, peer, 0, 0, buffer, job->size,
				       0, request, job);
	case JOB_FLUSH:
		return tgw_post_flush(self.ep, peer, request, job);
	case JOB_RECEIVE:
		return tgw_post_recv(self.ep, peer, tgw_tag64(WANTED_TAGS),
				     TGW_MASK_EXACT, buffer, job->size, 0,
				     request, job);
	default:
		return tgw_post_send(self.ep, peer, tgw_tag64(0), 0, buffer,
				     job->size,
				     kind == JOB_SYNC_SEND ? TGW_SYNC : 0,
				     request, job);
	}
}

static void start_jobs(uint32_t peer, uint64_t kinds)
{
	const uint64_t sinks = 1 << JOB_GET | 1 << JOB_LONG_GET |
			       1 << JOB_FETCH | 1 << JOB_RECEIVE;
	const uint64_t long_ones = 1 << JOB_LONG_SEND | 1 << JOB_LONG_PUT |
				   1 << JOB_LONG_GET | 1 << JOB_LONG_ACTIVE;

	/* One job stays free, for the receive that has just completed. */
	for (int kind = 0; kind < JOB_KINDS && busy_jobs < JOBS - 1; kind++) {
		struct job *job;

		if (!(kinds >> kind & 1))
			continue;
		job = job_start(long_ones >> kind & 1 ? JOB_LONG : JOB_SHORT,
				!(sinks >> kind & 1));
		require_equal(0, job_post(job, kind, peer));
	}
}

static void end_standing(void)
{
	ending = true;
	for (struct job *job = jobs; job < jobs + JOBS; job++)
		if (job->busy && job->standing)
			tgw_cancel(self.ep, &job->request);
}

static void take_completion(const struct tgw_completion *completion)
{
	struct job *job = completion->context;
	uint64_t tag;

	if (completion->op >= TGW_EVENT_PEER_LOST)
		return;
	require(completion->received <= job->size);
	job_end(job);
	if (!job->standing || ending)
		return;
	tag = job->tag;
	if (tag == TAG_END) {
		end_standing();
		return;
	}
	if (tag == TAG_PROVOKE)
		start_jobs(completion->peer, completion->data);
	stand(tag);
}

static void take_active(struct tgw_endpoint *ep,
			const struct tgw_active *message, void *arg)
{
	require_equal(0, message->id);
}

static struct region offer(unsigned int rights)
{
	uint8_t *memory = map_blank(REGION_LENGTH);

	memset(memory, OFFERED, REGION_LENGTH);
	return open_region(&self, memory, REGION_LENGTH, rights);
}

void victim_open(struct victim *victim)
{
	const struct tgw_options options = { .size = sizeof(options),
					     .job_key = { VICTIM_JOB_KEY } };

	self.way = WAY_OTHER_HOST;
	open_side(&self, &options);
	open_area = offer(BOTH_RIGHTS);
	sealed_area = offer(TGW_REGION_READ);
	require_equal(0, tgw_set_handler(self.ep, 0, take_active, NULL));
	for (struct job *job = jobs; job < jobs + JOBS; job++)
		memset(job->memory, BLANK, sizeof(job->memory));
	for (uint64_t tag = 0; tag < WANTED_TAGS; tag++)
		stand(tag);
	stand(TAG_PROVOKE);
	stand(TAG_END);

	require_equal(0, tgw_address(self.ep, &victim->address));
	victim->open_key = open_area.key;
	victim->sealed_key = sealed_area.key;
}

static void verify_around(const struct region *region)
{
	verify_blank(region->memory - PAGE, PAGE);
	verify_blank(region->memory + region->length, PAGE);
}

void victim_serve(void)
{
	struct tgw_completion completion;

	while (busy_jobs) {
		/* Until the end it is the peer that has the deadlines. */
		if (tgw_wait_any(self.ep, ending ? soon() : TGW_FOREVER))
			die("%u operations never completed", busy_jobs);
		while (tgw_poll(self.ep, &completion, 1))
			take_completion(&completion);
	}
	close_side(&self);
	for (struct job *job = jobs; job < jobs + JOBS; job++)
		verify_blank(job->memory, sizeof(job->memory));
	verify_offered(sealed_area.memory, REGION_LENGTH);
	verify_around(&sealed_area);
	verify_around(&open_area);
}
