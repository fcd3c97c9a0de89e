/* SPDX-License-Identifier: MIT */
/*
 * Active messages: a message names a handler, which its receiver runs.
 *
 * Handlers and pending callbacks run inside the calls that poll, test, probe or
 * wait, one at a time, and never inside a post. They may make any call on the
 * endpoint except tgw_close(); no other callback runs until they return. A
 * tgw_poll() there can report what the enclosing call is waiting for.
 */
#include <tagwire.h>

#ifndef TAGWIRE_ACTIVE_H
#define TAGWIRE_ACTIVE_H

/* It and its bytes, which are aligned for any type, last while the handler runs. */
struct tgw_active {
	void *bytes;
	size_t length;
	uint64_t header;
	uint32_t peer;
	uint32_t id;
};

typedef void tgw_handler_fn(struct tgw_endpoint *ep,
			    const struct tgw_active *message, void *arg);

/*
 * @id is below TGW_HANDLERS. A NULL @handler removes it: later messages fail at
 * their senders with -EBADRQC, and those that had been accepted are dropped.
 */
int tgw_set_handler(struct tgw_endpoint *ep, uint32_t id,
		    tgw_handler_fn *handler, void *arg);
/*
 * For a handler: returns its message's bytes in memory that lasts until
 * tgw_active_release() or tgw_close(), or NULL if there is none to be had.
 */
void *tgw_active_keep(struct tgw_endpoint *ep);
void tgw_active_release(void *bytes);

/*
 * The posts take TGW_MORE and TGW_FENCE. One sender's handlers run in the order
 * of its posts. They return -EAGAIN at once, having done nothing, while @peer
 * has too many of our messages to take or callbacks are pending for it.
 *
 * A message completes when it has reached the peer's endpoint, or with -EBADRQC
 * if that has no such handler. With a NULL @request only a failure is reported.
 */

/* Up to inject_max bytes are copied on return; more are read in place. */
int tgw_post_active(struct tgw_endpoint *ep, uint32_t peer, uint32_t id,
		    uint64_t header, const void *buffer, size_t length,
		    unsigned int flags, struct tgw_request *request,
		    void *context);
/* As tgw_post_send_packed(). @pack is not called if the post gives -EAGAIN. */
int tgw_post_active_packed(struct tgw_endpoint *ep, uint32_t peer, uint32_t id,
			   uint64_t header,
			   size_t (*pack)(void *to, size_t capacity, void *arg),
			   void *arg, size_t capacity, unsigned int flags,
			   struct tgw_request *request, void *context);
/*
 * The message is @prefix, which is copied on return, and then up to iov_max - 1
 * segments, which are read in place. @request must not be NULL.
 */
int tgw_post_activev(struct tgw_endpoint *ep, uint32_t peer, uint32_t id,
		     uint64_t header, const void *prefix, size_t prefix_length,
		     const struct iovec *iov, size_t count, unsigned int flags,
		     struct tgw_request *request, void *context);

/*
 * A post that waits for room. The caller sets @run, and leaves the structure in
 * place until it is done or purged. @run posts, and returns -EAGAIN to stay
 * first in the queue, or anything else when it is done.
 */
struct tgw_pending {
	struct tgw_pending *next; /* private */
	int (*run)(struct tgw_endpoint *ep, struct tgw_pending *pending);
};

/* Those of one peer run in order, once it has room or is gone. */
int tgw_pending_add(struct tgw_endpoint *ep, uint32_t peer,
		    struct tgw_pending *pending);
/*
 * Takes those of @peer, or of all for TGW_PEER_ANY, off their queues, calls
 * @purged (unless NULL) for each in order, and returns how many there were.
 */
int tgw_pending_purge(struct tgw_endpoint *ep, uint32_t peer,
		      void (*purged)(struct tgw_pending *pending, void *arg),
		      void *arg);

#endif /* TAGWIRE_ACTIVE_H */
