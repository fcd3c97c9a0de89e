/* SPDX-License-Identifier: MIT */
/* Prometheus's text format. */
#ifndef PROMETHEUS_H
#define PROMETHEUS_H

#include "output.h"

/* These take what query_host(), query_links() and query_endpoints() give. */
void print_host_metrics(const json_t *host, const json_t *links);
void print_endpoint_metrics(const json_t *endpoints);

#endif /* PROMETHEUS_H */
