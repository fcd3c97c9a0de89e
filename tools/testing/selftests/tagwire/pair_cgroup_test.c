// SPDX-License-Identifier: MIT
/* A process's cgroup pays for what it causes, and is never filled by that. */
#include <sys/mman.h>

#include "pair.h"
#include "support/region.h"

#define CGROUP "/sys/fs/cgroup/tagwire"
#define SMALL_FLOOD 2000

#define JOB_CGROUP CGROUP "-job"
#define JOB_LIMIT (256 * MIB)
#define LARGE_MESSAGES 6000
#define LARGE (8 * KIB)
/* More sends than the cgroup has room for. */
#define ENDLESS 600000

#define CROWD 8192
/*
 * An endpoint may always hold some 600, and a link may have left a ring of 512
 * unread. With room in its cgroup it takes 4096.
 */
#define FEW_INJECTS 2048

#define CHARGED_CGROUP CGROUP "-charged"
#define ITEMS 4000

/* The flood is more than the receiver's cgroup has room for. */
ACCESS_TEST(small_cgroup_holds_senders_back_and_loses_nothing)
{
	static struct tgw_request sends[SMALL_FLOOD];
	static char bytes[8 * KIB];
	struct tgw_completion got;

	if (!self->leader)
		join_cgroup(CGROUP "-small", 16 * MIB);
	meet(self, NULL);
	if (self->leader) {
		for (int tag = 0; tag < SMALL_FLOOD; tag++)
			post_send(self, tag, bytes, sizeof(bytes), &sends[tag]);
		require_equal(-EINPROGRESS,
			      tgw_test(self->ep, &sends[SMALL_FLOOD - 1]));
		barrier(self);
		require_equal(0, tgw_wait(self->ep, &sends[SMALL_FLOOD - 1],
					  soon()));
		for (int tag = 0; tag < SMALL_FLOOD; tag++)
			require_equal(0,
				      tgw_wait(self->ep, &sends[tag], soon()));
		return;
	}
	barrier(self);
	for (int tag = 0; tag < SMALL_FLOOD; tag++) {
		require_equal(0, tgw_recv(self->ep, self->peer, tgw_tag64(0),
					  TGW_MASK_ANY, bytes, sizeof(bytes), 0,
					  &got));
		require_equal(tag, got.tag.low);
	}
}

static size_t flood_length(int tag)
{
	return tag < LARGE_MESSAGES ? LARGE : 8;
}

/* Returns how many sends it took to be refused. */
static int flood(struct side *self, struct tgw_request *sends)
{
	static char bytes[LARGE];

	for (int tag = 0; tag < ENDLESS; tag++) {
		post_send(self, tag, bytes, flood_length(tag), &sends[tag]);
		if (tag % 1024 == 0 &&
		    tgw_test(self->ep, &sends[tag]) == -ENOBUFS)
			return tag;
	}
	die("nothing was refused");
}

static void require_room(void)
{
	const size_t length = JOB_LIMIT / 8;

	memset(map_fresh(length), 1, length);
	require_equal(0, read_number(JOB_CGROUP "/memory.events", "oom "));
}

/* Each send that leaves makes room, so refused ones can lie among the others. */
static void send_flood(struct side *self)
{
	struct tgw_request *sends = map_fresh(ENDLESS * sizeof(*sends));
	int posted = flood(self, sends), accepted = 0;

	for (int tag = 0; tag < posted; tag++)
		accepted += tgw_test(self->ep, &sends[tag]) != -ENOBUFS;
	require(accepted > LARGE_MESSAGES);
	require_room();
	tell(self, accepted);
	for (int tag = 0; tag < posted; tag++)
		accepted -= !tgw_wait(self->ep, &sends[tag], soon());
	require_equal(0, accepted);
	put(self, ENDLESS, 8);
}

static void take_flood(struct side *self)
{
	int count = hear(self), last = -1;
	static char bytes[LARGE];
	struct tgw_completion got;

	require_below(LARGE_MESSAGES * LARGE,
		      stats_of(self).module.held_bytes + 8 * MIB);
	require_room();
	while (count--) {
		require_equal(0, tgw_recv(self->ep, self->peer, tgw_tag64(0),
					  TGW_MASK_ANY, bytes, LARGE, 0, &got));
		require(last < (int)got.tag.low);
		last = (int)got.tag.low;
		require_equal(flood_length(last), got.length);
	}
	take(self, ENDLESS, 8);
}

