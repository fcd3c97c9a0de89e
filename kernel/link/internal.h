/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The inside of a link.
 *
 * Lock order: the rails' admin lock, a link's mutex, an endpoint's lock,
 * tgw_links_lock, a link's spinlock, a connection's spinlock.
 */
#ifndef TGW_LINK_INTERNAL_H
#define TGW_LINK_INTERNAL_H

#include <linux/hashtable.h>
#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/workqueue.h>

#include "link/packet.h"
#include "link/rail.h"

/* For a connection to come up, and again for the answer to our offer. */
#define TGW_WIRE_UP_STEP (3 * HZ)
#define TGW_NAME_HASH_BITS 7

enum tgw_link_state {
	/* No connection. The next attempt starts when the pause is over. */
	TGW_LINK_DOWN,
	TGW_LINK_CONNECTING,
	/* Our offer is out. */
	TGW_LINK_GREETING,
	TGW_LINK_UP,
	/* The connection is of no more use, and the link's work will close it. */
	TGW_LINK_BROKEN,
};

/* Pinned pages, and the array that @window points to. */
struct tgw_pinned {
	struct tgw_window window;
	struct page *pages[TGW_WINDOW_PAGES];
};

struct tgw_sink_window {
	struct tgw_pull *pull;
	u64 offset;
	struct tgw_target target;
	struct tgw_pinned pinned;
};

/* A ring. Each count chases the one before it, and indexes modulo the size. */
struct tgw_sink_windows {
	u32 exposed;
	u32 asked;
	u32 answered;
	u32 revoked;
	/* Exposed and not answered. */
	u32 bytes;
	struct tgw_sink_window ring[TGW_WINDOWS];
};

/* The other side's PULL. */
struct tgw_demand {
	struct tgw_source_name name;
	u64 offset;
	u32 length;
	u32 written;
	struct tgw_target target;
	enum tgw_outcome outcome;
};

/* A ring like the one above. */
struct tgw_demands {
	u32 received;
	u32 served;
	u32 answered;
	struct tgw_demand ring[TGW_WINDOWS];
};

struct tgw_source_window {
	struct tgw_bulk *source;
	struct tgw_pinned pinned;
};

struct tgw_source_windows {
	u32 started;
	u32 finished;
	struct tgw_source_window ring[TGW_WINDOWS];
};

/**
 * struct tgw_channel - all that starts afresh with each connection
 * @conn: the connection
 * @deadline: for the present step of the wire-up, in jiffies
 * @packet_size: the longest packet that both sides take
 * @credits: packets that we may send
 * @ping: the next packet asks for an answer
 * @pinged: the other side did
 * @peer_watching: its last packet said that it watches the link
 * @cut: bytes of the first unsent frame that are out
 * @sinks: our windows that the other side is to fill
 * @demands: its windows that we are to fill
 * @sources: our windows that are being written to those
 * @join_length: the length of the frame that is arriving in parts, or zero
 * @joined: how much of it is in @join
 * @join: that frame
 */
struct tgw_channel {
	struct tgw_conn *conn;
	unsigned long deadline;
	u32 packet_size;
	u32 credits;
	bool ping;
	bool pinged;
	bool peer_watching;
	u32 cut;
	struct tgw_sink_windows sinks;
	struct tgw_demands demands;
	struct tgw_source_windows sources;
	u32 join_length;
	u32 joined;
	u8 join[TGW_FRAME_MAX] __aligned(8);
};

struct tgw_link_counters {
	u64 reconnects;
	u64 packets_sent;
	u64 packets_received;
	u64 empty_packets_sent;
	u64 frames_sent;
	u64 frames_received;
	u64 frames_replayed;
	u64 windows_pulled;
	u64 bytes_pulled;
	u64 bytes_written;
	u64 source_faults;
};

/*
 * References are held by watchers, by a queued @task, by page faults, and by
 * the table until @work has wound the link up. The work items hold none: they
 * are queued only under @mutex, under tgw_links_lock, or by the connection, and
 * link_finish() puts an end to all three before it cancels them.
 */
struct tgw_link {
	struct kref refs;
	atomic_t watchers;
	struct tgw_host *host;
	u64 incarnation;
	u64 epoch;
	u32 creator; /* a uid */
	struct tgw_task task;
	struct tgw_waker waker;
	struct work_struct work;
	struct delayed_work pause;
	struct delayed_work tick;

	/* Under tgw_links_lock. Changing @rail or @locator also takes @mutex. */
	struct hlist_node table_node;
	struct tgw_rail *rail;
	struct tgw_locator locator;
	bool met;
	/* An earlier link to this incarnation has yet to report its loss. */
	bool held_back;
	bool sever;

	/* Guards what the layer above hands in, up to @mutex. */
	spinlock_t lock;
	/* Why the link is lost. Set once. */
	int error;
	/* A completion is sure to come, and small frames wait for it. */
	bool corked;
	bool reap;
	u32 submitted_bytes;
	struct list_head submitted;
	struct list_head submitted_pulls;
	struct list_head lookouts;

	/* Guards the rest, and every call on the connection. */
	struct mutex mutex;
	enum tgw_link_state state;
	/* NULL exactly while the state is DOWN. */
	struct tgw_channel *channel;
	u64 peer_epoch;
	u32 serial;
	u32 peer_serial;
	/* Attempts in a row that failed, and of those, that were refused. */
	unsigned int failures;
	unsigned int refusals;
	/* Connections that ended with work undone since any was done. */
	unsigned int fruitless;
	/* Ticks since the other side was last heard. */
	unsigned int silence;

	/* Frames in this epoch; the counts wrap. */
	u32 sent;
	u32 acked;
	u32 received;
	struct list_head unsent;
	struct list_head unacked;

