// SPDX-License-Identifier: MIT
/*
 * As much of the module as the library needs for two local peers with lanes: slots,
 * short messages, and taking over the lanes. build.mk renames the library's calls.
 */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "lane.h"

#define FD 999
#define RING_CELLS 4096
#define HELD_MAX 256
#define CALLS_MAX 20000
#define NS_PER_CALL 20000

struct rings {
	struct tgw_control control;
	struct tgw_slot slots[TGW_SLOTS];
	struct tgw_counter counters[1];
	struct tgw_sqe sq[RING_CELLS + 8];
	struct tgw_cqe cq[RING_CELLS + 8];
};

struct message {
	struct tgw_lane_entry entry;
	char bytes[LANE_MAX];
};

struct lanes lanes[PEERS];
static struct rings rings;
static struct tgw_control *const control = &rings.control;
static uint64_t positions[PEERS], clock_ns;
static struct message held[HELD_MAX];
static unsigned int held_count, calls, loads_until_closing;
static uint32_t
	unsettled; /* where sends start that were read but not passed on */
static bool vandal_is_dead, slow;

static void count_call(void)
{
	require(++calls < CALLS_MAX);
	meanwhile();
}

void module_allow_calls(void)
{
	calls = 0;
	if (control->sq_tail - unsettled > RING_CELLS / 2)
		module_set_pace(false, false);
}

static void complete(struct tgw_cqe cqe, const void *bytes)
{
	struct tgw_cqe *entry = &rings.cq[control->cq_tail % RING_CELLS];

	*entry = cqe;
	memcpy(entry + 1, bytes, cqe.extra);
	control->cq_tail += 1 + (cqe.extra + TGW_CELL_SIZE - 1) / TGW_CELL_SIZE;
	require(control->cq_tail - control->cq_head <= RING_CELLS);
}

uint64_t lane_head(uint32_t peer)
{
	int64_t ahead = lanes[peer].in->head - positions[peer];

	return positions[peer] + (ahead > 0 ? ahead : 0);
}

static void take_over(void)
{
	uint64_t commit = control->commit;
	uint32_t peer = (uint8_t)(commit >> TGW_COMMIT_LANE_SHIFT);
	int32_t ahead;

	if (commit & TGW_COMMIT_LANE_VALID) {
		require(peer < PEERS);
		positions[peer] = lane_head(peer);
		ahead = (commit >> TGW_COMMIT_POSITION_SHIFT) - positions[peer];
		positions[peer] += ahead > 0 ? ahead : 0;
	}
	control->commit = TGW_COMMIT_CHANGED;
}

/* Returns whether a slot has taken it. */
static bool match(const struct message *message)
{
	uint64_t live = control->slots_posted ^ control->slots_taken;
	const struct tgw_lane_entry *entry = &message->entry;
	const struct tgw_slot *oldest = NULL;
	size_t received;

	for (; live; live &= live - 1) {
		const struct tgw_slot *slot =
			&rings.slots[__builtin_ctzll(live)];

		if (tgw_keys_agree(slot->key, entry->key, slot->mask) &&
		    (!oldest || slot->order < oldest->order))
			oldest = slot;
	}
	if (!oldest)
		return false;
	control->slots_taken ^= 1ULL << (oldest - rings.slots);
	received = entry->length < oldest->length ? entry->length :
						    oldest->length;
	complete((struct tgw_cqe){ .opcode = TGW_OP_RECV,
				   .flags = entry->flags,
				   .extra = received,
				   .status = received < entry->length ?
						     -EMSGSIZE :
						     0,
				   .cookie = oldest->cookie,
				   .key = entry->key,
				   .data = entry->data,
				   .length = entry->length,
				   .received = received },
		 message->bytes);
	return true;
}

static void match_held(void)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < held_count; i++)
		if (!match(&held[i]))
			held[kept++] = held[i];
	held_count = kept;
}

static void summarise(void)
{
	control->held_ones = (struct tgw_key){};
	control->held_zeros = (struct tgw_key){};
	for (const struct message *m = held; m < held + held_count; m++) {
		control->held_ones.tag |= m->entry.key.tag;
		control->held_ones.scope |= m->entry.key.scope;
		control->held_zeros.tag |= ~m->entry.key.tag;
		control->held_zeros.scope |= ~m->entry.key.scope;
	}
}

