// SPDX-License-Identifier: MIT
/* "tagwire ping": asks another host's module to send a packet back. */
#include <errno.h>
#include <inttypes.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>

#include "commands.h"
#include "query.h"
#include "text.h"

static const char usage[] =
	"usage: tagwire ping [OPTION...] HOST\n"
	"\n"
	"Has the module of HOST send packets back over a rail, each on a connection of its\n"
	"own. The exit status is 3 unless all come back.\n"
	"\n"
	"  -n, --count N          how many (3)\n"
	"  -i, --interval SECONDS the pause between them (0.2)\n"
	"  -s, --size BYTES       their size, from 72 to 8192 (72)\n"
	"  -m, --mtu              fill the MTU, to find a path that drops large packets\n"
	"  -r, --rail INTERFACE   the rail (the oldest that allows HOST)\n"
	"  -t, --transport NAME   rc, ud or tcp (the rail's best)\n"
	"  -p, --port PORT        where HOST listens (as our rail does)\n" JSON_HELP;

static const struct option options[] = {
	{ "count", required_argument, NULL, 'n' },
	{ "interval", required_argument, NULL, 'i' },
	{ "size", required_argument, NULL, 's' },
	{ "mtu", no_argument, NULL, 'm' },
	{ "rail", required_argument, NULL, 'r' },
	{ "transport", required_argument, NULL, 't' },
	{ "port", required_argument, NULL, 'p' },
	{}
};

static const struct field fields[] = {
	[TGW_A_PING_ADDRESS] = { "address", as_address },
	[TGW_A_PING_PORT] = { "port", as_number },
	[TGW_A_PING_IFINDEX] = { "rail", as_interface },
	[TGW_A_PING_TRANSPORT] = { "transport", as_word, &transport_words },
	[TGW_A_PING_SIZE] = { "bytes", as_number },
	[TGW_A_PING_RTT_US] = { "rtt_us", as_number },
};

static const struct schema schema = SCHEMA(fields);

struct ping {
	uint64_t count;
	uint64_t interval;
	uint32_t size;
	const char *rail;
	int transport;
	uint16_t port;
	const char *host;
	/* The host's addresses, less those that no rail allows. */
	const struct addrinfo *addresses;
};

static void parse_option(struct ping *ping, int option)
{
	switch (option) {
	case 'n':
		ping->count = number_argument("--count", optarg, 1, 100000);
		break;
	case 'i':
		ping->interval = seconds_argument("--interval", optarg, 0);
		break;
	case 's':
		ping->size = number_argument("--size", optarg,
					     TGW_PING_MIN_SIZE,
					     TGW_PING_MAX_SIZE);
		break;
	case 'm':
		ping->size = TGW_PING_MAX_SIZE;
		break;
	case 'r':
		ping->rail = optarg;
		break;
	case 't':
		ping->transport = value_of(&transport_words, optarg);
		if (ping->transport < 0)
			misuse("the transports are rc, ud and tcp, not \"%s\"",
			       optarg);
		break;
	default:
		ping->port = number_argument("--port", optarg, 1, UINT16_MAX);
	}
}

static const struct addrinfo *resolve(const char *host)
{
	struct addrinfo *addresses, hints = {
		.ai_family = AF_INET6,
		.ai_flags = AI_V4MAPPED | AI_ALL,
		.ai_socktype = SOCK_STREAM,
	};
	int err = getaddrinfo(host, NULL, &hints, &addresses);

	if (err)
		fail("cannot find \"%s\": %s", host, gai_strerror(err));
	return addresses;
}

static const struct in6_addr *address_of(const struct ping *ping)
{
	return &((const struct sockaddr_in6 *)ping->addresses->ai_addr)
			->sin6_addr;
}

static struct answer send_one(const struct ping *ping, uint32_t size)
{
	struct nl_msg *request = new_request(TGW_CMD_PING, 0);

	put_bytes(request, TGW_A_PING_ADDRESS, address_of(ping),
		  sizeof(struct in6_addr));
	put_value(request, TGW_A_PING_SIZE, uint32_t, size);
	if (ping->port)
		put_value(request, TGW_A_PING_PORT, uint16_t, ping->port);
	if (ping->rail)
		put_interface(request, TGW_A_PING_IFINDEX, ping->rail);
	if (ping->transport >= 0)
		put_value(request, TGW_A_PING_TRANSPORT, uint32_t,
			  ping->transport);
	return try_request(request, &schema);
}

/* Returns the reply, or an object with an "error". */
static json_t *round_trip(struct ping *ping)
{
	struct answer answer = send_one(ping, ping->size);
	json_t *loss;

	while (answer.error == ENETUNREACH && ping->addresses->ai_next) {
		ping->addresses = ping->addresses->ai_next;
		answer = send_one(ping, ping->size);
	}
	if (!answer.error)
		return json_array_get(answer.rows, 0);
	if (answer.error != ECONNREFUSED && answer.error != EHOSTUNREACH &&
	    answer.error != ETIMEDOUT && answer.error != EKEYREJECTED)
		fail("cannot ping %s: %s", ping->host, answer.reason);
	loss = json_object();
	set_text(loss, "address", address_text(address_of(ping)));
	set_number(loss, "bytes", ping->size);
	set_text(loss, "error", errno_word(answer.error));
	set_text(loss, "reason", answer.reason);
	return loss;
}

static void print_trip(const json_t *trip)
{
	if (json_object_get(trip, "error"))
		printf("no answer from %s: %s\n", get_text(trip, "address"),
		       get_text(trip, "reason"));
	else
		printf("%" PRIu64 " bytes from %s on %s over %s: %s\n",
		       get_number(trip, "bytes"), get_text(trip, "address"),
		       get_text(trip, "rail"), get_text(trip, "transport"),
		       duration_text(get_number(trip, "rtt_us") * NS_PER_US));
	flush_output();
}

static const char *advice(const struct ping *ping, uint64_t received)
{
	if (received || ping->size == TGW_PING_MIN_SIZE ||
	    send_one(ping, TGW_PING_MIN_SIZE).error)
		return NULL;
	return "Small ones do. Give both hosts, and each switch between them, the same MTU.";
}

int ping_main(int argc, char **argv)
{
	struct ping ping = { .count = 3,
			     .interval = 200 * NS_PER_MS,
			     .size = TGW_PING_MIN_SIZE,
			     .transport = -1 };
	json_t *result = json_object(), *trips = array_at(result, "trips");
	uint64_t received = 0;
	int option;

	while ((option = next_option(argc, argv, options, usage)))
		parse_option(&ping, option);
	if (optind == argc)
		misuse("which host?");
	ping.host = argv[optind++];
	expect_no_operands(argc, argv);
	ping.addresses = resolve(ping.host);

	for (uint64_t n = 0; n < ping.count; n++) {
		json_t *trip;

		sleep_for(n ? ping.interval : 0);
		trip = round_trip(&ping);
		received += !json_object_get(trip, "error");
		json_array_append(trips, trip);
		if (!want_json)
			print_trip(trip);
	}
	set_number(result, "sent", ping.count);
	set_number(result, "received", received);
	set_text(result, "advice", advice(&ping, received));
	if (want_json)
		print_json(result);
	else
		print_wrapped("",
			      text("%" PRIu64 " of %" PRIu64 " came back.%s%s",
				   received, ping.count,
				   *get_text(result, "advice") ? " " : "",
				   get_text(result, "advice")));
	return received == ping.count ? 0 : EXIT_TROUBLE;
}
