// SPDX-License-Identifier: MIT
/* "tagwire rail": manages rails over generic netlink. */
#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <net/if.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <linux/tagwire_netlink.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>

#include "rail.h"

#define FAILURE 1
#define MISUSE 2
#define ADDRESS_BITS 128
#define V4_MAPPED_BITS 96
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
	"  --sl LEVEL        the service level, up to 15 (the fabric's choice)\n";

static const char *const transport_names[] = {
	[TGW_TRANSPORT_RC] = "rc",
	[TGW_TRANSPORT_UD] = "ud",
	[TGW_TRANSPORT_TCP] = "tcp",
};

#define TRANSPORTS (sizeof(transport_names) / sizeof(*transport_names))

struct request {
	enum tgw_genl_command command;
	const char *interface;
	bool has_address;
	struct in6_addr address;
	unsigned long port;
	/* Empty for whichever work. */
	uint32_t transports;
	unsigned long dscp;
	bool has_service_level;
	unsigned long service_level;
	unsigned int allowed_count;
	struct tgw_rail_prefix allowed[TGW_RAIL_MAX_PREFIXES];
};

/* The kernel's answer, if it is an error. */
struct refusal {
	int error;
	char text[256];
};

__attribute__((format(printf, 2, 3))) static int complain(int status,
							  const char *format,
							  ...)
{
	va_list args;

	fputs("tagwire rail: ", stderr);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputs(status == MISUSE ? "; try tagwire rail --help\n" : "\n", stderr);
	return status;
}

static bool parse_number(const char *text, unsigned long max,
			 unsigned long *number)
{
	char *end;

	*number = strtoul(text, &end, 10);
	return isdigit((unsigned char)*text) && !*end && *number <= max;
}

static bool parse_address(const char *text, struct in6_addr *address)
{
	*address = (struct in6_addr){ .s6_addr = { [10] = 0xff, [11] = 0xff } };
	return inet_pton(AF_INET, text, &address->s6_addr[12]) == 1 ||
	       inet_pton(AF_INET6, text, address) == 1;
}

/* An address alone is the prefix of that one host. */
static bool parse_prefix(const char *text, struct tgw_rail_prefix *prefix)
{
	unsigned long skipped = strchr(text, ':') ? 0 : V4_MAPPED_BITS;
	unsigned long length = ADDRESS_BITS - skipped;
	size_t end = strcspn(text, "/");
	char address_text[INET6_ADDRSTRLEN] = "";
	struct in6_addr address;

	if (end >= sizeof(address_text))
		return false;
	memcpy(address_text, text, end);
	if (!parse_address(address_text, &address) ||
	    (text[end] && !parse_number(text + end + 1, length, &length)))
		return false;
	memcpy(prefix->address, &address, sizeof(prefix->address));
	prefix->length = skipped + length;
	return true;
}

/* Returns its bit, or 0. */
static uint32_t transport_called(const char *name, size_t length)
{
	for (size_t id = 0; id < TRANSPORTS; id++)
		if (strlen(transport_names[id]) == length &&
		    !memcmp(transport_names[id], name, length))
			return 1U << id;
	return 0;
}

static bool parse_transports(const char *text, uint32_t *set)
{
	do {
		size_t length = strcspn(text, ",");
		uint32_t transport = transport_called(text, length);

		if (!transport)
			return false;
		*set |= transport;
		text += length;
	} while (*text++);
	return true;
}

static int parse_option(int option, const char *word, struct request *request)
{
	switch (option) {
	case 'a':
		request->has_address = true;
		if (!parse_address(optarg, &request->address))
			return complain(MISUSE, "\"%s\" is not an IP address",
					optarg);
		return 0;
	case 'p':
		if (!parse_number(optarg, UINT16_MAX, &request->port) ||
		    !request->port)
			return complain(MISUSE, "\"%s\" is not a port", optarg);
		return 0;
	case 't':
		if (!parse_transports(optarg, &request->transports))
			return complain(MISUSE,
					"\"%s\" is not a list of rc, ud and tcp",
					optarg);
		return 0;
	case 'c':
		if (!parse_number(optarg, MAX_DSCP, &request->dscp))
			return complain(MISUSE,
					"\"%s\" is not a DSCP from 0 to %d",
					optarg, MAX_DSCP);
		return 0;
	case 's':
		request->has_service_level = true;
		if (!parse_number(optarg, MAX_SERVICE_LEVEL,
				  &request->service_level))
			return complain(MISUSE,
					"\"%s\" is not a service level from 0 to %d",
					optarg, MAX_SERVICE_LEVEL);
		return 0;
	case 'l':
		if (request->allowed_count == TGW_RAIL_MAX_PREFIXES)
			return complain(MISUSE,
					"a rail takes up to %d prefixes",
					TGW_RAIL_MAX_PREFIXES);
		if (!parse_prefix(optarg,
				  &request->allowed[request->allowed_count++]))
			return complain(MISUSE, "\"%s\" is not a prefix",
					optarg);
		return 0;
	case ':':
		return complain(MISUSE, "%s needs a value", word);
	default:
		return complain(MISUSE, "unknown option \"%s\"", word);
	}
}

