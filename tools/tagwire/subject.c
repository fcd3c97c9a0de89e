// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "subject.h"

static enum tag_layout parse_layout(const char *word)
{
	int layout = value_of(&layout_words, word);

	if (layout < 0)
		misuse("the layouts are openmpi, mpich and raw, not \"%s\"",
		       word);
	return layout;
}

void parse_subject_option(struct subject *subject, int option)
{
	switch (option) {
	case 'f':
		subject->from_files = true;
		break;
	case 'p':
		select_pid(&subject->selection, optarg);
		break;
	case 'g':
		subject->selection.cgroup = optarg;
		break;
	case 't':
		subject->layout = parse_layout(optarg);
		subject->layout_given = true;
		break;
	default:
		subject->limit =
			number_argument("--limit", optarg, 0, UINT32_MAX);
	}
}

static void load_live(struct snapshot *snapshot, struct subject *subject,
		      bool all_queues)
{
	struct selection all = {};
	struct dump dump = take_dump(all_queues ? &all : &subject->selection,
				     true, subject->limit);

	load_dump(snapshot, dump, "the module's answer");
	json_decref(dump.json);
	free(dump.entries);
}

struct snapshot load_subject(struct subject *subject, int argc, char **argv,
			     bool all_queues)
{
	struct snapshot snapshot = {};

	if (subject->from_files) {
		if (optind == argc)
			misuse("--from needs the files that tagwire dump wrote");
		while (optind < argc)
			load_file(&snapshot, argv[optind++]);
	} else {
		select_pids(&subject->selection, argc, argv);
		load_live(&snapshot, subject, all_queues);
	}
	for_each_in(process, snapshot.processes) {
		process->selected = selects(&subject->selection, process->pid,
					    process->cgroup);
		if (subject->layout_given)
			process->layout = subject->layout;
	}
	expect_selected(&subject->selection);
	join_dumps(&snapshot);
	return snapshot;
}

json_t *process_json(const struct process *process)
{
	json_t *object = json_object();

	set_text(object, "host",
		 process->host ? process->host->name : process->address);
	if (process->pid)
		set_number(object, "pid", process->pid);
	if (process->rank != NO_RANK)
		set_number(object, "rank", process->rank);
	if (!process->unseen)
		set_text(object, "command", process->command);
	return object;
}