/* Returns false if the module would end the pair. */
static bool arrive(const struct message *message)
{
	const struct tgw_lane_entry *entry = &message->entry;
	uint8_t class = entry->key.scope >> TGW_SCOPE_CLASS_SHIFT;

	if (class > TGW_CLASS_ACTIVE)
		return false;
	if (class < TGW_CLASS_ACTIVE) {
		if (match(message))
			return true;
		/* The honest peer never has so much under way. */
		if (held_count >= HELD_MAX / 2 &&
		    entry->key.scope & TGW_SCOPE_PEER)
			return false;
		held[held_count++] = *message;
	} else if (!entry->key.tag) {
		complete((struct tgw_cqe){ .opcode = TGW_EVENT_ACTIVE,
					   .flags = TGW_CQE_DATA,
					   .extra = entry->length,
					   .key = entry->key,
					   .data = entry->data,
					   .length = entry->length,
					   .received = entry->length },
			 message->bytes);
	}
	return class < TGW_CLASS_ACTIVE || entry->key.tag < TGW_HANDLERS;
}

static bool drain(uint32_t peer)
{
	struct message message;
	uint64_t start = lane_head(peer), at = start;
	bool sound = true;

	while (sound && at - start < LANE_CELLS) {
		const struct tgw_lane_entry *entry =
			lane_cell(lanes[peer].in, at);

		if (entry->stamp != (uint32_t)(at + 1))
			break;
		sound = entry->length <= LANE_MAX &&
			!(entry->flags & ~TGW_CQE_DATA);
		if (!sound)
			break;
		memcpy(&message, entry, sizeof(*entry) + entry->length);
		message.entry.key.scope &= ~TGW_SCOPE_PEER;
		message.entry.key.scope |= (uint64_t)peer
					   << TGW_SCOPE_PEER_SHIFT;
		sound = arrive(&message);
		at += tgw_lane_cells(entry->length);
	}
	positions[peer] = at;
	lanes[peer].in->kernel_head = at;
	return sound;
}

static void drain_all(void)
{
	require(drain(HONEST));
	if (vandal_is_dead || drain(VANDAL))
		return;
	/* Mostly, the vandal has taken it back just before the module looks. */
	lane_cell(lanes[VANDAL].in, positions[VANDAL])->stamp = 0;
	if (!input_one_in(4))
		return;
	vandal_is_dead = true;
	control->lane_peer[VANDAL] = TGW_PEER_ANY;
	control->lane_changes++;
	complete((struct tgw_cqe){ .opcode = TGW_EVENT_PEER_LOST,
				   .status = -EPROTO,
				   .key.scope = (uint64_t)VANDAL
						<< TGW_SCOPE_PEER_SHIFT },
		 "");
}

/* Moves *@position past the next entry, and returns it if it is for the honest peer. */
static const struct tgw_sqe *next_send(uint32_t *position)
{
	const struct tgw_sqe *sqe = &rings.sq[*position % RING_CELLS];

	require(sqe->opcode == TGW_OP_SEND && sqe->flags & TGW_SQE_QUIET &&
		sqe->extra == sqe->length);
	*position += 1 + (sqe->extra + TGW_CELL_SIZE - 1) / TGW_CELL_SIZE;
	return sqe->key.scope & TGW_SCOPE_PEER ? NULL : sqe;
}

static void read_submissions(void)
{
	const struct tgw_sqe *sqe;

	while (control->sq_head != control->sq_tail)
		lanes[HONEST].out->issued += !!next_send(&control->sq_head);
	while (!slow && unsettled != control->sq_head) {
		sqe = next_send(&unsettled);
		if (!sqe)
			continue;
		honest_drains_lane();
		honest_takes(sqe->key, sqe + 1, sqe->length);
		lanes[HONEST].out->settled++;
	}
}

void module_set_pace(bool reads_late, bool settles_late)
{
	slow = false;
	read_submissions();
	slow = settles_late;
	control->doorbell = reads_late;
}

void module_close_soon(uint32_t loads)
{
	loads_until_closing = loads;
}

static void close_honest_lane(void)
{
	honest_drains_lane();
	lanes[HONEST].out->flags |= TGW_LANE_CLOSED;
}

static void reopen(struct tgw_lane *lane)
{
	struct tgw_lane fresh = { .issued = lane->issued,
				  .settled = lane->settled };

	memset(lane, 0, LANE_SIZE);
	*lane = fresh;
}

static int enter(const struct tgw_enter *call)
{
	read_submissions();
	if (!call)
		return 0;
	take_over();
	match_held();
	if (call->flags & (TGW_ENTER_LANES | TGW_ENTER_ARM))
		drain_all();
	summarise();
	if (!(call->flags & TGW_ENTER_WAIT) ||
	    control->cq_tail != control->cq_head)
		return 0;
	clock_ns = call->deadline;
	return -ETIMEDOUT;
}

static int probe(struct tgw_probe *call)
{
	enter(&(struct tgw_enter){ .flags = TGW_ENTER_LANES });
	for (const struct message *m = held; m < held + held_count; m++) {
		if (!tgw_keys_agree(m->entry.key, call->key, call->mask))
			continue;
		call->key = m->entry.key;
		call->length = m->entry.length;
		return 0;
	}
	return -ENOMSG;
}

