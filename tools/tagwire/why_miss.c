// SPDX-License-Identifier: MIT
/* Near misses: a receive and a message that differ in just one thing. */
#include "text.h"
#include "why.h"

/* From the least likely to be a mistake. */
enum difference {
	UNRELATED,
	OTHER_SOURCE,
	OTHER_DESTINATION,
	OTHER_CLASS,
	MOVED_ON,
	OTHER_TAG,
	OTHER_COMMUNICATOR,
	OTHER_COLLECTIVE,
};

static const struct {
	/* The process's name goes between these two. */
	const char *before, *after;
	const char *advice;
} wording[] = {
	[OTHER_SOURCE] = { "the message that ",
			   " waits for may have come from another sender",
			   "If that is the message, correct the source in the receive. If it is only early, this is no fault.",
},
	[OTHER_DESTINATION] = { "the message that ",
				" waits for may have gone to another process",
				"If that is the message, correct the destination in the send. If it is only early, this is no fault.",
},
	[OTHER_CLASS] = { "",
			  " waits for one class of message, and was sent the other",
			  "Tagged and untagged messages never match. Use TGW_UNTAGGED on both sides, or on neither.",
},
	[MOVED_ON] = { "", " waits for a message that its sender has skipped",
		       "The sender went on to a collective. Look for the path on which it leaves out the send.",
},
	[OTHER_TAG] = { "", " waits for one tag, and was sent another",
			"Compare the tag in that send with the tag in the receive.",
},
	[OTHER_COMMUNICATOR] = { "",
				 " waits on one communicator, and was sent a message on another",
				 "Compare the communicator in that send with the one in the receive.",
},
	[OTHER_COLLECTIVE] = { "",
			       " and its peer have called different collectives",
			       "All ranks of a communicator must call the same collectives in the same order. Look for a call that depends on the rank.",
},
};

struct miss {
	enum difference difference;
	const struct queue_entry *receive, *message;
	/* Where the message is. */
	const struct endpoint *holder;
};

static enum difference compare_mpi(const struct mpi_tag *wanted,
				   const struct mpi_tag *sent)
{
	bool same_communicator = wanted->communicator == sent->communicator;

	if (wanted->acknowledgment || sent->acknowledgment)
		return UNRELATED;
	/* The program's messages may well wait while it is in a collective. */
	if (wanted->collective && !sent->collective)
		return UNRELATED;
	if (wanted->collective &&
	    (!same_communicator || wanted->collective == sent->collective))
		return UNRELATED;
	if (wanted->collective)
		return OTHER_COLLECTIVE;
	if (sent->collective)
		return MOVED_ON;
	if (same_communicator)
		return OTHER_TAG;
	return wanted->any_tag || wanted->tag == sent->tag ?
		       OTHER_COMMUNICATOR :
		       UNRELATED;
}

static bool is_collective(const struct endpoint *endpoint,
			  const struct queue_entry *entry)
{
	struct mpi_tag mpi;

	return decode_entry(endpoint, entry, &mpi) && mpi.collective;
}

static enum difference compare(const struct endpoint *endpoint,
			       const struct queue_entry *receive,
			       const struct queue_entry *message)
{
	struct mpi_tag wanted, sent;

	if (receive->peer && receive->peer != message->peer) {
		/* The rounds of a collective use one tag with many peers. */
		if (is_collective(endpoint, receive))
			return UNRELATED;
		return tags_match(receive, message) ? OTHER_SOURCE : UNRELATED;
	}
	if (tags_match(receive, message))
		return UNRELATED;
	if (endpoint->process->layout == TAGS_RAW)
		return receive->kind == message->kind ? OTHER_TAG : OTHER_CLASS;
	if (!decode_entry(endpoint, receive, &wanted) ||
	    !decode_entry(endpoint, message, &sent))
		return UNRELATED;
	/* That one sender has moved on says nothing of the others. */
	if (sent.collective && !receive->peer)
		return UNRELATED;
	return compare_mpi(&wanted, &sent);
}

