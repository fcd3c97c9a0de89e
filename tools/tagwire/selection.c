// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "selection.h"
#include "text.h"

#define CGROUP_MOUNT "/sys/fs/cgroup/"

void select_pid(struct selection *selection, const char *word)
{
	size_t count = selection->pid_count++;

	selection->pids = reallocate(selection->pids, count + 1,
				     sizeof(*selection->pids));
	selection->pids[count] = (struct chosen_pid){
		.pid = number_argument("a pid", word, 1, INT32_MAX),
	};
}

void select_pids(struct selection *selection, int argc, char **argv)
{
	while (optind < argc)
		select_pid(selection, argv[optind++]);
}

bool selects_all(const struct selection *selection)
{
	return !selection->cgroup && !selection->pid_count;
}

static const char *with_final_slash(const char *path)
{
	return *path && path[strlen(path) - 1] == '/' ? path :
							text("%s/", path);
}

static bool is_within(const char *cgroup, const char *wanted)
{
	const char *path = with_final_slash(cgroup);

	wanted = with_final_slash(harmless(wanted));
	if (!strncmp(wanted, CGROUP_MOUNT, strlen(CGROUP_MOUNT)))
		wanted += strlen(CGROUP_MOUNT) - 1;
	if (*wanted == '/')
		return !strncmp(path, wanted, strlen(wanted));
	return strstr(path, text("/%s", wanted));
}

bool selects(struct selection *selection, uint64_t pid, const char *cgroup)
{
	bool chosen = !selection->pid_count;

	if (selection->cgroup && !is_within(cgroup, selection->cgroup))
		return false;
	selection->seen = true;
	for (size_t i = 0; i < selection->pid_count; i++) {
		if (selection->pids[i].pid == pid) {
			selection->pids[i].seen = true;
			chosen = true;
		}
	}
	return chosen;
}

void expect_selected(const struct selection *selection)
{
	const char *whose = geteuid() ? " that you may see" : "";

	if (selection->cgroup && !selection->seen)
		fail("no process in the cgroup \"%s\" has an endpoint%s",
		     selection->cgroup, whose);
	for (size_t i = 0; i < selection->pid_count; i++)
		if (!selection->pids[i].seen)
			fail("pid %" PRIu64 " has no endpoint%s%s",
			     selection->pids[i].pid,
			     selection->cgroup ? " in that cgroup" : "", whose);
}

json_t *keep_selected(struct selection *selection, json_t *endpoints)
{
	json_t *endpoint, *selected = json_array();

	for_each_item(endpoint, endpoints)
		if (selects(selection, get_number(endpoint, "pid"),
			    get_text(endpoint, "cgroup")))
			json_array_append(selected, endpoint);
	json_decref(endpoints);
	return selected;
}
