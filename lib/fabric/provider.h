/* SPDX-License-Identifier: MIT */
/*
 * The objects of the libfabric provider. Each starts with its libfabric face.
 *
 * One lock guards a domain and all that is opened from it. No thread sleeps or
 * yields with it. Under FI_THREAD_DOMAIN there is none.
 *
 * A call is a measurable cost to a short message, so its path is all inline.
 */
#ifndef FABRIC_PROVIDER_H
#define FABRIC_PROVIDER_H

#include <pthread.h>
#include <rdma/fabric.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_tagged.h>
#include <rdma/providers/fi_log.h>
#include <stdbool.h>
#include <sys/queue.h>
#include <tagwire.h>
#include <unistd.h>

#include "../idler.h"

#define PROVIDER_NAME "tagwire"

#define COMPLETION_LEVELS                                                   \
	(FI_INJECT_COMPLETE | FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE | \
	 FI_MATCH_COMPLETE)
/* What can be an endpoint's default. */
#define TX_OP_FLAGS (FI_COMPLETION | FI_INJECT | FI_TRIGGER | COMPLETION_LEVELS)
#define RX_OP_FLAGS (FI_COMPLETION | FI_MULTI_RECV)

/* What an endpoint posts, and what its peers do to its domain's regions. */
#define LOCAL_EVENTS (FI_SEND | FI_RECV | FI_READ | FI_WRITE)
#define REMOTE_EVENTS (FI_REMOTE_READ | FI_REMOTE_WRITE)
#define EVENT_COUNT 6

/* A peer number that the library refuses. */
#define NO_PEER UINT32_MAX

#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define object_of(face, type) ((struct type *)(face))

/* Fills a slot of any table whose functions return an integer. */
#define UNSUPPORTED ((void *)unsupported)
#define FID_OPS(close_fid, bind_fid, control_fid)                    \
	{                                                            \
		.size = sizeof(struct fi_ops), .close = (close_fid), \
		.bind = (bind_fid), .control = (control_fid),        \
		.ops_open = UNSUPPORTED,                             \
	}

struct fabric {
	struct fid_fabric fid;
	unsigned int users; /* atomic */
};

/*
 * An operation, from its post until the program has read its outcome. It is on
 * its domain's free list, a list of its endpoint's, a queue's backlog, or none.
 */
struct op {
	struct tgw_request request;

	TAILQ_ENTRY(op) link;
	struct op *next_free;
	/* Where success is reported, or NULL. A failure always is. */
	struct cq *cq;
	/* A post sets op_context and flags, and buf with FI_MULTI_RECV. */
	struct fi_cq_err_entry entry;
	fi_addr_t source;

	/* While the entry has FI_TRIGGER: what it waits for, and its real @cq. */
	struct counter *trigger;
	struct cq *trigger_cq;
	/* If the entry has FI_ATOMIC: copies of its vectors, or NULL. */
	struct staging *staging;
};

TAILQ_HEAD(op_list, op);

struct domain {
	struct fid_domain fid;
	struct op *free_ops;
	bool threaded;
	pthread_mutex_t lock;
	struct op_block *blocks;
	struct fabric *fabric;
	unsigned int users; /* atomic */
	enum fi_av_type av_type;
	uint64_t job_key[2];
	size_t atomic_max;
	bool virtual_addresses;
	bool provider_keys;
	bool hmem;
	/* FI_MR_HMEM: a buffer without a descriptor is host memory. */
	bool hmem_described;
	/* It has had a region with FI_MR_DMABUF. */
	bool dmabufs;
	/* The regions that peers can reach, and a tsearch() tree of their keys. */
	void *keys;

	LIST_HEAD(, mr) regions;
	LIST_HEAD(, endpoint) enabled;
};

struct av_slot {
	struct tgw_address address;
	bool used;
};

