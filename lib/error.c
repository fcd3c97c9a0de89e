// SPDX-License-Identifier: MIT
#include <string.h>
#include <tagwire.h>

static const struct {
	int number;
	const char *text;
} errors[] = {
	{ ENOENT,
	  "no /dev/tagwire: run 'sudo modprobe tagwire'; a container needs the device too" },
	{ ENODEV,
	  "the tagwire module is not loaded: run 'sudo modprobe tagwire'" },
	{ EPERM,
	  "no access: run 'sudo chmod 666 /dev/tagwire', unless the endpoint is inherited" },
	{ EMFILE,
	  "too many endpoints: raise 'ulimit -n', or the module's endpoints_per_user" },
	{ ENETUNREACH,
	  "no rail to the peer: run 'sudo tagwire rail add INTERFACE' on both hosts first" },
	{ EHOSTUNREACH,
	  "cannot connect to the peer's host: check the network, and 'tagwire rail list' on both" },
	{ EHOSTDOWN, "the peer's host has stopped answering" },
	{ ECONNRESET, "the peer is gone: it closed its endpoint or died" },
	{ ECONNREFUSED,
	  "no endpoint has this address: it is stale, or was changed in transit" },
	{ EKEYREJECTED, "the peer has another job key" },
	{ EACCES,
	  "the memory lacks this right, or the peer is another user's: see TGW_SETUP_ANY_USER" },
	{ EPROTONOSUPPORT,
	  "the peer speaks another wire version: upgrade tagwire on the older host" },
	{ EPROTO, "the peer broke the protocol" },
	{ EBADSLT, "no peer has this number" },
	{ EMSGSIZE, "the message is longer than the receive buffer" },
	{ EFAULT, "the buffer is not mapped with the access that it needs" },
	{ EREMOTEIO, "the peer's memory for this transfer is unusable" },
	{ EBADF, "the descriptor is not open, or is not a dma-buf" },
	{ ENOKEY, "no region has this key" },
	{ EKEYREVOKED, "the region was deregistered during the transfer" },
	{ EEXIST, "another region has this key" },
	{ ERANGE, "the range is outside the region or dma-buf" },
	{ EOVERFLOW, "the offset plus the length wraps around" },
	{ EDOM, "the atomic's address in the region is not aligned" },
	{ EBADRQC, "the peer has no handler with this id" },
	{ ENXIO, "no counter has this number" },
	{ EBUSY, "the counter still counts for a region" },
	{ EIO,
	  "a CUDA call, or an operation that the counter counts, has failed" },
	{ ELIBACC, "cannot load libcuda.so.1: install NVIDIA's driver" },
	{ EXDEV,
	  "the device memory has no usable dma-buf, and cannot be staged here" },
	{ ECANCELED, "the operation was cancelled" },
	{ EALREADY, "too late to cancel: it has matched, or has started" },
	{ EOPNOTSUPP,
	  "this memory cannot be used so, or this operation cannot be cancelled" },
	{ ENOMSG, "no such message is waiting" },
	{ EINPROGRESS, "the operation has not finished" },
	{ ETIMEDOUT, "the deadline has passed" },
	{ EAGAIN, "not now: poll, then try again" },
	{ ENOBUFS,
	  "too many unfinished operations: see the module's operations_per_endpoint" },
	{ EXFULL,
	  "too many posted receives: see the module's receives_per_endpoint" },
	{ ENOSR,
	  "too many triggered operations: see the module's triggers_per_endpoint" },
	{ EDQUOT,
	  "too many connections are still being made for this user: try again" },
	{ ENOSPC,
	  "no room for another peer, region, counter or dma-buf, here or at the peer" },
	{ ESHUTDOWN, "the endpoint has been shut down" },
	{ EUCLEAN, "a corrupt ring index has ended the endpoint" },
};

const char *tgw_strerror(int err)
{
	unsigned int number = err < 0 ? -(unsigned int)err : (unsigned int)err;
	size_t i;

	for (i = 0; i < sizeof(errors) / sizeof(errors[0]); i++)
		if ((unsigned int)errors[i].number == number)
			return errors[i].text;
	return strerror((int)number);
}
