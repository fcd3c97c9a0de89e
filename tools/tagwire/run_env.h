/* SPDX-License-Identifier: MIT */
/* The parts of "tagwire run". Each changes the environment, or exits. */
#ifndef RUN_ENV_H
#define RUN_ENV_H

#include <stdbool.h>

/* Returns NULL for an empty variable too. */
const char *env_get(const char *name);
bool is_open_mpi_rank(void);

__attribute__((format(printf, 2, 3))) void env_set(const char *name,
						   const char *format, ...);

__attribute__((format(printf, 1, 2))) _Noreturn void run_fail(const char *format,
							      ...);

/* Sets TAGWIRE_JOB_KEY, unless it has a value. */
void choose_job_key(void);

/* Whether our pml component is here, and was built for the parent's Open MPI. */
bool component_suits_launcher(const char *self);
/* Lets Open MPI find it. */
void offer_component(const char *self);

/* Leaves MPI libraries no transport but tagwire. @self is this command's file. */
void select_tagwire(const char *self);

/* Fails if an option of @command would undo select_tagwire(). */
void check_options(char **command);

#endif /* RUN_ENV_H */
