/* SPDX-License-Identifier: GPL-2.0-only */
/* What users, administrators and tests see of the module. None needs a lock. */
#ifndef TGW_INSPECT_H
#define TGW_INSPECT_H

struct attribute_group;
struct dentry;
struct file;
struct kobject;
struct seq_file;
struct tgw_endpoint;
struct tgw_rail;

int tgw_netlink_init(void);
void tgw_netlink_exit(void);

void tgw_debugfs_init(void);
void tgw_debugfs_exit(void);
void tgw_debugfs_add_endpoints(struct dentry *directory);

/* Exit follows the freeing of the last endpoint. */
int tgw_stats_init(void);
void tgw_stats_exit(void);
/* Adds what @ep has counted since the last time to its namespace's sums. */
void tgw_stats_tally(struct tgw_endpoint *ep);

/* The files of the misc device. */
const struct attribute_group **tgw_sysfs_groups(void);

/*
 * Takes the RTNL. Returns an error, or NULL if the interface is gone or still has
 * another namespace's directory. A rail works without one.
 */
struct kobject *tgw_sysfs_rail_add(const struct tgw_rail *rail);
/* Waits for readers, who take tgw_links_lock. */
void tgw_sysfs_rail_remove(struct kobject *directory);

void tgw_show_fdinfo(struct seq_file *out, struct file *file);

#endif /* TGW_INSPECT_H */
