/* SPDX-License-Identifier: MIT */
/* Checks of MPI's semantics. Every rank runs each, and a failure aborts. */
#ifndef CHECKS_H
#define CHECKS_H

#include <mpi.h>
#include <stdbool.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define EXPECT(condition) expect(condition, #condition, __FILE__, __LINE__)

/* Bytes, for each way that a message can travel. */
#define SHORT 8
#define MEDIUM 12000
#define LONG 200000

/* A fresh communicator for each check. */
extern MPI_Comm comm;
extern int rank, ranks;
/* The two halves of the job form pairs, so with two hosts each pair spans them. */
extern int partner;
extern bool is_sender;

void expect(bool ok, const char *condition, const char *file, int line);

/* Zeroed, and to be freed. */
void *allocate(int bytes);
/* A buffer, to be freed, whose bytes depend on @seed and on their offset. */
void *patterned(int bytes, int seed);
bool has_pattern(const void *buffer, int bytes, int seed);
void send_pattern(int bytes, int seed, int tag);
void receive_pattern(int bytes, int seed, int tag);
void expect_status(const MPI_Status *status, int source, int tag, int bytes);
/* Returns once the partner has called it, and its earlier sends have arrived. */
void meet_partner(void);
/* For just before MPI_Finalize(), which their senders reach first. */
void leave_messages_in_flight(void);

void check_sizes(void);
void check_order(void);
void check_wildcards(void);
void check_backlog(void);
void check_ssend(void);
void check_probe(void);
void check_mprobe(void);
void check_cancel(void);
void check_truncation(void);
void check_bsend(void);
void check_persistent(void);
void check_request_free(void);
void check_datatypes(void);
void check_intercomm(void);
void check_death(void);
void check_collectives(void);
void check_threads(void);
void check_fence(void);
void check_lock(void);
void check_lock_all(void);
void check_accumulate(void);
void check_fetch_and_op(void);
void check_compare_and_swap(void);
void check_unattended(void);
void check_shared(void);

#endif /* CHECKS_H */
