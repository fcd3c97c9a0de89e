// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "process.h"
#include "tags.h"
#include "text.h"

static const char *const states[] = {
	[PROCESS_RUNNING] = "running",	 [PROCESS_WAITING] = "waiting",
	[PROCESS_SLEEPING] = "sleeping", [PROCESS_BLOCKED] = "blocked",
	[PROCESS_STOPPED] = "stopped",	 [PROCESS_TRACED] = "traced",
	[PROCESS_FROZEN] = "frozen",	 [PROCESS_GONE] = "gone",
	[PROCESS_UNKNOWN] = "unknown",
};

const struct words process_state_words = WORDS(states);

/* What follows @needle in the first record of a /proc file that has it, or NULL. */
static const char *search(const json_t *endpoint, const char *name,
			  int delimiter, const char *needle, bool anchored)
{
	FILE *file = fopen(text("/proc/%" PRIu64 "/%s",
				get_number(endpoint, "pid"), name),
			   "re");
	const char *rest = NULL;
	char *record = NULL;
	size_t size = 0;

	if (!file)
		return NULL;
	while (!rest && getdelim(&record, &size, delimiter, file) > 0) {
		const char *found = strstr(record, needle);

		if (found && (!anchored || found == record))
			rest = text("%s", found + strlen(needle));
	}
	free(record);
	fclose(file);
	return rest;
}

static enum process_state state_of(const json_t *endpoint)
{
	const char *state =
		search(endpoint, "status", '\n', "State:\t", true) ?: "?";

	if (has_word(endpoint, "flags", "gone"))
		return PROCESS_GONE;
	if (*state == 't')
		return PROCESS_TRACED;
	if (*state == 'T')
		return PROCESS_STOPPED;
	if (has_word(endpoint, "flags", "stopped"))
		return strchr("SD", *state) ? PROCESS_FROZEN : PROCESS_STOPPED;
	if (*state == 'S')
		return has_word(endpoint, "flags", "armed") ? PROCESS_WAITING :
							      PROCESS_SLEEPING;
	if (*state == 'D')
		return PROCESS_BLOCKED;
	return *state == 'R' ? PROCESS_RUNNING : PROCESS_UNKNOWN;
}

/* A lookup may go to a directory server, and neighbours share their user. */
static const char *user_name(uid_t uid)
{
	static char name[256];
	static uid_t known;

	if (!name[0] || uid != known) {
		const struct passwd *user = getpwuid(uid);

		snprintf(name, sizeof(name), "%s",
			 user ? user->pw_name : text("%u", uid));
		known = uid;
	}
	return name;
}

void add_process_state(json_t *endpoint)
{
	set_text(endpoint, "user", user_name(get_number(endpoint, "uid")));
	set_word(endpoint, "state", &process_state_words, state_of(endpoint));
}

/* By the library, as a program that is not MPI's can also have a launcher. */
static enum tag_layout layout_of(const json_t *endpoint)
{
	static const struct {
		const char *file;
		enum tag_layout layout;
	} libraries[] = {
		{ "/libmpi.so.40", TAGS_OPEN_MPI },
		{ "/libmpi.so.12", TAGS_MPICH },
		{ "/libmpich.so.12", TAGS_MPICH },
	};

	for (size_t i = 0; i < COUNT_OF(libraries); i++)
		if (search(endpoint, "maps", '\n', libraries[i].file, false))
			return libraries[i].layout;
	return TAGS_RAW;
}

void add_process_mpi(json_t *endpoint)
{
	/* Under mpirun in a batch job, the last one is not the rank's own. */
	static const char *const variables[] = {
		"OMPI_COMM_WORLD_RANK=",
		"PMI_RANK=",
		"PMIX_RANK=",
		"SLURM_PROCID=",
	};
	enum tag_layout layout = layout_of(endpoint);
	const char *rank = NULL;

	if (layout == TAGS_RAW)
		return;
	set_word(endpoint, "mpi", &layout_words, layout);
	for (size_t i = 0; !rank && i < COUNT_OF(variables); i++)
		rank = search(endpoint, "environ", '\0', variables[i], true);
	if (rank && isdigit((unsigned char)*rank) &&
	    strtoull(rank, NULL, 10) <= INT32_MAX)
		set_number(endpoint, "rank", strtoull(rank, NULL, 10));
}
