// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "cli.h"
#include "text.h"

#define OPTIONS_MAX 32
#define SECONDS_MAX 86400

const char *command_name;
bool want_json;

/* A message may quote a file or an argument. */
static void report(const char *ending, const char *format, va_list args)
{
	char message[1024];

	vsnprintf(message, sizeof(message), format, args);
	fprintf(stderr, "tagwire %s: %s%s\n", command_name, harmless(message),
		ending);
}

void fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	report("", format, args);
	va_end(args);
	exit(EXIT_FAILURE);
}

void misuse(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	report(text("; try tagwire %s --help", command_name), format, args);
	va_end(args);
	exit(EXIT_MISUSE);
}

void remark(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	report("", format, args);
	va_end(args);
}

static void *or_exit(void *memory)
{
	if (!memory) {
		/* fail() needs memory. */
		fputs("tagwire: out of memory\n", stderr);
		exit(EXIT_FAILURE);
	}
	return memory;
}

void *allocate(size_t count, size_t size)
{
	return or_exit(calloc(count ?: 1, size ?: 1));
}

void *reallocate(void *memory, size_t count, size_t size)
{
	return or_exit(reallocarray(memory, count, size));
}

static int read_option(int argc, char **argv, const struct option *options)
{
	struct option all[OPTIONS_MAX] = {
		{ "help", no_argument, NULL, 'h' },
		{ "json", no_argument, NULL, 'j' },
	};
	char letters[2 * OPTIONS_MAX] = ":hj", *letter = letters + 3;

	for (int i = 2; options && options->name && i < OPTIONS_MAX - 1; i++) {
		all[i] = *options++;
		if (all[i].val >= LONG_ONLY)
			continue;
		*letter++ = all[i].val;
		if (all[i].has_arg)
			*letter++ = ':';
	}
	return getopt_long(argc, argv, letters, all, NULL);
}

int next_option(int argc, char **argv, const struct option *options,
		const char *usage)
{
	int option;

	while ((option = read_option(argc, argv, options)) == 'j')
		want_json = true;
	if (option == 'h') {
		fputs(usage, stdout);
		flush_output();
		exit(0);
	}
	if (option == ':')
		misuse("%s needs a value", argv[optind - 1]);
	if (option == '?' && optopt > 0 && optopt < LONG_ONLY &&
	    argv[optind - 1][1] != '-')
		misuse("unknown option \"-%c\"", optopt);
	if (option == '?')
		misuse("unknown option \"%s\"", argv[optind - 1]);
	return option < 0 ? 0 : option;
}

void expect_no_operands(int argc, char **argv)
{
	if (optind < argc)
		misuse("unexpected \"%s\"", argv[optind]);
}

uint64_t number_argument(const char *what, const char *word, uint64_t min,
			 uint64_t max)
{
	char *end;
	/* An overflow gives a value above any @max. */
	uint64_t number = strtoull(word, &end, 10);

	if (!isdigit((unsigned char)*word) || *end || number < min ||
	    number > max)
		misuse("%s is a number from %" PRIu64 " to %" PRIu64
		       ", not \"%s\"",
		       what, min, max, word);
	return number;
}

uint64_t seconds_argument(const char *what, const char *word, double min)
{
	char *end;
	double seconds = strtod(word, &end);

	if (end == word || *end || !(seconds >= min && seconds <= SECONDS_MAX))
		misuse("%s takes seconds from %g to %d, not \"%s\"", what, min,
		       SECONDS_MAX, word);
	return seconds * NS_PER_SECOND;
}

void sleep_for(uint64_t nanoseconds)
{
	struct timespec time = { .tv_sec = nanoseconds / NS_PER_SECOND,
				 .tv_nsec = nanoseconds % NS_PER_SECOND };

	nanosleep(&time, NULL);
}

uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

void flush_output(void)
{
	if (fflush(stdout) || ferror(stdout))
		fail("cannot write the output: %m");
}
