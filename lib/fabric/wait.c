// SPDX-License-Identifier: MIT
/*
 * Sleeping on a queue. An endpoint's descriptor tells of what the module
 * completes. The queue's eventfd tells of the rest: sends through a lane, peeks,
 * and entries that a reader of the endpoint's other queue has come across.
 */
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "counter.h"

#define NS_PER_MS 1000000ULL
#define NS_PER_S 1000000000ULL

bool wait_object_fits(enum fi_wait_obj object)
{
	return object == FI_WAIT_NONE || object == FI_WAIT_UNSPEC ||
	       object == FI_WAIT_FD || object == FI_WAIT_YIELD;
}

int wait_control(int fd, int command, void *argument)
{
	switch (command) {
	case FI_GETWAIT:
		if (fd < 0)
			return -FI_ENODATA;
		*(int *)argument = fd;
		return 0;
	case FI_GETWAITOBJ:
		*(enum fi_wait_obj *)argument = fd < 0 ? FI_WAIT_NONE :
							 FI_WAIT_FD;
		return 0;
	default:
		return -FI_ENOSYS;
	}
}

uint64_t deadline_after(int milliseconds)
{
	return milliseconds < 0 ? TGW_FOREVER :
				  tgw_deadline(milliseconds * NS_PER_MS);
}

bool sleep_on(int fd, uint64_t deadline)
{
	struct pollfd watched = { .fd = fd, .events = POLLIN };
	uint64_t now = tgw_deadline(0);
	struct timespec left = { (deadline - now) / NS_PER_S,
				 (deadline - now) % NS_PER_S };

	return now < deadline &&
	       ppoll(&watched, 1, deadline == TGW_FOREVER ? NULL : &left,
		     NULL) > 0;
}

static int watch(struct waker *waker, int fd)
{
	struct epoll_event event = { .events = EPOLLIN };

	return epoll_ctl(waker->wait_fd, EPOLL_CTL_ADD, fd, &event) ? -errno :
								      0;
}

int waker_open(struct waker *waker)
{
	int err;

	waker->wait_fd = epoll_create1(EPOLL_CLOEXEC);
	if (waker->wait_fd < 0)
		return -errno;
	waker->event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	err = waker->event_fd < 0 ? -errno : watch(waker, waker->event_fd);
	if (err)
		waker_close(waker);
	return err;
}

void waker_close(struct waker *waker)
{
	if (waker->event_fd >= 0)
		close(waker->event_fd);
	if (waker->wait_fd >= 0)
		close(waker->wait_fd);
	*waker = CLOSED_WAKER;
}

int waker_watch(struct waker *waker, struct endpoint *ep)
{
	return waker->wait_fd < 0 ? 0 : watch(waker, tgw_fd(ep->native));
}

void waker_unwatch(struct waker *waker, struct endpoint *ep)
{
	if (waker->wait_fd >= 0)
		epoll_ctl(waker->wait_fd, EPOLL_CTL_DEL, tgw_fd(ep->native),
			  NULL);
}

void waker_arm(struct waker *waker)
{
	eventfd_t count;

	eventfd_read(waker->event_fd, &count);
	waker->armed = true;
}

void waker_wake(struct waker *waker)
{
	waker->armed = false;
	eventfd_write(waker->event_fd, 1);
}

int endpoint_arm(struct endpoint *ep)
{
	int err = tgw_arm(ep->native);

	counters_notify(ep);
	return err;
}

/* Returns 0 once the endpoint is armed with nothing for @cq to read. */
static int arm_endpoint(struct cq *cq, struct endpoint *ep)
{
	int err;

	while ((err = endpoint_arm(ep)) == -EAGAIN) {
		if (!endpoint_drain(ep))
			return -FI_ENOMEM;
		if (!TAILQ_EMPTY(&cq->backlog))
			return -FI_EAGAIN;
	}
	return err;
}

static int arm(struct cq *cq)
{
	struct endpoint *ep;
	int err;

	if (!TAILQ_EMPTY(&cq->backlog))
		return -FI_EAGAIN;
	for_each_enabled(ep, cq->domain) {
		err = reports_to(ep, cq) ? arm_endpoint(cq, ep) : 0;
		if (err)
			return err;
	}
	waker_arm(&cq->waker);
	return 0;
}

static int try_arm(struct cq *cq)
{
	int err;

	if (cq->waker.wait_fd < 0)
		return -FI_EINVAL;
	domain_lock(cq->domain);
	err = arm(cq);
	domain_unlock(cq->domain);
	return err;
}

/* Takes no lock: under FI_THREAD_DOMAIN too, it comes from another thread. */
int cq_signal(struct fid_cq *fid)
{
	struct cq *cq = object_of(fid, cq);

	if (cq->waker.wait_fd < 0)
		return -FI_EINVAL;
	/* A reader empties the eventfd and then looks, so it sees one of them. */
	__atomic_fetch_add(&cq->signals, 1, __ATOMIC_SEQ_CST);
	return eventfd_write(cq->waker.event_fd, 1) ? -errno : 0;
}

static unsigned int signals_taken(const struct cq *cq)
{
	return __atomic_load_n(&cq->signals_taken, __ATOMIC_SEQ_CST);
}

/* Follows an arming. Returns whether there has been a signal since @taken. */
static bool take_signal(struct cq *cq, unsigned int taken)
{
	unsigned int signals = __atomic_load_n(&cq->signals, __ATOMIC_SEQ_CST);

	if (signals == taken)
		return false;
	__atomic_store_n(&cq->signals_taken, signals, __ATOMIC_SEQ_CST);
	/* The arming may have emptied it under another sleeper. */
	eventfd_write(cq->waker.event_fd, 1);
	return true;
}

int cq_trywait(struct cq *cq)
{
	int err = try_arm(cq);

	return !err && take_signal(cq, signals_taken(cq)) ? -FI_EAGAIN : err;
}

/* The condition is a hint, and returning early is allowed. */
ssize_t cq_sreadfrom(struct fid_cq *fid, void *buffer, size_t count,
		     fi_addr_t *sources, const void *condition, int timeout)
{
	uint64_t deadline = deadline_after(timeout);
	uint64_t spin_end = timeout ? tgw_deadline(SPIN_NS) : 0;
	struct cq *cq = object_of(fid, cq);
	unsigned int taken = signals_taken(cq);
	ssize_t result;

	if (cq->waker.wait_fd < 0)
		return -FI_EINVAL;
	for (;;) {
		result = fi_cq_readfrom(fid, buffer, count, sources);
		if (result != -FI_EAGAIN)
			return result;
		if (tgw_deadline(0) < spin_end)
			continue;
		result = try_arm(cq);
		if (result == -FI_EAGAIN)
			continue;
		if (result)
			return result;
		if (take_signal(cq, taken) ||
		    !sleep_on(cq->waker.wait_fd, deadline))
			return -FI_EAGAIN;
	}
}
