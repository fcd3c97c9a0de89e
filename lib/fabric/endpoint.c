// SPDX-License-Identifier: MIT
/*
 * Endpoints: opening, binding, options and closing.
 */
#include <stdlib.h>
#include <string.h>

#include "counter.h"
#include "hmem.h"
#include "op.h"

#define DEFAULT_MIN_MULTI_RECV 64

/* Stores the endpoint's queues, each once, and returns how many it has. */
static size_t list_queues(const struct endpoint *ep, struct cq *queues[2])
{
	size_t count = 0;

	if (ep->tx.cq)
		queues[count++] = ep->tx.cq;
	if (ep->rx.cq && ep->rx.cq != ep->tx.cq)
		queues[count++] = ep->rx.cq;
	return count;
}

static void set_enabled(struct endpoint *ep, bool enabled)
{
	struct cq *queues[2];
	size_t i;

	ep->enabled = enabled;
	if (enabled)
		LIST_INSERT_HEAD(&ep->domain->enabled, ep, link);
	else
		LIST_REMOVE(ep, link);
	endpoint_settle(ep);
	for (i = list_queues(ep, queues); i--;) {
		cq_relist(queues[i]);
		/* Whoever sleeps there has not armed this endpoint. */
		if (enabled)
			wake_if_armed(&queues[i]->waker);
	}
}

static int attach(struct endpoint *ep)
{
	int err = av_introduce(ep) ?: binding_prepare(&ep->binding, ep);

	if (!err)
		err = binding_apply(&ep->binding, ep, NULL);
	if (!err)
		err = regions_attach(ep);
	if (err) {
		regions_detach(ep);
		counters_detach(ep);
	}
	return err;
}

static int enable(struct endpoint *ep)
{
	int err;

	if (ep->enabled)
		return 0;
	if (!ep->av)
		return -FI_ENOAV;
	/* One that is only a target of accesses has nothing to report. */
	if (ep->caps & LOCAL_EVENTS && !ep->tx.cq && !ep->rx.cq &&
	    !ep->binding.events)
		return -FI_ENOCQ;
	err = attach(ep);
	if (!err)
		set_enabled(ep, true);
	return err;
}

static void bind_direction(struct direction *direction, struct cq *cq,
			   uint64_t flags)
{
	direction->cq = cq;
	direction->selective = flags & FI_SELECTIVE_COMPLETION;
}

static int bind_cq(struct endpoint *ep, struct cq *cq, uint64_t flags)
{
	int err;

	if (flags & ~(FI_TRANSMIT | FI_RECV | FI_SELECTIVE_COMPLETION) ||
	    !(flags & (FI_TRANSMIT | FI_RECV)))
		return -FI_EBADFLAGS;
	if (cq->domain != ep->domain)
		return -FI_EDOMAIN;
	if ((flags & FI_TRANSMIT && ep->tx.cq) ||
	    (flags & FI_RECV && ep->rx.cq))
		return -FI_EINVAL;
	if (!reports_to(ep, cq)) {
		err = waker_watch(&cq->waker, ep);
		if (err)
			return err;
		hold(&cq->users);
	}
	if (flags & FI_TRANSMIT)
		bind_direction(&ep->tx, cq, flags);
	if (flags & FI_RECV)
		bind_direction(&ep->rx, cq, flags);
	return 0;
}

static int bind_counter(struct endpoint *ep, struct counter *counter,
			uint64_t flags)
{
	if (flags & ~(LOCAL_EVENTS | REMOTE_EVENTS))
		return -FI_EBADFLAGS;
	if (counter->domain != ep->domain)
		return -FI_EDOMAIN;
	if (flags & ep->binding.events)
		return -FI_EINVAL;
	binding_add(&ep->binding, counter, flags);
	return 0;
}

static int bind_av(struct endpoint *ep, struct av *av)
{
	if (av->domain != ep->domain)
		return -FI_EDOMAIN;
	if (ep->av)
		return -FI_EINVAL;
	ep->av = av;
	hold(&av->users);
	return 0;
}

static int endpoint_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
	struct endpoint *ep = object_of(fid, endpoint);

	if (ep->enabled)
		return -FI_EOPBADSTATE;
	switch (other->fclass) {
	case FI_CLASS_CQ:
		return bind_cq(ep, object_of(other, cq), flags);
	case FI_CLASS_CNTR:
		return bind_counter(ep, object_of(other, counter), flags);
	case FI_CLASS_AV:
		return bind_av(ep, object_of(other, av));
	case FI_CLASS_EQ:
		/* It will get no events. */
		return 0;
	default:
		return -FI_EINVAL;
	}
}

