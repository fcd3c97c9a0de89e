// SPDX-License-Identifier: MIT
/*
 * Address vectors. Peer numbers belong to an endpoint, so each one that uses a
 * vector keeps its own tables to and from the vector's indices.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "op.h"

/* Bytes that make a table's entries NO_PEER or FI_ADDR_NOTAVAIL. */
#define ABSENT 0xff

/*
 * The source in a struct fi_info. An endpoint has no name before it is opened,
 * so to each one this stands for itself.
 */
const struct tgw_address own_address = { "this endpoint" };

/* Returns @table, grown to hold @index if need be, or NULL. */
static void *extend(void *table, size_t *count, size_t index, size_t size,
		    int filler)
{
	size_t wanted = 2 * (index + 4);

	if (index < *count)
		return table;
	table = reallocarray(table, wanted, size);
	if (!table)
		return NULL;
	memset((char *)table + *count * size, filler, (wanted - *count) * size);
	*count = wanted;
	return table;
}

/* A sender that was heard from before has its number already, and keeps it. */
static int add_peer(struct endpoint *ep, fi_addr_t index)
{
	struct tgw_address address = ep->av->slots[index].address;
	fi_addr_t *sources;
	uint32_t peer, *peers;
	int err = 0;

	if (!memcmp(&address, &own_address, sizeof(address)))
		err = tgw_address(ep->native, &address);
	if (!err)
		err = tgw_peer_add(ep->native, &address, &peer);
	if (err) {
		FI_WARN(&provider, FI_LOG_AV, "cannot add an address: %s\n",
			tgw_strerror(err));
		return fabric_error(err);
	}
	peers = extend(ep->peers, &ep->peer_count, index, sizeof(*peers),
		       ABSENT);
	if (!peers)
		return -FI_ENOMEM;
	ep->peers = peers;
	sources = extend(ep->sources, &ep->source_count, peer, sizeof(*sources),
			 ABSENT);
	if (!sources)
		return -FI_ENOMEM;
	ep->sources = sources;

	peers[index] = peer;
	ep->has_aliases |= sources[peer] != FI_ADDR_NOTAVAIL;
	sources[peer] = index;
	return 0;
}

static void remove_peer(struct endpoint *ep, fi_addr_t index)
{
	uint32_t peer = peer_of(ep, index);

	if (peer == NO_PEER)
		return;
	ep->peers[index] = NO_PEER;
	if (ep->sources[peer] != index)
		return;
	ep->sources[peer] = FI_ADDR_NOTAVAIL;
	/* Its address may have been inserted more than once. */
	for (index = 0; ep->has_aliases && index < ep->peer_count; index++)
		if (ep->peers[index] == peer)
			ep->sources[peer] = index;
}

/* With no endpoint to check it, a bad address got in. Posts to it will fail. */
int av_introduce(struct endpoint *ep)
{
	size_t index;
	int err;

	for (index = 0; index < ep->av->size; index++) {
		err = ep->av->slots[index].used ? add_peer(ep, index) : 0;
		if (err == -FI_ENOMEM || err == -FI_ENOSPC)
			return err;
	}
	return 0;
}

static bool is_used(const struct av *av, fi_addr_t index)
{
	return index < av->size && av->slots[index].used;
}

static void vacate(struct av *av, fi_addr_t index)
{
	struct endpoint *ep;

	for_each_enabled(ep, av->domain)
		if (ep->av == av)
			remove_peer(ep, index);
	av->slots[index].used = false;
	if (index < av->first_free)
		av->first_free = index;
}

static int insert_one(struct av *av, const struct tgw_address *address,
		      fi_addr_t *result)
{
	struct av_slot *slots;
	struct endpoint *ep;
	size_t index;
	int err;

	*result = FI_ADDR_NOTAVAIL;
	while (is_used(av, av->first_free))
		av->first_free++;
	index = av->first_free;
	slots = extend(av->slots, &av->size, index, sizeof(*slots), 0);
	if (!slots)
		return -FI_ENOMEM;
	av->slots = slots;
	slots[index] = (struct av_slot){ *address, true };

	for_each_enabled(ep, av->domain) {
		err = ep->av == av ? add_peer(ep, index) : 0;
		if (err) {
			vacate(av, index);
			return err;
		}
	}
	*result = index;
	return 0;
}

