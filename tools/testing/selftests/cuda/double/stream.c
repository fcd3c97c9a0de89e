// SPDX-License-Identifier: MIT
/*
 * Pinned memory, streams, events, and copies that finish late.
 */
#include <stdlib.h>
#include <string.h>

#include "internal.h"

#define IN_FLIGHT_MAX 128

struct pinned {
	const char *start;
	size_t size;
	struct CUctx_st *context;

	LIST_ENTRY(pinned) link;
};

struct pending {
	char *to;
	const char *from;
	size_t length;
};

struct CUstream_st {
	struct CUctx_st *context;
	unsigned long submitted;
	unsigned long finished;
	struct pending copies[IN_FLIGHT_MAX];

	LIST_ENTRY(CUstream_st) link;
};

struct CUevent_st {
	struct CUctx_st *context;
	/* It waits for so many of this stream's copies, or with NULL for nothing. */
	struct CUstream_st *stream;
	unsigned long position;
	unsigned int queries;
};

static LIST_HEAD(, pinned) pins;
static LIST_HEAD(, CUstream_st) streams;
static unsigned int lag = 2;

void double_set_lag(unsigned int queries)
{
	LOCK();
	lag = queries;
}

static bool is_within(const void *byte, const void *start, size_t size)
{
	return (uintptr_t)byte - (uintptr_t)start < size;
}

static struct pinned *pin_at(const void *host)
{
	struct pinned *pin;

	LIST_FOREACH(pin, &pins, link)
		if (is_within(host, pin->start, pin->size))
			break;
	return pin;
}

struct CUctx_st *pinner_of(const void *host, size_t length)
{
	struct pinned *pin = pin_at(host);

	return pin && pin == pin_at(host + length - 1) ? pin->context : NULL;
}

bool copy_touches(const char *bytes, size_t length)
{
	const struct CUstream_st *stream;
	const struct pending *copy;

	LIST_FOREACH(stream, &streams, link) {
		for (unsigned long i = stream->finished; i < stream->submitted;
		     i++) {
			copy = &stream->copies[i % IN_FLIGHT_MAX];
			if (is_within(copy->to, bytes, length) ||
			    is_within(copy->from, bytes, length))
				return true;
		}
	}
	return false;
}

unsigned int cuMemHostRegister_v2(void *host, size_t size, unsigned int flags)
{
	LOCK();
	unsigned int error = refused(NEEDS_CONTEXT);
	struct pinned *pin;

	if (error)
		return error;
	if (flags || !size || pin_at(host))
		return CUDA_ERROR_INVALID_VALUE;
	pin = malloc(sizeof(*pin));
	if (!pin)
		return CUDA_ERROR_OUT_OF_MEMORY;
	*pin = (struct pinned){ host, size, .context = current() };
	LIST_INSERT_HEAD(&pins, pin, link);
	counts.pinned_bytes += size;
	counts.held++;
	return 0;
}

unsigned int cuMemHostUnregister(void *host)
{
	LOCK();
	unsigned int error = refused(NEEDS_CONTEXT);
	struct pinned *pin = pin_at(host);

	if (error)
		return error;
	if (!pin || pin->start != host || pin->context != current())
		misuse("an unpinning of what this context has not pinned");
	if (copy_touches(pin->start, pin->size))
		misuse("memory is unpinned during a copy");
	counts.pinned_bytes -= pin->size;
	counts.held--;
	LIST_REMOVE(pin, link);
	free(pin);
	return 0;
}

unsigned int cuStreamCreate(struct CUstream_st **stream, unsigned int flags)
{
	LOCK();
	unsigned int error = refused(NEEDS_CONTEXT);

	if (error)
		return error;
	if (flags != CU_STREAM_NON_BLOCKING)
		misuse("a stream that would wait for the program's kernels");
	*stream = calloc(1, sizeof(**stream));
	if (!*stream)
		return CUDA_ERROR_OUT_OF_MEMORY;
	(*stream)->context = current();
	LIST_INSERT_HEAD(&streams, *stream, link);
	counts.held++;
	return 0;
}

