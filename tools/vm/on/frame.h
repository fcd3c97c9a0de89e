/* SPDX-License-Identifier: MIT */
/*
 * The protocol between "on" and the agent in a guest, over TCP or a
 * virtio-serial port. The agent speaks first, with READY. The client answers
 * with CWD, any number of ENV and ARG, and RUN. The three streams then flow
 * until the agent sends EXIT.
 */
#ifndef ON_FRAME_H
#define ON_FRAME_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The kernel's limit on one argument or environment string. */
#define FRAME_MAX (128 * 1024)

enum frame_type {
	FRAME_READY,
	FRAME_CWD,
	FRAME_ENV,
	FRAME_ARG,
	FRAME_RUN,
	FRAME_STDIN, /* empty at the end of the input */
	FRAME_STDOUT,
	FRAME_STDERR,
	FRAME_EXIT, /* one byte: the status as a shell reports it */
};

struct frame {
	uint32_t type;
	uint32_t len;
	char data[FRAME_MAX + 1]; /* frame_recv() adds a NUL */
};

bool write_all(int fd, const void *buf, size_t len);
bool frame_send(int fd, enum frame_type type, const void *data, size_t len);
bool frame_recv(int fd, struct frame *frame);
bool agent_address(const char *host, struct sockaddr_in *addr);

#endif
