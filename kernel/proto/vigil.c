// SPDX-License-Identifier: GPL-2.0-only
#include "route.h"
#include "vigil.h"

/* Waiting is free, so a sleeper sees to only a few events that do not end its wait. */
#define TURNS_MAX 4

/* If the last frame was for somebody else, so may the next one be. */
static bool is_expecting(const struct tgw_core *core,
			 const struct tgw_link *link)
{
	return tgw_link_arrivals(link) == READ_ONCE(core->last_arrival);
}

static void begin(struct tgw_vigil *vigil, struct tgw_core *core, bool anyway)
{
	struct tgw_link *link;

	if (!tgw_route_can_poll(core) || tgw_core_shuns_visitors(core))
		return;
	spin_lock(&core->inbox_lock);
	link = core->recent_link;
	if (link && (anyway || is_expecting(core, link)) &&
	    tgw_link_attend(link))
		vigil->link = link;
	spin_unlock(&core->inbox_lock);
}

/* Above its cgroup's high mark, this thread would sleep with the link's mutex. */
static void poll_link(struct tgw_vigil *vigil, struct tgw_core *core)
{
	TGW_DEFINE_BATCH(batch);

	if (tgw_core_shuns_visitors(core)) {
		tgw_vigil_end(vigil);
		return;
	}
	tgw_link_poll(vigil->link, &batch);
	tgw_batch_run(&batch);
}

void tgw_vigil_poll(struct tgw_vigil *vigil, struct tgw_core *core)
{
	if (!vigil->link)
		begin(vigil, core, true);
	if (vigil->link)
		poll_link(vigil, core);
}

void tgw_vigil_settle(struct tgw_vigil *vigil, struct tgw_core *core)
{
	if (!vigil->link)
		begin(vigil, core, false);
	else if (vigil->turns == TURNS_MAX || !is_expecting(core, vigil->link))
		tgw_vigil_end(vigil);
}

void tgw_vigil_answer(struct tgw_vigil *vigil, struct tgw_core *core)
{
	poll_link(vigil, core);
	vigil->turns++;
	if (vigil->link)
		tgw_vigil_settle(vigil, core);
}

void tgw_vigil_end(struct tgw_vigil *vigil)
{
	if (vigil->link)
		tgw_link_leave(vigil->link);
	vigil->link = NULL;
}
