// SPDX-License-Identifier: MIT
/*
 * Atomics. A family is 0, FI_FETCH_ATOMIC or FI_COMPARE_ATOMIC, as in
 * fi_query_atomic(), and tells which of libfabric's calls is meant.
 */
#include "op.h"
#include "staging.h"

/* Returns the size of the integer, or 0 if the module has no such type. */
static size_t find_type(enum fi_datatype type, uint32_t *native)
{
	switch (type) {
	case FI_INT32:
	case FI_UINT32:
		*native = type == FI_INT32 ? TGW_INT32 : TGW_UINT32;
		return sizeof(uint32_t);
	case FI_INT64:
	case FI_UINT64:
		*native = type == FI_INT64 ? TGW_INT64 : TGW_UINT64;
		return sizeof(uint64_t);
	default:
		return 0;
	}
}

static bool find_operation(uint64_t family, enum fi_op operation,
			   uint32_t *native)
{
	switch (operation) {
	case FI_MIN:
		*native = TGW_ATOMIC_MIN;
		break;
	case FI_MAX:
		*native = TGW_ATOMIC_MAX;
		break;
	case FI_SUM:
		*native = TGW_ATOMIC_ADD;
		break;
	case FI_BOR:
		*native = TGW_ATOMIC_OR;
		break;
	case FI_BAND:
		*native = TGW_ATOMIC_AND;
		break;
	case FI_BXOR:
		*native = TGW_ATOMIC_XOR;
		break;
	case FI_ATOMIC_WRITE:
		*native = TGW_ATOMIC_SWAP;
		break;
	case FI_ATOMIC_READ:
		*native = TGW_ATOMIC_READ;
		return family == FI_FETCH_ATOMIC;
	case FI_CSWAP:
		*native = TGW_ATOMIC_CSWAP;
		return family == FI_COMPARE_ATOMIC;
	default:
		return false;
	}
	return family != FI_COMPARE_ATOMIC;
}

/* Sets the type and the operation of @atomic. Returns as find_type() does. */
static size_t translate(uint64_t family, enum fi_datatype type,
			enum fi_op operation, struct tgw_atomic *atomic)
{
	if (!find_operation(family, operation, &atomic->operation))
		return 0;
	return find_type(type, &atomic->type);
}

int atomic_query(struct fid_domain *domain, enum fi_datatype type,
		 enum fi_op operation, struct fi_atomic_attr *attr,
		 uint64_t flags)
{
	struct tgw_atomic atomic;
	size_t size;

	if (flags & FI_TAGGED)
		return -FI_EOPNOTSUPP;
	if (flags && flags != FI_FETCH_ATOMIC && flags != FI_COMPARE_ATOMIC)
		return -FI_EBADFLAGS;
	size = translate(flags, type, operation, &atomic);
	if (!size)
		return -FI_EOPNOTSUPP;
	attr->size = size;
	attr->count = object_of(domain, domain)->atomic_max / size;
	return 0;
}

static int valid(struct fid_ep *fid, uint64_t family, enum fi_datatype type,
		 enum fi_op operation, size_t *count)
{
	struct fi_atomic_attr attr;
	int err;

	err = atomic_query(&endpoint_of(fid)->domain->fid, type, operation,
			   &attr, family);
	if (!err)
		*count = attr.count;
	return err;
}

static int base_valid(struct fid_ep *fid, enum fi_datatype type,
		      enum fi_op operation, size_t *count)
{
	return valid(fid, 0, type, operation, count);
}

static int fetch_valid(struct fid_ep *fid, enum fi_datatype type,
		       enum fi_op operation, size_t *count)
{
	return valid(fid, FI_FETCH_ATOMIC, type, operation, count);
}

static int compare_valid(struct fid_ep *fid, enum fi_datatype type,
			 enum fi_op operation, size_t *count)
{
	return valid(fid, FI_COMPARE_ATOMIC, type, operation, count);
}

/* How many integers it has, up to SIZE_MAX; 0 if some have no address. */
static size_t integers_in(struct vector vector)
{
	size_t i, total = 0;

	for (i = 0; vector.segments && i < vector.count; i++) {
		if (vector.segments[i].count && !vector.segments[i].addr)
			return 0;
		if (__builtin_add_overflow(total, vector.segments[i].count,
					   &total))
			return SIZE_MAX;
	}
	return total;
}

static void *start_of(struct vector vector)
{
	return vector.count ? vector.segments->addr : NULL;
}

/* Fills in the rest of @atomic, as if no vector had a second segment. */
static int lay_out(uint64_t family, const struct vectors *vectors,
		   struct tgw_atomic *atomic)
{
	size_t count =
		integers_in(family ? vectors->results : vectors->operands);

