// SPDX-License-Identifier: MIT
/* "tagwire rail": the network interfaces that tagwire uses. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "query.h"
#include "rail.h"
#include "text.h"

#define ADDRESS_BITS 128
#define MAX_DSCP 63
#define MAX_SERVICE_LEVEL 15

static const char usage[] =
	"usage: tagwire rail add INTERFACE [OPTION...]\n"
	"       tagwire rail del INTERFACE\n"
	"       tagwire rail list\n"
	"\n"
	"A rail is a network interface on which tagwire talks to other hosts. Adding\n"
	"and deleting need root.\n"
	"\n"
	"  --transport LIST  any of rc, ud and tcp, with commas (all that work)\n"
	"  --address IP      which of the interface's addresses (the first; IPv4 first)\n"
	"  --port PORT       where to listen, from 2 to 1023 (921)\n"
	"  --allow PREFIX    hosts to trust, such as 10.0.0.0/8; may be repeated (the\n"
	"                    address's subnet)\n"
	"  --dscp CLASS      the traffic class, up to 63 (0)\n"
	"  --sl LEVEL        the service level, up to 15 (the fabric's choice)\n"
	"  --dry-run         only check how the options are spelt\n"
	"  -j, --json        list the rails as JSON, also after a change\n";

enum {
	OPT_TRANSPORT = LONG_ONLY,
	OPT_ADDRESS,
	OPT_PORT,
	OPT_ALLOW,
	OPT_DSCP,
	OPT_SERVICE_LEVEL,
	OPT_DRY_RUN,
};

static const struct option add_options[] = {
	{ "transport", required_argument, NULL, OPT_TRANSPORT },
	{ "address", required_argument, NULL, OPT_ADDRESS },
	{ "port", required_argument, NULL, OPT_PORT },
	{ "allow", required_argument, NULL, OPT_ALLOW },
	{ "dscp", required_argument, NULL, OPT_DSCP },
	{ "sl", required_argument, NULL, OPT_SERVICE_LEVEL },
	{ "dry-run", no_argument, NULL, OPT_DRY_RUN },
	{}
};

static const struct column columns[] = {
	{ "INTERFACE", "interface", CELL_TEXT },
	{ "ADDRESS", "address", CELL_TEXT },
	{ "PORT", "port", CELL_NUMBER },
	{ "TRANSPORTS", "transports", CELL_TEXT },
	{ "DEVICE", "device", CELL_TEXT },
	{ "DSCP", "dscp", CELL_NUMBER },
	{ "SL", "service_level", CELL_NUMBER },
	{ "KEYED", "keyed", CELL_TEXT },
	{ "ALLOW", "allow", CELL_TEXT },
	{}
};

/* What is zero is left to the module. */
struct settings {
	bool has_address;
	struct in6_addr address;
	uint16_t port;
	uint32_t transports;
	uint8_t dscp;
	bool has_service_level;
	uint8_t service_level;
	unsigned int allowed_count;
	struct tgw_rail_prefix allowed[TGW_RAIL_MAX_PREFIXES];
	bool dry_run;
};

bool parse_prefix(const char *word, struct tgw_rail_prefix *prefix)
{
	unsigned long skipped = strchr(word, ':') ? 0 : V4_MAPPED_BITS;
	unsigned long length = ADDRESS_BITS - skipped;
	const char *slash = strchrnul(word, '/');
	struct in6_addr address;
	char *end;

	if (!parse_address(text("%.*s", (int)(slash - word), word), &address))
		return false;
	if (*slash) {
		length = strtoul(slash + 1, &end, 10);
		if (!isdigit((unsigned char)slash[1]) || *end ||
		    length > ADDRESS_BITS - skipped)
			return false;
	}
	memcpy(prefix->address, &address, sizeof(prefix->address));
	prefix->length = skipped + length;
	return true;
}

static uint32_t parse_transports(const char *list)
{
	const char *rest = list;
	uint32_t set = 0;

	do {
		int length = (int)strcspn(rest, ",");
		int id = value_of(&transport_words, text("%.*s", length, rest));

		if (id < 0)
			misuse("\"%s\" is not a list of rc, ud and tcp", list);
		set |= 1U << id;
		rest += length;
	} while (*rest++);
	return set;
}

