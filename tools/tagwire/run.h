/* SPDX-License-Identifier: MIT */
#ifndef RUN_H
#define RUN_H

/* "tagwire run"; @argv starts at "run". Returns only if it starts nothing. */
int run_main(int argc, char **argv);

#endif /* RUN_H */
