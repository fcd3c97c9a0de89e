// SPDX-License-Identifier: MIT
/*
 * Three endpoints of the real kernel/proto on two hosts, and a link that is slow, is
 * lost and forges frames. Whatever it does, every operation completes exactly once, no
 * memory is touched that was not offered, the local pair works on, and nothing is left.
 */
#include "frames.h"
#include "proto/active.h"
#include "proto/pair.h"
#include "proto/recv.h"
#include "proto/region.h"
#include "proto/trigger.h"

#define COUNTER 1
#define HANDLERS 3
#define SETTLING_ROUNDS 3000

struct process processes[PROCESSES];

static void open_region(struct process *process, u32 key)
{
	static const struct tgw_region_call shapes[REGIONS] = {
		[STEADY_KEY] = { .flags = TGW_REGION_READ,
				 .length = SZ_64K + 8 },
		{ .flags = TGW_REGION_READ | TGW_REGION_WRITE,
		  .length = SZ_64K + 8 },
		{ .flags = TGW_REGION_WRITE | TGW_REGION_BASE,
		  .length = 64,
		  .base = 4 },
	};
	struct tgw_region_call call = shapes[key];

	call.flags |= TGW_REGION_KEY;
	call.key = key;
	call.addr = block_new(process, call.length,
			      call.flags & TGW_REGION_WRITE, key);
	if (!tgw_region_register(core_of(process), &call))
		process->regions[key].addr = call.addr;
	else
		block_free(call.addr);
}

static void change_region(struct process *process, u32 key)
{
	struct tgw_region *region = tgw_region_find(core_of(process), key);

	if (!process->regions[key].addr) {
		open_region(process, key);
	} else if (region && input_below(2)) {
		tgw_region_revoke(core_of(process), region);
		process->regions[key].revoked = region;
	} else {
		block_page_out(process->regions[key].addr, input_pick(0, 32));
	}
}

/* A region's memory goes as soon as deregistering it would return. */
static void free_idle_regions(struct process *process)
{
	for (struct offer *slot = process->regions;
	     slot < process->regions + REGIONS; slot++) {
		if (!slot->revoked || !slot->revoked->idle.done)
			continue;
		tgw_region_put(slot->revoked);
		block_free(slot->addr);
		memset(slot, 0, sizeof(*slot));
	}
}

static void call_counter(struct process *process, u32 action, u32 events,
			 u64 value)
{
	tgw_counters_call(process->ep,
			  &(struct tgw_counter_call){ 0, action, COUNTER,
						      events, value });
}

static void claim_oldest(struct tgw_core *core)
{
	u64 claim;

	if (core->held.count)
		tgw_recv_claim(list_first_entry(&core->held.all,
						struct tgw_message, held.all),
			       &claim);
}

static void act(struct process *process)
{
	struct tgw_core *core = core_of(process);
	u64 cookie;

	switch (input_below(20)) {
	case 1:
	case 2:
		change_region(process, input_below(REGIONS));
		break;
	case 3:
		tgw_active_set_handlers(core, input_pick(HANDLERS, 0),
					input_below(2));
		break;
	case 4:
		call_counter(process, TGW_COUNTER_BIND,
			     input_below(BIT(TGW_COUNT_KINDS)), 0);
		break;
	case 5:
		call_counter(process, TGW_COUNTER_BIND_REGION, TGW_COUNT_REMOTE,
			     input_below(REGIONS));
		break;
	case 6:
		call_counter(process,
			     input_pick(TGW_COUNTER_OPEN, TGW_COUNTER_CLOSE), 0,
			     0);
		break;
	case 7:
		cookie = input_below(16);
		if (tgw_recv_cancel(core, cookie))
			tgw_trigger_cancel(core, cookie);
		break;
	case 8:
		claim_oldest(core);
		break;
	case 9:
		/* They find the lock taken. */
		link_deliver((process - processes) % 2, U32_MAX);
		fallthrough;
	default:
		post_some(process);
	}
}

static void call(struct process *process, void (*run)(struct process *process))
{
	TGW_DEFINE_BATCH(batch);

	if (core_of(process)->closing)
		return;
	tgw_core_lock(core_of(process), &batch);
	run(process);
	tgw_core_unlock(core_of(process));
	tgw_batch_run(&batch);
}

