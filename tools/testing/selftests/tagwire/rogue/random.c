// SPDX-License-Identifier: MIT
/*
 * A session of frames that fit the state of the victim's operations, some with one
 * field changed. A further pair on the same link has to go on working.
 */
#include <string.h>

#include "rogue.h"

#define TALKS 6
#define ROUNDS 8
#define STEPS 6
/* More than the victim's jobs can have under way with one pair. */
#define KEPT 16

/* The victim's requests in one stream, by their number. */
struct stream {
	struct tgw_wire_request requests[KEPT];
	uint32_t seen, served;
};

/* What the peer knows of one pair. */
struct talk {
	struct pair pair;
	bool open;
	bool provoked;
	struct stream streams[2];
	uint32_t ids[KEPT], id_count;
	uint32_t messages_seen;
};

struct session {
	uint64_t state;
	struct rogue *rogue;
	struct pair bystander;
	/* Round trips are slow, so several pairs share each. */
	struct talk talks[TALKS];
	/* The one whose frame is being made or read. */
	struct talk *talk;
};

#define for_each_talk(s)                                             \
	for ((s)->talk = (s)->talks; (s)->talk < (s)->talks + TALKS; \
	     (s)->talk++)

#define PICK(session, ...)                                             \
	({                                                             \
		const uint64_t choices[] = { __VA_ARGS__ };            \
		choices[draw(&(session)->state, sizeof(choices) / 8)]; \
	})

static bool one_in(struct session *s, uint64_t count)
{
	return !draw(&s->state, count);
}

static uint64_t some_length(struct session *s)
{
	return PICK(s, 0, 8, 8, 100, 256, 257, 4096, TGW_EAGER_MAX, JOB_LONG,
		    REGION_LENGTH);
}

static uint32_t some_id(struct session *s)
{
	return s->talk->id_count ?
		       s->talk->ids[draw(&s->state, s->talk->id_count)] :
		       1;
}

static uint32_t some_status(struct session *s)
{
	return one_in(s, 4) ? draw(&s->state, TGW_STATUS_NO_ATOMICS + 2) : 0;
}

/* Changes a field of 1, 2, 4 or 8 bytes. */
static void spoil(struct session *s, void *bytes, size_t length)
{
	size_t width = PICK(s, 1, 2, 4, 4, 8);
	uint64_t value = 0;

	bytes += draw(&s->state, length / width) * width;
	memcpy(&value, bytes, width);
	value = PICK(s, 0, UINT64_MAX, value + 1, value - 1, value + 8,
		     value ^ 1ULL << draw(&s->state, 8 * width));
	memcpy(bytes, &value, width);
}

static struct frame some_message(struct session *s)
{
	uint64_t length = some_length(s);
	uint8_t flags = PICK(s, 0, TGW_MESSAGE_DATA, TGW_MESSAGE_SYNC,
			     TGW_MESSAGE_CONFIRM, TGW_MESSAGE_RENDEZVOUS);

	if (length > TGW_EAGER_MAX)
		flags |= TGW_MESSAGE_RENDEZVOUS;
	return frame_message(draw(&s->state, WANTED_TAGS + 2), flags, length);
}

static struct frame some_request(struct session *s)
{
	uint8_t opcode = TGW_OP_ACTIVE + draw(&s->state, 5);
	uint64_t length = opcode >= TGW_OP_ATOMIC ? PICK(s, 8, 64, 4096) :
						    some_length(s);
	uint64_t key =
		PICK(s, victim.open_key, victim.open_key, victim.sealed_key);
	struct frame frame;

	frame = frame_request(opcode,
			      opcode == TGW_OP_ACTIVE ? one_in(s, 8) : key,
			      PICK(s, 0, 4, REGION_LENGTH - length,
				   REGION_LENGTH - length + 8),
			      length);
	frame.request.code = TGW_ATOMIC_CODE(draw(&s->state, TGW_ATOMIC_CSWAP),
					     draw(&s->state, TGW_INT64 + 1));
	if (one_in(s, 2))
		frame.header.flags &= ~TGW_REQUEST_ASK;
	if (opcode == TGW_OP_PUT && one_in(s, 2))
		frame.header.flags |= TGW_REQUEST_DATA;
	return frame;
}

