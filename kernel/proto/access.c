// SPDX-License-Identifier: GPL-2.0-only
#include "access.h"
#include "region.h"
#include "route.h"
#include "send_id.h"

/* Long accesses of one stream that may be under way. */
#define MOVING_MAX 256

static struct tgw_stream *stream_of(const struct tgw_op *op)
{
	return tgw_stream_of(op->peer, TGW_CLASS_ACCESS);
}

static struct tgw_cqe event_of(const struct tgw_request *request)
{
	return (struct tgw_cqe){
		.opcode = TGW_EVENT_PUT,
		.flags = request->flags & TGW_REQUEST_DATA ? TGW_CQE_DATA : 0,
		.key.tag = request->key,
		.key.scope = tgw_peer_class_scope(request->stream->peer,
						  TGW_CLASS_ACCESS),
		.data = request->data,
		.length = request->length,
		.offset = request->offset,
	};
}

static void report_put(struct tgw_peer *peer, const struct tgw_cqe *event)
{
	/* It has no bytes, and is there to be charged if the event must wait. */
	struct tgw_message message = { .held.key = event->key,
				       .peer = peer,
				       .bytes = "" };
	struct tgw_op *op = tgw_op_alloc(peer->core, TGW_EVENT_PUT);

	op->result = *event;
	op->message = &message;
	tgw_op_end(op, 0);
}

/* An operation that uses the memory of @request, and is never reported. */
static struct tgw_op *use_region(const struct tgw_request *request,
				 struct tgw_region *region, unsigned long addr,
				 void (*retire)(struct tgw_op *op))
{
	struct tgw_peer *peer = request->stream->peer;
	struct tgw_op *op = tgw_op_alloc(peer->core, request->opcode);

	op->peer = peer;
	op->retire = retire;
	op->bulk.length = request->length;
	tgw_buffer_set_within(&op->bulk.buffer, region->dmabuf, addr,
			      request->length);
	tgw_region_attach(region, op);
	return op;
}

static void retire_use(struct tgw_op *op)
{
	if (op->region)
		tgw_region_detach(op);
	tgw_op_free(op);
}

/* Completes @touch, which tgw_region_check() has begun. */
static void describe(struct tgw_request *request, struct tgw_touch *touch)
{
	touch->length = request->length;
	touch->done = request->done;
	touch->in = request->bytes;
	if (tgw_opcode_reads(request->opcode))
		touch->out = tgw_service_answer(request, touch->length)->bytes;
}

static int check(const struct tgw_request *request,
		 const struct tgw_region *region, struct tgw_touch *touch)
{
	return tgw_region_check(region, request->opcode, request->code,
				request->offset, request->length, touch);
}

static void count_and_report(const struct tgw_request *request,
			     struct tgw_region *region, bool write)
{
	struct tgw_peer *peer = request->stream->peer;
	struct tgw_cqe event;

	tgw_region_count(peer->core, region, write);
	if (request->flags & TGW_REQUEST_DATA) {
		event = event_of(request);
		report_put(peer, &event);
	}
}

/* The request that waits for @op's fault, unless it has been purged. */
static struct tgw_request *request_of(const struct tgw_op *op)
{
	return list_first_entry_or_null(&stream_of(op)->in.queue,
					struct tgw_request, node);
}

static bool has_touched_all(const struct tgw_op *op)
{
	return op->copied == op->bulk.length;
}

static void retire_touch(struct tgw_op *op)
{
	struct tgw_request *request = request_of(op);

	if (request && !op->result.status && has_touched_all(op)) {
		count_and_report(request, op->region, op->fault.write);
		request->applied = true;
	}
	tgw_service_fault_done(stream_of(op), op->result.status);
	retire_use(op);
}

/* Only @op has been let in, and the answer has to wait until it has left. */
static void touch_dmabuf(struct tgw_op *op)
{
	struct tgw_request *request = request_of(op);
	struct tgw_touch touch;

	op->retire = retire_touch;
	if (!request || tgw_bulk_status(&op->bulk) ||
	    check(request, op->region, &touch))
		return;
	describe(request, &touch);
	tgw_touch_dmabuf(&op->bulk.buffer, &touch);
	op->copied = touch.done;
	request->done = touch.done;
}

static void resume_after_fault(struct tgw_op *op)
{
	if (op->bulk.buffer.dmabuf)
		touch_dmabuf(op);
	else
		tgw_service_fault_done(stream_of(op),
				       tgw_bulk_status(&op->bulk));
}

