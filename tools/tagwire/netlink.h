/* SPDX-License-Identifier: MIT */
/* Requests to the module, whose answers come back as JSON objects. */
#ifndef NETLINK_H
#define NETLINK_H

#include <linux/tagwire_netlink.h>
#include <netlink/attr.h>

#include "output.h"

/* How one attribute goes into the object. */
struct field {
	const char *key;
	void (*add)(json_t *object, const struct field *field,
		    const struct nlattr *attr);
	const struct words *words;
	/* For an @add that keeps it out of the object. */
	void *elsewhere;
};

/* Indexed by attribute. Those that it lacks are passed over. */
struct schema {
	const struct field *fields;
	size_t count;
};

#define SCHEMA(list)                                      \
	{                                                 \
		.fields = (list), .count = COUNT_OF(list) \
	}

void as_number(json_t *object, const struct field *field,
	       const struct nlattr *attr);
void as_hex(json_t *object, const struct field *field,
	    const struct nlattr *attr);
void as_text(json_t *object, const struct field *field,
	     const struct nlattr *attr);
void as_word(json_t *object, const struct field *field,
	     const struct nlattr *attr);
/* An array, with a word for each bit. */
void as_flags(json_t *object, const struct field *field,
	      const struct nlattr *attr);
/* Nothing for zero. */
void as_errno(json_t *object, const struct field *field,
	      const struct nlattr *attr);
void as_address(json_t *object, const struct field *field,
		const struct nlattr *attr);
void as_interface(json_t *object, const struct field *field,
		  const struct nlattr *attr);

/* Copies a struct that may have grown or shrunk; what it lacks is zero. */
void copy_attribute(void *to, size_t size, const struct nlattr *attr);

bool module_is_loaded(void);

/* These exit if the module is not loaded. @flags is 0 or NLM_F_DUMP. */
struct nl_msg *new_request(enum tgw_genl_command command, int flags);
void put_bytes(struct nl_msg *request, int type, const void *bytes, int size);
/* @size is that of the attribute: 1, 2, 4 or 8. */
void put_number(struct nl_msg *request, int type, uint64_t value, size_t size);
#define put_value(request, attribute, type, value) \
	put_number(request, attribute, value, sizeof(type))
/* Exits if there is no such interface. */
void put_interface(struct nl_msg *request, int type, const char *name);

struct answer {
	/* An object for each message. */
	json_t *rows;
	/* 0, or the errno with which the module refused, and its reason. */
	int error;
	const char *reason;
};

/* Both free @request. @schema may be NULL if no rows are expected. */
struct answer try_request(struct nl_msg *request, const struct schema *schema);
/* Returns the rows, or exits with "cannot @what". */
json_t *perform_request(struct nl_msg *request, const struct schema *schema,
			const char *what);

void join_group(const char *name);
/* Waits for at least one. The error is ENOBUFS if some were dropped. */
struct answer next_events(const struct schema *schema);

#endif /* NETLINK_H */
