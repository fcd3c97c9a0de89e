// SPDX-License-Identifier: MIT
/* Bad ioctls and mappings. Each has one flaw, and is otherwise valid. */
#include <sys/time.h>

#include "pair.h"
#include "support/raw.h"

#define UNKNOWN_FLAG (1U << 31)

union argument {
	uint32_t size;
	struct tgw_setup setup;
	struct tgw_enter enter;
	struct tgw_peer_info info;
	struct tgw_probe probe;
	struct tgw_cancel cancel;
	struct tgw_lane_call lane;
	struct tgw_counts counts;
	uint8_t bytes[256];
};

/* A valid argument, and what comes of it. */
struct command {
	unsigned long number;
	union argument argument;
	int result;
};

#define ANY_TAGGED                 \
	{                          \
		0, TGW_SCOPE_CLASS \
	}

/* clang-format off */
static const struct command commands[] = {
	{ TGW_IOC_ENTER, { .enter = { sizeof(struct tgw_enter) } }, 0 },
	{ TGW_IOC_PEER_ADD, { .info = { sizeof(struct tgw_peer_info) } }, -EINVAL },
	{ TGW_IOC_PEER_GET, { .info = { sizeof(struct tgw_peer_info) } }, 0 },
	{ TGW_IOC_PROBE, { .probe = { sizeof(struct tgw_probe), .mask = ANY_TAGGED } }, -ENOMSG },
	{ TGW_IOC_CANCEL, { .cancel = { sizeof(struct tgw_cancel) } }, -EALREADY },
	{ TGW_IOC_LANE_OPEN, { .lane = { sizeof(struct tgw_lane_call) } }, -ENOTCONN },
	{ TGW_IOC_LANE_CLOSE, { .lane = { sizeof(struct tgw_lane_call) } }, -ENXIO },
	{ TGW_IOC_COUNTS, { .counts = { sizeof(struct tgw_counts) } }, 0 },
};

/* clang-format on */

FIXTURE(device)
{
	struct raw raw;
	struct side other;
};

FIXTURE_SETUP(device)
{
	raw_meet(&self->raw, &self->other);
}

/* No refusal harms the endpoint. */
FIXTURE_TEARDOWN(device)
{
	set_case("at the end");
	raw_require_working(&self->raw, &self->other);
}

static int call_copy(int fd, const struct command *command)
{
	union argument argument = command->argument;

	set_case("command %#lx", command->number);
	return call(fd, command->number, &argument);
}

static void check_sizes(int fd, const struct command *valid)
{
	struct command command = *valid;
	uint32_t size = valid->argument.size;

	command.argument.size = 0;
	require_equal(-EINVAL, call_copy(fd, &command));
	command.argument.size = size - 1;
	require_equal(-EINVAL, call_copy(fd, &command));
	command.argument.size = UINT32_MAX;
	require_equal(-E2BIG, call_copy(fd, &command));
	require_equal(-EFAULT, call(fd, command.number, (void *)8));

	command.argument.size = size + 8;
	command.argument.bytes[size + 7] = 1;
	require_equal(-E2BIG, call_copy(fd, &command));
	command.argument.bytes[size + 7] = 0;
	require_equal(valid->result, call_copy(fd, &command));
}

TEST_F(device, arguments_grow_only_by_zeros)
{
	const struct command setup = { .number = TGW_IOC_SETUP,
				       .argument.size =
					       sizeof(struct tgw_setup) };

	check_sizes(open_device(), &setup);
	for (int i = 0; i < ARRAY_SIZE(commands); i++)
		check_sizes(self->raw.fd, &commands[i]);
}

static void require_invalid(int fd, unsigned long number, void *argument)
{
	set_case("command %#lx", number);
	require_equal(-EINVAL, call(fd, number, argument));
}

TEST_F(device, unknown_flags_and_reserved_fields)
{
	struct tgw_enter enter = { .size = sizeof(enter),
				   .flags = UNKNOWN_FLAG };
	struct tgw_cancel cancel = { sizeof(cancel), .flags = 1 };
	struct tgw_counts counts = { sizeof(counts), .reserved = 1 };
	struct tgw_peer_info info = { sizeof(info), .reserved = 1 };
	struct tgw_probe probes[] = {
		{ sizeof(*probes), UNKNOWN_FLAG, .mask = ANY_TAGGED },
		{ sizeof(*probes), .mask = ANY_TAGGED, .reserved = 1 },
		{ sizeof(*probes), .mask = { 0, 0 } },
		{ sizeof(*probes),
		  .mask = { 0,
			    TGW_SCOPE_CLASS | 1UL << TGW_SCOPE_PEER_SHIFT } },
	};
	int fd = self->raw.fd;

	require_invalid(fd, TGW_IOC_ENTER, &enter);
	require_invalid(fd, TGW_IOC_CANCEL, &cancel);
	require_invalid(fd, TGW_IOC_COUNTS, &counts);
	require_invalid(fd, TGW_IOC_PEER_GET, &info);
	require_equal(0, tgw_address(self->other.ep, &info.address));
	require_invalid(fd, TGW_IOC_PEER_ADD, &info);
	for (int i = 0; i < ARRAY_SIZE(probes); i++)
		require_invalid(fd, TGW_IOC_PROBE, &probes[i]);
}

