/* SPDX-License-Identifier: MIT */
/* Tagged messages: sends, receives and probes. */
#include <tagwire.h>

#ifndef TAGWIRE_MESSAGE_H
#define TAGWIRE_MESSAGE_H

/**
 * tgw_tag96() - make a tag or a mask
 *
 * A message matches if its tag equals the receive's in every bit that the mask
 * has set. tgw_tag96() makes either from all 96 bits. tgw_tag64() makes a tag
 * whose high 32 bits are zero, and tgw_mask64() a mask that requires them to be
 * equal. TGW_MASK_EXACT compares every bit, and TGW_MASK_ANY none.
 *
 * Threads: Safe at any time.
 *
 * Return: The tag or mask.
 */
TGW_INLINE struct tgw_tag tgw_tag96(uint32_t high, uint64_t low);
TGW_INLINE struct tgw_tag tgw_tag64(uint64_t tag);
TGW_INLINE struct tgw_tag tgw_mask64(uint64_t mask);
#define TGW_MASK_EXACT tgw_tag96(UINT32_MAX, UINT64_MAX)
#define TGW_MASK_ANY tgw_tag96(0, 0)

/**
 * tgw_post_send() - start a send
 *
 * tgw_post_send() sends @length bytes to @peer, and tgw_post_sendv() up to
 * iov_max segments as one message. With a NULL @request the send is unsignalled:
 * only a failure is reported, by tgw_poll(), with @context.
 *
 * tgw_post_send_packed() calls @pack once, before it returns, to write up to
 * @capacity bytes and return how many. Its @request must not be NULL.
 *
 * Flags: TGW_DATA, TGW_SYNC, TGW_CONFIRM, TGW_FENCE, TGW_TRIGGERED, TGW_MORE,
 * TGW_UNTAGGED
 *
 * Buffers: Up to inject_max bytes are copied on return, unless the send is
 * triggered or they are in a dma-buf. Leave any others unchanged until the send
 * has completed or, if it is unsignalled, until a later flush has. The array @iov
 * is free on return.
 *
 * Return: 0, and the send then completes exactly once, with 0 or a status that
 * tagwire(7) lists. Or a negative errno, and nothing has happened.
 * -EINVAL: A bad flag, too many segments, a missing @request, or @pack returned
 *	more than @capacity.
 * -EBADSLT: No peer has this number.
 * -EFAULT: @iov is NULL.
 * -ENOMEM: There is no memory for another operation.
 * -ESHUTDOWN: The endpoint has been shut down.
 */
TGW_INLINE int tgw_post_send(struct tgw_endpoint *ep, uint32_t peer,
			     struct tgw_tag tag, uint64_t data,
			     const void *buffer, size_t length,
			     unsigned int flags, struct tgw_request *request,
			     void *context);
int tgw_post_sendv(struct tgw_endpoint *ep, uint32_t peer, struct tgw_tag tag,
		   uint64_t data, const struct iovec *iov, size_t count,
		   unsigned int flags, struct tgw_request *request,
		   void *context);
int tgw_post_send_packed(struct tgw_endpoint *ep, uint32_t peer,
			 struct tgw_tag tag, uint64_t data,
			 size_t (*pack)(void *to, size_t capacity, void *arg),
			 void *arg, size_t capacity, unsigned int flags,
			 struct tgw_request *request, void *context);

/**
 * tgw_inject() - send a short message without a request
 *
 * An unsignalled send of up to inject_max bytes. Only a failure is reported, by
 * tgw_poll().
 *
 * Flags: TGW_DATA, TGW_FENCE, TGW_MORE, TGW_UNTAGGED
 *
 * Buffers: @buffer is free on return.
 *
 * Return: 0, or an error of tgw_post_send(), or one of these.
 * -EINVAL: @length is above inject_max, or @buffer is in a dma-buf.
 * -EAGAIN: Too many earlier injects are waiting. Poll, and try again.
 */
TGW_INLINE int tgw_inject(struct tgw_endpoint *ep, uint32_t peer,
			  struct tgw_tag tag, uint64_t data, const void *buffer,
			  size_t length, unsigned int flags);

/**
 * tgw_send() - send a message and wait
 *
 * tgw_send() is tgw_post_send() followed by tgw_wait() without a deadline.
 * tgw_send64() does the same with a 64-bit tag and no flags.
 *
 * Flags: TGW_DATA, TGW_SYNC, TGW_CONFIRM, TGW_FENCE, TGW_UNTAGGED
 *
 * Buffers: @buffer is free on return.
 *
 * Return: 0, an error of tgw_post_send(), or the send's status.
 */
int tgw_send(struct tgw_endpoint *ep, uint32_t peer, struct tgw_tag tag,
	     uint64_t data, const void *buffer, size_t length,
	     unsigned int flags);
TGW_INLINE int tgw_send64(struct tgw_endpoint *ep, uint32_t peer, uint64_t tag,
			  const void *buffer, size_t length);

