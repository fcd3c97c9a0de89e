// SPDX-License-Identifier: MIT
/*
 * Two hosts of the real link layer, on a wire that is slow, breaks and forges packets.
 * Unless it has forged one, frames arrive once and in order and pulls get the right
 * bytes, or the link is lost. Whatever it did, nothing is left in the end.
 */
#include "link.h"

#define SOURCE_LENGTH 30000
#define SOURCE_ID 1
#define FRAMES_MAX 400
#define PULLS_MAX 40
/* Longer than a link takes to give up. */
#define SETTLING_MS 30000
#define SETTLING_STEP_MS 250

/* Starts each frame. A series is all that is sent on one reference to a link. */
struct stamp {
	u32 series;
	u32 number;
};

/* The layer above one host. */
struct user {
	struct tgw_link *link;
	struct stamp next, expected;
	struct memory *source;
	struct list_head sinks;
};

struct machine machines[2];
bool forged;
static struct user users[2];
static u32 frames, pulls, pulls_ended;

static struct user *user_of(struct tgw_link *link)
{
	return &users[link->host == &machines[1].host];
}

static u32 frame_length(struct stamp stamp)
{
	static const u32 lengths[] = { 8, 33,	8, 1000, 1001,
				       8, 3000, 8, 8,	 TGW_FRAME_MAX };

	return lengths[(stamp.series + stamp.number) % COUNT_OF(lengths)];
}

static void take_frame(struct tgw_link *link, const void *bytes, size_t length,
		       struct tgw_batch *batch)
{
	static u8 copy[TGW_FRAME_MAX];
	struct stamp *expected = &user_of(link)->expected, stamp;

	require(length <= TGW_FRAME_MAX && !((uintptr_t)bytes % 8));
	require(machines[0].host.key == machines[1].host.key);
	/* For ASan to check that it is all there. */
	memcpy(copy, bytes, length);
	if (forged)
		return;
	memcpy(&stamp, copy, sizeof(stamp));
	if (stamp.series > expected->series)
		*expected = (struct stamp){ stamp.series, 0 };
	require(stamp.series == expected->series &&
		stamp.number == expected->number++);
	require(length == frame_length(stamp));
	require(pattern_holds(copy + sizeof(stamp), length - sizeof(stamp),
			      stamp.number, 0));
}

/* As a pair does when it ends. */
static void unwatch(struct user *user, struct tgw_batch *batch)
{
	struct memory *sink;

	if (!user->link)
		return;
	list_for_each_entry(sink, &user->sinks, node)
		tgw_bulk_fail(&sink->bulk, -ESHUTDOWN);
	tgw_link_reap_sinks(user->link, batch);
	tgw_link_put(user->link);
	user->link = NULL;
	user->next = (struct stamp){ user->next.series + 1, 0 };
}

static void take_loss(struct tgw_link *link, int err, struct tgw_batch *batch)
{
	require(err && (err != -EPROTO || forged));
	if (user_of(link)->link == link)
		unwatch(user_of(link), batch);
}

static struct tgw_bulk *give_source(struct tgw_link *link,
				    const struct tgw_source_name *name)
{
	struct tgw_bulk *source = &user_of(link)->source->bulk;

	if (name->id != SOURCE_ID)
		return NULL;
	refcount_inc(&source->users);
	return source;
}

static const struct tgw_upcalls upcalls = { take_frame, take_loss,
					    give_source };

/* The rest of what the link layer calls. */

u64 tgw_random_id(void)
{
	return get_random_u32() + 1;
}

/* No MAC, but it depends on all that one would. A key is its address. */
int tgw_host_prove(struct tgw_host *host,
		   const struct tgw_proof_context *context, const u8 *bytes,
		   size_t length, u8 *proof)
{
	u32 sum = (uintptr_t)host->key;

	for (size_t i = 0; i < sizeof(*context); i++)
		sum = sum * 31 + ((const u8 *)context)[i];
	for (size_t i = 0; i < length; i++)
		sum = sum * 31 + bytes[i];
	pattern_fill(proof, TGW_PROOF_SIZE, sum, 0);
	return 0;
}

void tgw_link_describe(struct tgw_link *link, struct tgw_link_report *report)
{
}

void tgw_link_announce(struct tgw_link *link)
{
}

static bool watch(int i)
{
	struct tgw_link *link =
		users[i].link ?:
				tgw_link_get(&machines[i].host,
					     machines[!i].host.incarnation,
					     &machines[!i].rail.config.locator, 0);

	users[i].link = IS_ERR(link) ? NULL : link;
	return users[i].link;
}

static void send_frames(struct user *user, struct tgw_batch *batch)
{
	for (u32 count = input_pick(1, 3, 20); count-- && frames < FRAMES_MAX;
	     frames++) {
		u32 length = frame_length(user->next);
		struct tgw_frame *frame = malloc(sizeof(*frame) + length);

		frame->length = length;
		memcpy(frame->bytes, &user->next, sizeof(user->next));
		pattern_fill(frame->bytes + sizeof(user->next),
			     length - sizeof(user->next), user->next.number++,
			     0);
		tgw_link_send(user->link, frame, batch);
	}
}

static void end_pull(struct tgw_bulk *bulk, struct tgw_batch *batch)
{
	struct memory *sink = container_of(bulk, struct memory, bulk);

	require(forged || bulk->status ||
		pattern_holds(sink->bytes, bulk->length, SOURCE_ID, 0));
	list_del(&sink->node);
	free(sink);
	pulls_ended++;
}

