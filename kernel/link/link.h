/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the link layer offers: frames delivered exactly once and in order to
 * another host, or else one "lost"; and a bulk move between two buffers.
 *
 * Lock order: a link's mutex, then an endpoint's lock, then the spinlocks and
 * leaf mutexes of this layer. Upcalls may hold the link's mutex. So all that is
 * declared here, unless it says otherwise, may be called under an endpoint's
 * lock and from upcalls, never takes a link's mutex, and makes no upcall. All
 * of it needs process context.
 */
#ifndef TGW_LINK_H
#define TGW_LINK_H

#include <linux/in6.h>
#include <linux/list.h>
#include <linux/sizes.h>

#include "batch.h"
#include "mem/buffer.h"

struct net;
struct tgw_host;
struct tgw_link;

/* The link cuts a frame that is longer than a packet, and joins it again. */
#define TGW_FRAME_MAX (SZ_32K + 256)

/* No user has this one. */
#define TGW_ANY_UID U32_MAX

/* From kvmalloc(); whoever holds it last calls kvfree(). */
struct tgw_frame {
	struct list_head node;
	/* These two are for the layer above, while the frame is its own. */
	struct tgw_link *link;
	int error; /* in one with no bytes, which stands for the loss of @link */
	u32 length;
	u8 bytes[] __aligned(8);
};

/*
 * Where a host listens. A @port of zero is nowhere. IPv4 is v4-mapped. @hint tells
 * this layer what to try there first.
 */
struct tgw_locator {
	struct in6_addr ip;
	__be16 port;
	u8 hint;
};

/* Names the source of a bulk move. The link carries it and never looks in. */
struct tgw_source_name {
	u64 endpoint;
	u32 id;
};

/* What the other host has made us queue since a point in the link's frames. */
struct tgw_debt {
	unsigned long since;
	u32 bytes;
};

/*
 * The host that a new endpoint in @net belongs to, valid as long as @net is.
 * Incarnations are never zero.
 */
struct tgw_host *tgw_host_of(struct net *net);
struct net *tgw_host_net(const struct tgw_host *host);
u64 tgw_host_incarnation(const struct tgw_host *host);
void tgw_host_locator(struct tgw_host *host, struct tgw_locator *locator);

/*
 * Finds or creates the link to another incarnation, which connects in the
 * background. Fails with -ENETUNREACH when no rail can reach @locator, and
 * with -EDQUOT if @uid has too many links that have never connected.
 *
 * Every reference from here or from tgw_link_hold() also watches the link:
 * keepalives run while there is one. A link is marked lost before
 * tgw_proto_link_lost() is called, and from then on this returns a successor,
 * which makes no upcall until that one has returned.
 */
struct tgw_link *tgw_link_get(struct tgw_host *host, u64 incarnation,
			      const struct tgw_locator *locator, u32 uid);
void tgw_link_hold(struct tgw_link *link);
void tgw_link_put(struct tgw_link *link);
struct tgw_host *tgw_link_host(const struct tgw_link *link);
u64 tgw_link_incarnation(const struct tgw_link *link);
/* For a lost link: the one uid that can have pairs on it, or else TGW_ANY_UID. */
u32 tgw_link_sole_user(const struct tgw_link *link);
/* Whether it is lost with -EREMCHG, which it may not have reported yet. */
bool tgw_link_is_superseded(const struct tgw_link *link);

/* Takes @frame, even if the link is lost. It goes out when @batch runs. */
void tgw_link_send(struct tgw_link *link, struct tgw_frame *frame,
		   struct tgw_batch *batch);
/* The same for a frame that no credit bounds, which is dropped in a flood. */
void tgw_link_send_refusal(struct tgw_link *link, struct tgw_frame *frame,
			   struct tgw_batch *batch);
/*
 * Starts @debt afresh if all frames before it have been acknowledged. If not, then
 * neither has any of its own, and this returns false.
 */
bool tgw_link_settle(struct tgw_link *link, struct tgw_debt *debt);

/*
 * Fills @sink->length bytes (not 0) of @sink from the other host's @name. On
 * success it has taken over one of the caller's uses of @sink, and drops that
 * when nothing can write there any more. A failure is then in @sink->status:
 * -EFAULT or -ENOMEM for the sink's memory, -EREMOTEIO for the source's,
 * -EKEYREVOKED if the source was failed with that, -ECONNRESET if it or either
 * address space is gone, or the link's error. Returns 0, -ENOMEM or the error of a lost link.
 */
int tgw_link_pull(struct tgw_link *link, struct tgw_bulk *sink,
		  const struct tgw_source_name *name, struct tgw_batch *batch);

/* Lets go, soon, of the sinks on which the caller used tgw_bulk_fail(). */
void tgw_link_reap_sinks(struct tgw_link *link, struct tgw_batch *batch);

/* ->run() is called like an upcall, just before the link fills packets. */
struct tgw_lookout {
	struct list_head node;
	void (*run)(struct tgw_lookout *lookout, struct tgw_batch *batch);
};

/*
 * If new frames would wait anyway, for a completion that is sure to come,
 * returns true and runs @lookout once when it comes or the connection ends.
 * From within ->run() it returns false.
 */
bool tgw_link_add_lookout(struct tgw_link *link, struct tgw_lookout *lookout);

/*
 * Handles what has arrived without waiting for an interrupt, unless another
 * thread is at it. Call it with no lock held.
 */
void tgw_link_poll(struct tgw_link *link, struct tgw_batch *batch);

/* Counts the frames that have come, and wraps. */
u32 tgw_link_arrivals(const struct tgw_link *link);

/*
 * Has the calling thread woken in place of the link's worker, unless another one is.
 * If that succeeds the thread keeps the link, unwatched, until it leaves. Meanwhile it
 * polls, at least whenever the link calls.
 */
bool tgw_link_attend(struct tgw_link *link);
bool tgw_link_calls(const struct tgw_link *link);
void tgw_link_leave(struct tgw_link *link);

/* Exit loses every link, and returns after the last upcall. */
int tgw_link_init(void);
void tgw_link_exit(void);

/* Upcalls, which the layer above defines. */

/* @bytes is 8-byte aligned and valid until this returns. */
void tgw_proto_link_frame(struct tgw_link *link, const void *bytes,
			  size_t length, struct tgw_batch *batch);

/*
 * The link's last upcall. @err is -EHOSTUNREACH if it never connected,
 * -EHOSTDOWN if the host fell silent, -ECONNRESET if it has a new incarnation
 * or epoch, -EPROTONOSUPPORT if it speaks no version of ours, -EPROTO if it
 * broke the protocol, and -ENETUNREACH if no rail leads there any more. It is
 * -ETIME for a link that nobody had used for long, and -EREMCHG for one that has
 * sent nothing because another link has reached its host first.
 */
void tgw_proto_link_lost(struct tgw_link *link, int err,
			 struct tgw_batch *batch);

/*
 * Returns a use of the source that was offered to this link under @name, or
 * NULL. Hold it for one window or one fault, no longer.
 */
struct tgw_bulk *tgw_proto_link_source(struct tgw_link *link,
				       const struct tgw_source_name *name);

#endif /* TGW_LINK_H */
