/* SPDX-License-Identifier: MIT */
/* Which processes a command is about. */
#ifndef SELECTION_H
#define SELECTION_H

#include "output.h"

#define CGROUP_OPTION                                  \
	{                                              \
		"cgroup", required_argument, NULL, 'g' \
	}
#define CGROUP_HELP                                                                          \
	"  -g, --cgroup CGROUP    only this batch job: a cgroup's path, or one part of it\n" \
	"                         such as job_1234, with all that is below it\n"

struct chosen_pid {
	uint64_t pid;
	bool seen;
};

/* Empty, it has them all. */
struct selection {
	const char *cgroup;
	size_t pid_count;
	struct chosen_pid *pids;
	bool seen;
};

void select_pid(struct selection *selection, const char *word);
/* The operands that next_option() has left. */
void select_pids(struct selection *selection, int argc, char **argv);
bool selects_all(const struct selection *selection);

bool selects(struct selection *selection, uint64_t pid, const char *cgroup);
/* Exits if a pid or the cgroup was in no call of selects(). */
void expect_selected(const struct selection *selection);
/* Takes over an array of endpoints, and returns the selected ones. */
json_t *keep_selected(struct selection *selection, json_t *endpoints);

#endif /* SELECTION_H */
