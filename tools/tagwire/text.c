// SPDX-License-Identifier: MIT
#include <arpa/inet.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "text.h"

#define WIDTH_MAX 100
#define V4_OFFSET (V4_MAPPED_BITS / 8)

struct kept {
	struct kept *next;
	char bytes[];
};

static struct kept *kept;

static char *keep(size_t length)
{
	struct kept *new = allocate(1, sizeof(*new) + length + 1);

	new->next = kept;
	kept = new;
	return new->bytes;
}

const void *text_mark(void)
{
	return kept;
}

void release_texts_since(const void *mark)
{
	while (kept != mark) {
		struct kept *next = kept->next;

		free(kept);
		kept = next;
	}
}

void release_texts(void)
{
	release_texts_since(NULL);
}

const char *text_from(const char *format, va_list args)
{
	char *result;
	va_list copy;
	int length;

	va_copy(copy, args);
	length = vsnprintf(NULL, 0, format, copy);
	va_end(copy);
	if (length < 0)
		return "";
	result = keep(length);
	vsnprintf(result, length + 1, format, args);
	return result;
}

const char *text(const char *format, ...)
{
	const char *result;
	va_list args;

	va_start(args, format);
	result = text_from(format, args);
	va_end(args);
	return result;
}

/* Controls, and marks that turn text around, have no width. */
static size_t visible_length(const char *raw)
{
	mbstate_t state = {};
	wchar_t character;
	size_t length = mbrtowc(&character, raw, strnlen(raw, 4), &state);

	return length <= 4 && wcwidth(character) > 0 ? length : 0;
}

const char *harmless(const char *raw)
{
	char *result = keep(4 * strlen(raw)), *end = result;

	while (*raw) {
		size_t length = visible_length(raw);

		if (length) {
			end = mempcpy(end, raw, length);
			raw += length;
		} else {
			end += sprintf(end, "\\x%02x", (unsigned char)*raw++);
		}
	}
	return result;
}

bool ends_with(const char *word, const char *ending)
{
	return strlen(word) > strlen(ending) &&
	       !strcmp(word + strlen(word) - strlen(ending), ending);
}

const char *counted(uint64_t count, const char *noun)
{
	const char *plural = noun[strlen(noun) - 1] == 's' ? "es" : "s";

	return text("%" PRIu64 " %s%s", count, noun, count == 1 ? "" : plural);
}

const char *duration_text(uint64_t nanoseconds)
{
	uint64_t seconds = nanoseconds / NS_PER_SECOND;

	if (nanoseconds < NS_PER_MS)
		return text("%llu us", nanoseconds / NS_PER_US);
	if (nanoseconds < 10 * NS_PER_MS)
		return text("%.1f ms", (double)nanoseconds / NS_PER_MS);
	if (!seconds)
		return text("%llu ms", nanoseconds / NS_PER_MS);
	if (seconds < 120)
		return text("%" PRIu64 " s", seconds);
	if (seconds < 120 * 60UL)
		return text("%" PRIu64 " min", seconds / 60);
	return text("%" PRIu64 " h", seconds / 3600);
}

const char *size_text(uint64_t bytes)
{
	const char *unit = "KMGTPE";
	double value = (double)bytes / 1024;

	if (bytes < 1024)
		return text("%" PRIu64 " B", bytes);
	for (; value >= 1024; unit++)
		value /= 1024;
	return text("%.*f %ciB", value < 10 && value != (int)value, value,
		    *unit);
}

const char *address_text(const void *address)
{
	char *result = keep(INET6_ADDRSTRLEN);
	struct in6_addr ip;

	memcpy(&ip, address, sizeof(ip));
	if (IN6_IS_ADDR_V4MAPPED(&ip))
		return inet_ntop(AF_INET, &ip.s6_addr[V4_OFFSET], result,
				 INET6_ADDRSTRLEN);
	return inet_ntop(AF_INET6, &ip, result, INET6_ADDRSTRLEN);
}

bool parse_address(const char *word, struct in6_addr *address)
{
	*address = (struct in6_addr){ .s6_addr = { [10] = 0xff, [11] = 0xff } };
	return inet_pton(AF_INET, word, &address->s6_addr[V4_OFFSET]) == 1 ||
	       inet_pton(AF_INET6, word, address) == 1;
}

/* A file or a pipe gets whole sentences, for grep. */
static size_t line_width(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) || !size.ws_col)
		return SIZE_MAX;
	return size.ws_col < WIDTH_MAX ? size.ws_col : WIDTH_MAX;
}

void print_wrapped(const char *lead, const char *words)
{
	size_t width = line_width(), indent = strlen(lead), column = indent;

	fputs(lead, stdout);
	while (*words) {
		size_t length = strcspn(words + 1, " ") + 1;

		if (column > indent && column + length >= width) {
			printf("\n%*s", (int)indent, "");
			column = indent;
			words++;
			length--;
		}
		column += fwrite(words, 1, length, stdout);
		words += length;
	}
	putchar('\n');
}
