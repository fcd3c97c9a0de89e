// SPDX-License-Identifier: MIT
#include <err.h>
#include <fcntl.h>
#include <linux/udmabuf.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "perf_dmabuf.h"

#define UDMABUF_PATH "/dev/udmabuf"

/* Returns the dma-buf's descriptor, or a negative errno. */
static int export(int memfd, size_t size)
{
	struct udmabuf_create call = { memfd, UDMABUF_FLAGS_CLOEXEC, 0, size };
	int device, fd;

	if (ftruncate(memfd, (off_t)size) ||
	    fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK))
		return -errno;
	device = open(UDMABUF_PATH, O_RDWR | O_CLOEXEC);
	fd = device < 0 ? -1 : ioctl(device, UDMABUF_CREATE, &call);
	if (fd < 0) {
		fd = -errno;
		warn("cannot get %zu bytes from " UDMABUF_PATH, size);
	}
	if (device >= 0)
		close(device);
	return fd;
}

static int attach(struct tgw_endpoint *ep, struct perf_dmabuf *dmabuf,
		  int memfd, size_t size)
{
	int fd = export(memfd, size), result;
	void *mapping;

	if (fd < 0)
		return fd;
	result = tgw_dmabuf_attach(ep, fd, 0, size, 0, &dmabuf->attached);
	close(fd);
	if (result)
		return result;
	mapping =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, memfd, 0);
	if (mapping == MAP_FAILED)
		return -errno;
	dmabuf->mapping = memset(mapping, 0xa5, size);
	dmabuf->size = size;
	return 0;
}

int perf_dmabuf_reserve(struct tgw_endpoint *ep, struct perf_dmabuf *dmabuf,
			size_t size)
{
	size_t page = getpagesize();
	int memfd, result;

	if (size <= dmabuf->size)
		return 0;
	perf_dmabuf_free(ep, dmabuf);
	memfd = memfd_create("tagwire perf", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (memfd < 0)
		return -errno;
	result = attach(ep, dmabuf, memfd, (size + page - 1) / page * page);
	close(memfd);
	return result;
}

void perf_dmabuf_free(struct tgw_endpoint *ep, struct perf_dmabuf *dmabuf)
{
	if (dmabuf->attached)
		tgw_dmabuf_detach(ep, dmabuf->attached);
	if (dmabuf->mapping)
		munmap(dmabuf->mapping, dmabuf->size);
	*dmabuf = (struct perf_dmabuf){};
}
