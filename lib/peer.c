// SPDX-License-Identifier: MIT
/*
 * Addresses and peers.
 */
#include <stdlib.h>
#include <string.h>

#include "private.h"

/* A lane costs memory and time in each poll, so a peer has to earn it. */
#define SENDS_BEFORE_LANE 8

static const char digits[16] = "0123456789abcdef";

void tgw_address_format(const struct tgw_address *address,
			char text[TGW_ADDRESS_TEXT_SIZE])
{
	size_t i;

	for (i = 0; i < TGW_ADDRESS_SIZE; i++) {
		text[2 * i] = digits[address->bytes[i] >> 4];
		text[2 * i + 1] = digits[address->bytes[i] & 15];
	}
	text[TGW_ADDRESS_TEXT_SIZE - 1] = '\0';
}

static int digit_value(char c)
{
	const char *digit;

	if (c >= 'A' && c <= 'F')
		return c - 'A' + 10;
	digit = memchr(digits, c, sizeof(digits));
	return digit ? (int)(digit - digits) : -1;
}

int tgw_address_parse(const char *text, struct tgw_address *address)
{
	struct tgw_address parsed = {};
	size_t i;
	int value;

	for (i = 0; i < TGW_ADDRESS_TEXT_SIZE - 1; i++) {
		value = digit_value(text[i]);
		if (value < 0)
			return -EINVAL;
		parsed.bytes[i / 2] = parsed.bytes[i / 2] << 4 | value;
	}
	if (text[i])
		return -EINVAL;
	*address = parsed;
	return 0;
}

static int get_info(struct endpoint *ep, uint32_t peer,
		    struct tgw_peer_info *info)
{
	*info = (struct tgw_peer_info){ .size = sizeof(*info), .peer = peer };
	return tgw_call(ep, TGW_IOC_PEER_GET, info);
}

static int get_address(struct endpoint *ep, uint32_t peer,
		       struct tgw_address *address)
{
	struct tgw_peer_info info;
	int err = get_info(ep, peer, &info);

	if (!err)
		*address = info.address;
	return err;
}

int tgw_address(struct tgw_endpoint *ep, struct tgw_address *address)
{
	return get_address(endpoint_of(ep), TGW_PEER_ANY, address);
}

int tgw_peer_address(struct tgw_endpoint *ep, uint32_t peer,
		     struct tgw_address *address)
{
	if (peer == TGW_PEER_ANY)
		return -EBADSLT;
	return get_address(endpoint_of(ep), peer, address);
}

int tgw_peer_make_room(struct endpoint *ep, uint32_t peer)
{
	size_t old = ep->fast.outlet_count, count = 2 * ((size_t)peer + 4);
	struct tgw_outlet *outlets;
	struct peer *peers;

	if (peer < old)
		return 0;
	outlets = realloc(ep->fast.outlets, count * sizeof(*outlets));
	if (!outlets)
		return -ENOMEM;
	ep->fast.outlets = outlets;
	peers = realloc(ep->peers, count * sizeof(*peers));
	if (!peers)
		return -ENOMEM;
	ep->peers = peers;

	memset(outlets + old, 0, (count - old) * sizeof(*outlets));
	memset(peers + old, 0, (count - old) * sizeof(*peers));
	ep->fast.outlet_count = count;
	return 0;
}

static int learn(struct endpoint *ep, const struct tgw_peer_info *info)
{
	int err = tgw_peer_make_room(ep, info->peer);
	struct peer *peer;

	if (err)
		return err;
	peer = &ep->peers[info->peer];
	if (peer->known)
		return 0;
	peer->known = true;
	peer->lost = info->status;
	peer->bell = info->bell;
	peer->local = info->flags & TGW_PEER_LOCAL;
	if (peer->local && !(ep->setup.flags & TGW_SETUP_NO_LANES))
		peer->sends_until_lane = SENDS_BEFORE_LANE;
	return 0;
}

int tgw_peer_add(struct tgw_endpoint *fast, const struct tgw_address *address,
		 uint32_t *peer)
{
	struct tgw_peer_info info = { .size = sizeof(info),
				      .address = *address };
	struct endpoint *ep = endpoint_of(fast);
	int err;

	err = tgw_call(ep, TGW_IOC_PEER_ADD, &info);
	if (!err)
		err = learn(ep, &info);
	if (!err)
		*peer = info.peer;
	return err;
}

int tgw_peer_check(struct endpoint *ep, uint32_t peer)
{
	struct tgw_peer_info info;
	int err;

	if (ep->fast.error)
		return ep->fast.error;
	if (peer == TGW_PEER_ANY ||
	    (peer < ep->fast.outlet_count && ep->peers[peer].known))
		return 0;
	/* It may be a sender that the program never added. */
	err = get_info(ep, peer, &info);
	return err ? err : learn(ep, &info);
}

void tgw_peer_lost(struct endpoint *ep, uint32_t peer)
{
	if (peer >= ep->fast.outlet_count)
		return;
	ep->peers[peer].lost = true;
	ep->fast.outlets[peer].watched = false;
	tgw_outlet_close(ep, peer);
}