static int endpoint_control(struct fid *fid, int command, void *argument)
{
	struct endpoint *ep = object_of(fid, endpoint);
	int err;

	if (command != FI_ENABLE)
		return handle_control(fid, command, argument);
	domain_lock(ep->domain);
	err = enable(ep);
	domain_unlock(ep->domain);
	return err;
}

static int cancel_oldest(struct endpoint *ep, const struct op_list *ops,
			 void *context)
{
	int err = -EALREADY;
	struct op *op;

	for (op = TAILQ_FIRST(ops); op && err == -EALREADY;
	     op = TAILQ_NEXT(op, link))
		if (op->entry.op_context == context)
			err = tgw_cancel(ep->native, &op->request);
	return err;
}

/* Finding nothing that can be cancelled is no error. */
static ssize_t endpoint_cancel(struct fid *fid, void *context)
{
	struct endpoint *ep = endpoint_of(fid);
	int err;

	domain_lock(ep->domain);
	err = cancel_oldest(ep, &ep->receives, context);
	if (err == -EALREADY)
		err = cancel_oldest(ep, &ep->triggered, context);
	domain_unlock(ep->domain);
	return err == -EALREADY ? 0 : err;
}

/* Where an option is kept. It has no length if the endpoint lacks it. */
static struct iovec find_option(struct endpoint *ep, int level, int name)
{
	if (level == FI_OPT_ENDPOINT && name == FI_OPT_MIN_MULTI_RECV)
		return (struct iovec){ &ep->min_multi_recv,
				       sizeof(ep->min_multi_recv) };
	if (level == FI_OPT_ENDPOINT && name == FI_OPT_FI_HMEM_P2P && ep->hmem)
		return (struct iovec){ &ep->hmem_p2p, sizeof(ep->hmem_p2p) };
	return (struct iovec){};
}

static int endpoint_getopt(struct fid *fid, int level, int name, void *value,
			   size_t *size)
{
	struct iovec option = find_option(endpoint_of(fid), level, name);
	size_t room = *size;

	if (!option.iov_len)
		return -FI_ENOPROTOOPT;
	*size = option.iov_len;
	if (room < *size)
		return -FI_ETOOSMALL;
	memcpy(value, option.iov_base, *size);
	return 0;
}

static int endpoint_setopt(struct fid *fid, int level, int name,
			   const void *value, size_t size)
{
	struct iovec option = find_option(endpoint_of(fid), level, name);

	if (!option.iov_len)
		return -FI_ENOPROTOOPT;
	if (size != option.iov_len ||
	    (name == FI_OPT_FI_HMEM_P2P &&
	     *(const unsigned int *)value > FI_HMEM_P2P_DISABLED))
		return -FI_EINVAL;
	memcpy(option.iov_base, value, size);
	return 0;
}

static int endpoint_getname(struct fid *fid, void *name, size_t *size)
{
	struct endpoint *ep = endpoint_of(fid);
	struct tgw_address address;
	int err;

	domain_lock(ep->domain);
	err = tgw_address(ep->native, &address);
	domain_unlock(ep->domain);
	if (err)
		return err;
	return copy_address(name, size, &address) ? 0 : -FI_ETOOSMALL;
}

/* What has finished stays in the queues. Accepted sends still go out. */
static int endpoint_close(struct fid *fid)
{
	struct endpoint *ep = object_of(fid, endpoint);
	struct cq *queues[2];
	bool ours;
	size_t i;

	if (in_use(&ep->aliases))
		return -FI_EBUSY;
	domain_lock(ep->domain);
	/* First, because what the shutdown drops is not to count as errors. */
	counters_detach(ep);
	ours = !is_inherited(ep) && !tgw_shutdown(ep->native);
	if (ep->enabled)
		set_enabled(ep, false);
	if (ours)
		endpoint_drain(ep);
	dmabufs_forget(ep);
	domain_unlock(ep->domain);

	for (i = list_queues(ep, queues); i--;) {
		if (ours)
			waker_unwatch(&queues[i]->waker, ep);
		release(&queues[i]->users);
	}
	binding_release(&ep->binding);
	if (ep->av)
		release(&ep->av->users);
	release(&ep->domain->users);
	tgw_close(ep->native);
	free(ep->peers);
	free(ep->sources);
	free(ep);
	return 0;
}

