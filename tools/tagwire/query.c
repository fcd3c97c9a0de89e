// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "process.h"
#include "query.h"
#include "text.h"

static void as_counter(json_t *object, const struct field *field,
		       const struct nlattr *attr)
{
	struct tgw_statistic counter;

	copy_attribute(&counter, sizeof(counter), attr);
	counter.name[sizeof(counter.name) - 1] = '\0';
	if (!json_object_get(object, field->key))
		json_object_set_new(object, field->key, json_object());
	set_number(json_object_get(object, field->key), counter.name,
		   counter.value);
}

static void as_present(json_t *object, const struct field *field,
		       const struct nlattr *attr)
{
	set_flag(object, field->key, attr);
}

static void as_prefix(json_t *object, const struct field *field,
		      const struct nlattr *attr)
{
	struct tgw_rail_prefix prefix;
	const char *address;

	copy_attribute(&prefix, sizeof(prefix), attr);
	address = address_text(prefix.address);
	if (!strchr(address, ':'))
		prefix.length -= V4_MAPPED_BITS;
	json_array_append_new(array_at(object, field->key),
			      json_sprintf("%s/%u", address, prefix.length));
}

static void as_entry(json_t *object, const struct field *field,
		     const struct nlattr *attr)
{
	struct tgw_queue_entry entry;

	(void)object;
	copy_attribute(&entry, sizeof(entry), attr);
	add_entry(field->elsewhere, &entry);
}

static const struct field host_fields[] = {
	[TGW_A_HOST_INCARNATION] = { "incarnation", as_hex },
	[TGW_A_HOST_VERSION] = { "module_version", as_text },
	[TGW_A_HOST_ENDPOINTS] = { "endpoint_count", as_number },
	[TGW_A_HOST_STAT] = { "counters", as_counter },
};

static const struct field rail_fields[] = {
	[TGW_A_RAIL_IFINDEX] = { "interface", as_interface },
	[TGW_A_RAIL_ADDRESS] = { "address", as_address },
	[TGW_A_RAIL_PORT] = { "port", as_number },
	[TGW_A_RAIL_ALLOW] = { "allow", as_prefix },
	[TGW_A_RAIL_TRANSPORTS] = { "required", as_flags, &transport_words },
	[TGW_A_RAIL_DEVICE] = { "device", as_text },
	[TGW_A_RAIL_ACTIVE] = { "transports", as_flags, &transport_words },
	[TGW_A_RAIL_KEYED] = { "keyed", as_present },
	[TGW_A_RAIL_DSCP] = { "dscp", as_number },
	[TGW_A_RAIL_SERVICE_LEVEL] = { "service_level", as_number },
};

static const struct field link_fields[] = {
	[TGW_A_LINK_INCARNATION] = { "incarnation", as_hex },
	[TGW_A_LINK_ADDRESS] = { "address", as_address },
	[TGW_A_LINK_PORT] = { "port", as_number },
	[TGW_A_LINK_STATUS] = { "state", as_word, &link_status_words },
	[TGW_A_LINK_ERROR] = { "error", as_errno },
	[TGW_A_LINK_IFINDEX] = { "rail", as_interface },
	[TGW_A_LINK_TRANSPORT] = { "transport", as_word, &transport_words },
	[TGW_A_LINK_PAIRS] = { "pairs", as_number },
	[TGW_A_LINK_CREDITS] = { "credits", as_number },
	[TGW_A_LINK_UNACKED] = { "unacked", as_number },
	[TGW_A_LINK_RTT_US] = { "rtt_us", as_number },
	[TGW_A_LINK_SILENCE_MS] = { "silence_ms", as_number },
	[TGW_A_LINK_RECONNECTS] = { "reconnects", as_number },
	[TGW_A_LINK_RESENDS] = { "resends", as_number },
	[TGW_A_LINK_REPLAYS] = { "replays", as_number },
	[TGW_A_LINK_FRAMES_SENT] = { "frames_sent", as_number },
	[TGW_A_LINK_FRAMES_RECEIVED] = { "frames_received", as_number },
	[TGW_A_LINK_BULK_SENT] = { "bulk_bytes_sent", as_number },
	[TGW_A_LINK_BULK_RECEIVED] = { "bulk_bytes_received", as_number },
};

static const struct field endpoint_fields[] = {
	[TGW_A_ENDPOINT_ID] = { "id", as_number },
	[TGW_A_ENDPOINT_HOST] = { "incarnation", as_hex },
	[TGW_A_ENDPOINT_PID] = { "pid", as_number },
	[TGW_A_ENDPOINT_COMM] = { "command", as_text },
	[TGW_A_ENDPOINT_UID] = { "uid", as_number },
	[TGW_A_ENDPOINT_CGROUP] = { "cgroup", as_text },
	[TGW_A_ENDPOINT_FLAGS] = { "flags", as_flags, &endpoint_flag_words },
	[TGW_A_ENDPOINT_AGE] = { "age_ms", as_number },
	[TGW_A_ENDPOINT_PEERS] = { "peer_count", as_number },
	[TGW_A_ENDPOINT_POSTED] = { "posted", as_number },
	[TGW_A_ENDPOINT_UNEXPECTED] = { "unexpected", as_number },
	[TGW_A_ENDPOINT_UNFINISHED] = { "unfinished", as_number },
	[TGW_A_ENDPOINT_UNREAD] = { "unread", as_number },
	[TGW_A_ENDPOINT_UNREAPED] = { "unreaped", as_number },
	[TGW_A_ENDPOINT_MEMORY] = { "memory_bytes", as_number },
	[TGW_A_ENDPOINT_HELD_MESSAGES] = { "held_messages", as_number },
	[TGW_A_ENDPOINT_HELD_BYTES] = { "held_bytes", as_number },
	[TGW_A_ENDPOINT_BUDGET_MESSAGES] = { "budget_messages", as_number },
	[TGW_A_ENDPOINT_BUDGET_BYTES] = { "budget_bytes", as_number },
	[TGW_A_ENDPOINT_STAT] = { "counters", as_counter },
};

