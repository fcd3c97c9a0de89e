// SPDX-License-Identifier: GPL-2.0-only
#include <linux/slab.h>
#include <net/sock.h>

#include "inspect/dump.h"
#include "inspect/stats.h"

const struct nla_policy tgw_endpoint_policy[TGW_A_ENDPOINT_LIMIT + 1] = {
	[TGW_A_ENDPOINT_ID] = { .type = NLA_U64 },
	[TGW_A_ENDPOINT_LIMIT] = { .type = NLA_U32 },
};

static int explain(struct netlink_ext_ack *extack, int err)
{
	if (err == -ENOENT)
		NL_SET_ERR_MSG(extack, "no such endpoint, or it is not yours");
	else if (err == -ENOMEM)
		NL_SET_ERR_MSG(extack, "no memory for the dump");
	else if (err == -EMSGSIZE)
		NL_SET_ERR_MSG(extack, "a message does not fit its buffer");
	else if (err == -EBUSY)
		NL_SET_ERR_MSG(extack,
			       "an endpoint is too busy, or has too many readers");
	else if (err == -EINTR)
		NL_SET_ERR_MSG(extack, "killed while the endpoint was busy");
	return err;
}

/*
 * Only this is sure to run as the sender, so it decides on privileges. The
 * family has checked the attributes against the policy.
 */
int tgw_netlink_dump_start(struct netlink_callback *cb)
{
	struct tgw_dump *dump = kzalloc(sizeof(*dump), GFP_KERNEL_ACCOUNT);
	const struct nlattr *id, *limit;

	if (!dump)
		return explain(cb->extack, -ENOMEM);
	id = nlmsg_find_attr(cb->nlh, GENL_HDRLEN, TGW_A_ENDPOINT_ID);
	limit = nlmsg_find_attr(cb->nlh, GENL_HDRLEN, TGW_A_ENDPOINT_LIMIT);
	dump->cb = cb;
	dump->sees_all_users = netlink_net_capable(cb->skb, CAP_NET_ADMIN);
	dump->privileged = netlink_capable(cb->skb, CAP_NET_ADMIN);
	dump->chosen = id;
	dump->id = id ? nla_get_u64(id) : 0;
	dump->limit = limit ? nla_get_u32(limit) : U32_MAX;
	cb->args[0] = (long)dump;
	return 0;
}

/* The socket's user counts, not whoever is made to write to it or read it. */
static bool may_see(const struct tgw_dump *dump, const struct tgw_core *core)
{
	const struct sock *socket = NETLINK_CB(dump->cb->skb).sk;

	return tgw_core_is_in(core, sock_net(socket)) &&
	       (dump->sees_all_users ||
		core->uid == from_kuid(&init_user_ns, socket->sk_uid));
}

/* Returns a reference, or NULL. */
static struct tgw_core *next_visible(struct tgw_dump *dump)
{
	unsigned long first = dump->id;
	struct tgw_core *core;

	for (; (core = tgw_core_next(&dump->id)); dump->id++) {
		if ((!dump->chosen || dump->id == first) && may_see(dump, core))
			return core;
		tgw_core_put(core);
		if (dump->chosen)
			break;
		cond_resched();
	}
	return NULL;
}

static void leave(struct tgw_dump *dump)
{
	if (dump->entered && dump->type->leave)
		dump->type->leave(dump);
	tgw_core_put(dump->core);
	dump->core = NULL;
	dump->entered = false;
	dump->id++;
	dump->finished = dump->chosen;
}

static int put_current(struct tgw_dump *dump)
{
	int err;

	if (!dump->entered) {
		memset(&dump->queue, 0, sizeof(dump->queue));
		err = dump->type->enter ? dump->type->enter(dump) : 0;
		if (err)
			return err;
		dump->entered = true;
	}
	return dump->type->put(dump);
}

/* A busy endpoint is passed over, so that it cannot hide the later ones. */
static int fill_part(struct tgw_dump *dump)
{
	int err;

	while (!dump->finished) {
		dump->core = dump->core ?: next_visible(dump);
		if (!dump->core)
			break;
		dump->found = true;
		err = put_current(dump);
		if (err && err != -EBUSY)
			return err;
		dump->outcome = err ?: dump->outcome;
		leave(dump);
		cond_resched();
	}
	dump->finished = true;
	if (dump->chosen && !dump->found)
		dump->outcome = -ENOENT;
	return 0;
}

int tgw_dump_run(struct sk_buff *skb, struct netlink_callback *cb,
		 const struct tgw_dump_type *type)
{
	struct tgw_dump *dump = (void *)cb->args[0];
	int err;

	dump->type = type;
	dump->skb = skb;
	err = fill_part(dump);
	if (skb->len && (!err || err == -EMSGSIZE))
		return skb->len;
	return explain(cb->extack, err ?: dump->outcome);
}

int tgw_netlink_dump_done(struct netlink_callback *cb)
{
	struct tgw_dump *dump = (void *)cb->args[0];

	if (dump->core)
		leave(dump);
	kfree(dump);
	return 0;
}

int tgw_dump_message(struct tgw_dump *dump,
		     int (*fill)(struct tgw_dump *dump, void *arg), void *arg)
{
	void *header;
	int err;

	header = tgw_netlink_dump_put(dump->skb, dump->cb, dump->type->command);
	if (!header)
		return -EMSGSIZE;
	err = fill(dump, arg);
	if (err)
		genlmsg_cancel(dump->skb, header);
	else
		genlmsg_end(dump->skb, header);
	return err;
}

int tgw_dump_locked(struct tgw_dump *dump, int (*put)(struct tgw_dump *dump))
{
	int err = tgw_core_lock_to_read(dump->core);

	if (err)
		return err;
	err = put(dump);
	tgw_core_unlock_after_reading(dump->core);
	return err;
}