/* With either type of vector, an fi_addr_t is an index into @slots. */
struct av {
	struct fid_av fid;
	struct domain *domain;
	unsigned int users;
	struct av_slot *slots;
	size_t size;
	size_t first_free; /* no slot below it is */
};

/* What a thread sleeps on while it waits for a queue or a counter. */
struct waker {
	bool armed; /* the next news must make @event_fd readable */
	int event_fd;
	int wait_fd; /* an epoll set of that and the endpoints, or -1 */
};

/* It has no size: its entries wait in the library, or else in @backlog. */
struct cq {
	struct fid_cq fid;
	struct domain *domain;
	struct endpoint *only; /* if exactly one enabled endpoint reports here */
	struct op_list backlog;
	struct idler idler;
	enum fi_cq_format format;
	unsigned int users;
	struct waker waker;
	/* Atomic: calls of fi_cq_signal(), and how many have ended a wait. */
	unsigned int signals;
	unsigned int signals_taken;
};

/* The counter of each event, in an endpoint or a region. */
struct binding {
	uint64_t events; /* those that have one */
	struct counter *counters[EVENT_COUNT];
};

/* The sending or the receiving half of an endpoint. */
struct direction {
	bool selective;
	struct cq *cq;
	/* What its own handle's flags come to, for the calls that take none. */
	struct cq *default_cq;
	unsigned int default_flags;
};

/* What a program posts through: an endpoint's own face, or an alias. */
struct handle {
	struct fid_ep fid;
	/* Whether plain sends and receives may go inline. An alias's may not. */
	bool quick_send;
	bool quick_recv;
	uint64_t tx_flags;
	uint64_t rx_flags;
	struct endpoint *ep;
};

struct endpoint {
	struct handle handle;
	struct tgw_endpoint *native;
	struct domain *domain;
	struct direction tx;
	struct direction rx;
	uint64_t caps;
	/* The LOCAL_EVENTS that it can post, having somewhere to report them. */
	uint64_t ready;
	struct op_list receives; /* unfinished, oldest first */
	struct op_list triggered; /* likewise */
	struct av *av;
	uint32_t *peers; /* by fi_addr_t */
	size_t peer_count;
	fi_addr_t *sources; /* by peer */
	size_t source_count;
	bool has_aliases; /* some peer has had two indices */
	size_t min_multi_recv;
	size_t inject_max;
	bool enabled;
	bool hmem; /* as its domain's */
	int hmem_p2p;

	LIST_HEAD(, attachment) attachments;
	unsigned int aliases; /* atomic */
	pid_t owner;
	struct binding binding;

	LIST_HEAD(, share) shares;

	LIST_ENTRY(endpoint) link;
};

#define for_each_enabled(ep, domain) LIST_FOREACH(ep, &(domain)->enabled, link)

/* provider.c */
extern struct fi_provider provider;
long unsupported(void);
/* A negative errno of the library's, as libfabric has it. */
int fabric_error(int err);
const char *describe_error(int prov_errno, char *buffer, size_t size);

/* info.c */
int get_info(uint32_t version, const char *node, const char *service,
	     uint64_t flags, const struct fi_info *hints,
	     struct fi_info **result);
/* Returns false if the module is not usable. */
bool get_limits(struct tgw_limits *limits);
/* Whether an object can be opened with these attributes. */
bool info_fits(const struct fi_info *info);
/* Adds the capabilities that go without saying. */
uint64_t implied_caps(uint64_t asked);

/* domain.c */
int domain_open(struct fid_fabric *fabric, struct fi_info *info,
		struct fid_domain **result, void *context);
/* Adds to the free list, or returns false. */
bool domain_grow(struct domain *domain);

/* mr.c */
extern struct fi_ops_mr mr_ops;
/* Lets the endpoint's peers reach the domain's regions, and ends that. */
int regions_attach(struct endpoint *ep);
void regions_detach(struct endpoint *ep);

/* rma.c */
extern struct fi_ops_rma rma_ops;