	if (!count ||
	    (atomic->operation != TGW_ATOMIC_READ &&
	     integers_in(vectors->operands) != count) ||
	    (family == FI_COMPARE_ATOMIC &&
	     integers_in(vectors->compares) != count))
		return -FI_EINVAL;
	atomic->count = count;
	atomic->operands = start_of(vectors->operands);
	atomic->compares = start_of(vectors->compares);
	atomic->results = start_of(vectors->results);
	return 0;
}

/* The library copies only what comes to inject_max with the compares. */
static bool needs_staging(const struct endpoint *ep,
			  const struct vectors *vectors, uint64_t flags)
{
	return staging_needed(ep, vectors->operands) ||
	       staging_needed(ep, vectors->compares) ||
	       staging_needed(ep, vectors->results) ||
	       (flags & FI_INJECT && vectors->compares.count);
}

/* Copies are made in the post and in a poll, but the module acts without us. */
static bool can_stage(const struct endpoint *ep, const struct vectors *vectors,
		      uint64_t flags)
{
	return !(flags & FI_TRIGGER) && !(ep->binding.events & FI_READ &&
					  staging_needed(ep, vectors->results));
}

static int post(struct endpoint *ep, const struct fi_msg_atomic *msg,
		const struct tgw_atomic *atomic, struct staging *staging,
		uint64_t flags)
{
	uint64_t event = atomic->results ? FI_READ : FI_WRITE;
	unsigned int native_flags = native_transmit(flags);
	struct op *op;
	int err;

	err = transmit_start(ep, FI_ATOMIC | event, flags, msg->context, &op);
	if (err)
		return err;
	op->staging = staging;
	if (event == FI_WRITE)
		native_flags |= native_early(flags);
	err = tgw_post_atomic(ep->native,
			      place_of(ep, msg->addr, msg->rma_iov->key,
				       msg->rma_iov->addr),
			      atomic, native_flags, &op->request, op);
	return transmit_posted(ep, op, err);
}

static int check_size(const struct endpoint *ep,
		      const struct tgw_atomic *atomic, size_t size,
		      uint64_t flags)
{
	size_t limit = ep->domain->atomic_max;

	if (flags & FI_INJECT && atomic->operands)
		limit = ep->inject_max;
	return atomic->count > limit / size ? -FI_EMSGSIZE : 0;
}

/* @vectors lacks the operands, which are in @msg. */
static ssize_t apply(struct fid_ep *fid, uint64_t family,
		     const struct fi_msg_atomic *msg, struct vectors vectors,
		     uint64_t flags)
{
	struct endpoint *ep = endpoint_of(fid);
	int err = endpoint_refusal(ep, family ? FI_READ : FI_WRITE);
	struct staging *staging = NULL;
	struct tgw_atomic atomic;
	size_t size;
	bool staged;

	if (err)
		return err;
	if (flags & ~TRANSMIT_FLAGS)
		return -FI_EBADFLAGS;
	size = translate(family, msg->datatype, msg->op, &atomic);
	if (!size)
		return -FI_EOPNOTSUPP;
	if (msg->op != FI_ATOMIC_READ)
		vectors.operands =
			(struct vector){ msg->msg_iov, msg->iov_count };
	err = lay_out(family, &vectors, &atomic) ?:
		      check_size(ep, &atomic, size, flags);
	if (err)
		return err;
	if (msg->rma_iov_count != 1 || !msg->rma_iov ||
	    msg->rma_iov->count < atomic.count)
		return -FI_EINVAL;

	staged = needs_staging(ep, &vectors, flags);
	if (staged && !can_stage(ep, &vectors, flags))
		return -FI_EOPNOTSUPP;
	domain_lock(ep->domain);
	if (staged)
		err = fabric_error(staging_start(ep, &vectors, size, &atomic,
						 &staging));
	err = err ?: post(ep, msg, &atomic, staging, flags);
	if (err && staging)
		staging_finish(ep, staging, err);
	domain_unlock(ep->domain);
	return err;
}

static ssize_t base_msg(struct fid_ep *fid, const struct fi_msg_atomic *msg,
			uint64_t flags)
{
	return apply(fid, 0, msg, (struct vectors){}, flags);
}

static ssize_t fetch_msg(struct fid_ep *fid, const struct fi_msg_atomic *msg,
			 struct fi_ioc *results, void **result_desc,
			 size_t result_count, uint64_t flags)
{
	const struct vectors vectors = { .results = { results, result_count } };

	return apply(fid, FI_FETCH_ATOMIC, msg, vectors, flags);
}

static ssize_t compare_msg(struct fid_ep *fid, const struct fi_msg_atomic *msg,
			   const struct fi_ioc *compares, void **compare_desc,
			   size_t compare_count, struct fi_ioc *results,
			   void **result_desc, size_t result_count,
			   uint64_t flags)
{
	const struct vectors vectors = {
		.compares = { compares, compare_count },
		.results = { results, result_count },
	};

	return apply(fid, FI_COMPARE_ATOMIC, msg, vectors, flags);
}

