// SPDX-License-Identifier: MIT
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "run_env.h"

const char *env_get(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

bool is_open_mpi_rank(void)
{
	return env_get("OMPI_COMM_WORLD_RANK");
}

void env_set(const char *name, const char *format, ...)
{
	va_list args;
	char *value;

	va_start(args, format);
	if (vasprintf(&value, format, args) < 0 || setenv(name, value, 1))
		run_fail("cannot set %s: %m", name);
	va_end(args);
	free(value);
}

void run_fail(const char *format, ...)
{
	char host[256] = "", text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	/* The ranks of many hosts share one output, so write one line at once. */
	gethostname(host, sizeof(host) - 1);
	fprintf(stderr, "tagwire run on %s: %s\n", host, text);
	exit(1);
}
