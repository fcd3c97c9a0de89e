/* SPDX-License-Identifier: MIT */
/* Counters whose names are OPERATION_PATH or OPERATION_bytes. */
#ifndef COUNTERS_H
#define COUNTERS_H

#include "output.h"

/* Splits such a name, and returns false for any other. */
bool split_counter(const char *name, const char **operation, const char **path);

/* The next two take what query_host(), query_links() and query_endpoints() give. */
void print_host_metrics(const json_t *host, const json_t *links);
void print_endpoint_metrics(const json_t *endpoints);

#endif /* COUNTERS_H */
