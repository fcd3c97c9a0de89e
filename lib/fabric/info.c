// SPDX-License-Identifier: MIT
/*
 * fi_getinfo(): what the provider offers, and whether that meets the hints.
 */
#include <stdlib.h>
#include <string.h>

#include "hmem.h"

/* Older programs have a shorter error entry, and other registration modes. */
#define OLDEST_API FI_VERSION(1, 5)

#define MESSAGES (FI_MSG | FI_TAGGED)
#define MESSAGE_EVENTS (FI_SEND | FI_RECV)
#define ACCESSES (FI_RMA | FI_ATOMIC)
#define ACCESS_EVENTS (FI_READ | FI_WRITE | REMOTE_EVENTS)
#define DOMAIN_CAPS (FI_LOCAL_COMM | FI_REMOTE_COMM)
#define TX_CAPS                                                          \
	(MESSAGES | ACCESSES | FI_SEND | FI_READ | FI_WRITE | FI_FENCE | \
	 FI_TRIGGER)
#define RX_CAPS                                                             \
	(MESSAGES | ACCESSES | FI_RECV | REMOTE_EVENTS | FI_DIRECTED_RECV | \
	 FI_SOURCE | FI_MULTI_RECV | FI_RMA_EVENT)
#define ALL_CAPS (TX_CAPS | RX_CAPS | DOMAIN_CAPS)
/* The one is not a capability, and the other has a price. */
#define HINTED_CAPS (ALL_CAPS | FI_REMOTE_CQ_DATA | FI_HMEM)

/* Messages among themselves, and likewise accesses of up to buffered_max. */
#define ORDERS                                                       \
	(FI_ORDER_SAS | FI_ORDER_RAR | FI_ORDER_RAW | FI_ORDER_WAR | \
	 FI_ORDER_WAW | FI_ORDER_RMA_RAR | FI_ORDER_RMA_RAW |        \
	 FI_ORDER_RMA_WAR | FI_ORDER_RMA_WAW | FI_ORDER_ATOMIC_RAR | \
	 FI_ORDER_ATOMIC_RAW | FI_ORDER_ATOMIC_WAR | FI_ORDER_ATOMIC_WAW)

/* Nothing enforces these, so they are only what a program sizes itself by. */
#define USUAL_QUEUE_SIZE 1024
#define USUAL_OBJECT_COUNT 256
#define USUAL_MR_COUNT 65536

#define MESSAGE_MAX (SIZE_MAX / 2)
#define PROTOCOL (FI_PROV_SPECIFIC | 0x5457)
#define PROTOCOL_VERSION 1
/* The customary way to say "64 bits, in any fields". */
#define ANY_TAG_FORMAT 0xaaaaaaaaaaaaaaaaULL

#define require(condition) ((condition) || (refuse(#condition), false))

static void refuse(const char *condition)
{
	FI_INFO(&provider, FI_LOG_CORE, "the attributes fail: %s\n", condition);
}

static bool within(uint64_t bits, uint64_t allowed)
{
	return !(bits & ~allowed);
}

static bool is_our_name(const char *name)
{
	return !name || !strcmp(name, PROVIDER_NAME);
}

/* Opening an endpoint shows that the module is usable. Once is enough. */
bool get_limits(struct tgw_limits *limits)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct tgw_limits known = { .size = sizeof(known) };
	struct tgw_endpoint *ep = NULL;
	int err = 0;

	pthread_mutex_lock(&lock);
	if (!known.iov_max) {
		err = tgw_open(NULL, &ep);
		if (!err)
			err = tgw_limits(ep, &known);
		tgw_close(ep);
	}
	*limits = known;
	pthread_mutex_unlock(&lock);
	if (err)
		FI_WARN(&provider, FI_LOG_CORE, "%s\n", tgw_strerror(err));
	return !err;
}

static bool tx_fits(const struct fi_tx_attr *tx,
		    const struct tgw_limits *limits)
{
	return require(within(tx->caps, HINTED_CAPS)) &&
	       require(within(tx->op_flags, TX_OP_FLAGS)) &&
	       require(within(tx->msg_order, ORDERS)) &&
	       require(tx->comp_order == FI_ORDER_NONE) &&
	       require(tx->inject_size <= limits->inject_max) &&
	       require(tx->iov_limit <= limits->iov_max) &&
	       require(tx->rma_iov_limit <= 1);
}

static bool rx_fits(const struct fi_rx_attr *rx,
		    const struct tgw_limits *limits)
{
	return require(within(rx->caps, HINTED_CAPS)) &&
	       require(within(rx->op_flags, RX_OP_FLAGS)) &&
	       require(within(rx->msg_order, ORDERS)) &&
	       require(rx->comp_order == FI_ORDER_NONE) &&
	       require(rx->iov_limit <= limits->iov_max);
}

