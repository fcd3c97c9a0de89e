/* SPDX-License-Identifier: GPL-2.0-only */
/* What administrators and tests see of the module. */
#ifndef TGW_INSPECT_H
#define TGW_INSPECT_H

int tgw_netlink_init(void);
void tgw_netlink_exit(void);

void tgw_debugfs_init(void);
void tgw_debugfs_exit(void);

#endif /* TGW_INSPECT_H */
