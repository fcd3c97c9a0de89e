// SPDX-License-Identifier: GPL-2.0-only
/* The list of transports, and their workqueues. */
#include <linux/workqueue.h>

#include "transport/transport.h"

const struct tgw_transport *const tgw_transports[TGW_TRANSPORTS] = {
	[TGW_TRANSPORT_RC] = &tgw_rc_transport,
	[TGW_TRANSPORT_UD] = &tgw_ud_transport,
	[TGW_TRANSPORT_TCP] = &tgw_tcp_transport,
};

struct workqueue_struct *tgw_prompt_workqueue;
struct workqueue_struct *tgw_slow_workqueue;

int tgw_transports_init(void)
{
	tgw_prompt_workqueue = alloc_workqueue("tagwire_net", WQ_HIGHPRI, 0);
	if (!tgw_prompt_workqueue)
		return -ENOMEM;
	tgw_slow_workqueue = alloc_workqueue("tagwire_cm", WQ_UNBOUND, 0);
	if (!tgw_slow_workqueue) {
		destroy_workqueue(tgw_prompt_workqueue);
		return -ENOMEM;
	}
	return 0;
}

void tgw_transports_exit(void)
{
	/* Until its teardown, an id's handler may queue work, which a drain refuses. */
	flush_workqueue(tgw_slow_workqueue);
	destroy_workqueue(tgw_slow_workqueue);
	destroy_workqueue(tgw_prompt_workqueue);
}
