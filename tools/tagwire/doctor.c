// SPDX-License-Identifier: MIT
/* "tagwire doctor": the command line, and the report. */
#include <stdio.h>

#include "commands.h"
#include "doctor.h"
#include "output.h"
#include "text.h"

static const char usage[] =
	"usage: tagwire doctor [OPTION...]\n"
	"\n"
	"Checks the module, the library, /dev/tagwire, the libfabric provider, the RDMA\n"
	"devices, the rails and the links, and gives the command that fixes each finding.\n"
	"The exit status is 3 if there is a problem; a warning is not one.\n"
	"\n"
	"  -q, --quiet            print only problems, a line each: a node health check\n"
	"  -s, --strict           count warnings as problems\n" JSON_HELP;

static const struct option options[] = { { "quiet", no_argument, NULL, 'q' },
					 { "strict", no_argument, NULL, 's' },
					 {} };

static const char *const verdicts[] = {
	[VERDICT_OK] = "ok",
	[VERDICT_WARNING] = "warning",
	[VERDICT_PROBLEM] = "problem",
};

static bool quiet, strict, troubled;
static json_t *findings;

void diagnose(enum verdict verdict, const char *check, const char *finding,
	      const char *fix)
{
	json_t *row;

	if (strict && verdict == VERDICT_WARNING)
		verdict = VERDICT_PROBLEM;
	troubled |= verdict == VERDICT_PROBLEM;
	if (quiet && verdict != VERDICT_PROBLEM)
		return;
	row = json_object();
	set_text(row, "status", verdicts[verdict]);
	set_text(row, "check", check);
	set_text(row, "finding", finding);
	set_text(row, "fix", fix);
	json_array_append_new(findings, row);
}

static void print_finding(const json_t *row)
{
	const char *check = get_text(row, "check"), *fix = get_text(row, "fix");

	if (quiet) {
		printf("%s: %s; fix: %s\n", check, get_text(row, "finding"),
		       fix);
		return;
	}
	print_wrapped(text("%-8s %-9s ", get_text(row, "status"), check),
		      get_text(row, "finding"));
	if (*fix)
		printf("%-18s fix: %s\n", "", fix);
}

int doctor_main(int argc, char **argv)
{
	json_t *row;
	int option;

	while ((option = next_option(argc, argv, options, usage))) {
		quiet |= option == 'q';
		strict |= option == 's';
	}
	expect_no_operands(argc, argv);
	findings = json_array();
	examine_software();
	examine_network();
	if (want_json)
		print_json(findings);
	else
		for_each_item(row, findings)
			print_finding(row);
	return troubled ? EXIT_TROUBLE : 0;
}