/* @argv starts at the action. */
static int parse_arguments(int argc, char **argv, struct request *request)
{
	static const struct option add_options[] = {
		{ "address", required_argument, NULL, 'a' },
		{ "port", required_argument, NULL, 'p' },
		{ "allow", required_argument, NULL, 'l' },
		{ "transport", required_argument, NULL, 't' },
		{ "dscp", required_argument, NULL, 'c' },
		{ "sl", required_argument, NULL, 's' },
		{}
	};
	static const struct option no_options[] = { {} };
	const struct option *options =
		request->command == TGW_CMD_RAIL_ADD ? add_options : no_options;
	int option;

	while ((option = getopt_long(argc, argv, ":", options, NULL)) != -1)
		if (parse_option(option, argv[optind - 1], request))
			return MISUSE;
	if (request->command != TGW_CMD_RAIL_GET) {
		if (optind == argc)
			return complain(MISUSE, "%s needs an interface",
					argv[0]);
		request->interface = argv[optind++];
	}
	if (optind < argc)
		return complain(MISUSE, "unexpected \"%s\"", argv[optind]);
	return 0;
}

static int parse(int argc, char **argv, struct request *request)
{
	if (argc < 2)
		return complain(MISUSE, "add, del or list?");
	if (!strcmp(argv[1], "add"))
		request->command = TGW_CMD_RAIL_ADD;
	else if (!strcmp(argv[1], "del"))
		request->command = TGW_CMD_RAIL_DEL;
	else if (!strcmp(argv[1], "list"))
		request->command = TGW_CMD_RAIL_GET;
	else
		return complain(MISUSE, "unknown action \"%s\"", argv[1]);
	return parse_arguments(argc - 1, argv + 1, request);
}

/* Returns how many leading bits it left out. */
static unsigned int print_address(const void *bytes)
{
	char text[INET6_ADDRSTRLEN];
	struct in6_addr address;

	memcpy(&address, bytes, sizeof(address));
	if (!IN6_IS_ADDR_V4MAPPED(&address)) {
		fputs(inet_ntop(AF_INET6, &address, text, sizeof(text)),
		      stdout);
		return 0;
	}
	fputs(inet_ntop(AF_INET, &address.s6_addr[12], text, sizeof(text)),
	      stdout);
	return V4_MAPPED_BITS;
}

static void print_transports(uint32_t set)
{
	int printed = 0;

	for (size_t id = 0; id < TRANSPORTS; id++)
		if (set & 1U << id)
			printf("%s%s", printed++ ? "," : "",
			       transport_names[id]);
	if (!printed)
		fputs("none", stdout);
}

static void print_attribute(struct nlattr *attr)
{
	const struct tgw_rail_prefix *prefix = nla_data(attr);
	char name[IF_NAMESIZE];
	unsigned int skipped;

	switch (nla_type(attr)) {
	case TGW_A_RAIL_IFINDEX:
		if (if_indextoname(nla_get_u32(attr), name))
			fputs(name, stdout);
		else
			printf("if%u", nla_get_u32(attr));
		break;
	case TGW_A_RAIL_ADDRESS:
		fputs(" address ", stdout);
		print_address(nla_data(attr));
		break;
	case TGW_A_RAIL_PORT:
		printf(" port %u", nla_get_u16(attr));
		break;
	case TGW_A_RAIL_ACTIVE:
		fputs(" transport ", stdout);
		print_transports(nla_get_u32(attr));
		break;
	case TGW_A_RAIL_DSCP:
		printf(" dscp %u", nla_get_u8(attr));
		break;
	case TGW_A_RAIL_SERVICE_LEVEL:
		printf(" sl %u", nla_get_u8(attr));
		break;
	case TGW_A_RAIL_DEVICE:
		printf(" device %s", nla_get_string(attr));
		break;
	case TGW_A_RAIL_ALLOW:
		fputs(" allow ", stdout);
		skipped = print_address(prefix->address);
		printf("/%u", prefix->length - skipped);
		break;
	default:
		break;
	}
}

static int print_rail(struct nl_msg *message, void *unused)
{
	struct genlmsghdr *header = genlmsg_hdr(nlmsg_hdr(message));
	struct nlattr *attr;
	int left;

	(void)unused;
	nla_for_each_attr(attr, genlmsg_attrdata(header, 0),
			  genlmsg_attrlen(header, 0), left)
		print_attribute(attr);
	putchar('\n');
	return NL_OK;
}