static const struct field peer_fields[] = {
	[TGW_A_PEER_NUMBER] = { "number", as_number },
	[TGW_A_PEER_HOST] = { "incarnation", as_hex },
	[TGW_A_PEER_ID] = { "id", as_number },
	[TGW_A_PEER_ADDRESS] = { "address", as_address },
	[TGW_A_PEER_PID] = { "pid", as_number },
	[TGW_A_PEER_STATE] = { "state", as_word, &peer_state_words },
	[TGW_A_PEER_ERROR] = { "error", as_errno },
	[TGW_A_PEER_FLAGS] = { "flags", as_flags, &pair_flag_words },
	[TGW_A_PEER_CREDIT_MESSAGES] = { "credit_messages", as_number },
	[TGW_A_PEER_CREDIT_BYTES] = { "credit_bytes", as_number },
	[TGW_A_PEER_HELD_MESSAGES] = { "held_messages", as_number },
	[TGW_A_PEER_HELD_BYTES] = { "held_bytes", as_number },
};

static const struct schema host_schema = SCHEMA(host_fields);
static const struct schema rail_schema = SCHEMA(rail_fields);
const struct schema link_schema = SCHEMA(link_fields);
static const struct schema endpoint_schema = SCHEMA(endpoint_fields);
static const struct schema peer_schema = SCHEMA(peer_fields);

json_t *query_host(void)
{
	json_t *rows = perform_request(new_request(TGW_CMD_HOST_GET, 0),
				       &host_schema, "read the counters");
	char name[HOST_NAME_MAX + 1] = "";
	json_t *host = json_object();

	gethostname(name, sizeof(name) - 1);
	set_text(host, "host", name);
	json_object_update(host, json_array_get(rows, 0));
	json_decref(rows);
	return host;
}

json_t *query_rails(void)
{
	return perform_request(new_request(TGW_CMD_RAIL_GET, NLM_F_DUMP),
			       &rail_schema, "list the rails");
}

json_t *query_links(void)
{
	return perform_request(new_request(TGW_CMD_LINK_GET, NLM_F_DUMP),
			       &link_schema, "list the links");
}

json_t *query_endpoints(void)
{
	json_t *endpoint,
		*endpoints = perform_request(new_request(TGW_CMD_ENDPOINT_GET,
							 NLM_F_DUMP),
					     &endpoint_schema,
					     "list the endpoints");

	for_each_item(endpoint, endpoints)
		add_process_state(endpoint);
	return endpoints;
}

/* NULL if the endpoint is busy or has closed, which must not hide the others. */
static json_t *dump_of(const json_t *endpoint, enum tgw_genl_command command,
		       const struct schema *schema, uint32_t limit)
{
	struct nl_msg *request = new_request(command, NLM_F_DUMP);
	uint64_t id = get_number(endpoint, "id");
	struct answer answer;

	put_value(request, TGW_A_ENDPOINT_ID, uint64_t, id);
	if (limit)
		put_value(request, TGW_A_ENDPOINT_LIMIT, uint32_t, limit);
	answer = try_request(request, schema);
	if (!answer.error)
		return answer.rows;
	if (answer.error == EBUSY)
		remark("left out the queues of pid %" PRIu64
		       ", endpoint %" PRIu64 ": %s",
		       get_number(endpoint, "pid"), id, answer.reason);
	else if (answer.error != ENOENT)
		fail("cannot read the queues: %s", answer.reason);
	json_decref(answer.rows);
	return NULL;
}

struct entry_list query_queues(json_t *endpoint, uint32_t limit)
{
	struct entry_list entries = {};
	const struct field fields[] = {
		[TGW_A_QUEUE_ENTRY] = { .add = as_entry,
					.elsewhere = &entries },
	};
	const struct schema schema = SCHEMA(fields);
	json_t *parts = dump_of(endpoint, TGW_CMD_QUEUE_GET, &schema, limit);
	json_t *peers = NULL;

	/* The peers come second, so that they include those of the entries. */
	if (parts)
		peers = dump_of(endpoint, TGW_CMD_PEER_GET, &peer_schema, 0);
	if (!peers)
		entries.count = 0;
	json_object_set_new(endpoint, "peers", peers ?: json_array());
	json_decref(parts);
	return entries;
}

json_t *find_endpoint(const json_t *endpoints, uint64_t id)
{
	size_t low = 0, high = json_array_size(endpoints);

	while (low < high) {
		size_t middle = (low + high) / 2;
		json_t *endpoint = json_array_get(endpoints, middle);

		if (get_number(endpoint, "id") == id)
			return endpoint;
		if (get_number(endpoint, "id") < id)
			low = middle + 1;
		else
			high = middle;
	}
	return NULL;
}
