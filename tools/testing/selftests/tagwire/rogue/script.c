// SPDX-License-Identifier: MIT
/* Mistakes whose outcome the manual gives, layer by layer. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../support/link.h"
#include "../support/process.h"
#include "rogue.h"

#define HANG_UP (-1)

/* Both run a statement on a correct original, and are named after it. */
#define BAD_HELLO(verdict, change)                       \
	do {                                             \
		struct rogue *rogue = rogue_dial();      \
		struct tgw_hello *hello = &rogue->hello; \
		uint32_t length = sizeof(*hello);        \
		set_case(#change);                       \
		(change);                                \
		require_verdict(rogue, length, verdict); \
	} while (0)

#define CHANGED(original, change)          \
	({                                 \
		struct frame f = original; \
		set_case(#change);         \
		(change);                  \
		f;                         \
	})

static void require_verdict(struct rogue *rogue, uint32_t length, int verdict)
{
	const struct tgw_tcp_header header = { .type = TGW_TCP_PACKET,
					       .length = length };
	const struct tgw_hello *answer;
	uint8_t packet[128] = {};

	memcpy(packet, &rogue->hello, sizeof(rogue->hello));
	rogue_write_item(rogue, header, packet);
	answer = rogue_hear_hello(rogue);
	require_equal(verdict, answer ? answer->verdict : HANG_UP);
	/* Nobody gets a second try on one connection. */
	rogue_leave(rogue);
}

static void bad_hellos(void)
{
	BAD_HELLO(HANG_UP, length = 0);
	BAD_HELLO(HANG_UP, length -= 8);
	BAD_HELLO(HANG_UP, length += 4);
	BAD_HELLO(HANG_UP, hello->magic++);
	BAD_HELLO(HANG_UP, hello->verdict = TGW_VERDICT_ACCEPT);
	BAD_HELLO(HANG_UP, hello->port = htons(1024));
	BAD_HELLO(HANG_UP, hello->epoch = 0);
	BAD_HELLO(HANG_UP, hello->packet_size = TGW_PACKET_MIN - 1);
	BAD_HELLO(HANG_UP, hello->credits = 0);
	BAD_HELLO(HANG_UP, hello->credits = TGW_CREDITS_MAX + 1);
	BAD_HELLO(HANG_UP, hello->received = 1);
	BAD_HELLO(TGW_VERDICT_VERSION, hello->version_min = 999);
	BAD_HELLO(TGW_VERDICT_RESET, hello->peer_incarnation++);
	BAD_HELLO(TGW_VERDICT_RESET, hello->peer_epoch = 1);
	BAD_HELLO(TGW_VERDICT_RESET,
		  hello->incarnation = hello->peer_incarnation);
	BAD_HELLO(TGW_VERDICT_STRANGER, hello->verdict = TGW_VERDICT_CHALLENGE);
}

/*
 * The victim would also hang up on a host that is merely silent, but not as soon as
 * rogue_await_hang_up() gives up: the test has made its timeout long.
 */
#define BAD_PACKET(start, mistake)      \
	do {                            \
		struct rogue *r;        \
		set_case(#mistake);     \
		r = start();            \
		(mistake);              \
		rogue_await_hang_up(r); \
	} while (0)

static void send_item(struct rogue *rogue, uint16_t type, uint16_t key,
		      uint32_t offset, uint32_t length)
{
	rogue_write_item(rogue,
			 (struct tgw_tcp_header){ type, key, length, offset,
						  0 },
			 NULL);
}

static void send_header(struct rogue *rogue, uint32_t sent, uint32_t received,
			uint32_t credits, uint32_t flags)
{
	*rogue_seal(rogue) =
		(struct tgw_packet_header){ sent, received, credits, flags };
	rogue_push(rogue);
}

static void add_pulls(struct rogue *rogue, int count, uint32_t length)
{
	while (count--)
		rogue_add(rogue, TGW_RECORD_PULL, length, NULL,
			  sizeof(struct tgw_wire_pull));
}

static void step(struct rogue *rogue)
{
	const struct tgw_wire_header *frame;

	require(rogue_step(rogue, &frame));
}

static struct rogue *in_mid_frame(void)
{
	struct rogue *rogue = rogue_connect();

	rogue_add(rogue, TGW_RECORD_FRAME, 64, NULL, 32);
	return rogue;
}

/* The victim has exposed its first window, whose key is 0. */
static struct rogue *being_pulled(void)
{
	struct pair pair;

	pair_open(&pair, rogue_connect());
	pair_send(&pair, frame_request(TGW_OP_PUT, victim.open_key,
				       REGION_LENGTH - JOB_LONG, JOB_LONG));
	while (!pair.rogue->pulls_asked)
		step(pair.rogue);
	return pair.rogue;
}

static void bad_packets(void)
{
	BAD_PACKET(rogue_connect, send_item(r, 99, 0, 0, 0));
	BAD_PACKET(rogue_connect, send_item(r, TGW_TCP_PACKET, 0, 0, 8));
	BAD_PACKET(rogue_connect,
		   send_item(r, TGW_TCP_PACKET, 0, 0, PACKET_MAX + 8));
	BAD_PACKET(rogue_connect, send_item(r, TGW_TCP_RECEIPT, 0, 0, 0));
	BAD_PACKET(rogue_connect, send_item(r, TGW_TCP_WRITE, 0, 0, 8));
	BAD_PACKET(rogue_connect, send_header(r, 1, 0, 0, 0));
	BAD_PACKET(rogue_connect, send_header(r, 0, 1, 0, 0));
	BAD_PACKET(rogue_connect, send_header(r, 0, UINT32_MAX, 0, 0));
	BAD_PACKET(rogue_connect, send_header(r, 0, 0, UINT32_MAX, 0));
	BAD_PACKET(rogue_connect, send_header(r, 0, 0, 0, 0x100));
	BAD_PACKET(rogue_connect,
		   rogue_add(r, TGW_RECORD_FRAME, FRAME_MAX + 1, NULL, 8));
	BAD_PACKET(rogue_connect, rogue_add(r, TGW_RECORD_FRAME, 8, NULL, 16));
	BAD_PACKET(rogue_connect, rogue_add(r, TGW_RECORD_MORE, 0, NULL, 8));
	BAD_PACKET(rogue_connect, rogue_add(r, TGW_RECORD_DONE, 0, NULL, 8));
	BAD_PACKET(rogue_connect, rogue_add(r, TGW_RECORD_RAILS, 0, NULL, 8));
	BAD_PACKET(rogue_connect, add_pulls(r, 1, 0));
	BAD_PACKET(rogue_connect, add_pulls(r, 1, MIB + 1));
	BAD_PACKET(rogue_connect, add_pulls(r, WINDOWS + 1, 8));
	BAD_PACKET(in_mid_frame, rogue_add(r, TGW_RECORD_MORE, 32, NULL, 40));
	BAD_PACKET(in_mid_frame, rogue_add(r, TGW_RECORD_MORE, 24, NULL, 8));
	BAD_PACKET(in_mid_frame, rogue_add(r, TGW_RECORD_FRAME, 8, NULL, 8));
	BAD_PACKET(being_pulled, send_item(r, TGW_TCP_WRITE, WINDOWS, 0, 8));
	BAD_PACKET(being_pulled, send_item(r, TGW_TCP_WRITE, 0, 1, JOB_LONG));
	BAD_PACKET(being_pulled, send_item(r, TGW_TCP_WRITE, 0, UINT32_MAX, 8));
	BAD_PACKET(being_pulled, rogue_serve_pull(r, TGW_OUTCOME_OK, 8));
	BAD_PACKET(being_pulled, rogue_serve_pull(r, 99, 8));
}

static void refused_open(struct pair *pair, struct frame open,
			 enum tgw_wire_status status)
{
	rogue_add_frame(pair->rogue, &open);
	pair_await_close(pair, status);
}

static void bad_opens(struct rogue *rogue)
{
	struct pair pair;
	const struct frame open = frame_open(&pair, rogue);

	refused_open(&pair, CHANGED(open, f.header.to = UINT64_MAX),
		     TGW_STATUS_NO_ENDPOINT);
	refused_open(&pair, CHANGED(open, f.open.to_secret[15]++),
		     TGW_STATUS_NO_ENDPOINT);
	refused_open(&pair, CHANGED(open, f.open.job_key[1]++),
		     TGW_STATUS_WRONG_JOB);
	refused_open(&pair, CHANGED(open, f.open.uid++),
		     TGW_STATUS_NOT_ALLOWED);
	refused_open(&pair, CHANGED(open, f.open.from_address.name.id++),
		     TGW_STATUS_PROTOCOL);
	refused_open(&pair,
		     CHANGED(open, f.open.from_address.name.incarnation++),
		     TGW_STATUS_PROTOCOL);
}

/* The next pair opens on the same link, which shows that only this one ended. */
static void ends_pair(struct rogue *rogue, struct frame frame)
{
	struct pair pair;

	pair_open(&pair, rogue);
	pair_send(&pair, frame);
	pair_await_close(&pair, TGW_STATUS_PROTOCOL);
}

static void bad_frames(struct rogue *r)
{
	const struct frame message = frame_message(1, 0, 8);
	const struct frame bundle = frame_bundle(1, 8);
	const struct frame offer =
		frame_message(1, TGW_MESSAGE_RENDEZVOUS, MIB);
	const struct frame put =
		frame_request(TGW_OP_PUT, victim.open_key, 0, 8);
	const struct frame add =
		frame_request(TGW_OP_FETCH, victim.open_key, 0, 8);
	const struct frame active = frame_request(TGW_OP_ACTIVE, 0, 0, 8);
	const struct frame grant = frame_control(TGW_FRAME_GRANT,
						 TGW_WINDOW_MESSAGES,
						 TGW_WINDOW_MESSAGE_BYTES);
	const struct frame flush = frame_control(TGW_FRAME_FLUSH, 0, 0);

	ends_pair(r, CHANGED(flush, f.header.type = 99));
	ends_pair(r, CHANGED(flush, f.header.type = TGW_FRAME_FINISH));
	ends_pair(r, CHANGED(flush, f.length--));
	ends_pair(r, CHANGED(grant, f.control.value++));
	ends_pair(r, CHANGED(grant, f.control.detail++));
	ends_pair(r,
		  CHANGED(flush, f.control.value = 0x100 + TGW_CLASS_ACCESS));
	ends_pair(r, CHANGED(message, f.length--));
	ends_pair(r, CHANGED(message, f.message.length += 1ULL << 32));
	ends_pair(r, CHANGED(message, f.header.flags = 0x80));
	ends_pair(r, CHANGED(message, f.header.class = TGW_CLASS_ACTIVE));
	ends_pair(r, CHANGED(message, f = frame_message(1, 0, 32 * KIB + 1)));
	ends_pair(r, CHANGED(bundle, f.length = sizeof(f.header)));
	ends_pair(r, CHANGED(bundle, f.length += 8));
	ends_pair(r, CHANGED(bundle, f.length += 16 * (TGW_BUNDLE_MAX / 16)));
	ends_pair(r, CHANGED(bundle, f.bundle.first.length++));
	ends_pair(r, CHANGED(bundle, f.bundle.first.flags = TGW_MESSAGE_DATA));
	ends_pair(r, CHANGED(bundle, f.bundle.first.flags = TGW_MESSAGE_SYNC));
	ends_pair(r, CHANGED(bundle, f.bundle.first.class = TGW_CLASS_ACTIVE));
	ends_pair(r, CHANGED(bundle, f = frame_bundle(1, TGW_SHORT_MAX + 1)));
	ends_pair(r, CHANGED(bundle, f.header.flags = TGW_MESSAGE_DATA));
	ends_pair(r, CHANGED(offer, f.message.send_id = 0));
	ends_pair(r, CHANGED(put, f.request.length++));
	ends_pair(r, CHANGED(put, f.request.length += 1ULL << 32));
	ends_pair(r, CHANGED(put, f.request.opcode = TGW_OP_RECV));
	ends_pair(r, CHANGED(put, f.header.flags |= TGW_REQUEST_LONG));
	ends_pair(r, CHANGED(add, f.request.code = TGW_ATOMIC_CSWAP));
	ends_pair(r, CHANGED(add, f.request.code = UINT16_MAX));
	ends_pair(r, CHANGED(active, f.request.key = TGW_HANDLERS));
	ends_pair(r, CHANGED(flush, f = frame_answer(TGW_CLASS_ACCESS, 1, 0)));
}

static void answered(struct pair *pair, struct frame request,
		     enum tgw_wire_status status)
{
	const struct tgw_wire_answer *answer;

	pair_send(pair, request);
	answer = pair_await(pair, TGW_FRAME_ANSWER);
	require_equal(status, answer->status);
}

static void bad_keys(struct rogue *rogue)
{
	const struct frame put =
		frame_request(TGW_OP_PUT, victim.open_key, 0, 8);
	const struct frame add =
		frame_request(TGW_OP_FETCH, victim.open_key, 0, 8);
	const struct frame get =
		frame_request(TGW_OP_GET, victim.open_key, 0, JOB_LONG);
	struct pair p;

	pair_open(&p, rogue);
	answered(&p, CHANGED(put, f.request.key = ~f.request.key),
		 TGW_STATUS_NO_KEY);
	answered(&p, CHANGED(put, f.request.key = victim.sealed_key),
		 TGW_STATUS_NOT_ALLOWED);
	answered(&p, CHANGED(add, f.request.key = victim.sealed_key),
		 TGW_STATUS_NOT_ALLOWED);
	answered(&p, CHANGED(put, f.request.offset = REGION_LENGTH - 7),
		 TGW_STATUS_OUT_OF_BOUNDS);
	answered(&p, CHANGED(get, f.request.length = REGION_LENGTH + 1),
		 TGW_STATUS_OUT_OF_BOUNDS);
	answered(&p, CHANGED(get, f.request.offset = UINT64_MAX),
		 TGW_STATUS_WRAPS);
	answered(&p, CHANGED(add, f.request.offset = 4), TGW_STATUS_MISALIGNED);
	answered(&p, CHANGED(put, f = frame_request(TGW_OP_ACTIVE, 1, 0, 8)),
		 TGW_STATUS_NO_HANDLER);
	answered(&p, CHANGED(put, f.request.offset = REGION_LENGTH - 8),
		 TGW_STATUS_OK);
}

/* To a get and a fetch of the victim's. */
static void false_answer(struct rogue *rogue, struct frame answer)
{
	struct pair pair;

	pair_open(&pair, rogue);
	pair_provoke(&pair, 1 << JOB_GET | 1 << JOB_FETCH);
	pair_await(&pair, TGW_FRAME_REQUEST);
	pair_await(&pair, TGW_FRAME_REQUEST);
	pair_send(&pair, answer);
	pair_await_close(&pair, TGW_STATUS_PROTOCOL);
}

static void bad_answers(struct rogue *r)
{
	const struct frame answer =
		frame_answer(TGW_CLASS_ACCESS, 1, JOB_SHORT);

	false_answer(r, CHANGED(answer, f.length++));
	false_answer(r, CHANGED(answer, f.length--));
	false_answer(r, CHANGED(answer, f.answer.served = 0));
	false_answer(r, CHANGED(answer, f.answer.served = 2));
	false_answer(r, CHANGED(answer, f.answer.served = 3));
	false_answer(r, CHANGED(answer, f.answer.send_id = 1));
	false_answer(r, CHANGED(answer, f.answer.status = TGW_STATUS_NO_KEY));
}

static enum tgw_outcome pull(struct rogue *rogue, uint32_t id, uint64_t offset)
{
	const struct tgw_wire_pull wire = {
		.name = { victim_address()->name.id, id }, .offset = offset
	};

	rogue_add(rogue, TGW_RECORD_PULL, 8, &wire, sizeof(wire));
	for (rogue->demands++; rogue->demands;)
		step(rogue);
	return rogue->outcome;
}

/* Another host knows the numbers of a pair and of a send, and gets nothing by it. */
static void impostors(struct rogue *rogue)
{
	const struct tgw_wire_message *message;
	struct pair owner, neighbour, impostor;
	uint32_t id;

	set_case("impostors");
	pair_open(&owner, rogue);
	pair_provoke(&owner, 1 << JOB_LONG_SEND);
	message = pair_await(&owner, TGW_FRAME_MESSAGE);
	id = message->send_id;
	require_equal(TGW_OUTCOME_GONE, pull(rogue, id, JOB_LONG - 7));
	require_equal(TGW_OUTCOME_GONE, pull(rogue, id, UINT64_MAX));

	impostor = owner;
	impostor.rogue = rogue_connect();
	pair_send(&impostor, frame_control(TGW_FRAME_CLOSE, 0, 0));
	require_equal(TGW_OUTCOME_GONE, pull(impostor.rogue, id, 0));
	pair_open(&neighbour, impostor.rogue);
	pair_send(&neighbour, frame_control(TGW_FRAME_FINISH, id, 0));
	pair_await_close(&neighbour, TGW_STATUS_PROTOCOL);
	rogue_leave(impostor.rogue);

	require(pull(rogue, id, 0) <= TGW_OUTCOME_LATER);
	answered(&owner, frame_request(TGW_OP_GET, victim.sealed_key, 0, 8),
		 TGW_STATUS_OK);
}

/* It takes the answers off the wire, but the victim has to keep them for a replay. */
static void ignore_window(void)
{
	struct pair pair;

	set_case("gets, and no acknowledgment");
	pair_open(&pair, rogue_connect());
	pair.rogue->deaf = true;
	for (size_t bytes = 0; bytes < 16 * MIB; bytes += TGW_EAGER_MAX)
		pair_send(&pair, frame_request(TGW_OP_GET, victim.sealed_key, 0,
					       TGW_EAGER_MAX));
	pair_await_close(&pair, TGW_STATUS_PROTOCOL);
	rogue_leave(pair.rogue);
}

#define VICTIM_IS_LOCKED                                             \
	"on host1 grep -q '^endpoint=%lu .* locked=1' " LINK_DEBUGFS \
	"queues </dev/null"

/* Until the process that this returns is killed. */
static pid_t lock_victim(void)
{
	const uint64_t id = victim_address()->name.id;
	char command[128];
	pid_t holder;

	snprintf(command, sizeof(command),
		 "until echo %lu >" LINK_DEBUGFS "hold; do :; done", id);
	holder = fork();
	require(holder >= 0);
	if (!holder) {
		require(freopen("/dev/null", "r", stdin));
		execlp("on", "on", "host1", command, NULL);
		die("cannot run \"on\": %m");
	}
	snprintf(command, sizeof(command), VICTIM_IS_LOCKED, id);
	eventually(!system(command));
	return holder;
}

/* Handled one by one, each of these frames would be harmless. */
static void flood_inbox(void)
{
	struct frame frame = frame_control(TGW_FRAME_FLUSHED, 0, 0);
	struct pair pair;
	pid_t holder;

	set_case("a flood while the victim is busy");
	pair_open(&pair, rogue_connect());
	holder = lock_victim();
	frame.length = 16 * KIB;
	for (size_t bytes = 0; bytes < 16 * MIB; bytes += frame.length)
		pair_send(&pair, frame);
	require_equal(TGW_OUTCOME_GONE, pull(pair.rogue, 0, 0));
	kill(holder, SIGKILL);
	reap(holder);
	pair_await_close(&pair, TGW_STATUS_PROTOCOL);
	rogue_leave(pair.rogue);
}

void make_known_mistakes(void)
{
	struct rogue *rogue;

	bad_hellos();
	bad_packets();
	rogue = rogue_connect();
	bad_opens(rogue);
	bad_frames(rogue);
	bad_keys(rogue);
	bad_answers(rogue);
	impostors(rogue);
	rogue_leave(rogue);
	ignore_window();
	flood_inbox();
}

/* It answers every PING, but not the PULL. */
static void ignore_pull(void)
{
	const uint64_t deadline = now() + 4 * PATIENCE;
	struct rogue *rogue = being_pulled();
	const struct tgw_wire_header *frame;

	set_case("a PULL that gets no answer");
	while (rogue_step(rogue, &frame))
		require(now() < deadline);
	rogue_await_hang_up(rogue);
}

/* They all wait together. The victim checks that its jobs fail. */
void fall_silent(void)
{
	const struct tgw_tcp_header header = {
		.type = TGW_TCP_PACKET, .length = sizeof(struct tgw_hello)
	};
	struct rogue *mute = rogue_dial(), *half = rogue_dial();
	struct rogue *pulled = being_pulled();
	struct pair pair;

	rogue_write(half, &header, sizeof(header));
	rogue_write(half, &half->hello, sizeof(half->hello) / 2);
	pair_open(&pair, rogue_connect());
	pair_provoke(&pair, UINT64_MAX);
	pair_await(&pair, TGW_FRAME_REQUEST);

	set_case("silence in a session");
	rogue_await_hang_up(pair.rogue);
	set_case("silence in a bulk move");
	rogue_await_hang_up(pulled);
	set_case("half a HELLO");
	rogue_await_hang_up(half);
	set_case("no HELLO");
	rogue_await_hang_up(mute);
	ignore_pull();
}
