// SPDX-License-Identifier: GPL-2.0-only
/*
 * The ioctls. Their contract is in linux/tagwire.h.
 */
#include <linux/nospec.h>
#include <linux/uaccess.h>

#include "endpoint.h"
#include "mem/dmabuf.h"
#include "proto/active.h"
#include "proto/recv.h"
#include "proto/region.h"
#include "proto/route.h"
#include "proto/trigger.h"
#include "proto/upcalls.h"

union argument {
	u32 size;
	struct tgw_setup setup;
	struct tgw_enter enter;
	struct tgw_peer_info peer;
	struct tgw_probe probe;
	struct tgw_cancel cancel;
	struct tgw_lane_call lane;
	struct tgw_counts counts;
	struct tgw_region_call region;
	struct tgw_counter_call counter;
	struct tgw_handlers handlers;
	struct tgw_dmabuf_call dmabuf;
};

static int do_setup(struct file *file, struct tgw_setup *setup)
{
	struct tgw_endpoint *ep;

	if (tgw_file_endpoint(file))
		return -EBUSY;
	ep = tgw_endpoint_create(setup);
	if (IS_ERR(ep))
		return PTR_ERR(ep);
	/* Fully ordered; pairs with tgw_file_endpoint(). */
	if (!cmpxchg(&file->private_data, NULL, ep))
		return 0;
	tgw_endpoint_shutdown(ep);
	tgw_core_put(&ep->core);
	return -EBUSY;
}

static void enter_locked(struct tgw_endpoint *ep, u32 flags)
{
	if (flags & TGW_ENTER_WAKE)
		tgw_wait_wake(ep);
	if (ep->error)
		return;
	if (flags & TGW_ENTER_PRUNE)
		tgw_lanes_prune(ep);
	if (flags & TGW_ENTER_ARM)
		tgw_wait_arm(ep, flags);
	else if (flags & TGW_ENTER_LANES)
		tgw_lanes_drain(ep);
	else if (flags & TGW_ENTER_SLOTS)
		tgw_endpoint_take_over(&ep->core);
}

static int do_enter(struct tgw_endpoint *ep, union argument *arg)
{
	const u32 known = TGW_ENTER_SLOTS | TGW_ENTER_LANES | TGW_ENTER_HELP |
			  TGW_ENTER_ARM | TGW_ENTER_ARM_HELD | TGW_ENTER_WAIT |
			  TGW_ENTER_WAKE | TGW_ENTER_PRUNE;
	u32 flags = arg->enter.flags;
	TGW_DEFINE_BATCH(batch);
	int err;

	if (flags & ~known || arg->enter.reserved ||
	    (flags & TGW_ENTER_ARM_HELD && !(flags & TGW_ENTER_ARM)))
		return -EINVAL;
	err = tgw_sq_lock(ep, &batch);
	enter_locked(ep, flags);
	tgw_core_unlock(&ep->core);
	tgw_batch_run(&batch);

	if (!err && flags & TGW_ENTER_HELP)
		tgw_wait_help(ep);
	if (!err && flags & TGW_ENTER_WAIT)
		err = tgw_wait_sleep(ep, &arg->enter);
	return READ_ONCE(ep->error) ?: err;
}

static void describe_peer(struct tgw_endpoint *ep,
			  const struct tgw_contact *contact,
			  struct tgw_peer_info *info)
{
	const struct tgw_peer *peer = tgw_peer_get(&ep->core, contact->number);
	bool local = tgw_route_is_local(&ep->core, &contact->address);

	info->peer = contact->number;
	memcpy(&info->address, &contact->address, sizeof(info->address));
	info->flags = local ? TGW_PEER_LOCAL : 0;
	info->bell = local ? 0 : tgw_doorbell_bell(ep, &contact->address);
	info->status = peer ? peer->error : 0;
}

static int do_peer_add(struct tgw_endpoint *ep, union argument *arg)
{
	struct tgw_wire_address address;
	struct tgw_contact *contact;

	if (arg->peer.reserved)
		return -EINVAL;
	if (ep->error)
		return ep->error;
	memcpy(&address, &arg->peer.address, sizeof(address));
	contact = tgw_contact_add(&ep->core, &address);
	if (IS_ERR(contact))
		return PTR_ERR(contact);
	describe_peer(ep, contact, &arg->peer);
	return 0;
}