static struct fi_ops endpoint_fid_ops =
	FID_OPS(endpoint_close, endpoint_bind, endpoint_control);

static struct fi_ops_ep endpoint_ops = {
	.size = sizeof(endpoint_ops),
	.cancel = endpoint_cancel,
	.getopt = endpoint_getopt,
	.setopt = endpoint_setopt,
	.tx_ctx = UNSUPPORTED,
	.rx_ctx = UNSUPPORTED,
	.rx_size_left = UNSUPPORTED,
	.tx_size_left = UNSUPPORTED,
};

static struct fi_ops_cm cm_ops = {
	.size = sizeof(cm_ops),
	.setname = UNSUPPORTED,
	.getname = endpoint_getname,
	.getpeer = UNSUPPORTED,
	.connect = UNSUPPORTED,
	.listen = UNSUPPORTED,
	.accept = UNSUPPORTED,
	.reject = UNSUPPORTED,
	.shutdown = UNSUPPORTED,
	.join = UNSUPPORTED,
};

static struct fi_ops_msg msg_ops = {
	.size = sizeof(msg_ops),
	.recv = msg_recv,
	.recvv = msg_recvv,
	.recvmsg = msg_recvmsg,
	.send = msg_send,
	.sendv = msg_sendv,
	.sendmsg = msg_sendmsg,
	.inject = msg_inject,
	.senddata = msg_senddata,
	.injectdata = msg_injectdata,
};

static struct fi_ops_tagged tagged_ops = {
	.size = sizeof(tagged_ops),
	.recv = tagged_recv,
	.recvv = tagged_recvv,
	.recvmsg = tagged_recvmsg,
	.send = tagged_send,
	.sendv = tagged_sendv,
	.sendmsg = tagged_sendmsg,
	.inject = tagged_inject,
	.senddata = tagged_senddata,
	.injectdata = tagged_injectdata,
};

/* With no auth key here or in the domain, the library uses its default. */
static int open_native(struct endpoint *ep, const struct fi_ep_attr *attr)
{
	struct tgw_options options = { .size = sizeof(options) };
	struct tgw_limits limits = { .size = sizeof(limits) };
	int err;

	memcpy(options.job_key, ep->domain->job_key, sizeof(options.job_key));
	if (attr && attr->auth_key_size)
		tgw_job_key(attr->auth_key, attr->auth_key_size,
			    options.job_key);
	err = tgw_open(&options, &ep->native);
	if (!err && ep->hmem)
		err = tgw_cuda_enable(ep->native, NULL);
	if (err) {
		FI_WARN(&provider, FI_LOG_EP_CTRL, "%s\n", tgw_strerror(err));
		tgw_close(ep->native);
		return err;
	}
	tgw_limits(ep->native, &limits);
	ep->inject_max = limits.inject_max;
	return 0;
}

int endpoint_open(struct fid_domain *domain, struct fi_info *info,
		  struct fid_ep **result, void *context)
{
	struct endpoint *ep;
	int err;

	if (!info_fits(info) ||
	    (info->caps & FI_HMEM && !object_of(domain, domain)->hmem))
		return -FI_EINVAL;
	ep = calloc(1, sizeof(*ep));
	if (!ep)
		return -FI_ENOMEM;
	ep->domain = object_of(domain, domain);
	ep->hmem = ep->domain->hmem;
	err = open_native(ep, info->ep_attr);
	if (err) {
		free(ep);
		return err;
	}
	ep->handle.fid = (struct fid_ep){
		.fid = { FI_CLASS_EP, context, &endpoint_fid_ops },
		.ops = &endpoint_ops,
		.cm = &cm_ops,
		.msg = &msg_ops,
		.rma = &rma_ops,
		.tagged = &tagged_ops,
		.atomic = &atomic_ops,
	};
	ep->handle.ep = ep;
	ep->handle.tx_flags = info->tx_attr ? info->tx_attr->op_flags : 0;
	ep->handle.rx_flags = info->rx_attr ? info->rx_attr->op_flags : 0;
	ep->caps = implied_caps(info->caps);
	ep->owner = getpid();
	ep->min_multi_recv = DEFAULT_MIN_MULTI_RECV;
	TAILQ_INIT(&ep->receives);
	TAILQ_INIT(&ep->triggered);
	hold(&ep->domain->users);
	*result = &ep->handle.fid;
	return 0;
}