/**
 * tgw_post_recv() - start a receive
 *
 * Takes the oldest message from @peer, or from anyone for TGW_PEER_ANY, whose tag
 * equals @tag in the bits of @mask. tgw_post_recv() lays it in one buffer, and
 * tgw_post_recvv() in up to iov_max segments. A longer message fills them, and
 * completes with -EMSGSIZE.
 *
 * Flags: TGW_MORE, TGW_UNTAGGED
 *
 * Buffers: They belong to the receive until @request has been reported. The array
 * @iov is free on return.
 *
 * Return: 0, and the receive then completes exactly once, with 0 or a status that
 * tagwire(7) lists. Or a negative errno, and nothing has happened.
 * -EINVAL: A bad flag, too many segments, or a NULL @request.
 * -EBADSLT: No peer has this number.
 * -EFAULT: @iov is NULL.
 * -ENOMEM: There is no memory for another operation.
 * -ESHUTDOWN: The endpoint has been shut down.
 */
TGW_INLINE int tgw_post_recv(struct tgw_endpoint *ep, uint32_t peer,
			     struct tgw_tag tag, struct tgw_tag mask,
			     void *buffer, size_t capacity, unsigned int flags,
			     struct tgw_request *request, void *context);
int tgw_post_recvv(struct tgw_endpoint *ep, uint32_t peer, struct tgw_tag tag,
		   struct tgw_tag mask, const struct iovec *iov, size_t count,
		   unsigned int flags, struct tgw_request *request,
		   void *context);

/**
 * tgw_post_recv_multi() - receive many messages into one buffer
 *
 * Lays the messages end to end. tgw_poll() reports each as a TGW_OP_RECV_PART
 * with @context. After them @request completes: once less than @min_free bytes,
 * or none, are left, or the next message does not fit. Only a first message is
 * truncated. One sender's messages are reported in order, also from buffer to
 * buffer.
 *
 * Flags: TGW_MORE, TGW_UNTAGGED
 *
 * Buffers: A part may be read once it has been reported. The whole buffer is the
 * caller's again when @request has been.
 *
 * Return: As for tgw_post_recv().
 */
int tgw_post_recv_multi(struct tgw_endpoint *ep, uint32_t peer,
			struct tgw_tag tag, struct tgw_tag mask, void *buffer,
			size_t capacity, size_t min_free, unsigned int flags,
			struct tgw_request *request, void *context);

/**
 * tgw_recv() - wait for a message
 *
 * tgw_recv() is tgw_post_recv() followed by tgw_wait() without a deadline.
 * tgw_recv64() does the same for exactly one 64-bit tag. @completion, unless NULL,
 * gets the source, tag and lengths.
 *
 * Flags: TGW_UNTAGGED
 *
 * Buffers: @buffer is the caller's again on return.
 *
 * Return: 0, an error of tgw_post_recv(), or the receive's status.
 * -EMSGSIZE: The message was longer than @capacity, and has filled the buffer.
 */
int tgw_recv(struct tgw_endpoint *ep, uint32_t peer, struct tgw_tag tag,
	     struct tgw_tag mask, void *buffer, size_t capacity,
	     unsigned int flags, struct tgw_completion *completion);
TGW_INLINE int tgw_recv64(struct tgw_endpoint *ep, uint32_t peer, uint64_t tag,
			  void *buffer, size_t capacity,
			  struct tgw_completion *completion);

/**
 * tgw_cancel() - take back a receive or a triggered operation
 *
 * Ends a receive that has not matched, or an operation that its counter still
 * holds. Whatever the result, @request has yet to be reported.
 *
 * Return: 0 if it will complete with -ECANCELED, or a negative errno.
 * -EALREADY: Too late. It completes as usual.
 * -EOPNOTSUPP: @request is neither a receive nor triggered.
 * -EINVAL: @request is NULL.
 */
int tgw_cancel(struct tgw_endpoint *ep, struct tgw_request *request);

/**
 * tgw_probe() - look for a message without receiving it
 *
 * Describes in *@message what a receive with this @peer, @tag and @mask would
 * get. It waits until @deadline, from tgw_deadline(), and not at all for 0.
 *
 * Flags: TGW_CLAIM, TGW_UNTAGGED
 *
 * Return: 0, the error that ended @peer if it is dead, or one of these.
 * -ENOMSG: There is no such message.
 * -EINVAL: A bad flag, or a NULL @message.
 * -EBADSLT: No peer has this number.
 * -ESHUTDOWN: The endpoint has been shut down.
 */
int tgw_probe(struct tgw_endpoint *ep, uint32_t peer, struct tgw_tag tag,
	      struct tgw_tag mask, unsigned int flags, uint64_t deadline,
	      struct tgw_message *message);

/**
 * tgw_post_claimed() - receive or drop a claimed message
 *
 * @claim comes from a tgw_probe() with TGW_CLAIM, and can be used once.
 * tgw_post_claimed() and tgw_post_claimedv() start to receive that message, and
 * tgw_discard() drops it.
 *
 * Buffers: As for tgw_post_recv().
 *
 * Return: As for tgw_post_recv().
 * -ENOMSG: The claim is unknown or used up. The two posts give this as the
 *	status of @request.
 */
int tgw_post_claimed(struct tgw_endpoint *ep, uint64_t claim, void *buffer,
		     size_t capacity, struct tgw_request *request,
		     void *context);
int tgw_post_claimedv(struct tgw_endpoint *ep, uint64_t claim,
		      const struct iovec *iov, size_t count,
		      struct tgw_request *request, void *context);
int tgw_discard(struct tgw_endpoint *ep, uint64_t claim);

#endif /* TAGWIRE_MESSAGE_H */