/* atomic.c */
extern struct fi_ops_atomic atomic_ops;
int atomic_query(struct fid_domain *domain, enum fi_datatype type,
		 enum fi_op operation, struct fi_atomic_attr *attr,
		 uint64_t flags);

/* trigger.c */
/* Makes @op, before its post, wait for what its context names. */
int trigger_prepare(struct endpoint *ep, struct op *op);
/* It has finished. */
void trigger_finish(struct endpoint *ep, struct op *op);

/* eq.c */
int eq_open(struct fid_fabric *fabric, struct fi_eq_attr *attr,
	    struct fid_eq **result, void *context);
int eq_trywait(struct fid *fid);

/* av.c */
extern const struct tgw_address own_address;
int av_open(struct fid_domain *domain, struct fi_av_attr *attr,
	    struct fid_av **result, void *context);
/* Makes a peer of every address in the endpoint's vector. */
int av_introduce(struct endpoint *ep);
/* Copies what fits, sets *@size to the whole, and returns whether all did. */
bool copy_address(void *to, size_t *size, const struct tgw_address *address);

/* cq.c */
int cq_open(struct fid_domain *domain, struct fi_cq_attr *attr,
	    struct fid_cq **result, void *context);
/* Call it whenever the domain's list of enabled endpoints has changed. */
void cq_relist(struct cq *cq);

/* complete.c */
void cq_append(struct cq *cq, struct op *op);
/* Moves the library's oldest completion to a backlog; false without memory. */
bool endpoint_file(struct endpoint *ep, const struct tgw_completion *done);
/* Does so with all of them. */
bool endpoint_drain(struct endpoint *ep);
/* And with those of every endpoint that reports to @cq. */
bool cq_collect(struct cq *cq);
/* Returns whether the free list has an operation again. */
bool endpoint_refill(struct endpoint *ep);

/* wait.c */
/* A blocking call first spins for about as long as a wake-up would take. */
#define SPIN_NS 50000
#define CLOSED_WAKER ((struct waker){ .event_fd = -1, .wait_fd = -1 })
bool wait_object_fits(enum fi_wait_obj object);
int wait_control(int fd, int command, void *argument);
uint64_t deadline_after(int milliseconds);
/* Returns false once @deadline has passed or a signal has come. */
bool sleep_on(int fd, uint64_t deadline);
int waker_open(struct waker *waker);
/* These three do nothing to a CLOSED_WAKER. */
void waker_close(struct waker *waker);
int waker_watch(struct waker *waker, struct endpoint *ep);
void waker_unwatch(struct waker *waker, struct endpoint *ep);
void waker_arm(struct waker *waker);
void waker_wake(struct waker *waker);
/* tgw_arm(), without robbing a counter's sleeper of its wake-up. */
int endpoint_arm(struct endpoint *ep);
int cq_trywait(struct cq *cq);
int cq_signal(struct fid_cq *fid);
ssize_t cq_sreadfrom(struct fid_cq *fid, void *buffer, size_t count,
		     fi_addr_t *sources, const void *condition, int timeout);

/* endpoint.c */
int endpoint_open(struct fid_domain *domain, struct fi_info *info,
		  struct fid_ep **result, void *context);

/* handle.c */
/* Call it whenever the endpoint's state or its default flags have changed. */
void endpoint_settle(struct endpoint *ep);
/* The commands that an endpoint and its aliases have in common. */
int handle_control(struct fid *fid, int command, void *argument);

/* send.c */
ssize_t msg_send(struct fid_ep *fid, const void *buffer, size_t length,
		 void *desc, fi_addr_t to, void *context);
ssize_t msg_sendv(struct fid_ep *fid, const struct iovec *iov, void **desc,
		  size_t count, fi_addr_t to, void *context);
ssize_t msg_sendmsg(struct fid_ep *fid, const struct fi_msg *msg,
		    uint64_t flags);
ssize_t msg_senddata(struct fid_ep *fid, const void *buffer, size_t length,
		     void *desc, uint64_t data, fi_addr_t to, void *context);
