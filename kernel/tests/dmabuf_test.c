// SPDX-License-Identifier: GPL-2.0-only
/*
 * A NIC's way into a dma-buf, which no software device takes. The exporter here
 * has no memory: it only hands out bus addresses, and counts.
 */
#include <kunit/test.h>
#include <linux/device.h>
#include <linux/dma-resv.h>

#include "mem/dmabuf.h"
#include "mem/nic.h"
#include "mem/space.h"
#include "transport/dma.h"

#define EXTENTS 3
#define EXTENT_BYTES (4 * PAGE_SIZE)
/* Odd, and not in the first extent. */
#define OFFSET (EXTENT_BYTES + PAGE_SIZE + 5)
#define LENGTH (6 * PAGE_SIZE)

struct rig {
	struct tgw_space space;
	struct dma_buf *buf;
	struct device *willing, *refused;
	struct tgw_nic *nic, *other_nic;
	struct tgw_bulk bulk;
	struct scatterlist list[EXTENTS];
	struct sg_table table;
	int pins, maps;
};

/* The extents lie far apart, and in falling order. */
static dma_addr_t bus_address(u64 offset)
{
	return (EXTENTS - offset / EXTENT_BYTES) * SZ_1G +
	       offset % EXTENT_BYTES;
}

static struct rig *rig_of(const struct dma_buf_attachment *hold)
{
	return hold->dmabuf->priv;
}

static int fake_pin(struct dma_buf_attachment *hold)
{
	rig_of(hold)->pins++;
	return 0;
}

static void fake_unpin(struct dma_buf_attachment *hold)
{
	rig_of(hold)->pins--;
}

static struct sg_table *fake_map(struct dma_buf_attachment *hold,
				 enum dma_data_direction direction)
{
	struct rig *rig = rig_of(hold);
	int i;

	if (hold->dev == rig->refused || !hold->peer2peer || !rig->pins)
		return ERR_PTR(-EINVAL);
	sg_init_table(rig->list, EXTENTS);
	for (i = 0; i < EXTENTS; i++) {
		sg_dma_address(&rig->list[i]) = bus_address(i * EXTENT_BYTES);
		sg_dma_len(&rig->list[i]) = EXTENT_BYTES;
	}
	rig->table = (struct sg_table){ rig->list, EXTENTS, EXTENTS };
	rig->maps++;
	return &rig->table;
}

static void fake_unmap(struct dma_buf_attachment *hold, struct sg_table *table,
		       enum dma_data_direction direction)
{
	rig_of(hold)->maps--;
}

static void fake_release(struct dma_buf *buf)
{
}

static const struct dma_buf_ops fake_ops = {
	.pin = fake_pin,
	.unpin = fake_unpin,
	.map_dma_buf = fake_map,
	.unmap_dma_buf = fake_unmap,
	.release = fake_release,
};

static int set_up(struct kunit *test)
{
	struct rig *rig = kunit_kzalloc(test, sizeof(*rig), GFP_KERNEL);
	DEFINE_DMA_BUF_EXPORT_INFO(info);

	KUNIT_ASSERT_NOT_NULL(test, rig);
	info.ops = &fake_ops;
	info.size = EXTENTS * EXTENT_BYTES;
	info.flags = O_RDWR;
	info.priv = rig;
	rig->buf = dma_buf_export(&info);
	rig->refused = root_device_register("tagwire_refused");
	rig->willing = root_device_register("tagwire_willing");
	rig->space.worker = kthread_run_worker(0, "tagwire_test");
	KUNIT_ASSERT_FALSE(test, IS_ERR(rig->buf) || IS_ERR(rig->refused) ||
					 IS_ERR(rig->willing) ||
					 IS_ERR(rig->space.worker));
	rig->other_nic = tgw_nic_get(rig->refused);
	rig->nic = tgw_nic_get(rig->willing);
	tgw_buffer_init(&rig->bulk.buffer, &rig->space);
	test->priv = rig;
	return 0;
}

static void tear_down(struct kunit *test)
{
	struct rig *rig = test->priv;

	if (!rig)
		return;
	if (rig->bulk.buffer.dmabuf)
		KUNIT_EXPECT_TRUE(test,
				  tgw_bulk_leave_dmabuf(&rig->bulk, NULL));
	kthread_destroy_worker(rig->space.worker);
	KUNIT_EXPECT_EQ(test, rig->maps, 0);
	KUNIT_EXPECT_EQ(test, rig->pins, 0);
	KUNIT_EXPECT_EQ(test, file_count(rig->buf->file), 1);
	tgw_nic_put(rig->nic);
	tgw_nic_put(rig->other_nic);
	root_device_unregister(rig->willing);
	root_device_unregister(rig->refused);
	dma_buf_put(rig->buf);
}

