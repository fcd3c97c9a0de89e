/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The inside of a link.
 *
 * The order of its locks is in proto/core.h.
 */
#ifndef TGW_LINK_INTERNAL_H
#define TGW_LINK_INTERNAL_H

#include <linux/hashtable.h>
#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/timer.h>
#include <linux/workqueue.h>
#include <net/ipv6.h>

#include "link/greeter.h"
#include "link/report.h"

/* For a connection to come up, and again for the answer to our offer. */
#define TGW_WIRE_UP_STEP (3 * HZ)
/* Connections that came up and achieved nothing, before their path is doubted. */
#define TGW_FRUITLESS_TO_STRIKE 2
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
	/* No connection, and none until the link is used again. */
	TGW_LINK_RESTING,
};

/* A way to the other host. Its user holds @outlet. */
struct tgw_path {
	struct tgw_outlet *outlet;
	struct tgw_locator to;
};

/**
 * struct tgw_paths - what a link knows of the ways to the other host
 * @count: of @rails; changing either takes tgw_links_lock as well as the mutex
 * @rails: the other host's
 * @crowded: it has said that it wants no more rc links
 * @slot: our rail in the latest attempt to connect
 * @transport: of that attempt
 * @strikes: failures, by our rail's slot, the other's index and the transport
 */
struct tgw_paths {
	u8 count;
	struct tgw_locator rails[TGW_MAX_RAILS];
	bool crowded;
	u8 slot;
	u8 transport;
	u8 strikes[TGW_MAX_RAILS][TGW_MAX_RAILS][TGW_TRANSPORTS];
};

/**
 * struct tgw_scout - tries a better transport beside the one in use
 * @conn: its connection, or NULL
 * @path: of that
 * @deadline: for that to come up, in jiffies
 * @backoff: the ticks between attempts are two to the power of this
 * @ticks: since the last one
 */
struct tgw_scout {
	struct tgw_conn *conn;
	struct tgw_path path;
	unsigned long deadline;
	u8 backoff;
	u16 ticks;
};

struct tgw_sink_window {
	struct tgw_pull *pull;
	u64 offset;
	struct tgw_target target;
	struct tgw_window window;
};

/* A ring. Each count chases the one before it, and indexes modulo the size. */
struct tgw_sink_windows {
	u32 exposed;
	u32 asked;
	u32 answered;
	u32 revoked;
	/* Exposed and not answered. */
	u32 bytes;
	/* Ticks with windows open since one was revoked. */
	u32 stuck;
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
	struct tgw_window window;
};

struct tgw_source_windows {
	u32 started;
	u32 finished;
	/* Ticks with windows open since one was finished. */
	u32 stuck;
	struct tgw_source_window ring[TGW_WINDOWS];
};

/**
 * struct tgw_channel - all that starts afresh with each connection
 * @conn: the connection
 * @outlet: its outlet, held
 * @greeter: for its HELLOs
 * @deadline: for the present step of the wire-up, in jiffies
 * @rails_version: the host's, when the other side was last told of its rails
 * @age: in ticks of use
 * @asked_at: when the offer or PING went that awaits its answer, or zero
 * @packet_size: the longest packet that both sides take
 * @credits: packets that we may send
 * @ping: the next packet asks for an answer
 * @pinged: the other side did
 * @cut: bytes of the first unsent frame that are out
 * @sinks: our windows that the other side is to fill
 * @demands: its windows that we are to fill
 * @sources: our windows that are being written to those
 * @join_length: the length of the frame that is arriving in parts, or zero
 * @joined: how much of it is in @join
 * @join: that frame, from kvmalloc()
 */
struct tgw_channel {
	struct tgw_conn *conn;
	struct tgw_outlet *outlet;
	struct tgw_greeter greeter;
	unsigned long deadline;
	u32 rails_version;
	u32 age;
	ktime_t asked_at;
	u32 packet_size;
	u32 credits;
	bool ping;
	bool pinged;
	u32 cut;
	struct tgw_sink_windows sinks;
	struct tgw_demands demands;
	struct tgw_source_windows sources;
	u32 join_length;
	u32 joined;
	void *join;
};

/**
 * struct tgw_attendance - a process in place of the link's worker
 * @lock: guards @task and @called, and is taken in interrupts
 * @task: the process, or NULL; read without @lock too
 * @called: there may be an event that nobody has seen to; read without @lock too
 * @backstop: passes such an event on to the worker
 * @arrivals: counts frames, under the link's mutex; read without it too
 */
