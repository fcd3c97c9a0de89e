// SPDX-License-Identifier: MIT
/* Stands in for the transports, the outlets and the rails in the link fuzzer. */
#include "link.h"
#include "transport/soft_window.h"

#define DEPTH 8

struct end {
	struct tgw_conn conn;
	struct list_head node;
	struct end *other; /* NULL once that is closed */
	bool up;
	int error;
	/* It has been given a packet that breaks a rule, and has yet to refuse it. */
	bool offended;
	/* On their way here. The first @arrived can be polled. */
	struct list_head items;
	u32 arrived, packets;
	struct item *polled;
	u32 sends_done, writes_done;
	struct tgw_soft_windows windows;
	void *buffer;
};

static LIST_HEAD(ends);
static u32 packet_size;
/* A forgery ends most checks, so a session has one kind of them, or none. */
static enum {
	HONEST,
	BREAKS_A_RULE,
	FORGES
} temper;

static struct end *end_of(struct tgw_conn *conn)
{
	return container_of(conn, struct end, conn);
}

static struct item *item_add(struct end *to, u32 length)
{
	struct item *item = calloc(1, sizeof(*item));

	item->length = length;
	item->bytes = malloc(length);
	list_add_tail(&item->node, &to->items);
	return item;
}

static void item_free(struct item *item)
{
	if (item)
		free(item->bytes);
	free(item);
}

static int take_items(struct end *end, struct tgw_arrival *arrival)
{
	const struct tgw_window *window;
	struct item *item;

	while (end->arrived && !list_empty(&end->items)) {
		end->arrived--;
		item = list_first_entry(&end->items, struct item, node);
		list_del(&item->node);
		item_free(end->polled);
		end->polled = item;
		if (!item->write) {
			end->packets--;
			end->conn.fresh++;
			end->offended = temper == BREAKS_A_RULE && !forged &&
					rule_break(item);
			*arrival = (struct tgw_arrival){ item->bytes,
							 item->length };
			return TGW_CONN_PACKET;
		}
		window = tgw_soft_find(&end->windows, item->target.key,
				       item->target.addr, item->length);
		require(window || forged);
		if (!window)
			return -EPROTO;
		tgw_window_copy(window, (u32)item->target.addr, item->bytes,
				item->length, true);
		end->conn.bulk_arrived = true;
	}
	end->arrived = 0;
	return end->other || !list_empty(&end->items) ? TGW_CONN_IDLE :
							-ECONNRESET;
}

static int end_poll(struct tgw_conn *conn, struct tgw_arrival *arrival)
{
	struct end *end = end_of(conn);

	require(!end->offended);
	item_free(end->polled);
	end->polled = NULL;
	if (end->error)
		return end->error;
	if (!end->up) {
		end->up = end->arrived;
		return end->up ? TGW_CONN_UP : TGW_CONN_IDLE;
	}
	if (tgw_soft_take_event(&end->windows))
		return TGW_CONN_REVOKED;
	if (end->arrived && end->writes_done) {
		end->writes_done--;
		return TGW_CONN_WRITTEN;
	}
	if (end->arrived && end->sends_done) {
		end->sends_done--;
		return TGW_CONN_SENT;
	}
	return take_items(end, arrival);
}

static bool end_arm(struct tgw_conn *conn)
{
	struct end *end = end_of(conn);

	return !end->error &&
	       (end->arrived || tgw_soft_has_event(&end->windows));
}

static void *end_buffer(struct tgw_conn *conn)
{
	return end_of(conn)->buffer;
}

