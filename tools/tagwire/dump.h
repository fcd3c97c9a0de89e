/* SPDX-License-Identifier: MIT */
/* The state of this host, in the format of "tagwire dump". */
#ifndef DUMP_H
#define DUMP_H

#include "entry.h"
#include "selection.h"

#define DUMP_FORMAT "tagwire-dump"
/* Rises only if an older reader would get it wrong. New keys do not count. */
#define DUMP_VERSION 1

#define DEFAULT_LIMIT 1000
#define LIMIT_OPTION                                  \
	{                                             \
		"limit", required_argument, NULL, 'l' \
	}
#define LIMIT_HELP \
	"  -l, --limit N          take the oldest N of each queue; 0 for all (1000)\n"

struct dump {
	json_t *json;
	/* One for each endpoint. NULL if @json has them, as when it was a file. */
	struct entry_list *entries;
};

/* Has every endpoint's summary if @with_others, but only the queues of @detailed. */
struct dump take_dump(struct selection *detailed, bool with_others,
		      uint32_t limit);

#endif /* DUMP_H */
