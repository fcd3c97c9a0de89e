/* SPDX-License-Identifier: MIT */
/*
 * A sending endpoint: its library, which takes the lane or the ring for each
 * message, and the module as the reader of that ring.
 */

#define me pair[s]
#define more (m & ((1 << sends[s]) - 1) << 4 * s)
#define heads larger(me.head, me.kernel_head)
#define has_room(n) (tail + (n) - heads <= CELLS && \
	(!me.reading || tail + (n) - (me.reading - 1) <= CELLS || broken(sender_ignores_reading)))

/* (H) Each half stays true once seen, in this order, so one step reads both. */
#define lane_usable ((lane_list & 1 << s || me.closed) && !gave_up && \
	(!me.sq || broken(lane_ignores_sq_head)) && \
	(!me.unsettled || broken(lane_ignores_settled)))

inline begin_send()
{
	if
	:: tagged_a = tagged_a | m
	:: tags > 1 -> tagged_b = tagged_b | m
	fi;
	unmatched = unmatched | m;
	sending = sending | 1 << s;
	poll_must_progress = false
}

/* (F) A payload holds the worst it can: the stamp of its cell's next lap. */
inline write_entry()
{
	cell(s, tail).message = m;
	cell(s, tail).cells = cells;
	if
	:: cells == 2 && tail % CELLS + 1 < CELLS ->
		cell(s, tail + 1).stamp = tail + 1 + CELLS + 1;
		cell(s, tail + 1).message = 0
	:: else
	fi;
	if
	:: has_entry(s, tail + cells) && !broken(no_spoiling) ->
		cell(s, tail + cells).stamp = 0
	:: else
	fi
}

inline write_stamp()
{
	cell(s, tail).stamp = tail + 1;
	delivered = delivered | m
}

inline write_submission()
{
	me.sq_entries = me.sq_entries | m
}

inline write_tail()
{
	me.sq = me.sq | m
}

/* (K) The call to close returns once the kernel has let go of its lock. */
inline give_up_lane()
{
	d_step {
		!kernel_active || broken(resend_without_call) ->
		gave_up = true;
		if
		:: heads < tail + cells || broken(resend_ignores_heads) ->
			write_submission();
			write_tail();
			sender_call[s] = ENTER
		:: else
		fi
	}
}

#define sees_closed (me.closed && !broken(sender_ignores_closed))

/* (F), (G), (K) */
inline lane_send()
{
	atomic {
		if
		:: more && lane_usable && has_room(1) -> cells = 1
		:: more && lane_usable && has_room(2) && long_entries -> cells = 2
		fi;
		begin_send();
		if
		:: broken(stamp_before_entry) -> write_stamp()
		:: else -> write_entry()
		fi
	};
	if
	:: d_step {
		if
		:: broken(stamp_before_entry) -> write_entry()
		:: else -> write_stamp()
		fi
	   };
		if
		:: d_step { !sees_closed -> sender_call[s] = (me.wake -> KICK : 0) }
		:: sees_closed -> give_up_lane()
		fi
	:: d_step { broken(no_fence_after_stamp) -> call = me.wake };
		d_step { write_stamp(); sender_call[s] = (call -> KICK : 0) }
	fi
}

/* (A), (B) */
inline ring_send()
{
	if
	:: atomic { more && ring_sends -> begin_send(); write_submission(); write_tail() };
		sender_call[s] = (me.doorbell -> 0 : ENTER)
	:: atomic { more && broken(tail_before_entry) -> begin_send(); write_tail() };
		d_step { write_submission(); sender_call[s] = ENTER }
	:: atomic { more && broken(no_fence_after_tail) -> begin_send(); call = !me.doorbell };
		d_step {
			write_submission(); write_tail(); sender_call[s] = (call ->
			ENTER : 0)
		   }
	fi
}

proctype sender(byte s)
{
	byte m = oldest(sent_by(s)), tail, cells;
	bit call, gave_up;

	do
	:: if
	   :: lane_send()
	   :: ring_send()
	   fi;
	   d_step {
		!sender_call[s] ->
		sending = sending & ~(1 << s);
		tail = tail + cells;
		cells = 0;
		m = m << 1
	   }
	od
}

inline issue()
{
	assert(me.sq_entries & m);
	me.sq_entries = me.sq_entries & ~m;
	me.unsettled = me.unsettled | m
}

inline advance_sq_head()
{
	me.sq = me.sq & ~m
}

#define must_look (sender_call[s] == ENTER || me.looking)

proctype ring_reader(byte s)
{
	byte m;

	do
	/* (A), (H) */
	:: d_step { must_look && me.sq -> m = oldest(me.sq); issue() };
		d_step { advance_sq_head(); m = 0 }
	:: d_step { must_look && me.sq && broken(sq_head_before_issued) ->
		m = oldest(me.sq); advance_sq_head() };
		d_step { issue(); m = 0 }
	:: d_step { sender_call[s] == ENTER && !me.sq -> sender_call[s] = 0 }

	/* (B) It stops looking only on an empty ring, after clearing the bit. */
	:: d_step {
		doorbells && sends[s] && !me.looking ->
		me.doorbell = true;
		me.looking = true;
		poll_must_progress = false
	   }
	:: d_step { me.doorbell -> me.doorbell = false }
	:: d_step { me.looking && !me.doorbell && !me.sq -> me.looking = false }
	:: me.doorbell && !me.sq && broken(no_fence_after_doorbell);
		d_step { me.doorbell = false; me.looking = false }
	od
}