struct tgw_attendance {
	spinlock_t lock; /* innermost */
	struct task_struct *task;
	bool called;
	struct timer_list backstop;
	u32 arrivals;
};

/*
 * References are held by watchers, a queued @task, page faults, an attendant, and
 * the table until @work has wound the link up. The work items hold none: they
 * are queued only under @mutex, under tgw_links_lock, under @lock while there is no
 * @error, or by the connection or the backstop, and link_finish() puts an end to all of these
 * before it cancels them.
 */
struct tgw_link {
	struct kref refs;
	atomic_t watchers;
	struct tgw_host *host;
	u64 incarnation;
	u64 epoch;
	u32 creator; /* a uid */
	struct tgw_task task;
	unsigned long scheduled_at; /* when @task last joined a batch */
	struct tgw_waker waker;
	struct tgw_attendance attendance;
	struct work_struct work;
	struct delayed_work pause;
	struct delayed_work tick;
	struct delayed_work idle;

	/* Under tgw_links_lock. Changing @locator also takes @mutex. */
	struct hlist_node table_node;
	/* While it counts against @creator, by the address that it started with. */
	struct hlist_node quota_node;
	struct in6_addr first_ip;
	/* Where the other host was last reached, or is being tried. */
	struct tgw_locator locator;
	/* As they were when the mutex could last be had for a report. */
	struct tgw_link_gauges gauges;
	bool met;
	/* Somebody other than @creator has asked for it. */
	bool shared;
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
	/* Frames in all epochs; the count wraps. */
	unsigned long taken;
	struct tgw_debt refusals_queued;
	struct list_head submitted;
	struct list_head submitted_pulls;
	struct list_head lookouts;

	/* Guards the rest, and every call on the connection. */
	struct mutex mutex;
	enum tgw_link_state state;
	/* NULL exactly while the state is DOWN or RESTING. */
	struct tgw_channel *channel;
	struct tgw_paths paths;
	struct tgw_scout scout;
	/* No frame has gone since it was last unused, so nothing needs its epoch. */
	bool blank;
	/* While blank: from then on, the other side may have lost it unseen. */
	unsigned long doubted_from;
	/* The other side's last packet said that it watches the link. */
	bool peer_watching;
	u32 rtt_us;
	/* What the watchers of events know. */
	enum tgw_link_status announced;
	u64 peer_epoch;
	u32 serial;
	u32 peer_serial;
	/* Attempts that have failed since it was up, and those that were refused. */
	unsigned int failures;
	unsigned int refusals;
	/* Connections that ended with work undone since any was done. */
	unsigned int fruitless;
	/* Those that were replaced for a stuck window since any was finished. */
	unsigned int stuck_connections;
	/* Ticks since the other side was last heard. */
	unsigned int silence;

