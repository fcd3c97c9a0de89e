// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base.h"

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

static const char *process_name = "test";
static char case_name[128];

void set_process_name(const char *name)
{
	process_name = name;
}

void set_case(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	strcpy(case_name, ", ");
	vsnprintf(case_name + 2, sizeof(case_name) - 2, format, args);
	va_end(args);
}

void die_at(const char *file, int line, const char *format, ...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	fprintf(stderr, "# %s:%d: %s%s: %s\n", file, line, process_name,
		case_name, text);
	_exit(1);
}

void equal_at(const char *file, int line, const char *text, int64_t expected,
	      int64_t seen)
{
	if (seen != expected)
		die_at(file, line, "%s is %" PRId64 ", not %" PRId64, text,
		       seen, expected);
}

void below_at(const char *file, int line, const char *text, int64_t limit,
	      int64_t seen)
{
	if (seen >= limit)
		die_at(file, line, "%s is %" PRId64 ", not below %" PRId64,
		       text, seen, limit);
}

void retry_at(const char *file, int line, const char *text, uint64_t deadline)
{
	if (now() > deadline)
		die_at(file, line, "never true: %s", text);
	nap(2 * MILLISECOND);
}

uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * SECOND + time.tv_nsec;
}

uint64_t soon(void)
{
	return now() + PATIENCE;
}

void nap(uint64_t nanoseconds)
{
	struct timespec time = { nanoseconds / SECOND, nanoseconds % SECOND };

	while (nanosleep(&time, &time))
		;
}

static uint64_t scramble(uint64_t value)
{
	value *= GOLDEN_RATIO;
	return value ^ value >> 29;
}

uint64_t draw(uint64_t *state, uint64_t bound)
{
	return scramble(scramble(++*state)) % bound;
}

void fill(void *buffer, size_t length, uint64_t seed)
{
	uint64_t base = scramble(seed + 1), word;
	size_t at;

	for (at = 0; at + sizeof(word) <= length; at += sizeof(word)) {
		word = scramble(base + at);
		memcpy(buffer + at, &word, sizeof(word));
	}
	word = scramble(base + at);
	memcpy(buffer + at, &word, length - at);
}

void verify(const void *buffer, size_t length, uint64_t seed)
{
	uint64_t base = scramble(seed + 1), word;
	size_t at;

	for (at = 0; at + sizeof(word) <= length; at += sizeof(word)) {
		memcpy(&word, buffer + at, sizeof(word));
		if (word != scramble(base + at))
			break;
	}
	word = scramble(base + at);
	if (length - at >= sizeof(word) ||
	    memcmp(buffer + at, &word, length - at))
		die("pattern %#" PRIx64 " is wrong at byte %zu of %zu", seed,
		    at, length);
}

int write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC), err = 0;

	if (fd < 0)
		return -errno;
	if (write(fd, text, strlen(text)) < 0)
		err = -errno;
	close(fd);
	return err;
}

int read_file(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC), err = 0;
	ssize_t length;

	text[0] = '\0';
	if (fd < 0)
		return -errno;
	length = read(fd, text, size - 1);
	if (length < 0)
		err = -errno;
	else
		text[length] = '\0';
	close(fd);
	return err;
}

uint64_t read_number(const char *path, const char *label)
{
	char text[16 * KIB], *found;

	require_equal(0, read_file(path, text, sizeof(text)));
	found = strstr(text, label);
	if (!found)
		die("%s has no \"%s\"", path, label);
	return strtoull(found + strlen(label), NULL, 10);
}

void *map_fresh(size_t length)
{
	void *memory = mmap(NULL, length, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	require(memory != MAP_FAILED);
	return memory;
}
