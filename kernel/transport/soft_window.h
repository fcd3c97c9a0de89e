/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Exposed windows, for transports that fill them with the CPU. A key counts
 * exposures, and an address is an offset in the window.
 */
#ifndef TGW_TRANSPORT_SOFT_WINDOW_H
#define TGW_TRANSPORT_SOFT_WINDOW_H

#include "transport/transport.h"

/* A ring. Each count chases the one before it. */
struct tgw_soft_windows {
	u16 exposed;
	u16 revoked;
	u16 reported;
	const struct tgw_window *ring[TGW_WINDOWS];
};

static inline void tgw_soft_expose(struct tgw_soft_windows *windows,
				   const struct tgw_window *window,
				   struct tgw_target *target)
{
	*target = (struct tgw_target){ .key = windows->exposed };
	windows->ring[windows->exposed++ % TGW_WINDOWS] = window;
}

static inline void tgw_soft_revoke(struct tgw_soft_windows *windows)
{
	windows->revoked++;
}

static inline bool tgw_soft_has_event(const struct tgw_soft_windows *windows)
{
	return windows->reported != windows->revoked;
}

/* Returns whether a TGW_CONN_REVOKED is due. */
static inline bool tgw_soft_take_event(struct tgw_soft_windows *windows)
{
	if (!tgw_soft_has_event(windows))
		return false;
	windows->reported++;
	return true;
}

/* Returns NULL unless the other end may write these bytes. */
static inline const struct tgw_window *
tgw_soft_find(const struct tgw_soft_windows *windows, u16 key, u32 offset,
	      u32 length)
{
	const struct tgw_window *window = windows->ring[key % TGW_WINDOWS];

	if ((u16)(key - windows->revoked) >=
	    (u16)(windows->exposed - windows->revoked))
		return NULL;
	return (u64)offset + length <= window->length ? window : NULL;
}

#endif /* TGW_TRANSPORT_SOFT_WINDOW_H */