/* Returns -EAGAIN, or an error if there can be no fault. */
static int await_page(struct tgw_request *request, struct tgw_region *region,
		      const struct tgw_touch *touch)
{
	struct tgw_op *op =
		use_region(request, region, touch->addr, retire_use);
	int err;

	op->copied = touch->done;
	err = tgw_op_fault(op, touch->write, resume_after_fault);
	request->stream->in.faulting = !err;
	tgw_op_end(op, 0);
	return err ?: -EAGAIN;
}

static int serve_short(struct tgw_request *request, struct tgw_region *region,
		       struct tgw_touch *touch)
{
	struct tgw_peer *peer = request->stream->peer;
	int err;

	describe(request, touch);
	err = tgw_touch_run(&peer->core->space, touch);
	request->started = true;
	request->done = touch->done;
	if (err)
		return err == -EAGAIN ? await_page(request, region, touch) :
					err;

	count_and_report(request, region, touch->write);
	return 0;
}

static void retire_move(struct tgw_op *op)
{
	struct tgw_stream *stream = stream_of(op);

	stream->in.moving--;
	tgw_service_retry(stream);
	retire_use(op);
}

static void retire_sink(struct tgw_op *op)
{
	if (!op->result.status) {
		tgw_region_count(op->core, op->region, true);
		if (op->result.flags & TGW_CQE_DATA)
			report_put(op->peer, &op->result);
	}
	tgw_route_end_pull(op);
	retire_move(op);
}

static void serve_long_put(struct tgw_request *request,
			   struct tgw_region *region, unsigned long addr)
{
	struct tgw_op *op = use_region(request, region, addr, retire_sink);

	request->stream->in.moving++;
	op->result = event_of(request);
	tgw_route_pull(op, request->send_id);
}

static void retire_source(struct tgw_op *op)
{
	if (!op->result.status)
		tgw_region_count(op->core, op->region, false);
	retire_move(op);
}

static void list_source(struct tgw_op *op)
{
	struct tgw_target_side *in = &stream_of(op)->in;

	op->send.rendezvous = true;
	list_add_tail(&op->node, &in->sources);
	tgw_op_wait(op, TGW_WAIT_TRANSFER);
	in->moving++;
}

static int serve_long_get(struct tgw_request *request,
			  struct tgw_region *region, unsigned long addr)
{
	struct tgw_op *op = use_region(request, region, addr, retire_source);
	int err;

	list_source(op);
	err = tgw_send_assign_id(op);
	if (err)
		tgw_op_end(op, err);
	else
		tgw_service_answer(request, 0)->send_id =
			cpu_to_le32(op->send.id);
	return err;
}

static bool must_wait(const struct tgw_request *request)
{
	const struct tgw_stream *stream = request->stream;

	if (request->flags & TGW_REQUEST_LONG &&
	    stream->in.moving >= MOVING_MAX)
		return true;
	/* Once it has started, only its fault keeps the region from changing. */
	return request->flags & TGW_REQUEST_DATA && !request->started &&
	       tgw_service_is_full(stream);
}

int tgw_access_serve(struct tgw_request *request)
{
	struct tgw_region *region;
	struct tgw_touch touch;
	int err;

	if (request->applied)
		return 0;
	region = tgw_region_find(request->stream->peer->core, request->key);
	if (!region)
		return -ENOKEY;
	err = check(request, region, &touch);
	if (err)
		return err;
	if (must_wait(request))
		return -EAGAIN;
	if (!(request->flags & TGW_REQUEST_LONG))
		return serve_short(request, region, &touch);
	if (request->opcode == TGW_OP_GET)
		return serve_long_get(request, region, touch.addr);
	serve_long_put(request, region, touch.addr);
	return 0;
}

/*
 * The initiator of a get may take for ever to send FINISH. Until then a stand-in
 * without memory keeps the id, and tells it why there is nothing to pull.
 */
static void revoke_source(struct tgw_op *op)
{
	struct tgw_op *stand_in = tgw_op_alloc(op->core, TGW_OP_GET);

	stand_in->peer = op->peer;
	stand_in->retire = retire_move;
	stand_in->bulk.length = op->bulk.length;
	stand_in->bulk.status = -EKEYREVOKED;
	list_source(stand_in);
	tgw_bulk_fail(&op->bulk, -EKEYREVOKED);
	tgw_send_pass_id(op, stand_in);
	tgw_bulk_put(&op->bulk, op->core->batch);
}

void tgw_access_revoke(struct tgw_op *op)
{
	if (op->send.id)
		revoke_source(op);
	else if (op->pull.id)
		tgw_route_stop_pull(op, -EKEYREVOKED);
	else if (!op->send.rendezvous && !has_touched_all(op))
		tgw_bulk_fail(&op->bulk, -EKEYREVOKED);
}
