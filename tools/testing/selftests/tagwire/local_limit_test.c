// SPDX-License-Identifier: MIT
/* What one user, one endpoint or one odd receiver can have. */
#include "pair.h"
#include "support/counter.h"
#include "support/link.h"
#include "support/raw.h"
#include "support/region.h"
#include "support/trigger.h"

#define LOW 5
/* Above the length of list at which the module keeps senders away. */
#define MANY_MASKS 4200

#define SAVED "/run/tagwire-limits"
#define PARAMETERS "/sys/module/tagwire/parameters"

/* clang-format off */
FIXTURE(limits) {};
/* clang-format on */

FIXTURE_SETUP(limits)
{
	shell("mkdir -p " SAVED " && cp " PARAMETERS "/*_per_* " SAVED);
}

FIXTURE_TEARDOWN_PARENT(limits)
{
	shell("cp " SAVED "/* " PARAMETERS);
}

/* One thread with two endpoints that met, and then with @parameter set to LOW. */
#define LIMIT_TEST(name, parameter)                              \
	static void name##_body(struct side *a, struct side *b); \
	TEST_F_TIMEOUT(limits, name, PAIR_TIMEOUT)               \
	{                                                        \
		struct side a, b;                                \
		meet_both(&a, &b, WAY_NO_LANES, NULL);           \
		set_parameter(parameter, "5");                   \
		name##_body(&a, &b);                             \
		transfer(&a, &b, 1000, LONG_LENGTH);             \
		part_both(&a, &b);                               \
	}                                                        \
	static void name##_body(struct side *a, struct side *b)

static void open_past_the_quota(struct side *unused, int user)
{
	struct tgw_endpoint *ep[LOW + 1];

	become(user);
	for (int i = 0; i < LOW; i++)
		require_equal(0, tgw_open(NULL, &ep[i]));
	require_equal(-EMFILE, tgw_open(NULL, &ep[LOW]));
	tgw_close(ep[0]);
	eventually(!tgw_open(NULL, &ep[0]));
}

LIMIT_TEST(each_user_has_a_quota_of_endpoints, "endpoints_per_user")
{
	pid_t alice = spawn(NULL, open_past_the_quota, ALICE);
	pid_t bob = spawn(NULL, open_past_the_quota, BOB);

	require_equal(0, reap(alice) | reap(bob));
}

LIMIT_TEST(full_table_of_peers_refuses_both_ways, "peers_per_endpoint")
{
	struct side others[LOW] = {};
	struct side *late = &others[LOW - 1];
	struct tgw_address address;
	uint32_t peer;

	for (int i = 0; i < LOW; i++)
		open_side(&others[i], NULL);
	for (int i = 1; i < LOW; i++)
		require_equal(i, add_side(a, &others[i - 1]));
	require_equal(0, tgw_address(late->ep, &address));
	require_equal(-ENOSPC, tgw_peer_add(a->ep, &address, &peer));
	late->peer = add_side(late, a);
	finish_with(late, start_send(late, 1, 8, 0), -ENOSPC);
	require_equal(a->peer, add_side(a, b));
}

LIMIT_TEST(regions_are_refused_until_one_goes, "regions_per_endpoint")
{
	uint64_t word, key, spare;

	for (int i = 0; i < LOW; i++)
		key = open_region(a, &word, sizeof(word), BOTH_RIGHTS).key;
	require_equal(-ENOSPC, tgw_register(a->ep, &word, sizeof(word),
					    BOTH_RIGHTS, &spare));
	require_equal(0, tgw_deregister(a->ep, key));
	open_region(a, &word, sizeof(word), BOTH_RIGHTS);
}

LIMIT_TEST(operations_are_refused_until_one_ends, "operations_per_endpoint")
{
	struct op *sends[LOW];

	for (int tag = 0; tag < LOW; tag++)
		sends[tag] = start_send(a, tag, 8, TGW_SYNC);
	finish_with(a, start_send(a, LOW, 8, TGW_SYNC), -ENOBUFS);
	for (int tag = 0; tag < LOW; tag++) {
		take(b, tag, 8);
		finish_send(a, sends[tag]);
	}
	require_equal(-ENOMSG, probe_now(b, LOW));
}

/* The receive with tag 1 is refused, and the completion ring has no room to say so. */
static void block_ring(struct raw *raw)
{
	const struct tgw_sqe unknown = { .opcode = UINT8_MAX };
	struct tgw_sqe recv = raw_recv(raw, 1, NULL, 0);

	for (uint32_t i = 0; i < raw->setup.cq_cells + LOW; i++) {
		raw_push(raw, &unknown, NULL);
		require_equal(0, raw_enter(raw, 0));
	}
	raw_push(raw, &recv, NULL);
	require_equal(-EBUSY, raw_enter(raw, 0));
}

LIMIT_TEST(nothing_overtakes_an_entry_that_is_left_in_the_ring,
	   "operations_per_endpoint")
{
	struct tgw_probe probe = { sizeof(probe),
				   .mask.scope = TGW_SCOPE_CLASS };
	struct tgw_cancel cancel = { sizeof(cancel), .cookie = 1 };
	struct side other;
	struct raw raw;

	raw_meet(&raw, &other);
	block_ring(&raw);
	require_equal(-EBUSY, call(raw.fd, TGW_IOC_CANCEL, &cancel));
	require_equal(-EBUSY, call(raw.fd, TGW_IOC_PROBE, &probe));
}

/* The first receives are in the mapped slots, and do not count. */
LIMIT_TEST(receives_are_refused_unless_they_match, "receives_per_endpoint")
{
	struct op *recvs[TGW_SLOTS + LOW];
	const int count = ARRAY_SIZE(recvs);

	for (int tag = 0; tag < count; tag++)
		recvs[tag] = start_recv(b, tag, 8);
	finish_with(b, start_recv(b, count, 8), -EXFULL);
	transfer(b, a, 1, 8);
	put(a, count, 8);
	take(b, count, 8);
	for (int tag = 0; tag < count; tag++) {
		put(a, tag, 8);
		finish_recv(b, recvs[tag], tag, 8);
	}
}

LIMIT_TEST(triggers_are_refused_until_they_start, "triggers_per_endpoint")
{
	struct op *sends[LOW];

	gate = open_counter(a, 0);
	for (int round = 1; round <= 2; round++) {
		for (int tag = 0; tag < LOW; tag++)
			sends[tag] = hold_send(a, round, new_message(tag, 8));
		finish_with(a, hold_send(a, round, new_message(LOW, 8)),
			    -ENOSR);
		advance(a, 1);
		for (int tag = 0; tag < LOW; tag++) {
			take(b, tag, 8);
			finish_send(a, sends[tag]);
		}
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