static bool ep_fits(const struct fi_ep_attr *ep,
		    const struct tgw_limits *limits)
{
	return require(ep->type == FI_EP_UNSPEC || ep->type == FI_EP_RDM) &&
	       require(!ep->protocol || ep->protocol == PROTOCOL) &&
	       require(ep->protocol_version <= PROTOCOL_VERSION) &&
	       require(ep->max_msg_size <= MESSAGE_MAX) &&
	       require(ep->max_order_raw_size <= limits->buffered_max) &&
	       require(ep->max_order_war_size <= limits->buffered_max) &&
	       require(ep->max_order_waw_size <= limits->buffered_max) &&
	       require(ep->tx_ctx_cnt <= 1 && ep->rx_ctx_cnt <= 1) &&
	       require(ep->auth_key || !ep->auth_key_size);
}

static bool domain_fits(const struct fi_domain_attr *domain,
			const struct tgw_limits *limits)
{
	return require(is_our_name(domain->name)) &&
	       require(within(domain->caps, DOMAIN_CAPS)) &&
	       require(domain->av_type <= FI_AV_TABLE) &&
	       require(domain->cq_data_size <= sizeof(uint64_t)) &&
	       require(domain->mr_key_size <= sizeof(uint64_t)) &&
	       require(domain->max_ep_tx_ctx <= 1) &&
	       require(domain->max_ep_rx_ctx <= 1) &&
	       require(!domain->max_ep_stx_ctx && !domain->max_ep_srx_ctx) &&
	       require(domain->cntr_cnt <= limits->counters_max) &&
	       require(domain->mr_iov_limit <= 1) &&
	       require(domain->auth_key || !domain->auth_key_size);
}

static bool hints_fit(const struct fi_info *info,
		      const struct tgw_limits *limits)
{
	return require(within(info->caps, HINTED_CAPS)) &&
	       require(!(info->caps & FI_HMEM) || hmem_fits(info)) &&
	       require(info->addr_format == FI_FORMAT_UNSPEC) &&
	       require(!info->dest_addr ||
		       info->dest_addrlen == TGW_ADDRESS_SIZE) &&
	       (!info->tx_attr || tx_fits(info->tx_attr, limits)) &&
	       (!info->rx_attr || rx_fits(info->rx_attr, limits)) &&
	       (!info->ep_attr || ep_fits(info->ep_attr, limits)) &&
	       (!info->domain_attr || domain_fits(info->domain_attr, limits)) &&
	       (!info->fabric_attr ||
		require(is_our_name(info->fabric_attr->name)));
}

bool info_fits(const struct fi_info *info)
{
	struct tgw_limits limits;

	return info && get_limits(&limits) && hints_fit(info, &limits);
}

/* FI_DIRECTED_RECV changes what a receive means, so it has to be asked for. */
uint64_t implied_caps(uint64_t asked)
{
	uint64_t caps = asked | DOMAIN_CAPS;

	if (!(asked & (MESSAGES | ACCESSES))) {
		caps |= MESSAGES;
		if (asked & (ACCESS_EVENTS | FI_RMA_EVENT))
			caps |= ACCESSES;
	}
	if (caps & MESSAGES && !(asked & MESSAGE_EVENTS))
		caps |= MESSAGE_EVENTS;
	if (caps & ACCESSES && !(asked & ACCESS_EVENTS))
		caps |= ACCESS_EVENTS;
	return caps;
}

static size_t at_least(size_t asked, size_t usual)
{
	return asked > usual ? asked : usual;
}

/* These structures may be longer than we know, so they are set by member. */
static void offer_tx(struct fi_tx_attr *tx, const struct fi_tx_attr *asked,
		     uint64_t caps, const struct tgw_limits *limits)
{
	tx->caps = caps & (TX_CAPS | FI_HMEM);
	tx->op_flags = asked->op_flags;
	if (!(tx->op_flags & COMPLETION_LEVELS))
		tx->op_flags |= FI_INJECT_COMPLETE;
	tx->msg_order = ORDERS;
	tx->inject_size = limits->inject_max;
	tx->size = at_least(asked->size, USUAL_QUEUE_SIZE);
	tx->iov_limit = limits->iov_max;
	tx->rma_iov_limit = 1;
}

static void offer_rx(struct fi_rx_attr *rx, const struct fi_rx_attr *asked,
		     uint64_t caps, const struct tgw_limits *limits)
{
	rx->caps = caps & (RX_CAPS | FI_HMEM);
	rx->op_flags = asked->op_flags;
	rx->msg_order = ORDERS;
	rx->size = at_least(asked->size, USUAL_QUEUE_SIZE);
	rx->iov_limit = limits->iov_max;
}

/* Returns false without memory. fi_freeinfo() frees the copy. */
static bool copy_bytes(void *member, size_t *member_size, const void *bytes,
		       size_t size)
{
	void *copy;

	if (!bytes || !size)
		return true;
	copy = malloc(size);
	if (!copy)
		return false;
	memcpy(copy, bytes, size);
	memcpy(member, &copy, sizeof(copy));
	*member_size = size;
	return true;
}

