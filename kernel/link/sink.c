// SPDX-License-Identifier: GPL-2.0-only
/*
 * The receiving end of a bulk move, which drives it.
 *
 * Pulls take turns at a few windows. A window is pinned, exposed, asked for,
 * answered, revoked and unpinned, each step in the order of the ring. A pull
 * that waits for a page fault, here or at the source, holds none of them.
 *
 * After a short answer, a reconnect, or a window that its dma-buf could not take
 * just then, a pull goes back to its first missing byte, and ignores the answers
 * for windows beyond it.
 */
#include <linux/slab.h>

#include "link/internal.h"
#include "mem/space.h"

/* Keeps the wire busy, without a long queue ahead of other frames. */
#define MAX_ASKED_BYTES (3 * TGW_WINDOW_BYTES)

/**
 * struct tgw_pull - one bulk move; under the link's mutex once it is collected
 * @node: in one of the link's lists of pulls
 * @link: referenced while @faulting
 * @sink: where the bytes go
 * @name: where they come from
 * @next: the offset of the next window
 * @done: all before this has arrived
 * @windows: how many are pinned
 * @faulting: waits for @fault
 * @stalled: hashed while it waits for READY
 * @fault: brings in the sink's pages
 */
struct tgw_pull {
	struct list_head node;
	struct tgw_link *link;
	struct tgw_bulk *sink;
	struct tgw_source_name name;
	u64 next;
	u64 done;
	unsigned int windows;
	bool faulting;
	struct hlist_node stalled;
	struct tgw_fault fault;
};

/* After any change: ends @pull, or puts it last in the list where it belongs. */
static void pull_settle(struct tgw_pull *pull, struct tgw_batch *batch)
{
	struct tgw_bulk *sink = pull->sink;
	struct tgw_link *link = pull->link;
	bool over = tgw_bulk_status(sink) || pull->done == sink->length;

	lockdep_assert_held(&link->mutex);
	if (over && !pull->windows && !pull->faulting) {
		list_del(&pull->node);
		hash_del(&pull->stalled);
		kfree(pull);
		tgw_bulk_put(sink, batch);
	} else if (over || pull->faulting || hash_hashed(&pull->stalled) ||
		   pull->next == sink->length) {
		list_move_tail(&pull->node, &link->parked_pulls);
	} else {
		list_move_tail(&pull->node, &link->runnable_pulls);
	}
}

/* Applies @change, which may be NULL, to every pull. */
static void pulls_settle(struct tgw_link *link,
			 void (*change)(struct tgw_pull *pull),
			 struct tgw_batch *batch)
{
	struct tgw_pull *pull, *next;
	LIST_HEAD(pulls);

	list_splice_init(&link->runnable_pulls, &pulls);
	list_splice_init(&link->parked_pulls, &pulls);
	list_for_each_entry_safe(pull, next, &pulls, node) {
		if (change)
			change(pull);
		pull_settle(pull, batch);
		cond_resched();
	}
}

static void pull_fault_done(struct tgw_fault *fault, int err,
			    struct tgw_batch *batch)
{
	struct tgw_pull *pull = container_of(fault, struct tgw_pull, fault);
	struct tgw_link *link = pull->link;

	mutex_lock(&link->mutex);
	pull->faulting = false;
	if (err)
		tgw_bulk_fail_move(pull->sink, err);
	pull_settle(pull, batch);
	mutex_unlock(&link->mutex);
	tgw_link_schedule(link, batch);
	tgw_link_unref(link);
}

int tgw_link_pull(struct tgw_link *link, struct tgw_bulk *sink,
		  const struct tgw_source_name *name, struct tgw_batch *batch)
{
	struct tgw_pull *pull;
	int err;

	/* The message has matched, so a full cgroup is overdrawn. */
	pull = kzalloc(sizeof(*pull), TGW_GFP_OVERDRAW);
	if (!pull)
		return -ENOMEM;
	pull->link = link;
	pull->sink = sink;
	pull->name = *name;
	pull->fault.done = pull_fault_done;

	spin_lock(&link->lock);
	err = link->error;
	if (!err)
		list_add_tail(&pull->node, &link->submitted_pulls);
	spin_unlock(&link->lock);

	if (err)
		kfree(pull);
	else
		tgw_link_schedule(link, batch);
	return err;
}

