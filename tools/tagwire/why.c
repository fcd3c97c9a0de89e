// SPDX-License-Identifier: MIT
/* "tagwire why": the command line, and the report. */
#include <inttypes.h>
#include <stdio.h>

#include "commands.h"
#include "subject.h"
#include "text.h"
#include "why.h"

/* Without --all, a job of any size still fits on a screen or two. */
#define PROCESSES_SHOWN 8
#define WAITS_SHOWN 3
#define FINDINGS_SHOWN 4
#define DETAILS_SHOWN 6

static const char usage[] =
	"usage: tagwire why [OPTION...] [PID...]\n"
	"       tagwire why [OPTION...] --from FILE...\n"
	"\n"
	"Says what processes wait for, follows the waits, and names the likely cause: a\n"
	"near miss, a deadlock, a peer that is stopped, gone or slow, a full budget or a\n"
	"link that is down. For a job on many hosts, give it a \"tagwire dump\" of each.\n"
	"The exit status is 3 if it found a cause.\n"
	"\n"
	"  -m, --min-age SECONDS  pass over waits that are younger (1)\n"
	"  -a, --all              do not shorten the report\n" SUBJECT_HELP;

static const struct option options[] = { { "min-age", required_argument, NULL,
					   'm' },
					 { "all", no_argument, NULL, 'a' },
					 SUBJECT_OPTIONS,
					 {} };

static const char *const cause_words[] = {
	[CAUSE_LINK_DOWN] = "link-down", [CAUSE_STOPPED] = "stopped",
	[CAUSE_GONE] = "gone",		 [CAUSE_PAGE_FAULT] = "page-fault",
	[CAUSE_NEAR_MISS] = "near-miss", [CAUSE_BUDGET] = "budget",
	[CAUSE_DEADLOCK] = "deadlock",	 [CAUSE_STALLED] = "stalled",
	[CAUSE_AWAITED] = "awaited",	 [CAUSE_WRONG_PEER] = "wrong-peer",
	[CAUSE_NO_SENDER] = "no-sender", [CAUSE_UNSEEN] = "unseen",
};

static bool show_all;

/* NULL if its waits say it all. */
static const char *activity_sentence(const struct vertex *vertex)
{
	if (is_stuck(vertex))
		return NULL;
	return text("%s %s.", capitalised(vertex->process->full_name),
		    activity(vertex));
}

static json_t *vertex_json(const struct vertex *vertex)
{
	json_t *object = process_json(vertex->process), *waits;

	set_text(object, "state",
		 word_for(&process_state_words, vertex->process->state));
	set_flag(object, "stuck", is_stuck(vertex));
	set_text(object, "activity", activity_sentence(vertex));
	waits = array_at(object, "waits");
	for_each_in(wait, vertex->waits) {
		json_t *row = json_object();

		set_text(row, "waits_for", word_for(&wait_words, wait->reason));
		if (wait->entry->peer)
			json_object_set_new(row, "peer",
					    process_json(wait->entry->peer
								 ->endpoint
								 ->process));
		set_number(row, "age_ms", wait->entry->age_ms);
		set_number(row, "count", wait->others + 1);
		set_text(row, "text", wait_sentence(wait));
		json_array_append_new(waits, row);
	}
	return object;
}

static json_t *finding_json(const struct finding *finding)
{
	json_t *object = json_object();

	set_text(object, "cause", cause_words[finding->cause]);
	set_text(object, "summary", finding->summary);
	for_each_of(culprit, finding->culprits, finding->culprit_count)
		json_array_append_new(array_at(object, "processes"),
				      process_json((*culprit)->process));
	set_number(object, "held_up", finding->held_up);
	json_object_set(object, "details", finding->details);
	set_text(object, "advice", finding->advice);
	return object;
}

static uint64_t left_out(const struct inquiry *inquiry)
{
	uint64_t count = 0;

	/* The depths of one that moves were read at another time than its queues. */
	for_each_of(vertex, inquiry->reached, inquiry->reached_count)
		for_each_in(endpoint, (*vertex)->process->endpoints)
			count += (*vertex)->process->moving ?
					 0 :
					 entries_left_out(endpoint);
	return count;
}

static void print_as_json(const struct inquiry *inquiry,
			  struct finding **ranked)
{
	json_t *report = json_pack("{s[] s[]}", "findings", "processes");

	for_each_of(finding, ranked, inquiry->finding_count)
		json_array_append_new(array_at(report, "findings"),
				      finding_json(*finding));
	for_each_of(vertex, inquiry->reached, inquiry->reached_count)
		if (!(*vertex)->process->unseen)
			json_array_append_new(array_at(report, "processes"),
					      vertex_json(*vertex));
	set_number(report, "left_out", left_out(inquiry));
	print_json(report);
}