static void consider(const struct inquiry *inquiry, struct miss *best,
		     struct miss miss)
{
	if (miss.message->age_ms >= inquiry->min_age_ms &&
	    miss.difference > best->difference)
		*best = miss;
}

static void search_own_queue(const struct inquiry *inquiry,
			     const struct wait *wait, struct miss *best)
{
	const struct endpoint *endpoint = wait->endpoint;

	for_each_of(receive, endpoint->entries, endpoint->entry_count) {
		if (receive->queue != wait->entry->queue ||
		    receive->peer != wait->entry->peer ||
		    receive->age_ms < inquiry->min_age_ms)
			continue;
		for_each_of(message, endpoint->entries, endpoint->entry_count)
			if (is_receivable(message))
				consider(inquiry, best,
					 (struct miss){
						 compare(endpoint, receive,
							 message),
						 receive, message, endpoint });
	}
}

static void search_other_queues(const struct inquiry *inquiry,
				const struct wait *wait, struct miss *best)
{
	const struct queue_entry *receive = wait->entry;
	const struct endpoint *sender = receive->peer->endpoint;

	for_each_of(peer, sender->peers, sender->peer_count) {
		const struct endpoint *holder = peer->endpoint;

		for_each_of(message, holder->entries, holder->entry_count)
			if (is_receivable(message) &&
			    message->peer->endpoint == sender &&
			    tags_match(receive, message))
				consider(inquiry, best,
					 (struct miss){ OTHER_DESTINATION,
							receive, message,
							holder });
	}
}

static const char *message_text(const struct miss *miss)
{
	const char *sender = miss->message->peer->endpoint->process->name;
	const char *what = tag_text(miss->holder, miss->message);
	struct mpi_tag mpi;

	if (miss->message->kind == TGW_CLASS_UNTAGGED)
		return text("%s from %s", what, sender);
	decode_entry(miss->holder, miss->message, &mpi);
	if (miss->difference == OTHER_COMMUNICATOR && !mpi.communicator)
		what = text("%s on %s", what, communicator_text(0));
	return text("a message from %s %s %s", sender,
		    mpi.collective ? "for" : "with", what);
}

static void report(struct inquiry *inquiry, struct wait *wait,
		   const struct miss *miss)
{
	bool doubtful = miss->difference <= OTHER_DESTINATION;
	const struct process *process = wait->owner->process;
	struct finding *finding;
	struct wait missed = *wait;

	missed.entry = miss->receive;
	finding = add_finding(inquiry,
			      doubtful ? CAUSE_WRONG_PEER : CAUSE_NEAR_MISS,
			      text("%s%s%s", wording[miss->difference].before,
				   process->full_name,
				   wording[miss->difference].after));
	blame(finding, wait->owner);
	add_detail(finding,
		   text("%s waits %s; %s has been %s for %s.", process->name,
			wait_object(&missed), message_text(miss),
			miss->holder == wait->endpoint ?
				"here" :
				text("at %s", miss->holder->process->full_name),
			age_text(miss->message)));
	finding->advice = wording[miss->difference].advice;
	wait->explained = !doubtful;
}

/* A process's likeliest near miss speaks for its others. */
static void check_vertex(struct inquiry *inquiry, struct vertex *vertex)
{
	struct wait *chosen = NULL;
	struct miss best = {};

	for_each_in(wait, vertex->waits) {
		enum difference before = best.difference;

		if (wait->explained || wait->reason != TGW_WAIT_MESSAGE ||
		    wait->strength != vertex->waits->strength)
			continue;
		search_own_queue(inquiry, wait, &best);
		if (wait == vertex->waits && wait->entry->peer &&
		    !is_collective(wait->endpoint, wait->entry))
			search_other_queues(inquiry, wait, &best);
		if (best.difference != before)
			chosen = wait;
	}
	if (chosen)
		report(inquiry, chosen, &best);
}

void find_near_misses(struct inquiry *inquiry)
{
	for_each_of(vertex, inquiry->reached, inquiry->reached_count)
		if (!(*vertex)->process->moving)
			check_vertex(inquiry, *vertex);
}
