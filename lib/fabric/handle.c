// SPDX-License-Identifier: MIT
/*
 * Default flags, and aliases: further handles of an endpoint, each with default
 * flags of its own.
 */
#include <stdlib.h>

#include "op.h"

static void settle(struct direction *direction, uint64_t flags)
{
	direction->default_cq = success_cq(direction, flags);
	direction->default_flags = native_level(flags);
}

static uint64_t reported_events(const struct endpoint *ep)
{
	return (ep->binding.events & LOCAL_EVENTS) | (ep->rx.cq ? FI_RECV : 0) |
	       (ep->tx.cq ? FI_SEND | FI_READ | FI_WRITE : 0);
}

void endpoint_settle(struct endpoint *ep)
{
	bool plain = !ep->hmem && !ep->domain->dmabufs;
	struct handle *handle = &ep->handle;

	settle(&ep->tx, handle->tx_flags);
	settle(&ep->rx, handle->rx_flags);
	ep->ready = ep->enabled ? reported_events(ep) : 0;
	handle->quick_recv = ep->ready & FI_RECV && plain;
	handle->quick_send = ep->enabled && ep->tx.cq && plain &&
			     !(handle->tx_flags & (FI_INJECT | FI_TRIGGER));
}

/* The defaults of the one direction that @flags names, or NULL. */
static uint64_t *defaults_of(struct handle *handle, uint64_t flags)
{
	switch (flags & (FI_TRANSMIT | FI_RECV)) {
	case FI_TRANSMIT:
		return &handle->tx_flags;
	case FI_RECV:
		return &handle->rx_flags;
	default:
		return NULL;
	}
}

static int get_defaults(struct handle *handle, uint64_t *flags)
{
	const uint64_t *defaults = defaults_of(handle, *flags);

	if (!defaults)
		return -FI_EINVAL;
	*flags = *defaults;
	return 0;
}

static int set_defaults(struct handle *handle, uint64_t flags)
{
	uint64_t allowed = flags & FI_RECV ? RX_OP_FLAGS : TX_OP_FLAGS;
	uint64_t *defaults = defaults_of(handle, flags);

	if (!defaults)
		return -FI_EINVAL;
	if (flags & ~(FI_TRANSMIT | FI_RECV | allowed))
		return -FI_EBADFLAGS;
	*defaults = flags & allowed;
	if (handle == &handle->ep->handle)
		endpoint_settle(handle->ep);
	return 0;
}

static int alias_close(struct fid *fid)
{
	release(&endpoint_of(fid)->aliases);
	free(fid);
	return 0;
}

static struct fi_ops alias_fid_ops =
	FID_OPS(alias_close, UNSUPPORTED, handle_control);

static int alias_open(const struct handle *model, const struct fi_alias *asked)
{
	struct handle *alias = malloc(sizeof(*alias));
	int err;

	if (!alias)
		return -FI_ENOMEM;
	*alias = *model;
	alias->fid.fid.ops = &alias_fid_ops;
	alias->quick_send = false;
	alias->quick_recv = false;
	err = set_defaults(alias, asked->flags);
	if (err) {
		free(alias);
		return err;
	}
	hold(&alias->ep->aliases);
	*asked->fid = &alias->fid.fid;
	return 0;
}

int handle_control(struct fid *fid, int command, void *argument)
{
	struct handle *handle = object_of(fid, handle);
	int err = -FI_ENOSYS;

	domain_lock(handle->ep->domain);
	if (command == FI_GETOPSFLAG)
		err = get_defaults(handle, argument);
	else if (command == FI_SETOPSFLAG)
		err = set_defaults(handle, *(uint64_t *)argument);
	else if (command == FI_ALIAS)
		err = alias_open(handle, argument);
	domain_unlock(handle->ep->domain);
	return err;
}
