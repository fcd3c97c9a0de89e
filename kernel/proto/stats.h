/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What an endpoint counts. The holder of its lock adds to plain words, and
 * readers take no lock. Documentation/ABI has the meanings.
 */
#ifndef TGW_PROTO_STATS_H
#define TGW_PROTO_STATS_H

/* Each kind of operation has a count for each path, and then its bytes. */
enum tgw_path {
	TGW_PATH_SHORT,
	TGW_PATH_BUFFERED,
	TGW_PATH_ZERO_COPY,
	TGW_PATHS,
};

#define TGW_STAT_BYTES TGW_PATHS
#define TGW_STATS_PER_KIND (TGW_PATHS + 1)

enum tgw_stat {
	TGW_STAT_SEND,
	TGW_STAT_ACTIVE = TGW_STAT_SEND + TGW_STATS_PER_KIND,
	TGW_STAT_PUT = TGW_STAT_ACTIVE + TGW_STATS_PER_KIND,
	TGW_STAT_GET = TGW_STAT_PUT + TGW_STATS_PER_KIND,
	TGW_STAT_ATOMIC = TGW_STAT_GET + TGW_STATS_PER_KIND,
	TGW_STAT_ARRIVED = TGW_STAT_ATOMIC + TGW_STATS_PER_KIND,
	TGW_STAT_UNEXPECTED,
	TGW_STAT_SERVED,
	TGW_STAT_TRIGGERED,
	TGW_STAT_FLUSH,
	TGW_STAT_FLUSH_WAITED,
	TGW_STAT_NO_RESOURCE,
	TGW_STAT_FAILED,
	TGW_STAT_PEERS_LOST,
	TGW_STAT_ENDPOINTS_OPENED,
	TGW_STAT_LANES_OPENED,
	TGW_STAT_DIRECT, /* written without the lock, so a race may lose one */
	/* The library counts these two. */
	TGW_STAT_LANE_SENT,
	TGW_STAT_LANE_RECEIVED,
	TGW_STATS,
};

#endif /* TGW_PROTO_STATS_H */
