/* SPDX-License-Identifier: MIT */
/* The general way of a send, a read or a write into the library. */
#ifndef FABRIC_TRANSMIT_H
#define FABRIC_TRANSMIT_H

#include "provider.h"

struct transmission {
	/* The flags of its entry: FI_SEND, FI_READ or FI_WRITE, and its kind. */
	uint64_t what;
	/* For an access, @msg.tag is the key. */
	struct fi_msg_tagged msg;
	uint64_t offset; /* in the region */
	size_t room; /* the most bytes that the other side was said to have */
	uint64_t flags;
};

/* These two take the domain's lock. The caller has checked the flags. */
ssize_t transmit(struct fid_ep *fid, const struct transmission *tx);
/* A send or a write of one segment, which is free on return. */
ssize_t transmit_inject(struct fid_ep *fid, const struct transmission *tx);

#endif /* FABRIC_TRANSMIT_H */
