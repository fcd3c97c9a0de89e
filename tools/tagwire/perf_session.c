// SPDX-License-Identifier: MIT
/*
 * The sides swap greetings. Then, for each run, the client sends an order, the
 * server accepts it with an errno of zero, both run it, and the server reports
 * its system calls. An order for no messages ends the session. All numbers are
 * little-endian.
 */
#include <endian.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "perf_base.h"
#include "perf_kinds.h"
#include "perf_session.h"
#include "perf_socket.h"

/* Changes with the dialogue or the loops. */
#define MAGIC "tagwire perf 2\n"
#define GREETING_SECONDS 30

struct greeting {
	char magic[sizeof(MAGIC)];
	/* From the client: the options for both endpoints. */
	__le32 no_lanes;
	__le32 spin_us;
	/* From the server: the errno that kept it from opening one. */
	__le32 error;
	struct tgw_address address;
};

enum {
	ORDER_CHECK = 1 << 0,
	ORDER_DMABUF = 1 << 1,
};

struct order {
	__le64 size;
	__le64 count;
	__le32 test;
	__le32 window;
	__le32 flags;
	__le32 chain;
};

static void write_number(int fd, uint64_t number)
{
	__le64 wire = htole64(number);

	perf_write(fd, &wire, sizeof(wire));
}

static uint64_t read_number(int fd)
{
	__le64 wire;

	perf_read(fd, &wire, sizeof(wire));
	return le64toh(wire);
}

static void read_greeting(int fd, struct greeting *greeting)
{
	size_t magic = sizeof(greeting->magic);

	perf_set_patience(fd, GREETING_SECONDS);
	perf_read(fd, greeting, magic);
	if (memcmp(greeting->magic, MAGIC, magic))
		errx(1, "the other side is not this version of tagwire perf");
	perf_read(fd, (char *)greeting + magic, sizeof(*greeting) - magic);
	perf_set_patience(fd, 0);
}

/* Opens an endpoint as @client asks, and gives its @address. */
static int open_side(struct perf_side *side, const struct greeting *client,
		     struct tgw_address *address)
{
	struct tgw_options options = {
		.size = sizeof(options),
		.flags = client->no_lanes ? TGW_SETUP_NO_LANES : 0,
		.spin_us = (int32_t)le32toh(client->spin_us),
	};

	if (options.spin_us > PERF_SPIN_MAX)
		return -EINVAL;
	return tgw_open(&options, &side->ep) ?: tgw_address(side->ep, address);
}

static void close_session(struct perf_session *session)
{
	perf_dmabuf_free(session->side.ep, &session->side.dmabuf);
	tgw_close(session->side.ep);
	free(session->side.buffers);
	close(session->fd);
}

void perf_begin(struct perf_session *session, int fd,
		const struct perf_options *options)
{
	struct perf_side *side = &session->side;
	struct greeting theirs, ours = {
		.magic = MAGIC,
		.no_lanes = htole32(options->no_lanes),
		.spin_us = htole32(options->spin_us),
	};

	*session = (struct perf_session){ .fd = fd, .side.client = true };
	perf_must(open_side(side, &ours, &ours.address),
		  "cannot open an endpoint");
	perf_write(fd, &ours, sizeof(ours));
	read_greeting(fd, &theirs);
	perf_must(-(uint16_t)le32toh(theirs.error),
		  "the server cannot open an endpoint");
	perf_must(tgw_peer_add(side->ep, &theirs.address, &side->peer),
		  "cannot add the server");
}

static void must_prepare(int error, const char *who, const struct perf_run *run)
{
	if (error)
		errx(1, "the %s cannot run messages of %" PRIu64 " bytes: %s",
		     who, run->size, strerror(error));
}

struct perf_result perf_measure(struct perf_session *session,
				const struct perf_run *run)
{
	struct order order = {
		.size = htole64(run->size),
		.count = htole64(run->count),
		.test = htole32(run->test),
		.window = htole32(run->window),
		.flags = htole32((run->check ? ORDER_CHECK : 0) |
				 (run->dmabuf ? ORDER_DMABUF : 0)),
		.chain = htole32(run->chain),
	};
	struct perf_result result;

	must_prepare(-perf_prepare(&session->side, run), "client", run);
	perf_write(session->fd, &order, sizeof(order));
	must_prepare((uint16_t)read_number(session->fd), "server", run);
	result = perf_traffic(&session->side, run);
	result.server_syscalls = read_number(session->fd);
	return result;
}

void perf_end(struct perf_session *session)
{
	struct order last = {};

	perf_write(session->fd, &last, sizeof(last));
	close_session(session);
}

static void greet_client(struct perf_session *session)
{
	struct greeting theirs, ours = { .magic = MAGIC };
	struct perf_side *side = &session->side;
	int result;

	read_greeting(session->fd, &theirs);
	result = open_side(side, &theirs, &ours.address);
	ours.error = htole32(-result);
	perf_write(session->fd, &ours, sizeof(ours));
	perf_must(result, "cannot open an endpoint");
	perf_must(tgw_peer_add(side->ep, &theirs.address, &side->peer),
		  "cannot add the client");
}

/* Returns 0, or -EINVAL for what the command line would not have allowed. */
static int read_order(int fd, struct perf_run *run)
{
	struct order order;

	perf_read(fd, &order, sizeof(order));
	*run = (struct perf_run){
		.test = le32toh(order.test),
		.size = le64toh(order.size),
		.count = le64toh(order.count),
		.window = le32toh(order.window),
		.check = le32toh(order.flags) & ORDER_CHECK,
		.dmabuf = le32toh(order.flags) & ORDER_DMABUF,
		.chain = le32toh(order.chain),
	};
	if (run->test >= PERF_KINDS || run->size > PERF_SIZE_MAX ||
	    run->count > PERF_COUNT_MAX || !run->window ||
	    run->window > PERF_WINDOW_MAX || !run->chain ||
	    run->chain > PERF_WINDOW_MAX ||
	    (run->dmabuf && !perf_kinds[run->test]->dmabuf))
		return -EINVAL;
	return 0;
}

void perf_serve(int fd)
{
	struct perf_session session = { .fd = fd };

	greet_client(&session);
	for (;;) {
		struct perf_run run;
		int result = read_order(fd, &run);

		if (!run.count)
			break;
		result = result ?: perf_prepare(&session.side, &run);
		write_number(fd, -result);
		must_prepare(-result, "server", &run);
		write_number(fd, perf_traffic(&session.side, &run).syscalls);
	}
	close_session(&session);
}
