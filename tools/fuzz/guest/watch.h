/* SPDX-License-Identifier: MIT */
/* What the kernel tells about a run: where it went, and what it complains of. */
#ifndef FUZZ_WATCH_H
#define FUZZ_WATCH_H

#include <stdio.h>

/* KCOV follows the calling thread only, and so none of the module's workers. */
void start_watching(void);
/* Takes in what has run since the last call. */
void collect_coverage(void);
/* So far. An edge is two blocks in a row. */
unsigned int blocks_covered(void);
unsigned int edges_covered(void);
/* The blocks' offsets in the module's .text, a line each. */
void write_coverage(FILE *file);
/* Dies if the kernel has logged something that would fail the rig. */
void check_kernel_log(void);

#endif /* FUZZ_WATCH_H */
