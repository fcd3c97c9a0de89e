/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Endpoints per user. Each has a kernel thread, which no other limit counts.
 */
#ifndef TGW_PROTO_QUOTA_H
#define TGW_PROTO_QUOTA_H

#include <linux/types.h>

/* Returns 0, -EMFILE or -ENOMEM. */
int tgw_quota_take(u32 uid);
void tgw_quota_return(u32 uid);

#endif /* TGW_PROTO_QUOTA_H */
