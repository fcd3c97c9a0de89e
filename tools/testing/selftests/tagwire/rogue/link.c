// SPDX-License-Identifier: MIT
/* The misbehaving peer's side of a connection: the stream, HELLOs and packets. */
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "rogue.h"

#define CREDITS 128
/* Nobody listens there, so the victim's own attempts to connect are refused. */
#define OWN_PORT 1

struct victim victim;

const struct tgw_wire_address *victim_address(void)
{
	return (const void *)&victim.address;
}

static int dial(void)
{
	const struct timeval patience = { PATIENCE / SECOND, 0 };
	/* Privileged ports are few, so none may linger. */
	const struct linger at_once = { 1, 0 };
	struct sockaddr_in to = { .sin_family = AF_INET,
				  .sin_port = victim_address()->port };
	int fd = socket(AF_INET, SOCK_STREAM, 0), on = 1;

	require(IN6_IS_ADDR_V4MAPPED(&victim_address()->ip));
	to.sin_addr.s_addr = victim_address()->ip.s6_addr32[3];
	require(fd >= 0);
	require(!setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience,
			    sizeof(patience)));
	require(!setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once,
			    sizeof(at_once)));
	require(!setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)));
	require(!bindresvport(fd, NULL));
	require(!connect(fd, (struct sockaddr *)&to, sizeof(to)));
	return fd;
}

struct rogue *rogue_dial(void)
{
	struct rogue *rogue = calloc(1, sizeof(*rogue));
	uint64_t incarnation;

	require(rogue);
	require_equal(8, getrandom(&incarnation, 8, 0));
	rogue->socket = dial();
	rogue->hello = (struct tgw_hello){
		.magic = TGW_HELLO_MAGIC,
		.version_min = TGW_WIRE_VERSION_MIN,
		.version_max = TGW_WIRE_VERSION_MAX,
		.port = htons(OWN_PORT),
		.serial = 1,
		.incarnation = incarnation | 1,
		.peer_incarnation = victim_address()->name.incarnation,
		.epoch = 1,
		.packet_size = PACKET_MAX,
		.credits = CREDITS,
	};
	return rogue;
}

/* If the victim has hung up, the next read tells. */
static void send_bytes(struct rogue *rogue, const void *bytes, size_t length,
		       int flags)
{
	if (send(rogue->socket, bytes, length, MSG_NOSIGNAL | flags) < 0)
		require(errno == EPIPE || errno == ECONNRESET);
}

void rogue_write(struct rogue *rogue, const void *bytes, size_t length)
{
	send_bytes(rogue, bytes, length, 0);
}

void rogue_write_item(struct rogue *rogue, struct tgw_tcp_header header,
		      const void *bytes)
{
	static uint8_t zeros[MIB + 1];

	require(header.length <= sizeof(zeros));
	send_bytes(rogue, &header, sizeof(header),
		   header.length ? MSG_MORE : 0);
	rogue_write(rogue, bytes ?: zeros, header.length);
}

static bool read_bytes(struct rogue *rogue, void *to, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t got = read(rogue->socket, to + done, length - done);

		if (got < 0 && errno == EAGAIN)
			die("the victim neither answers nor hangs up");
		if (got <= 0)
			return false;
		done += got;
	}
	return true;
}

static void verify_no_secret(const uint8_t *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (bytes[i] && bytes[i] != OFFERED)
			die("the victim gave away a byte %#x", bytes[i]);
}

static bool read_write(struct rogue *rogue, size_t length)
{
	for (size_t step; length; length -= step) {
		step = length < PACKET_MAX ? length : PACKET_MAX;
		if (!read_bytes(rogue, rogue->in, step))
			return false;
		verify_no_secret((void *)rogue->in, step);
	}
	return true;
}

