// SPDX-License-Identifier: MIT
#include <string.h>

#include <linux/tagwire_netlink.h>
#include <linux/tagwire_rings.h>

#include "words.h"

#define ERRNO_MAX 255
#define BIT_OF(flag) __builtin_ctz(flag)

static const char *const transport_list[] = {
	[TGW_TRANSPORT_RC] = "rc",
	[TGW_TRANSPORT_UD] = "ud",
	[TGW_TRANSPORT_TCP] = "tcp",
};

const struct words transport_words = WORDS(transport_list);

static const char *const link_status_list[] = {
	[TGW_LINK_STATUS_CONNECTING] = "connecting",
	[TGW_LINK_STATUS_UP] = "up",
	[TGW_LINK_STATUS_RECONNECTING] = "reconnecting",
	[TGW_LINK_STATUS_RESTING] = "resting",
	[TGW_LINK_STATUS_LOST] = "lost",
};

const struct words link_status_words = WORDS(link_status_list);

static const char *const endpoint_flag_list[] = {
	[BIT_OF(TGW_ENDPOINT_STOPPED)] = "stopped",
	[BIT_OF(TGW_ENDPOINT_GONE)] = "gone",
	[BIT_OF(TGW_ENDPOINT_CLOSED)] = "closed",
	[BIT_OF(TGW_ENDPOINT_ARMED)] = "armed",
	[BIT_OF(TGW_ENDPOINT_HANDLERS_PAUSED)] = "handlers-paused",
	[BIT_OF(TGW_ENDPOINT_SHORT_OF_MEMORY)] = "short-of-memory",
};

const struct words endpoint_flag_words = WORDS(endpoint_flag_list);

static const char *const peer_state_list[] = {
	[TGW_PEER_IDLE] = "idle",
	[TGW_PEER_OPENING] = "opening",
	[TGW_PEER_OPEN] = "open",
	[TGW_PEER_DEAD] = "dead",
};

const struct words peer_state_words = WORDS(peer_state_list);

static const char *const pair_flag_list[] = {
	[BIT_OF(TGW_PAIR_LOCAL)] = "local",
	[BIT_OF(TGW_PAIR_HELD_BACK)] = "held-back",
	[BIT_OF(TGW_PAIR_DRY)] = "dry",
	[BIT_OF(TGW_PAIR_THROTTLED)] = "throttled",
	[BIT_OF(TGW_PAIR_LANE_IN)] = "lane-in",
	[BIT_OF(TGW_PAIR_LANE_OUT)] = "lane-out",
};

const struct words pair_flag_words = WORDS(pair_flag_list);

static const char *const queue_list[] = {
	[TGW_QUEUE_POSTED] = "posted",
	[TGW_QUEUE_UNEXPECTED] = "unexpected",
	[TGW_QUEUE_UNFINISHED] = "unfinished",
	[TGW_QUEUE_PROBE] = "probe",
};

const struct words queue_words = WORDS(queue_list);

static const char *const place_list[] = {
	[TGW_PLACE_KERNEL] = "kernel",
	[TGW_PLACE_RING] = "ring",
	[TGW_PLACE_SLOT] = "slot",
	[TGW_PLACE_LANE] = "lane",
};

const struct words place_words = WORDS(place_list);

static const char *const wait_list[] = {
	[TGW_WAIT_EARLIER] = "earlier",	  [TGW_WAIT_MESSAGE] = "message",
	[TGW_WAIT_RECEIVE] = "receive",	  [TGW_WAIT_SUBMIT] = "submit",
	[TGW_WAIT_WIRE_UP] = "wire-up",	  [TGW_WAIT_CREDIT] = "credit",
	[TGW_WAIT_ANSWER] = "answer",	  [TGW_WAIT_FENCE] = "fence",
	[TGW_WAIT_COUNTER] = "counter",	  [TGW_WAIT_FAULT] = "fault",
	[TGW_WAIT_TRANSFER] = "transfer",
};

const struct words wait_words = WORDS(wait_list);

static const char *const operation_list[] = {
	[TGW_OP_SEND] = "send",
	[TGW_OP_RECV] = "recv",
	[TGW_OP_RECV_CLAIMED] = "recv-claimed",
	[TGW_OP_FLUSH] = "flush",
	[TGW_OP_RECV_MULTI] = "recv-multi",
	[TGW_OP_RECV_PART] = "recv-part",
	[TGW_OP_ACTIVE] = "active",
	[TGW_OP_PUT] = "put",
	[TGW_OP_GET] = "get",
	[TGW_OP_ATOMIC] = "atomic",
	[TGW_OP_FETCH] = "fetch",
};

const struct words operation_words = WORDS(operation_list);

static const char *const class_list[] = {
	[TGW_CLASS_TAGGED] = "tagged",
	[TGW_CLASS_UNTAGGED] = "untagged",
	[TGW_CLASS_ACTIVE] = "active",
	[TGW_CLASS_ACCESS] = "access",
};

const struct words class_words = WORDS(class_list);

static const char *const entry_flag_list[] = {
	[BIT_OF(TGW_ENTRY_SYNC)] = "sync",
	[BIT_OF(TGW_ENTRY_RENDEZVOUS)] = "rendezvous",
	[BIT_OF(TGW_ENTRY_CLAIMED)] = "claimed",
	[BIT_OF(TGW_ENTRY_INTERNAL)] = "internal",
};

const struct words entry_flag_words = WORDS(entry_flag_list);

const char *word_for(const struct words *words, size_t value)
{
	return value < words->count && words->at[value] ? words->at[value] :
							  "unknown";
}

int value_of(const struct words *words, const char *word)
{
	for (size_t value = 0; value < words->count; value++)
		if (words->at[value] && !strcmp(words->at[value], word))
			return value;
	return -1;
}

const char *errno_word(int error)
{
	return strerrorname_np(error) ?: "unknown";
}

int errno_value(const char *word)
{
	for (int error = 1; error <= ERRNO_MAX; error++)
		if (!strcmp(strerrorname_np(error) ?: "?", word))
			return error;
	return 0;
}
