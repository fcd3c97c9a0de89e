// SPDX-License-Identifier: MIT
/* Stands in for kernel/link in the frames fuzzer, and forges frames. */
#include "frames.h"

/* So many links can follow one another. */
#define EPOCHS 4
#define FORGERIES_MAX 1500

struct tgw_host {
	u64 incarnation;
};

/* One host's end. */
struct tgw_link {
	int side, error;
	unsigned int users;
	bool used;
	u8 trap; /* the next frame of this type to arrive here is forged */
	struct list_head frames; /* on their way here */
	struct tgw_wire_header last; /* of the last one that was sent here */
	struct list_head pulls;
	struct tgw_task reaper;
};

struct pull {
	struct list_head node;
	struct tgw_bulk *sink, *source;
	struct tgw_source_name name;
};

struct tgw_host *opening_host;
bool forged;
static struct tgw_host hosts[2] = { { 1 }, { 2 } };
static struct tgw_link links[EPOCHS][2];
static unsigned int epoch, forgeries;
/* A forgery ends many checks, so some sessions have none. */
static bool honest;

struct tgw_host *host_at(int side)
{
	return &hosts[side];
}

struct tgw_host *tgw_host_of(struct net *net)
{
	return opening_host;
}

u64 tgw_host_incarnation(const struct tgw_host *host)
{
	return host->incarnation;
}

void tgw_host_locator(struct tgw_host *host, struct tgw_locator *locator)
{
	*locator = (struct tgw_locator){ .port = htons(1) };
}

struct tgw_link *tgw_link_get(struct tgw_host *host, u64 incarnation,
			      const struct tgw_locator *locator, u32 uid)
{
	struct tgw_link *link = &links[epoch][host - hosts];

	require(incarnation == tgw_link_incarnation(link));
	if (allocation_fails())
		return ERR_PTR(-ENOMEM);
	link->users++;
	return link;
}

void tgw_link_hold(struct tgw_link *link)
{
	link->users++;
}

void tgw_link_put(struct tgw_link *link)
{
	require(link->users--);
}

struct tgw_host *tgw_link_host(const struct tgw_link *link)
{
	return &hosts[link->side];
}

u64 tgw_link_incarnation(const struct tgw_link *link)
{
	return hosts[!link->side].incarnation;
}

u32 tgw_link_sole_user(const struct tgw_link *link)
{
	return TGW_ANY_UID;
}

bool tgw_link_is_superseded(const struct tgw_link *link)
{
	return link->error == -EREMCHG;
}

void tgw_link_send(struct tgw_link *link, struct tgw_frame *frame,
		   struct tgw_batch *batch)
{
	struct tgw_link *to = &links[epoch][!link->side];

	require(frame->length >= sizeof(to->last) &&
		frame->length <= TGW_FRAME_MAX);
	if (link->error) {
		free(frame);
		return;
	}
	memcpy(&to->last, frame->bytes, sizeof(to->last));
	list_add_tail(&frame->node, &to->frames);
}

void tgw_link_send_refusal(struct tgw_link *link, struct tgw_frame *frame,
			   struct tgw_batch *batch)
{
	tgw_link_send(link, frame, batch);
}

bool tgw_link_settle(struct tgw_link *link, struct tgw_debt *debt)
{
	if (forged && !list_empty(&links[epoch][!link->side].frames))
		return false;
	debt->bytes = 0;
	return true;
}

int tgw_link_pull(struct tgw_link *link, struct tgw_bulk *sink,
		  const struct tgw_source_name *name, struct tgw_batch *batch)
{
	struct pull *pull = link->error ? NULL :
					  kmalloc(sizeof(*pull), GFP_KERNEL);

	require(sink->length && sink->length <= sink->buffer.length);
	if (!pull)
		return link->error ?: -ENOMEM;
	*pull = (struct pull){ .sink = sink, .name = *name };
	list_add_tail(&pull->node, &link->pulls);
	return 0;
}

