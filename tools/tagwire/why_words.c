// SPDX-License-Identifier: MIT
/* The phrases from which "tagwire why" makes its sentences. */
#include <ctype.h>

#include "text.h"
#include "why.h"

const char *capitalised(const char *words)
{
	return text("%c%s", toupper((unsigned char)*words), words + !!*words);
}

const char *age_text(const struct queue_entry *entry)
{
	return entry->age_ms ? duration_text(entry->age_ms * NS_PER_MS) :
			       "a moment";
}

static const char *mpi_tag_text(const struct mpi_tag *mpi)
{
	const char *what = mpi->collective	?:
				   mpi->any_tag ? "any tag" :
						  text("tag %d", mpi->tag);

	return mpi->communicator ? text("%s on %s", what,
					communicator_text(mpi->communicator)) :
				   what;
}

const char *tag_text(const struct endpoint *endpoint,
		     const struct queue_entry *entry)
{
	const char *tag = tag_number(entry->tag & entry->mask);
	struct mpi_tag mpi;

	if (decode_entry(endpoint, entry, &mpi))
		return mpi_tag_text(&mpi);
	if (entry->kind == TGW_CLASS_UNTAGGED)
		return "an untagged message";
	if (entry->kind == TGW_CLASS_ACTIVE)
		return text("an active message for handler %s", tag);
	if (!(uint64_t)entry->mask && !(entry->tag & entry->mask))
		return "any tag";
	if ((uint64_t)entry->mask == UINT64_MAX)
		return text("tag %s", tag);
	return text("tag %s under mask %s", tag_hex(entry->tag & entry->mask),
		    tag_hex(entry->tag >> 64 ? entry->mask :
					       (uint64_t)entry->mask));
}

static const char *peer_name(const struct queue_entry *entry)
{
	return entry->peer ? entry->peer->endpoint->process->name : "anyone";
}

/* "its send of tag 7", "its put of 1 MiB" */
static const char *operation_text(const struct wait *wait)
{
	const struct queue_entry *entry = wait->entry;

	if (entry->flags & TGW_ENTRY_INTERNAL && entry->opcode != TGW_OP_FLUSH)
		return "an access to its memory";
	switch (entry->opcode) {
	case TGW_OP_FLUSH:
		return "its flush";
	case TGW_OP_PUT:
		return text("its put of %s", size_text(entry->length));
	case TGW_OP_GET:
		return text("its get of %s", size_text(entry->length));
	case TGW_OP_ATOMIC:
	case TGW_OP_FETCH:
		return "its atomic";
	default:
		return text("its %s of %s",
			    entry->opcode == TGW_OP_SEND ||
					    entry->opcode == TGW_OP_ACTIVE ?
				    "send" :
				    "receive",
			    tag_text(wait->endpoint, entry));
	}
}

static const char *receipt_object(const struct wait *wait, const char *what)
{
	const struct queue_entry *entry = wait->entry;
	bool synchronous = entry->queue == TGW_QUEUE_POSTED ||
			   entry->flags & TGW_ENTRY_SYNC;

	return text("for %s to receive %s (%s)", peer_name(entry), what,
		    synchronous ? "a synchronous send" :
				  size_text(entry->length));
}

const char *wait_object(const struct wait *wait)
{
	const char *peer = peer_name(wait->entry),
		   *operation = operation_text(wait);
	const char *what = tag_text(wait->endpoint, wait->entry);
	struct mpi_tag mpi;

	if (decode_entry(wait->endpoint, wait->entry, &mpi) && mpi.collective &&
	    (wait->reason == TGW_WAIT_MESSAGE ||
	     wait->reason == TGW_WAIT_RECEIVE))
		return text("in %s for %s", what, peer);
	switch (wait->reason) {
	case TGW_WAIT_MESSAGE:
		return text("for %s from %s", what, peer);
	case TGW_WAIT_RECEIVE:
		return receipt_object(wait, what);
	case TGW_WAIT_CREDIT:
		return text("for room at %s for %s", peer, operation);
	case TGW_WAIT_WIRE_UP:
		return text("to reach %s with %s", peer, operation);
	case TGW_WAIT_TRANSFER:
		return text("for the data of %s to move between it and %s",
			    operation, peer);
	case TGW_WAIT_FAULT:
		return text("for a page fault in %s", operation);
	case TGW_WAIT_COUNTER:
		return text("for a counter to trigger %s to %s", operation,
			    peer);
	case TGW_WAIT_SUBMIT:
		return text("for %s to be submitted", operation);
	case TGW_WAIT_EARLIER:
	case TGW_WAIT_FENCE:
		return text("in %s for earlier operations to %s", operation,
			    wait->entry->peer ? peer : "its peers");
	default:
		return text("for %s to confirm %s", peer, operation);
	}
}

const char *wait_sentence(const struct wait *wait)
{
	const char *who = capitalised(wait->owner->process->full_name);
	const char *others = wait->others ? text(", and has %zu more like that",
						 wait->others) :
					    "";

	if (wait->strength == WAIT_PROBE)
		return text("%s last probed in vain %s, starting %s ago.", who,
			    wait_object(wait), age_text(wait->entry));
	return text("%s has waited %s %s%s.", who, age_text(wait->entry),
		    wait_object(wait), others);
}

static const char *idle_activity(const struct process *process)
{
	switch (process->state) {
	case PROCESS_RUNNING:
		return "is running: it computes, loops, or polls for something else";
	case PROCESS_WAITING:
		return "sleeps in tagwire, for an active message, a counter or an event";
	case PROCESS_SLEEPING:
		if (process->layout == TAGS_RAW)
			return "sleeps outside tagwire";
		return "sleeps outside tagwire, perhaps in MPI_Finalize or in I/O";
	case PROCESS_BLOCKED:
		return "is blocked, most likely on a disk or a network file system";
	default:
		return "has nothing under way in tagwire";
	}
}

const char *activity(const struct vertex *vertex)
{
	const struct process *process = vertex->process;

	if (process->state == PROCESS_GONE)
		return "has exited";
	if (process->state == PROCESS_STOPPED)
		return "is stopped by a signal";
	if (process->state == PROCESS_TRACED)
		return "is stopped in a debugger";
	if (process->state == PROCESS_FROZEN)
		return "is frozen with its cgroup";
	if (process->moving || vertex->fresh)
		return "is making progress";
	if (vertex->inattentive)
		return "is not looking at tagwire, where something is ready for it";
	return idle_activity(process);
}

const char *run_for(const struct inquiry *inquiry,
		    const struct process *process, const char *command)
{
	const char *line = process->pid ?
				   text("`%s %u`", command, process->pid) :
				   text("`%s PID`", command);

	if (!inquiry->snapshot->hosts->next || !process->host)
		return line;
	return text("%s on %s", line, process->host->name);
}
