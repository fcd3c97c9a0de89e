/* SPDX-License-Identifier: MIT */
/* What the module tells about endpoints, read without the tagwire command. */
#ifndef SUPPORT_INSPECT_H
#define SUPPORT_INSPECT_H

#include <linux/netlink.h>
#include <linux/tagwire_netlink.h>

#include "side.h"

#define EVERY_ENDPOINT 0
#define NO_LIMIT 0

/* The answer to one request, a message at a time. */
struct dump {
	int fd;
	bool ended;
	/* Once it has ended. */
	int error;
	const char *explanation;
	/* The attributes of the current message. */
	const char *attributes;
	size_t length;
	size_t offset, filled;
	char buffer[32 * KIB] __attribute__((aligned(8)));
};

/* The module's netlink family. It uses @dump to ask. */
uint16_t find_family(struct dump *dump);
void dump_start(struct dump *dump, uint8_t command, uint64_t id,
		uint32_t limit);
/* Returns false, and closes the socket, at the end. */
bool dump_next(struct dump *dump);
/* The first message. It stays valid until the next call. */
struct dump *ask(uint8_t command, uint64_t id);

/* The next attribute of @type after @previous, which may be NULL; or NULL. */
const void *attribute_after(const struct dump *dump, int type,
			    const void *previous);
const void *attribute(const struct dump *dump, int type);
/* These must be there. */
uint64_t number(const struct dump *dump, int type);
uint64_t statistic(const struct dump *dump, int type, const char *name);

/* A line of the endpoint's fdinfo. */
uint64_t descriptor_value(int fd, const char *label);
uint64_t id_of(struct side *self);
/* A counter of this network namespace, from sysfs. */
uint64_t module_count(const char *name);
/* A value in the endpoint's line of debugfs. */
uint64_t internal(uint64_t id, const char *name);

/* Returns a process that has the endpoint's lock. */
pid_t hold_lock(uint64_t id);
void release_lock(pid_t holder);

#endif /* SUPPORT_INSPECT_H */
