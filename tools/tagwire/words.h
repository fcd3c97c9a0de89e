/* SPDX-License-Identifier: MIT */
/* What the module's enumerations and flags are called, in JSON and in tables. */
#ifndef WORDS_H
#define WORDS_H

#include "cli.h"

/* Indexed by value, or for flags by bit. */
struct words {
	const char *const *at;
	size_t count;
};

#define WORDS(list)                                   \
	{                                             \
		.at = (list), .count = COUNT_OF(list) \
	}

extern const struct words transport_words, link_status_words;
extern const struct words endpoint_flag_words, peer_state_words,
	pair_flag_words;
extern const struct words queue_words, place_words, wait_words, operation_words,
	class_words, entry_flag_words;

/* A value from a newer module is "unknown". */
const char *word_for(const struct words *words, size_t value);
/* -1 for a word from a newer command. */
int value_of(const struct words *words, const char *word);

/* "ECONNRESET", and back; 0 for no such name. */
const char *errno_word(int error);
int errno_value(const char *word);

#endif /* WORDS_H */
