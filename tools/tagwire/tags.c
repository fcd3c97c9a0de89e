// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <string.h>

#include "tags.h"
#include "text.h"

#define DECIMAL_MAX 999999
#define TAG_DIGITS 24

/* Open MPI 4 and 5: 30 bits of communicator, 2 of protocol, 32 of tag. */
#define OPEN_MPI_COMMUNICATOR_SHIFT 34
#define OPEN_MPI_ACK (1ULL << 33)
#define OPEN_MPI_FIRST_COLLECTIVE 10

/* MPICH 5: 5 bits of protocol, 20 of context, 31 of tag. */
#define MPICH_TAG_MASK ((1U << 28) - 1)
#define MPICH_CONTEXT_SHIFT 31
#define MPICH_CONTEXT_MASK ((1U << 20) - 1)
#define MPICH_ACK (1ULL << 51)
#define MPICH_INTERNAL (3ULL << 52)
/* The low bits of a context tell a communicator's uses apart. */
#define MPICH_CONTEXT_COLLECTIVE 1
#define MPICH_COMMUNICATOR_SHIFT 4

static const char *const layouts[] = {
	[TAGS_RAW] = "raw",
	[TAGS_OPEN_MPI] = "openmpi",
	[TAGS_MPICH] = "mpich",
};

const struct words layout_words = WORDS(layouts);

/* Their tags go down from -10. */
static const char *const open_mpi_collectives[] = {
	"MPI_Allgather",      "MPI_Allgatherv",
	"MPI_Allreduce",      "MPI_Alltoall",
	"MPI_Alltoallv",      "MPI_Alltoallw",
	"MPI_Barrier",	      "MPI_Bcast",
	"MPI_Exscan",	      "MPI_Gather",
	"MPI_Gatherv",	      "MPI_Reduce",
	"MPI_Reduce_scatter", "MPI_Reduce_scatter_block",
	"MPI_Scan",	      "MPI_Scatter",
	"MPI_Scatterv",
};

static const char *const mpich_collectives[] = {
	[1] = "MPI_Barrier",
	[2] = "MPI_Bcast",
	[3] = "MPI_Gather",
	[4] = "MPI_Gatherv",
	[5] = "MPI_Scatter",
	[6] = "MPI_Scatterv",
	[7] = "MPI_Allgather",
	[8] = "MPI_Allgatherv",
	[9] = "MPI_Alltoall",
	[10] = "MPI_Alltoallv",
	[11] = "MPI_Reduce",
	[14] = "MPI_Allreduce",
	[17] = "MPI_Reduce_scatter",
	[20] = "MPI_Scan",
	[24] = "MPI_Exscan",
	[25] = "MPI_Alltoallw",
	[28] = "MPI_Reduce_scatter_block",
};

static const char *name_at(const char *const *names, size_t count,
			   uint32_t index)
{
	return index < count && names[index] ? names[index] : "a collective";
}

static bool decode_open_mpi(uint64_t tag, struct mpi_tag *decoded)
{
	decoded->communicator = tag >> OPEN_MPI_COMMUNICATOR_SHIFT;
	decoded->tag = (int32_t)tag;
	decoded->acknowledgment = tag & OPEN_MPI_ACK;
	if (decoded->tag < 0 && !decoded->any_tag)
		decoded->collective =
			name_at(open_mpi_collectives,
				COUNT_OF(open_mpi_collectives),
				-(uint32_t)tag - OPEN_MPI_FIRST_COLLECTIVE);
	return true;
}

static bool decode_mpich(uint64_t tag, struct mpi_tag *decoded)
{
	uint32_t context = tag >> MPICH_CONTEXT_SHIFT & MPICH_CONTEXT_MASK;

	decoded->communicator = context >> MPICH_COMMUNICATOR_SHIFT;
	decoded->tag = tag & MPICH_TAG_MASK;
	decoded->acknowledgment = tag & MPICH_ACK;
	if (context & MPICH_CONTEXT_COLLECTIVE)
		decoded->collective = name_at(mpich_collectives,
					      COUNT_OF(mpich_collectives),
					      decoded->tag);
	return !(tag & MPICH_INTERNAL);
}

bool decode_mpi_tag(enum tag_layout layout, uint64_t tag, uint64_t mask,
		    struct mpi_tag *decoded)
{
	*decoded = (struct mpi_tag){ .any_tag = !(mask & 1) };
	if (layout == TAGS_OPEN_MPI)
		return decode_open_mpi(tag, decoded);
	return layout == TAGS_MPICH && decode_mpich(tag, decoded);
}

const char *communicator_text(uint32_t communicator)
{
	if (communicator <= 1)
		return communicator ? "MPI_COMM_SELF" : "MPI_COMM_WORLD";
	return text("communicator %u", communicator);
}

const char *tag_hex(__uint128_t tag)
{
	uint64_t high = tag >> 64, low = tag;

	return high ? text("0x%" PRIx64 "%016" PRIx64, high, low) :
		      text("0x%" PRIx64, low);
}

const char *tag_number(__uint128_t tag)
{
	return tag <= DECIMAL_MAX ? text("%u", (unsigned int)tag) :
				    tag_hex(tag);
}

bool parse_tag(const char *hex, __uint128_t *tag)
{
	static const char digits[] = "0123456789abcdef";
	size_t length;

	if (strncmp(hex, "0x", 2))
		return false;
	hex += 2;
	length = strspn(hex, digits);
	if (!length || length > TAG_DIGITS || hex[length])
		return false;
	for (*tag = 0; *hex; hex++)
		*tag = *tag << 4 | (strchr(digits, *hex) - digits);
	return true;
}
