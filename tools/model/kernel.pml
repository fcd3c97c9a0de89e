/* SPDX-License-Identifier: MIT */
/*
 * The module. It is one process because one lock serialises it; it runs beside
 * every library that is not itself in a system call.
 */

byte held;			/* unexpected messages */
byte queued;			/* receives from the ring */
byte delayed;			/* completions that wait for room or for data */
byte cached[SLOTS];		/* the live slots' receives, as last read */
byte taken;
byte position[SENDERS];
byte subject;			/* of a cancel */

#define in_slots (cached[0] | cached[1])

inline post_completions(rs)
{
	completion_ring = completion_ring | rs;
	if
	:: asleep && rs ->
		asleep = false;
		commit = commit & ~ARMED;
		pair[0].wake = false;
		pair[1].wake = false
	:: else
	fi
}

inline complete(r)
{
	queued = queued & ~r;
	for (i : 0 .. SLOTS - 1) {
		if
		:: cached[i] == r -> cached[i] = 0; taken = taken ^ 1 << i
		:: else
		fi
	}
	if
	:: late_completions -> delayed = delayed | r
	:: else -> post_completions(r)
	fi
}

inline arrive(m)
{
	candidates = receives_for(m) & in_slots;
	if
	:: !candidates || broken(ring_beats_slots) && receives_for(m) & queued ->
		candidates = receives_for(m) & queued
	:: else
	fi;
	found = oldest(candidates);
	if
	:: found -> matched(m, found); complete(found)
	:: else -> held = held | m; delivered = delivered | m
	fi
}

inline try_held(rs)
{
	do
	:: rs ->
		next = oldest(broken(newest_slot_first) && rs & rs - 1 -> rs & rs - 1 : rs);
		rs = rs & ~next;
		found = oldest(messages_for(next) & held);
		if
		:: found -> held = held & ~found; matched(found, next); complete(next)
		:: else
		fi
	:: else -> break
	od
}

inline read_commit()
{
	named = (broken(named_slot_is_live) -> 0 : commit_slot);
	committed = (commit & LANE_FIELD) != 0;
	if
	:: broken(ignore_commit_position)
	:: broken(commit_position_only_to_drain) && !lanes
	:: else ->
		position[0] = larger(position[0], commit_position(0));
		position[1] = larger(position[1], commit_position(1))
	fi
}

/* (C) After a commit, a slot is new if its order, here its receive, differs. */
inline read_slots(posted)
{
	candidates = 0;
	for (i : 0 .. SLOTS - 1) {
		if
		:: !((posted ^ taken) & ~named & 1 << i) -> cached[i] = 0
		:: else ->
			assert(slots[i]);
			if
			:: cached[i] == slots[i]
			:: cached[i] && (!committed || broken(cache_ignores_order))
			:: else -> cached[i] = slots[i]; candidates = candidates | slots[i]
			fi
		fi
	}
	named = 0;
	committed = false;
	if
	:: broken(new_slots_skip_held) && message
	:: else -> try_held(candidates)
	fi
}

inline set_busy()
{
	commit = commit | BUSY | (broken(no_changed) -> 0 : CHANGED)
}

inline read_commit_and_slots(posted)
{
	read_commit();
	read_slots(posted);
	early = 0
}

inline read_receives()
{
	queued = queued | receive_ring;
	candidates = receive_ring;
	receive_ring = 0;
	try_held(candidates)
}

#define lane (lanes & 1 -> 0 : 1)

inline read_heads()
{
	for (i : 0 .. SENDERS - 1) {
		if
		:: lanes & 1 << i && !broken(ignore_head) ->
			position[i] = larger(position[i], pair[i].head)
		:: else
		fi
	}
}

/* (F) One step of a drain: an entry, or the end of a lane. */
inline drain_step()
{
	if
	:: has_entry(lane, position[lane]) ->
		next = cell(lane, position[lane]).message;
		assert(next);
		position[lane] = position[lane] + cell(lane, position[lane]).cells;
		poll_must_progress = false;
		arrive(next)
	:: else -> lanes = lanes & lanes - 1
	fi
}

/* (D) All of these go out before BUSY is cleared. */
#define TAKEN 1
#define HEADS 2
#define SUMMARY 4
#define too_late ((broken(taken_after_busy) -> TAKEN : 0) | \
	(broken(heads_after_busy) -> HEADS : 0) | (broken(summary_after_busy) -> SUMMARY : 0))

inline publish(what)
{
	slots_taken = ((what) & TAKEN -> taken : slots_taken);
	pair[0].kernel_head = ((what) & HEADS -> position[0] : pair[0].kernel_head);
	pair[1].kernel_head = ((what) & HEADS -> position[1] : pair[1].kernel_head);
	summary = ((what) & SUMMARY -> tags_of(held) : summary)
}

inline clear_busy()
{
	commit = commit & ~(BUSY | LANE_FIELD)
}

inline leave()
{
	atomic {
		publish(SUMMARY & ~too_late);
		early = (broken(leave_with_plain_store) -> commit & SLOT_FIELD : 0)
	};
	if
	:: d_step {
		!too_late ->
		commit = commit | early;
		early = 0;
		clear_busy();
		kernel_active = false
	   }
	:: d_step { too_late -> clear_busy() };
		d_step { publish(too_late); kernel_active = false }
	fi
}

