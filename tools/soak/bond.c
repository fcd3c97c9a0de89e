// SPDX-License-Identifier: MIT
/* Meeting the lives in other seats, and settling accounts with them. */
#include <inttypes.h>
#include <string.h>

#include "worker.h"

struct bond *any_bond(void)
{
	struct bond *bond = &self.bonds[roll(seat_count())];

	return bond->mutual ? bond : NULL;
}

struct bond *bond_with(uint64_t id)
{
	struct bond *bond = &self.bonds[id % MAX_SEATS];

	if (id && bond->id == id)
		return bond;
	if (!id || id > self.own->buried[id % MAX_SEATS])
		die("heard of life %" PRIu64 ", which is a stranger", id);
	return NULL;
}

bool is_doomed(uint64_t id)
{
	struct seat seat;

	read_seat(id % MAX_SEATS, &seat);
	return seat.id != id || seat.fate;
}

void require_doomed(uint64_t id, const char *symptom)
{
	if (is_doomed(id))
		return;
	/* If a worker has failed, its own words are the ones to read. */
	nap(SECOND);
	die("life %" PRIu64 " was not meant to end, but: %s", id, symptom);
}

static void require_fatal(int status)
{
	if (status != -ECONNRESET && status != -ECONNREFUSED)
		die("an operation failed: %s", tgw_strerror(status));
}

void require_death(uint64_t id, int status)
{
	require_doomed(id, tgw_strerror(status));
	require_fatal(status);
}

static struct bond *bond_by_number(uint32_t peer)
{
	for (unsigned int seat = 0; seat < seat_count(); seat++)
		if (self.bonds[seat].id && self.bonds[seat].peer == peer)
			return &self.bonds[seat];
	return NULL;
}

void note_event(const struct tgw_completion *event)
{
	struct bond *bond = bond_by_number(event->peer);

	if (event->op != TGW_EVENT_PUT)
		require_fatal(event->status);
	if (!bond)
		return;
	if (event->op == TGW_EVENT_PUT) {
		require_equal(bond->id, event->data);
		require_equal(AREA_KEY(bond->id), event->tag.low);
		bond->notices++;
		count(PUT_EVENT, bond->seat);
		return;
	}
	require_death(bond->id, event->status);
	if (event->op == TGW_EVENT_PEER_LOST) {
		require(!bond->lost_event);
		bond->lost_event = true;
	}
}

static void make_bond(struct bond *bond, const struct seat *seat)
{
	struct tgw_address address;

	memset(bond, 0, sizeof(*bond));
	bond->id = seat->id;
	bond->seat = bond->id % MAX_SEATS;
	memcpy(&address, (const void *)seat->address, sizeof(address));
	require_equal(0, tgw_peer_add(self.ep, &address, &bond->peer));
	for (enum stream stream = 0; stream < MESSAGE_STREAMS; stream++)
		start_inflow(&bond->inflows[stream], bond->id, self.id, stream);
	offer_regions(bond);
	for (enum stream stream = 0; stream < STREAMS; stream++)
		self.own->promised[bond->seat][stream] = 0;
	self.own->knows[bond->seat] = bond->id;
}

static void end_bond(struct bond *bond)
{
	self.own->knows[bond->seat] = 0;
	self.own->buried[bond->seat] = bond->id;
	withdraw_regions(bond);
	bond->id = 0;
	bond->mutual = false;
}

static uint64_t promised_by(const struct seat *seat, enum stream stream)
{
	return seat->knows[self.seat] == self.id ?
		       seat->promised[self.seat][stream] :
		       0;
}

static bool is_kept(const struct bond *bond, enum stream stream)
{
	return stream != WRITES || bond->write_counter;
}

static uint64_t arrived(const struct bond *bond, enum stream stream)
{
	if (stream == NOTICES)
		return bond->notices;
	if (stream == WRITES)
		return tgw_counter_value(self.ep, bond->write_counter);
	return first_absent(&bond->inflows[stream]);
}

static bool has_all_promised(const struct bond *bond, const struct seat *seat,
			     uint64_t since)
{
	for (enum stream stream = 0; stream < STREAMS; stream++) {
		if (!is_kept(bond, stream) ||
		    arrived(bond, stream) >= promised_by(seat, stream))
			continue;
		watch(since,
		      "%s %" PRIu64 " of life %" PRIu64
		      " has completed there, but is lost",
		      stream_name(stream), arrived(bond, stream), bond->id);
		return false;
	}
	return true;
}

static void try_burial(struct bond *bond, const struct seat *seat)
{
	if (!bond->over_since)
		bond->over_since = now();
	if (!has_all_promised(bond, seat, bond->over_since))
		return;
	if (bond->mutual &&
	    (bond->retired < bond->posted || !bond->lost_event ||
	     !bond->drained[TAGGED] || !bond->drained[UNTAGGED])) {
		watch(bond->over_since,
		      "the death of life %" PRIu64 " does not show", bond->id);
		return;
	}
	count(BURIAL, bond->seat);
	end_bond(bond);
}

static void tend_bond(unsigned int number)
{
	struct bond *bond = &self.bonds[number];
	struct seat seat;

	read_seat(number, &seat);
	/* It ended before it knew of this life, so its successor did not wait. */
	if (bond->id && bond->id != seat.id) {
		require(!bond->mutual);
		end_bond(bond);
	}
	if (!bond->id) {
		if (seat.phase == OVER)
			self.own->buried[number] = seat.id;
		else if (seat.phase != UNBORN)
			make_bond(bond, &seat);
		return;
	}
	bond->mutual |= seat.knows[self.seat] == self.id;
	if (seat.phase == OVER)
		try_burial(bond, &seat);
}

void tend_bonds(void)
{
	for (unsigned int seat = 0; seat < seat_count(); seat++)
		tend_bond(seat);
}

static void require_no_surplus(const struct bond *bond, const struct seat *seat)
{
	for (enum stream stream = 0; stream < STREAMS; stream++) {
		uint64_t promised = promised_by(seat, stream);

		if (stream < MESSAGE_STREAMS)
			require(!has_come_from(&bond->inflows[stream],
					       promised));
		else if (is_kept(bond, stream))
			require_equal(promised, arrived(bond, stream));
	}
}

bool is_settled(void)
{
	static uint64_t all_quiet_since;
	struct seat seats[MAX_SEATS];
	unsigned int count = seat_count();

	for (unsigned int i = 0; i < count; i++) {
		read_seat(i, &seats[i]);
		if (seats[i].fate || seats[i].id != self.bonds[i].id ||
		    (seats[i].phase != QUIET && seats[i].phase != DONE))
			return false;
	}
	if (!all_quiet_since)
		all_quiet_since = now();
	for (unsigned int i = 0; i < count; i++) {
		if (!has_all_promised(&self.bonds[i], &seats[i],
				      all_quiet_since))
			return false;
		require_no_surplus(&self.bonds[i], &seats[i]);
	}
	return true;
}
