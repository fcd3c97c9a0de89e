/* SPDX-License-Identifier: MIT */
/* When a thread that keeps finding a queue empty gives up its CPU. */
#ifndef IDLER_H
#define IDLER_H

#include <stdbool.h>

struct idler {
	unsigned int reads_left;
	unsigned int period;
	unsigned int yields;
	long switches;
};

void idler_init(struct idler *idler);
/* The reads have run out. */
void idler_restart(struct idler *idler);

/* Counts a read, and returns whether to yield, which is done without any lock. */
static inline bool idler_note(struct idler *idler, bool had_news)
{
	if (had_news) {
		idler->reads_left = idler->period;
	} else if (__builtin_expect(!--idler->reads_left, 0)) {
		idler_restart(idler);
		return true;
	}
	return false;
}

#endif /* IDLER_H */
