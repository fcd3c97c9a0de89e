// SPDX-License-Identifier: MIT
/* A command ends its process when it fails, so each step gets one of its own. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "config.h"
#include "text.h"

#define REASON_SIZE 256

const char *config_attempt(int (*work)(const void *argument),
			   const void *argument)
{
	char reason[REASON_SIZE] = "", *start;
	int ends[2], status;
	FILE *errors;
	pid_t pid;

	flush_output();
	pid = pipe2(ends, O_CLOEXEC) ? -1 : fork();
	if (pid < 0)
		fail("cannot start a process: %m");
	if (!pid) {
		dup2(ends[1], STDERR_FILENO);
		status = work(argument);
		fflush(stdout);
		_exit(status);
	}
	close(ends[1]);
	errors = fdopen(ends[0], "r");
	if (!errors || waitpid(pid, &status, 0) < 0)
		fail("cannot wait for a process: %m");
	start = fgets(reason, sizeof(reason), errors) ? strstr(reason, ": ") :
							NULL;
	fclose(errors);
	if (!status)
		return NULL;
	return start ? text("%.*s", (int)strcspn(start + 2, "\n"), start + 2) :
		       "it failed without a word";
}
