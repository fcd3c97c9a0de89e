// SPDX-License-Identifier: MIT
#include <infiniband/verbs.h>
#include <inttypes.h>
#include <net/if.h>
#include <string.h>

#include "doctor.h"
#include "interface.h"
#include "query.h"
#include "text.h"

/* Room for the headers of RoCE v2 on IPv6. */
#define ROCE_HEADERS 104

/* What libibverbs says of one port. */
struct port {
	const char *device;
	unsigned int number;
	struct ibv_port_attr attr;
	bool roce;
	/* That of its GIDs, or NULL. */
	const char *interface;
	/* As text; those of RoCE are IP addresses. */
	json_t *gids;
	struct port *next;
};

static unsigned int mtu_bytes(enum ibv_mtu mtu)
{
	return 128U << mtu;
}

static void read_gids(struct ibv_context *context, struct port *port)
{
	char name[IF_NAMESIZE];

	port->gids = json_object();
	for (int i = 0; i < port->attr.gid_tbl_len; i++) {
		struct ibv_gid_entry entry;

		if (ibv_query_gid_ex(context, port->number, i, &entry, 0))
			continue;
		set_flag(port->gids, address_text(entry.gid.raw), true);
		if (!port->interface &&
		    if_indextoname(entry.ndev_ifindex, name))
			port->interface = text("%s", name);
	}
}

static void read_ports(struct ibv_device *device, struct port ***end)
{
	const char *name = text("%s", ibv_get_device_name(device));
	struct ibv_context *context = ibv_open_device(device);
	struct ibv_device_attr attr = {};

	if (!context || ibv_query_device(context, &attr))
		diagnose(VERDICT_WARNING, "rdma",
			 text("cannot examine %s: %m", name),
			 "sudo tagwire doctor");
	for (unsigned int number = 1; number <= attr.phys_port_cnt; number++) {
		struct port *port = allocate(1, sizeof(*port));

		*port = (struct port){ .device = name, .number = number };
		ibv_query_port(context, number, &port->attr);
		port->roce = device->transport_type == IBV_TRANSPORT_IB &&
			     port->attr.link_layer == IBV_LINK_LAYER_ETHERNET;
		read_gids(context, port);
		**end = port;
		*end = &port->next;
	}
	if (context)
		ibv_close_device(context);
}

static struct port *all_ports(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct port *ports = NULL, **end = &ports;

	for (size_t i = 0; devices && devices[i]; i++)
		read_ports(devices[i], &end);
	if (!devices || !devices[0])
		diagnose(VERDICT_WARNING, "rdma",
			 "libibverbs finds no device; without one, hosts talk over TCP",
			 "sudo apt install ibverbs-providers; sudo modprobe ib_uverbs; rdma link");
	if (devices)
		ibv_free_device_list(devices);
	return ports;
}

static void examine_port(const struct port *port)
{
	const char *name = text("%s port %u", port->device, port->number);
	bool infiniband = port->attr.link_layer != IBV_LINK_LAYER_ETHERNET;

	if (port->attr.state == IBV_PORT_ACTIVE)
		diagnose(VERDICT_OK, "rdma",
			 text("%s is active: %s, MTU %u, %s", name,
			      infiniband ? "InfiniBand" :
			      port->roce ? "RoCE" :
					   "iWARP",
			      mtu_bytes(port->attr.active_mtu),
			      counted(json_object_size(port->gids), "GID")),
			 NULL);
	else if (port->attr.state == IBV_PORT_INIT && infiniband)
		diagnose(VERDICT_WARNING, "rdma",
			 text("%s waits for a subnet manager", name),
			 "sudo systemctl start opensm  # on one host");
	else
		diagnose(VERDICT_WARNING, "rdma", text("%s is down", name),
			 port->interface ?
				 text("sudo ip link set %s up",
				      port->interface) :
				 text("rdma link show %s/%u  # and check the cable",
				      port->device, port->number));
}

static const char *add_again(const char *interface)
{
	return text("sudo tagwire rail del %s && sudo tagwire rail add %s",
		    interface, interface);
}

