// SPDX-License-Identifier: GPL-2.0-only
/* TGW_CMD_HOST_GET and TGW_CMD_ENDPOINT_GET. Neither takes a core's lock. */
#include <linux/cgroup.h>
#include <linux/nsproxy.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <net/sock.h>

#include "inspect/dump.h"
#include "inspect/stats.h"
#include "inspect/summary.h"
#include "version.h"

#define CGROUP_PATH_SIZE 1024

static int put_stats(struct sk_buff *skb, int type, const struct tgw_sums *sums)
{
	struct tgw_statistic statistic;
	enum tgw_stat stat;

	for (stat = 0; stat < TGW_STATS; stat++) {
		if (!tgw_stat_names[stat])
			continue;
		strscpy_pad(statistic.name, tgw_stat_names[stat],
			    sizeof(statistic.name));
		statistic.value = sums->values[stat];
		if (nla_put(skb, type, sizeof(statistic), &statistic))
			return -EMSGSIZE;
	}
	return 0;
}

static int put_host(struct sk_buff *skb, struct genl_info *info)
{
	struct net *net = genl_info_net(info);
	struct tgw_sums sums;
	u32 endpoints = tgw_stats_of_net(net, &sums);
	void *header;

	header = genlmsg_put_reply(skb, info, &tgw_genl_family, 0,
				   TGW_CMD_HOST_GET);
	if (!header ||
	    nla_put_u64_64bit(skb, TGW_A_HOST_INCARNATION,
			      tgw_host_incarnation(tgw_host_of(net)),
			      TGW_A_HOST_PAD) ||
	    nla_put_string(skb, TGW_A_HOST_VERSION, TGW_VERSION) ||
	    nla_put_u32(skb, TGW_A_HOST_ENDPOINTS, endpoints) ||
	    put_stats(skb, TGW_A_HOST_STAT, &sums))
		return -EMSGSIZE;
	genlmsg_end(skb, header);
	return 0;
}

int tgw_netlink_host_get(struct sk_buff *request, struct genl_info *info)
{
	struct sk_buff *skb = genlmsg_new(GENLMSG_DEFAULT_SIZE, GFP_KERNEL);
	int err = skb ? put_host(skb, info) : -ENOMEM;

	if (err)
		nlmsg_free(skb);
	else
		err = genlmsg_reply(skb, info);
	if (err)
		GENL_SET_ERR_MSG(info, "no room for the reply");
	return err;
}

static int put_u64(struct sk_buff *skb, int type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, TGW_A_ENDPOINT_PAD);
}

#ifdef CONFIG_CGROUPS
static int put_cgroup_path(struct sk_buff *skb, struct cgroup *cgroup)
{
	char *path = kmalloc(CGROUP_PATH_SIZE, GFP_KERNEL);
	int length, err = 0;

	if (!path)
		return -ENOMEM;
	length = cgroup_path_ns(cgroup, path, CGROUP_PATH_SIZE,
				current->nsproxy->cgroup_ns);
	if (length > 0 && length < CGROUP_PATH_SIZE)
		err = nla_put_string(skb, TGW_A_ENDPOINT_CGROUP, path);
	kfree(path);
	return err;
}

static int put_cgroup(struct sk_buff *skb, struct task_struct *task)
{
	struct cgroup *cgroup;
	bool held;
	int err;

	rcu_read_lock();
	cgroup = task_dfl_cgroup(task);
	held = cgroup_tryget(cgroup);
	rcu_read_unlock();
	if (!held)
		return 0;
	err = put_u64(skb, TGW_A_ENDPOINT_CGROUP_ID, cgroup_id(cgroup)) ?:
		      put_cgroup_path(skb, cgroup);
	cgroup_put(cgroup);
	return err;
}
#else
static int put_cgroup(struct sk_buff *skb, struct task_struct *task)
{
	return 0;
}
#endif

static u32 process_flags(struct task_struct *leader)
{
	if (!atomic_read(&leader->signal->live))
		return TGW_ENDPOINT_GONE;
	if (task_is_stopped_or_traced(leader) || cgroup_task_frozen(leader) ||
	    READ_ONCE(leader->signal->flags) & SIGNAL_STOP_STOPPED ||
	    READ_ONCE(leader->__state) & TASK_FROZEN)
		return TGW_ENDPOINT_STOPPED;
	return 0;
}

