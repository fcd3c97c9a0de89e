/* SPDX-License-Identifier: MIT */
/*
 * The harness's assertions work in one source file only, so the helpers in this
 * directory end the process instead, which fails the test too.
 */
#ifndef SUPPORT_BASE_H
#define SUPPORT_BASE_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
#define PAGE (4 * KIB)

#define MILLISECOND UINT64_C(1000000)
#define SECOND (1000 * MILLISECOND)
/* For whatever must happen: only a hang takes this long. */
#define PATIENCE (20 * SECOND)
/* For whatever must not happen, and would have by then. */
#define MOMENT (100 * MILLISECOND)

__attribute__((noreturn, format(printf, 3, 4))) void die_at(const char *file,
							    int line,
							    const char *format,
							    ...);
void equal_at(const char *file, int line, const char *text, int64_t expected,
	      int64_t seen);
void below_at(const char *file, int line, const char *text, int64_t limit,
	      int64_t seen);
void retry_at(const char *file, int line, const char *text, uint64_t deadline);

#define die(...) die_at(__FILE__, __LINE__, __VA_ARGS__)
#define require(condition) \
	((condition) ? (void)0 : die("not true: %s (%m)", #condition))
#define require_equal(expected, seen) \
	equal_at(__FILE__, __LINE__, #seen, expected, seen)
#define require_below(limit, seen) \
	below_at(__FILE__, __LINE__, #seen, limit, seen)

/* Sleeps until the condition holds; fails if it never does. */
#define eventually(condition)                                              \
	({                                                                 \
		for (uint64_t give_up = soon(); !(condition);)             \
			retry_at(__FILE__, __LINE__, #condition, give_up); \
	})

/* Said before each failure, to tell which process or case it was. */
__attribute__((format(printf, 1, 2))) void set_case(const char *format, ...);
void set_process_name(const char *name);

uint64_t now(void);
/* The deadline that PATIENCE gives. */
uint64_t soon(void);
void nap(uint64_t nanoseconds);

/* The same @state always gives the same numbers, each below @bound. */
uint64_t draw(uint64_t *state, uint64_t bound);

/* A pattern in which every word depends on both @seed and its offset. */
void fill(void *buffer, size_t length, uint64_t seed);
void verify(const void *buffer, size_t length, uint64_t seed);

/* Both return 0 or a negative errno. */
int write_file(const char *path, const char *text);
int read_file(const char *path, char *text, size_t size);
/* The number after the first @label in the file. */
uint64_t read_number(const char *path, const char *label);

/* Untouched private memory, for munmap(). */
void *map_fresh(size_t length);

#endif /* SUPPORT_BASE_H */
