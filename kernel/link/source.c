// SPDX-License-Identifier: GPL-2.0-only
/*
 * The sending end of a bulk move, which only answers.
 *
 * Demands are served in order, each by as many windows as the source's memory
 * has pieces. None waits for a process: if a page is missing the answer is
 * "later", and READY follows once the owner's worker has brought it in.
 */
#include <linux/slab.h>

#include "link/internal.h"

/*
 * Answers share a packet, but wait behind no more than this, or the sink could
 * not keep the wire busy. It fits a window and what its misalignment left over.
 */
#define MAX_UNANSWERED_BYTES (TGW_WINDOW_BYTES + PAGE_SIZE)

/* At most one for each source. It holds a use of that, and the link. */
struct source_fault {
	struct hlist_node by_name;
	struct list_head node;
	struct tgw_link *link;
	struct tgw_bulk *source;
	struct tgw_source_name name;
	enum tgw_outcome outcome;
	struct tgw_fault fault;
};

int tgw_sources_demand(struct tgw_link *link, const struct tgw_record *record)
{
	const struct tgw_wire_pull *wire =
		tgw_record_body(record, sizeof(*wire));
	struct tgw_demands *demands = &link->channel->demands;
	u32 length = le32_to_cpu(record->value);

	if (!wire || !length || length > TGW_WINDOW_BYTES ||
	    demands->received - demands->answered == TGW_WINDOWS)
		return -EPROTO;
	demands->ring[demands->received++ % TGW_WINDOWS] = (struct tgw_demand){
		.name = tgw_name_from_wire(&wire->name),
		.offset = le64_to_cpu(wire->offset),
		.length = length,
		.target.addr = le64_to_cpu(wire->addr),
		.target.key = le32_to_cpu(wire->key),
		.outcome = TGW_OUTCOME_OK,
	};
	return 0;
}

/* Records @err, unless it is zero, and returns what to tell the sink. */
static enum tgw_outcome source_outcome(struct tgw_bulk *source, int err)
{
	if (err)
		tgw_bulk_fail_move(source, err);

	switch (tgw_bulk_status(source)) {
	case 0:
		return TGW_OUTCOME_OK;
	case -EFAULT:
	case -ENOMEM:
		return TGW_OUTCOME_BAD_MEMORY;
	case -EKEYREVOKED:
		return TGW_OUTCOME_REVOKED;
	default:
		return TGW_OUTCOME_GONE;
	}
}

static void source_fault_done(struct tgw_fault *done, int err,
			      struct tgw_batch *batch)
{
	struct source_fault *fault = container_of(done, typeof(*fault), fault);
	struct tgw_bulk *source = fault->source;
	struct tgw_link *link = fault->link;

	mutex_lock(&link->mutex);
	fault->outcome = source_outcome(source, err);
	list_add_tail(&fault->node, &link->finished_faults);
	if (tgw_link_error(link))
		tgw_sources_purge(link);
	mutex_unlock(&link->mutex);

	tgw_bulk_put(source, batch);
	tgw_link_schedule(link, batch);
	tgw_link_unref(link);
}

static bool source_is_faulting(const struct tgw_link *link,
			       const struct tgw_source_name *name)
{
	const struct source_fault *fault;

	hash_for_each_possible(link->faults, fault, by_name, tgw_name_key(name))
		if (tgw_name_equal(&fault->name, name))
			return true;
	return false;
}

static void source_fault_free(struct source_fault *fault)
{
	hash_del(&fault->by_name);
	list_del(&fault->node);
	kfree(fault);
}

static int source_start_fault(struct tgw_link *link, struct tgw_bulk *source,
			      const struct tgw_demand *demand)
{
	struct source_fault *fault = kzalloc(sizeof(*fault), GFP_KERNEL);
	int err;

	if (!fault)
		return -ENOMEM;
	fault->link = link;
	fault->source = source;
	fault->name = demand->name;
	fault->fault.done = source_fault_done;
	fault->fault.nic = link->channel->conn->nic;
	err = tgw_buffer_fault(&source->buffer,
			       demand->offset + demand->written,
			       demand->length - demand->written, false,
			       &fault->fault);
	if (err) {
		kfree(fault);
		return err;
	}
	/* Its end waits for the mutex that we hold. */
	hash_add(link->faults, &fault->by_name, tgw_name_key(&fault->name));
	refcount_inc(&source->users);
	kref_get(&link->refs);
	link->counters.source_faults++;
	return 0;
}

/* Pins the next piece of @demand if the outcome is OK. */
static enum tgw_outcome source_pin(struct tgw_link *link,
				   struct tgw_bulk *source,
				   const struct tgw_demand *demand,
				   struct tgw_window *window)
{
	int err;

	if (demand->offset > source->length ||
	    demand->length > source->length - demand->offset)
		return TGW_OUTCOME_GONE;
	if (tgw_bulk_status(source))
		return source_outcome(source, 0);

