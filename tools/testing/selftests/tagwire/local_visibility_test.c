// SPDX-License-Identifier: MIT
/* Who sees which endpoints, and what nobody sees. */
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "pair.h"
#include "support/inspect.h"
#include "support/raw.h"
#include "support/region.h"

#define CGROUP "/sys/fs/cgroup/tagwire-seen"
#define SHARE_RAILS "/sys/module/tagwire/parameters/share_rails"
#define ODD_NAME "a\"b\n\033[2J"

static const uint8_t dumps[] = { TGW_CMD_ENDPOINT_GET, TGW_CMD_PEER_GET,
				 TGW_CMD_QUEUE_GET };
static const int id_attributes[] = { TGW_A_ENDPOINT_ID, TGW_A_PEER_ENDPOINT,
				     TGW_A_QUEUE_ENDPOINT };

/* In each dump, both of all endpoints and of that one. */
static void require_visible(uint64_t id, bool visible)
{
	struct dump dump;
	bool listed;

	for (int i = 0; i < ARRAY_SIZE(dumps); i++) {
		set_case("command %u for endpoint %lu", dumps[i], id);
		listed = false;
		dump_start(&dump, dumps[i], EVERY_ENDPOINT, NO_LIMIT);
		while (dump_next(&dump))
			listed |= number(&dump, id_attributes[i]) == id;
		require_equal(0, dump.error);
		require_equal(visible, listed);

		dump_start(&dump, dumps[i], id, NO_LIMIT);
		while (dump_next(&dump))
			require_equal(id, number(&dump, id_attributes[i]));
		require_equal(visible ? 0 : -ENOENT, dump.error);
		require(visible || strstr(dump.explanation ?: "", "endpoint"));
	}
}

/* Both sides: returns the other's endpoint. @a and @b talk to each other. */
static uint64_t open_and_swap(struct side *self, struct side *a, struct side *b)
{
	meet_both(a, b, WAY_NO_LANES, NULL);
	require_visible(id_of(a), true);
	tell(self, id_of(a));
	return hear(self);
}

ONE_WAY_TEST(users_see_their_own_and_root_sees_all, WAY_NO_LANES)
{
	struct side a, b;
	uint64_t other;

	if (!self->leader)
		become(ALICE);
	other = open_and_swap(self, &a, &b);
	require_visible(other, self->leader);
	if (self->leader) {
		require_equal(ALICE, number(ask(TGW_CMD_ENDPOINT_GET, other),
					    TGW_A_ENDPOINT_UID));
		require(!seteuid(BOB));
		require_visible(other, false);
		require(!seteuid(0));
	} else {
		set_case("root of a user namespace");
		require(!unshare(CLONE_NEWUSER));
		require_visible(other, false);
	}
	barrier(self);
}

/* Whether the rest of the dump has that endpoint. */
static bool goes_on_to(struct dump *dump, uint64_t id)
{
	bool listed = false;

	while (dump_next(dump))
		listed |= number(dump, TGW_A_QUEUE_ENDPOINT) == id;
	require_equal(0, dump->error);
	return listed;
}

/* The kernel fills a dump's later parts in the reader's context. */
TEST_F_TIMEOUT(once, privilege_is_that_of_the_request_not_of_the_reader,
	       PAIR_TIMEOUT)
{
	struct dump by_alice, by_root;
	struct side a, b, other, unused;
	uint64_t other_id;

	require(!seteuid(ALICE));
	meet_both(&a, &b, WAY_NO_LANES, NULL);
	/* Several parts come before the other user's endpoint. */
	for (int tag = 0; tag < 3000; tag++)
		require_equal(0, tgw_inject(a.ep, a.peer, tgw_tag64(tag), 0,
					    NULL, 0, 0));
	require(!seteuid(0) && !seteuid(BOB));
	meet_both(&other, &unused, WAY_NO_LANES, NULL);
	require(!seteuid(0));
	other_id = id_of(&other);

	dump_start(&by_root, TGW_CMD_QUEUE_GET, EVERY_ENDPOINT, NO_LIMIT);
	require(!seteuid(ALICE));
	dump_start(&by_alice, TGW_CMD_QUEUE_GET, EVERY_ENDPOINT, NO_LIMIT);
	require(!seteuid(0));
	require(!goes_on_to(&by_alice, other_id));
	require(!seteuid(ALICE));
	require(goes_on_to(&by_root, other_id));
}

static void look_from_new_pid_namespace(struct side *self, int id)
{
	struct side own = { .way = WAY_NO_LANES };

	require(!attribute(ask(TGW_CMD_ENDPOINT_GET, id), TGW_A_ENDPOINT_PID));
	require(!attribute(ask(TGW_CMD_PEER_GET, id), TGW_A_PEER_PID));
	open_side(&own, NULL);
	require_equal(1, number(ask(TGW_CMD_ENDPOINT_GET, id_of(&own)),
				TGW_A_ENDPOINT_PID));
}

ONE_WAY_TEST(namespaces_see_only_their_own, WAY_NO_LANES)
{
	uint64_t opened = module_count("endpoints_opened");
	struct side a, b;

	barrier(self);
	if (!self->leader) {
		require(!unshare(CLONE_NEWNET));
		opened = 0;
	}
	require_visible(open_and_swap(self, &a, &b), false);
	require_equal(opened + 2, module_count("endpoints_opened"));
	barrier(self);
	if (self->leader)
		return;
	require(!unshare(CLONE_NEWPID));
	require_equal(0, reap(spawn(self, look_from_new_pid_namespace,
				    id_of(&a))));
}

