// SPDX-License-Identifier: MIT
/* A job's key: random in front of a launcher, from the job's id behind one. */
#include <inttypes.h>
#include <poll.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>

#include "run_env.h"

#define KEY "TAGWIRE_JOB_KEY"
#define PMI_PATIENCE_MS 30000

/* Open MPI 4 draws this for each mpirun. Its job ids have only 16 bits. */
static bool key_from_orte(void)
{
	const char *id = env_get("OMPI_MCA_orte_precondition_transports");

	if (id)
		env_set(KEY, "orte-%s", id);
	return id;
}

/* What follows an @ differs between a job and those that it spawns. */
static bool key_from_pmix(void)
{
	const char *id = env_get("PMIX_NAMESPACE");

	if (id)
		env_set(KEY, "pmix-%.*s", (int)strcspn(id, "@"), id);
	return id;
}

/* A batch script has a job id too, but only srun's tasks have a step. */
static bool key_from_slurm(void)
{
	const char *job = env_get("SLURM_JOB_ID");
	const char *step = env_get("SLURM_STEP_ID");

	if (job && step)
		env_set(KEY, "slurm-%s.%s", job, step);
	return job && step;
}

static bool read_line(int fd, char *line, size_t size)
{
	struct pollfd input = { .fd = fd, .events = POLLIN };

	for (size_t i = 0; i < size; i++) {
		if (poll(&input, 1, PMI_PATIENCE_MS) != 1 ||
		    recv(fd, &line[i], 1, 0) != 1)
			return false;
		if (line[i] == '\n') {
			line[i] = '\0';
			return true;
		}
	}
	return false;
}

/* MPICH's mpiexec puts no id in the environment, but tells it when asked. */
static bool key_from_pmi(void)
{
	static const char question[] = "cmd=get_my_kvsname\n";
	const char *number = env_get("PMI_FD"), *id;
	int fd = number ? atoi(number) : -1;
	char answer[1024];

	if (!number || send(fd, question, strlen(question), MSG_NOSIGNAL) < 0 ||
	    !read_line(fd, answer, sizeof(answer)))
		return false;
	id = strstr(answer, " kvsname=");
	if (!id)
		return false;
	id = strchr(id, '=') + 1;
	env_set(KEY, "pmi-%.*s", (int)strcspn(id, " "), id);
	return true;
}

static void draw_key(void)
{
	uint64_t bits[2];

	if (getentropy(bits, sizeof(bits)))
		run_fail("cannot draw a job key: %m");
	env_set(KEY, "%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
}

void choose_job_key(void)
{
	/* mpirun comes before Slurm: only some of its ranks are in a step. */
	if (env_get(KEY) || key_from_orte() || key_from_pmix() ||
	    key_from_slurm() || key_from_pmi())
		return;
	if (env_get("PMI_RANK"))
		run_fail("the launcher gives its ranks no job id: %s",
			 "put 'tagwire run --' in front of it, or set " KEY);
	draw_key();
}