/* The receiver's own budgets would let the flood in. */
SIDES_TEST(once, flood_in_a_cgroup_leaves_its_processes_room, program_way(),
	   5 * PAIR_TIMEOUT)
{
	const struct tgw_options generous = { .held_messages = MIB,
					      .held_bytes = 1024 * MIB };

	join_cgroup(JOB_CGROUP, JOB_LIMIT);
	meet(self, &generous);
	if (self->leader)
		send_flood(self);
	else
		take_flood(self);
}

/* Returns how many it took to be told to wait. */
static int inject_until_refused(struct side *self)
{
	int tag = 0, err;

	while (!(err = tgw_inject(self->ep, self->peer, tgw_tag64(tag), 0, NULL,
				  0, 0)))
		tag++;
	require_equal(-EAGAIN, err);
	return tag;
}

/* Another endpoint of the sender has used up the cgroup's share of operations. */
ACCESS_TEST(injects_wait_for_the_share_and_none_is_lost)
{
	const struct tgw_options tiny = { .held_messages = 16 };
	static struct tgw_request recvs[CROWD];
	struct side crowd = *self;
	int count;

	if (self->leader)
		join_cgroup(CGROUP "-crowded", 4 * CROWD * KIB);
	self->way = self->way == WAY_LANES ? WAY_NO_LANES : self->way;
	meet(self, &tiny);
	if (!self->leader) {
		count = hear(self);
		for (int tag = 0; tag < count; tag++)
			take(self, tag, 0);
		return;
	}
	open_side(&crowd, NULL);
	crowd.peer = add_side(&crowd, &crowd);
	for (int i = 0; i < CROWD; i++)
		post_recv(&crowd, i, NULL, 0, &recvs[i]);
	count = inject_until_refused(self);
	require_below(FEW_INJECTS, count);
	tell(self, count);
}

static uint64_t slab_charged(void)
{
	return read_number(CHARGED_CGROUP "/memory.stat",
			   "slab_unreclaimable ");
}

/* The cgroup's counts are published late. */
static void require_charge(const char *what, uint64_t *charged, size_t each)
{
	set_case("%s", what);
	eventually(slab_charged() >= *charged + ITEMS * each);
	*charged = slab_charged();
}

static void pay_for_everything(struct side *self)
{
	static struct tgw_request recvs[ITEMS];
	uint64_t charged = slab_charged();
	struct tgw_address address;
	uint32_t peer;

	barrier(self);
	await_arrival(self, ITEMS - 1);
	require_charge("unexpected messages", &charged, 1000);

	for (int i = 0; i < ITEMS; i++)
		open_region(self, &peer, sizeof(peer), BOTH_RIGHTS);
	require_charge("regions", &charged, 64);

	require_equal(0, tgw_address(self->ep, &address));
	for (uint32_t i = 0; i < ITEMS; i++) {
		memcpy(&address.bytes[24], &i, sizeof(i));
		require_equal(0, tgw_peer_add(self->ep, &address, &peer));
	}
	require_charge("peers", &charged, 64);

	for (int i = 0; i < ITEMS; i++)
		post_recv(self, ITEMS, NULL, 0, &recvs[i]);
	stats_of(self);
	require_charge("receives", &charged, 256);
	close_side(self);
}

ACCESS_TEST(cgroup_is_charged_for_queues_regions_and_peers)
{
	if (!self->leader)
		join_cgroup(CHARGED_CGROUP, 1024 * MIB);
	meet(self, NULL);
	if (!self->leader) {
		pay_for_everything(self);
		return;
	}
	barrier(self);
	for (int tag = 0; tag < ITEMS; tag++)
		put(self, tag, 1000);
}

/* The endpoint's thread takes these faults, and each needs a page table. */
ACCESS_TEST(cgroup_is_charged_for_page_tables)
{
	const char *stat = CGROUP "-sparse/memory.stat";
	const size_t stride = 2 * MIB, count = 200;
	char *sparse, bytes[16 * KIB];
	uint64_t before;

	if (self->leader)
		join_cgroup(CGROUP "-sparse", 1024 * MIB);
	meet(self, NULL);
	sparse = map_fresh(count * stride);
	madvise(sparse, count * stride, MADV_NOHUGEPAGE);
	before = self->leader ? read_number(stat, "pagetables ") : 0;
	for (size_t i = 0; i < count; i++)
		require_equal(0,
			      self->leader ?
				      send_from(self, i, sparse + i * stride,
						sizeof(bytes)) :
				      recv_into(self, i, bytes, sizeof(bytes)));
	if (self->leader)
		eventually(read_number(stat, "pagetables ") >=
			   before + count / 2 * PAGE);
}
