/* SPDX-License-Identifier: MIT */
/*
 * A host made of one TCP socket, which speaks the wire protocol to the victim's
 * module. Left to itself it is correct. It assumes a little-endian CPU, and all
 * payload that it sends is zeros.
 */
#ifndef ROGUE_ROGUE_H
#define ROGUE_ROGUE_H

#include <netinet/in.h>

#include "link/wire.h"
#include "proto/wire.h"
#include "transport/tcp_wire.h"
#include "victim.h"

/* The module's limits, as Documentation/link.rst gives them. */
#define FRAME_MAX (32 * KIB + 256)
#define PACKET_MAX (32 * KIB - sizeof(struct tgw_tcp_header))
#define WINDOWS 8

/* The start of a frame. Zeros follow, up to @length. */
struct frame {
	size_t length;
	union {
		struct tgw_wire_header header;
		struct tgw_wire_open open;
		struct tgw_wire_message message;
		struct tgw_wire_request request;
		struct tgw_wire_answer answer;
		struct tgw_wire_control control;
		struct {
			struct tgw_wire_header header;
			struct tgw_wire_short first;
		} bundle;
	};
};

/* A window that the victim wants filled. */
struct pull {
	struct tgw_wire_pull wire;
	uint32_t length;
};

struct rogue {
	int socket;
	struct tgw_hello hello;
	uint32_t sent, received, acknowledged, fresh;
	/* Acknowledges no more frames. */
	bool deaf;

	struct pull pulls[WINDOWS];
	uint32_t pulls_asked, pulls_served;
	/* Our own PULLs that have no DONE yet, and the last one's outcome. */
	uint32_t demands, outcome;

	size_t in_at, in_length, joined, join_length, out_length;
	uint64_t in[PACKET_MAX / 8], out[PACKET_MAX / 8], join[FRAME_MAX / 8];
};

/* One of its endpoints, and the victim. */
struct pair {
	struct rogue *rogue;
	uint64_t id;
	uint32_t number, victims_number;
};

extern struct victim victim;
const struct tgw_wire_address *victim_address(void);

/* link.c. A new incarnation, with a connection and a correct HELLO yet to send. */
struct rogue *rogue_dial(void);
void rogue_write(struct rogue *rogue, const void *bytes, size_t length);
/* @bytes may be NULL for zeros. */
void rogue_write_item(struct rogue *rogue, struct tgw_tcp_header header,
		      const void *bytes);
/* Returns the answer to a HELLO, or NULL if the victim has hung up. */
const struct tgw_hello *rogue_hear_hello(struct rogue *rogue);
struct rogue *rogue_connect(void);
/* Goes on over a new connection. All our frames must have arrived. */
void rogue_reconnect(struct rogue *rogue);

/* These add to the next packet. */
void rogue_add(struct rogue *rogue, uint16_t type, uint32_t value,
	       const void *body, size_t length);
void rogue_add_frame(struct rogue *rogue, const struct frame *frame);
/* Ends the oldest pull, of which it first writes @written bytes. */
void rogue_serve_pull(struct rogue *rogue, enum tgw_outcome outcome,
		      uint32_t written);
/* The header of the next packet, which stays the caller's until the push. */
struct tgw_packet_header *rogue_seal(struct rogue *rogue);
void rogue_push(struct rogue *rogue);

/*
 * Sends what was added, and takes one record. Returns false if the victim has hung
 * up. Sets *@frame if a frame is now whole, and else to NULL.
 */
bool rogue_step(struct rogue *rogue, const struct tgw_wire_header **frame);
/* Both free @rogue. The second first breaks the protocol, which ends the link. */
void rogue_await_hang_up(struct rogue *rogue);
void rogue_leave(struct rogue *rogue);

/* pair.c */
struct frame frame_open(struct pair *pair, struct rogue *rogue);
struct frame frame_message(uint64_t tag, uint8_t flags, uint64_t length);
struct frame frame_bundle(uint64_t tag, uint16_t length);
struct frame frame_request(uint8_t opcode, uint64_t key, uint64_t offset,
			   uint64_t length);
struct frame frame_answer(uint8_t class, uint32_t served, size_t size);
struct frame frame_control(uint8_t type, uint32_t value, uint32_t detail);
void pair_address(const struct pair *pair, struct frame *frame);
void pair_send(struct pair *pair, struct frame frame);
/* Returns the pair's next frame of @type. Others are skipped, but for CLOSE. */
const void *pair_await(struct pair *pair, uint8_t type);
void pair_await_close(struct pair *pair, enum tgw_wire_status status);
void pair_open(struct pair *pair, struct rogue *rogue);
/* @jobs has a bit for each enum job_kind. */
void pair_provoke(struct pair *pair, uint64_t jobs);
/* Makes victim_serve() return. */
void dismiss_victim(void);

/* script.c: each mistake has to get the answer that the manual gives for it. */
void make_known_mistakes(void);
void fall_silent(void);
/* random.c. Returns the number of frames and records that it made up. */
uint64_t make_random_mistakes(uint64_t seed);

#endif /* ROGUE_ROGUE_H */
