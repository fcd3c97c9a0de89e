/* SPDX-License-Identifier: MIT */
/* The options with which "queues" and "why" choose what they look at. */
#ifndef SUBJECT_H
#define SUBJECT_H

#include "dump.h"
#include "snapshot.h"

#define SUBJECT_OPTIONS                                                  \
	{ "from", no_argument, NULL, 'f' },                              \
		{ "pid", required_argument, NULL, 'p' },                 \
		{ "tags", required_argument, NULL, 't' }, CGROUP_OPTION, \
		LIMIT_OPTION

#define FROM_HELP                                                                             \
	"  -f, --from             read the dumps in FILE..., not this host; - is the input\n" \
	"  -p, --pid PID          only this process, as with an operand; may be repeated\n"
#define TAGS_HELP \
	"  -t, --tags LAYOUT      openmpi, mpich or raw (by each process's MPI library)\n"
#define SUBJECT_HELP FROM_HELP CGROUP_HELP TAGS_HELP LIMIT_HELP JSON_HELP

struct subject {
	struct selection selection;
	bool from_files;
	bool layout_given;
	enum tag_layout layout;
	uint32_t limit;
};

void parse_subject_option(struct subject *subject, int option);

/*
 * Reads the operands, loads the snapshot and marks the selected processes. A live
 * one has the queues of the others only if @all_queues.
 */
struct snapshot load_subject(struct subject *subject, int argc, char **argv,
			     bool all_queues);

/* Who it is, for JSON. */
json_t *process_json(const struct process *process);

#endif /* SUBJECT_H */