static struct frame some_answer(struct session *s)
{
	struct stream *stream = &s->talk->streams[!one_in(s, 4)];
	const struct tgw_wire_request *request;
	uint32_t status = some_status(s);
	bool reads, pulled;
	struct frame frame;

	if (stream->served == stream->seen)
		return some_request(s);
	request = &stream->requests[stream->served++ % KEPT];
	reads = !status && (request->opcode == TGW_OP_GET ||
			    request->opcode == TGW_OP_FETCH);
	pulled = request->header.flags & TGW_REQUEST_LONG;
	frame = frame_answer(request->header.class, stream->served,
			     reads && !pulled ? request->length : 0);
	frame.answer.status = status;
	frame.answer.send_id = reads && pulled;
	return frame;
}

static struct frame some_finish(struct session *s)
{
	uint32_t *id, finished;

	if (!s->talk->id_count)
		return some_message(s);
	id = &s->talk->ids[draw(&s->state, s->talk->id_count)];
	finished = *id;
	*id = s->talk->ids[--s->talk->id_count];
	return frame_control(TGW_FRAME_FINISH, finished, some_status(s));
}

static struct frame some_control(struct session *s)
{
	uint8_t type = PICK(s, TGW_FRAME_ACCEPT, TGW_FRAME_GRANT,
			    TGW_FRAME_FLUSH, TGW_FRAME_FLUSH, TGW_FRAME_FLUSHED,
			    TGW_FRAME_FLUSHED, TGW_FRAME_CLOSE);
	struct frame frame =
		frame_control(type, s->talk->messages_seen, some_status(s));

	if (type == TGW_FRAME_FLUSH)
		frame.control.value =
			PICK(s, 0, TGW_CLASS_ACTIVE, TGW_CLASS_ACCESS);
	frame.header.flags = one_in(s, 2);
	/* The last CLOSE gets no answer. */
	if (type == TGW_FRAME_CLOSE && !frame.header.flags)
		s->talk->open = false;
	return frame;
}

static void send_frame(struct session *s)
{
	static struct frame (*const makers[])(struct session *) = {
		some_message, some_message, some_request, some_request,
		some_answer,  some_answer,  some_finish,  some_control,
	};
	struct frame frame = makers[draw(&s->state, 8)](s);
	/* A request's payload stays zeros, since the victim gives it back. */
	size_t head = frame.length < sizeof(frame.request) ?
			      frame.length :
			      sizeof(frame.request);

	pair_address(&s->talk->pair, &frame);
	if (one_in(s, 8))
		spoil(s, &frame.header, head);
	else if (one_in(s, 32))
		frame.length = PICK(s, draw(&s->state, head), frame.length + 8);
	rogue_add_frame(s->rogue, &frame);
}

static void serve_pull(struct session *s)
{
	struct pull pull = s->rogue->pulls[s->rogue->pulls_served % WINDOWS];
	uint32_t outcome = one_in(s, 2) ?
				   TGW_OUTCOME_OK :
				   draw(&s->state, TGW_OUTCOME_REVOKED + 1);

	rogue_serve_pull(s->rogue, outcome,
			 outcome ? draw(&s->state, pull.length) : pull.length);
	if (outcome == TGW_OUTCOME_LATER && !one_in(s, 4))
		rogue_add(s->rogue, TGW_RECORD_READY,
			  PICK(s, TGW_OUTCOME_OK, TGW_OUTCOME_GONE),
			  &pull.wire.name, sizeof(pull.wire.name));
}

