// SPDX-License-Identifier: GPL-2.0-only
/* A host for each network namespace, and the start and end of this layer. */
#include <linux/moduleparam.h>
#include <linux/random.h>
#include <linux/wait_bit.h>
#include <net/net_namespace.h>
#include <net/netns/generic.h>

#include "link/internal.h"

struct workqueue_struct *tgw_link_workqueue;

static unsigned int host_id;

static bool share_rails;
module_param(share_rails, bool, 0644);
MODULE_PARM_DESC(
	share_rails,
	"Network namespaces with no rail use those of the initial one (N)");

static const struct tgw_upcalls proto_upcalls = {
	.frame = tgw_proto_link_frame,
	.lost = tgw_proto_link_lost,
	.source = tgw_proto_link_source,
};

u64 tgw_random_id(void)
{
	return get_random_u64() ?: 1;
}

struct tgw_host *tgw_own_host(struct net *net)
{
	return net_generic(net, host_id);
}

/* Prefers the oldest rail that works, and stops there. */
static int take_locator(const struct tgw_rail *rail, void *arg)
{
	struct tgw_locator *locator = arg;
	u8 hint = tgw_rail_hint(rail);

	if (hint || !locator->port) {
		*locator = rail->config.locator;
		locator->hint = hint;
	}
	return hint;
}

void tgw_host_locator(struct tgw_host *host, struct tgw_locator *locator)
{
	memset(locator, 0, sizeof(*locator));
	tgw_rails_visit(host, take_locator, locator);
}

struct tgw_host *tgw_host_of(struct net *net)
{
	struct tgw_host *own = tgw_own_host(net);
	struct tgw_locator locator;

	if (!READ_ONCE(share_rails))
		return own;
	tgw_host_locator(own, &locator);
	return locator.port ? own : tgw_own_host(&init_net);
}

struct net *tgw_host_net(const struct tgw_host *host)
{
	return host->net;
}

u64 tgw_host_incarnation(const struct tgw_host *host)
{
	return host->incarnation;
}

static int __net_init host_init(struct net *net)
{
	struct tgw_host *host = tgw_own_host(net);

	host->net = net;
	host->incarnation = tgw_random_id();
	host->upcalls = &proto_upcalls;
	host->transports = tgw_transports;
	return 0;
}

/* The last rail's removal loses every link. */
void tgw_host_end(struct tgw_host *host)
{
	tgw_rails_delete(host);
	/* Pairs with the decrement in link_finish(). */
	wait_var_event(&host->links, !atomic_read_acquire(&host->links));
	tgw_host_set_key(host, NULL, 0);
}

/* Ahead of the interfaces, so that other hosts hear of it. */
static void __net_exit host_exit(struct net *net)
{
	tgw_host_end(tgw_own_host(net));
}

static struct pernet_operations host_ops = {
	.init = host_init,
	.pre_exit = host_exit,
	.id = &host_id,
	.size = sizeof(struct tgw_host),
};

int tgw_link_init(void)
{
	int err;

	/* Hosts that boot alike must not draw the same incarnation. */
	err = wait_for_random_bytes();
	if (err)
		return err;
	/* It stands in for an interrupt handler, ahead of busy processes. */
	tgw_link_workqueue = alloc_workqueue("tagwire_link", WQ_HIGHPRI, 0);
	if (!tgw_link_workqueue)
		return -ENOMEM;
	err = tgw_transports_init();
	if (err)
		goto destroy_workqueue;
	err = register_pernet_subsys(&host_ops);
	if (err)
		goto exit_transports;
	err = tgw_rails_init();
	if (err)
		goto unregister_hosts;
	err = tgw_rails_add_initial();
	if (err)
		goto exit_rails;
	return 0;

exit_rails:
	tgw_rails_exit();
unregister_hosts:
	unregister_pernet_subsys(&host_ops);
exit_transports:
	tgw_transports_exit();
destroy_workqueue:
	destroy_workqueue(tgw_link_workqueue);
	return err;
}

void tgw_link_exit(void)
{
	tgw_rails_exit();
	unregister_pernet_subsys(&host_ops);
	tgw_transports_exit();
	destroy_workqueue(tgw_link_workqueue);
}
