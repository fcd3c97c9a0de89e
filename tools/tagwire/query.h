/* SPDX-License-Identifier: MIT */
/*
 * What the module knows, as the JSON that Documentation/troubleshooting.rst
 * describes. The caller owns each result. All exit on a failure.
 */
#ifndef QUERY_H
#define QUERY_H

#include "entry.h"
#include "netlink.h"

extern const struct schema link_schema;

json_t *query_host(void);
json_t *query_rails(void);
json_t *query_links(void);

/* With each one's user and state. */
json_t *query_endpoints(void);
/* Adds its "peers", and returns the oldest @limit of each queue, or all for 0. */
struct entry_list query_queues(json_t *endpoint, uint32_t limit);

/* Finds the endpoint with @id, in an array that rises by id. */
json_t *find_endpoint(const json_t *endpoints, uint64_t id);

#endif /* QUERY_H */
