/* SPDX-License-Identifier: MIT */
#ifndef PERF_H
#define PERF_H

/* "tagwire perf". @argv[0] is "perf". Returns the exit status. */
int perf_main(int argc, char **argv);

#endif /* PERF_H */
