// SPDX-License-Identifier: MIT
/*
 * Staged operations, from their post to their completion.
 */
#include <stdlib.h>
#include <string.h>

#include "stager.h"

#define LEVELS (TGW_SYNC | TGW_CONFIRM)
#define OUTGOING_FLAGS (LEVELS | TGW_DATA | TGW_FENCE | TGW_MORE)

/* One device segment. */
struct piece {
	struct origin origin;
	size_t position; /* in the message */
	struct copy copy;
};

/* The vector of @call, and then the shadows, follow @pieces. */
struct transfer {
	struct call call; /* as libtagwire gets it: its context is the transfer */
	void *context;
	size_t piece_count;

	TAILQ_ENTRY(transfer) link;
	struct piece pieces[];
};

static struct stager *stager_of(struct tgw_layer *layer)
{
	return (struct stager *)layer;
}

static bool is_outgoing(const struct call *call)
{
	return call->op == TGW_OP_SEND || call->op == TGW_OP_PUT;
}

/* Returns false if they overflow. */
static bool add_shadows(const struct call *call, const struct survey *survey,
			size_t *size)
{
	size_t i;

	for (i = 0; i < survey->count; i++)
		if (__builtin_add_overflow(*size,
					   call->iov[survey->found[i].index]
						   .iov_len,
					   size))
			return false;
	return true;
}

/* Points the device segments of @iov at their shadows. Returns the whole length. */
static size_t lay_out(struct transfer *transfer, const struct survey *survey,
		      struct iovec *iov)
{
	char *shadow = (char *)&iov[transfer->call.count];
	size_t i, next = 0, position = 0;

	for (i = 0; i < transfer->call.count; position += iov[i++].iov_len) {
		if (next == survey->count || survey->found[next].index != i)
			continue;
		transfer->pieces[next] = (struct piece){
			.origin = survey->found[next].origin,
			.position = position,
			.copy = { (uintptr_t)iov[i].iov_base, shadow,
				  iov[i].iov_len },
		};
		iov[i].iov_base = shadow;
		shadow += iov[i].iov_len;
		next++;
	}
	return position;
}

static struct transfer *new_transfer(const struct call *call,
				     const struct survey *survey,
				     size_t *length)
{
	size_t size = sizeof(struct transfer) +
		      survey->count * sizeof(struct piece) +
		      call->count * sizeof(*call->iov);
	struct transfer *transfer;
	struct iovec *iov;

	transfer = add_shadows(call, survey, &size) ? malloc(size) : NULL;
	if (!transfer)
		return NULL;
	iov = (struct iovec *)&transfer->pieces[survey->count];
	memcpy(iov, call->iov, call->count * sizeof(*iov));
	transfer->call = *call;
	transfer->call.iov = iov;
	transfer->call.context = transfer;
	transfer->context = call->context;
	transfer->piece_count = survey->count;
	*length = lay_out(transfer, survey, iov);
	return transfer;
}

/* Copies what the device has of the message's first @length bytes. */
static void start_copies(struct stager *stager, struct transfer *transfer,
			 enum copy_direction direction, size_t length)
{
	struct piece *piece = transfer->pieces;

	for (; piece < transfer->pieces + transfer->piece_count; piece++) {
		if (piece->position >= length)
			piece->copy.length = 0;
		else if (piece->copy.length > length - piece->position)
			piece->copy.length = length - piece->position;
		tgw_cu_start(&stager->engine, direction, &piece->origin,
			     &piece->copy);
	}
}

/* -EINPROGRESS while any copy is, and then the first failure. */
static int copies_status(const struct transfer *transfer)
{
	int status = 0;
	size_t i;

	for (i = 0; i < transfer->piece_count; i++) {
		if (transfer->pieces[i].copy.status == -EINPROGRESS)
			return -EINPROGRESS;
		status = status ?: transfer->pieces[i].copy.status;
	}
	return status;
}

/* It is posted later, so whatever can be refused now is. */
static int hold(struct stager *stager, struct transfer *transfer, size_t length)
{
	struct call *call = &transfer->call;
	unsigned int own = call->op == TGW_OP_SEND ? TGW_UNTAGGED : TGW_EARLY;
	int err;

	if (call->flags & ~(OUTGOING_FLAGS | own))
		return -EINVAL;
	/* No post is sure to follow, and a late failure would name the transfer. */
	call->flags &= ~(TGW_MORE | TGW_EARLY);
	call->request->completion = (struct tgw_completion){
		.context = transfer,
		.tag = call->tag,
		.data = call->flags & TGW_DATA ? call->data : 0,
		.length = length,
		.peer = call->peer,
		.op = call->op,
		.flags = call->flags & (TGW_DATA | TGW_UNTAGGED),
	};
	err = tgw_layer_hold(stager->ep, call->request);
	if (err)
		return err;
	TAILQ_INSERT_TAIL(&stager->outgoing, transfer, link);
	start_copies(stager, transfer, TO_HOST, length);
	return 0;
}

/* After a success, @transfer may be gone already. */
static int post_incoming(struct stager *stager, struct transfer *transfer)
{
	int err = tgw_cu_post_vector(stager->ep, &transfer->call);

	if (err)
		return err;
	TAILQ_INSERT_TAIL(&stager->posted, transfer, link);
	tgw_layer_adopt(stager->ep, transfer->call.request);
	return 0;
}