static bool read_packet(struct rogue *rogue)
{
	const struct tgw_tcp_header receipt = { .type = TGW_TCP_RECEIPT };
	struct tgw_tcp_header header;

	for (;;) {
		if (!read_bytes(rogue, &header, sizeof(header)))
			return false;
		if (header.type != TGW_TCP_WRITE)
			break;
		if (!read_write(rogue, header.length))
			return false;
	}
	require(header.length <= PACKET_MAX);
	if (header.type == TGW_TCP_REPORTED_PACKET)
		rogue_write_item(rogue, receipt, NULL);
	else
		require_equal(TGW_TCP_PACKET, header.type);
	rogue->in_at = header.length;
	rogue->in_length = header.length;
	return read_bytes(rogue, rogue->in, header.length);
}

const struct tgw_hello *rogue_hear_hello(struct rogue *rogue)
{
	if (!read_packet(rogue))
		return NULL;
	require(rogue->in_length >= sizeof(struct tgw_hello));
	return (const void *)rogue->in;
}

static void write_packet(struct rogue *rogue, const void *bytes, size_t length)
{
	rogue_write_item(rogue,
			 (struct tgw_tcp_header){ .type = TGW_TCP_PACKET,
						  .length = length },
			 bytes);
}

static void greet(struct rogue *rogue)
{
	const struct tgw_hello *answer;

	write_packet(rogue, &rogue->hello, sizeof(rogue->hello));
	answer = rogue_hear_hello(rogue);
	require(answer);
	require_equal(TGW_VERDICT_ACCEPT, answer->verdict);
	require_equal(rogue->sent, answer->received);
	rogue->hello.peer_epoch = answer->epoch;
}

struct rogue *rogue_connect(void)
{
	struct rogue *rogue = rogue_dial();

	greet(rogue);
	return rogue;
}

void rogue_reconnect(struct rogue *rogue)
{
	int old = rogue->socket;

	rogue->socket = dial();
	rogue->hello.serial++;
	rogue->hello.received = rogue->received;
	rogue->fresh = 0;
	rogue->pulls_served = rogue->pulls_asked;
	rogue->demands = 0;
	rogue->out_length = 0;
	greet(rogue);
	close(old);
}

static struct tgw_packet_header *start_packet(struct rogue *rogue)
{
	struct tgw_packet_header *header = (void *)rogue->out;

	if (!rogue->out_length) {
		*header = (struct tgw_packet_header){ .sent = rogue->sent };
		rogue->out_length = sizeof(*header);
	}
	return header;
}

struct tgw_packet_header *rogue_seal(struct rogue *rogue)
{
	struct tgw_packet_header *header = start_packet(rogue);

	if (!rogue->deaf)
		rogue->acknowledged = rogue->received;
	header->received = rogue->acknowledged;
	header->credits += rogue->fresh;
	rogue->fresh = 0;
	return header;
}

void rogue_push(struct rogue *rogue)
{
	write_packet(rogue, rogue->out, rogue->out_length);
	rogue->out_length = 0;
}

static void flush(struct rogue *rogue)
{
	if (!rogue->out_length)
		return;
	rogue_seal(rogue);
	rogue_push(rogue);
}

static size_t record_size(size_t length)
{
	return sizeof(struct tgw_record) + (length + 7) / 8 * 8;
}

void rogue_add(struct rogue *rogue, uint16_t type, uint32_t value,
	       const void *body, size_t length)
{
	struct tgw_record *record;

	if (rogue->out_length + record_size(length) > PACKET_MAX)
		flush(rogue);
	start_packet(rogue);
	record = memset((void *)rogue->out + rogue->out_length, 0,
			record_size(length));
	*record = (struct tgw_record){ type, length, value };
	if (body)
		memcpy(record->body, body, length);
	rogue->out_length += record_size(length);
}

