// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <linux/kcov.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/base.h"
#include "watch.h"

#define KCOV_PATH "/sys/kernel/debug/kcov"
#define COMPLAINTS_PATH "tools/vm/complaints"
#define TRACE_WORDS (256 * KIB)
#define TEXT_MAX (4 * MIB)
#define EDGE_BITS 20

/* The first word counts the others. */
static uint64_t *trace;
static uint64_t text_start;
/* Bits, as an emulator pays dearly for each page that it touches. */
static uint8_t blocks_seen[TEXT_MAX / 8], edges_seen[(1 << EDGE_BITS) / 8];
static unsigned int blocks, edges;

static int kernel_log;
static regex_t complaints;

static void start_kcov(void)
{
	int fd = open(KCOV_PATH, O_RDWR | O_CLOEXEC);
	char text[32];

	if (fd < 0)
		die(KCOV_PATH ": %m; use tools/vm/run --kernel debug");
	require(!ioctl(fd, KCOV_INIT_TRACE, TRACE_WORDS));
	trace = mmap(NULL, TRACE_WORDS * sizeof(*trace), PROT_READ | PROT_WRITE,
		     MAP_SHARED, fd, 0);
	require(trace != MAP_FAILED);
	require(!ioctl(fd, KCOV_ENABLE, KCOV_TRACE_PC));
	require_equal(0, read_file("/sys/module/tagwire/sections/.text", text,
				   sizeof(text)));
	text_start = strtoull(text, NULL, 16);
}

static void read_complaints(void)
{
	char text[4 * KIB], pattern[sizeof(text) + 8] = "^(", *end, *rest;

	if (read_file(COMPLAINTS_PATH, text, sizeof(text)))
		die("no " COMPLAINTS_PATH ": run this in the source tree");
	end = pattern + strlen(pattern);
	for (char *line = strtok_r(text, "\n", &rest); line;
	     line = strtok_r(NULL, "\n", &rest))
		if (line[0] != '#')
			end = stpcpy(stpcpy(end, line), "|");
	end[-1] = ')';
	require(!regcomp(&complaints, pattern, REG_EXTENDED | REG_NOSUB));
}

void start_watching(void)
{
	read_complaints();
	kernel_log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	require(kernel_log >= 0 && lseek(kernel_log, 0, SEEK_END) >= 0);
	start_kcov();
}

static bool has(const uint8_t *set, size_t member)
{
	return set[member / 8] >> member % 8 & 1;
}

/* Returns whether it is new. */
static bool add(uint8_t *set, size_t member)
{
	if (has(set, member))
		return false;
	set[member / 8] |= 1 << member % 8;
	return true;
}

void collect_coverage(void)
{
	uint64_t count = __atomic_exchange_n(trace, 0, __ATOMIC_RELAXED);
	uint32_t last = 0;

	for (uint64_t i = 1; i <= count; i++) {
		uint64_t block = trace[i] - text_start;

		if (block >= TEXT_MAX)
			continue;
		if (add(edges_seen, (last ^ block) % (1 << EDGE_BITS))) {
			edges++;
			blocks += add(blocks_seen, block);
		}
		last = (uint32_t)block * 0x9e3779b1U >> (32 - EDGE_BITS);
	}
}

unsigned int blocks_covered(void)
{
	return blocks;
}

unsigned int edges_covered(void)
{
	return edges;
}

void write_coverage(FILE *file)
{
	for (size_t block = 0; block < TEXT_MAX; block++)
		if (has(blocks_seen, block))
			fprintf(file, "%#zx\n", block);
}

void check_kernel_log(void)
{
	char record[8 * KIB], *text;
	ssize_t length;

	while ((length = read(kernel_log, record, sizeof(record) - 1)) > 0) {
		record[length] = '\0';
		record[strcspn(record, "\n")] = '\0';
		text = strchr(record, ';');
		if (text && !regexec(&complaints, text + 1, 0, NULL, 0))
			die("the kernel says: %s", text + 1);
	}
	require_equal(EAGAIN, errno);
}
