// SPDX-License-Identifier: MIT
/*
 * Event queues. The provider raises no events, so a queue holds only what the
 * program writes to it.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "provider.h"

struct event {
	STAILQ_ENTRY(event) link;
	uint32_t type;
	size_t length;
	char bytes[];
};

struct eq {
	struct fid_eq fid;
	struct fabric *fabric;
	bool waitable;
	int fd; /* readable while there are events */
	pthread_mutex_t lock; /* guards @events and that promise */

	STAILQ_HEAD(, event) events;
};

static void drop_oldest(struct eq *eq)
{
	struct event *event = STAILQ_FIRST(&eq->events);
	eventfd_t count;

	STAILQ_REMOVE_HEAD(&eq->events, link);
	free(event);
	if (STAILQ_EMPTY(&eq->events))
		eventfd_read(eq->fd, &count);
}

static ssize_t eq_read(struct fid_eq *fid, uint32_t *type, void *buffer,
		       size_t size, uint64_t flags)
{
	struct eq *eq = object_of(fid, eq);
	struct event *event;
	ssize_t result;

	pthread_mutex_lock(&eq->lock);
	event = STAILQ_FIRST(&eq->events);
	if (!event) {
		result = -FI_EAGAIN;
	} else if (size < event->length) {
		result = -FI_ETOOSMALL;
	} else {
		*type = event->type;
		memcpy(buffer, event->bytes, event->length);
		result = event->length;
		if (!(flags & FI_PEEK))
			drop_oldest(eq);
	}
	pthread_mutex_unlock(&eq->lock);
	return result;
}

static ssize_t eq_sread(struct fid_eq *fid, uint32_t *type, void *buffer,
			size_t size, int timeout, uint64_t flags)
{
	uint64_t deadline = deadline_after(timeout);
	struct eq *eq = object_of(fid, eq);
	ssize_t result;

	if (!eq->waitable)
		return -FI_EINVAL;
	do
		result = eq_read(fid, type, buffer, size, flags);
	while (result == -FI_EAGAIN && sleep_on(eq->fd, deadline));
	return result;
}

static ssize_t eq_readerr(struct fid_eq *fid, struct fi_eq_err_entry *entry,
			  uint64_t flags)
{
	return -FI_EAGAIN;
}

static ssize_t eq_write(struct fid_eq *fid, uint32_t type, const void *bytes,
			size_t length, uint64_t flags)
{
	struct eq *eq = object_of(fid, eq);
	struct event *event;

	if (length > SIZE_MAX / 2)
		return -FI_EINVAL;
	event = malloc(sizeof(*event) + length);
	if (!event)
		return -FI_ENOMEM;
	event->type = type;
	event->length = length;
	memcpy(event->bytes, bytes, length);

	pthread_mutex_lock(&eq->lock);
	STAILQ_INSERT_TAIL(&eq->events, event, link);
	eventfd_write(eq->fd, 1);
	pthread_mutex_unlock(&eq->lock);
	return length;
}

static const char *eq_strerror(struct fid_eq *fid, int prov_errno,
			       const void *data, char *buffer, size_t size)
{
	return describe_error(prov_errno, buffer, size);
}

int eq_trywait(struct fid *fid)
{
	struct eq *eq = object_of(fid, eq);
	bool empty;

	if (!eq->waitable)
		return -FI_EINVAL;
	pthread_mutex_lock(&eq->lock);
	empty = STAILQ_EMPTY(&eq->events);
	pthread_mutex_unlock(&eq->lock);
	return empty ? 0 : -FI_EAGAIN;
}

static int eq_control(struct fid *fid, int command, void *argument)
{
	struct eq *eq = object_of(fid, eq);

	return wait_control(eq->waitable ? eq->fd : -1, command, argument);
}

static int eq_close(struct fid *fid)
{
	struct eq *eq = object_of(fid, eq);

	while (!STAILQ_EMPTY(&eq->events))
		drop_oldest(eq);
	close(eq->fd);
	pthread_mutex_destroy(&eq->lock);
	release(&eq->fabric->users);
	free(eq);
	return 0;
}

static struct fi_ops eq_fid_ops = FID_OPS(eq_close, UNSUPPORTED, eq_control);

static struct fi_ops_eq eq_ops = {
	.size = sizeof(eq_ops),
	.read = eq_read,
	.readerr = eq_readerr,
	.write = eq_write,
	.sread = eq_sread,
	.strerror = eq_strerror,
};

int eq_open(struct fid_fabric *fabric, struct fi_eq_attr *attr,
	    struct fid_eq **result, void *context)
{
	struct eq *eq;
	int fd;

	if (!wait_object_fits(attr->wait_obj))
		return -FI_ENOSYS;
	fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (fd < 0)
		return -errno;
	eq = calloc(1, sizeof(*eq));
	if (!eq) {
		close(fd);
		return -FI_ENOMEM;
	}
	eq->fid.fid = (struct fid){ FI_CLASS_EQ, context, &eq_fid_ops };
	eq->fid.ops = &eq_ops;
	eq->waitable = attr->wait_obj != FI_WAIT_NONE;
	eq->fd = fd;
	pthread_mutex_init(&eq->lock, NULL);
	STAILQ_INIT(&eq->events);
	eq->fabric = object_of(fabric, fabric);
	hold(&eq->fabric->users);
	*result = &eq->fid;
	return 0;
}
