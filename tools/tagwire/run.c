// SPDX-License-Identifier: MIT
/*
 * "tagwire run": starts an MPI job, or one rank of it, on tagwire.
 *
 * It finds the provider as a file and does not link with libfabric: the one
 * that matters is the MPI library's, which need not be the system's.
 */
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tagwire.h>
#include <unistd.h>

#include "cli.h"
#include "provider.h"
#include "run.h"
#include "run_env.h"

/* As a shell has them. */
#define CANNOT_RUN 126
#define NOT_FOUND 127

static const char usage[] =
	"usage: tagwire run -- LAUNCHER ARGUMENT...   tagwire run -- mpirun -np 4 ./app\n"
	"       LAUNCHER tagwire run -- PROGRAM...    srun tagwire run -- ./app\n"
	"\n"
	"Runs a command with the settings that make Open MPI and MPICH use tagwire and\n"
	"nothing else, and with a TAGWIRE_JOB_KEY for this job unless one is set. Ranks\n"
	"of Open MPI 4.1 get tagwire's own component where it suits them, and all others\n"
	"the libfabric provider. Fails if the module or the provider is missing, or if a\n"
	"setting of yours selects another transport.\n";

/*
 * Open MPI hands its ranks on other hosts only the variables named OMPI_*, and
 * its list of further ones cannot be used together with "mpirun -x". So these
 * travel under a second name, and every rank is started through this command,
 * which restores them and checks that rank's own host and final settings.
 */
static const struct carried {
	const char *name;
	const char *alias;
} carried[] = { { "TAGWIRE_JOB_KEY", "OMPI_TAGWIRE_JOB_KEY" },
		{ PROVIDER_PATH, "OMPI_TAGWIRE_PROVIDER_PATH" },
		{} };

/* What Open MPI 4 and Open MPI 5 put in front of each rank's command. */
static const char *const agents[] = {
	"OMPI_MCA_orte_fork_agent",
	"PRTE_MCA_odls_base_exec_agent",
	NULL,
};

static void restore_carried(void)
{
	for (const struct carried *c = carried; c->name; c++) {
		const char *value = env_get(c->alias);

		if (value && !env_get(c->name))
			env_set(c->name, "%s", value);
	}
}

static void reach_every_rank(const char *self)
{
	/* Open MPI splits an agent at its spaces, and searches the PATH. */
	const char *command = strchr(self, ' ') ? "tagwire" : self;

	for (const struct carried *c = carried; c->name; c++)
		env_set(c->alias, "%s", env_get(c->name));
	for (const char *const *agent = agents; *agent; agent++) {
		const char *theirs = env_get(*agent);

		if (!theirs)
			env_set(*agent, "%s run --", command);
		else if (!strstr(theirs, "tagwire run --"))
			env_set(*agent, "%s run -- %s", command, theirs);
	}
}

static void check_module(void)
{
	struct tgw_endpoint *ep;
	int err = tgw_open(NULL, &ep);

	if (err)
		run_fail("%s", tgw_strerror(err));
	tgw_close(ep);
}

/* Always names the directory, as each build of libfabric has its own default. */
static void find_provider(const char *self)
{
	const char *theirs = env_get(PROVIDER_PATH), *ours;

	if (theirs && provider_in(theirs))
		return;
	ours = own_provider_directory(self);
	if (!provider_in(ours))
		run_fail("%s is not in %s: %s", PROVIDER, ours,
			 "install libfabric-dev and repeat 'make install', or set " PROVIDER_PATH);
	env_set(PROVIDER_PATH, "%s%s%s", ours, theirs ? ":" : "", theirs ?: "");
}

static int execute(char **command)
{
	int err;

	execvp(command[0], command);
	/* mpirun finds a program in the working directory too. */
	if (errno == ENOENT && is_open_mpi_rank())
		execv(command[0], command);
	err = errno;
	fprintf(stderr, "tagwire run: %s: %s\n", command[0], strerror(err));
	return err == ENOENT ? NOT_FOUND : CANNOT_RUN;
}

int run_main(int argc, char **argv)
{
	bool separated = argc > 1 && !strcmp(argv[1], "--");
	char **command = argv + 1 + separated, self[PATH_MAX];

	if (argc > 1 &&
	    (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"))) {
		fputs(usage, stdout);
		return 0;
	}
	if (!command[0] || (!separated && command[0][0] == '-')) {
		fputs("tagwire run: expected \"-- COMMAND\"; try tagwire run --help\n",
		      stderr);
		return EXIT_MISUSE;
	}
	if (!realpath("/proc/self/exe", self))
		run_fail("/proc/self/exe: %m");

	if (is_open_mpi_rank())
		restore_carried();
	check_module();
	find_provider(self);
	select_tagwire(self);
	check_options(command);
	choose_job_key();
	reach_every_rank(self);
	return execute(command);
}
