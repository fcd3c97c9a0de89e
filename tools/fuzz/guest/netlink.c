// SPDX-License-Identifier: MIT
/*
 * Actions on the module's netlink family. Requests name only the dummy interfaces
 * and the two hosts' own addresses.
 */
#include <arpa/inet.h>
#include <linux/genetlink.h>
#include <net/if.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/inspect.h"
#include "world.h"

#define NO_SUCH_INTERFACE 9999

struct request {
	struct nlmsghdr header;
	struct genlmsghdr generic;
	uint8_t attributes[4 * KIB];
};

static struct request request;
static uint16_t family;
/* The second leaves dumps half read, while other actions go on. */
static int prompt, lazy = -1;
static uint32_t interfaces[DUMMIES + 1];
static bool has_changed_host;

static int open_socket(void)
{
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK,
			NETLINK_GENERIC);
	const int on = 1;

	require(fd >= 0);
	require(!setsockopt(fd, SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on)));
	return fd;
}

void open_netlink(void)
{
	prompt = open_socket();
	interfaces[0] = if_nametoindex("dummy0");
	interfaces[1] = if_nametoindex("dummy1");
	interfaces[DUMMIES] = NO_SUCH_INTERFACE;
}

static void begin(uint8_t command, uint16_t flags)
{
	request.header = (struct nlmsghdr){ NLMSG_LENGTH(GENL_HDRLEN), family,
					    NLM_F_REQUEST | flags, 0, 0 };
	request.generic = (struct genlmsghdr){ command, TGW_GENL_VERSION, 0 };
}

static struct nlattr *put(uint16_t type, const void *value, size_t size)
{
	struct nlattr *added = (void *)&request + request.header.nlmsg_len;

	*added = (struct nlattr){ NLA_HDRLEN + size, type };
	memcpy(added + 1, value, size);
	request.header.nlmsg_len += NLA_ALIGN(added->nla_len);
	return added;
}

/* Now and then it is missing, or its header is wrong. */
static void put_fuzzy(uint16_t type, const void *value, size_t size)
{
	switch (pick(64)) {
	case 60:
		break;
	case 61:
		put(type, value, size ? size - 1 : 0);
		break;
	case 62:
		put(type, value, size)->nla_len += UINT16_C(0x2000) << pick(3);
		break;
	case 63:
		put(type | NLA_F_NESTED >> pick(10), value, size);
		break;
	default:
		put(type, value, size);
	}
}

/* An optional number of @size bytes, which is mostly @usual. */
static void maybe_put(uint16_t type, size_t size, uint64_t usual)
{
	uint64_t value = one_in(8) ? pick_edge() : usual;

	if (one_in(3))
		put_fuzzy(type, &value, size);
}

/* Returns whether there was anything to read. */
static bool read_once(int fd)
{
	/* The size of the reader's buffer decides where a dump is cut. */
	static uint8_t buffer[PAGE] __attribute__((aligned(8)));
	const struct nlmsghdr *header = (const void *)buffer;
	ssize_t got = recv(fd, buffer, sizeof(buffer), MSG_TRUNC);

	if (got < 0)
		return errno != EAGAIN;
	if (got > sizeof(buffer))
		return true;
	for (; NLMSG_OK(header, got); header = NLMSG_NEXT(header, got))
		require(header->nlmsg_type == family ||
			header->nlmsg_type < NLMSG_MIN_TYPE);
	require_equal(0, got);
	return true;
}

static void send_on(int fd)
{
	require(send(fd, &request, request.header.nlmsg_len, 0) > 0);
}

static void transact(void)
{
	send_on(prompt);
	while (read_once(prompt))
		;
}

static void transact_fuzzy(void)
{
	if (one_in(32))
		request.header.nlmsg_len -= 1 + pick(4);
	if (one_in(32))
		request.header.nlmsg_flags ^= 1 << pick(16);
	if (one_in(32))
		request.generic.reserved = pick(256);
	transact();
}

void add_rail(const char *interface)
{
	uint32_t ifindex = if_nametoindex(interface);
	static struct dump dump;
	int fd = open_socket();

	family = find_family(&dump);
	begin(TGW_CMD_RAIL_ADD, 0);
	put(TGW_A_RAIL_IFINDEX, &ifindex, sizeof(ifindex));
	send_on(fd);
	if (read_once(fd))
		die("cannot make %s a rail", interface);
	require(!close(fd));
}

static void close_lazy(void)
{
	if (lazy >= 0)
		require(!close(lazy));
	lazy = -1;
}

void reset_netlink(void)
{
	close_lazy();
	if (!has_changed_host)
		return;
	has_changed_host = false;
	for (int i = 0; i < DUMMIES; i++) {
		begin(TGW_CMD_RAIL_DEL, 0);
		put(TGW_A_RAIL_IFINDEX, &interfaces[i], sizeof(interfaces[i]));
		transact();
	}
	begin(TGW_CMD_KEY_SET, 0);
	put(TGW_A_KEY_NONE, "", 0);
	transact();
}

static uint64_t pick_id(void)
{
	struct player *player = pick_player();

	if (!player->id)
		player->id = descriptor_value(player->raw.fd, "tagwire-id:");
	return player->id;
}