void rogue_add_frame(struct rogue *rogue, const struct frame *frame)
{
	size_t head = sizeof(frame->open), cut = 16 * KIB, at;
	uint8_t start[16 * KIB];

	if (cut > frame->length)
		cut = frame->length;
	memset(start, 0, cut);
	memcpy(start, &frame->header, head < cut ? head : cut);
	rogue_add(rogue, TGW_RECORD_FRAME, frame->length, start, cut);
	for (at = cut; at < frame->length; at += cut) {
		if (cut > frame->length - at)
			cut = frame->length - at;
		rogue_add(rogue, TGW_RECORD_MORE, at, NULL, cut);
	}
	rogue->sent++;
}

void rogue_serve_pull(struct rogue *rogue, enum tgw_outcome outcome,
		      uint32_t written)
{
	const struct pull *pull =
		&rogue->pulls[rogue->pulls_served++ % WINDOWS];
	const struct tgw_wire_done done = { .written = written };

	rogue_write_item(rogue,
			 (struct tgw_tcp_header){ .type = TGW_TCP_WRITE,
						  .key = pull->wire.key,
						  .offset = pull->wire.addr,
						  .length = written },
			 NULL);
	rogue_add(rogue, TGW_RECORD_DONE, outcome, &done, sizeof(done));
}

static void take_header(struct rogue *rogue)
{
	const struct tgw_packet_header *header = (void *)rogue->in;

	require(rogue->in_length >= sizeof(*header));
	require_equal(rogue->received, header->sent);
	rogue->in_at = sizeof(*header);
	if (++rogue->fresh > CREDITS / 2 || header->flags & TGW_PACKET_PING)
		start_packet(rogue)->flags |= TGW_PACKET_PONG;
}

static const struct tgw_wire_header *join(struct rogue *rogue,
					  const struct tgw_record *record)
{
	const struct tgw_wire_answer *answer = (void *)rogue->join;

	require(rogue->joined + record->length <= FRAME_MAX);
	memcpy((void *)rogue->join + rogue->joined, record->body,
	       record->length);
	rogue->joined += record->length;
	if (rogue->joined < rogue->join_length)
		return NULL;
	rogue->received++;
	if (answer->header.type == TGW_FRAME_ANSWER)
		verify_no_secret(answer->bytes,
				 rogue->joined - sizeof(*answer));
	return &answer->header;
}

static const struct tgw_wire_header *take_record(struct rogue *rogue)
{
	const struct tgw_record *record = (void *)rogue->in + rogue->in_at;

	rogue->in_at += record_size(record->length);
	require(rogue->in_at <= rogue->in_length);
	switch (record->type) {
	case TGW_RECORD_FRAME:
		rogue->joined = 0;
		rogue->join_length = record->value;
		return join(rogue, record);
	case TGW_RECORD_MORE:
		return join(rogue, record);
	case TGW_RECORD_PULL:
		require(rogue->pulls_asked - rogue->pulls_served < WINDOWS);
		rogue->pulls[rogue->pulls_asked++ % WINDOWS] = (struct pull){
			*(const struct tgw_wire_pull *)record->body,
			record->value
		};
		break;
	case TGW_RECORD_DONE:
		rogue->demands--;
		rogue->outcome = record->value;
		break;
	}
	return NULL;
}

bool rogue_step(struct rogue *rogue, const struct tgw_wire_header **frame)
{
	*frame = NULL;
	flush(rogue);
	if (rogue->in_at < rogue->in_length) {
		*frame = take_record(rogue);
		return true;
	}
	if (!read_packet(rogue))
		return false;
	take_header(rogue);
	return true;
}

/* It says nothing more, so that a hang-up is the answer to what it has said. */
void rogue_await_hang_up(struct rogue *rogue)
{
	flush(rogue);
	while (read_bytes(rogue, rogue->in, sizeof(rogue->in)))
		;
	close(rogue->socket);
	free(rogue);
}

void rogue_leave(struct rogue *rogue)
{
	rogue_add(rogue, 0, 0, NULL, 0);
	rogue_await_hang_up(rogue);
}
