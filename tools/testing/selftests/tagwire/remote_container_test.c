// SPDX-License-Identifier: MIT
/*
 * Rootless containers: user, pid, network and mount namespaces of an ordinary
 * user, with no file but /dev/tagwire.
 */
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "hosts.h"

enum home {
	IN_CONTAINER,
	AS_ALICE,
	AS_ROOT,
};

static void map_root_to(uid_t user)
{
	char map[32];

	snprintf(map, sizeof(map), "0 %u 1", user);
	require_equal(0, write_file("/proc/self/setgroups", "deny"));
	require_equal(0, write_file("/proc/self/uid_map", map));
	require_equal(0, write_file("/proc/self/gid_map", map));
}

static void keep_only_the_device(void)
{
	require(!mount("root", "/run", "tmpfs", 0, NULL));
	require(!mkdir("/run/dev", 0755));
	require(!close(creat("/run/dev/tagwire", 0644)));
	require(!mount("/dev/tagwire", "/run/dev/tagwire", NULL, MS_BIND,
		       NULL));
	require(!chroot("/run") && !chdir("/"));
}

/* Returns in the container's process 1. The caller ends when that does. */
static void enter_container(void)
{
	pid_t init;

	/* Otherwise the files in /proc/self are root's. */
	require(!prctl(PR_SET_DUMPABLE, 1));
	require(!unshare(CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET |
			 CLONE_NEWNS));
	map_root_to(ALICE);
	keep_only_the_device();
	init = fork();
	require(init >= 0);
	if (init)
		_exit(reap(init));
	require(!prctl(PR_SET_PDEATHSIG, SIGKILL));
	require_equal(1, getpid());
	require_equal(0, getuid());
}

static void move_to(enum home home)
{
	if (home == AS_ROOT)
		return;
	become(ALICE);
	/* A change of user clears this. */
	require(!prctl(PR_SET_PDEATHSIG, SIGKILL));
	if (home == IN_CONTAINER)
		enter_container();
}

static void talk(struct side *self, int home)
{
	move_to(home);
	meet(self, NULL);
	keep_busy(self, NULL);
	round_trip(self, 1, MIB + 1);
	barrier(self);
	finish_side(self);
}

static void find_no_way(struct side *self, int home)
{
	move_to(home);
	meet_cold(self, NULL);
	finish_with(self, start_send(self, 1, 8, TGW_CONFIRM), -ENETUNREACH);
	require_local_traffic();
	barrier(self);
}

static void be_refused(struct side *self, int home)
{
	move_to(home);
	meet_cold(self, NULL);
	finish_with(self, start_send(self, 1, 8, TGW_CONFIRM), -EACCES);
	barrier(self);
}

/* The leader is always in a container. */
static void play(struct side *self, void (*body)(struct side *, int),
		 enum home follower)
{
	static const char *const names[] = { "a container", "Alice", "root" };

	set_case("with %s", names[follower]);
	barrier(self);
	require_equal(0, reap(spawn(self, body,
				    self->leader ? IN_CONTAINER : follower)));
}

static void play_all(struct side *self)
{
	play(self, find_no_way, IN_CONTAINER);
	play(self, find_no_way, AS_ALICE);
	barrier(self);
	set_parameter("share_rails", "Y");
	play(self, talk, IN_CONTAINER);
	play(self, talk, AS_ALICE);
	/* A container's root is still Alice. */
	play(self, be_refused, AS_ROOT);
}

HOSTS_TEST(containers_reach_the_other_host_only_if_rails_are_shared)
{
	play_all(self);
	require_one_link();
}

SIDES_TEST(hosts, containers_reach_their_own_host_only_if_rails_are_shared,
	   WAY_LANES, 4 * PAIR_TIMEOUT)
{
	play_all(self);
}
