// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <linux/udmabuf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "dmabuf.h"

bool has_udmabuf(void)
{
	struct utsname system;

	require(!uname(&system));
	return strncmp(system.release, "6.1.", 4) != 0;
}

int make_udmabuf(size_t size, uint8_t **mapping)
{
	int memfd = memfd_create("udmabuf", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	struct udmabuf_create call = { memfd, UDMABUF_FLAGS_CLOEXEC, 0, size };
	int device = open("/dev/udmabuf", O_RDWR | O_CLOEXEC), fd;

	require(memfd >= 0 && device >= 0);
	require(!ftruncate(memfd, (off_t)size));
	require(!fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK));
	fd = ioctl(device, UDMABUF_CREATE, &call);
	require(fd >= 0);
	*mapping =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, memfd, 0);
	require(*mapping != MAP_FAILED);
	close(device);
	close(memfd);
	return fd;
}

static size_t whole_size(const struct store *store)
{
	return (store->size + 2 * STORE_MARGIN + PAGE - 1) / PAGE * PAGE;
}

struct store export_store(size_t size, unsigned int flags)
{
	struct store store = { .size = size };
	struct exporter_create call = { whole_size(&store), flags };

	store.control = open(EXPORTER_PATH, O_RDWR | O_CLOEXEC);
	require(store.control >= 0);
	store.fd = ioctl(store.control, EXPORTER_CREATE, &call);
	require(store.fd >= 0);
	fill_store(&store, 0, 0, 0);
	return store;
}

int attach_store(struct side *self, struct store *store, unsigned int flags)
{
	return tgw_dmabuf_attach(self->ep, store->fd, STORE_MARGIN, store->size,
				 flags, (void **)&store->memory);
}

struct store open_store(struct side *self, enum store_kind kind, size_t size)
{
	struct store store = { .size = size, .fd = -1, .control = -1 };

	if (kind == STORE_HOST) {
		store.mapping = map_fresh(whole_size(&store));
		store.memory = store.mapping + STORE_MARGIN;
	} else if (kind == STORE_UDMABUF && has_udmabuf()) {
		store.fd = make_udmabuf(whole_size(&store), &store.mapping);
	} else {
		store = export_store(size,
				     kind == STORE_IOMEM ?
					     EXPORTER_IOMEM | EXPORTER_MOVABLE :
					     0);
	}
	if (store.mapping)
		fill_store(&store, 0, 0, 0);
	if (store.fd >= 0)
		require_equal(0, attach_store(self, &store, 0));
	return store;
}

void drop_store(struct side *self, struct store *store)
{
	if (store->fd < 0)
		return;
	if (store->memory && self->ep)
		require_equal(0, tgw_dmabuf_detach(self->ep, store->memory));
	require(!close(store->fd));
	store->fd = -1;
}

struct exporter_state state_of(const struct store *store)
{
	struct exporter_state state;

	require(!ioctl(store->control, EXPORTER_STATE, &state));
	return state;
}

static void require_no_access(const struct store *store)
{
	struct exporter_state state = state_of(store);

	require_equal(state.begun, state.ended);
	require_equal(0, state.faults);
}

void close_store(struct side *self, struct store *store)
{
	drop_store(self, store);
	if (store->mapping) {
		require(!munmap(store->mapping, whole_size(store)));
		return;
	}
	eventually(state_of(store).released);
	require_no_access(store);
	close(store->control);
}

void fill_store(struct store *store, size_t offset, size_t length,
		uint64_t seed)
{
	size_t size = whole_size(store);
	uint8_t *bytes = store->mapping ?: malloc(size);

	require(bytes);
	memset(bytes, BLANK, size);
	fill(bytes + STORE_MARGIN + offset, length, seed);
	if (store->mapping)
		return;
	require_equal(size, pwrite(store->control, bytes, size, 0));
	free(bytes);
}

void verify_store(const struct store *store, size_t offset, size_t length,
		  uint64_t seed)
{
	size_t size = whole_size(store), start = STORE_MARGIN + offset;
	uint8_t *bytes = store->mapping ?: malloc(size);

	require(bytes);
	if (!store->mapping) {
		require_no_access(store);
		require_equal(size, pread(store->control, bytes, size, 0));
	}
	verify_blank(bytes, start);
	verify(bytes + start, length, seed);
	verify_blank(bytes + start + length, size - start - length);
	if (!store->mapping)
		free(bytes);
}

void fence_store(struct store *store, bool writes)
{
	require(!ioctl(store->control, EXPORTER_FENCE, (unsigned long)writes));
}

void signal_store(struct store *store)
{
	require(!ioctl(store->control, EXPORTER_SIGNAL, 0));
}