static void end_pull(struct pull *pull, int err, struct tgw_batch *batch)
{
	tgw_bulk_fail(pull->sink, err);
	tgw_bulk_put(pull->sink, batch);
	if (pull->source)
		tgw_bulk_put(pull->source, batch);
	list_del(&pull->node);
	free(pull);
}

static void reap(struct tgw_task *task, struct tgw_batch *batch)
{
	struct tgw_link *link = container_of(task, struct tgw_link, reaper);
	struct pull *pull, *next;

	list_for_each_entry_safe(pull, next, &link->pulls, node)
		if (link->error || pull->sink->status)
			end_pull(pull, link->error, batch);
}

void tgw_link_reap_sinks(struct tgw_link *link, struct tgw_batch *batch)
{
	tgw_batch_add(batch, &link->reaper);
}

static int copy(const struct tgw_bulk *sink, const struct tgw_bulk *source)
{
	if (!source || sink->length > source->length)
		return -ECONNRESET;
	if (source->status)
		return source->status == -EKEYREVOKED ? -EKEYREVOKED :
							-ECONNRESET;
	memcpy(block_reach(sink->buffer.space, sink->buffer.single.addr,
			   sink->length, true),
	       block_reach(source->buffer.space, source->buffer.single.addr,
			   sink->length, false),
	       sink->length);
	return 0;
}

/* A pull holds its source from one call to the next. */
bool link_serve_pull(int side, int err)
{
	struct pull *pull = list_first_entry_or_null(&links[epoch][side].pulls,
						     typeof(*pull), node);
	TGW_DEFINE_BATCH(batch);

	if (!pull)
		return false;
	if (!pull->source) {
		pull->source = tgw_proto_link_source(&links[epoch][!side],
						     &pull->name);
		if (pull->source)
			return true;
	}
	end_pull(pull, err ?: copy(pull->sink, pull->source), &batch);
	tgw_batch_run(&batch);
	return true;
}

static struct tgw_frame *take_frame(struct tgw_link *link)
{
	struct tgw_frame *frame =
		list_first_entry_or_null(&link->frames, typeof(*frame), node);

	if (frame)
		list_del(&frame->node);
	return frame;
}

/* Exactly as long as it says, for ASan. It will arrive next. */
static void *put_frame(struct tgw_link *link, const void *bytes, u32 known,
		       u32 length)
{
	struct tgw_frame *frame = calloc(1, sizeof(*frame) + length);

	frame->length = length;
	memcpy(frame->bytes, bytes, min(known, length));
	list_add(&frame->node, &link->frames);
	return frame->bytes;
}

/* For the pair that the last frame was for. Small numbers name most things. */
static void invent_frame(struct tgw_link *link)
{
	u32 words = input_pick(2, 4, 8, 10, 12);
	struct tgw_wire_header *header = put_frame(link, &link->last,
						   sizeof(*header),
						   sizeof(*header) + 4 * words);
	u32 *body = (u32 *)(header + 1);

	header->type = input_below(TGW_FRAME_BUNDLE + 2);
	header->flags = input_below(32);
	header->class = input_below(TGW_CLASS_ACCESS + 2);
	for (u32 i = 0; i < words; i++)
		body[i] = input_below(3) ? 0 : input_below(256);
}

/* Changes the length that a frame states, and its real one to fit. */
static void stretch_frame(struct tgw_link *link, const struct tgw_frame *frame)
{
	u32 size = input_pick(0, 4, TGW_SHORT_MAX + 1, TGW_ATOMIC_BYTES_MAX + 8,
			      TGW_EAGER_MAX, TGW_EAGER_MAX + 1);
	bool is_request = frame->bytes[0] == TGW_FRAME_REQUEST;
	u32 start = is_request ? sizeof(struct tgw_wire_request) :
				 sizeof(struct tgw_wire_message);
	void *bytes =
		put_frame(link, frame->bytes, frame->length, start + size);

	static_assert(offsetof(struct tgw_wire_request, length) ==
		      offsetof(struct tgw_wire_message, length));
	((struct tgw_wire_message *)bytes)->length = size;
}

