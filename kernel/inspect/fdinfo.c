// SPDX-License-Identifier: GPL-2.0-only
/* An endpoint's lines in /proc/PID/fdinfo. */
#include <linux/seq_file.h>

#include "inspect/inspect.h"
#include "inspect/summary.h"

void tgw_show_fdinfo(struct seq_file *out, struct file *file)
{
	struct tgw_endpoint *ep = tgw_file_endpoint(file);
	struct tgw_summary summary;

	if (!ep)
		return;
	tgw_summarize(ep, &summary);
	seq_printf(out, "tagwire-host:\t%016llx\n",
		   tgw_host_incarnation(ep->core.host));
	seq_printf(out, "tagwire-id:\t%llu\n", ep->core.id);
	seq_printf(out, "tagwire-peers:\t%u\n", summary.peers);
	seq_printf(out, "tagwire-posted:\t%u\n", summary.posted);
	seq_printf(out, "tagwire-unexpected:\t%u\n", summary.unexpected);
	seq_printf(out, "tagwire-unfinished:\t%u\n", summary.unfinished);
	seq_printf(out, "tagwire-memory:\t%llu\n", summary.memory);
}
