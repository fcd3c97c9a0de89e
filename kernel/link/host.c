// SPDX-License-Identifier: GPL-2.0-only
/* A host for each network namespace, and the start and end of this layer. */
#include <linux/random.h>
#include <net/net_namespace.h>
#include <net/netns/generic.h>

#include "link/internal.h"

struct workqueue_struct *tgw_link_workqueue;

static unsigned int host_id;

static const struct tgw_upcalls proto_upcalls = {
	.frame = tgw_proto_link_frame,
	.lost = tgw_proto_link_lost,
	.source = tgw_proto_link_source,
};

u64 tgw_random_id(void)
{
	return get_random_u64() ?: 1;
}

struct tgw_host *tgw_host_of(struct net *net)
{
	return net_generic(net, host_id);
}

u64 tgw_host_incarnation(const struct tgw_host *host)
{
	return host->incarnation;
}

static int __net_init host_init(struct net *net)
{
	struct tgw_host *host = tgw_host_of(net);

	host->net = net;
	host->incarnation = tgw_random_id();
	host->upcalls = &proto_upcalls;
	return 0;
}

static struct pernet_operations host_ops = {
	.init = host_init,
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
	err = register_pernet_subsys(&host_ops);
	if (err)
		goto destroy_workqueue;
	err = tgw_rc_init();
	if (err)
		goto unregister_hosts;
	err = tgw_rails_init();
	if (err)
		goto exit_rc;
	err = tgw_rails_add_initial();
	if (err)
		goto exit_rails;
	return 0;

exit_rails:
	tgw_rails_exit();
exit_rc:
	tgw_rc_exit();
unregister_hosts:
	unregister_pernet_subsys(&host_ops);
destroy_workqueue:
	destroy_workqueue(tgw_link_workqueue);
	return err;
}

void tgw_link_exit(void)
{
	tgw_rails_exit();
	tgw_rc_exit();
	unregister_pernet_subsys(&host_ops);
	destroy_workqueue(tgw_link_workqueue);
}
