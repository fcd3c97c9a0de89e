/* SPDX-License-Identifier: MIT */
/* What the commands share: exit statuses, errors, memory and options. */
#ifndef CLI_H
#define CLI_H

#include <getopt.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXIT_MISUSE 2
/* The command worked, and what it looked at is not well. */
#define EXIT_TROUBLE 3

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_SECOND 1000000000ULL

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(at) __attribute__((format(printf, (at), (at) + 1)))

/* An option whose value is a letter also has that short form. Others start here. */
#define LONG_ONLY 256
#define JSON_HELP "  -j, --json             write JSON\n"

/* Signs the messages. */
extern const char *command_name;
/* Set by --json. */
extern bool want_json;

/* These exit, with EXIT_FAILURE and EXIT_MISUSE. */
PRINTF(1) _Noreturn void fail(const char *format, ...);
PRINTF(1) _Noreturn void misuse(const char *format, ...);
PRINTF(1) void remark(const char *format, ...);

/* Zeroed memory, never NULL. */
void *allocate(size_t count, size_t size);
/* As reallocarray(), but never NULL. @count is not 0. */
void *reallocate(void *memory, size_t count, size_t size);

/*
 * Returns the next of @options, or 0 after the last. It sees to --help, --json
 * and mistakes itself. @options may be NULL.
 */
int next_option(int argc, char **argv, const struct option *options,
		const char *usage);
void expect_no_operands(int argc, char **argv);

/* @what names the value in a complaint. */
uint64_t number_argument(const char *what, const char *word, uint64_t min,
			 uint64_t max);
/* Returns nanoseconds. */
uint64_t seconds_argument(const char *what, const char *word, double min);

void sleep_for(uint64_t nanoseconds);
uint64_t monotonic_ns(void);
/* For a command that keeps running: fails if the output has gone. */
void flush_output(void);

#endif /* CLI_H */
