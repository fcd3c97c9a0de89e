/* SPDX-License-Identifier: MIT */
/* An endpoint without the library, for input that the library never gives. */
#ifndef SUPPORT_RAW_H
#define SUPPORT_RAW_H

#include "side.h"

struct raw {
	int fd;
	struct tgw_setup setup;
	struct tgw_control *control;
	struct tgw_slot *slots;
	struct tgw_sqe *sq;
	struct tgw_cqe *cq;
	/* As in struct side. */
	uint32_t peer;
};

int open_device(void);
/* An ioctl that returns 0 or a negative errno. */
int call(int fd, unsigned long command, void *argument);
/* The mapping, or NULL with errno set. */
void *map_object(int fd, uint64_t offset, size_t length);

/* Finds the parts of @mapping by @raw->setup. */
void raw_locate(struct raw *raw, void *mapping);
void raw_open_with(struct raw *raw, uint32_t flags);
void raw_open(struct raw *raw);
/* Makes each the other's peer. */
void raw_introduce(struct raw *raw, struct side *other);
/* Opens both first. */
void raw_meet(struct raw *raw, struct side *other);
int raw_enter(struct raw *raw, uint32_t flags);

/* Valid entries for @raw->peer. The cookie is the tag. */
struct tgw_sqe raw_send(const struct raw *raw, uint64_t tag, const void *buffer,
			size_t length);
struct tgw_sqe raw_recv(const struct raw *raw, uint64_t tag, void *buffer,
			size_t capacity);
/* The size of an entry with so many bytes of payload. */
uint32_t raw_cells(uint32_t extra);
/* Publishes @sqe with @sqe->extra bytes of @payload, and does not enter. */
void raw_push(struct raw *raw, const struct tgw_sqe *sqe, const void *payload);
/* Enters, and waits for the next completion. */
struct tgw_cqe raw_complete(struct raw *raw);
/* Both of those: returns the status of @sqe. */
int raw_run(struct raw *raw, const struct tgw_sqe *sqe, const void *payload);
/* A message goes each way. */
void raw_require_working(struct raw *raw, struct side *other);

#endif /* SUPPORT_RAW_H */
