// SPDX-License-Identifier: MIT
/* The paths of rc and ud that only hardware takes, forced on rxe and siw. */
#include "../../../../kernel/transport/quirk.h"
#include "hosts.h"
#include "support/dmabuf.h"
#include "support/region.h"

/* More than a window, and more than all that a queue pair gathers at once. */
#define WIDE_LENGTH (MIB + 5 * KIB + 3)
#define SMALL_DEVICE \
	(TGW_QUIRK_NO_INLINE | TGW_QUIRK_FEW_PIECES | TGW_QUIRK_SHORT_REGIONS)

static bool on_rc(void)
{
	return !strcmp(rig_transport(), "rc");
}

static void take_on(struct side *self, unsigned int quirks)
{
	char text[16];

	set_case("quirks %#x", quirks);
	close_side(self);
	drop_link(self);
	snprintf(text, sizeof(text), "%u", quirks);
	set_parameter("test_quirks", text);
	replace_rail(rig_transport());
	barrier(self);
	/* Calls that cross give a rail two connections for a moment. */
	send_at_once(self, 1);
	meet(self, NULL);
}

static void require_effect(unsigned int quirks, uint64_t windows_before)
{
	require_equal(!!(quirks & TGW_QUIRK_NO_INLINE),
		      !rail_counter("rc", "inline"));
	require_equal(!!(quirks & TGW_QUIRK_FEW_PIECES),
		      rail_counter("rc", "gather") <= 3);
	require_equal(!!(quirks & TGW_QUIRK_SHORT_REGIONS),
		      rail_counter("rc", "window_pages") == 4);
	require_equal(!!(quirks & (TGW_QUIRK_BOUNCE | TGW_QUIRK_MERGE)),
		      rail_counter("rc", "quirk_windows") > windows_before);
}

/* The break comes last, since a reconnect could hide a failure. */
static void run_traffic(struct side *self, unsigned int quirks)
{
	uint64_t windows = on_rc() ? rail_counter("rc", "quirk_windows") : 0;
	uint64_t reconnects;

	take_on(self, quirks);
	reconnects = link_counter("reconnects");
	round_trip(self, 1, WIDE_LENGTH);
	keep_busy(self, NULL);
	require_equal(reconnects, link_counter("reconnects"));
	if (on_rc())
		require_effect(quirks, windows);
	barrier(self);
	keep_busy(self, self->leader ? sever_in_traffic : NULL);
}

static void exchange(struct side *self, struct store *store, size_t length)
{
	const size_t offset = self->leader ? 3 : PAGE - 101;

	for (int turn = 0; turn < 2; turn++) {
		bool sends = turn == self->leader;
		uint8_t *memory = store->memory + offset;

		fill_store(store, offset, sends ? length : 0, turn);
		require_equal(0, sends ? send_from(self, turn, memory, length) :
					 recv_into(self, turn, memory, length));
		verify_store(store, offset, length, turn);
	}
}

/* Only the follower's dma-buf has a CPU mapping, for what is short. */
static void use_dmabufs_directly(struct side *self)
{
	struct store store =
		export_store(WIDE_LENGTH + PAGE,
			     self->leader ? EXPORTER_NO_CPU | EXPORTER_MOVABLE :
					    0);

	take_on(self, TGW_QUIRK_DMABUF);
	require_equal(0, attach_store(self, &store, TGW_DMABUF_ALLOW_NO_CPU));
	exchange(self, &store, WIDE_LENGTH);
	require_equal(0, state_of(&store).begun);
	if (self->leader) {
		require_equal(-EFAULT,
			      send_from(self, 2, store.memory, SHORT_LENGTH));
		put(self, 2, SHORT_LENGTH);
	} else {
		fill_store(&store, 0, 0, 0);
		require_equal(0, recv_into(self, 2, store.memory, PAGE));
		verify_store(&store, 0, SHORT_LENGTH, 2);
	}
	close_store(self, &store);
}

static void repeat_a_packet(struct side *self)
{
	uint64_t reconnects;

	take_on(self, self->leader ? TGW_QUIRK_REPEAT : 0);
	reconnects = link_counter("reconnects");
	for (int tag = 0; tag < TGW_QUIRK_REPEATED_PACKET + 5; tag++)
		round_trip(self, tag, 8);
	require(link_counter("reconnects") > reconnects);
}

HOSTS_TEST(traffic_survives_what_hardware_does)
{
	/* Each quirk is on one host, and so also meets a host without it. */
	run_traffic(self, self->leader ? TGW_QUIRK_BOUNCE : SMALL_DEVICE);
	if (!on_rc())
		return;
	run_traffic(self, self->leader ? TGW_QUIRK_MERGE | TGW_QUIRK_WORN_POOL :
					 TGW_QUIRK_BOUNCE | SMALL_DEVICE);
	use_dmabufs_directly(self);
	if (rig_has("rxe"))
		repeat_a_packet(self);
}
