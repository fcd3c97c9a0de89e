// SPDX-License-Identifier: MIT
/* Who may talk to whom: addresses, job keys and users. */
#include "pair.h"

/* Operations that waited for wire-up are purged, and later ones fail alike. */
static void require_refusal(struct side *self, int status)
{
	struct op *recv = start_recv(self, 1, 8), *sends[PATHS];

	for (int path = 0; path < PATHS; path++)
		sends[path] = start_send(self, 1, path_lengths[path], 0);
	for (int path = 0; path < PATHS; path++)
		finish_with(self, sends[path], status);
	finish_with(self, recv, status);
	take_loss(self, status);
	finish_with(self, start_send(self, 1, 8, 0), status);
}

static void require_nothing_arrived(struct side *self)
{
	struct tgw_completion done;

	require_equal(0, stats_of(self).module.arrived);
	require_equal(0, tgw_poll(self->ep, &done, 1));
}

static void leader_is_refused(struct side *self,
			      const struct tgw_options *options, int status)
{
	meet_cold(self, options);
	if (self->leader)
		require_refusal(self, status);
	barrier(self);
	require_nothing_arrived(self);
	finish_side(self);
}

PAIR_TEST(stale_address_is_refused)
{
	meet_cold(self, NULL);
	if (!self->leader) {
		close_side(self);
		open_side(self, NULL);
	}
	barrier(self);
	if (self->leader)
		require_refusal(self, -ECONNREFUSED);
	barrier(self);
	require_nothing_arrived(self);
}

/* Two endpoints of one host differ in id and secret, and nowhere else. */
PAIR_TEST(address_with_a_wrong_secret_is_refused)
{
	struct tgw_address sibling, genuine;
	int forged = 0;

	open_side(self, NULL);
	sibling = swap_addresses(self);
	close_side(self);
	open_side(self, NULL);
	genuine = swap_addresses(self);
	for (int i = 0; i < TGW_ADDRESS_SIZE && self->leader; i++) {
		struct tgw_address forgery = genuine;

		if (genuine.bytes[i] == sibling.bytes[i])
			continue;
		set_case("byte %d", i);
		forgery.bytes[i] ^= 0x80;
		require_equal(0, tgw_peer_add(self->ep, &forgery, &self->peer));
		finish_with(self, start_send(self, 1, 8, 0), -ECONNREFUSED);
		take_loss(self, -ECONNREFUSED);
		forged++;
	}
	require(!self->leader || forged >= 6);
	barrier(self);
	require_nothing_arrived(self);
	barrier(self);
	require_equal(0, tgw_peer_add(self->ep, &genuine, &self->peer));
	round_trip(self, 1, 8);
}

PAIR_TEST(job_keys_must_be_equal)
{
	struct tgw_options options = { .job_key = { 5, 6 } };

	for (int word = 0; word < 2; word++) {
		struct tgw_options own = options;

		own.job_key[word] |= (uint64_t)self->leader << 63;
		leader_is_refused(self, &own, -EKEYREJECTED);
	}
	meet(self, &options);
}

PAIR_TEST(job_key_comes_from_the_environment_by_default)
{
	struct tgw_options options = {};

	setenv("TAGWIRE_JOB_KEY", self->leader ? "job 1" : "job 2", 1);
	leader_is_refused(self, NULL, -EKEYREJECTED);
	/* An explicit key wins. This one is FNV-1a's published value for "a". */
	if (self->leader)
		setenv("TAGWIRE_JOB_KEY", "a", 1);
	else
		options = (struct tgw_options){
			.job_key = { 0x78912b704e4a8964, 0xd228cb696f1a8caf },
		};
	meet(self, &options);
}

PAIR_TEST(users_must_be_equal_unless_both_opt_out)
{
	const struct tgw_options any_user = { .flags = TGW_SETUP_ANY_USER };

	become(self->leader ? ALICE : BOB);
	leader_is_refused(self, NULL, -EACCES);
	leader_is_refused(self, self->leader ? &any_user : NULL, -EACCES);
	leader_is_refused(self, self->leader ? NULL : &any_user, -EACCES);
	meet(self, &any_user);
	round_trip(self, 1, LONG_LENGTH);
}
