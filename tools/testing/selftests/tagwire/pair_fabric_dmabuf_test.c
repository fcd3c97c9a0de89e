// SPDX-License-Identifier: MIT
/* FI_MR_DMABUF: the leader's buffers, and the follower's buffers and region. */
#include "../../../../lib/fabric/dmabuf_abi.h"
#include "fabric/area.h"
#include "fabric/sides.h"
#include "support/dmabuf.h"

#define SPAN (LONG_LENGTH + PAGE)
/* Nothing is mapped there. */
#define BASE ((uint8_t *)0x100000000000)
#define FIRST (BASE + STORE_MARGIN)

static int register_range(struct port *port, int fd, size_t length,
			  struct fid_mr **mr)
{
	const struct fi_mr_dmabuf range = { fd, STORE_MARGIN, length, BASE };
	const struct fi_mr_attr attr = {
		.mr_iov = (const void *)&range,
		.iov_count = 1,
		.access = REMOTE_ACCESS,
		.requested_key = AREA_KEY,
	};

	return fi_mr_regattr(port->domain, &attr, FI_MR_DMABUF, mr);
}

static void refuse_misuse(struct port *port, struct store *store, void *desc)
{
	const struct fi_msg_tagged msg = {
		&(struct iovec){ FIRST, 8 }, &desc, 1, port->peer, 1, 0, NULL, 0
	};
	struct fid_mr *mr;

	require_equal(-FI_EBADF,
		      register_range(port, store->control, SPAN, &mr));
	require_equal(-FI_EBADF, register_range(port, -1, SPAN, &mr));
	require_equal(-FI_EFAULT, fi_tsend(port->ep, FIRST - 1, 8, desc,
					   port->peer, 1, NULL));
	require_equal(-FI_EFAULT, fi_trecv(port->ep, FIRST + 1, SPAN, desc,
					   port->peer, 1, 0, NULL));
	require_equal(-FI_EINVAL, fi_tsendmsg(port->ep, &msg, FI_INJECT));
}

static void initiate(struct side *self, struct port *port, struct store *store,
		     void *desc, size_t length)
{
	const struct iovec halves[] = { { FIRST + 3, 9 },
					{ FIRST + 12, length - 9 } };
	uint64_t key = hear(self), there = (uintptr_t)FIRST + 7;

	fill_store(store, 3, length, 1);
	require_equal(0, fi_tsendv(port->ep, halves, (void *[]){ desc, desc },
				   2, port->peer, 1, store));
	require(next_entry(port->tx, NULL).op_context == store);
	barrier(self);
	require_equal(0, fi_write(port->ep, FIRST + 3, length, desc, port->peer,
				  there, key, store));
	port_finished(port, store, RMA_WRITE);
	fill_store(store, 0, 0, 0);
	require_equal(0, fi_read(port->ep, FIRST + 1, length, desc, port->peer,
				 there, key, store));
	port_finished(port, store, RMA_READ);
	verify_store(store, 1, length, 1);
	barrier(self);
}

static void serve(struct side *self, struct port *port, struct store *store,
		  struct fid_mr *mr, size_t length)
{
	fill_store(store, 0, 0, 0);
	require_equal(0, fi_trecv(port->ep, FIRST + 5, SPAN - 5, fi_mr_desc(mr),
				  port->peer, 1, 0, store));
	tell(self, fi_mr_key(mr));
	require_equal(length, next_entry(port->rx, NULL).len);
	verify_store(store, 5, length, 1);
	fill_store(store, 0, 0, 0);
	barrier(self);
	barrier(self);
	eventually(state_of(store).begun == state_of(store).ended);
	verify_store(store, 7, length, 1);
}

FABRIC_TEST(messages_and_accesses)
{
	const struct setup setup = { .mr_mode = FI_MR_BASIC };
	struct store store = export_store(SPAN, 0);
	struct fid_mr *mr;
	struct port port;

	join(self, &port, &setup);
	require_equal(-ERANGE, register_range(&port, store.fd, 2 * SPAN, &mr));
	require_equal(0, register_range(&port, store.fd, SPAN, &mr));
	drop_store(self, &store);
	refuse_misuse(&port, &store, fi_mr_desc(mr));
	for_each_path(path) {
		if (self->leader)
			initiate(self, &port, &store, fi_mr_desc(mr),
				 path_lengths[path]);
		else
			serve(self, &port, &store, mr, path_lengths[path]);
	}
	/* Host memory goes on working beside it. */
	if (self->leader)
		port_put(&port, 2, SHORT_LENGTH);
	else
		port_take(&port, 2, SHORT_LENGTH);
	require_equal(0, fi_close(&mr->fid));
	close_store(self, &store);
	leave(self, &port);
}

TEST(a_region_comes_before_an_endpoint_and_outlasts_it)
{
	struct store store = export_store(SPAN, 0);
	uint8_t bytes[SHORT_LENGTH];
	struct port port, twin;
	struct fid_mr *mr;

	open_parts(&port, NULL);
	require_equal(0, register_range(&port, store.fd, SPAN, &mr));
	drop_store(NULL, &store);
	open_twin(&twin, &port);
	require_equal(0, enable_port(&port, NULL));
	require_equal(0, enable_port(&twin, NULL));
	port.peer = insert(&port, name_of(twin.ep));
	fill_store(&store, 9, sizeof(bytes), 1);
	require_equal(0, port_read(&port, AREA_KEY, 9, bytes, sizeof(bytes),
				   FI_COMPLETION, bytes));
	port_finished(&port, bytes, RMA_READ);
	verify(bytes, sizeof(bytes), 1);
	require_equal(0, fi_close(&twin.ep->fid));
	require_equal(0, fi_close(&mr->fid));
	close_store(NULL, &store);
	close_port(&port);
}