static void send_pull(struct session *s)
{
	uint32_t length = some_length(s) ?: 1;
	struct tgw_wire_pull wire = {
		.name = { victim_address()->name.id, some_id(s) },
		.offset = PICK(s, 0, JOB_LONG - length, JOB_LONG - length + 1),
	};

	if (one_in(s, 4))
		spoil(s, &wire, sizeof(wire));
	s->rogue->demands++;
	rogue_add(s->rogue, TGW_RECORD_PULL, length, &wire, sizeof(wire));
}

static void take_step(struct session *s)
{
	struct rogue *rogue = s->rogue;

	if (rogue->pulls_asked != rogue->pulls_served && one_in(s, 2))
		serve_pull(s);
	else if (s->talk->id_count && rogue->demands < WINDOWS && one_in(s, 4))
		send_pull(s);
	else
		send_frame(s);
}

static void keep_id(struct session *s, uint32_t id)
{
	if (id && s->talk->id_count < KEPT)
		s->talk->ids[s->talk->id_count++] = id;
}

static void note(struct session *s, const struct tgw_wire_header *frame)
{
	const struct tgw_wire_request *request = (const void *)frame;
	struct stream *stream =
		&s->talk->streams[frame->class == TGW_CLASS_ACCESS];

	switch (frame->type) {
	case TGW_FRAME_ACCEPT:
		s->talk->pair.victims_number =
			((const struct tgw_wire_control *)frame)->value;
		s->talk->open = true;
		break;
	case TGW_FRAME_MESSAGE:
		s->talk->messages_seen++;
		keep_id(s, ((const struct tgw_wire_message *)frame)->send_id);
		break;
	case TGW_FRAME_BUNDLE:
		s->talk->messages_seen++;
		break;
	case TGW_FRAME_REQUEST:
		stream->requests[stream->seen++ % KEPT] = *request;
		keep_id(s, request->send_id);
		break;
	case TGW_FRAME_ANSWER:
		keep_id(s, ((const struct tgw_wire_answer *)frame)->send_id);
		break;
	case TGW_FRAME_CLOSE:
		s->talk->open = false;
		break;
	}
}

/* Its answer also shows that the victim has dealt with all earlier frames. */
static void check_bystander(struct session *s)
{
	const struct tgw_wire_header *frame;
	const struct tgw_wire_answer *answer;

	pair_send(&s->bystander,
		  frame_request(TGW_OP_GET, victim.sealed_key, 0, 1));
	do {
		if (!rogue_step(s->rogue, &frame))
			die("the victim hung up on a link that did no wrong");
		for_each_talk(s)
			if (frame && frame->to_peer == s->talk->pair.number)
				note(s, frame);
	} while (!frame || frame->to != s->bystander.id);
	answer = (const void *)frame;
	require_equal(TGW_FRAME_ANSWER, frame->type);
	require_equal(TGW_STATUS_OK, answer->status);
	require_equal(OFFERED, answer->bytes[0]);
}

static void replace_closed_pairs(struct session *s)
{
	struct frame open;

	for_each_talk(s) {
		if (s->talk->open)
			continue;
		*s->talk = (struct talk){};
		open = frame_open(&s->talk->pair, s->rogue);
		rogue_add_frame(s->rogue, &open);
	}
	check_bystander(s);
	for_each_talk(s) {
		if (!s->talk->provoked)
			pair_provoke(&s->talk->pair,
				     draw(&s->state, 1 << JOB_KINDS));
		s->talk->provoked = true;
	}
	check_bystander(s);
}

uint64_t make_random_mistakes(uint64_t seed)
{
	struct session s = { .state = seed << 24 };

	set_case("seed %llu", (unsigned long long)seed);
	s.rogue = rogue_connect();
	pair_open(&s.bystander, s.rogue);
	for (int round = 0; round < ROUNDS; round++) {
		replace_closed_pairs(&s);
		for_each_talk(&s)
			for (int step = 0; step < STEPS; step++)
				take_step(&s);
		check_bystander(&s);
		if (one_in(&s, 8))
			rogue_reconnect(s.rogue);
	}
	rogue_leave(s.rogue);
	return ROUNDS * TALKS * STEPS;
}
