// SPDX-License-Identifier: MIT
#include <linux/genetlink.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "inspect.h"
#include "link.h"
#include "process.h"

struct request {
	struct nlmsghdr header;
	struct genlmsghdr generic;
	char attributes[64];
};

static void add(struct request *request, int type, const void *value,
		size_t size)
{
	struct nlattr *added = (void *)request + request->header.nlmsg_len;

	*added = (struct nlattr){ NLA_HDRLEN + size, type };
	memcpy(added + 1, value, size);
	request->header.nlmsg_len += NLA_ALIGN(added->nla_len);
}

static struct request request_for(uint16_t family, uint8_t command,
				  uint16_t flags)
{
	return (struct request){ .header = { NLMSG_LENGTH(GENL_HDRLEN), family,
					     NLM_F_REQUEST | flags },
				 .generic = { command, 1 } };
}

static void send_request(struct dump *dump, const struct request *request)
{
	const int on = 1;

	memset(dump, 0, offsetof(struct dump, buffer));
	dump->fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC);
	require(dump->fd >= 0);
	require(!setsockopt(dump->fd, SOL_NETLINK, NETLINK_EXT_ACK, &on,
			    sizeof(on)));
	require(send(dump->fd, request, request->header.nlmsg_len, 0) > 0);
}

uint16_t find_family(struct dump *dump)
{
	struct request request =
		request_for(GENL_ID_CTRL, CTRL_CMD_GETFAMILY, 0);

	add(&request, CTRL_ATTR_FAMILY_NAME, TGW_GENL_NAME,
	    sizeof(TGW_GENL_NAME));
	send_request(dump, &request);
	require(dump_next(dump));
	close(dump->fd);
	return number(dump, CTRL_ATTR_FAMILY_ID);
}

void dump_start(struct dump *dump, uint8_t command, uint64_t id, uint32_t limit)
{
	struct request request = request_for(find_family(dump), command,
					     command == TGW_CMD_HOST_GET ?
						     NLM_F_ACK :
						     NLM_F_DUMP);

	if (id)
		add(&request, TGW_A_ENDPOINT_ID, &id, sizeof(id));
	if (limit)
		add(&request, TGW_A_ENDPOINT_LIMIT, &limit, sizeof(limit));
	send_request(dump, &request);
}

static void end(struct dump *dump, const struct nlmsghdr *header)
{
	dump->ended = true;
	dump->error = *(const int *)NLMSG_DATA(header);
	if (header->nlmsg_type == NLMSG_DONE)
		dump->explanation = attribute(dump, NLMSGERR_ATTR_MSG);
	close(dump->fd);
}

bool dump_next(struct dump *dump)
{
	const struct nlmsghdr *header;
	ssize_t got;

	if (dump->offset == dump->filled) {
		got = recv(dump->fd, dump->buffer, sizeof(dump->buffer), 0);
		require(got > 0);
		dump->offset = 0;
		dump->filled = got;
	}
	header = (const void *)(dump->buffer + dump->offset);
	dump->offset += NLMSG_ALIGN(header->nlmsg_len);
	/* In the last message, the error takes the generic header's place. */
	dump->attributes = (const char *)NLMSG_DATA(header) + GENL_HDRLEN;
	dump->length = header->nlmsg_len - NLMSG_LENGTH(GENL_HDRLEN);
	if (header->nlmsg_type < NLMSG_MIN_TYPE)
		end(dump, header);
	return !dump->ended;
}

struct dump *ask(uint8_t command, uint64_t id)
{
	static struct dump dump;

	dump_start(&dump, command, id, NO_LIMIT);
	if (dump_next(&dump))
		close(dump.fd);
	return &dump;
}

static const struct nlattr *header_of(const void *value)
{
	return (const struct nlattr *)value - 1;
}

static const struct nlattr *following(const struct nlattr *header)
{
	return (const void *)header + NLA_ALIGN(header->nla_len);
}

const void *attribute_after(const struct dump *dump, int type,
			    const void *previous)
{
	const struct nlattr *next = previous ? following(header_of(previous)) :
					       (const void *)dump->attributes;

	for (; (const char *)next < dump->attributes + dump->length;
	     next = following(next))
		if (next->nla_type == type)
			return next + 1;
	return NULL;
}

const void *attribute(const struct dump *dump, int type)
{
	return attribute_after(dump, type, NULL);
}

uint64_t number(const struct dump *dump, int type)
{
	const void *value = dump->ended ? NULL : attribute(dump, type);
	uint64_t wide;

	if (!value)
		die("no attribute %d (error %d)", type, dump->error);
	switch (header_of(value)->nla_len - NLA_HDRLEN) {
	case sizeof(uint16_t):
		return *(const uint16_t *)value;
	case sizeof(uint32_t):
		return *(const uint32_t *)value;
	default:
		memcpy(&wide, value, sizeof(wide));
		return wide;
	}
}

uint64_t statistic(const struct dump *dump, int type, const char *name)
{
	struct tgw_statistic copy;
	const void *value = NULL;

	while ((value = attribute_after(dump, type, value))) {
		memcpy(&copy, value, sizeof(copy));
		if (!strcmp(copy.name, name))
			return copy.value;
	}
	die("no counter is called %s", name);
}

uint64_t descriptor_value(int fd, const char *label)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", fd);
	return read_number(path, label);
}

uint64_t id_of(struct side *self)
{
	return descriptor_value(tgw_fd(self->ep), "tagwire-id:");
}

uint64_t module_count(const char *name)
{
	char path[96];

	snprintf(path, sizeof(path), "/sys/class/misc/tagwire/counters/%s",
		 name);
	return read_number(path, "");
}

uint64_t internal(uint64_t id, const char *name)
{
	char text[16 * KIB], start[32], *at;

	require_equal(0, read_file(LINK_DEBUGFS "queues", text, sizeof(text)));
	snprintf(start, sizeof(start), "endpoint=%lu ", id);
	at = strstr(text, start);
	require(at);
	at = strstr(strsep(&at, "\n"), name);
	require(at);
	return strtoull(at + strlen(name), NULL, 0);
}

static void keep_lock(struct side *unused, int id)
{
	char text[16];

	snprintf(text, sizeof(text), "%d", id);
	write_file(LINK_DEBUGFS "hold", text);
}

pid_t hold_lock(uint64_t id)
{
	pid_t holder = spawn(NULL, keep_lock, id);

	await_sleep(holder);
	eventually(internal(id, " locked="));
	return holder;
}

void release_lock(pid_t holder)
{
	require(!kill(holder, SIGKILL));
	reap(holder);
}
