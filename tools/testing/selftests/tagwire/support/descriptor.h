/* SPDX-License-Identifier: MIT */
/* An endpoint's descriptor, as an event loop sees it. */
#ifndef SUPPORT_DESCRIPTOR_H
#define SUPPORT_DESCRIPTOR_H

#include "side.h"

bool readable_within(struct side *self, uint64_t nanoseconds);
/* Arms, sleeps if it may, and runs the callbacks that are due. */
void sleep_on_descriptor(struct side *self);

#endif /* SUPPORT_DESCRIPTOR_H */