	/* Frames in this epoch; the counts wrap. */
	u32 sent;
	u32 acked;
	u32 received;
	/* How many of the first unsent ones had been sent before. */
	u32 rewound;
	/* Those of @taken that are acknowledged; read without the mutex too. */
	unsigned long delivered;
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

/* For a caller with none of the locks that allow a plain kick. */
static inline void tgw_link_kick_unless_lost(struct tgw_link *link)
{
	spin_lock(&link->lock);
	if (!link->error)
		tgw_link_kick(link);
	spin_unlock(&link->lock);
}

/* At all times the connection is armed, or somebody is due to poll it. */
static inline void tgw_link_arm(struct tgw_link *link)
{
	struct tgw_conn *conn = link->channel->conn;

	if (conn->ops->arm(conn))
		tgw_link_kick(link);
}

/* The answer to our offer or our PING has come. */
static inline void tgw_link_answered(struct tgw_link *link)
{
	if (link->channel->asked_at)
		link->rtt_us =
			ktime_us_delta(ktime_get(), link->channel->asked_at);
	link->channel->asked_at = 0;
}

/* Gives @window room for the pages of @length bytes, up to @capacity. */
static inline int tgw_window_prepare(struct tgw_window *window, u64 length,
				     unsigned int capacity)
{
	window->count = 0;
	window->capacity = min_t(u64, capacity, (length >> PAGE_SHIFT) + 2);
	window->pages = kmalloc_array(window->capacity, sizeof(*window->pages),
				      GFP_KERNEL);
	return window->pages ? 0 : -ENOMEM;
}

static inline void tgw_window_finish(struct tgw_window *window)
{
	tgw_window_unpin(window);
	kfree(window->pages);
}

static inline bool tgw_locator_equal(const struct tgw_locator *a,
				     const struct tgw_locator *b)
{
	return a->port == b->port && ipv6_addr_equal(&a->ip, &b->ip);
}

/* Unless it says otherwise, a function below needs the link's mutex. */

/* host.c; needs no lock. */
u64 tgw_random_id(void);

/* key.c; likewise. */
int tgw_host_prove(struct tgw_host *host,
		   const struct tgw_proof_context *context, const u8 *bytes,
		   size_t length, u8 *proof);

/* table.c; these need no lock, and take tgw_links_lock. */
struct tgw_link *tgw_link_find_caller(struct tgw_outlet *outlet,
				      u64 incarnation,
				      const struct tgw_locator *locator,
				      bool create);
void tgw_link_unref(struct tgw_link *link);
int tgw_link_meet(struct tgw_link *link);
void tgw_link_unlist(struct tgw_link *link);
void tgw_links_visit(void (*visit)(struct tgw_link *link, void *arg),
		     void *arg);
/* Needs tgw_links_lock instead. */
void tgw_links_follow_rails(struct tgw_host *host);

/* state.c. Either the mutex or tgw_links_lock will do for the first. */
void tgw_link_lose(struct tgw_link *link, int err);
void tgw_link_init_work(struct tgw_link *link);
void tgw_link_break(struct tgw_link *link, int err);
int tgw_link_attach(struct tgw_link *link, struct tgw_conn *conn,
		    const struct tgw_path *path);
void tgw_link_detach(struct tgw_link *link, struct tgw_batch *batch);
bool tgw_link_in_use(struct tgw_link *link);
void tgw_link_rest(struct tgw_link *link, struct tgw_batch *batch);

/* attend.c; needs no lock. */
void tgw_link_init_attendance(struct tgw_link *link);

/* timers.c. Likewise for the first; the second needs no lock. */
void tgw_link_start_ticks(struct tgw_link *link);
u32 tgw_link_silence_ms(const struct tgw_link *link);
void tgw_link_init_timers(struct tgw_link *link);
void tgw_link_forget_later(struct tgw_link *link);

/* path.c. The first needs tgw_links_lock instead. */
bool tgw_host_has_rail_to(const struct tgw_host *host,
			  const struct tgw_locator *rails, unsigned int count);
bool tgw_link_is_crowded(const struct tgw_link *link);
bool tgw_path_choose(struct tgw_link *link, struct tgw_path *path);
bool tgw_path_choose_better(struct tgw_link *link, struct tgw_path *path);
bool tgw_paths_have_ud(struct tgw_link *link);
unsigned int tgw_paths_count(struct tgw_link *link);
void tgw_path_take(struct tgw_link *link, const struct tgw_path *path);
void tgw_path_strike(struct tgw_link *link, bool refused);
void tgw_paths_forgive(struct tgw_link *link);
void tgw_paths_tell(struct tgw_link *link, struct tgw_packet *packet);
int tgw_paths_learn(struct tgw_link *link, const struct tgw_record *record);

/* scout.c */
void tgw_scout_tick(struct tgw_link *link);
bool tgw_scout_take_over(struct tgw_link *link, struct tgw_batch *batch);
void tgw_scout_recall(struct tgw_link *link);

/* report.c */
void tgw_link_describe(struct tgw_link *link, struct tgw_link_report *report);
void tgw_link_announce(struct tgw_link *link);

/* hello.c */
int tgw_link_offer(struct tgw_link *link);
int tgw_link_greet(struct tgw_link *link);
enum tgw_verdict tgw_link_judge(struct tgw_link *link,
				const struct tgw_hello *offer,
				const struct tgw_path *path);
int tgw_link_accept(struct tgw_link *link, const struct tgw_arrival *offer);

/* caller.c; these need tgw_links_lock instead. */
int tgw_caller_add(struct tgw_outlet *outlet, struct tgw_conn *conn,
		   const struct in6_addr *ip);
void tgw_callers_dismiss(struct tgw_outlet *outlet);

/* send.c; scheduling needs no lock. */
void tgw_link_schedule(struct tgw_link *link, struct tgw_batch *batch);
void tgw_link_run_task(struct tgw_task *task, struct tgw_batch *batch);
void tgw_link_transmit(struct tgw_link *link, struct tgw_batch *batch);
void tgw_link_uncork(struct tgw_link *link, struct tgw_batch *batch);
int tgw_link_acknowledge(struct tgw_link *link, u32 received);
int tgw_link_rewind(struct tgw_link *link, u32 received);
void tgw_link_purge(struct tgw_link *link);

/* receive.c */
void tgw_link_progress(struct tgw_link *link, struct tgw_batch *batch);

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