static int do_peer_get(struct tgw_endpoint *ep, union argument *arg)
{
	struct tgw_peer_info *info = &arg->peer;
	struct tgw_wire_address address;
	struct tgw_contact *contact;

	if (info->reserved)
		return -EINVAL;
	if (info->peer == TGW_PEER_ANY) {
		tgw_core_address(&ep->core, &address);
		memcpy(&info->address, &address, sizeof(address));
		info->flags = TGW_PEER_LOCAL;
		info->bell = 0;
		info->status = ep->error;
		return 0;
	}
	contact = tgw_contact_get(&ep->core, info->peer);
	if (!contact)
		return -EBADSLT;
	describe_peer(ep, contact, info);
	return 0;
}

static int do_probe(struct tgw_endpoint *ep, union argument *arg)
{
	struct tgw_probe *probe = &arg->probe;
	struct tgw_message *message;
	bool has_data;

	if (probe->flags & ~TGW_PROBE_CLAIM || probe->reserved)
		return -EINVAL;
	if (ep->error)
		return ep->error;
	tgw_lanes_drain(ep);
	message = tgw_recv_look(&ep->core, &probe->key, &probe->mask);
	if (IS_ERR_OR_NULL(message))
		return message ? PTR_ERR(message) : -ENOMSG;

	has_data = message->flags & TGW_MESSAGE_DATA;
	probe->key = message->held.key;
	probe->length = message->length;
	probe->data = has_data ? message->data : 0;
	probe->message_flags = has_data ? TGW_CQE_DATA : 0;
	probe->claim = 0;
	if (probe->flags & TGW_PROBE_CLAIM)
		return tgw_recv_claim(message, &probe->claim);
	return 0;
}

static int do_cancel(struct tgw_endpoint *ep, union argument *arg)
{
	if (arg->cancel.flags)
		return -EINVAL;
	/* A message in a lane has been delivered, so it wins. */
	tgw_lanes_drain(ep);
	if (tgw_slots_cancel(ep, arg->cancel.cookie) ||
	    !tgw_recv_cancel(&ep->core, arg->cancel.cookie) ||
	    tgw_trigger_cancel(&ep->core, arg->cancel.cookie))
		return 0;
	return -EALREADY;
}

static int do_lane_open(struct tgw_endpoint *ep, union argument *arg)
{
	return tgw_lane_open(ep, arg->lane.peer);
}

static int do_lane_close(struct tgw_endpoint *ep, union argument *arg)
{
	return tgw_lane_close(ep, arg->lane.peer);
}

static int do_lane_kick(struct tgw_endpoint *ep, union argument *arg)
{
	return tgw_lane_kick(ep, arg->lane.peer);
}

static u64 on_all_paths(const u64 *kind)
{
	return kind[TGW_PATH_SHORT] + kind[TGW_PATH_BUFFERED] +
	       kind[TGW_PATH_ZERO_COPY];
}

static int do_counts(struct tgw_endpoint *ep, union argument *arg)
{
	const u64 *stats = ep->core.stats;

	if (arg->counts.reserved)
		return -EINVAL;
	arg->counts = (struct tgw_counts){
		.sent_short = stats[TGW_STAT_SEND + TGW_PATH_SHORT],
		.sent_buffered = stats[TGW_STAT_SEND + TGW_PATH_BUFFERED],
		.sent_rendezvous = stats[TGW_STAT_SEND + TGW_PATH_ZERO_COPY],
		.arrived = stats[TGW_STAT_ARRIVED],
		.held_messages = ep->core.budget.held.messages,
		.held_bytes = ep->core.budget.held.bytes,
		.waiting_sends = ep->core.waiting_sends,
		.sent_active = on_all_paths(&stats[TGW_STAT_ACTIVE]),
		.accesses = on_all_paths(&stats[TGW_STAT_PUT]) +
			    on_all_paths(&stats[TGW_STAT_GET]) +
			    on_all_paths(&stats[TGW_STAT_ATOMIC]),
		.served = stats[TGW_STAT_SERVED],
		.triggered = stats[TGW_STAT_TRIGGERED],
	};
	return 0;
}

static int do_shutdown(struct tgw_endpoint *ep, union argument *arg)
{
	return tgw_endpoint_shutdown_gently(ep);
}

