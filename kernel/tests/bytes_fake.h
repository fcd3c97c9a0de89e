/* SPDX-License-Identifier: GPL-2.0-only */
/* For the tests of links and transports: bytes to check, and windows to hold them. */
#ifndef TGW_TESTS_BYTES_FAKE_H
#define TGW_TESTS_BYTES_FAKE_H

#include <kunit/test.h>
#include <linux/hash.h>

#include "mem/buffer.h"

#define FAKE_WINDOW_PAGES 40

/* Its pages lie in a row at @bytes. */
struct fake_window {
	struct tgw_window window;
	struct page *pages[FAKE_WINDOW_PAGES];
	u8 *bytes;
};

static inline void fake_window_init(struct kunit *test,
				    struct fake_window *fake)
{
	unsigned int i;

	fake->bytes =
		kunit_kzalloc(test, FAKE_WINDOW_PAGES * PAGE_SIZE, GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, fake->bytes);
	for (i = 0; i < FAKE_WINDOW_PAGES; i++)
		fake->pages[i] = virt_to_page(fake->bytes + i * PAGE_SIZE);
	fake->window.pages = fake->pages;
}

/* Returns the window's first byte. */
static inline u8 *fake_window_place(struct fake_window *fake, u32 offset,
				    u32 length)
{
	fake->window.offset = offset;
	fake->window.length = length;
	return fake->bytes + offset;
}

static inline u8 fake_byte(u32 number, u32 length, u32 offset)
{
	return hash_32(number * 65599 + length * 257 + offset, 8);
}

/* The bytes depend on @length too, so a part of them is wrong. */
static inline void fake_fill(u8 *bytes, u32 number, u32 length)
{
	u32 i;

	for (i = 0; i < length; i++)
		bytes[i] = fake_byte(number, length, i);
}

static inline bool fake_matches(const u8 *bytes, u32 number, u32 length)
{
	u32 i;

	for (i = 0; i < length; i++)
		if (bytes[i] != fake_byte(number, length, i))
			return false;
	return true;
}

#endif /* TGW_TESTS_BYTES_FAKE_H */
