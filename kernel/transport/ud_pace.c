// SPDX-License-Identifier: GPL-2.0-only
/* Round trips and the congestion window, in the manner of TCP Reno. */
#include <linux/minmax.h>
#include <linux/time64.h>

#include "transport/ud_flow.h"

#define FIRST_TIMEOUT (100 * USEC_PER_MSEC)
/* A receiver acknowledges from a worker, which may have to wait for a CPU. */
#define MIN_TIMEOUT (5 * USEC_PER_MSEC)
/* Short enough to notice the end of an outage well before the link gives up. */
#define MAX_BACKOFF (400 * USEC_PER_MSEC)
#define MAX_RTT (10 * USEC_PER_SEC)

#define FIRST_WINDOW 16
#define MIN_WINDOW 4U
/* The first ones are common, as nothing else acknowledges a dialogue's end. */
#define TIMEOUTS_TO_RESTART 4
#define FIRST_REORDERING 3

void tgw_ud_pace_init(struct tgw_ud_pace *pace)
{
	*pace = (struct tgw_ud_pace){ .window = FIRST_WINDOW,
				      .threshold = TGW_UD_WINDOW,
				      .reordering = FIRST_REORDERING };
}

void tgw_ud_pace_sample(struct tgw_ud_pace *pace, u32 rtt)
{
	rtt = clamp_t(u32, rtt, 1, MAX_RTT);
	if (!pace->rtt) {
		pace->deviation = rtt / 2;
	} else {
		pace->deviation =
			(3 * pace->deviation + abs((s32)(rtt - pace->rtt))) / 4;
		rtt = (7 * pace->rtt + rtt) / 8;
	}
	WRITE_ONCE(pace->rtt, rtt);
}

u32 tgw_ud_pace_timeout(const struct tgw_ud_pace *pace)
{
	u64 base = pace->rtt ? pace->rtt + max_t(u32, 4 * pace->deviation,
						 MIN_TIMEOUT) :
			       FIRST_TIMEOUT;

	return min(base << min(pace->timeouts, 8U),
		   max_t(u64, base, MAX_BACKOFF));
}

/* A datagram that was overtaken is lost once it is this old. */
u32 tgw_ud_pace_loss_delay(const struct tgw_ud_pace *pace)
{
	return pace->rtt ? pace->rtt + max(pace->rtt / 4, 2 * pace->deviation) :
			   FIRST_TIMEOUT;
}

void tgw_ud_pace_delivered(struct tgw_ud_pace *pace)
{
	pace->timeouts = 0;
	if (pace->window < pace->threshold || ++pace->growth >= pace->window) {
		pace->growth = 0;
		pace->window = min_t(u32, pace->window + 1, TGW_UD_WINDOW);
	}
}

/* All that was in flight, up to the serial @latest, counts as one loss. */
void tgw_ud_pace_lost(struct tgw_ud_pace *pace, u32 serial, u32 latest)
{
	/* A difference, since a mark from long ago could seem to lie ahead. */
	if (latest - serial >= latest - pace->recovery)
		return;
	pace->recovery = latest;
	pace->window = max(pace->window / 2, MIN_WINDOW);
	pace->threshold = pace->window;
}

/* A segment that was taken for lost had only been overtaken. */
void tgw_ud_pace_reordered(struct tgw_ud_pace *pace)
{
	pace->reordering = min_t(u32, pace->reordering + 1, TGW_UD_WINDOW / 4);
}

void tgw_ud_pace_timed_out(struct tgw_ud_pace *pace)
{
	if (++pace->timeouts == TIMEOUTS_TO_RESTART)
		pace->window = MIN_WINDOW;
}