void tgw_link_reap_sinks(struct tgw_link *link, struct tgw_batch *batch)
{
	spin_lock(&link->lock);
	WRITE_ONCE(link->reap, true);
	spin_unlock(&link->lock);
	tgw_link_schedule(link, batch);
}

static bool link_take_pulls(struct tgw_link *link)
{
	bool reap;

	spin_lock(&link->lock);
	list_splice_tail_init(&link->submitted_pulls, &link->runnable_pulls);
	reap = link->reap;
	WRITE_ONCE(link->reap, false);
	spin_unlock(&link->lock);
	return reap;
}

/* Takes in what the layer above has asked for, with or without a connection. */
void tgw_sinks_collect(struct tgw_link *link, struct tgw_batch *batch)
{
	/* Whoever changes either also schedules the link's task. */
	if (list_empty(&link->submitted_pulls) && !READ_ONCE(link->reap))
		return;
	if (link_take_pulls(link))
		pulls_settle(link, NULL, batch);
}

static void pull_start_fault(struct tgw_pull *pull)
{
	u64 length =
		min_t(u64, pull->sink->length - pull->next, MAX_ASKED_BYTES);
	int err = tgw_buffer_fault(&pull->sink->buffer, pull->next, length,
				   true, &pull->fault);

	if (err) {
		tgw_bulk_fail_move(pull->sink, err);
		return;
	}
	/* Its end waits for the mutex that we hold. */
	pull->faulting = true;
	kref_get(&pull->link->refs);
}

/* Returns an error only if the connection is to be given up. */
static int pull_start_window(struct tgw_pull *pull, struct tgw_channel *channel)
{
	struct tgw_sink_windows *sinks = &channel->sinks;
	struct tgw_sink_window *slot =
		&sinks->ring[sinks->exposed % TGW_WINDOWS];
	struct tgw_conn *conn = channel->conn;
	u64 left = pull->sink->length - pull->next;
	struct tgw_window *window = &slot->window;
	int err = tgw_window_prepare(window, left, conn->window_pages);

	if (err)
		return err;
	window->nic = conn->nic;
	pull->fault.nic = conn->nic;
	err = tgw_buffer_pin(&pull->sink->buffer, pull->next, left, true,
			     window);
	if (err) {
		tgw_window_finish(window);
		if (err == -EAGAIN)
			pull_start_fault(pull);
		else
			tgw_bulk_fail_move(pull->sink, err);
		return 0;
	}

	slot->pull = pull;
	slot->offset = pull->next;
	pull->next += window->length;
	pull->windows++;
	sinks->exposed++;
	sinks->bytes += window->length;
	return conn->ops->expose(conn, window, &slot->target);
}

int tgw_sinks_start(struct tgw_link *link, struct tgw_batch *batch)
{
	struct tgw_sink_windows *sinks = &link->channel->sinks;
	int err = 0;

	while (!err && !list_empty(&link->runnable_pulls) &&
	       sinks->exposed - sinks->revoked < TGW_WINDOWS &&
	       sinks->bytes < MAX_ASKED_BYTES) {
		struct tgw_pull *pull = list_first_entry(&link->runnable_pulls,
							 typeof(*pull), node);

		if (!tgw_bulk_status(pull->sink))
			err = pull_start_window(pull, link->channel);
		pull_settle(pull, batch);
	}
	return err;
}

bool tgw_sinks_have_records(const struct tgw_link *link)
{
	return link->channel->sinks.asked != link->channel->sinks.exposed;
}

void tgw_sinks_fill(struct tgw_link *link, struct tgw_packet *packet)
{
	struct tgw_sink_windows *sinks = &link->channel->sinks;

	for (; sinks->asked != sinks->exposed; sinks->asked++) {
		const struct tgw_sink_window *slot =
			&sinks->ring[sinks->asked % TGW_WINDOWS];
		struct tgw_wire_pull *wire;

		wire = tgw_packet_add(packet, TGW_RECORD_PULL, sizeof(*wire),
				      slot->window.length);
		if (!wire)
			return;
		*wire = (struct tgw_wire_pull){
			.name = tgw_name_to_wire(&slot->pull->name),
			.offset = cpu_to_le64(slot->offset),
			.addr = cpu_to_le64(slot->target.addr),
			.key = cpu_to_le32(slot->target.key),
		};
	}
}

