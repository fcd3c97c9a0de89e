// SPDX-License-Identifier: MIT
#include <errno.h>
#include <net/if.h>
#include <string.h>

#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>

#include "netlink.h"
#include "text.h"

/* The kernel fills as much as was asked for, so a dump takes fewer calls. */
#define RECEIVE_BYTES 32768

static struct nl_sock *connection;
static int family;

void copy_attribute(void *to, size_t size, const struct nlattr *attr)
{
	memset(to, 0, size);
	nla_memcpy(to, attr, size);
}

static uint64_t number_in(const struct nlattr *attr)
{
	switch (nla_len(attr)) {
	case sizeof(uint8_t):
		return nla_get_u8(attr);
	case sizeof(uint16_t):
		return nla_get_u16(attr);
	case sizeof(uint32_t):
		return nla_get_u32(attr);
	default:
		return nla_get_u64(attr);
	}
}

void as_number(json_t *object, const struct field *field,
	       const struct nlattr *attr)
{
	set_number(object, field->key, number_in(attr));
}

void as_hex(json_t *object, const struct field *field,
	    const struct nlattr *attr)
{
	set_hex(object, field->key, number_in(attr));
}

static const char *string_in(const struct nlattr *attr)
{
	return text("%.*s", nla_len(attr), (const char *)nla_data(attr));
}

void as_text(json_t *object, const struct field *field,
	     const struct nlattr *attr)
{
	set_text(object, field->key, string_in(attr));
}

void as_word(json_t *object, const struct field *field,
	     const struct nlattr *attr)
{
	set_word(object, field->key, field->words, number_in(attr));
}

void as_flags(json_t *object, const struct field *field,
	      const struct nlattr *attr)
{
	json_object_set_new(object, field->key,
			    flag_array(field->words, number_in(attr)));
}

void as_errno(json_t *object, const struct field *field,
	      const struct nlattr *attr)
{
	if (number_in(attr))
		set_text(object, field->key, errno_word(number_in(attr)));
}

void as_address(json_t *object, const struct field *field,
		const struct nlattr *attr)
{
	struct in6_addr address;

	copy_attribute(&address, sizeof(address), attr);
	set_text(object, field->key, address_text(&address));
}

void as_interface(json_t *object, const struct field *field,
		  const struct nlattr *attr)
{
	unsigned int index = number_in(attr);
	char name[IF_NAMESIZE];

	set_text(object, field->key,
		 if_indextoname(index, name) ?: text("if%u", index));
}

/* @result comes from libnl. */
static int checked(int result)
{
	if (result < 0)
		fail("netlink: %s", nl_geterror(result));
	return result;
}

static void switch_on(int option)
{
	int on = 1;

	if (setsockopt(nl_socket_get_fd(connection), SOL_NETLINK, option, &on,
		       sizeof(on)))
		fail("netlink: %m");
}

bool module_is_loaded(void)
{
	if (!connection) {
		connection = nl_socket_alloc();
		checked(connection ? genl_connect(connection) : -NLE_NOMEM);
		switch_on(NETLINK_EXT_ACK);
		switch_on(NETLINK_CAP_ACK);
		nl_socket_set_msg_buf_size(connection, RECEIVE_BYTES);
		family = genl_ctrl_resolve(connection, TGW_GENL_NAME);
	}
	return family != -NLE_OBJ_NOTFOUND && checked(family);
}

static void need_module(void)
{
	if (!module_is_loaded())
		fail("the module is not loaded; run \"modprobe tagwire\" as root");
}

struct nl_msg *new_request(enum tgw_genl_command command, int flags)
{
	struct nl_msg *request = nlmsg_alloc();

	need_module();
	if (!request || !genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, family,
				     0, flags, command, TGW_GENL_VERSION))
		fail("out of memory");
	return request;
}

void put_bytes(struct nl_msg *request, int type, const void *bytes, int size)
{
	checked(nla_put(request, type, size, bytes));
}

