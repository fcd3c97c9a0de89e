// SPDX-License-Identifier: MIT
#include <string.h>
#include <sys/mman.h>

#include "area.h"

struct area open_area(struct port *port, size_t size, uint64_t access,
		      uint64_t key)
{
	struct area area = { .bytes = map_fresh(size), .size = size };

	memset(area.bytes, BLANK, size);
	require_equal(0, fi_mr_reg(port->domain, area.bytes, size, access, 0,
				   key, 0, &area.mr, NULL));
	return area;
}

void close_area(struct area *area)
{
	require_equal(0, fi_close(&area->mr->fid));
	require(!munmap(area->bytes, area->size));
}

struct area join_with_area(struct side *self, struct port *port,
			   const struct setup *setup, size_t size)
{
	struct area area;

	join_cold(self, port, setup);
	area = open_area(port, size, REMOTE_ACCESS, AREA_KEY);
	barrier(self);
	return area;
}

void leave_with_area(struct side *self, struct port *port, struct area *area)
{
	barrier(self);
	close_area(area);
	close_port(port);
}

void verify_area(struct area *area, size_t offset, uint64_t tag, size_t length)
{
	verify(area->bytes + offset, length, tag);
	memset(area->bytes + offset, BLANK, length);
	verify_blank(area->bytes, area->size);
}

static int transfer_bytes(struct port *port, bool write,
			  struct fi_rma_iov place, void *buffer, uint64_t flags,
			  void *context)
{
	const struct fi_msg_rma msg = {
		.msg_iov = &(struct iovec){ buffer, place.len },
		.iov_count = 1,
		.addr = port->peer,
		.rma_iov = &place,
		.rma_iov_count = 1,
		.context = context,
		.data = ~place.addr,
	};

	return write ? fi_writemsg(port->ep, &msg, flags) :
		       fi_readmsg(port->ep, &msg, flags);
}

int port_write(struct port *port, uint64_t key, uint64_t offset,
	       const void *bytes, size_t length, uint64_t flags, void *context)
{
	return transfer_bytes(port, true,
			      (struct fi_rma_iov){ offset, length, key },
			      (void *)bytes, flags, context);
}

int port_read(struct port *port, uint64_t key, uint64_t offset, void *buffer,
	      size_t length, uint64_t flags, void *context)
{
	return transfer_bytes(port, false,
			      (struct fi_rma_iov){ offset, length, key },
			      buffer, flags, context);
}

int port_add(struct port *port, uint64_t key, uint64_t offset,
	     const uint64_t *operand, uint64_t *old, uint64_t flags,
	     void *context)
{
	const struct fi_msg_atomic msg = {
		.msg_iov = &(struct fi_ioc){ (void *)operand, 1 },
		.iov_count = 1,
		.addr = port->peer,
		.rma_iov = &(struct fi_rma_ioc){ offset, 1, key },
		.rma_iov_count = 1,
		.datatype = FI_UINT64,
		.op = FI_SUM,
		.context = context,
	};
	struct fi_ioc result = { old, 1 };

	return old ? fi_fetch_atomicmsg(port->ep, &msg, &result, NULL, 1,
					flags) :
		     fi_atomicmsg(port->ep, &msg, flags);
}

int port_poke(struct port *port, uint64_t key, uint64_t offset)
{
	struct fi_cq_tagged_entry entry;
	uint8_t bytes[SHORT_LENGTH];
	ssize_t got;

	fill(bytes, sizeof(bytes), key);
	require_equal(0, port_write(port, key, offset, bytes, sizeof(bytes),
				    FI_COMPLETION, bytes));
	eventually((got = fi_cq_read(port->tx, &entry, 1)) != -FI_EAGAIN);
	if (got != 1)
		return next_error(port->tx).err;
	require(entry.op_context == bytes);
	return 0;
}

void port_finished(struct port *port, void *context, uint64_t flags)
{
	struct fi_cq_tagged_entry entry = next_entry(port->tx, NULL);

	require(entry.op_context == context);
	require_equal(flags, entry.flags);
}

void port_refused(struct port *port, void *context, uint64_t flags, int err)
{
	struct fi_cq_err_entry error = next_error(port->tx);

	require_equal(err, error.err);
	require(error.op_context == context);
	require_equal(flags, error.flags);
}

void require_tally(struct fid_cntr *counter, uint64_t value, uint64_t errors)
{
	eventually(fi_cntr_read(counter) >= value &&
		   fi_cntr_readerr(counter) >= errors);
	require_equal(value, fi_cntr_read(counter));
	require_equal(errors, fi_cntr_readerr(counter));
}

struct fi_triggered_context when_at(struct fid_cntr *counter, size_t threshold)
{
	return (struct fi_triggered_context){
		.event_type = FI_TRIGGER_THRESHOLD,
		.trigger.threshold = { counter, threshold },
	};
}
