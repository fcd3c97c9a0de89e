/* SPDX-License-Identifier: MIT */
#ifndef COMPAT_CONVERSE_H
#define COMPAT_CONVERSE_H

#include "../support/side.h"

/* Both sides, of which just one has 32 bits: every kind of operation, both ways. */
void converse(struct side *self);

#endif /* COMPAT_CONVERSE_H */