void put_number(struct nl_msg *request, int type, uint64_t value, size_t size)
{
	if (size == sizeof(uint8_t))
		checked(nla_put_u8(request, type, value));
	else if (size == sizeof(uint16_t))
		checked(nla_put_u16(request, type, value));
	else if (size == sizeof(uint32_t))
		checked(nla_put_u32(request, type, value));
	else
		checked(nla_put_u64(request, type, value));
}

void put_interface(struct nl_msg *request, int type, const char *name)
{
	unsigned int index = if_nametoindex(name);

	if (!index)
		fail("no interface is called \"%s\"", name);
	put_value(request, type, uint32_t, index);
}

struct reading {
	const struct schema *schema;
	struct answer answer;
	bool over;
};

static int on_row(struct nl_msg *message, void *arg)
{
	struct genlmsghdr *header = genlmsg_hdr(nlmsg_hdr(message));
	struct reading *reading = arg;
	const struct schema *schema = reading->schema;
	json_t *row = json_object();
	struct nlattr *attr;
	int left;

	nla_for_each_attr(attr, genlmsg_attrdata(header, 0),
			  genlmsg_attrlen(header, 0), left) {
		size_t type = nla_type(attr);

		if (schema && type < schema->count && schema->fields[type].add)
			schema->fields[type].add(row, &schema->fields[type],
						 attr);
	}
	json_array_append_new(reading->answer.rows, row);
	return NL_OK;
}

/* An acknowledgment and the end of a dump both start with an error number. */
static int on_end(struct nlmsghdr *header, size_t size, struct reading *reading)
{
	struct answer *answer = &reading->answer;
	struct nlattr *reason = NULL;

	if (header->nlmsg_flags & NLM_F_ACK_TLVS)
		reason = nlmsg_find_attr(header, size, NLMSGERR_ATTR_MSG);
	answer->error = -*(int *)nlmsg_data(header);
	answer->reason = reason ? string_in(reason) : strerror(answer->error);
	reading->over = true;
	return NL_STOP;
}

static int on_done(struct nl_msg *message, void *reading)
{
	return on_end(nlmsg_hdr(message), sizeof(int), reading);
}

static int on_ack(struct nl_msg *message, void *reading)
{
	return on_end(nlmsg_hdr(message), sizeof(struct nlmsgerr), reading);
}

static int on_error(struct sockaddr_nl *from, struct nlmsgerr *error,
		    void *reading)
{
	(void)from;
	return on_end((void *)error - NLMSG_HDRLEN, sizeof(*error), reading);
}

static int receive(struct reading *reading)
{
	nl_socket_modify_cb(connection, NL_CB_VALID, NL_CB_CUSTOM, on_row,
			    reading);
	nl_socket_modify_cb(connection, NL_CB_FINISH, NL_CB_CUSTOM, on_done,
			    reading);
	nl_socket_modify_cb(connection, NL_CB_ACK, NL_CB_CUSTOM, on_ack,
			    reading);
	nl_socket_modify_err_cb(connection, NL_CB_CUSTOM, on_error, reading);
	return nl_recvmsgs_default(connection);
}

struct answer try_request(struct nl_msg *request, const struct schema *schema)
{
	struct reading reading = { .schema = schema,
				   .answer.rows = json_array() };

	checked(nl_send_auto(connection, request));
	nlmsg_free(request);
	while (!reading.over) {
		int result = receive(&reading);

		if (!reading.over)
			checked(result);
	}
	return reading.answer;
}

json_t *perform_request(struct nl_msg *request, const struct schema *schema,
			const char *what)
{
	struct answer answer = try_request(request, schema);

	if (answer.error)
		fail("cannot %s: %s", what, answer.reason);
	return answer.rows;
}

void join_group(const char *name)
{
	int group;

	need_module();
	group = checked(genl_ctrl_resolve_grp(connection, TGW_GENL_NAME, name));
	checked(nl_socket_add_membership(connection, group));
	nl_socket_disable_seq_check(connection);
}

struct answer next_events(const struct schema *schema)
{
	struct reading reading = { .schema = schema,
				   .answer.rows = json_array() };
	int result = receive(&reading);

	/* That is what libnl makes of it. */
	if (result == -NLE_NOMEM)
		reading.answer.error = ENOBUFS;
	else
		checked(result);
	return reading.answer;
}