	err = tgw_buffer_pin(&source->buffer, demand->offset + demand->written,
			     demand->length - demand->written, false, window);
	if (!err)
		return TGW_OUTCOME_OK;
	if (err == -EAGAIN)
		err = source_start_fault(link, source, demand);
	return err ? source_outcome(source, err) : TGW_OUTCOME_LATER;
}

/* Writes a piece or sets the outcome. An error is the connection's. */
static int demand_serve(struct tgw_link *link, struct tgw_demand *demand,
			struct tgw_batch *batch)
{
	struct tgw_source_windows *sources = &link->channel->sources;
	struct tgw_source_window *slot =
		&sources->ring[sources->started % TGW_WINDOWS];
	struct tgw_conn *conn = link->channel->conn;
	struct tgw_target target = demand->target;
	struct tgw_window *window = &slot->window;

	/* A READY for this source is still to come. */
	if (source_is_faulting(link, &demand->name)) {
		demand->outcome = TGW_OUTCOME_LATER;
		return 0;
	}
	slot->source = link->host->upcalls->source(link, &demand->name);
	if (!slot->source) {
		demand->outcome = TGW_OUTCOME_GONE;
		return 0;
	}
	if (tgw_window_prepare(window, demand->length, TGW_WINDOW_PAGES)) {
		tgw_bulk_put(slot->source, batch);
		return -ENOMEM;
	}
	window->nic = conn->nic;
	demand->outcome = source_pin(link, slot->source, demand, window);
	if (demand->outcome != TGW_OUTCOME_OK) {
		tgw_window_finish(window);
		tgw_bulk_put(slot->source, batch);
		return 0;
	}

	sources->started++;
	target.addr += demand->written;
	demand->written += window->length;
	link->counters.bytes_written += window->length;
	return conn->ops->write(conn, window, &target);
}

/* Returns 1 if it stopped so that the answers so far can go out. */
int tgw_sources_serve(struct tgw_link *link, struct tgw_batch *batch)
{
	struct tgw_source_windows *sources = &link->channel->sources;
	struct tgw_demands *demands = &link->channel->demands;
	u32 bytes = 0;

	while (demands->served != demands->received &&
	       sources->started - sources->finished < TGW_WINDOWS) {
		struct tgw_demand *demand =
			&demands->ring[demands->served % TGW_WINDOWS];
		int err;

		if (bytes + demand->length > MAX_UNANSWERED_BYTES)
			return 1;
		err = demand_serve(link, demand, batch);
		if (err)
			return err;
		if (demand->outcome != TGW_OUTCOME_OK ||
		    demand->written == demand->length) {
			demands->served++;
			bytes += demand->written;
		}
	}
	return 0;
}

bool tgw_sources_have_records(const struct tgw_link *link)
{
	const struct tgw_demands *demands = &link->channel->demands;

	return demands->answered != demands->served ||
	       !list_empty(&link->finished_faults);
}

/* Returns whether they all fit. */
static bool demands_fill(struct tgw_demands *demands, struct tgw_packet *packet)
{
	for (; demands->answered != demands->served; demands->answered++) {
		const struct tgw_demand *demand =
			&demands->ring[demands->answered % TGW_WINDOWS];
		struct tgw_wire_done *wire;

		wire = tgw_packet_add(packet, TGW_RECORD_DONE, sizeof(*wire),
				      demand->outcome);
		if (!wire)
			return false;
		wire->written = cpu_to_le32(demand->written);
		wire->reserved = 0;
	}
	return true;
}

void tgw_sources_fill(struct tgw_link *link, struct tgw_packet *packet)
{
	struct source_fault *fault, *next;

	/* A READY must not overtake the "later" that it ends. */
	if (!demands_fill(&link->channel->demands, packet))
		return;
	list_for_each_entry_safe(fault, next, &link->finished_faults, node) {
		struct tgw_wire_source *wire;

		wire = tgw_packet_add(packet, TGW_RECORD_READY, sizeof(*wire),
				      fault->outcome);
		if (!wire)
			return;
		*wire = tgw_name_to_wire(&fault->name);
		source_fault_free(fault);
	}
}

void tgw_sources_written(struct tgw_link *link, struct tgw_batch *batch)
{
	struct tgw_source_windows *sources = &link->channel->sources;
	struct tgw_source_window *slot =
		&sources->ring[sources->finished++ % TGW_WINDOWS];

	sources->stuck = 0;
	tgw_window_finish(&slot->window);
	tgw_bulk_put(slot->source, batch);
}

/* The connection is closed. The sink will ask again for what it lacks. */
void tgw_sources_rewind(struct tgw_link *link, struct tgw_batch *batch)
{
	struct tgw_source_windows *sources = &link->channel->sources;

	while (sources->finished != sources->started)
		tgw_sources_written(link, batch);
}

/* The link is lost, so nobody waits for READY. */
void tgw_sources_purge(struct tgw_link *link)
{
	struct source_fault *fault, *next;

	list_for_each_entry_safe(fault, next, &link->finished_faults, node)
		source_fault_free(fault);
}