void act_dump(void)
{
	static const uint8_t commands[] = {
		TGW_CMD_QUEUE_GET, TGW_CMD_QUEUE_GET,	 TGW_CMD_QUEUE_GET,
		TGW_CMD_PEER_GET,  TGW_CMD_ENDPOINT_GET, TGW_CMD_LINK_GET,
		TGW_CMD_RAIL_GET,  TGW_CMD_HOST_GET
	};
	uint8_t command = pick_from(commands);

	begin(command, command == TGW_CMD_HOST_GET ? 0 : NLM_F_DUMP);
	/* A dump of one endpoint is the cheaper. */
	if (command == TGW_CMD_QUEUE_GET || command == TGW_CMD_PEER_GET ||
	    command == TGW_CMD_ENDPOINT_GET) {
		uint64_t id = one_in(16) ? pick_edge() : pick_id();

		if (!one_in(4))
			put_fuzzy(TGW_A_ENDPOINT_ID, &id, sizeof(id));
	}
	if (command == TGW_CMD_QUEUE_GET)
		maybe_put(TGW_A_ENDPOINT_LIMIT, sizeof(uint32_t), pick(8));
	if (!one_in(4)) {
		transact_fuzzy();
		return;
	}
	close_lazy();
	lazy = open_socket();
	send_on(lazy);
}

void act_read_on(void)
{
	if (lazy >= 0)
		read_once(lazy);
}

static struct in6_addr pick_own_address(void)
{
	static const char *const texts[] = { "::ffff:10.78.1.1", "fd78::1",
					     "fd78:1::1", "::ffff:10.78.0.2" };
	struct in6_addr address;

	require(inet_pton(AF_INET6, pick_from(texts), &address) == 1);
	return address;
}

static void begin_rail(uint8_t command)
{
	has_changed_host = true;
	begin(command, 0);
	put_fuzzy(TGW_A_RAIL_IFINDEX,
		  &interfaces[one_in(16) ? DUMMIES : pick(DUMMIES)],
		  sizeof(interfaces[0]));
}

static void put_prefixes(void)
{
	static const uint8_t counts[] = { 0, 0, 0, 1, 2, 16, 17, 40 };
	struct in6_addr address = pick_own_address();
	struct tgw_rail_prefix prefix;

	memcpy(prefix.address, &address, sizeof(address));
	prefix.length = one_in(4) ? pick_edge() : 128 - pick(40);
	for (unsigned int left = pick_from(counts); left; left--)
		put(TGW_A_RAIL_ALLOW, &prefix, sizeof(prefix));
	if (one_in(8))
		put_fuzzy(TGW_A_RAIL_ALLOW, &prefix, sizeof(prefix));
}

void act_rail_add(void)
{
	struct in6_addr address = pick_own_address();

	begin_rail(TGW_CMD_RAIL_ADD);
	if (one_in(3))
		put_fuzzy(TGW_A_RAIL_ADDRESS, &address, sizeof(address));
	maybe_put(TGW_A_RAIL_PORT, sizeof(uint16_t), 920 + pick(2));
	maybe_put(TGW_A_RAIL_TRANSPORTS, sizeof(uint32_t), 4 ^ pick(8));
	maybe_put(TGW_A_RAIL_DSCP, sizeof(uint8_t), pick(65));
	maybe_put(TGW_A_RAIL_SERVICE_LEVEL, sizeof(uint8_t), pick(17));
	put_prefixes();
	transact_fuzzy();
}

void act_rail_del(void)
{
	begin_rail(TGW_CMD_RAIL_DEL);
	transact_fuzzy();
}

void act_key(void)
{
	static const uint16_t sizes[] = { 32, 0, 15, 16, 65, 1024, 1025 };
	static const uint8_t key[TGW_KEY_MAX_SIZE + 1];
	unsigned int which = pick(4);

	has_changed_host = true;
	begin(TGW_CMD_KEY_SET, 0);
	if (which & 1)
		put_fuzzy(TGW_A_KEY_BYTES, key, pick_from(sizes));
	if (which & 2)
		put_fuzzy(TGW_A_KEY_NONE, "", 0);
	transact_fuzzy();
}

void act_ping(void)
{
	struct in6_addr address = pick_own_address();

	begin(TGW_CMD_PING, 0);
	put_fuzzy(TGW_A_PING_ADDRESS, &address, sizeof(address));
	maybe_put(TGW_A_PING_PORT, sizeof(uint16_t), 921 - pick(2));
	maybe_put(TGW_A_PING_IFINDEX, sizeof(uint32_t), pick_from(interfaces));
	maybe_put(TGW_A_PING_TRANSPORT, sizeof(uint32_t), 2 ^ pick(4));
	maybe_put(TGW_A_PING_SIZE, sizeof(uint32_t), pick_length());
	transact_fuzzy();
}

/* Any command, with attributes of any type and size that name nothing. */
void act_stray_request(void)
{
	static const uint8_t sizes[] = { 4, 0, 1, 2, 8, 12, 20, 64 };
	uint8_t value[64], command = pick(TGW_CMD_KEY_SET + 3);

	has_changed_host = true;
	begin(command, one_in(2) ? NLM_F_DUMP : NLM_F_ACK);
	memset(value, one_in(2) ? 0xff : 0, sizeof(value));
	for (unsigned int left = pick(5); left; left--) {
		uint16_t type = pick(12);

		put_fuzzy(type, value, pick_from(sizes));
	}
	transact_fuzzy();
}
