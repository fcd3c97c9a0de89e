// SPDX-License-Identifier: MIT
/*
 * A waiter reads an empty queue in a loop, while the process or the kernel thread
 * that it waits for may need this CPU. So such reads yield: soon if that
 * has been giving the CPU away, and otherwise too rarely to cost any latency.
 */
#include <sys/resource.h>

#include "idler.h"

#define PERIOD_MAX 1024
#define PERIOD_GROWTH 4
#define YIELDS_PER_REVIEW 8

/* How often the thread has lost its CPU while it could still run. */
static long count_switches(void)
{
	struct rusage usage = {};

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nivcsw;
}

void tgw_idler_init(struct idler *idler)
{
	*idler = (struct idler){
		.reads_left = PERIOD_MAX,
		.period = PERIOD_MAX,
		.switches = count_switches(),
	};
}

static void review(struct idler *idler)
{
	long switches = count_switches();

	/* The scheduler may turn a yield down even though others wait. */
	if (switches - idler->switches >= YIELDS_PER_REVIEW / 4)
		idler->period = IDLER_PERIOD_MIN;
	else if (idler->period < PERIOD_MAX)
		idler->period *= PERIOD_GROWTH;
	idler->switches = switches;
}

bool tgw_idler_restart(struct idler *idler)
{
	bool due = ++idler->yields % YIELDS_PER_REVIEW == 0;

	if (due)
		review(idler);
	idler->reads_left = idler->period;
	return due;
}
