// SPDX-License-Identifier: MIT
/* What another user gains by learning an address and a key, or by holding the file. */
#include <signal.h>
#include <sys/socket.h>

#include "pair.h"
#include "support/inspect.h"
#include "support/raw.h"
#include "support/region.h"

#define SECRET_TAG 7

static void try_everything(struct side *self, const struct region *region)
{
	const struct tgw_options options[] = {
		{},
		{ .flags = TGW_SETUP_ANY_USER },
	};
	struct tgw_address address;

	require_equal(0, tgw_peer_address(self->ep, self->peer, &address));
	for (int i = 0; i < ARRAY_SIZE(options); i++) {
		close_side(self);
		open_side(self, &options[i]);
		require_equal(0, tgw_peer_add(self->ep, &address, &self->peer));
		require_equal(region->peer, self->peer);
		require_accesses(self, place_in(region, 0), -EACCES);
		finish_with(self, start_send(self, SECRET_TAG, 8, 0), -EACCES);
		finish_with(self, start_recv(self, SECRET_TAG, 8), -EACCES);
		require_equal(-EACCES, probe_now(self, SECRET_TAG));
	}
}

/* The victim holds a message from itself, and has a receive for anybody's. */
ONE_WAY_TEST(address_and_key_are_of_no_use_to_another_user, WAY_LANES)
{
	struct region region;
	struct op *open;

	become(self->leader ? BOB : ALICE);
	meet_cold(self, NULL);
	region = share_blank(self, 2 * LONG_LENGTH, BOTH_RIGHTS);
	if (self->leader) {
		uint64_t victim = hear(self);

		try_everything(self, &region);
		require_equal(-ENOENT, ask(TGW_CMD_QUEUE_GET, victim)->error);
		barrier(self);
		return;
	}
	self->peer = add_side(self, self);
	put(self, SECRET_TAG, 8);
	open = start_masked(self, TGW_PEER_ANY, SECRET_TAG + 1, UINT64_MAX, 8);
	tell(self, id_of(self));
	barrier(self);
	verify_unchanged(&region);
	require_equal(1, stats_of(self).module.arrived);
	take(self, SECRET_TAG, 8);
	put(self, SECRET_TAG + 1, 8);
	finish_recv(self, open, SECRET_TAG + 1, 8);
}

union rights {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

/* Sends @fd, or receives one if that is negative. */
static int pass_descriptor(int socket, int fd)
{
	union rights rights = { .header = { CMSG_LEN(sizeof(fd)), SOL_SOCKET,
					    SCM_RIGHTS } };
	struct iovec byte = { &(char){ 0 }, 1 };
	struct msghdr message = { .msg_iov = &byte,
				  .msg_iovlen = 1,
				  .msg_control = &rights,
				  .msg_controllen = sizeof(rights) };

	memcpy(CMSG_DATA(&rights.header), &fd, sizeof(fd));
	require_equal(1, fd < 0 ? recvmsg(socket, &message, 0) :
				  sendmsg(socket, &message, 0));
	memcpy(&fd, CMSG_DATA(&rights.header), sizeof(fd));
	return fd;
}

static int sockets[2];

static void misuse_descriptors(struct side *unused, int user)
{
	struct tgw_setup setup = { .size = sizeof(setup) };
	char byte;
	int fd;

	become(user);
	fd = pass_descriptor(sockets[1], -1);
	for (int number = 0; number <= _IOC_NR(TGW_IOC_LANE_CLOSE); number++)
		require_equal(-EPERM,
			      call(fd, _IO(TGW_IOC_TYPE, number), &setup));
	require(!map_object(fd, TGW_MAP_RINGS, PAGE) && errno == EPERM);
	require(read(fd, &byte, 1) < 0 && write(fd, "", 1) < 0);
	close(fd);

	/* A file that was only opened belongs to whoever sets it up. */
	fd = pass_descriptor(sockets[1], -1);
	require_equal(0, call(fd, TGW_IOC_SETUP, &setup));
	pass_descriptor(sockets[1], fd);
	require_equal(1, read(sockets[1], &byte, 1));
}

TEST_F_TIMEOUT(once, descriptor_that_is_passed_on_gives_nothing, PAIR_TIMEOUT)
{
	struct side other;
	struct raw raw;
	pid_t child;
	int blank;

	require(!socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
	child = spawn(NULL, misuse_descriptors, BOB);
	close(sockets[1]);
	raw_meet(&raw, &other);
	blank = open_device();
	pass_descriptor(sockets[0], raw.fd);
	pass_descriptor(sockets[0], blank);

	require_equal(-EPERM, call(pass_descriptor(sockets[0], -1),
				   TGW_IOC_ENTER, NULL));
	require_equal(BOB, number(ask(TGW_CMD_ENDPOINT_GET,
				      descriptor_value(blank, "tagwire-id:")),
				  TGW_A_ENDPOINT_UID));
	require_equal(1, write(sockets[0], "", 1));
	require_equal(0, reap(child));
	raw_require_working(&raw, &other);
}

/* The send has to wake its receiver, for which it needs that endpoint's lock. */
ONE_WAY_TEST(sender_that_waits_for_a_stuck_receiver_can_be_killed, WAY_LANES)
{
	pid_t holder;

	meet(self, NULL);
	if (!self->leader) {
		barrier(self);
		tell(self, 0);
		put(self, 1, 8);
		die("the send did not wait");
	}
	require_equal(0, tgw_arm(self->ep));
	holder = hold_lock(id_of(self));
	barrier(self);
	hear(self);
	eventually(is_blocked(self->other));
	signal_follower(self, SIGKILL);
	require_equal(128 + SIGKILL, reap_follower(self));
	release_lock(holder);
}
