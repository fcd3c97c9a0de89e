/* SPDX-License-Identifier: MIT */
#ifndef PERF_MATCH_H
#define PERF_MATCH_H

#include "perf_options.h"

/* Runs the match test and prints its table. */
void perf_match(const struct perf_options *options);

#endif /* PERF_MATCH_H */