ONE_WAY_TEST(host_sees_the_containers_that_share_its_rails, WAY_NO_LANES)
{
	uint64_t opened = module_count("endpoints_opened"), other;
	struct side a, b;

	if (self->leader)
		require_equal(0, write_file(SHARE_RAILS, "Y"));
	barrier(self);
	if (!self->leader)
		require(!unshare(CLONE_NEWNET));
	other = open_and_swap(self, &a, &b);
	if (self->leader)
		require_equal(0, write_file(SHARE_RAILS, "N"));
	require_visible(other, self->leader);
	require_equal(self->leader ? opened + 4 : 2,
		      module_count("endpoints_opened"));
	barrier(self);
}

static uint64_t flags_of(uint64_t id)
{
	return number(ask(TGW_CMD_ENDPOINT_GET, id), TGW_A_ENDPOINT_FLAGS);
}

static void own_and_stop(struct side *self, int fd)
{
	struct tgw_setup setup = { .size = sizeof(setup) };

	require(!prctl(PR_SET_NAME, ODD_NAME));
	require_equal(0, write_file(CGROUP "/cgroup.procs", "0"));
	require_equal(0, call(fd, TGW_IOC_SETUP, &setup));
	raise(SIGSTOP);
	pause();
}

TEST_F_TIMEOUT(once, endpoint_describes_its_process, PAIR_TIMEOUT)
{
	int fd = open_device();
	struct stat cgroup;
	struct dump *ep;
	uint64_t id;
	pid_t owner;

	require(!mkdir(CGROUP, 0755) || errno == EEXIST);
	require(!stat(CGROUP, &cgroup));
	owner = spawn(NULL, own_and_stop, fd);
	await_stop(owner);
	id = descriptor_value(fd, "tagwire-id:");

	ep = ask(TGW_CMD_ENDPOINT_GET, id);
	require_equal(owner, number(ep, TGW_A_ENDPOINT_PID));
	require_equal(cgroup.st_ino, number(ep, TGW_A_ENDPOINT_CGROUP_ID));
	require(!strcmp("/tagwire-seen", attribute(ep, TGW_A_ENDPOINT_CGROUP)));
	require(!strcmp(ODD_NAME, attribute(ep, TGW_A_ENDPOINT_COMM)));
	require_equal(TGW_ENDPOINT_STOPPED, flags_of(id));

	require(!kill(owner, SIGCONT));
	eventually(!flags_of(id));
	require_equal(0, write_file(CGROUP "/cgroup.freeze", "1"));
	eventually(flags_of(id) == TGW_ENDPOINT_STOPPED);
	require_equal(0, write_file(CGROUP "/cgroup.freeze", "0"));
	require(!kill(owner, SIGKILL));
	reap(owner);
	eventually(flags_of(id) == (TGW_ENDPOINT_GONE | TGW_ENDPOINT_CLOSED));
	require(!rmdir(CGROUP));
	close(fd);
	eventually(ask(TGW_CMD_ENDPOINT_GET, id)->error == -ENOENT);
}

/* How many of the dumps' messages have these eight bytes. */
static int sightings(const void *bytes)
{
	struct dump dump;
	int count = 0;

	for (int i = 0; i < ARRAY_SIZE(dumps); i++) {
		dump_start(&dump, dumps[i], EVERY_ENDPOINT, NO_LIMIT);
		while (dump_next(&dump))
			count += !!memmem(dump.attributes, dump.length, bytes,
					  sizeof(uint64_t));
	}
	return count;
}

TEST_F_TIMEOUT(once, payloads_and_keys_stay_hidden, PAIR_TIMEOUT)
{
	const uint64_t secret = 0x5ec2e75ec2e75ec2, tag = 0x7a97a97a97a97a9;
	const struct tgw_options options = { .job_key = { secret, secret } };
	struct tgw_sqe put = { .opcode = TGW_OP_PUT, .data = secret };
	void *pages = map_fresh(LONG_LENGTH);
	int stalled = stall(pages, 64 * KIB);
	struct tgw_address address;
	struct tgw_request send;
	struct side a, b, other;
	struct region region;
	struct raw raw;

	meet_both(&a, &b, WAY_LANES, &options);
	region = open_region(&b, pages, LONG_LENGTH, BOTH_RIGHTS);
	start_put(&a, tgw_at(a.peer, region.key, 0), 1, LONG_LENGTH, 0);
	await_stall(stalled);
	require_equal(0, tgw_post_send(a.ep, a.peer, tgw_tag64(tag), secret,
				       &secret, sizeof(secret),
				       TGW_DATA | TGW_SYNC, &send, NULL));
	require_equal(0, tgw_inject(b.ep, b.peer, tgw_tag64(tag), secret,
				    &secret, sizeof(secret), TGW_DATA));
	raw_meet(&raw, &other);
	put.key.tag = region.key;
	raw_push(&raw, &put, NULL);

	require_equal(2, sightings(&tag));
	require_equal(0, sightings(&secret));
	require_equal(0, sightings(&region.key));
	require_equal(0, tgw_address(a.ep, &address));
	require_equal(0, sightings(&address.bytes[24]));
	require_equal(0, sightings(&address.bytes[32]));
	end_stall(stalled);
}
