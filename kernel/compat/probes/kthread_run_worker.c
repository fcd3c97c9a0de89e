// SPDX-License-Identifier: GPL-2.0-only
#include <linux/kthread.h>

struct kthread_worker *probe(void)
{
	return kthread_run_worker(0, "probe");
}