static void start_pull(struct user *user, struct tgw_batch *batch)
{
	/* No two pulls have the same name. */
	const struct tgw_source_name name = { pulls,
					      SOURCE_ID + input_one_in(8) };
	struct memory *sink = memory_new(input_pick(1, 5000, SOURCE_LENGTH,
						    SOURCE_LENGTH + 1),
					 !input_one_in(4));

	sink->bulk.release = end_pull;
	list_add(&sink->node, &user->sinks);
	pulls++;
	if (tgw_link_pull(user->link, &sink->bulk, &name, batch)) {
		tgw_bulk_fail(&sink->bulk, -ENOMEM);
		tgw_bulk_put(&sink->bulk, batch);
	}
}

static void set_rail(struct machine *machine, bool present)
{
	struct tgw_outlet *outlet;

	mutex_lock(&tgw_links_lock);
	machine->has_rail = present;
	tgw_for_each_outlet(outlet, &machine->rail) {
		outlet->open = present;
		if (!present)
			tgw_callers_dismiss(outlet);
	}
	tgw_links_follow_rails(&machine->host);
	mutex_unlock(&tgw_links_lock);
}

static void change_surroundings(int i, struct tgw_batch *batch)
{
	switch (input_below(7)) {
	case 0:
		unwatch(&users[i], batch);
		break;
	case 1:
		users[i].source->present = false;
		break;
	case 2:
		memory_end_fault(input_pick(0, 0, -EFAULT, -ESRCH));
		break;
	case 3:
		machines[i].refuses = input_below(BIT(TGW_TRANSPORTS));
		break;
	case 4:
		set_rail(&machines[i], !input_one_in(4));
		break;
	case 5:
		memory_refuse_store(input_pick(1, 3));
		break;
	default:
		fail_allocation(input_below(8));
	}
}

static void step(int i)
{
	TGW_DEFINE_BATCH(batch);

	switch (input_below(12)) {
	case 0:
		if (watch(i))
			send_frames(&users[i], &batch);
		break;
	case 1:
		if (pulls < PULLS_MAX && watch(i))
			start_pull(&users[i], &batch);
		break;
	case 2:
		pass_time(input_pick(20, 1000, 1000, 5000, 400000));
		break;
	case 3:
	case 4:
		change_surroundings(i, &batch);
		break;
	case 5:
	case 6:
		for (u32 count = input_pick(1, 4, 12);
		     count && wire_deliver_all(); count--)
			;
		break;
	default:
		wire_step();
	}
	tgw_batch_run(&batch);
	if (!input_one_in(4))
		pass_time(0);
}

static bool all_is_done(void)
{
	for (int i = 0; i < 2; i++)
		if (users[i].next.number &&
		    memcmp(&users[i].next, &users[!i].expected,
			   sizeof(struct stamp)))
			return false;
	return pulls == pulls_ended;
}

static void settle(void)
{
	fail_allocation(0);
	for (u32 ms = 0; !forged && !all_is_done(); ms += SETTLING_STEP_MS) {
		require(ms < SETTLING_MS);
		while (!forged && (wire_deliver_all() || memory_end_fault(0)))
			;
		pass_time(SETTLING_STEP_MS);
	}
}

static void start(int i, uintptr_t key)
{
	struct machine *machine = &machines[i];
	struct tgw_outlet *outlet;

	*machine = (struct machine){
		.host = { .incarnation = 1 + i,
			  .upcalls = &upcalls,
			  .key = (void *)key },
		.rail.host = &machine->host,
		.rail.config.locator = { .ip.s6_addr[15] = 1 + i,
					 .port = htons(1),
					 .hint = BIT(TGW_TRANSPORTS) - 1 },
	};
	tgw_for_each_outlet(outlet, &machine->rail) {
		outlet->rail = &machine->rail;
		outlet->id = outlet - machine->rail.outlets;
		INIT_LIST_HEAD(&outlet->callers);
	}
	set_rail(machine, true);
	users[i] = (struct user){ .source = memory_new(SOURCE_LENGTH, true) };
	users[i].source->present = !input_one_in(3);
	users[i].source->scattered = input_one_in(4);
	INIT_LIST_HEAD(&users[i].sinks);
	pattern_fill(users[i].source->bytes, SOURCE_LENGTH, SOURCE_ID, 0);
}

static void stop(void)
{
	struct tgw_outlet *outlet;

	set_rail(&machines[0], false);
	set_rail(&machines[1], false);
	do
		pass_time(0);
	while (memory_end_fault(-ESRCH));

	require(pulls == pulls_ended && wire_is_empty() &&
		memory_is_unpinned());
	for (int i = 0; i < 2; i++) {
		require(!users[i].link && !machines[i].host.links &&
			!machines[i].host.rc_links);
		tgw_for_each_outlet(outlet, &machines[i].rail)
			require(!outlet->users);
		require(users[i].source->bulk.users == 1);
		free(users[i].source);
	}
}

void fuzz(void)
{
	uintptr_t key = input_one_in(4);

	kernel_reset();
	wire_init();
	memory_refuse_store(0);
	start(0, key);
	start(1, key + input_one_in(32));
	forged = false;
	frames = 0;
	pulls = 0;
	pulls_ended = 0;
	while (input_left())
		step(input_below(2));
	settle();
	stop();
}
