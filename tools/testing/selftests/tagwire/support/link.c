// SPDX-License-Identifier: MIT
#include <arpa/inet.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "link.h"
#include "message.h"

void shell(const char *format, ...)
{
	char *command;
	va_list args;

	va_start(args, format);
	require(vasprintf(&command, format, args) >= 0);
	va_end(args);
	if (system(command))
		die("this failed: %s", command);
	free(command);
}

static void set_file(const char *directory, const char *name, const char *value)
{
	char path[128];

	snprintf(path, sizeof(path), "%s%s", directory, name);
	require_equal(0, write_file(path, value));
}

void set_parameter(const char *name, const char *value)
{
	set_file("/sys/module/tagwire/parameters/", name, value);
}

void set_switch(const char *name, const char *value)
{
	set_file(LINK_DEBUGFS, name, value);
}

static const char *from_rig(const char *variable)
{
	const char *value = getenv(variable);

	if (!value)
		die("%s is not set: use tools/vm/run --hosts 2", variable);
	return value;
}

const char *rig_transport(void)
{
	return from_rig("TAGWIRE_VM_TRANSPORT");
}

bool rig_has(const char *driver)
{
	return !strcmp(from_rig("TAGWIRE_VM_DRIVER"), driver);
}

int open_capture(uint16_t protocol)
{
	struct sockaddr_ll where = {
		.sll_family = AF_PACKET,
		.sll_protocol = htons(protocol),
		.sll_ifindex = if_nametoindex(from_rig("TAGWIRE_VM_NETDEV")),
	};
	int fd = socket(AF_PACKET, SOCK_DGRAM | SOCK_NONBLOCK, 0);
	int room = 16 * MIB;

	require(fd >= 0 && where.sll_ifindex);
	require(!setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &room,
			    sizeof(room)));
	require(!bind(fd, (void *)&where, sizeof(where)));
	return fd;
}

void redirect(struct tgw_address *address, const char *ip)
{
	const size_t mapped_ipv4 = 52;

	require_equal(1, inet_pton(AF_INET, ip, &address->bytes[mapped_ipv4]));
}

int host_number(const struct side *self)
{
	return self->leader ? 1 : 2;
}

void replace_rail(const char *transports_and_options)
{
	shell(DEL_RAIL " && tagwire rail add " NETDEV " --transport %s",
	      transports_and_options);
}

void raise_vlan(const struct side *self)
{
	shell("ip address add 10.77.7.%d/24 dev " VLAN " && ip link set " VLAN
	      " up",
	      host_number(self));
}

const char *read_links(void)
{
	static __thread char text[4096];

	require_equal(0, read_file(LINK_DEBUGFS "links", text, sizeof(text)));
	return text;
}

/* Returns what follows @words, which have to start at the start of a word. */
static const char *after(const char *text, const char *words)
{
	for (const char *at = text; (at = strstr(at, words)); at++)
		if (at == text || at[-1] == ' ' || at[-1] == '\n')
			return at + strlen(words);
	return NULL;
}

static bool has_words(const char *text, const char *words)
{
	const char *end = after(text, words);

	return end && strchr("\n ", *end);
}

static bool has_transport(const char *text, const char *transport)
{
	char word[32];

	snprintf(word, sizeof(word), "transport=%s", transport);
	return has_words(text, word);
}

static uint64_t value_in(const char *text, const char *name)
{
	const char *value;
	char label[32];

	snprintf(label, sizeof(label), "%s=", name);
	value = after(text, label);
	if (!value)
		die("there is no %s in \"%s\"", label, text);
	return strtoull(value, NULL, 0);
}

bool link_has(const char *words)
{
	return has_words(read_links(), words);
}

bool link_is_up_on(const char *transport)
{
	const char *text = read_links();

	return has_words(text, "state=up") && has_transport(text, transport);
}

uint64_t link_counter(const char *name)
{
	return value_in(read_links(), name);
}

void require_one_link(void)
{
	const char *text = read_links();

	if (!*text || strcspn(text, "\n") != strlen(text) - 1)
		die("not one link: %s", text);
}

uint64_t rail_counter(const char *transport, const char *name)
{
	char text[4096], *rest = text, *line;
	uint64_t sum = 0;

	require_equal(0, read_file(LINK_DEBUGFS "rails", text, sizeof(text)));
	while ((line = strsep(&rest, "\n")))
		if (has_transport(line, transport))
			sum += value_in(line, name);
	return sum;
}

void require_one_connection(void)
{
	const char *transport = rig_transport();

	eventually(rail_counter(transport, "connections") == 1);
	if (strcmp(transport, "tcp"))
		shell("[ $(rdma resource show qp | grep -ci 'type %s ') = 1 ]",
		      transport);
	else
		shell("[ $(ss -Ht state established src 10.77.1.0/24 | wc -l) = 1 ]");
}

void sever_link(void)
{
	uint64_t reconnects;

	eventually(link_has("state=up"));
	reconnects = link_counter("reconnects");
	set_switch("sever", "1");
	eventually(link_counter("reconnects") > reconnects);
}

/* A link that nobody uses would rest instead of reconnecting. */
void drop_link(struct side *self)
{
	struct side user = *self;

	barrier(self);
	if (self->leader)
		set_switch("wire_version", "999");
	meet_cold(&user, NULL);
	set_switch("sever", "1");
	finish_with(&user, start_recv(&user, 0, 0), -EPROTONOSUPPORT);
	eventually(!*read_links());
	barrier(self);
	close_side(&user);
	set_switch("wire_version", "0");
	barrier(self);
}

void send_at_once(struct side *self, uint64_t tag)
{
	struct op *send;

	meet_cold(self, NULL);
	barrier(self);
	send = start_send(self, tag, SHORT_LENGTH, 0);
	take(self, tag, SHORT_LENGTH);
	finish_send(self, send);
	require_one_link();
	barrier(self);
	finish_side(self);
}

void require_recovery(struct side *self)
{
	barrier(self);
	close_side(self);
	meet(self, NULL);
	for (int path = 0; path < PATHS; path++)
		round_trip(self, path, path_lengths[path]);
}

void require_local_traffic(void)
{
	struct side a, b;

	meet_both(&a, &b, WAY_NO_LANES, NULL);
	transfer(&a, &b, 1, LONG_LENGTH);
	part_both(&a, &b);
}

void require_purge(struct side *self, int status)
{
	struct op *recv = start_recv(self, PATHS, 8), *sends[PATHS];

	for (int path = 0; path < PATHS; path++)
		sends[path] = start_send(self, path, path_lengths[path], 0);
	for (int path = 0; path < PATHS; path++)
		finish_with(self, sends[path], status);
	finish_with(self, recv, status);
	take_loss(self, status);
	finish_with(self, start_send(self, 0, 8, 0), status);
}
