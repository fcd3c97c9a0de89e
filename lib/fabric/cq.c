// SPDX-License-Identifier: MIT
/*
 * Completion queues, and reading them.
 */
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "op.h"

/* Newer headers add members that an older program has no room for. */
#define ERROR_ENTRY_SIZE \
	(offsetof(struct fi_cq_err_entry, err_data_size) + sizeof(size_t))

/* Each format is the start of the next. */
static __always_inline void write_entry(void *buffer, size_t index,
					enum fi_cq_format format,
					struct fi_cq_tagged_entry entry)
{
	switch (format) {
	case FI_CQ_FORMAT_TAGGED:
		((struct fi_cq_tagged_entry *)buffer)[index] = entry;
		break;
	case FI_CQ_FORMAT_DATA:
		((struct fi_cq_data_entry *)buffer)[index] =
			(struct fi_cq_data_entry){ entry.op_context,
						   entry.flags, entry.len,
						   entry.buf, entry.data };
		break;
	case FI_CQ_FORMAT_MSG:
		((struct fi_cq_msg_entry *)buffer)[index] =
			(struct fi_cq_msg_entry){ entry.op_context, entry.flags,
						  entry.len };
		break;
	default:
		((struct fi_cq_entry *)buffer)[index].op_context =
			entry.op_context;
	}
}

static void drop_entry(struct cq *cq, struct op *op)
{
	TAILQ_REMOVE(&cq->backlog, op, link);
	op_free(cq->domain, op);
}

static ssize_t read_backlog(struct cq *cq, void *buffer, size_t count,
			    fi_addr_t *sources)
{
	bool collected = cq_collect(cq);
	const struct fi_cq_err_entry *entry;
	struct op *op = TAILQ_FIRST(&cq->backlog);
	size_t taken;

	if (!op)
		return collected ? -FI_EAGAIN : -FI_ENOMEM;
	if (op->entry.err)
		return -FI_EAVAIL;
	for (taken = 0; taken < count && op && !op->entry.err; taken++) {
		entry = &op->entry;
		write_entry(buffer, taken, cq->format,
			    (struct fi_cq_tagged_entry){
				    entry->op_context, entry->flags, entry->len,
				    entry->buf, entry->data, entry->tag });
		if (sources)
			sources[taken] = op->source;
		drop_entry(cq, op);
		op = TAILQ_FIRST(&cq->backlog);
	}
	return taken;
}

/* Whether it is the success of a plain send or receive that reports to @cq. */
static __always_inline bool is_plain(const struct cq *cq,
				     const struct tgw_completion *done)
{
	const struct op *op = done->context;

	return !done->status &&
	       (done->op == TGW_OP_RECV || done->op == TGW_OP_SEND) &&
	       op->cq == cq;
}

/* Straight from the library to the program, for as long as that is possible. */
static __always_inline ssize_t read_direct(struct cq *cq, void *buffer,
					   size_t count, fi_addr_t *sources,
					   enum fi_cq_format format)
{
	struct endpoint *ep = cq->only;
	struct tgw_endpoint *native = ep->native;
	const struct tgw_completion *done;
	size_t taken = 0;
	uint64_t flags;
	struct op *op;

	tgw_poll(native, NULL, 0);
	while ((done = tgw_oldest(native))) {
		if (unlikely(taken == count || !is_plain(cq, done)))
			return (ssize_t)taken ?:
				       read_backlog(cq, buffer, count, sources);
		op = done->context;
		flags = op->entry.flags;
		if (done->op == TGW_OP_RECV) {
			flags |= data_flag(done->flags);
			TAILQ_REMOVE(&ep->receives, op, link);
		}
		if (sources)
			sources[taken] = done->op == TGW_OP_RECV ?
						 source_of(ep, done->peer) :
						 FI_ADDR_NOTAVAIL;
		write_entry(buffer, taken++, format,
			    (struct fi_cq_tagged_entry){
				    op->entry.op_context, flags, done->received,
				    NULL, done->data, done->tag.low });
		tgw_consume(native);
		op_free(cq->domain, op);
	}
	return taken ? (ssize_t)taken : -FI_EAGAIN;
}

static __always_inline ssize_t read_entries(struct cq *cq, void *buffer,
					    size_t count, fi_addr_t *sources,
					    enum fi_cq_format format)
{
	ssize_t result;
	bool yield;

	domain_lock(cq->domain);
	if (unlikely(!cq->only || !TAILQ_EMPTY(&cq->backlog)))
		result = read_backlog(cq, buffer, count, sources);
	else
		result = read_direct(cq, buffer, count, sources, format);