TEST_F(device, unknown_commands_and_peers)
{
	struct tgw_lane_call lane = { sizeof(lane), 1000 };
	struct tgw_peer_info info = { sizeof(info), .peer = 1000 };
	int fd = self->raw.fd;

	require_equal(-ENOTTY, call(fd, _IO(TGW_IOC_TYPE, 0xff), &info));
	require_equal(-ENOTTY, call(fd, _IO(TGW_IOC_TYPE + 1, 1), NULL));
	require_equal(-EBADSLT, call(fd, TGW_IOC_PEER_GET, &info));
	require_equal(-EBADSLT, call(fd, TGW_IOC_LANE_OPEN, &lane));
	require_equal(-EBADSLT, call(fd, TGW_IOC_LANE_KICK, &lane));
	require_equal(-EBADSLT, call(fd, TGW_IOC_LANE_CLOSE, &lane));
}

TEST(setup_comes_first_and_once)
{
	struct tgw_setup setups[] = {
		{ sizeof(*setups), .flags = UNKNOWN_FLAG },
		{ sizeof(*setups), .sq_cells = 65 },
		{ sizeof(*setups), .cq_cells = 1 },
		{ sizeof(*setups), .sq_cells = 1U << 31 },
		{ sizeof(*setups), .cq_cells = 1U << 31 },
	};
	struct tgw_setup valid = { .size = sizeof(valid) }, again = valid;
	int fd = open_device();

	for (int i = 0; i < ARRAY_SIZE(setups); i++)
		require_invalid(fd, TGW_IOC_SETUP, &setups[i]);
	for (int i = 0; i < ARRAY_SIZE(commands); i++)
		require_equal(-EBADFD, call_copy(fd, &commands[i]));
	require_equal(-EBADFD, call(fd, TGW_IOC_SHUTDOWN, NULL));
	require(!map_object(fd, TGW_MAP_RINGS, PAGE));
	require_equal(0, call(fd, TGW_IOC_SETUP, &valid));
	require_equal(-EBUSY, call(fd, TGW_IOC_SETUP, &again));
}

static struct raw *inherited;

static void call_from_a_child(struct side *unused, int variant)
{
	for (int i = 0; i < ARRAY_SIZE(commands); i++)
		require_equal(-EPERM, call_copy(inherited->fd, &commands[i]));
	require_equal(-EPERM, call(inherited->fd, TGW_IOC_SHUTDOWN, NULL));
	require(!map_object(inherited->fd, TGW_MAP_RINGS,
			    inherited->setup.map_size));
	require_equal(EPERM, errno);
	/* Nor did it inherit the mapping. */
	require(msync(inherited->control, PAGE, MS_ASYNC) && errno == ENOMEM);
}

TEST_F(device, another_address_space_may_do_nothing)
{
	inherited = &self->raw;
	require_equal(0, reap(spawn(NULL, call_from_a_child, 0)));
}

TEST_F(device, mappings_name_a_whole_object)
{
	const struct tgw_setup *setup = &self->raw.setup;
	const struct {
		uint64_t offset;
		size_t length;
	} bad[] = {
		{ TGW_MAP_RINGS, setup->map_size + PAGE },
		{ TGW_MAP_RINGS, setup->map_size - PAGE },
		{ PAGE, setup->map_size },
		{ TGW_MAP_OFFSET(TGW_MAP_RINGS, 1), setup->map_size },
		{ TGW_MAP_OFFSET(3, 0), setup->lane_size },
		{ TGW_MAP_OFFSET(TGW_MAP_LANE_OUT, 0), setup->lane_size },
		{ TGW_MAP_OFFSET(TGW_MAP_LANE_IN, 0), setup->lane_size },
		{ TGW_MAP_OFFSET(TGW_MAP_LANE_IN, TGW_PEER_ANY),
		  setup->lane_size },
	};

	for (int i = 0; i < ARRAY_SIZE(bad); i++) {
		set_case("mapping %d", i);
		require(!map_object(self->raw.fd, bad[i].offset,
				    bad[i].length));
	}
	require(mmap(NULL, setup->map_size, PROT_READ | PROT_WRITE, MAP_PRIVATE,
		     self->raw.fd, 0) == MAP_FAILED);
	require(mremap(self->raw.control, setup->map_size, 2 * setup->map_size,
		       MREMAP_MAYMOVE) == MAP_FAILED);
}

static void ignore_signal(int signal)
{
}

TEST_F(device, wait_ends_with_its_deadline_or_a_signal)
{
	struct tgw_enter enter = { .size = sizeof(enter),
				   .flags = TGW_ENTER_ARM | TGW_ENTER_WAIT,
				   .deadline = 1 };
	const struct itimerval often = { { 0, 20000 }, { 0, 20000 } },
			       never = {};
	const struct sigaction action = { .sa_handler = ignore_signal };

	require_equal(-ETIMEDOUT, call(self->raw.fd, TGW_IOC_ENTER, &enter));
	require(!sigaction(SIGALRM, &action, NULL));
	require(!setitimer(ITIMER_REAL, &often, NULL));
	require_equal(-EINTR, raw_enter(&self->raw, enter.flags));
	require(!setitimer(ITIMER_REAL, &never, NULL));
}