static void change_surroundings(struct process *process)
{
	switch (input_below(16)) {
	case 0:
		process->lazy = !process->lazy;
		break;
	case 1:
		endpoint_close(process);
		break;
	case 2:
		link_lose();
		break;
	case 3:
	case 5:
		fail_allocation(input_below(8));
		break;
	case 4:
		pass_time(input_pick(1, 20000));
		break;
	default:
		memory_end_fault(input_pick(0, 0, -EFAULT, -ENOMEM));
	}
}

/* Returns whether any process has seen a completion. */
static bool look_around(void)
{
	bool any = false;

	pass_time(0);
	for (struct process *p = processes; p < processes + PROCESSES; p++) {
		free_idle_regions(p);
		any |= !p->lazy && endpoint_poll(p);
	}
	return any;
}

static void exchange(int side)
{
	for (int i = 0; i < 4; i++)
		link_deliver((side + i) % 2, U32_MAX);
}

static void step(u32 choice)
{
	struct process *process = &processes[choice % PROCESSES];
	int side = choice % 2;

	switch (input_below(12)) {
	case 0:
	case 1:
		link_deliver(side, input_pick(U32_MAX, 1));
		break;
	case 2:
	case 5:
		exchange(side);
		break;
	case 3:
		link_serve_pull(side, input_pick(0, 0, -EFAULT, -EREMOTEIO));
		break;
	case 4:
		link_forge(side);
		break;
	case 6:
	case 7:
		change_surroundings(process);
		break;
	default:
		call(process, act);
	}
	look_around();
}

static bool busy;

static void take_everything(struct process *process)
{
	tgw_active_set_handlers(core_of(process), HANDLERS, false);
	call_counter(process, TGW_COUNTER_SET, 0, U32_MAX);
	busy |= post_receives_for_all(process);
}

/* Lets all happen that can, until a whole round has brought nothing twice over. */
static void settle(void)
{
	for (u32 rounds = 0, quiet = 0; quiet < 2;
	     quiet = busy ? 0 : quiet + 1) {
		require(++rounds < SETTLING_ROUNDS);
		busy = false;
		for (struct process *p = processes; p < processes + PROCESSES;
		     p++) {
			if (core_of(p)->closing)
				endpoint_close(p);
			call(p, take_everything);
		}
		while (link_deliver(0, U32_MAX) || link_deliver(1, U32_MAX) ||
		       link_serve_pull(0, 0) || link_serve_pull(1, 0) ||
		       memory_end_fault(0))
			busy = true;
		pass_time(10);
		busy |= look_around();
	}
	posts_check_progress();
}

static void set_up(struct process *process)
{
	for (u32 key = 0; key < REGIONS; key++)
		open_region(process, key);
	tgw_active_set_handlers(core_of(process), HANDLERS, false);
	call_counter(process, TGW_COUNTER_OPEN, 0, 0);
}

static void greet_next(struct process *process)
{
	struct tgw_contact *contact =
		tgw_contact_add(core_of(process),
				&processes[(process - processes + 1) % PROCESSES]
					 .address);

	tgw_pair_watch(tgw_peer_use(core_of(process), contact->number));
}

/* No operation's end may wait for a word from the other host. */
static void stop(void)
{
	struct process *p;

	for (p = processes; p < processes + PROCESSES; p++)
		while (!core_of(p)->closed)
			endpoint_close(p);
	while (memory_end_fault(0) || look_around())
		;
	posts_stop();
	link_stop();
	for (p = processes; p < processes + PROCESSES; p++)
		tgw_core_put(core_of(p));
	pass_time(0);
	require(endpoints_are_freed());
	memory_stop();
}

void fuzz(void)
{
	bool settles = !input_one_in(3);
	struct process *p;

	kernel_reset();
	link_start();
	for (p = processes; p < processes + PROCESSES; p++) {
		endpoint_open(p, input_one_in(32));
		call(p, set_up);
	}
	if (!input_one_in(4)) {
		for (p = processes; p < processes + PROCESSES; p++)
			call(p, greet_next);
		exchange(0);
	}
	while (input_left())
		step(input_below(2 * PROCESSES));
	fail_allocation(0);
	for (p = processes; p < processes + PROCESSES; p++)
		p->lazy = false;
	if (settles)
		settle();
	stop();
}