	/* An error is no sign of work: it may be a peek that keeps missing. */
	yield = tgw_idler_note(&cq->idler, result > 0);
	domain_unlock(cq->domain);
	if (unlikely(yield))
		sched_yield();
	return result;
}

static ssize_t cq_readfrom(struct fid_cq *fid, void *buffer, size_t count,
			   fi_addr_t *sources)
{
	struct cq *cq = object_of(fid, cq);

	return read_entries(cq, buffer, count, sources, cq->format);
}

static ssize_t cq_read(struct fid_cq *fid, void *buffer, size_t count)
{
	struct cq *cq = object_of(fid, cq);

	return read_entries(cq, buffer, count, NULL, cq->format);
}

static ssize_t cq_sread(struct fid_cq *fid, void *buffer, size_t count,
			const void *condition, int timeout)
{
	return cq_sreadfrom(fid, buffer, count, NULL, condition, timeout);
}

static ssize_t cq_readerr(struct fid_cq *fid, struct fi_cq_err_entry *entry,
			  uint64_t flags)
{
	struct cq *cq = object_of(fid, cq);
	ssize_t result = -FI_EAGAIN;
	struct op *op;

	domain_lock(cq->domain);
	if (TAILQ_EMPTY(&cq->backlog))
		cq_collect(cq);
	op = TAILQ_FIRST(&cq->backlog);
	if (op && op->entry.err) {
		/* There is never any data, but the caller's buffer is its own. */
		op->entry.err_data = entry->err_data_size ? entry->err_data :
							    NULL;
		op->entry.err_data_size = 0;
		memcpy(entry, &op->entry, ERROR_ENTRY_SIZE);
		drop_entry(cq, op);
		result = 1;
	}
	domain_unlock(cq->domain);
	return result;
}

static const char *cq_strerror(struct fid_cq *fid, int prov_errno,
			       const void *data, char *buffer, size_t size)
{
	return describe_error(prov_errno, buffer, size);
}

void cq_relist(struct cq *cq)
{
	struct endpoint *ep, *last = NULL;
	size_t count = 0;

	for_each_enabled(ep, cq->domain) {
		if (reports_to(ep, cq)) {
			last = ep;
			count++;
		}
	}
	cq->only = count == 1 ? last : NULL;
}

static int cq_control(struct fid *fid, int command, void *argument)
{
	struct cq *cq = object_of(fid, cq);

	return wait_control(cq->waker.wait_fd, command, argument);
}

static int cq_close(struct fid *fid)
{
	struct cq *cq = object_of(fid, cq);

	if (in_use(&cq->users))
		return -FI_EBUSY;
	domain_lock(cq->domain);
	while (!TAILQ_EMPTY(&cq->backlog))
		drop_entry(cq, TAILQ_FIRST(&cq->backlog));
	domain_unlock(cq->domain);
	waker_close(&cq->waker);
	release(&cq->domain->users);
	free(cq);
	return 0;
}

static struct fi_ops cq_fid_ops = FID_OPS(cq_close, UNSUPPORTED, cq_control);

static struct fi_ops_cq cq_ops = {
	.size = sizeof(cq_ops),
	.read = cq_read,
	.readfrom = cq_readfrom,
	.readerr = cq_readerr,
	.sread = cq_sread,
	.sreadfrom = cq_sreadfrom,
	.signal = cq_signal,
	.strerror = cq_strerror,
};

int cq_open(struct fid_domain *domain, struct fi_cq_attr *attr,
	    struct fid_cq **result, void *context)
{
	struct cq *cq;
	int err;

	if (attr->format > FI_CQ_FORMAT_TAGGED ||
	    !wait_object_fits(attr->wait_obj))
		return -FI_ENOSYS;
	if (attr->flags & ~FI_AFFINITY)
		return -FI_EBADFLAGS;
	cq = calloc(1, sizeof(*cq));
	if (!cq)
		return -FI_ENOMEM;
	cq->waker = CLOSED_WAKER;
	err = attr->wait_obj == FI_WAIT_NONE ? 0 : waker_open(&cq->waker);
	if (err) {
		free(cq);
		return err;
	}
	if (attr->format == FI_CQ_FORMAT_UNSPEC)
		attr->format = FI_CQ_FORMAT_CONTEXT;
	cq->fid.fid = (struct fid){ FI_CLASS_CQ, context, &cq_fid_ops };
	cq->fid.ops = &cq_ops;
	cq->format = attr->format;
	TAILQ_INIT(&cq->backlog);
	tgw_idler_init(&cq->idler);
	cq->domain = object_of(domain, domain);
	hold(&cq->domain->users);
	*result = &cq->fid;
	return 0;
}