/* A message that lasts as long as the caller's block. */
#define MESSAGE(iov, count, to, offset, key, type, operation, context)        \
	(&(struct fi_msg_atomic){                                             \
		(iov), NULL, (count), (to),                                   \
		&(struct fi_rma_ioc){ (offset), SIZE_MAX, (key) }, 1, (type), \
		(operation), (context), 0 })

static ssize_t base_vector(struct fid_ep *fid, const struct fi_ioc *iov,
			   void **desc, size_t count, fi_addr_t to,
			   uint64_t offset, uint64_t key, enum fi_datatype type,
			   enum fi_op operation, void *context)
{
	return base_msg(fid,
			MESSAGE(iov, count, to, offset, key, type, operation,
				context),
			access_defaults(fid));
}

static ssize_t fetch_vector(struct fid_ep *fid, const struct fi_ioc *iov,
			    void **desc, size_t count, struct fi_ioc *results,
			    void **result_desc, size_t result_count,
			    fi_addr_t to, uint64_t offset, uint64_t key,
			    enum fi_datatype type, enum fi_op operation,
			    void *context)
{
	return fetch_msg(fid,
			 MESSAGE(iov, count, to, offset, key, type, operation,
				 context),
			 results, NULL, result_count, access_defaults(fid));
}

static ssize_t compare_vector(struct fid_ep *fid, const struct fi_ioc *iov,
			      void **desc, size_t count,
			      const struct fi_ioc *compares,
			      void **compare_desc, size_t compare_count,
			      struct fi_ioc *results, void **result_desc,
			      size_t result_count, fi_addr_t to,
			      uint64_t offset, uint64_t key,
			      enum fi_datatype type, enum fi_op operation,
			      void *context)
{
	return compare_msg(fid,
			   MESSAGE(iov, count, to, offset, key, type, operation,
				   context),
			   compares, NULL, compare_count, results, NULL,
			   result_count, access_defaults(fid));
}

static ssize_t base_buffer(struct fid_ep *fid, const void *buffer, size_t count,
			   void *desc, fi_addr_t to, uint64_t offset,
			   uint64_t key, enum fi_datatype type,
			   enum fi_op operation, void *context)
{
	const struct fi_ioc operands = { (void *)buffer, count };

	return base_vector(fid, &operands, NULL, 1, to, offset, key, type,
			   operation, context);
}

static ssize_t fetch_buffer(struct fid_ep *fid, const void *buffer,
			    size_t count, void *desc, void *result,
			    void *result_desc, fi_addr_t to, uint64_t offset,
			    uint64_t key, enum fi_datatype type,
			    enum fi_op operation, void *context)
{
	const struct fi_ioc operands = { (void *)buffer, count };
	struct fi_ioc results = { result, count };

	return fetch_vector(fid, &operands, NULL, 1, &results, NULL, 1, to,
			    offset, key, type, operation, context);
}

static ssize_t compare_buffer(struct fid_ep *fid, const void *buffer,
			      size_t count, void *desc, const void *compare,
			      void *compare_desc, void *result,
			      void *result_desc, fi_addr_t to, uint64_t offset,
			      uint64_t key, enum fi_datatype type,
			      enum fi_op operation, void *context)
{
	const struct fi_ioc operands = { (void *)buffer, count };
	const struct fi_ioc compares = { (void *)compare, count };
	struct fi_ioc results = { result, count };

	return compare_vector(fid, &operands, NULL, 1, &compares, NULL, 1,
			      &results, NULL, 1, to, offset, key, type,
			      operation, context);
}

static ssize_t base_inject(struct fid_ep *fid, const void *buffer, size_t count,
			   fi_addr_t to, uint64_t offset, uint64_t key,
			   enum fi_datatype type, enum fi_op operation)
{
	struct tgw_atomic atomic = { .count = count, .operands = buffer };
	size_t size = translate(0, type, operation, &atomic);
	struct endpoint *ep = endpoint_of(fid);
	int err = inject_refusal(fid, FI_WRITE);

	if (err)
		return err;
	if (!size)
		return -FI_EOPNOTSUPP;
	err = check_size(ep, &atomic, size, FI_INJECT);
	if (err)
		return err;
	domain_lock(ep->domain);
	err = tgw_inject_atomic(ep->native, place_of(ep, to, key, offset),
				&atomic, 0);
	domain_unlock(ep->domain);
	return fabric_error(err);
}

struct fi_ops_atomic atomic_ops = {
	.size = sizeof(atomic_ops),
	.write = base_buffer,
	.writev = base_vector,
	.writemsg = base_msg,
	.inject = base_inject,
	.readwrite = fetch_buffer,
	.readwritev = fetch_vector,
	.readwritemsg = fetch_msg,
	.compwrite = compare_buffer,
	.compwritev = compare_vector,
	.compwritemsg = compare_msg,
	.writevalid = base_valid,
	.readwritevalid = fetch_valid,
	.compwritevalid = compare_valid,
};