static void allow(struct settings *settings, const char *prefix)
{
	if (settings->allowed_count == TGW_RAIL_MAX_PREFIXES)
		misuse("a rail takes up to %d prefixes", TGW_RAIL_MAX_PREFIXES);
	if (!parse_prefix(prefix,
			  &settings->allowed[settings->allowed_count++]))
		misuse("\"%s\" is not a prefix", prefix);
}

static void parse_option(struct settings *settings, int option)
{
	switch (option) {
	case OPT_TRANSPORT:
		settings->transports |= parse_transports(optarg);
		break;
	case OPT_ADDRESS:
		settings->has_address = true;
		if (!parse_address(optarg, &settings->address))
			misuse("\"%s\" is not an IP address", optarg);
		break;
	case OPT_PORT:
		settings->port =
			number_argument("--port", optarg, 1, UINT16_MAX);
		break;
	case OPT_ALLOW:
		allow(settings, optarg);
		break;
	case OPT_DSCP:
		settings->dscp = number_argument("--dscp", optarg, 0, MAX_DSCP);
		break;
	case OPT_SERVICE_LEVEL:
		settings->has_service_level = true;
		settings->service_level =
			number_argument("--sl", optarg, 0, MAX_SERVICE_LEVEL);
		break;
	default:
		settings->dry_run = true;
	}
}

static void put_settings(struct nl_msg *request,
			 const struct settings *settings)
{
	if (settings->has_address)
		put_bytes(request, TGW_A_RAIL_ADDRESS, &settings->address,
			  sizeof(settings->address));
	if (settings->port)
		put_value(request, TGW_A_RAIL_PORT, uint16_t, settings->port);
	if (settings->transports)
		put_value(request, TGW_A_RAIL_TRANSPORTS, uint32_t,
			  settings->transports);
	if (settings->dscp)
		put_value(request, TGW_A_RAIL_DSCP, uint8_t, settings->dscp);
	if (settings->has_service_level)
		put_value(request, TGW_A_RAIL_SERVICE_LEVEL, uint8_t,
			  settings->service_level);
	for (unsigned int i = 0; i < settings->allowed_count; i++)
		put_bytes(request, TGW_A_RAIL_ALLOW, &settings->allowed[i],
			  sizeof(settings->allowed[i]));
}

/* In these two, @argv starts at the action. */
static int change(int argc, char **argv, enum tgw_genl_command command,
		  const struct option *options)
{
	struct settings settings = {};
	struct nl_msg *request;
	const char *interface;
	int option;

	while ((option = next_option(argc, argv, options, usage)))
		parse_option(&settings, option);
	if (optind == argc)
		misuse("%s needs an interface", argv[0]);
	interface = argv[optind++];
	expect_no_operands(argc, argv);
	if (settings.dry_run)
		return 0;

	request = new_request(command, 0);
	put_interface(request, TGW_A_RAIL_IFINDEX, interface);
	put_settings(request, &settings);
	perform_request(request, NULL, text("%s %s", argv[0], interface));
	if (want_json)
		print_json(query_rails());
	return 0;
}

static int list(int argc, char **argv)
{
	next_option(argc, argv, NULL, usage);
	expect_no_operands(argc, argv);
	print_rows(columns, query_rails());
	return 0;
}

int rail_main(int argc, char **argv)
{
	const char *action = argc > 1 ? argv[1] : "-";

	if (!strcmp(action, "add"))
		return change(argc - 1, argv + 1, TGW_CMD_RAIL_ADD,
			      add_options);
	if (!strcmp(action, "del"))
		return change(argc - 1, argv + 1, TGW_CMD_RAIL_DEL, NULL);
	if (!strcmp(action, "list"))
		return list(argc - 1, argv + 1);
	if (*action != '-')
		misuse("unknown action \"%s\"", action);
	next_option(argc, argv, NULL, usage);
	misuse("first say add, del or list");
}