static void run_to(struct CUstream_st *stream, unsigned long position)
{
	const struct pending *copy;

	while (stream->finished < position) {
		copy = &stream->copies[stream->finished++ % IN_FLIGHT_MAX];
		memcpy(copy->to, copy->from, copy->length);
	}
}

/* In a context that has failed, nothing runs any more. */
unsigned int cuStreamSynchronize(struct CUstream_st *stream)
{
	LOCK();
	unsigned int result = refusal(__func__, NEEDS_INIT) ?:
				      current() ? refusal("", NEEDS_CONTEXT) :
						  0;

	if (result == CUDA_ERROR_ILLEGAL_ADDRESS)
		stream->finished = stream->submitted;
	if (!result)
		run_to(stream, stream->submitted);
	return result;
}

unsigned int cuStreamDestroy_v2(struct CUstream_st *stream)
{
	LOCK();
	unsigned int error = refused(NEEDS_CONTEXT);

	if (error)
		return error;
	if (stream->finished != stream->submitted)
		misuse("a stream is destroyed with copies that nobody awaits");
	LIST_REMOVE(stream, link);
	free(stream);
	counts.held--;
	return 0;
}

static unsigned int enqueue(struct CUstream_st *stream, const void *host,
			    struct pending copy)
{
	unsigned long in_flight = stream->submitted - stream->finished + 1;

	if (!copy.to || !copy.from)
		return CUDA_ERROR_INVALID_VALUE;
	if (stream->context != current())
		return CUDA_ERROR_INVALID_HANDLE;
	if (pinner_of(host, copy.length) != current())
		misuse("a copy of pageable memory, which would not return at once");
	if (in_flight > IN_FLIGHT_MAX)
		misuse("more copies than the double can queue");
	stream->copies[stream->submitted++ % IN_FLIGHT_MAX] = copy;
	if (in_flight > counts.most_in_flight)
		counts.most_in_flight = in_flight;
	return 0;
}

unsigned int cuMemcpyDtoHAsync_v2(void *host, unsigned long long device,
				  size_t length, struct CUstream_st *stream)
{
	LOCK();
	unsigned int error = refused(NEEDS_CONTEXT);

	if (error)
		return error;
	return enqueue(stream, host,
		       (struct pending){ host, backing_of(device, length),
					 length });
}

unsigned int cuMemcpyHtoDAsync_v2(unsigned long long device, const void *host,
				  size_t length, struct CUstream_st *stream)
{
	LOCK();
	unsigned int error = refused(NEEDS_CONTEXT);

	if (error)
		return error;
	return enqueue(stream, host,
		       (struct pending){ backing_of(device, length), host,
					 length });
}

unsigned int cuEventCreate(struct CUevent_st **event, unsigned int flags)
{
	LOCK();
	unsigned int error = refused(NEEDS_CONTEXT);

	if (error)
		return error;
	if (flags != CU_EVENT_DISABLE_TIMING)
		return CUDA_ERROR_INVALID_VALUE;
	*event = calloc(1, sizeof(**event));
	if (!*event)
		return CUDA_ERROR_OUT_OF_MEMORY;
	(*event)->context = current();
	counts.held++;
	return 0;
}

unsigned int cuEventRecord(struct CUevent_st *event, struct CUstream_st *stream)
{
	LOCK();
	unsigned int error = refused(NEEDS_CONTEXT);

	if (error)
		return error;
	if (event->context != stream->context)
		return CUDA_ERROR_INVALID_HANDLE;
	event->stream = stream;
	event->position = stream->submitted;
	event->queries = 0;
	return 0;
}

unsigned int cuEventQuery(struct CUevent_st *event)
{
	LOCK();
	unsigned int error = refused(NEEDS_CONTEXT);

	if (error)
		return error;
	if (!event->stream || event->stream->finished >= event->position)
		return 0;
	if (event->queries++ < lag)
		return CUDA_ERROR_NOT_READY;
	run_to(event->stream, event->position);
	return 0;
}

unsigned int cuEventDestroy_v2(struct CUevent_st *event)
{
	LOCK();
	unsigned int error = refused(NEEDS_CONTEXT);

	if (error)
		return error;
	free(event);
	counts.held--;
	return 0;
}