static bool offer_ep(struct fi_ep_attr *ep, const struct fi_ep_attr *asked,
		     const struct tgw_limits *limits)
{
	ep->type = FI_EP_RDM;
	ep->protocol = PROTOCOL;
	ep->protocol_version = PROTOCOL_VERSION;
	ep->max_msg_size = MESSAGE_MAX;
	ep->max_order_raw_size = limits->buffered_max;
	ep->max_order_war_size = limits->buffered_max;
	ep->max_order_waw_size = limits->buffered_max;
	ep->mem_tag_format = asked->mem_tag_format ?: ANY_TAG_FORMAT;
	ep->tx_ctx_cnt = 1;
	ep->rx_ctx_cnt = 1;
	return copy_bytes(&ep->auth_key, &ep->auth_key_size, asked->auth_key,
			  asked->auth_key_size);
}

static bool offer_domain(struct fi_domain_attr *domain,
			 const struct fi_domain_attr *asked, uint64_t caps,
			 const struct tgw_limits *limits)
{
	domain->domain = asked->domain;
	domain->name = strdup(PROVIDER_NAME);
	domain->threading = asked->threading ?: FI_THREAD_SAFE;
	domain->control_progress = asked->control_progress ?: FI_PROGRESS_AUTO;
	domain->data_progress = asked->data_progress ?: FI_PROGRESS_AUTO;
	domain->resource_mgmt = FI_RM_ENABLED;
	domain->av_type = asked->av_type;
	/* The two old modes are not bits that a provider may clear. */
	if (asked->mr_mode == FI_MR_BASIC || asked->mr_mode == FI_MR_SCALABLE)
		domain->mr_mode = asked->mr_mode;
	if (caps & FI_HMEM) {
		domain->data_progress = FI_PROGRESS_MANUAL;
		/* It spares host buffers a question to the driver. */
		domain->mr_mode |= asked->mr_mode & FI_MR_HMEM;
	}
	domain->mr_key_size = sizeof(uint64_t);
	domain->mr_iov_limit = 1;
	domain->mr_cnt = at_least(asked->mr_cnt, USUAL_MR_COUNT);
	domain->cq_data_size = sizeof(uint64_t);
	domain->cq_cnt = at_least(asked->cq_cnt, USUAL_OBJECT_COUNT);
	domain->cntr_cnt = limits->counters_max;
	domain->ep_cnt = at_least(asked->ep_cnt, USUAL_OBJECT_COUNT);
	domain->tx_ctx_cnt = domain->ep_cnt;
	domain->rx_ctx_cnt = domain->ep_cnt;
	domain->max_ep_tx_ctx = 1;
	domain->max_ep_rx_ctx = 1;
	domain->caps = DOMAIN_CAPS;
	return domain->name &&
	       copy_bytes(&domain->auth_key, &domain->auth_key_size,
			  asked->auth_key, asked->auth_key_size);
}

/* Stands in for the hints, or for any part of them, that a program left out. */
static const struct {
	struct fi_info info;
	struct fi_tx_attr tx;
	struct fi_rx_attr rx;
	struct fi_ep_attr ep;
	struct fi_domain_attr domain;
} blank;

static bool offer(struct fi_info *info, const struct fi_info *hints,
		  const void *destination, const struct tgw_limits *limits)
{
	info->caps = hints->caps ? implied_caps(hints->caps) : ALL_CAPS;
	offer_tx(info->tx_attr, hints->tx_attr ?: &blank.tx, info->caps,
		 limits);
	offer_rx(info->rx_attr, hints->rx_attr ?: &blank.rx, info->caps,
		 limits);
	if (hints->fabric_attr)
		info->fabric_attr->fabric = hints->fabric_attr->fabric;
	info->fabric_attr->name = strdup(PROVIDER_NAME);
	return info->fabric_attr->name &&
	       offer_ep(info->ep_attr, hints->ep_attr ?: &blank.ep, limits) &&
	       offer_domain(info->domain_attr,
			    hints->domain_attr ?: &blank.domain, info->caps,
			    limits) &&
	       copy_bytes(&info->src_addr, &info->src_addrlen, &own_address,
			  sizeof(own_address)) &&
	       copy_bytes(&info->dest_addr, &info->dest_addrlen, destination,
			  TGW_ADDRESS_SIZE);
}

int get_info(uint32_t version, const char *node, const char *service,
	     uint64_t flags, const struct fi_info *hints,
	     struct fi_info **result)
{
	struct tgw_address named;
	struct tgw_limits limits;
	const void *destination;
	struct fi_info *info;

	hints = hints ?: &blank.info;
	if (!require(version >= OLDEST_API) || !get_limits(&limits) ||
	    !hints_fit(hints, &limits))
		return -FI_ENODATA;

	/*
	 * Only an address as text names an endpoint. A program that gives a host
	 * and a port probably needs another provider, unless it chose this one.
	 */
	destination = hints->dest_addr;
	if ((node || service) && !(flags & FI_SOURCE)) {
		if (node && !tgw_address_parse(node, &named))
			destination = &named;
		else if (!require(hints->fabric_attr &&
				  hints->fabric_attr->prov_name))
			return -FI_ENODATA;
	}

	info = fi_allocinfo();
	if (!info || !offer(info, hints, destination, &limits)) {
		fi_freeinfo(info);
		return -FI_ENOMEM;
	}
	*result = info;
	return 0;
}