/* The module would read the shadow too late, or count it too early. */
static bool can_stage(const struct stager *stager, const struct call *call)
{
	unsigned int event = call->op == TGW_OP_GET ? TGW_COUNT_READ :
						      TGW_COUNT_RECV;

	return !(call->flags & (TGW_CUDA_NO_STAGING | TGW_TRIGGERED)) &&
	       (is_outgoing(call) || !(tgw_layer_counted(stager->ep) & event));
}

int tgw_cu_stage(struct stager *stager, const struct call *call,
		 const struct survey *survey)
{
	struct transfer *transfer;
	size_t length;
	int err;

	if (!can_stage(stager, call))
		return -EXDEV;
	transfer = new_transfer(call, survey, &length);
	if (!transfer)
		return -ENOMEM;
	transfer->call.flags &= ~CUDA_FLAGS;
	err = is_outgoing(call) ? hold(stager, transfer, length) :
				  post_incoming(stager, transfer);
	if (err)
		free(transfer);
	else
		stager->staged++;
	return err;
}

static void post_copied(struct stager *stager)
{
	struct transfer *transfer;
	int err;

	if (!TAILQ_EMPTY(&stager->outgoing))
		tgw_cu_advance(&stager->engine, TO_HOST);
	while ((transfer = TAILQ_FIRST(&stager->outgoing))) {
		err = copies_status(transfer);
		if (err == -EINPROGRESS)
			return;
		TAILQ_REMOVE(&stager->outgoing, transfer, link);
		TAILQ_INSERT_TAIL(&stager->posted, transfer, link);
		err = err ?: tgw_cu_post_vector(stager->ep, &transfer->call);
		tgw_layer_posted(stager->ep, transfer->call.request, err);
	}
}

static void complete(struct stager *stager, struct transfer *transfer)
{
	struct tgw_request *request = transfer->call.request;

	request->completion.context = transfer->context;
	tgw_layer_complete(stager->ep, request);
	free(transfer);
}

static void complete_copied(struct stager *stager)
{
	struct transfer *transfer = TAILQ_FIRST(&stager->incoming), *next;
	struct tgw_completion *completion;
	int err;

	if (transfer)
		tgw_cu_advance(&stager->engine, TO_DEVICE);
	for (; transfer; transfer = next) {
		err = copies_status(transfer);
		if (err == -EINPROGRESS)
			return;
		completion = &transfer->call.request->completion;
		if (err) {
			completion->status = err;
			completion->received = 0;
		}
		next = TAILQ_NEXT(transfer, link);
		TAILQ_REMOVE(&stager->incoming, transfer, link);
		complete(stager, transfer);
	}
}

static void layer_take(struct tgw_layer *layer, struct tgw_request *request)
{
	const struct tgw_completion *completion = &request->completion;
	struct transfer *transfer = completion->context;
	struct stager *stager = stager_of(layer);

	TAILQ_REMOVE(&stager->posted, transfer, link);
	if (is_outgoing(&transfer->call) ||
	    (completion->status && completion->status != -EMSGSIZE)) {
		complete(stager, transfer);
		return;
	}
	TAILQ_INSERT_TAIL(&stager->incoming, transfer, link);
	start_copies(stager, transfer, TO_DEVICE, completion->received);
}

static void layer_poll(struct tgw_layer *layer)
{
	post_copied(stager_of(layer));
	complete_copied(stager_of(layer));
}

static bool holds_for(const struct stager *stager, uint32_t peer)
{
	const struct transfer *transfer;

	TAILQ_FOREACH(transfer, &stager->outgoing, link)
		if (peer == TGW_PEER_ANY || transfer->call.peer == peer)
			return true;
	return false;
}

static void layer_release(struct tgw_layer *layer, uint32_t peer)
{
	while (holds_for(stager_of(layer), peer))
		post_copied(stager_of(layer));
}

static void layer_finish(struct tgw_layer *layer)
{
	while (!TAILQ_EMPTY(&stager_of(layer)->incoming))
		complete_copied(stager_of(layer));
}

static void free_all(struct transfer_list *list)
{
	struct transfer *transfer, *next;

	for (transfer = TAILQ_FIRST(list); transfer; transfer = next) {
		next = TAILQ_NEXT(transfer, link);
		free(transfer);
	}
}

static void layer_close(struct tgw_layer *layer, int inherited)
{
	struct stager *stager = stager_of(layer);

	if (inherited)
		tgw_cu_abandon(&stager->engine);
	while (tgw_cu_flush(&stager->engine))
		;
	tgw_cu_trim(&stager->engine);
	/* The endpoint takes its dma-bufs with it. */
	stager->cache.ep = NULL;
	tgw_cu_forget_all(&stager->cache);
	free_all(&stager->outgoing);
	free_all(&stager->posted);
	free_all(&stager->incoming);
	free(stager);
}

const struct tgw_layer tgw_cu_layer = {
	.size = sizeof(tgw_cu_layer),
	.poll = layer_poll,
	.release = layer_release,
	.take = layer_take,
	.finish = layer_finish,
	.close = layer_close,
};
