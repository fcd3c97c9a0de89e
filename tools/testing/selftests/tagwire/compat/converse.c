// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "../support/active.h"
#include "../support/counter.h"
#include "../support/region.h"
#include "../support/trigger.h"
#include "converse.h"

#define WIDE_TAG UINT64_C(0xfedcba9876543210)

static void send_vectors(struct side *self, size_t length)
{
	struct op *send = new_message(WIDE_TAG, length);
	const struct iovec pieces[] = { { send->buffer, 5 },
					{ send->buffer + 5, length - 5 } };

	require_equal(0,
		      tgw_post_sendv(self->ep, self->peer, tgw_tag64(WIDE_TAG),
				     0, pieces, 2, 0, &send->request, send));
	finish_recv(self, start_claimed(self, claim(self, WIDE_TAG), length),
		    WIDE_TAG, length);
	finish_send(self, send);
}

static void send_messages(struct side *self)
{
	for_each_path(path) {
		struct op *idle = start_recv(self, 1, path_lengths[path]);

		round_trip(self, WIDE_TAG, path_lengths[path]);
		send_vectors(self, path_lengths[path]);
		require_equal(0, tgw_cancel(self->ep, &idle->request));
		finish_with(self, idle, -ECANCELED);
	}
}

static void send_actives(struct side *self)
{
	for_each_path(path) {
		struct op *send =
			start_active(self, path_lengths[path], FORM_VECTOR);

		await_handled(self, path + 1);
		finish_active(self, send);
	}
}

/* The region is named by its address, which the other side may have no room for. */
static void access_memory(struct side *self)
{
	struct region ours = open_region(self, map_fresh(2 * LONG_LENGTH),
					 2 * LONG_LENGTH,
					 BOTH_RIGHTS | TGW_REGION_VIRTUAL);
	struct region theirs = { .peer = self->peer };

	tell(self, ours.key);
	tell(self, (uintptr_t)ours.memory);
	theirs.key = hear(self);
	theirs.base = hear(self);
	for_each_path(path) {
		put_pattern(self, place_in(&theirs, 9), path,
			    path_lengths[path]);
		get_pattern(self, place_in(&theirs, 9), path,
			    path_lengths[path]);
	}
	for (int i = 0; i < 2; i++)
		require_equal(i * WIDE_TAG,
			      finish_fetch(self,
					   start_fetch(self,
						       place_in(&theirs, 0),
						       TGW_ATOMIC_ADD, WIDE_TAG,
						       0)));
	barrier(self);
	require_equal(0, tgw_deregister(self->ep, ours.key));
}

static void trigger_a_send(struct side *self)
{
	const uint64_t threshold = UINT64_C(1) << 33;
	struct op *send;

	gate = open_counter(self, 0);
	send = hold_send(self, threshold, new_message(2, 8));
	advance(self, threshold - 1);
	require_held(self, send);
	advance(self, 1);
	require_counts(self, gate, threshold, 0);
	take(self, 2, 8);
	finish_send(self, send);
}

void converse(struct side *self)
{
	tell(self, sizeof(void *));
	require_equal(4 + 8, sizeof(void *) + hear(self));
	meet_active(self, NULL);
	send_messages(self);
	send_actives(self);
	access_memory(self);
	trigger_a_send(self);
}