static int end_send(struct tgw_conn *conn, u32 length, bool report)
{
	struct end *end = end_of(conn);
	const struct tgw_hello *hello = hello_in(end->buffer, length);

	require(length <= conn->packet_size && !(length % TGW_WIRE_ALIGN));
	require(!end->offended ||
		(hello && hello->verdict > TGW_VERDICT_ACCEPT &&
		 hello->verdict != TGW_VERDICT_CHALLENGE));
	end->offended = false;
	end->sends_done += report;
	if (!end->other)
		return 0;
	/* Credits keep a sender to the buffers that are there. */
	require(++end->other->packets <= DEPTH || forged);
	memcpy(item_add(end->other, length)->bytes, end->buffer, length);
	return 0;
}

static int end_expose(struct tgw_conn *conn, const struct tgw_window *window,
		      struct tgw_target *target)
{
	struct tgw_soft_windows *windows = &end_of(conn)->windows;

	require((u16)(windows->exposed - windows->reported) < TGW_WINDOWS);
	tgw_soft_expose(windows, window, target);
	return 0;
}

static int end_revoke(struct tgw_conn *conn)
{
	struct tgw_soft_windows *windows = &end_of(conn)->windows;

	require(windows->revoked != windows->exposed);
	tgw_soft_revoke(windows);
	return 0;
}

static int end_write(struct tgw_conn *conn, const struct tgw_window *window,
		     const struct tgw_target *target)
{
	struct end *end = end_of(conn);
	struct item *item;

	require(++end->writes_done <= TGW_WINDOWS);
	if (!end->other)
		return 0;
	item = item_add(end->other, window->length);
	item->write = true;
	item->target = *target;
	tgw_window_copy(window, 0, item->bytes, item->length, false);
	return 0;
}

static void end_close(struct tgw_conn *conn)
{
	struct end *end = end_of(conn);
	struct item *item, *next;

	if (end->other) {
		end->other->other = NULL;
		tgw_conn_wake(&end->other->conn);
	}
	list_for_each_entry_safe(item, next, &end->items, node)
		item_free(item);
	item_free(end->polled);
	list_del(&end->node);
	free(end->buffer);
	free(end);
}

static const struct tgw_transport transport = {
	.close = end_close,
	.poll = end_poll,
	.arm = end_arm,
	.buffer = end_buffer,
	.send = end_send,
	.expose = end_expose,
	.revoke = end_revoke,
	.write = end_write,
};

static struct end *end_new(void)
{
	struct end *end = calloc(1, sizeof(*end));

	tgw_conn_init(&end->conn, &transport);
	end->conn.packet_size = packet_size;
	end->conn.depth = DEPTH;
	end->conn.fresh = DEPTH;
	end->conn.window_pages = 2;
	end->buffer = malloc(packet_size);
	INIT_LIST_HEAD(&end->items);
	list_add(&end->node, &ends);
	return end;
}

struct tgw_conn *tgw_outlet_connect(struct tgw_outlet *outlet,
				    const struct tgw_locator *to)
{
	struct machine *callee = &machines[outlet->rail == &machines[0].rail];
	struct end *ours = end_new(), *theirs = end_new();
	int err = -ECONNREFUSED;

	ours->other = theirs;
	theirs->other = ours;
	mutex_lock(&tgw_links_lock);
	if (tgw_locator_equal(to, &callee->rail.config.locator) &&
	    !(callee->refuses & BIT(outlet->id)))
		err = tgw_caller_add(&callee->rail.outlets[outlet->id],
				     &theirs->conn,
				     &outlet->rail->config.locator.ip);
	mutex_unlock(&tgw_links_lock);
	if (err) {
		end_close(&theirs->conn);
		ours->error = -ECONNREFUSED;
	}
	return &ours->conn;
}

void tgw_outlet_hold(struct tgw_outlet *outlet)
{
	atomic_inc(&outlet->users);
}

void tgw_outlet_put(struct tgw_outlet *outlet)
{
	atomic_dec(&outlet->users);
}

struct tgw_rail *tgw_rail_next(const struct tgw_host *host,
			       const struct tgw_rail *rail)
{
	struct machine *machine = container_of(host, struct machine, host);

	lockdep_assert_held(&tgw_links_lock);
	return rail || !machine->has_rail ? NULL : &machine->rail;
}

