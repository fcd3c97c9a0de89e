/* SPDX-License-Identifier: MIT */
/* Rails, and the link between the rig's two guests, as an administrator sees them. */
#ifndef SUPPORT_LINK_H
#define SUPPORT_LINK_H

#include "side.h"

#define LINK_DEBUGFS "/sys/kernel/debug/tagwire/"

/* For shell(). */
#define NETDEV "$TAGWIRE_VM_NETDEV"
#define RIG_TRANSPORT "$TAGWIRE_VM_TRANSPORT"
#define ADD_RAIL "tagwire rail add " NETDEV " --transport " RIG_TRANSPORT
#define DEL_RAIL "tagwire rail del " NETDEV
#define ADD_DEVICE \
	"rdma link add ${TAGWIRE_VM_DRIVER}0 type $TAGWIRE_VM_DRIVER netdev " NETDEV
#define DEL_DEVICE "rdma link delete ${TAGWIRE_VM_DRIVER}0"
#define VLAN NETDEV ".7"
#define VLAN_TYPE "type vlan id 7"

/* The command must succeed. */
__attribute__((format(printf, 1, 2))) void shell(const char *format, ...);
void set_parameter(const char *name, const char *value);
/* A file in LINK_DEBUGFS. */
void set_switch(const char *name, const char *value);

/* "rc", "ud" or "tcp", as tools/vm/run --rail chose. */
const char *rig_transport(void);
bool rig_has(const char *driver);
/* As in "host1", and the last number of its addresses. */
int host_number(const struct side *self);
/* Gives the rig's rail these transports and options instead. */
void replace_rail(const char *transports_and_options);
/* Gives the VLAN interface, which must exist, its address. */
void raise_vlan(const struct side *self);

/* A socket that gets what arrives on the rig's interface, from the IP header on. */
int open_capture(uint16_t protocol);
/* Makes @address name the IPv4 address @ip instead. */
void redirect(struct tgw_address *address, const char *ip);

/* The debugfs file, valid until the thread's next call. */
const char *read_links(void);
/* Whether a link's line has these words. */
bool link_has(const char *words);
bool link_is_up_on(const char *transport);
/* Of this host's one link. */
uint64_t link_counter(const char *name);
void require_one_link(void);
/* Summed over this host's rails that have the transport up. */
uint64_t rail_counter(const char *transport, const char *name);
/* As tagwire counts it, and as rdma or ss does. On ud that is one queue pair. */
void require_one_connection(void);

/* Breaks the connection, and waits for the next. */
void sever_link(void);
/* Both sides: leaves neither with a link, by making a reconnect fail. */
void drop_link(struct side *self);
/* Both sides: new endpoints both speak first, get one link, and close. */
void send_at_once(struct side *self, uint64_t tag);
/* Both sides: new endpoints can talk, in every way. */
void require_recovery(struct side *self);
void require_local_traffic(void);
/* What waited for the wire-up fails, and so does what comes later. */
void require_purge(struct side *self, int status);

#endif /* SUPPORT_LINK_H */