static int do_register(struct tgw_endpoint *ep, union argument *arg)
{
	u32 flags = arg->region.flags;

	if (flags & ~(TGW_REGION_READ | TGW_REGION_WRITE | TGW_REGION_VIRTUAL |
		      TGW_REGION_KEY | TGW_REGION_BASE) ||
	    (flags & TGW_REGION_BASE ? flags & TGW_REGION_VIRTUAL :
				       arg->region.base))
		return -EINVAL;
	return ep->error ?: tgw_region_register(&ep->core, &arg->region);
}

static int do_deregister(struct tgw_endpoint *ep, union argument *arg)
{
	struct tgw_region *region;
	TGW_DEFINE_BATCH(batch);
	int err;

	if (arg->region.flags || arg->region.addr || arg->region.length ||
	    arg->region.base)
		return -EINVAL;
	tgw_sq_lock(ep, &batch);
	region = tgw_region_find(&ep->core, arg->region.key);
	if (region)
		tgw_region_revoke(&ep->core, region);
	tgw_core_unlock(&ep->core);
	tgw_batch_run(&batch);
	if (!region)
		return READ_ONCE(ep->error) ?: -ENOKEY;

	err = wait_for_completion_killable(&region->idle);
	tgw_region_put(region);
	return err ? -EINTR : 0;
}

static int do_counter(struct tgw_endpoint *ep, union argument *arg)
{
	return ep->error ?: tgw_counters_call(ep, &arg->counter);
}

static int do_handlers(struct tgw_endpoint *ep, union argument *arg)
{
	if (arg->handlers.flags & ~TGW_HANDLERS_PAUSED)
		return -EINVAL;
	if (ep->error)
		return ep->error;
	/* What is in the lanes was sent to the old ones. */
	tgw_lanes_drain(ep);
	tgw_active_set_handlers(&ep->core, arg->handlers.mask,
				arg->handlers.flags);
	return 0;
}

static int do_direct(struct tgw_endpoint *ep, union argument *arg)
{
	return tgw_sq_direct(ep);
}

static int do_dmabuf_attach(struct tgw_endpoint *ep, union argument *arg)
{
	struct tgw_dmabuf_call *call = &arg->dmabuf;
	struct tgw_dmabuf *dmabuf;
	TGW_DEFINE_BATCH(batch);
	struct dma_buf *buf;
	int err;

	if (call->flags & ~(TGW_DMABUF_READ_ONLY | TGW_DMABUF_ALLOW_NO_CPU) ||
	    call->reserved)
		return -EINVAL;
	buf = dma_buf_get(call->fd);
	if (IS_ERR(buf))
		return -EBADF;
	dmabuf = tgw_dmabuf_import(&ep->core.space, tgw_device_node(), buf,
				   call);
	dma_buf_put(buf);
	if (IS_ERR(dmabuf))
		return PTR_ERR(dmabuf);
	tgw_core_lock(&ep->core, &batch);
	err = ep->error ?: tgw_dmabuf_add(dmabuf, &call->addr);
	tgw_core_unlock(&ep->core);
	tgw_batch_run(&batch);
	tgw_dmabuf_put(dmabuf);
	return err;
}

static int do_dmabuf_detach(struct tgw_endpoint *ep, union argument *arg)
{
	const struct tgw_dmabuf_call *call = &arg->dmabuf;

	if (call->flags || call->fd || call->reserved || call->offset ||
	    call->length)
		return -EINVAL;
	return ep->error ?: tgw_dmabuf_remove(&ep->core.space, call->addr);
}

enum command_flags {
	OUTPUT = BIT(0), /* the argument is copied back */
	LOCKED = BIT(1), /* runs under the lock, after the submission ring */
	OPTIONAL = BIT(2), /* the argument may be NULL */
	MATCHES =
		BIT(3), /* must not overtake a receive that is left in the ring */
};

struct command {
	int (*run)(struct tgw_endpoint *ep, union argument *arg);
	u16 size;
	u16 min_size; /* as first released */
	enum command_flags flags;
};

#define COMMAND(name, function, type, last, how)           \
	[_IOC_NR(name)] = { function, sizeof(struct type), \
			    offsetofend(struct type, last), (how) }

