// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "hmem.h"

struct attachment {
	struct endpoint *ep;
	char *memory;

	LIST_ENTRY(attachment) in_dmabuf;
	LIST_ENTRY(attachment) in_endpoint;
};

struct dmabuf {
	/* With a descriptor of our own, for the endpoints that are yet to come. */
	struct fi_mr_dmabuf range;
	unsigned int flags;

	LIST_HEAD(, attachment) attachments;
};

static struct attachment *find(struct dmabuf *dmabuf, const struct endpoint *ep)
{
	struct attachment *attachment;

	LIST_FOREACH(attachment, &dmabuf->attachments, in_dmabuf)
		if (attachment->ep == ep)
			break;
	return attachment;
}

static int attach(struct dmabuf *dmabuf, struct endpoint *ep, char **memory)
{
	struct attachment *attachment = find(dmabuf, ep);
	void *attached;
	int err;

	if (attachment) {
		*memory = attachment->memory;
		return 0;
	}
	attachment = calloc(1, sizeof(*attachment));
	if (!attachment)
		return -ENOMEM;
	err = tgw_dmabuf_attach(ep->native, dmabuf->range.fd,
				dmabuf->range.offset, dmabuf->range.len,
				dmabuf->flags, &attached);
	if (err) {
		free(attachment);
		return err;
	}
	attachment->ep = ep;
	attachment->memory = attached;
	LIST_INSERT_HEAD(&dmabuf->attachments, attachment, in_dmabuf);
	LIST_INSERT_HEAD(&ep->attachments, attachment, in_endpoint);
	*memory = attached;
	return 0;
}

static void forget(struct attachment *attachment)
{
	LIST_REMOVE(attachment, in_dmabuf);
	LIST_REMOVE(attachment, in_endpoint);
	free(attachment);
}

void dmabufs_forget(struct endpoint *ep)
{
	struct attachment *attachment, *next;

	for (attachment = LIST_FIRST(&ep->attachments); attachment;
	     attachment = next) {
		next = LIST_NEXT(attachment, in_endpoint);
		forget(attachment);
	}
}

void dmabuf_close(struct dmabuf *dmabuf)
{
	struct attachment *attachment, *next;

	if (!dmabuf)
		return;
	for (attachment = LIST_FIRST(&dmabuf->attachments); attachment;
	     attachment = next) {
		next = LIST_NEXT(attachment, in_dmabuf);
		if (!is_inherited(attachment->ep))
			tgw_dmabuf_detach(attachment->ep->native,
					  attachment->memory);
		forget(attachment);
	}
	close(dmabuf->range.fd);
	free(dmabuf);
}

/* The inline paths ignore descriptors, so from now on nothing takes them. */
static void heed_descriptors(struct domain *domain)
{
	struct endpoint *ep;

	if (domain->dmabufs)
		return;
	domain->dmabufs = true;
	for_each_enabled(ep, domain)
		endpoint_settle(ep);
}

int dmabuf_open(struct domain *domain, const struct fi_mr_dmabuf *given,
		struct dmabuf **result)
{
	int fd = fcntl(given->fd, F_DUPFD_CLOEXEC, 0), err = 0;
	struct dmabuf *dmabuf;
	struct endpoint *ep;
	char *memory;

	if (fd < 0)
		return -errno;
	dmabuf = calloc(1, sizeof(*dmabuf));
	if (!dmabuf) {
		close(fd);
		return -ENOMEM;
	}
	dmabuf->range = *given;
	dmabuf->range.fd = fd;
	if ((fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
		dmabuf->flags = TGW_DMABUF_READ_ONLY;
	for_each_enabled(ep, domain)
		err = err ?: attach(dmabuf, ep, &memory);
	if (err) {
		dmabuf_close(dmabuf);
		return err;
	}
	heed_descriptors(domain);
	*result = dmabuf;
	return 0;
}

int dmabuf_translate(struct dmabuf *dmabuf, struct endpoint *ep,
		     struct iovec *iov)
{
	const struct fi_mr_dmabuf *range = &dmabuf->range;
	/* An address before the range wraps around. */
	uint64_t start = (uintptr_t)iov->iov_base -
			 (uintptr_t)range->base_addr - range->offset;
	char *memory;
	int err;

	if (start > range->len || iov->iov_len > range->len - start)
		return -EFAULT;
	err = attach(dmabuf, ep, &memory);
	if (!err)
		iov->iov_base = memory + start;
	return err;
}

bool dmabuf_is_among(void **desc, size_t count)
{
	while (desc && count--)
		if (dmabuf_of(desc[count]))
			return true;
	return false;
}

int dmabuf_resolve(struct endpoint *ep, struct local *local, void **desc,
		   uint64_t flags)
{
	struct dmabuf *dmabuf;
	size_t i;
	int err = 0;

	if (flags & FI_INJECT || local->count > SEGMENTS_ROOM)
		return -EINVAL;
	for (i = 0; i < local->count && !err; i++) {
		local->segments[i] = local->iov[i];
		dmabuf = dmabuf_of(desc[i]);
		if (dmabuf && local->iov[i].iov_len)
			err = dmabuf_translate(dmabuf, ep, &local->segments[i]);
	}
	local->iov = local->segments;
	return err;
}
