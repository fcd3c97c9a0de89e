// SPDX-License-Identifier: MIT
/* Print the rate of this machine's time-stamp counter, which guests inherit. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

#define TRIES 16
#define SPAN_US 20000

struct sample {
	unsigned long long ticks;
	double ms;
};

/* The tightest of a few tries is one that was not preempted. */
static struct sample sample(void)
{
	unsigned long long before, gap, least = ~0ULL;
	struct sample best = {};
	struct timespec now;

	for (int i = 0; i < TRIES; i++) {
		before = __rdtsc();
		clock_gettime(CLOCK_MONOTONIC, &now);
		gap = __rdtsc() - before;
		if (gap >= least)
			continue;
		least = gap;
		best.ticks = before + gap / 2;
		best.ms = now.tv_sec * 1e3 + now.tv_nsec / 1e6;
	}
	return best;
}

int main(void)
{
	struct sample start = sample(), end;

	usleep(SPAN_US);
	end = sample();
	printf("%.0f\n", (end.ticks - start.ticks) / (end.ms - start.ms));
	return 0;
}