ssize_t msg_inject(struct fid_ep *fid, const void *buffer, size_t length,
		   fi_addr_t to);
ssize_t msg_injectdata(struct fid_ep *fid, const void *buffer, size_t length,
		       uint64_t data, fi_addr_t to);
ssize_t tagged_send(struct fid_ep *fid, const void *buffer, size_t length,
		    void *desc, fi_addr_t to, uint64_t tag, void *context);
ssize_t tagged_sendv(struct fid_ep *fid, const struct iovec *iov, void **desc,
		     size_t count, fi_addr_t to, uint64_t tag, void *context);
ssize_t tagged_sendmsg(struct fid_ep *fid, const struct fi_msg_tagged *msg,
		       uint64_t flags);
ssize_t tagged_senddata(struct fid_ep *fid, const void *buffer, size_t length,
			void *desc, uint64_t data, fi_addr_t to, uint64_t tag,
			void *context);
ssize_t tagged_inject(struct fid_ep *fid, const void *buffer, size_t length,
		      fi_addr_t to, uint64_t tag);
ssize_t tagged_injectdata(struct fid_ep *fid, const void *buffer, size_t length,
			  uint64_t data, fi_addr_t to, uint64_t tag);

/* recv.c */
ssize_t msg_recv(struct fid_ep *fid, void *buffer, size_t length, void *desc,
		 fi_addr_t from, void *context);
ssize_t msg_recvv(struct fid_ep *fid, const struct iovec *iov, void **desc,
		  size_t count, fi_addr_t from, void *context);
ssize_t msg_recvmsg(struct fid_ep *fid, const struct fi_msg *msg,
		    uint64_t flags);
ssize_t tagged_recv(struct fid_ep *fid, void *buffer, size_t length, void *desc,
		    fi_addr_t from, uint64_t tag, uint64_t ignore,
		    void *context);
ssize_t tagged_recvv(struct fid_ep *fid, const struct iovec *iov, void **desc,
		     size_t count, fi_addr_t from, uint64_t tag,
		     uint64_t ignore, void *context);
ssize_t tagged_recvmsg(struct fid_ep *fid, const struct fi_msg_tagged *msg,
		       uint64_t flags);

static inline void hold(unsigned int *users)
{
	__atomic_fetch_add(users, 1, __ATOMIC_RELAXED);
}

/* Pairs with in_use(), after which the object is freed. */
static inline void release(unsigned int *users)
{
	__atomic_fetch_sub(users, 1, __ATOMIC_RELEASE);
}

static inline bool in_use(const unsigned int *users)
{
	return __atomic_load_n(users, __ATOMIC_ACQUIRE);
}

static __always_inline void domain_lock(struct domain *domain)
{
	if (unlikely(domain->threaded))
		pthread_mutex_lock(&domain->lock);
}

static __always_inline void domain_unlock(struct domain *domain)
{
	if (unlikely(domain->threaded))
		pthread_mutex_unlock(&domain->lock);
}

static inline void wake_if_armed(struct waker *waker)
{
	if (waker->armed)
		waker_wake(waker);
}

/* @fid is an endpoint or an alias. */
static inline struct endpoint *endpoint_of(void *fid)
{
	return object_of(fid, handle)->ep;
}

/* A forked child shares the epoll sets, and lacks the rings and the counters. */
static inline bool is_inherited(const struct endpoint *ep)
{
	return ep->owner != getpid();
}

/* 0 if the endpoint can post what counts as @event. */
static inline int endpoint_refusal(const struct endpoint *ep, uint64_t event)
{
	if (ep->ready & event)
		return 0;
	return ep->enabled ? -FI_ENOCQ : -FI_EOPBADSTATE;
}

static inline bool reports_to(const struct endpoint *ep, const struct cq *cq)
{
	return ep->tx.cq == cq || ep->rx.cq == cq;
}

#endif /* FABRIC_PROVIDER_H */