/* With NETLINK_CAP_ACK, the extended ack's attributes follow @error at once. */
static int note_refusal(struct sockaddr_nl *from, struct nlmsgerr *error,
			void *arg)
{
	struct nlmsghdr *header = (void *)error - NLMSG_HDRLEN;
	struct refusal *refusal = arg;
	struct nlattr *text;

	(void)from;
	refusal->error = -error->error;
	if (header->nlmsg_flags & NLM_F_ACK_TLVS) {
		text = nlmsg_find_attr(header, sizeof(*error),
				       NLMSGERR_ATTR_MSG);
		if (text)
			nla_strlcpy(refusal->text, text, sizeof(refusal->text));
	}
	return NL_STOP;
}

/* The functions that follow return libnl's error codes. */
static int put_request(struct nl_msg *message, const struct request *request,
		       unsigned int ifindex)
{
	int err = ifindex ? nla_put_u32(message, TGW_A_RAIL_IFINDEX, ifindex) :
			    0;

	if (!err && request->has_address)
		err = nla_put(message, TGW_A_RAIL_ADDRESS,
			      sizeof(request->address), &request->address);
	if (!err && request->port)
		err = nla_put_u16(message, TGW_A_RAIL_PORT, request->port);
	if (!err && request->transports)
		err = nla_put_u32(message, TGW_A_RAIL_TRANSPORTS,
				  request->transports);
	if (!err && request->dscp)
		err = nla_put_u8(message, TGW_A_RAIL_DSCP, request->dscp);
	if (!err && request->has_service_level)
		err = nla_put_u8(message, TGW_A_RAIL_SERVICE_LEVEL,
				 request->service_level);
	for (unsigned int i = 0; !err && i < request->allowed_count; i++)
		err = nla_put(message, TGW_A_RAIL_ALLOW,
			      sizeof(request->allowed[i]),
			      &request->allowed[i]);
	return err;
}

static int send_request(struct nl_sock *socket, int family,
			const struct request *request, unsigned int ifindex)
{
	int flags = request->command == TGW_CMD_RAIL_GET ? NLM_F_DUMP : 0;
	struct nl_msg *message = nlmsg_alloc();
	int err = -NLE_NOMEM;

	if (message &&
	    genlmsg_put(message, NL_AUTO_PORT, NL_AUTO_SEQ, family, 0, flags,
			request->command, TGW_GENL_VERSION))
		err = put_request(message, request, ifindex);
	if (!err)
		err = nl_send_auto(socket, message);
	nlmsg_free(message);
	return err < 0 ? err : 0;
}

static int await_answer(struct nl_sock *socket, struct refusal *refusal)
{
	nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, print_rail,
			    NULL);
	nl_socket_modify_err_cb(socket, NL_CB_CUSTOM, note_refusal, refusal);
	return nl_recvmsgs_default(socket);
}

/* Returns the family's number. */
static int open_family(struct nl_sock *socket)
{
	int err = genl_connect(socket), fd = nl_socket_get_fd(socket), on = 1;

	if (err)
		return err;
	if (setsockopt(fd, SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on)) ||
	    setsockopt(fd, SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on)))
		return -nl_syserr2nlerr(errno);
	return genl_ctrl_resolve(socket, TGW_GENL_NAME);
}

static const char *explain(const struct refusal *refusal)
{
	if (refusal->text[0])
		return refusal->text;
	if (refusal->error == EPERM)
		return "this needs CAP_NET_ADMIN; run it as root";
	return strerror(refusal->error);
}

static int perform(struct nl_sock *socket, const struct request *request,
		   const char *action)
{
	const char *interface = request->interface;
	unsigned int ifindex = interface ? if_nametoindex(interface) : 0;
	struct refusal refusal = {};
	int family, err;

	if (interface && !ifindex)
		return complain(FAILURE, "no interface is called \"%s\"",
				interface);
	family = open_family(socket);
	if (family == -NLE_OBJ_NOTFOUND)
		return complain(
			FAILURE,
			"the module is not loaded; run \"modprobe tagwire\" as root");

	err = family < 0 ? family :
			   send_request(socket, family, request, ifindex);
	if (!err)
		err = await_answer(socket, &refusal);
	if (refusal.error)
		return complain(FAILURE, "cannot %s %s: %s", action,
				interface ?: "rails", explain(&refusal));
	if (err < 0)
		return complain(FAILURE, "netlink: %s", nl_geterror(err));
	return 0;
}

int rail_main(int argc, char **argv)
{
	struct request request = {};
	struct nl_sock *socket;
	int status;

	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "--help") || !strcmp(argv[i], "-h")) {
			fputs(usage, stdout);
			return 0;
		}
	}
	status = parse(argc, argv, &request);
	if (status)
		return status;
	socket = nl_socket_alloc();
	if (!socket)
		return complain(FAILURE, "out of memory");
	status = perform(socket, &request, argv[1]);
	nl_socket_free(socket);
	return status;
}