/* This and the next return whether all is well. */
static bool examine_interface(const json_t *rail,
			      const struct ifaddrs *addresses)
{
	const char *name = get_text(rail, "interface"),
		   *address = get_text(rail, "address");
	bool has_address = false;
	unsigned int flags = 0;
	struct in6_addr ip;

	for (const struct ifaddrs *a = addresses; a; a = a->ifa_next) {
		if (strcmp(harmless(interface_of(a)), name))
			continue;
		flags = a->ifa_flags;
		has_address |= read_address(a, &ip) &&
			       !strcmp(address_text(&ip), address);
	}
	if (!(flags & IFF_UP))
		diagnose(VERDICT_PROBLEM, "rail", text("%s is down", name),
			 text("sudo ip link set %s up", name));
	else if (!(flags & IFF_RUNNING))
		diagnose(VERDICT_PROBLEM, "rail",
			 text("%s has no carrier", name),
			 text("ethtool %s  # and check the cable and the switch",
			      name));
	else if (!has_address)
		diagnose(VERDICT_PROBLEM, "rail",
			 text("%s no longer has the address %s", name, address),
			 add_again(name));
	else
		return true;
	return false;
}

static bool examine_transports(const json_t *rail)
{
	const json_t *active = json_object_get(rail, "transports"),
		     *required = json_object_get(rail, "required");
	const char *name = get_text(rail, "interface");

	if (json_array_size(active) &&
	    json_array_size(active) >= json_array_size(required))
		return true;
	diagnose(VERDICT_PROBLEM, "rail",
		 text("%s has lost its RDMA device, or a transport cannot listen",
		      name),
		 text("rdma link; %s", add_again(name)));
	return false;
}

static void examine_roce(const json_t *rail, const struct port *ports)
{
	const char *name = get_text(rail, "interface"),
		   *address = get_text(rail, "address");
	const struct port *port = NULL;
	bool roce = false;

	for (; ports; ports = ports->next) {
		if (!ports->roce || !has_text(rail, "device", ports->device))
			continue;
		roce = true;
		if (json_object_get(ports->gids, address))
			port = ports;
	}
	if (roce && !port)
		diagnose(VERDICT_PROBLEM, "gid",
			 text("%s has no GID for %s; its interface may have too many addresses",
			      get_text(rail, "device"), address),
			 text("sudo ip link set %s down && sudo ip link set %s up  # with fewer",
			      name, name));
	else if (port && port->attr.active_mtu < port->attr.max_mtu)
		diagnose(VERDICT_WARNING, "mtu",
			 text("the MTU of %s keeps RoCE's packets to %u bytes, of a possible %u",
			      name, mtu_bytes(port->attr.active_mtu),
			      mtu_bytes(port->attr.max_mtu)),
			 text("sudo ip link set %s mtu %u  # on all hosts and switches",
			      name,
			      mtu_bytes(port->attr.max_mtu) + ROCE_HEADERS));
}

static void examine_rails(const struct port *ports)
{
	json_t *rail, *rails = query_rails();
	struct ifaddrs *addresses = list_addresses();

	if (!json_array_size(rails))
		diagnose(VERDICT_WARNING, "rail",
			 "there is none, so no other host can be reached",
			 text("sudo tagwire rail add %s",
			      ports && ports->interface ? ports->interface :
							  "INTERFACE"));
	for_each_item(rail, rails) {
		if (!examine_interface(rail, addresses) ||
		    !examine_transports(rail))
			continue;
		diagnose(VERDICT_OK, "rail",
			 text("%s listens on %s port %" PRIu64 " with %s",
			      get_text(rail, "interface"),
			      get_text(rail, "address"),
			      get_number(rail, "port"),
			      joined(json_object_get(rail, "transports"))),
			 NULL);
		examine_roce(rail, ports);
	}
	freeifaddrs(addresses);
}

/* The fault may be the other host's, so it is no problem of this one. */
static void examine_links(void)
{
	json_t *link, *links = query_links();

	for_each_item(link, links)
		if (has_text(link, "state", "reconnecting"))
			diagnose(VERDICT_WARNING, "link",
				 text("the connection to %s is down",
				      get_text(link, "address")),
				 text("tagwire ping --mtu %s",
				      get_text(link, "address")));
}

void examine_network(void)
{
	const struct port *ports = all_ports();

	for (const struct port *port = ports; port; port = port->next)
		examine_port(port);
	if (!module_is_loaded())
		return;
	examine_rails(ports);
	examine_links();
}
