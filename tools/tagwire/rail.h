/* SPDX-License-Identifier: MIT */
#ifndef RAIL_H
#define RAIL_H

/* "tagwire rail"; @argv starts at "rail". Returns the exit status. */
int rail_main(int argc, char **argv);

#endif /* RAIL_H */