static void change_frame(struct tgw_link *link, const struct tgw_frame *frame)
{
	u32 length = frame->length;

	switch (input_below(8)) {
	case 0:
		break;
	case 1:
		put_frame(link, frame->bytes, length,
			  input_below(min(length + 16, 144U)));
		break;
	case 2:
		stretch_frame(link, frame);
		break;
	case 3:
		for (u32 count = input_pick(2, 2, 10, 300);
		     count-- && forgeries < FORGERIES_MAX;
		     forgeries += 1 + length / 8192)
			put_frame(link, frame->bytes, length, length);
		break;
	case 4:
		input_spoil(put_frame(link, frame->bytes, length, length),
			    min(length, 4U));
		break;
	default:
		input_spoil(put_frame(link, frame->bytes, length, length),
			    min_t(u32, length, sizeof(struct tgw_wire_open)));
	}
}

void link_forge(int side)
{
	struct tgw_link *link = &links[epoch][side];

	if (honest)
		return;
	if (input_one_in(6)) {
		forged = true;
		invent_frame(link);
	} else {
		link->trap = input_pick(TGW_FRAME_MESSAGE, TGW_FRAME_REQUEST,
					TGW_FRAME_ANSWER, TGW_FRAME_FINISH,
					TGW_FRAME_BUNDLE,
					1 + input_below(TGW_FRAME_BUNDLE));
	}
}

bool link_deliver(int side, u32 count)
{
	struct tgw_link *link = &links[epoch][side];
	bool any = !list_empty(&link->frames);
	struct tgw_frame *frame;
	TGW_DEFINE_BATCH(batch);

	while (count-- && (frame = take_frame(link))) {
		links[epoch][0].used = true;
		if (link->trap && frame->length &&
		    frame->bytes[0] == link->trap) {
			link->trap = 0;
			forged = true;
			change_frame(link, frame);
		} else {
			tgw_proto_link_frame(link, frame->bytes, frame->length,
					     &batch);
		}
		free(frame);
	}
	tgw_batch_run(&batch);
	return any;
}

static void lose(struct tgw_link *ends, int err)
{
	TGW_DEFINE_BATCH(batch);

	ends[0].error = err;
	ends[1].error = err;
	for (struct tgw_link *link = ends; link < ends + 2; link++) {
		while (!list_empty(&link->frames))
			free(take_frame(link));
		reap(&link->reaper, &batch);
		tgw_proto_link_lost(link, err, &batch);
	}
	tgw_batch_run(&batch);
}

void link_lose(void)
{
	struct tgw_link *ends = links[epoch];

	if (epoch == EPOCHS - 1)
		return;
	epoch++;
	lose(ends, ends->used ? -EHOSTDOWN : -EREMCHG);
}

void link_start(void)
{
	honest = input_one_in(3);
	forged = false;
	forgeries = 0;
	epoch = 0;
	for (int i = 0; i < 2 * EPOCHS; i++) {
		struct tgw_link *link = &links[i / 2][i % 2];

		*link = (struct tgw_link){ .side = i % 2, .reaper.run = reap };
		INIT_LIST_HEAD(&link->frames);
		INIT_LIST_HEAD(&link->pulls);
	}
}

void link_stop(void)
{
	lose(links[epoch], -ENETUNREACH);
	pass_time(0);
	for (int i = 0; i < 2 * EPOCHS; i++)
		require(!links[i / 2][i % 2].users);
}

DOES_NOTHING(tgw_host_net);
DOES_NOTHING(tgw_link_add_lookout);
DOES_NOTHING(tgw_link_arrivals);
NEVER_CALLED(tgw_link_attend);
NEVER_CALLED(tgw_link_calls);
NEVER_CALLED(tgw_link_leave);
NEVER_CALLED(tgw_link_poll);