/* Leaving out just one would save nothing. */
static size_t shown_of(size_t count, size_t most)
{
	return show_all || count <= most + 1 ? count : most;
}

static void print_rest(const char *lead, size_t count, size_t shown,
		       const char *noun)
{
	if (count > shown)
		printf("%s... and %s; see --all.\n", lead,
		       counted(count - shown, noun));
}

static void print_vertex(const struct vertex *vertex)
{
	size_t count = 0, shown, printed = 0;

	for_each_in(wait, vertex->waits)
		count++;
	shown = shown_of(count, WAITS_SHOWN);
	if (activity_sentence(vertex))
		print_wrapped("", activity_sentence(vertex));
	for_each_in(wait, vertex->waits)
		if (printed++ < shown)
			print_wrapped("", wait_sentence(wait));
	print_rest("", count, shown, "more wait");
}

static void print_vertices(const struct inquiry *inquiry)
{
	size_t count = 0, shown, printed = 0;

	for_each_of(vertex, inquiry->reached, inquiry->reached_count)
		count += !(*vertex)->process->unseen;
	shown = shown_of(count, PROCESSES_SHOWN);
	for_each_of(vertex, inquiry->reached, inquiry->reached_count)
		if (!(*vertex)->process->unseen && printed++ < shown)
			print_vertex(*vertex);
	print_rest("", count, shown, "more process");
}

/* Whether all the other processes that were asked about are behind it. */
static const char *consequence(const struct inquiry *inquiry,
			       const struct finding *finding)
{
	size_t others = inquiry->reached_count - finding->culprit_count;

	if (finding->held_up > 1 && finding->held_up == others &&
	    inquiry->reached_count == inquiry->vertex_count)
		return text("Everyone else waits for this, directly or through others: %s.",
			    counted(others, "process"));
	return text("This holds up %s, directly or through others.",
		    counted(finding->held_up, "other process"));
}

static void print_finding(const struct inquiry *inquiry,
			  const struct finding *finding, bool first)
{
	size_t count = json_array_size(finding->details),
	       shown = shown_of(count, DETAILS_SHOWN);

	putchar('\n');
	print_wrapped(first ? "Likely cause: " : "Also: ",
		      text("%s.", finding->summary));
	for (size_t i = 0; i < shown; i++)
		print_wrapped("  - ",
			      json_string_value(json_array_get(finding->details,
							       i)));
	print_rest("  ", count, shown, "more line");
	if (finding->held_up > 1)
		print_wrapped("  - ", consequence(inquiry, finding));
	print_wrapped("  > ", finding->advice);
}

static void print_report(const struct inquiry *inquiry, struct finding **ranked)
{
	size_t shown = shown_of(inquiry->finding_count, FINDINGS_SHOWN);

	print_vertices(inquiry);
	for (size_t i = 0; i < shown; i++)
		print_finding(inquiry, ranked[i], !i);
	print_rest("\n", inquiry->finding_count, shown, "more finding");
	if (!inquiry->reached_count)
		puts("No process has an endpoint.");
	else if (!inquiry->finding_count)
		puts("\nNo sign of a hang in tagwire.");
	if (left_out(inquiry))
		printf("\nThe newest %" PRIu64
		       " entries of deep queues were not examined; see --limit.\n",
		       left_out(inquiry));
}

int why_main(int argc, char **argv)
{
	struct subject subject = { .limit = DEFAULT_LIMIT };
	struct snapshot snapshot;
	struct inquiry inquiry = { .snapshot = &snapshot, .min_age_ms = 1000 };
	struct finding **ranked;
	int option;

	while ((option = next_option(argc, argv, options, usage))) {
		if (option == 'm')
			inquiry.min_age_ms =
				seconds_argument("--min-age", optarg, 0) /
				NS_PER_MS;
		else if (option == 'a')
			show_all = true;
		else
			parse_subject_option(&subject, option);
	}
	snapshot = load_subject(&subject, argc, argv, true);

	build_graph(&inquiry);
	find_broken_paths(&inquiry);
	find_near_misses(&inquiry);
	find_full_budgets(&inquiry);
	find_deadlocks(&inquiry);
	find_awaited(&inquiry);
	ranked = rank_findings(&inquiry);
	if (want_json)
		print_as_json(&inquiry, ranked);
	else
		print_report(&inquiry, ranked);
	return inquiry.finding_count ? EXIT_TROUBLE : 0;
}
