/* SPDX-License-Identifier: MIT */
/*
 * Strings for people. All of them last until release_texts(), which only a
 * command that loops needs to call.
 */
#ifndef TEXT_H
#define TEXT_H

#include <netinet/in.h>
#include <stdarg.h>

#include "cli.h"

PRINTF(1) const char *text(const char *format, ...);
__attribute__((format(printf, 1, 0))) const char *text_from(const char *format,
							    va_list args);
void release_texts(void);
/* Only those that were made after the mark. */
const void *text_mark(void);
void release_texts_since(const void *mark);

/*
 * Valid UTF-8 with nothing but visible characters and spaces: every other byte
 * of @raw becomes \xNN. Whatever others chose goes through this as it is read.
 */
const char *harmless(const char *raw);

/* And has something before that. */
bool ends_with(const char *word, const char *ending);

/* "1 message", "2 messages", "2 processes". */
const char *counted(uint64_t count, const char *noun);
/* "40 s", "3 min" */
const char *duration_text(uint64_t nanoseconds);
/* "8 B", "1.5 MiB" */
const char *size_text(uint64_t bytes);

/* Addresses are IPv6, or else v4-mapped. */
#define V4_MAPPED_BITS 96
const char *address_text(const void *address);
bool parse_address(const char *word, struct in6_addr *address);

/* Breaks @words into lines of a terminal's width. The first starts with @lead. */
void print_wrapped(const char *lead, const char *words);

#endif /* TEXT_H */
