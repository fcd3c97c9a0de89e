/* SPDX-License-Identifier: MIT */
/* The library, in a program that makes any calls in any order. */

#define slot_index(slot) ((slot) >> 1)
#define free_slot oldest(~used & 3)
#define slots_holding(rs) ((slots[0] & (rs) -> 1 : 0) | (slots[1] & (rs) -> 2 : 0))
#define receives_in(set) (((set) & 1 -> slots[0] : 0) | ((set) & 2 -> slots[1] : 0))
#define live_receives receives_in(slots_posted ^ taken_seen)
#define outstanding (waiting | unreported)
#define idle (!receiver_call)
#define posts_left (idle && r < 1 << receives)
#define can_post (posts_left && fits_slot(A))

inline begin_post(wanted)
{
	takes_a = takes_a | (wanted & A -> r : 0);
	takes_b = takes_b | (wanted & B -> r : 0);
	waiting = waiting | r
}

#define fits_slot(wanted) \
	(free_slot && (!(taken_by(in_ring) & wanted) || broken(slot_passes_ring)))

/* It may stay in the ring until the next call or poll. */
inline post_to_ring(wanted)
{
	posts_left && (ring_receives || !fits_slot(wanted)) ->
	begin_post(wanted);
	receive_ring = receive_ring | r;
	in_ring = in_ring | r;
	r = r << 1
}

inline take_slot(wanted)
{
	posts_left && fits_slot(wanted) ->
	begin_post(wanted);
	slot = free_slot;
	used = used | slot
}

#define other_tag (tags > 1 -> B : A)
#define for_any_tags(action) \
	if :: action(A) :: action(other_tag) :: action((A | other_tag)) fi

inline flip()
{
	slots_posted = slots_posted ^ slot
}

inline fill()
{
	slots[slot_index(slot)] = r
}

inline clear_slot_valid()
{
	commit = commit & ~(broken(slot_stays_named) -> 0 : SLOT_FIELD)
}

inline check_busy()
{
	saw_busy = commit & BUSY && !broken(post_ignores_busy)
}

inline check_summary()
{
	must_enter = must_enter || summary & taken_by(r) && !broken(post_ignores_summary)
}

inline end_post()
{
	slot = 0;
	r = r << 1;
	must_enter = must_enter || saw_busy;
	receiver_call = ((late_calls -> saw_busy : must_enter) && !broken(post_enters_late) -> ENTER : 0);
	saw_busy = false;
	must_enter = must_enter && !receiver_call
}

/* (C) */
inline post_to_slot()
{
	if
	:: atomic { for_any_tags(take_slot); fill(); flip() };
		clear_slot_valid();
		check_busy();
		d_step { check_summary(); end_post() }
	:: atomic { broken(flip_before_fill) && can_post -> for_any_tags(take_slot); flip() };
		d_step { fill(); clear_slot_valid(); check_busy(); check_summary(); end_post() }
	:: atomic {
		broken(no_fence_after_post) && can_post ->
		for_any_tags(take_slot);
		clear_slot_valid();
		check_busy();
		check_summary()
	   };
		d_step { fill(); flip(); end_post() }
	:: atomic {
		broken(summary_before_commit) && can_post ->
		for_any_tags(take_slot);
		fill();
		flip();
		check_summary()
	   };
		d_step { clear_slot_valid(); check_busy(); end_post() }
	fi
}

inline release_slots(set)
{
	used = used & ~(set);
	slots[0] = (used & 1 -> slots[0] : 0);
	slots[1] = (used & 2 -> slots[1] : 0)
}

inline reap()
{
	release_slots(slots_holding(completion_ring));
	in_ring = in_ring & ~completion_ring;
	reported(completion_ring);
	completion_ring = 0
}

/*
 * (D) Leaves in @word a value to swap, or STAY_OUT. Clearing CHANGED is one step
 * with the load, because a compare-and-swap that fails is as good as BUSY.
 */
#define STAY_OUT (-1)
#define kernel_busy (commit & BUSY && !broken(commit_while_busy))

#define may_look(probing) (idle && !must_enter && (probing -> probes : !receive_ring))

inline begin_look(probing)
{
	if
	:: probing -> probe_begins()
	:: else -> poll_begins()
	fi
}

