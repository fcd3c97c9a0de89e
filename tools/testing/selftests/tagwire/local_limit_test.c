// SPDX-License-Identifier: MIT
/* What one user, one cgroup or one odd receiver can cost. */
#include <sys/stat.h>

#include "pair.h"
#include "support/process.h"

#define QUOTA "/sys/module/tagwire/parameters/endpoints_per_user"
#define CGROUP "/sys/fs/cgroup"
#define SMALL_CGROUP CGROUP "/tagwire-small"
/* Above the length of list at which the module keeps senders away. */
#define MANY_MASKS 4200
#define FLOOD 2000

static void put_text(const char *path, const char *text)
{
	require_equal(0, write_file(path, text));
}

static void open_past_the_quota(struct side *self, int user)
{
	struct tgw_endpoint *ep[3];

	become(user);
	require_equal(0, tgw_open(NULL, &ep[0]));
	require_equal(0, tgw_open(NULL, &ep[1]));
	require_equal(-EMFILE, tgw_open(NULL, &ep[2]));
	tgw_close(ep[0]);
	eventually(!tgw_open(NULL, &ep[0]));
}

ONE_WAY_TEST(each_user_has_a_quota_of_endpoints, WAY_NO_LANES)
{
	pid_t alice, bob;
	int status;

	if (!self->leader)
		return;
	put_text(QUOTA, "2");
	alice = spawn(self, open_past_the_quota, ALICE);
	bob = spawn(self, open_past_the_quota, BOB);
	status = reap(alice) | reap(bob);
	put_text(QUOTA, "4096");
	require_equal(0, status);
}

/* The flood is more than the receiver's cgroup has room for. */
ONE_WAY_TEST(small_cgroup_holds_senders_back_and_loses_nothing, WAY_NO_LANES)
{
	static struct tgw_request sends[FLOOD];
	static char bytes[8 * KIB];
	struct tgw_completion got;

	if (!self->leader) {
		put_text(CGROUP "/cgroup.subtree_control", "+memory");
		require(!mkdir(SMALL_CGROUP, 0755) || errno == EEXIST);
		put_text(SMALL_CGROUP "/memory.max", "16M");
		put_text(SMALL_CGROUP "/cgroup.procs", "0");
	}
	meet(self, NULL);
	if (self->leader) {
		for (int tag = 0; tag < FLOOD; tag++)
			post_send(self, tag, bytes, sizeof(bytes), &sends[tag]);
		require_equal(-EINPROGRESS,
			      tgw_test(self->ep, &sends[FLOOD - 1]));
		barrier(self);
		require_equal(0, tgw_wait(self->ep, &sends[FLOOD - 1], soon()));
		for (int tag = 0; tag < FLOOD; tag++)
			require_equal(0,
				      tgw_wait(self->ep, &sends[tag], soon()));
		return;
	}
	barrier(self);
	for (int tag = 0; tag < FLOOD; tag++) {
		require_equal(0, tgw_recv(self->ep, self->peer, tgw_tag64(0),
					  TGW_MASK_ANY, bytes, sizeof(bytes), 0,
					  &got));
		require_equal(tag, got.tag.low);
	}
}

/* Their messages are then matched by a worker, and must still all come. */
ONE_WAY_TEST(receives_with_thousands_of_masks_still_work, WAY_NO_LANES)
{
	static struct tgw_request idle[MANY_MASKS];
	const uint64_t high = 1ULL << 63;

	meet(self, NULL);
	for (int i = 0; i < MANY_MASKS && !self->leader; i++)
		require_equal(0, tgw_post_recv(self->ep, self->peer,
					       tgw_tag64(high),
					       tgw_mask64(high | i), NULL, 0,
					       TGW_MORE, &idle[i], NULL));
	barrier(self);
	for (int tag = 0; tag < 3; tag++)
		for_each_path(path)
			round_trip(self, tag, path_lengths[path]);
	for (int i = 0; i < MANY_MASKS && !self->leader; i++) {
		require_equal(0, tgw_cancel(self->ep, &idle[i]));
		require_equal(-ECANCELED, tgw_wait(self->ep, &idle[i], soon()));
	}
}