static int av_insert(struct fid_av *fid, const void *bytes, size_t count,
		     fi_addr_t *results, uint64_t flags, void *context)
{
	int *errors = flags & FI_SYNC_ERR ? context : NULL;
	const struct tgw_address *addresses = bytes;
	struct av *av = object_of(fid, av);
	int err, inserted = 0;
	fi_addr_t index;
	size_t i;

	if (flags & ~(FI_MORE | FI_SYNC_ERR))
		return -FI_EBADFLAGS;
	if (count && !addresses)
		return -FI_EINVAL;
	domain_lock(av->domain);
	for (i = 0; i < count; i++) {
		err = insert_one(av, &addresses[i], &index);
		inserted += !err;
		if (results)
			results[i] = index;
		if (errors)
			errors[i] = -err;
	}
	domain_unlock(av->domain);
	return inserted;
}

static int av_insertsvc(struct fid_av *fid, const char *node,
			const char *service, fi_addr_t *result, uint64_t flags,
			void *context)
{
	struct tgw_address address;

	if (!node || tgw_address_parse(node, &address))
		return -FI_EINVAL;
	return av_insert(fid, &address, 1, result, flags, context);
}

static int av_remove(struct fid_av *fid, fi_addr_t *indices, size_t count,
		     uint64_t flags)
{
	struct av *av = object_of(fid, av);
	int err = 0;
	size_t i;

	if (flags)
		return -FI_EBADFLAGS;
	domain_lock(av->domain);
	for (i = 0; i < count; i++) {
		if (is_used(av, indices[i]))
			vacate(av, indices[i]);
		else
			err = -FI_EINVAL;
	}
	domain_unlock(av->domain);
	return err;
}

static int av_lookup(struct fid_av *fid, fi_addr_t index, void *address,
		     size_t *size)
{
	struct av *av = object_of(fid, av);
	bool found;

	domain_lock(av->domain);
	found = is_used(av, index);
	if (found)
		copy_address(address, size, &av->slots[index].address);
	domain_unlock(av->domain);
	return found ? 0 : -FI_EINVAL;
}

static const char *av_straddr(struct fid_av *fid, const void *address,
			      char *buffer, size_t *size)
{
	char text[TGW_ADDRESS_TEXT_SIZE];

	tgw_address_format(address, text);
	snprintf(buffer, *size, "%s", text);
	*size = sizeof(text);
	return buffer;
}

bool copy_address(void *to, size_t *size, const struct tgw_address *address)
{
	bool fits = *size >= sizeof(*address);

	if (*size)
		memcpy(to, address, fits ? sizeof(*address) : *size);
	*size = sizeof(*address);
	return fits;
}

static int av_close(struct fid *fid)
{
	struct av *av = object_of(fid, av);

	if (in_use(&av->users))
		return -FI_EBUSY;
	release(&av->domain->users);
	free(av->slots);
	free(av);
	return 0;
}

static struct fi_ops av_fid_ops = FID_OPS(av_close, UNSUPPORTED, UNSUPPORTED);

static struct fi_ops_av av_ops = {
	.size = sizeof(av_ops),
	.insert = av_insert,
	.insertsvc = av_insertsvc,
	.insertsym = UNSUPPORTED,
	.remove = av_remove,
	.lookup = av_lookup,
	.straddr = av_straddr,
	.av_set = UNSUPPORTED,
};

int av_open(struct fid_domain *domain, struct fi_av_attr *attr,
	    struct fid_av **result, void *context)
{
	struct av *av;

	if (attr->type > FI_AV_TABLE)
		return -FI_EINVAL;
	if (attr->name || attr->rx_ctx_bits || attr->flags & ~FI_SYMMETRIC)
		return -FI_ENOSYS;
	av = calloc(1, sizeof(*av));
	if (!av)
		return -FI_ENOMEM;
	av->fid.fid = (struct fid){ FI_CLASS_AV, context, &av_fid_ops };
	av->fid.ops = &av_ops;
	av->domain = object_of(domain, domain);
	hold(&av->domain->users);
	if (attr->type == FI_AV_UNSPEC)
		attr->type = av->domain->av_type;
	*result = &av->fid;
	return 0;
}