/* Adds to *@flags. */
static int put_process(struct sk_buff *skb, struct pid *owner, u32 *flags)
{
	char comm[TASK_COMM_LEN];
	struct task_struct *leader;
	pid_t pid = pid_vnr(owner);
	int err;

	if (pid && nla_put_u32(skb, TGW_A_ENDPOINT_PID, pid))
		return -EMSGSIZE;
	leader = get_pid_task(owner, PIDTYPE_TGID);
	if (!leader) {
		*flags |= TGW_ENDPOINT_GONE;
		return 0;
	}
	*flags |= process_flags(leader);
	get_task_comm(comm, leader);
	err = nla_put_string(skb, TGW_A_ENDPOINT_COMM, comm) ?:
		      put_cgroup(skb, leader);
	put_task_struct(leader);
	return err;
}

static bool put_summary(struct sk_buff *skb, const struct tgw_summary *summary)
{
	return nla_put_u32(skb, TGW_A_ENDPOINT_FLAGS, summary->flags) ||
	       put_u64(skb, TGW_A_ENDPOINT_AGE, summary->age) ||
	       nla_put_u32(skb, TGW_A_ENDPOINT_PEERS, summary->peers) ||
	       nla_put_u32(skb, TGW_A_ENDPOINT_POSTED, summary->posted) ||
	       nla_put_u32(skb, TGW_A_ENDPOINT_UNEXPECTED,
			   summary->unexpected) ||
	       nla_put_u32(skb, TGW_A_ENDPOINT_UNFINISHED,
			   summary->unfinished) ||
	       nla_put_u32(skb, TGW_A_ENDPOINT_UNREAD, summary->unread) ||
	       nla_put_u32(skb, TGW_A_ENDPOINT_UNREAPED, summary->unreaped) ||
	       put_u64(skb, TGW_A_ENDPOINT_MEMORY, summary->memory) ||
	       put_u64(skb, TGW_A_ENDPOINT_HELD_MESSAGES,
		       summary->held.messages) ||
	       put_u64(skb, TGW_A_ENDPOINT_HELD_BYTES, summary->held.bytes) ||
	       put_u64(skb, TGW_A_ENDPOINT_BUDGET_MESSAGES,
		       summary->budget.messages) ||
	       put_u64(skb, TGW_A_ENDPOINT_BUDGET_BYTES, summary->budget.bytes);
}

static int fill_endpoint(struct tgw_dump *dump, void *unused)
{
	struct user_namespace *users = sk_user_ns(NETLINK_CB(dump->cb->skb).sk);
	struct tgw_endpoint *ep = tgw_endpoint_of(dump->core);
	kuid_t uid = make_kuid(&init_user_ns, ep->core.uid);
	struct sk_buff *skb = dump->skb;
	struct tgw_summary summary;
	struct tgw_sums sums;
	int err;

	tgw_summarize(ep, &summary);
	tgw_stats_of_endpoint(ep, &sums);
	err = put_process(skb, ep->core.owner, &summary.flags);
	if (err)
		return err;
	if (put_u64(skb, TGW_A_ENDPOINT_ID, ep->core.id) ||
	    put_u64(skb, TGW_A_ENDPOINT_HOST,
		    tgw_host_incarnation(ep->core.host)) ||
	    nla_put_u32(skb, TGW_A_ENDPOINT_UID,
			from_kuid_munged(users, uid)) ||
	    put_summary(skb, &summary))
		return -EMSGSIZE;
	return put_stats(skb, TGW_A_ENDPOINT_STAT, &sums);
}

static int put_endpoint(struct tgw_dump *dump)
{
	return tgw_dump_message(dump, fill_endpoint, NULL);
}

int tgw_netlink_endpoint_get(struct sk_buff *skb, struct netlink_callback *cb)
{
	static const struct tgw_dump_type type = {
		.command = TGW_CMD_ENDPOINT_GET,
		.put = put_endpoint,
	};

	return tgw_dump_run(skb, cb, &type);
}
