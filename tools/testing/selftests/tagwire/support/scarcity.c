// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "scarcity.h"

#define DEBUGFS "/sys/kernel/debug/"
#define FAILSLAB DEBUGFS "failslab/"
/* In /proc/PID/stat. */
#define PF_KTHREAD 0x00200000

static int fail_nth = -1;
static unsigned int chosen, left, allowance;
static bool armed;

static void set_number(const char *path, unsigned int value)
{
	char text[16];

	snprintf(text, sizeof(text), "%u", value);
	if (write_file(path, text))
		die("cannot write %s: this needs the debug kernel", path);
}

static void set_all(const char *pattern, unsigned int value)
{
	glob_t found;

	require(!glob(pattern, 0, NULL, &found));
	for (size_t i = 0; i < found.gl_pathc; i++)
		set_number(found.gl_pathv[i], value);
	globfree(&found);
}

void begin_scarcity(void)
{
	/* A fault on the program's own text would end in SIGBUS. */
	require(!mlockall(MCL_CURRENT));
	set_all(DEBUGFS "fail*/verbose", 0);
	set_all(DEBUGFS "fail*/ignore-gfp-*", 0);
	set_number(DEBUGFS "fail_page_alloc/min-order", 0);
	fail_nth = open("/proc/thread-self/fail-nth", O_RDWR | O_CLOEXEC);
	require(fail_nth >= 0);
}

void end_scarcity(void)
{
	set_number(FAILSLAB "probability", 0);
	set_number(FAILSLAB "cache-filter", 0);
}

void choose_failure(unsigned int nth)
{
	chosen = nth;
	left = nth;
}

void arm(void)
{
	char text[16];

	armed = left;
	if (armed)
		require(pwrite(fail_nth, text, sprintf(text, "%u", left), 0) >
			0);
}

void disarm(void)
{
	char text[16] = "";

	if (!armed)
		return;
	armed = false;
	/* The read takes its number before it copies it out, which counts too. */
	if (pread(fail_nth, text, sizeof(text) - 1, 0) < 0)
		left = 1;
	else
		left = strtoul(text, NULL, 10);
	while (pwrite(fail_nth, "0", 1, 0) < 0)
		require_equal(EFAULT, errno);
}

bool has_failed(void)
{
	return chosen && !left;
}

static bool is_kernel_thread(const char *directory)
{
	char path[64], text[512], *field;

	snprintf(path, sizeof(path), "%s/stat", directory);
	if (read_file(path, text, sizeof(text)))
		return false;
	field = strrchr(text, ')');
	for (int i = 0; field && i < 7; i++)
		field = strchr(field + 1, ' ');
	return field && strtoul(field, NULL, 10) & PF_KTHREAD;
}

/* The first is kthreadd, from which new ones inherit the mark. */
static void mark_kernel_threads(void)
{
	char path[64];
	glob_t found;

	set_number("/proc/2/make-it-fail", 1);
	require(!glob("/proc/[0-9]*", 0, NULL, &found));
	for (size_t i = 0; i < found.gl_pathc; i++) {
		snprintf(path, sizeof(path), "%s/make-it-fail",
			 found.gl_pathv[i]);
		/* It may have gone meanwhile. */
		if (is_kernel_thread(found.gl_pathv[i]))
			write_file(path, "1");
	}
	globfree(&found);
}

void fail_at_random(unsigned int percent, unsigned int at_most)
{
	static bool marked;

	if (!marked) {
		mark_kernel_threads();
		set_all("/sys/kernel/slab/kmalloc-*/failslab", 1);
		marked = true;
	}
	allowance = at_most;
	set_number(FAILSLAB "task-filter", 1);
	set_number(FAILSLAB "cache-filter", 1);
	set_number(FAILSLAB "times", at_most);
	set_number(FAILSLAB "probability", percent);
}

unsigned int stop_failing(void)
{
	end_scarcity();
	return allowance - read_number(FAILSLAB "times", "");
}
