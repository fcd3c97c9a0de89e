/* SPDX-License-Identifier: MIT */
/* Counters whose names are OPERATION_PATH or OPERATION_bytes. */
#ifndef COUNTERS_H
#define COUNTERS_H

#include <stdbool.h>

/* Splits such a name, and returns false for any other. */
bool split_counter(const char *name, const char **operation, const char **path);

#endif /* COUNTERS_H */
