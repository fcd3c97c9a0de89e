/* SPDX-License-Identifier: MIT */
/*
 * How libtagwire-cuda gets between a program and its endpoint. It is not for
 * programs to use.
 *
 * A layer can hold an outgoing operation that it is not ready to post, and can
 * take an operation that the module has finished before the program sees it.
 * While it has either, polls call it and waits do not sleep.
 */
#include <tagwire.h>

#ifndef TAGWIRE_LAYER_H
#define TAGWIRE_LAYER_H

/**
 * struct tgw_layer - what the library calls
 * @size: sizeof(struct tgw_layer)
 * @reserved: zero
 * @poll: do some work, without waiting
 * @release: post what is held for @peer, or for all with TGW_PEER_ANY
 * @take: an adopted request has its completion; this must only take note
 * @finish: complete all that was taken; this must neither post nor poll
 * @close: the module has let go of all buffers; in a forked child, @inherited
 */
struct tgw_layer {
	uint32_t size;
	uint32_t reserved;
	void (*poll)(struct tgw_layer *layer);
	void (*release)(struct tgw_layer *layer, uint32_t peer);
	void (*take)(struct tgw_layer *layer, struct tgw_request *request);
	void (*finish)(struct tgw_layer *layer);
	void (*close)(struct tgw_layer *layer, int inherited);
};

/* An endpoint has at most one, until it is closed. -EALREADY for a second. */
int tgw_layer_attach(struct tgw_endpoint *ep, struct tgw_layer *layer);
struct tgw_layer *tgw_layer_of(const struct tgw_endpoint *ep);
/* The TGW_COUNT_* events that the module counts, before the layer can act. */
unsigned int tgw_layer_counted(const struct tgw_endpoint *ep);

/*
 * Keeps the place of @request, whose completion is filled in but for the status,
 * among the operations to that completion's peer. Fails as a post would.
 */
int tgw_layer_hold(struct tgw_endpoint *ep, struct tgw_request *request);
/*
 * From @poll or @release: the held @request has been posted, or has failed with
 * @err. Either way it is adopted.
 */
void tgw_layer_posted(struct tgw_endpoint *ep, struct tgw_request *request,
		      int err);
/* @request, just posted in a vector form, goes to @take when it has finished. */
void tgw_layer_adopt(struct tgw_endpoint *ep, struct tgw_request *request);
/* Lets the program see a request that was taken. */
void tgw_layer_complete(struct tgw_endpoint *ep, struct tgw_request *request);

#endif /* TAGWIRE_LAYER_H */
