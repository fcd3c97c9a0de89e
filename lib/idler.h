/* SPDX-License-Identifier: MIT */
/* When a thread that keeps finding a queue empty gives up its CPU. */
#ifndef IDLER_H
#define IDLER_H

#include <stdbool.h>

/* In empty reads. A loop that reads until it is empty makes one in any case. */
#define IDLER_PERIOD_MIN 4

struct idler {
	unsigned int reads_left;
	unsigned int period;
	unsigned int yields;
	long switches;
};

void tgw_idler_init(struct idler *idler);
/* The thread is about to yield. Returns whether this has made a system call. */
bool tgw_idler_restart(struct idler *idler);

/* Whether its yields have been letting other threads run. */
static inline bool tgw_idler_is_crowded(const struct idler *idler)
{
	return idler->period == IDLER_PERIOD_MIN;
}

/* Counts a read, and returns whether to yield, which is done without any lock. */
static inline bool tgw_idler_note(struct idler *idler, bool had_news)
{
	if (had_news) {
		idler->reads_left = idler->period;
	} else if (__builtin_expect(!--idler->reads_left, 0)) {
		tgw_idler_restart(idler);
		return true;
	}
	return false;
}

#endif /* IDLER_H */
