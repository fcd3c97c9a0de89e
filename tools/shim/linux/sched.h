/* SPDX-License-Identifier: MIT */
#ifndef TGW_SHIM_SCHED_H
#define TGW_SHIM_SCHED_H

static inline void cond_resched(void)
{
}

#endif /* TGW_SHIM_SCHED_H */