static const struct command commands[] = {
	COMMAND(TGW_IOC_SETUP, NULL, tgw_setup, active_max, OUTPUT),
	COMMAND(TGW_IOC_ENTER, do_enter, tgw_enter, reserved, OPTIONAL),
	COMMAND(TGW_IOC_PEER_ADD, do_peer_add, tgw_peer_info, reserved,
		OUTPUT | LOCKED),
	COMMAND(TGW_IOC_PEER_GET, do_peer_get, tgw_peer_info, reserved,
		OUTPUT | LOCKED),
	COMMAND(TGW_IOC_PROBE, do_probe, tgw_probe, reserved,
		OUTPUT | LOCKED | MATCHES),
	COMMAND(TGW_IOC_CANCEL, do_cancel, tgw_cancel, cookie,
		LOCKED | MATCHES),
	COMMAND(TGW_IOC_LANE_OPEN, do_lane_open, tgw_lane_call, peer, 0),
	COMMAND(TGW_IOC_LANE_CLOSE, do_lane_close, tgw_lane_call, peer, 0),
	COMMAND(TGW_IOC_LANE_KICK, do_lane_kick, tgw_lane_call, peer, 0),
	COMMAND(TGW_IOC_COUNTS, do_counts, tgw_counts, triggered,
		OUTPUT | LOCKED),
	[_IOC_NR(TGW_IOC_SHUTDOWN)] = { do_shutdown, 0, 0, OPTIONAL },
	COMMAND(TGW_IOC_REGISTER, do_register, tgw_region_call, base,
		OUTPUT | LOCKED),
	COMMAND(TGW_IOC_DEREGISTER, do_deregister, tgw_region_call, base, 0),
	COMMAND(TGW_IOC_COUNTER, do_counter, tgw_counter_call, value,
		OUTPUT | LOCKED),
	COMMAND(TGW_IOC_HANDLERS, do_handlers, tgw_handlers, mask, LOCKED),
	[_IOC_NR(TGW_IOC_DIRECT)] = { do_direct, 0, 0, OPTIONAL },
	COMMAND(TGW_IOC_DMABUF_ATTACH, do_dmabuf_attach, tgw_dmabuf_call, addr,
		OUTPUT),
	COMMAND(TGW_IOC_DMABUF_DETACH, do_dmabuf_detach, tgw_dmabuf_call, addr,
		LOCKED),
};

static int copy_out(const struct command *command, union argument *arg,
		    void __user *user, u32 size)
{
	if (!(command->flags & OUTPUT))
		return 0;
	arg->size = size;
	return copy_to_user(user, arg, min_t(u32, size, command->size)) ?
		       -EFAULT :
		       0;
}

static int copy_in(const struct command *command, union argument *arg,
		   void __user *user, u32 *size)
{
	int err;

	if (!user && command->flags & OPTIONAL) {
		arg->enter = (struct tgw_enter){};
		return 0;
	}
	if (!command->size)
		return -EINVAL;
	if (get_user(*size, (u32 __user *)user))
		return -EFAULT;
	if (*size < command->min_size)
		return -EINVAL;
	if (*size > PAGE_SIZE)
		return -E2BIG;
	err = copy_struct_from_user(arg, command->size, user, *size);
	/* Find out now if the result cannot be written, so that none is lost. */
	return err ?: copy_out(command, arg, user, *size);
}

static int run(const struct command *command, struct tgw_endpoint *ep,
	       union argument *arg)
{
	TGW_DEFINE_BATCH(batch);
	int err;

	if (!(command->flags & LOCKED))
		return command->run(ep, arg);
	err = tgw_sq_lock(ep, &batch);
	if (!err || !(command->flags & MATCHES))
		err = command->run(ep, arg);
	tgw_core_unlock(&ep->core);
	tgw_batch_run(&batch);
	return err;
}

long tgw_ioctl(struct file *file, unsigned int number, unsigned long address)
{
	struct tgw_endpoint *ep = tgw_file_endpoint(file);
	void __user *user = (void __user *)address;
	unsigned int index = _IOC_NR(number);
	const struct command *command;
	union argument arg;
	u32 size = 0;
	int err;

	if (number != _IO(TGW_IOC_TYPE, index) || index >= ARRAY_SIZE(commands))
		return -ENOTTY;
	command = &commands[array_index_nospec(index, ARRAY_SIZE(commands))];
	if (!ep && number != TGW_IOC_SETUP)
		return -EBADFD;
	if (ep && ep->core.space.mm != current->mm)
		return -EPERM;

	err = copy_in(command, &arg, user, &size);
	if (err)
		return err;
	if (number == TGW_IOC_SETUP)
		err = do_setup(file, &arg.setup);
	else
		err = run(command, ep, &arg);
	return err ?: copy_out(command, &arg, user, size);
}
