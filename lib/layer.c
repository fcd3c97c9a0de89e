// SPDX-License-Identifier: MIT
/*
 * The library's side of <tagwire/layer.h>.
 */
#include "private.h"

int tgw_layer_attach(struct tgw_endpoint *fast, struct tgw_layer *layer)
{
	struct endpoint *ep = endpoint_of(fast);

	if (layer->size != sizeof(*layer) || layer->reserved)
		return -EINVAL;
	if (ep->layer.calls)
		return -EALREADY;
	ep->layer.calls = layer;
	return 0;
}

struct tgw_layer *tgw_layer_of(const struct tgw_endpoint *ep)
{
	return ((const struct endpoint *)ep)->layer.calls;
}

unsigned int tgw_layer_counted(const struct tgw_endpoint *ep)
{
	return ((const struct endpoint *)ep)->counted;
}

int tgw_layer_hold(struct tgw_endpoint *fast, struct tgw_request *request)
{
	struct tgw_enter wake = { .size = sizeof(wake),
				  .flags = TGW_ENTER_WAKE };
	struct endpoint *ep = endpoint_of(fast);
	uint32_t peer = request->completion.peer;
	int err = peer == TGW_PEER_ANY ? -EBADSLT : tgw_peer_check(ep, peer);

	if (err)
		return err;
	tgw_request_start(request, request->completion.op,
			  request->completion.context);
	request->slot = 0;
	ep->peers[peer].held++;
	/* Later sends now miss the inline path, and come to tgw_layer_yield(). */
	fast->outlets[peer].limit = 0;
	fast->callbacks = true;
	/* Whoever sleeps on the descriptor has to poll instead. */
	if (!ep->layer.held++ &&
	    tgw_read(fast->control->commit) & TGW_COMMIT_ARMED)
		tgw_call(ep, TGW_IOC_ENTER, &wake);
	return 0;
}

void tgw_layer_give(struct endpoint *ep, struct tgw_request *request)
{
	request->state = REQUEST_POSTED;
	request->owns = 0;
	ep->layer.taken++;
	ep->fast.callbacks = true;
	ep->layer.calls->take(ep->layer.calls, request);
}

/* The module has never seen the operation, so it cannot count it. */
static void count_failure(struct endpoint *ep, uint32_t op)
{
	unsigned int event = op == TGW_OP_SEND ? TGW_COUNT_SEND :
						 TGW_COUNT_WRITE;

	if (ep->counted & event)
		tgw_counter_add_errors(&ep->fast,
				       ep->bound[__builtin_ctz(event)], 1);
}

void tgw_layer_posted(struct tgw_endpoint *fast, struct tgw_request *request,
		      int err)
{
	struct endpoint *ep = endpoint_of(fast);

	ep->peers[request->completion.peer].held--;
	ep->layer.held--;
	if (!err) {
		tgw_layer_adopt(fast, request);
		return;
	}
	request->completion.status = err;
	count_failure(ep, request->completion.op);
	tgw_layer_give(ep, request);
}

void tgw_layer_adopt(struct tgw_endpoint *fast, struct tgw_request *request)
{
	if (request->state != TGW_REQUEST_READY) {
		request->owns = OWNED_BY_LAYER;
		return;
	}
	tgw_list_remove(&request->link);
	tgw_layer_give(endpoint_of(fast), request);
}

void tgw_layer_complete(struct tgw_endpoint *fast, struct tgw_request *request)
{
	endpoint_of(fast)->layer.taken--;
	tgw_make_ready(fast, request);
}

void tgw_layer_release(struct endpoint *ep, uint32_t peer)
{
	struct layer *layer = &ep->layer;

	if (layer->running || (peer != TGW_PEER_ANY && !ep->peers[peer].held))
		return;
	layer->running = true;
	layer->calls->release(layer->calls, peer);
	layer->running = false;
}

void tgw_layer_poll(struct endpoint *ep)
{
	struct layer *layer = &ep->layer;

	layer->running = true;
	layer->calls->poll(layer->calls);
	layer->running = false;
	/* From then on a wait gives up after one poll. */
	if (ep->fast.error) {
		tgw_layer_yield(ep, TGW_PEER_ANY);
		tgw_layer_finish(ep);
	}
}
