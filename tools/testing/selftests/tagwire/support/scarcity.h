/* SPDX-License-Identifier: MIT */
/* Making the kernel's allocations fail, which only the debug kernel can. */
#ifndef SUPPORT_SCARCITY_H
#define SUPPORT_SCARCITY_H

#include "base.h"

/* Before the others. */
void begin_scarcity(void);
/* Undoes fail_at_random(), even that of a process that has died. */
void end_scarcity(void);

/*
 * Chooses the calling thread's @nth allocation, or copy to or from its memory, to
 * fail; 0 for none. Only those between arm() and disarm() count.
 */
void choose_failure(unsigned int nth);
void arm(void);
void disarm(void);
/* While disarmed. */
bool has_failed(void);

/* Fails @percent of the kmalloc() calls of kernel threads, the module's workers too. */
void fail_at_random(unsigned int percent, unsigned int at_most);
/* Returns how many have failed. */
unsigned int stop_failing(void);

#endif /* SUPPORT_SCARCITY_H */
