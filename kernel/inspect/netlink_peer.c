// SPDX-License-Identifier: GPL-2.0-only
/* TGW_CMD_PEER_GET. One hold of the core's lock fills at most one part. */
#include "inspect/dump.h"
#include "proto/route.h"
#include "proto/send.h"

static int put_u64(struct sk_buff *skb, int type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, TGW_A_PEER_PAD);
}

static bool is_held_back(const struct tgw_peer *peer)
{
	return !list_empty(&peer->parting) ||
	       tgw_send_stall(peer, &peer->backlog) == TGW_WAIT_CREDIT;
}

static u32 flags_of(const struct tgw_peer *peer)
{
	bool local = tgw_route_is_local(peer->core, &peer->address);
	bool throttled = !list_empty(&peer->credit.throttled);

	return (local ? TGW_PAIR_LOCAL : 0) |
	       (is_held_back(peer) ? TGW_PAIR_HELD_BACK : 0) |
	       (peer->credit.dry ? TGW_PAIR_DRY : 0) |
	       (throttled ? TGW_PAIR_THROTTLED : 0) |
	       (peer->lane_in ? TGW_PAIR_LANE_IN : 0) |
	       (peer->lane_out ? TGW_PAIR_LANE_OUT : 0);
}

static bool put_identity(struct sk_buff *skb, const struct tgw_peer *peer)
{
	const struct tgw_wire_address *address = &peer->address;
	pid_t pid = pid_vnr(peer->process);

	if (address->port &&
	    (nla_put_in6_addr(skb, TGW_A_PEER_ADDRESS, &address->ip) ||
	     nla_put_u16(skb, TGW_A_PEER_PORT, ntohs(address->port))))
		return true;
	return put_u64(skb, TGW_A_PEER_ENDPOINT, peer->core->id) ||
	       nla_put_u32(skb, TGW_A_PEER_NUMBER, peer->number) ||
	       put_u64(skb, TGW_A_PEER_HOST,
		       le64_to_cpu(address->name.incarnation)) ||
	       put_u64(skb, TGW_A_PEER_ID, le64_to_cpu(address->name.id)) ||
	       (pid && nla_put_u32(skb, TGW_A_PEER_PID, pid));
}

static bool put_credit(struct sk_buff *skb, const struct tgw_credit *credit)
{
	s32 messages = credit->allowed.messages - credit->sent.messages;
	s32 bytes = credit->allowed.bytes - credit->sent.bytes;

	return nla_put_u32(skb, TGW_A_PEER_CREDIT_MESSAGES, max(messages, 0)) ||
	       nla_put_u32(skb, TGW_A_PEER_CREDIT_BYTES, max(bytes, 0)) ||
	       put_u64(skb, TGW_A_PEER_HELD_MESSAGES, credit->held.messages) ||
	       put_u64(skb, TGW_A_PEER_HELD_BYTES, credit->held.bytes);
}

static int fill_peer(struct tgw_dump *dump, void *arg)
{
	const struct tgw_peer *peer = arg;
	struct sk_buff *skb = dump->skb;

	if (put_identity(skb, peer) ||
	    nla_put_u32(skb, TGW_A_PEER_STATE, peer->state) ||
	    nla_put_u32(skb, TGW_A_PEER_ERROR,
			-(peer->error ?: peer->send_error)) ||
	    nla_put_u32(skb, TGW_A_PEER_FLAGS, flags_of(peer)) ||
	    put_credit(skb, &peer->credit))
		return -EMSGSIZE;
	return 0;
}

static int put_peers_locked(struct tgw_dump *dump)
{
	struct tgw_peer *peer;
	int err;

	xa_for_each_start(&dump->core->peers, dump->peer, peer, dump->peer) {
		err = tgw_dump_message(dump, fill_peer, peer);
		if (err)
			return err;
	}
	return 0;
}

static int put_peers(struct tgw_dump *dump)
{
	return tgw_dump_locked(dump, put_peers_locked);
}

int tgw_netlink_peer_get(struct sk_buff *skb, struct netlink_callback *cb)
{
	static const struct tgw_dump_type type = {
		.command = TGW_CMD_PEER_GET,
		.put = put_peers,
	};

	return tgw_dump_run(skb, cb, &type);
}