/* (G) */
inline set_wake()
{
	asleep = true;
	commit = commit | ARMED;
	pair[0].wake = (lane_list & 1) != 0;
	pair[1].wake = (lane_list & 2) != 0
}

inline end_arming()
{
	if
	:: broken(no_fence_after_wake) -> set_wake()
	:: else
	fi;
	if
	:: broken(arm_ignores_completions)
	:: else -> post_completions(completion_ring)
	fi
}

inline cancel()
{
	if
	:: subject & (queued | in_slots) -> ended(subject); complete(subject)
	:: else -> assert(!(subject & waiting))		/* truly too late */
	fi;
	subject = 0
}

#define call_skips_lanes (receiver_call == ENTER || \
	receiver_call == ARM && broken(arm_skips_lanes) || \
	receiver_call == PROBE && broken(probe_skips_lanes))

/* The receiver's library is not running, so only the lanes need small steps. */
inline serve_receiver()
{
	d_step {
		receiver_call ->
		kernel_active = true;
		lanes = (call_skips_lanes -> 0 : lane_list);
		set_busy();
		read_commit_and_slots(slots_posted);
		read_heads();
		if
		:: receiver_call == PROBE && broken(probe_skips_ring)
		:: else -> read_receives()
		fi;
		if
		:: receiver_call == ARM && !broken(no_fence_after_wake) -> set_wake()
		:: else
		fi
	};
	do
	:: d_step { lanes -> drain_step() }
	:: atomic {
		!lanes ->
		if
		:: receiver_call == ARM -> end_arming()
		:: receiver_call == CANCEL -> cancel()
		:: receiver_call == PROBE -> found = oldest(held & tagged_a); probe_ends(found)
		:: else
		fi;
		publish(TAKEN | HEADS | SUMMARY);
		clear_busy();
		kernel_active = false;
		receiver_call = 0;
		break
	   }
	od
}

inline begin_work()
{
	kernel_active = true;
	poll_must_progress = false
}

#define lane_of(m) ((m) & sent_by(0) -> 0 : 1)

inline settle()
{
	pair[lane_of(message)].unsettled = pair[lane_of(message)].unsettled & ~message
}

/* Whatever makes the kernel match while the receiver runs on. */
inline choose_visit(s)
{
	if
	:: pair[s].unsettled ->
		message = oldest(pair[s].unsettled);
		lanes = (broken(ring_send_skips_lane) -> 0 : lane_list & 1 << s);
		if
		:: broken(settled_before_match) -> settle()
		:: else
		fi
	:: sender_call[s] == KICK -> sender_call[s] = 0; lanes = 1 << s
	:: late_lanes && sends[s] && !(lane_list & 1 << s) -> opening = 1 << s
	:: closing_lanes && lane_list & 1 << s ->
		closing = 1 << s;
		lanes = closing;
		pair[s].closed = !broken(no_fence_after_closed)
	fi
}

inline begin_visit()
{
	if
	:: choose_visit(0)
	:: choose_visit(1)
	:: intrusions -> polling = true
	:: intrusions -> lanes = lane_list
	fi;
	begin_work()
}

/* (C) */
inline take_over()
{
	if
	:: atomic { begin_visit(); set_busy() };
		d_step { read_commit() };
		d_step { read_slots(slots_posted) }
	:: atomic { broken(no_fence_after_busy) -> begin_visit(); early = slots_posted };
		d_step { set_busy(); read_commit_and_slots(early) }
	:: atomic {
		broken(slots_before_commit) ->
		begin_visit();
		set_busy();
		early = slots_posted
	   };
		d_step { read_commit_and_slots(early) }
	fi
}

inline open_lane()
{
	lane_list = lane_list | opening;
	pair[opening >> 1].wake = asleep && !broken(new_lane_sleeps);
	opening = 0
}

/* (K) */
inline close_lane()
{
	pair[closing >> 1].closed = true;
	lane_list = lane_list & ~closing;
	closing = 0
}

inline visit()
{
	take_over();
	do
	:: d_step { lanes -> read_heads(); drain_step() }
	:: d_step { !lanes && message -> arrive(message); settle(); message = 0 }
	:: d_step { opening -> open_lane() }
	:: d_step { !lanes && closing -> close_lane() }
	:: d_step { polling -> read_receives(); polling = false }
	:: atomic {
		!(lanes || message || opening || closing || polling) ->
		publish((TAKEN | HEADS) & ~too_late);
		break
	   }
	od;
	leave()
}

proctype kernel()
{
	byte lanes;		/* still to drain */
	byte message;		/* from a submission ring */
	byte opening;		/* a new lane */
	byte closing;		/* one that is to go */
	byte named;		/* the slot in the commit word */
	byte early;		/* what a mutant read too soon */
	bit committed;		/* the library has, since the last visit */
	bit polling;		/* the polling thread reads the receiver's ring */

	do
	:: serve_receiver()
	:: visit()
	:: d_step {
		delayed ->
		found = oldest(delayed);
		delayed = delayed & ~found;
		post_completions(found)
	   }
	od
}
