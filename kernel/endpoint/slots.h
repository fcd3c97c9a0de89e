/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The receives in mapped slots, and the commit word that decides whether the
 * library or the kernel may match them.
 */
#ifndef TGW_ENDPOINT_SLOTS_H
#define TGW_ENDPOINT_SLOTS_H

#include <linux/bits.h>
#include <linux/tagwire_rings.h>

struct tgw_endpoint;

/* The masks have a bit per slot. */
struct tgw_slots {
	const struct tgw_slot *shared;
	bool busy; /* we have set TGW_COMMIT_BUSY */
	u64 taken; /* our copy of slots_taken */
	u64 live; /* read, checked, and matching no held message */
	u64 owed; /* taken, with the completion yet to be written */
	struct tgw_slot copies[TGW_SLOTS]; /* of the live ones */
	u8 by_age[TGW_SLOTS]; /* those, oldest first, among some that have gone */
	unsigned int listed;
};

/* The bit of the slot that @commit names, if any. */
static inline u64 tgw_committed_slot(u64 commit)
{
	if (!(commit & TGW_COMMIT_SLOT_VALID))
		return 0;
	return BIT_ULL((commit >> TGW_COMMIT_SLOT_SHIFT) % TGW_SLOTS);
}

void tgw_slots_hand_back(struct tgw_endpoint *ep);
void tgw_slots_set_armed(struct tgw_endpoint *ep, bool armed);
/* Returns whether a live slot had @cookie. */
bool tgw_slots_cancel(struct tgw_endpoint *ep, u64 cookie);
void tgw_slots_close(struct tgw_endpoint *ep);

#endif /* TGW_ENDPOINT_SLOTS_H */