/* Makes the rig's buffer the whole of the range. */
static int import(struct rig *rig, u32 flags)
{
	const struct tgw_dmabuf_call call = { .flags = flags,
					      .offset = OFFSET,
					      .length = LENGTH };
	struct tgw_dmabuf *dmabuf =
		tgw_dmabuf_import(&rig->space, NULL, rig->buf, &call);

	if (IS_ERR(dmabuf))
		return PTR_ERR(dmabuf);
	tgw_buffer_set_within(&rig->bulk.buffer, dmabuf,
			      TGW_ADDR_DMABUF | OFFSET, LENGTH);
	tgw_dmabuf_put(dmabuf);
	return 0;
}

/* What the NIC would be given is @length bytes at @offset in the dma-buf. */
static void expect_list(struct kunit *test, const struct tgw_window *window,
			u64 offset, u64 length)
{
	struct tgw_dma_window *dma =
		kunit_kzalloc(test, sizeof(*dma), GFP_KERNEL);
	struct scatterlist *entry;
	u64 done = 0;
	int i;

	KUNIT_ASSERT_NOT_NULL(test, dma);
	KUNIT_EXPECT_EQ(test, window->length, length);
	KUNIT_ASSERT_EQ(test, tgw_dma_map(NULL, dma, window), 0);
	for_each_sg(dma->list, entry, dma->mapped, i) {
		KUNIT_EXPECT_EQ(test, sg_dma_address(entry),
				bus_address(offset + done));
		done += sg_dma_len(entry);
		KUNIT_EXPECT_EQ(test,
				sg_dma_address(entry) + sg_dma_len(entry) - 1,
				bus_address(offset + done - 1));
	}
	KUNIT_EXPECT_EQ(test, done, length);
	tgw_dma_unmap(NULL, dma);
}

static void a_nic_gets_the_exporters_addresses(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct tgw_buffer *buffer = &rig->bulk.buffer;
	struct tgw_window window = { .capacity = 4, .nic = rig->nic };

	KUNIT_ASSERT_EQ(test, import(rig, TGW_DMABUF_ALLOW_NO_CPU), 0);
	KUNIT_EXPECT_EQ(test, tgw_buffer_pin(buffer, 0, LENGTH, true, &window),
			-EAGAIN);
	KUNIT_ASSERT_EQ(test, tgw_dmabuf_begin(buffer, true, rig->nic), 0);

	KUNIT_ASSERT_EQ(test, tgw_buffer_pin(buffer, 0, LENGTH, true, &window),
			0);
	expect_list(test, &window, OFFSET, 4 * PAGE_SIZE - 5);
	tgw_window_unpin(&window);
	KUNIT_ASSERT_EQ(test,
			tgw_buffer_pin(buffer, LENGTH - 9, 9, true, &window),
			0);
	expect_list(test, &window, OFFSET + LENGTH - 9, 9);
	tgw_window_unpin(&window);

	window.nic = rig->other_nic;
	KUNIT_EXPECT_EQ(test, tgw_buffer_pin(buffer, 0, 1, true, &window),
			-EAGAIN);
	KUNIT_EXPECT_EQ(test, tgw_dmabuf_begin(buffer, true, rig->other_nic),
			-EFAULT);
	KUNIT_EXPECT_EQ(test, tgw_dmabuf_begin(buffer, true, NULL), -EFAULT);
}

static void a_mapping_goes_with_its_nic(struct kunit *test)
{
	struct rig *rig = test->priv;

	KUNIT_EXPECT_EQ(test, import(rig, 0), -EOPNOTSUPP);
	KUNIT_ASSERT_EQ(test, import(rig, TGW_DMABUF_ALLOW_NO_CPU), 0);
	tgw_nic_put(tgw_nic_get(rig->willing));
	KUNIT_EXPECT_EQ(test, rig->maps, 1);
	tgw_nic_put(rig->nic);
	rig->nic = NULL;
	KUNIT_EXPECT_EQ(test, rig->maps, 0);
	KUNIT_EXPECT_EQ(test, rig->pins, 0);
	KUNIT_EXPECT_EQ(test, import(rig, TGW_DMABUF_ALLOW_NO_CPU),
			-EOPNOTSUPP);
}

static struct kunit_case dmabuf_cases[] = {
	KUNIT_CASE(a_nic_gets_the_exporters_addresses),
	KUNIT_CASE(a_mapping_goes_with_its_nic),
	{}
};

static struct kunit_suite dmabuf_suite = {
	.name = "tagwire_dmabuf",
	.init = set_up,
	.exit = tear_down,
	.test_cases = dmabuf_cases,
};

kunit_test_suite(dmabuf_suite);
