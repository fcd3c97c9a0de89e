// SPDX-License-Identifier: MIT
/*
 * Attaching dma-bufs. Elsewhere the library only leaves their addresses alone.
 */
#include "private.h"

int tgw_dmabuf_attach(struct tgw_endpoint *ep, int fd, uint64_t offset,
		      size_t length, unsigned int flags, void **memory)
{
	struct tgw_dmabuf_call call = {
		.size = sizeof(call),
		.flags = flags,
		.fd = fd,
		.offset = offset,
		.length = length,
	};
	int err;

	if (!memory)
		return -EINVAL;
	if (sizeof(*memory) < sizeof(call.addr))
		return -EOPNOTSUPP;
	do
		err = tgw_call(endpoint_of(ep), TGW_IOC_DMABUF_ATTACH, &call);
	while (err == -EINTR);
	if (!err)
		*memory = pointer_of(call.addr);
	return err;
}

int tgw_dmabuf_detach(struct tgw_endpoint *ep, void *memory)
{
	struct tgw_dmabuf_call call = {
		.size = sizeof(call),
		.addr = (uintptr_t)memory,
	};

	return tgw_call(endpoint_of(ep), TGW_IOC_DMABUF_DETACH, &call);
}
