// SPDX-License-Identifier: MIT
/* Where our component for Open MPI is, and which Open MPI can load it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "run_env.h"
#include "text.h"

#define COMPONENT "mca_pml_tagwire.so"
#define COMPONENT_PATH "OMPI_MCA_mca_base_component_path"
/* Open MPI's names for the directories that it searches by default. */
#define DEFAULT_PATH "SYSTEM_DEFAULT:USER_DEFAULT"

static bool has_component(const char *directory)
{
	return !access(text("%s/" COMPONENT, directory), R_OK);
}

/* Beside the command, as in a build tree, or else where it installs. */
static const char *component_directory(const char *self)
{
	const char *beside = text("%.*s/../lib/tagwire",
				  (int)(strrchr(self, '/') - self), self);

	return has_component(beside) ? beside : COMPONENT_DIR;
}

static bool parent_has_loaded(const char *library)
{
	FILE *maps = fopen(text("/proc/%d/maps", getppid()), "re");
	bool found = false;
	char *line = NULL;
	size_t size = 0;

	if (!maps)
		return false;
	while (!found && getline(&line, &size, maps) > 0) {
		const char *file = strchr(line, '/');

		found = file && !strncmp(file, library, strlen(library));
	}
	free(line);
	fclose(maps);
	return found;
}

/* A program that spawns without mpirun starts one, but is not its rank. */
static bool parent_serves_a_singleton(void)
{
	FILE *words = fopen(text("/proc/%d/cmdline", getppid()), "re");
	bool found = false;
	char *word = NULL;
	size_t size = 0;

	if (!words)
		return false;
	while (!found && getdelim(&word, &size, '\0', words) > 0)
		found = !strcmp(word, "--singleton-died-pipe");
	free(word);
	fclose(words);
	return found;
}

/*
 * It has Open MPI's structures compiled in, which differ between series and with
 * the options of a build. So the version alone would not do.
 */
bool component_suits_launcher(const char *self)
{
	return COMPONENT_LAUNCHER[0] && is_open_mpi_rank() &&
	       has_component(component_directory(self)) &&
	       parent_has_loaded(COMPONENT_LAUNCHER) &&
	       !parent_serves_a_singleton();
}

void offer_component(const char *self)
{
	const char *theirs = env_get(COMPONENT_PATH) ?: DEFAULT_PATH;
	const char *ours = component_directory(self);
	const char *first = text("%s:", ours);

	if (!has_component(ours))
		run_fail("%s is not in %s: %s", COMPONENT, ours,
			 "install libopenmpi-dev and repeat 'make install', or unset OMPI_MCA_pml");
	if (strncmp(theirs, first, strlen(first)))
		env_set(COMPONENT_PATH, "%s%s", first, theirs);
}