inline synchronise(is_probe)
{
	if
	:: d_step { may_look(is_probe) && kernel_busy -> begin_look(is_probe); word = STAY_OUT }
	:: d_step {
		may_look(is_probe) && !kernel_busy && !(commit & CHANGED) ->
		begin_look(is_probe);
		word = commit
	   }
	:: d_step {
		may_look(is_probe) && !kernel_busy && commit & CHANGED ->
		begin_look(is_probe);
		commit = commit & ~CHANGED;
		word = commit
	   };
		d_step { taken_seen = slots_taken; release_slots(~(slots_posted ^ taken_seen)) };
		d_step {
			lanes_seen = lane_list;
			at[0] = larger(at[0], pair[0].kernel_head);
			at[1] = larger(at[1], pair[1].kernel_head);
			if
			:: broken(refresh_skips_completions)
			:: else -> reap()
			fi
		}
	fi
}

#define lane_empty(l) (!(lanes_seen & 1 << l && has_entry(l, at[l])))
#define may_commit (word != STAY_OUT && (!(word & ARMED) || broken(commit_while_armed)))
#define is_wanted(m) (receives_for(m) & (live_receives | in_ring))
#define head_may_wait (!(live_receives | in_ring) || \
	(!(m && receives_for(m) & in_ring) || broken(head_waits_with_ring)) && \
	(!has_entry(l, at[l] + cells) || !is_wanted(cell(l, at[l] + cells).message) || \
		broken(head_waits_with_more)))

#define in_place (slot && cells > 1)

inline choose_slot()
{
	m = cell(l, at[l]).message;
	cells = cell(l, at[l]).cells;
	candidates = (m -> receives_for(m) & live_receives : 0);
	slot = slots_holding(oldest(candidates)) & (slots_posted ^ taken_seen);
	pair[l].reading = (in_place && !broken(reading_not_set) -> at[l] + 1 : 0)
}

inline next_lane()
{
	pair[l].reading = 0;
	slot = 0;
	m = 0;
	cells = 0;
	l++
}

/* (E) */
inline commit_message()
{
	d_step {
		slot && (commit == word || broken(commit_without_compare)) ->
		at[l] = at[l] + cells;
		word = word & (BUSY | ARMED) | commit_word(slot, l, at[l]);
		commit = word;
		/* Completions keep the order of their matches. */
		assert(!completion_ring || late_completions);
		assert(m);
		found = slots[slot_index(slot)];
		matched(m, found);
		reported(found)
	};
	d_step {
		assert(!in_place && !broken(copy_after_commit) ||
		       m == cell(l, at[l] - cells).message);
		flip();
		release_slots(slot)
	};
	d_step { pair[l].head = at[l]; next_lane() }
}

inline poll()
{
	synchronise(false);
	do
	:: d_step { may_commit && !lane_empty(l) -> choose_slot() };
		if
		:: commit_message()
		:: d_step { slot && commit != word -> word = STAY_OUT; next_lane() }
		:: d_step { !slot && head_may_wait -> next_lane() }
		:: d_step {
			!slot && !head_may_wait ->
			receiver_call = ENTER_LANES;
			word = STAY_OUT;
			next_lane()
		   }
		fi
	:: d_step { may_commit && lane_empty(l) && lanes_seen >> l + 1 -> next_lane() }
	:: atomic {
		idle && (!may_commit || lane_empty(l) && !(lanes_seen >> l + 1)) ->
		l = 0;
		word = 0;
		reap();
		poll_ends();
		break
	   }
	od
}

/* A miss needs no call if the kernel stayed away while the library looked. */
inline probe()
{
	synchronise(true);
	must_enter = word == STAY_OUT || receive_ring || summary & A;
	must_enter = must_enter || !lane_empty(0) || !lane_empty(1);
	d_step {
		if
		:: must_enter || commit != word && !broken(probe_without_recheck) ->
			receiver_call = PROBE
		:: else -> probe_ends(0)
		fi;
		must_enter = false;
		word = 0
	}
}

proctype receiver(byte lanes_seen)
{
	byte r = 1;		/* the next receive */
	byte used;		/* slots */
	byte in_ring;		/* receives posted there and not yet reported */
	byte taken_seen, at[SENDERS];
	byte l, slot, m, cells;
	short word;
	bit must_enter, saw_busy;

	do
	:: post_to_slot()
	:: atomic { for_any_tags(post_to_ring) }
	:: d_step {
		idle && (receive_ring || must_enter) ->
		receiver_call = ENTER;
		must_enter = false
	   }
	:: poll()
	:: probe()
	:: d_step { idle && arming -> receiver_call = ARM }
	:: d_step {
		idle && cancels && outstanding ->
		subject = oldest(outstanding);
		receiver_call = CANCEL
	   }
	:: d_step {
		idle && cancels && outstanding & r >> 1 ->
		subject = r >> 1;
		receiver_call = CANCEL
	   }
	od
}
