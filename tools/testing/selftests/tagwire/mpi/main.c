// SPDX-License-Identifier: MIT
/* usage: mpi-checks CHECK...   on an even number of ranks, with any MPI */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "checks.h"

#define TAG_MEET 32000

static bool has_loaded(const char *file)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	bool found = false;
	char line[4096];

	EXPECT(maps);
	while (!found && fgets(line, sizeof(line), maps))
		found = strstr(line, file);
	fclose(maps);
	return found;
}

/* Open MPI unloads the components that it has not chosen. */
static void check_on_component(void)
{
	EXPECT(has_loaded("/mca_pml_tagwire.so"));
}

static void check_on_provider(void)
{
	EXPECT(has_loaded("/mca_mtl_ofi.so"));
}

static const struct check {
	const char *name;
	void (*run)(void);
} checks[] = {
	{ "on_component", check_on_component },
	{ "on_provider", check_on_provider },
	{ "sizes", check_sizes },
	{ "order", check_order },
	{ "wildcards", check_wildcards },
	{ "backlog", check_backlog },
	{ "ssend", check_ssend },
	{ "probe", check_probe },
	{ "mprobe", check_mprobe },
	{ "cancel", check_cancel },
	{ "truncation", check_truncation },
	{ "bsend", check_bsend },
	{ "persistent", check_persistent },
	{ "request_free", check_request_free },
	{ "datatypes", check_datatypes },
	{ "intercomm", check_intercomm },
	{ "death", check_death },
	{ "collectives", check_collectives },
	{ "threads", check_threads },
	{ "fence", check_fence },
	{ "lock", check_lock },
	{ "lock_all", check_lock_all },
	{ "accumulate", check_accumulate },
	{ "fetch_and_op", check_fetch_and_op },
	{ "compare_and_swap", check_compare_and_swap },
	{ "unattended", check_unattended },
	{ "shared", check_shared },
};

MPI_Comm comm;
int rank, ranks, partner;
bool is_sender;

void expect(bool ok, const char *condition, const char *file, int line)
{
	if (!ok)
		errx(1, "rank %d: %s:%d: expected %s", rank, file, line,
		     condition);
}

void *allocate(int bytes)
{
	void *buffer = calloc(1, bytes + 1);

	if (!buffer)
		err(1, "calloc");
	return buffer;
}

static unsigned char pattern_at(int offset, int seed)
{
	return ((unsigned int)(offset + 7919 * seed + 1) * 2654435761U) >> 24;
}

void *patterned(int bytes, int seed)
{
	unsigned char *buffer = allocate(bytes);

	for (int i = 0; i < bytes; i++)
		buffer[i] = pattern_at(i, seed);
	return buffer;
}

bool has_pattern(const void *buffer, int bytes, int seed)
{
	for (int i = 0; i < bytes; i++)
		if (((const unsigned char *)buffer)[i] != pattern_at(i, seed))
			return false;
	return true;
}

void send_pattern(int bytes, int seed, int tag)
{
	void *buffer = patterned(bytes, seed);

	MPI_Send(buffer, bytes, MPI_BYTE, partner, tag, comm);
	free(buffer);
}

void receive_pattern(int bytes, int seed, int tag)
{
	void *buffer = allocate(bytes);
	MPI_Status status;

	MPI_Recv(buffer, bytes, MPI_BYTE, partner, tag, comm, &status);
	expect_status(&status, partner, tag, bytes);
	EXPECT(has_pattern(buffer, bytes, seed));
	free(buffer);
}

void expect_status(const MPI_Status *status, int source, int tag, int bytes)
{
	int count;

	MPI_Get_count(status, MPI_BYTE, &count);
	if (status->MPI_SOURCE != source || status->MPI_TAG != tag ||
	    count != bytes)
		errx(1,
		     "rank %d: source, tag and length are %d %d %d, not %d %d %d",
		     rank, status->MPI_SOURCE, status->MPI_TAG, count, source,
		     tag, bytes);
}

/* On another communicator, out of reach of a check's wildcards. */
void meet_partner(void)
{
	MPI_Sendrecv(NULL, 0, MPI_BYTE, partner, TAG_MEET, NULL, 0, MPI_BYTE,
		     partner, TAG_MEET, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void run_check(const char *name)
{
	for (int i = 0; i < COUNT_OF(checks); i++) {
		if (strcmp(name, checks[i].name))
			continue;
		MPI_Comm_dup(MPI_COMM_WORLD, &comm);
		checks[i].run();
		MPI_Comm_free(&comm);
		MPI_Barrier(MPI_COMM_WORLD);
		if (!rank)
			printf("passed %s\n", name);
		fflush(stdout);
		return;
	}
	errx(2, "no check is called %s", name);
}

int main(int argc, char **argv)
{
	int wanted = MPI_THREAD_SINGLE, provided;

	for (int i = 1; i < argc; i++)
		if (!strcmp(argv[i], "threads"))
			wanted = MPI_THREAD_MULTIPLE;
	MPI_Init_thread(NULL, NULL, wanted, &provided);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	EXPECT(provided >= wanted);
	EXPECT(ranks % 2 == 0);
	partner = (rank + ranks / 2) % ranks;
	is_sender = rank < partner;

	for (int i = 1; i < argc; i++)
		run_check(argv[i]);
	leave_messages_in_flight();
	return MPI_Finalize();
}
