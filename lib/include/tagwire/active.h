/* SPDX-License-Identifier: MIT */
/* Active messages: a message names a handler, which its receiver runs. */
#include <tagwire.h>

#ifndef TAGWIRE_ACTIVE_H
#define TAGWIRE_ACTIVE_H

/**
 * struct tgw_active - a message, for a handler of tgw_set_handler()
 * @bytes: its bytes, aligned for any type
 * @length: how many
 * @header: as its sender gave it
 * @peer: its sender
 * @id: the handler that it names
 */
struct tgw_active {
	void *bytes;
	size_t length;
	uint64_t header;
	uint32_t peer;
	uint32_t id;
};

typedef void tgw_handler_fn(struct tgw_endpoint *ep,
			    const struct tgw_active *message, void *arg);

/**
 * tgw_set_handler() - set the handler of an active message
 *
 * A NULL @handler removes it: later messages fail at their senders with -EBADRQC,
 * and those that had been accepted are dropped.
 *
 * Handlers and pending callbacks run inside the calls that poll, test, probe or
 * wait, one at a time, and never inside a post. They may make any call on the
 * endpoint except tgw_close(); no other callback runs until they return. A
 * tgw_poll() there can report what the enclosing call is waiting for.
 *
 * Buffers: A message and its bytes last while the handler runs, unless it calls
 * tgw_active_keep().
 *
 * Return: 0, or a negative errno.
 * -EINVAL: @id is not below TGW_HANDLERS.
 * -ENOMEM: The library is out of memory.
 */
int tgw_set_handler(struct tgw_endpoint *ep, uint32_t id,
		    tgw_handler_fn *handler, void *arg);

/**
 * tgw_active_keep() - keep an active message's bytes
 *
 * A handler calls tgw_active_keep() to use its message's bytes after it has
 * returned. tgw_active_release() frees them, and takes NULL too.
 *
 * Buffers: They last until tgw_active_release() or tgw_close().
 *
 * Threads: Both count as uses of the endpoint, which one thread at a time may
 * make.
 *
 * Return: The bytes, possibly at another address, or NULL outside a handler or
 * for lack of memory.
 */
void *tgw_active_keep(struct tgw_endpoint *ep);
void tgw_active_release(void *bytes);

/**
 * tgw_post_active() - send an active message
 *
 * Has @peer run its handler @id. One sender's handlers run in the order of its
 * posts. A message completes when it has reached the peer's endpoint, or with
 * -EBADRQC if that has no such handler.
 *
 * tgw_post_active() sends a buffer, and with a NULL @request reports only a
 * failure. The other two need a request. tgw_post_active_packed() calls @pack as
 * tgw_post_send_packed() does, unless it gives -EAGAIN. tgw_post_activev() sends
 * @prefix and then up to iov_max - 1 segments.
 *
 * Flags: TGW_FENCE, TGW_MORE
 *
 * Buffers: @prefix, and a @buffer of up to inject_max bytes, are copied on return.
 * Other bytes are read in place: leave them unchanged until the message has
 * completed or, without a request, until a later flush has.
 *
 * Return: As for tgw_post_send().
 * -EAGAIN: @peer has too many of our messages to take, or callbacks are pending
 *	for it. See tgw_pending_add().
 * -EINVAL: @id is not below TGW_HANDLERS, or the length is above active_max.
 */
int tgw_post_active(struct tgw_endpoint *ep, uint32_t peer, uint32_t id,
		    uint64_t header, const void *buffer, size_t length,
		    unsigned int flags, struct tgw_request *request,
		    void *context);
int tgw_post_active_packed(struct tgw_endpoint *ep, uint32_t peer, uint32_t id,
			   uint64_t header,
			   size_t (*pack)(void *to, size_t capacity, void *arg),
			   void *arg, size_t capacity, unsigned int flags,
			   struct tgw_request *request, void *context);
int tgw_post_activev(struct tgw_endpoint *ep, uint32_t peer, uint32_t id,
		     uint64_t header, const void *prefix, size_t prefix_length,
		     const struct iovec *iov, size_t count, unsigned int flags,
		     struct tgw_request *request, void *context);

/**
 * struct tgw_pending - a post that waits for room
 * @next: private
 * @run: posts, and returns -EAGAIN to stay first in the queue, or anything else
 *	when it is done
 */
struct tgw_pending {
	struct tgw_pending *next;
	int (*run)(struct tgw_endpoint *ep, struct tgw_pending *pending);
};

/**
 * tgw_pending_add() - post when a peer has room
 *
 * tgw_pending_add() queues a callback. Those of one peer run in order, where
 * handlers do, once it has room or is gone.
 *
 * tgw_pending_purge() takes those of @peer, or of all for TGW_PEER_ANY, off their
 * queues, and calls @purged (unless NULL) for each in order.
 *
 * Buffers: *@pending stays in place until it is done or purged.
 *
 * Return: 0, or how many were purged, or a negative errno.
 * -EINVAL: @pending or its callback is NULL.
 * -EBADSLT: No peer has this number.
 * -ESHUTDOWN: From tgw_pending_add(): the endpoint has been shut down.
 */
int tgw_pending_add(struct tgw_endpoint *ep, uint32_t peer,
		    struct tgw_pending *pending);
int tgw_pending_purge(struct tgw_endpoint *ep, uint32_t peer,
		      void (*purged)(struct tgw_pending *pending, void *arg),
		      void *arg);

#endif /* TAGWIRE_ACTIVE_H */