	/* Pulls that could start a window, and all the others. */
	struct list_head runnable_pulls;
	struct list_head parked_pulls;
	/* Of those, by name, the ones that wait for READY. */
	DECLARE_HASHTABLE(stalled_pulls, TGW_NAME_HASH_BITS);
	/* Sources' page faults by name, and those that READY has yet to tell of. */
	DECLARE_HASHTABLE(faults, TGW_NAME_HASH_BITS);
	struct list_head finished_faults;

	struct tgw_link_counters counters;
};

/* Ways to misbehave, for tests; see Documentation/rails.rst. */
struct tgw_link_switches {
	u16 wire_version;
	atomic_t corrupt_packet;
	atomic_t corrupt_frame;
};

extern struct tgw_link_switches tgw_link_switches;
extern struct workqueue_struct *tgw_link_workqueue;
/* Guards the table of links and the list of rails. */
extern struct mutex tgw_links_lock;

static inline int tgw_link_error(const struct tgw_link *link)
{
	return READ_ONCE(link->error);
}

static inline bool tgw_link_held_back(const struct tgw_link *link)
{
	/* Pairs with the release in tgw_link_unlist(). */
	return smp_load_acquire(&link->held_back);
}

static inline void tgw_link_kick(struct tgw_link *link)
{
	queue_work(tgw_link_workqueue, &link->work);
}

static inline struct tgw_window *tgw_pinned_prepare(struct tgw_pinned *pinned,
						    unsigned int capacity)
{
	pinned->window.pages = pinned->pages;
	pinned->window.capacity = capacity;
	return &pinned->window;
}

/* Unless it says otherwise, a function below needs the link's mutex. */

/* host.c; needs no lock. */
u64 tgw_random_id(void);

/* table.c; these need no lock, and take tgw_links_lock. */
struct tgw_link *tgw_link_find_caller(struct tgw_rail *rail, u64 incarnation,
				      const struct tgw_locator *locator,
				      bool create);
void tgw_link_unref(struct tgw_link *link);
void tgw_link_meet(struct tgw_link *link);
void tgw_link_unlist(struct tgw_link *link);
void tgw_links_visit(void (*visit)(struct tgw_link *link, void *arg),
		     void *arg);

/* state.c. Either the mutex or tgw_links_lock will do for the first two. */
void tgw_link_lose(struct tgw_link *link, int err);
void tgw_link_start_ticks(struct tgw_link *link);
void tgw_link_init_work(struct tgw_link *link);
void tgw_link_break(struct tgw_link *link, int err);
int tgw_link_attach(struct tgw_link *link, struct tgw_conn *conn);
void tgw_link_detach(struct tgw_link *link, struct tgw_batch *batch);

/* hello.c; the first two need no lock. */
const struct tgw_hello *tgw_hello_check(struct tgw_arrival *packet);
int tgw_hello_refuse(struct tgw_conn *conn, const struct tgw_host *host,
		     enum tgw_verdict verdict);
int tgw_link_greet(struct tgw_link *link);
enum tgw_verdict tgw_link_judge(struct tgw_link *link,
				const struct tgw_hello *offer);
int tgw_link_accept(struct tgw_link *link, const struct tgw_hello *offer);

/* caller.c; these need tgw_links_lock instead. */
int tgw_caller_add(struct tgw_rail *rail, struct tgw_conn *conn,
		   const struct in6_addr *ip);
void tgw_callers_dismiss(struct tgw_rail *rail);

/* send.c; scheduling needs no lock. */
void tgw_link_schedule(struct tgw_link *link, struct tgw_batch *batch);
void tgw_link_run_task(struct tgw_task *task, struct tgw_batch *batch);
void tgw_link_transmit(struct tgw_link *link, struct tgw_batch *batch);
void tgw_link_uncork(struct tgw_link *link, struct tgw_batch *batch);
int tgw_link_acknowledge(struct tgw_link *link, u32 received);
void tgw_link_rewind(struct tgw_link *link);
void tgw_link_purge(struct tgw_link *link);

/* receive.c */
bool tgw_link_progress(struct tgw_link *link, struct tgw_batch *batch);

/* sink.c */
void tgw_sinks_collect(struct tgw_link *link, struct tgw_batch *batch);
int tgw_sinks_start(struct tgw_link *link, struct tgw_batch *batch);
bool tgw_sinks_have_records(const struct tgw_link *link);
void tgw_sinks_fill(struct tgw_link *link, struct tgw_packet *packet);
int tgw_sinks_done(struct tgw_link *link, const struct tgw_record *record,
		   struct tgw_batch *batch);
int tgw_sinks_ready(struct tgw_link *link, const struct tgw_record *record,
		    struct tgw_batch *batch);
void tgw_sinks_revoked(struct tgw_link *link, struct tgw_batch *batch);
void tgw_sinks_rewind(struct tgw_link *link, struct tgw_batch *batch);
void tgw_sinks_fail(struct tgw_link *link, struct tgw_batch *batch);

/* source.c */
int tgw_sources_demand(struct tgw_link *link, const struct tgw_record *record);
int tgw_sources_serve(struct tgw_link *link, struct tgw_batch *batch);
bool tgw_sources_have_records(const struct tgw_link *link);
void tgw_sources_fill(struct tgw_link *link, struct tgw_packet *packet);
void tgw_sources_written(struct tgw_link *link, struct tgw_batch *batch);
void tgw_sources_rewind(struct tgw_link *link, struct tgw_batch *batch);
void tgw_sources_purge(struct tgw_link *link);

#endif /* TGW_LINK_INTERNAL_H */
