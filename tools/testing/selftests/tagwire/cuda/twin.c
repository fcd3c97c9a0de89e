// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <linux/udmabuf.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "../support/dmabuf.h"
#include "twin.h"

/* Within the guards of an operation. */
#define MARGIN 61

static int export_memfd(int memfd, size_t offset, size_t size)
{
	struct udmabuf_create call = { memfd, UDMABUF_FLAGS_CLOEXEC, offset,
				       size };
	int device = open("/dev/udmabuf", O_RDWR | O_CLOEXEC), fd;

	if (device < 0)
		return -1;
	fd = ioctl(device, UDMABUF_CREATE, &call);
	close(device);
	return fd;
}

__attribute__((constructor)) static void export_through_udmabuf(void)
{
	double_set_exporter(export_memfd);
}

bool goes_direct(enum double_memory kind)
{
	return kind == DOUBLE_EXPORTED && has_udmabuf();
}

struct twin twin_of(struct op *op, enum double_memory kind)
{
	uint8_t *memory = double_alloc(kind, op->size + 2 * MARGIN);

	double_upload(memory, op->buffer - MARGIN, op->size + 2 * MARGIN);
	return (struct twin){ op, memory + MARGIN };
}

struct op *bring_back(struct twin twin)
{
	memcpy(twin.op->buffer - MARGIN, double_view(twin.at - MARGIN),
	       twin.op->size + 2 * MARGIN);
	double_free(twin.at - MARGIN);
	return twin.op;
}

void enable_cuda(struct side *self)
{
	const struct tgw_cuda_options options = { sizeof(options), PAGE, 3, 4 };

	require_equal(0, tgw_cuda_enable(self->ep, &options));
}

struct tgw_cuda_stats cuda_stats(struct side *self)
{
	struct tgw_cuda_stats stats = { .size = sizeof(stats) };

	require_equal(0, tgw_cuda_stats(self->ep, &stats));
	return stats;
}

int twin_send(struct side *self, struct twin twin, unsigned int flags)
{
	struct op *op = twin.op;

	return tgw_cuda_post_send(self->ep, self->peer, tgw_tag64(op->tag),
				  ~op->tag, twin.at, op->size, flags,
				  &op->request, op);
}

int twin_recv(struct side *self, struct twin twin, unsigned int flags)
{
	struct op *op = twin.op;

	return tgw_cuda_post_recv(self->ep, self->peer, tgw_tag64(op->tag),
				  TGW_MASK_EXACT, twin.at, op->size, flags,
				  &op->request, op);
}

struct twin send_twin(struct side *self, enum double_memory kind, uint64_t tag,
		      size_t length)
{
	struct twin twin = twin_of(new_message(tag, length), kind);

	require_equal(0, twin_send(self, twin, 0));
	return twin;
}

struct twin recv_twin(struct side *self, enum double_memory kind, uint64_t tag,
		      size_t capacity)
{
	struct twin twin = twin_of(new_blank(tag, capacity), kind);

	require_equal(0, twin_recv(self, twin, 0));
	return twin;
}

struct op *await_twin(struct side *self, struct twin twin)
{
	await_request(self, &twin.op->request);
	return bring_back(twin);
}