bool tgw_rail_trusts(const struct tgw_rail *rail,
		     const struct tgw_locator *other)
{
	return other->port && ntohs(other->port) < PROT_SOCK;
}

u8 tgw_rail_hint(const struct tgw_rail *rail)
{
	return rail->config.locator.hint;
}

static void deliver(struct end *end, u32 count)
{
	end->arrived = count;
	tgw_conn_wake(&end->conn);
}

void item_resize(struct item *item, u32 length)
{
	u8 *bytes = calloc(1, length);

	memcpy(bytes, item->bytes, min(length, item->length));
	free(item->bytes);
	item->bytes = bytes;
	item->length = length;
}

void *item_append(struct item *item, struct tgw_record record)
{
	u32 at = ALIGN(item->length, TGW_WIRE_ALIGN);

	item_resize(item, at + tgw_record_size(record.length));
	return memcpy(item->bytes + at, &record, sizeof(record)) +
	       sizeof(record);
}

static void append_record(struct item *item)
{
	u32 length = input_pick(0, 8, 16, 24, 32, 40, 48, 1);
	struct tgw_record record = { input_below(TGW_RECORD_PROOF + 2),
				     length };
	void *body;

	record.value = input_pick(0, 1, 2, 3, 4, length, 5000, TGW_FRAME_MAX);
	body = item_append(item, record);
	while (input_below(2))
		input_spoil(body, length);
}

/* Changes the header or the start of one record. Returns false if there is none. */
static bool spoil_record(struct item *item)
{
	struct tgw_arrival rest = { item->bytes, item->length };
	const struct tgw_record *record = NULL, *next;
	u32 skip = input_below(4), size;

	if (!tgw_packet_take(&rest, sizeof(struct tgw_packet_header)))
		return false;
	while ((!record || skip--) && (next = tgw_record_take(&rest)))
		record = next;
	if (!record)
		return false;
	size = min(tgw_record_size(record->length), 48U);
	input_spoil((void *)record, input_one_in(2) ? size : sizeof(*record));
	return true;
}

static void forge(struct item *item)
{
	forged = true;
	if (item->write)
		input_spoil(&item->target, sizeof(item->target));
	else if (input_one_in(4))
		append_record(item);
	else if (input_one_in(8))
		item_resize(item, input_below(item->length + 16));
	else if (input_one_in(3) || !spoil_record(item))
		input_spoil(item->bytes, min(item->length, 128U));
}

/* The newest that there is, unless the input goes further. */
static struct end *some_end(void)
{
	struct list_head *node = ends.next;

	for (u32 skip = input_below(4); skip && node->next != &ends; skip--)
		node = node->next;
	return list_entry(node, struct end, node);
}

void wire_step(void)
{
	struct end *end;

	if (list_empty(&ends))
		return;
	end = some_end();
	if (input_one_in(16))
		end->error = input_pick(-ECONNRESET, -ETIMEDOUT);
	else if (temper == FORGES && !list_empty(&end->items) &&
		 input_one_in(3))
		forge(list_first_entry(&end->items, struct item, node));
	deliver(end, input_pick(1, 0, 2, U32_MAX));
}

bool wire_deliver_all(void)
{
	bool any = false;
	struct end *end;

	list_for_each_entry(end, &ends, node) {
		if (end->up && list_empty(&end->items) && !end->sends_done &&
		    !end->writes_done)
			continue;
		deliver(end, U32_MAX);
		any = true;
	}
	pass_time(0);
	return any;
}

void wire_init(void)
{
	temper = input_pick(HONEST, BREAKS_A_RULE, FORGES);
	if (temper == BREAKS_A_RULE)
		rule_choose();
	packet_size = input_pick(TGW_PACKET_MIN, 8016);
}

bool wire_is_empty(void)
{
	return list_empty(&ends);
}