static void pull_take_outcome(struct tgw_pull *pull, enum tgw_outcome outcome)
{
	hash_del(&pull->stalled);
	if (outcome == TGW_OUTCOME_LATER)
		hash_add(pull->link->stalled_pulls, &pull->stalled,
			 tgw_name_key(&pull->name));
	else if (outcome == TGW_OUTCOME_BAD_MEMORY)
		tgw_bulk_fail_move(pull->sink, -EREMOTEIO);
	else if (outcome == TGW_OUTCOME_GONE)
		tgw_bulk_fail_move(pull->sink, -ECONNRESET);
	else if (outcome == TGW_OUTCOME_REVOKED)
		tgw_bulk_fail_move(pull->sink, -EKEYREVOKED);
}

int tgw_sinks_done(struct tgw_link *link, const struct tgw_record *record,
		   struct tgw_batch *batch)
{
	const struct tgw_wire_done *wire =
		tgw_record_body(record, sizeof(*wire));
	struct tgw_sink_windows *sinks = &link->channel->sinks;
	struct tgw_sink_window *slot =
		&sinks->ring[sinks->answered % TGW_WINDOWS];
	u32 outcome = le32_to_cpu(record->value), written, length;
	struct tgw_conn *conn = link->channel->conn;
	struct tgw_pull *pull = slot->pull;

	if (!wire || sinks->answered == sinks->asked ||
	    outcome > TGW_OUTCOME_REVOKED)
		return -EPROTO;
	written = le32_to_cpu(wire->written);
	length = slot->window.length;
	if (outcome == TGW_OUTCOME_OK ? written != length : written >= length)
		return -EPROTO;

	link->fruitless = 0;
	sinks->answered++;
	sinks->bytes -= length;
	if (slot->offset == pull->done) {
		slot->window.filled = written;
		pull->done += written;
		link->counters.bytes_pulled += written;
		if (written < length)
			pull->next = pull->done;
		pull_take_outcome(pull, outcome);
		pull_settle(pull, batch);
	}
	link->counters.windows_pulled++;
	return conn->ops->revoke(conn);
}

/* There may be no such pull: it was reaped, or a reconnect has restarted it. */
int tgw_sinks_ready(struct tgw_link *link, const struct tgw_record *record,
		    struct tgw_batch *batch)
{
	const struct tgw_wire_source *wire =
		tgw_record_body(record, sizeof(*wire));
	u32 outcome = le32_to_cpu(record->value);
	struct tgw_source_name name;
	struct tgw_pull *pull;

	if (!wire || outcome == TGW_OUTCOME_LATER ||
	    outcome > TGW_OUTCOME_REVOKED)
		return -EPROTO;
	name = tgw_name_from_wire(wire);
	hash_for_each_possible(link->stalled_pulls, pull, stalled,
			       tgw_name_key(&name)) {
		if (tgw_name_equal(&pull->name, &name)) {
			pull_take_outcome(pull, outcome);
			pull_settle(pull, batch);
			break;
		}
	}
	return 0;
}

void tgw_sinks_revoked(struct tgw_link *link, struct tgw_batch *batch)
{
	struct tgw_sink_windows *sinks = &link->channel->sinks;
	struct tgw_sink_window *slot =
		&sinks->ring[sinks->revoked++ % TGW_WINDOWS];
	struct tgw_pull *pull = slot->pull;

	sinks->stuck = 0;
	if (!tgw_window_store(&slot->window) && slot->offset < pull->done) {
		pull->done = slot->offset;
		pull->next = slot->offset;
	}
	tgw_window_finish(&slot->window);
	pull->windows--;
	pull_settle(pull, batch);
}

static void pull_rewind(struct tgw_pull *pull)
{
	pull->next = pull->done;
	hash_del(&pull->stalled);
}

/* The connection is closed, which has revoked every window. */
void tgw_sinks_rewind(struct tgw_link *link, struct tgw_batch *batch)
{
	struct tgw_sink_windows *sinks = &link->channel->sinks;

	while (sinks->revoked != sinks->exposed)
		tgw_sinks_revoked(link, batch);
	pulls_settle(link, pull_rewind, batch);
}

static void pull_lose(struct tgw_pull *pull)
{
	tgw_bulk_fail_move(pull->sink, pull->link->error);
}

/* The link is lost. Each pull ends with its last window or its fault. */
void tgw_sinks_fail(struct tgw_link *link, struct tgw_batch *batch)
{
	link_take_pulls(link);
	pulls_settle(link, pull_lose, batch);
}
