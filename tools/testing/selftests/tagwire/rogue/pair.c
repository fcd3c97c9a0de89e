// SPDX-License-Identifier: MIT
/* The misbehaving peer's endpoints: correct frames, and waiting for the answers. */
#include <string.h>
#include <unistd.h>

#include "rogue.h"

/* Gives @pair a new endpoint. */
struct frame frame_open(struct pair *pair, struct rogue *rogue)
{
	static uint64_t state;
	struct frame frame = { .length = sizeof(frame.open) };

	*pair = (struct pair){ .rogue = rogue,
			       .id = 1 + draw(&state, UINT64_MAX) };
	pair->number = state;
	frame.open = (struct tgw_wire_open){
		.header.type = TGW_FRAME_OPEN,
		.from_peer = pair->number,
		.uid = getuid(),
		.job_key = { VICTIM_JOB_KEY },
		.from_address = { .magic = TGW_ADDRESS_MAGIC,
				  .version = TGW_ADDRESS_VERSION,
				  .name = { rogue->hello.incarnation,
					    pair->id } },
	};
	memcpy(frame.open.to_secret, victim_address()->name.secret,
	       TGW_SECRET_SIZE);
	pair_address(pair, &frame);
	return frame;
}

struct frame frame_message(uint64_t tag, uint8_t flags, uint64_t length)
{
	return (struct frame){
		.length = sizeof(struct tgw_wire_message) +
			  (flags & TGW_MESSAGE_RENDEZVOUS ? 0 : length),
		.message = { .header = { TGW_FRAME_MESSAGE, flags },
			     .tag = tag,
			     .send_id = 1,
			     .length = length },
	};
}

struct frame frame_bundle(uint64_t tag, uint16_t length)
{
	return (struct frame){
		.length = sizeof(struct tgw_wire_header) +
			  tgw_wire_short_size(0, length),
		.bundle = { .header.type = TGW_FRAME_BUNDLE,
			    .first = { .tag = tag, .length = length } },
	};
}

/* An atomic adds to 64-bit words. */
struct frame frame_request(uint8_t opcode, uint64_t key, uint64_t offset,
			   uint64_t length)
{
	bool pulled = length > TGW_EAGER_MAX;

	return (struct frame){
		.length = sizeof(struct tgw_wire_request) +
			  (pulled || opcode == TGW_OP_GET ? 0 : length),
		.request = {
			.header = { TGW_FRAME_REQUEST,
				    TGW_REQUEST_ASK | (pulled ? TGW_REQUEST_LONG : 0),
				    opcode == TGW_OP_ACTIVE ? TGW_CLASS_ACTIVE : TGW_CLASS_ACCESS },
			.key = key,
			.offset = offset,
			.length = length,
			.send_id = pulled,
			.code = TGW_ATOMIC_CODE(TGW_ATOMIC_ADD, TGW_UINT64),
			.opcode = opcode,
		},
	};
}

struct frame frame_answer(uint8_t class, uint32_t served, size_t size)
{
	return (struct frame){
		.length = sizeof(struct tgw_wire_answer) + size,
		.answer = { .header = { TGW_FRAME_ANSWER, 0, class },
			    .served = served },
	};
}

struct frame frame_control(uint8_t type, uint32_t value, uint32_t detail)
{
	return (struct frame){ .length = sizeof(struct tgw_wire_control),
			       .control = { { type }, value, detail } };
}

void pair_address(const struct pair *pair, struct frame *frame)
{
	frame->header.to_peer = pair->victims_number;
	frame->header.to = victim_address()->name.id;
	frame->header.from = pair->id;
}

void pair_send(struct pair *pair, struct frame frame)
{
	pair_address(pair, &frame);
	rogue_add_frame(pair->rogue, &frame);
}

const void *pair_await(struct pair *pair, uint8_t type)
{
	const struct tgw_wire_control *control;
	const struct tgw_wire_header *frame;
	uint64_t deadline = soon();

	for (;;) {
		if (!rogue_step(pair->rogue, &frame))
			die("the victim hung up");
		if (now() > deadline)
			die("no frame of type %d came", type);
		if (!frame || frame->to_peer != pair->number)
			continue;
		deadline = soon();
		control = (const void *)frame;
		if (frame->type == type)
			return frame;
		if (frame->type == TGW_FRAME_CLOSE)
			die("the pair was closed with status %u",
			    control->detail);
	}
}

void pair_await_close(struct pair *pair, enum tgw_wire_status status)
{
	const struct tgw_wire_control *close =
		pair_await(pair, TGW_FRAME_CLOSE);

	require_equal(status, close->detail);
}

void pair_open(struct pair *pair, struct rogue *rogue)
{
	const struct frame open = frame_open(pair, rogue);
	const struct tgw_wire_control *accept;

	rogue_add_frame(rogue, &open);
	accept = pair_await(pair, TGW_FRAME_ACCEPT);
	pair->victims_number = accept->value;
	pair_await(pair, TGW_FRAME_GRANT);
}

void pair_provoke(struct pair *pair, uint64_t jobs)
{
	struct frame message = frame_message(TAG_PROVOKE, TGW_MESSAGE_DATA, 0);

	message.message.data = jobs;
	pair_send(pair, frame_control(TGW_FRAME_GRANT, 64, MIB));
	pair_send(pair, message);
}

void dismiss_victim(void)
{
	struct pair pair;

	set_case("the end");
	pair_open(&pair, rogue_connect());
	pair_send(&pair, frame_message(TAG_END, TGW_MESSAGE_SYNC, 0));
	pair_await(&pair, TGW_FRAME_FINISH);
	rogue_leave(pair.rogue);
}
