// SPDX-License-Identifier: MIT
/* The memory that a worker lets its peers reach. */
#include <sys/mman.h>
#include <unistd.h>

#include "worker.h"

static _Atomic uint64_t shared_word;

/* A file, so that the same contents come back after each unmapping. */
static struct {
	int fd;
	void *pages;
	enum {
		SOUND,
		UNMAPPED,
		DEREGISTERED
	} state;
} shaky;

static void offer(void *memory, size_t length, uint64_t key)
{
	require_equal(0, tgw_register(self.ep, memory, length,
				      TGW_REGION_READ | TGW_REGION_WRITE |
					      TGW_REGION_KEY,
				      &key));
}

void offer_regions(struct bond *bond)
{
	bond->area = map_fresh(AREA_SIZE);
	offer(bond->area, AREA_SIZE, AREA_KEY(bond->id));
	shared_word &= ~(UINT64_C(0xff) << 8 * bond->seat);
	offer((void *)&shared_word, sizeof(shared_word),
	      SHARED_WORD_KEY(bond->id));
	if (one_in(2))
		return;
	require_equal(0, tgw_counter_open(self.ep, &bond->write_counter));
	require_equal(0, tgw_counter_bind_region(self.ep, bond->write_counter,
						 TGW_COUNT_REMOTE_WRITE,
						 AREA_KEY(bond->id)));
}

void withdraw_regions(struct bond *bond)
{
	require_equal(0, tgw_deregister(self.ep, AREA_KEY(bond->id)));
	require_equal(0, tgw_deregister(self.ep, SHARED_WORD_KEY(bond->id)));
	munmap(bond->area, AREA_SIZE);
	if (bond->write_counter)
		require_equal(0,
			      tgw_counter_close(self.ep, bond->write_counter));
}

static void map_shaky_region(void)
{
	shaky.pages = mmap(shaky.pages, SHAKY_SIZE, PROT_READ | PROT_WRITE,
			   MAP_SHARED | (shaky.pages ? MAP_FIXED : 0), shaky.fd,
			   0);
	require(shaky.pages != MAP_FAILED);
}

void create_shaky_region(void)
{
	shaky.fd = memfd_create("shaky", MFD_CLOEXEC);
	require(shaky.fd >= 0 && !ftruncate(shaky.fd, SHAKY_SIZE));
	map_shaky_region();
	fill(shaky.pages, SHAKY_SIZE, SHAKY_PATTERN);
	offer(shaky.pages, SHAKY_SIZE, SHAKY_KEY);
}

void shake_region(void)
{
	if (shaky.state == UNMAPPED) {
		map_shaky_region();
		shaky.state = SOUND;
	} else if (shaky.state == DEREGISTERED) {
		offer(shaky.pages, SHAKY_SIZE, SHAKY_KEY);
		shaky.state = SOUND;
	} else if (one_in(2)) {
		make_inaccessible(shaky.pages, SHAKY_SIZE);
		shaky.state = UNMAPPED;
	} else {
		require_equal(0, tgw_deregister(self.ep, SHAKY_KEY));
		shaky.state = DEREGISTERED;
	}
}