static void set_up(struct tgw_setup *setup)
{
	*setup = (struct tgw_setup){
		.sq_cells = RING_CELLS,
		.cq_cells = RING_CELLS,
		.map_size = sizeof(rings),
		.slots_offset = offsetof(struct rings, slots),
		.sq_offset = offsetof(struct rings, sq),
		.cq_offset = offsetof(struct rings, cq),
		.counters_offset = offsetof(struct rings, counters),
		.counters = 1,
		.inline_max = LANE_MAX,
		.active_max = LANE_MAX,
		.lane_size = LANE_SIZE,
		.lane_cells = LANE_CELLS,
		.lane_max = LANE_MAX,
	};
}

int fake_ioctl(int fd, unsigned long command, ...)
{
	void *argument;
	va_list rest;

	va_start(rest, command);
	argument = va_arg(rest, void *);
	va_end(rest);
	count_call();
	errno = 0;
	if (command == TGW_IOC_SETUP)
		set_up(argument);
	else if (command == TGW_IOC_PEER_GET)
		((struct tgw_peer_info *)argument)->flags = TGW_PEER_LOCAL;
	else if (command == TGW_IOC_ENTER)
		errno = -enter(argument);
	else if (command == TGW_IOC_LANE_OPEN)
		reopen(lanes[((struct tgw_lane_call *)argument)->peer].out);
	else if (command == TGW_IOC_PROBE)
		errno = -probe(argument);
	return errno ? -1 : 0;
}

static void *map_inlet(struct lanes *pair)
{
	require(!pair->in_mapped);
	pair->in_mapped = !input_one_in(8);
	return pair->in_mapped ? pair->in : MAP_FAILED;
}

void *fake_mmap(void *at, size_t size, int protection, int flags, int fd,
		off_t offset)
{
	for (uint32_t peer = 0; peer < PEERS; peer++) {
		if ((uint64_t)offset == TGW_MAP_OFFSET(TGW_MAP_LANE_IN, peer))
			return map_inlet(&lanes[peer]);
		if ((uint64_t)offset == TGW_MAP_OFFSET(TGW_MAP_LANE_OUT, peer))
			return lanes[peer].out;
	}
	require(!offset);
	return &rings;
}

int fake_munmap(void *at, size_t size)
{
	for (uint32_t peer = 0; peer < PEERS; peer++)
		lanes[peer].in_mapped &= at != lanes[peer].in;
	return 0;
}

int fake_open(const char *path, int flags, ...)
{
	return FD;
}

int fake_close(int fd)
{
	return 0;
}

int fake_getrusage(int who, void *usage)
{
	return 0;
}

int fake_sched_yield(void)
{
	count_call();
	return 0;
}

int fake_clock_gettime(clockid_t clock, struct timespec *time)
{
	count_call();
	clock_ns += NS_PER_CALL;
	*time = (struct timespec){ clock_ns / 1000000000,
				   clock_ns % 1000000000 };
	return 0;
}

static bool lies_in(const struct tgw_lane *lane, const void *address)
{
	return (uintptr_t)address - (uintptr_t)lane < LANE_SIZE;
}

static void before_load(const void *address)
{
	if (lies_in(lanes[VANDAL].in, address) ||
	    lies_in(lanes[VANDAL].out, address))
		meanwhile();
	else if (loads_until_closing && lies_in(lanes[HONEST].out, address) &&
		 !--loads_until_closing)
		close_honest_lane();
}

/* The compiler calls these before each of the library's loads. */
#define LOAD_HOOK(bytes)                                      \
	void __sanitizer_cov_load##bytes(const void *address) \
	{                                                     \
		before_load(address);                         \
	}

LOAD_HOOK(1)
LOAD_HOOK(2)
LOAD_HOOK(4)
LOAD_HOOK(8)
LOAD_HOOK(16)

void module_start(void)
{
	*control = (struct tgw_control){ .commit = TGW_COMMIT_CHANGED,
					 .lane_changes = 1 };
	for (uint32_t i = 0; i < TGW_LANES; i++)
		control->lane_peer[i] = i < PEERS ? i : TGW_PEER_ANY;
	for (uint32_t peer = 0; peer < PEERS; peer++) {
		lanes[peer] = (struct lanes){ calloc(1, LANE_SIZE),
					      calloc(1, LANE_SIZE) };
		positions[peer] = 0;
	}
	held_count = 0;
	clock_ns = 0;
	calls = 0;
	loads_until_closing = 0;
	unsettled = 0;
	slow = false;
	vandal_is_dead = false;
}

void module_stop(void)
{
	for (uint32_t peer = 0; peer < PEERS; peer++) {
		require(!lanes[peer].in_mapped);
		free(lanes[peer].in);
		free(lanes[peer].out);
		lanes[peer] = (struct lanes){};
	}
}
