/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The target's end of a stream: checking requests, serving them in order, and
 * answering. A request arrives on the stack, and is copied only if it must wait.
 */
#ifndef TGW_PROTO_SERVICE_H
#define TGW_PROTO_SERVICE_H

#include "message.h"
#include "stream.h"

/* What one stream may have its target hold for the process, in bytes. */
#define TGW_SERVICE_ALLOWANCE SZ_256K

struct tgw_request {
	struct list_head node;
	struct tgw_stream *stream;
	u8 opcode;
	u8 flags; /* TGW_REQUEST_* */
	u32 code;
	u32 send_id;
	u64 key;
	u64 offset;
	u64 data;
	u64 length;
	const void *bytes;
	u32 size; /* of @bytes */

	/* The server's progress. */
	bool started;
	bool applied; /* all but its answer is done, whatever becomes of the region */
	u32 done;
	struct tgw_frame *answer; /* if that carries something */
};

/* Whether a frame of @class may say all that @request does. Needs no lock. */
bool tgw_request_is_well_formed(const struct tgw_request *request, u8 class);
/* For a REQUEST frame. Returns 0 or -EPROTO. */
int tgw_service_receive(struct tgw_peer *peer,
			const struct tgw_wire_request *wire, size_t length);
/* For a FLUSH frame: answers once all that has come is served. */
void tgw_service_flush(struct tgw_stream *stream);
/* A stream's chore. */
void tgw_service_resume(struct tgw_chore *chore);
/* What held up the first request may have passed. */
void tgw_service_retry(struct tgw_stream *stream);
/* The first request's fault is over, and has failed it unless @err is 0. */
void tgw_service_fault_done(struct tgw_stream *stream, int err);
/* Gives @request an answer with room for @size bytes, unless it has one. */
struct tgw_wire_answer *tgw_service_answer(struct tgw_request *request,
					   size_t size);

/* Events that wait for the process count against the stream that caused them. */
void tgw_service_hold(const struct tgw_message *event);
void tgw_service_release(const struct tgw_message *event);
bool tgw_service_is_full(const struct tgw_stream *stream);

/* Tells an open peer of all that was served. */
void tgw_services_settle(struct tgw_peer *peer);
/* Drops the requests that wait, and the offers to long gets. */
void tgw_services_purge(struct tgw_peer *peer, int err);

#endif /* TGW_PROTO_SERVICE_H */
