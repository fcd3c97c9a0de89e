// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "counters.h"
#include "prometheus.h"
#include "text.h"

struct metric {
	const char *name;
	const char *key;
	const char *help;
	/* The value is divided by this, if it is set. */
	double per_unit;
};

static const struct metric link_metrics[] = {
	{ "link_pairs", "pairs", "Pairs of endpoints that use the link." },
	{ "link_credits", "credits", "Packets that it may send now." },
	{ "link_unacked_frames", "unacked", "Frames kept for a reconnect." },
	{ "link_rtt_seconds", "rtt_us", "Its latest round trip.", 1e6 },
	{ "link_reconnects_total", "reconnects",
	  "Connections after the first." },
	{ "link_resends_total", "resends", "Segments that were sent again." },
	{ "link_replays_total", "replays",
	  "Frames sent again after a reconnect." },
	{ "link_sent_frames_total", "frames_sent", "Frames sent." },
	{ "link_received_frames_total", "frames_received", "Frames received." },
	{ "link_sent_bulk_bytes_total", "bulk_bytes_sent", "Bulk data sent." },
	{ "link_received_bulk_bytes_total", "bulk_bytes_received",
	  "Bulk data received." },
	{}
};

static const struct metric endpoint_metrics[] = {
	{ "endpoint_posted", "posted", "Receives that lack a message." },
	{ "endpoint_unexpected", "unexpected",
	  "Messages that lack a receive." },
	{ "endpoint_unfinished", "unfinished", "Other operations under way." },
	{ "endpoint_memory_bytes", "memory_bytes", "Kernel memory in use." },
	{}
};

/* The samples of one name must be together, so they are gathered by name. */
static json_t *families;

static void add_sample(const char *name, const char *help, const char *labels,
		       const char *value)
{
	json_t *lines = json_object_get(families, name);

	if (!lines) {
		lines = json_pack(
			"[o]",
			json_sprintf("# HELP tagwire_%s %s\n# TYPE tagwire_%s %s",
				     name, help, name,
				     ends_with(name, "_total") ? "counter" :
								 "gauge"));
		json_object_set_new(families, name, lines);
	}
	json_array_append_new(lines,
			      json_sprintf("tagwire_%s%s %s", name,
					   *labels ? text("{%s}", labels + 1) :
						     "",
					   value));
}

static void print_families(void)
{
	json_t *lines, *line;
	const char *name;

	json_object_foreach(families, name, lines)
		for_each_item(line, lines)
			puts(json_string_value(line));
	json_decref(families);
}

/* With a comma before it. @value is harmless, and so has no newline. */
static const char *label(const char *name, const char *value)
{
	const char *escaped = "";

	while (*value) {
		int plain = (int)strcspn(value, "\\\"");

		escaped = text("%s%.*s%s%.1s", escaped, plain, value,
			       value[plain] ? "\\" : "", value + plain);
		value += plain + !!value[plain];
	}
	return text(",%s=\"%s\"", name, escaped);
}

static const char *number_at(const json_t *object, const char *key)
{
	return text("%" PRIu64, get_number(object, key));
}

static void add_counters(const char *prefix, const char *labels,
			 json_t *counters)
{
	const char *name, *operation, *path;
	json_t *count;

	json_object_foreach(counters, name, count) {
		const char *value = number_at(counters, name);

		if (!split_counter(name, &operation, &path))
			add_sample(text("%s%s_total", prefix, name),
				   text("The module's counter \"%s\".", name),
				   labels, value);
		else if (!strcmp(path, "bytes"))
			add_sample(text("%sbytes_total", prefix),
				   "Data, by operation.",
				   text("%s%s", labels,
					label("operation", operation)),
				   value);
		else
			add_sample(text("%soperations_total", prefix),
				   "Operations, by kind and path.",
				   text("%s%s%s", labels,
					label("operation", operation),
					label("path", path)),
				   value);
	}
}

static void add_metrics(const struct metric *metrics, const char *labels,
			const json_t *object)
{
	for (const struct metric *m = metrics; m->name; m++)
		if (json_object_get(object, m->key))
			add_sample(m->name, m->help, labels,
				   m->per_unit ?
					   text("%g",
						get_number(object, m->key) /
							m->per_unit) :
					   number_at(object, m->key));
}

void print_host_metrics(const json_t *host, const json_t *links)
{
	json_t *link;

	families = json_object();
	add_sample("module_info", "The module's version.",
		   label("version", get_text(host, "module_version")), "1");
	add_sample("endpoints", "Endpoints that are open.", "",
		   number_at(host, "endpoint_count"));
	add_counters("", "", json_object_get(host, "counters"));
	for_each_item(link, links) {
		const char *labels =
			text("%s%s",
			     label("address", get_text(link, "address")),
			     label("incarnation",
				   get_text(link, "incarnation")));

		/* Its successor may have the same labels. */
		if (has_text(link, "state", "lost"))
			continue;
		add_sample("link_up", "Whether the link has a connection.",
			   labels, has_text(link, "state", "up") ? "1" : "0");
		add_metrics(link_metrics, labels, link);
	}
	print_families();
}

void print_endpoint_metrics(const json_t *endpoints)
{
	json_t *endpoint;

	families = json_object();
	for_each_item(endpoint, endpoints) {
		const char *labels =
			text("%s%s%s%s",
			     label("endpoint", number_at(endpoint, "id")),
			     label("pid", number_at(endpoint, "pid")),
			     label("user", get_text(endpoint, "user")),
			     label("command", get_text(endpoint, "command")));

		add_metrics(endpoint_metrics, labels, endpoint);
		add_counters("endpoint_", labels,
			     json_object_get(endpoint, "counters"));
	}
	print_families();
}
