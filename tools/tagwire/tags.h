/* SPDX-License-Identifier: MIT */
/* Tags, and what MPI libraries pack into them. */
#ifndef TAGS_H
#define TAGS_H

#include "words.h"

#define FULL_MASK (((__uint128_t)1 << 96) - 1)

enum tag_layout {
	TAGS_RAW,
	TAGS_OPEN_MPI,
	TAGS_MPICH
};

extern const struct words layout_words;

struct mpi_tag {
	/* The library's number for the communicator. MPI_COMM_WORLD is 0. */
	uint32_t communicator;
	int32_t tag;
	bool any_tag;
	/* "MPI_Barrier", or just "a collective"; NULL for the program's messages. */
	const char *collective;
	/* It tells a sender that its synchronous send was received. */
	bool acknowledgment;
};

/* False for TAGS_RAW, and for what the library sends for its own purposes. */
bool decode_mpi_tag(enum tag_layout layout, uint64_t tag, uint64_t mask,
		    struct mpi_tag *decoded);
/* "MPI_COMM_WORLD", "communicator 3" */
const char *communicator_text(uint32_t communicator);

const char *tag_hex(__uint128_t tag);
/* Decimal if it is small. */
const char *tag_number(__uint128_t tag);
/* Reads what tag_hex() writes. */
bool parse_tag(const char *hex, __uint128_t *tag);

#endif /* TAGS_H */
