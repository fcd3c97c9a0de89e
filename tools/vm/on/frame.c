// SPDX-License-Identifier: MIT
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "frame.h"

#define HEADER_LEN offsetof(struct frame, data)
#define AGENT_PORT 514
/* 10.77.0.0/24, which guest/setup gives to the control interface. */
#define CONTROL_NET 0x0a4d0000

bool write_all(int fd, const void *buf, size_t len)
{
	struct pollfd room = { .fd = fd, .events = POLLOUT };

	while (len) {
		ssize_t n = write(fd, buf, len);

		/* Whoever shares our output may have made it non-blocking. */
		if (n < 0 && errno == EAGAIN && poll(&room, 1, -1) > 0)
			continue;
		if (n < 0)
			return false;
		buf += n;
		len -= n;
	}
	return true;
}

static bool read_all(int fd, void *buf, size_t len)
{
	while (len) {
		ssize_t n = read(fd, buf, len);

		if (n <= 0)
			return false;
		buf += n;
		len -= n;
	}
	return true;
}

bool frame_send(int fd, enum frame_type type, const void *data, size_t len)
{
	struct frame frame;

	if (len > FRAME_MAX)
		return false;
	frame.type = type;
	frame.len = len;
	memcpy(frame.data, data, len);
	return write_all(fd, &frame, HEADER_LEN + len);
}

bool frame_recv(int fd, struct frame *frame)
{
	if (!read_all(fd, frame, HEADER_LEN) || frame->len > FRAME_MAX)
		return false;
	frame->data[frame->len] = '\0';
	return read_all(fd, frame->data, frame->len);
}

/* Not the resolver: it gives the data interface, which tests take down. */
bool agent_address(const char *host, struct sockaddr_in *addr)
{
	if (strcmp(host, "host1") && strcmp(host, "host2"))
		return false;
	*addr = (struct sockaddr_in){
		.sin_family = AF_INET,
		.sin_port = htons(AGENT_PORT),
		.sin_addr.s_addr = htonl(CONTROL_NET + host[4] - '0'),
	};
	return true;
}
