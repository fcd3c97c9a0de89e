// SPDX-License-Identifier: MIT
/*
 * Fuzzes the module from a process, in a guest with the debug kernel. An input
 * that reaches new code joins the corpus, from which later ones are made.
 */
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/process.h"
#include "watch.h"
#include "world.h"

#define CORPUS_MAX 1024
/* A mutant mostly repeats its parent, which pays only once chance finds little. */
#define FRESH_FIRST 100
#define HANG_SECONDS 300

static const char *const target_names[TARGETS] = { "rings", "netlink" };

static struct {
	enum target target;
	uint64_t seed, runs, seconds, min_blocks;
	const char *out, *replay;
} options = { .seed = 1 };

static struct input corpus[CORPUS_MAX];
static unsigned int inputs_kept;
/* Shared with the parent, which outlives whatever the input does. */
static struct input *running;

static __attribute__((noreturn)) void usage(int status)
{
	fputs("usage: tagwire-fuzz rings|netlink OPTION...\n"
	      "  --runs N        stop after N inputs\n"
	      "  --seconds N     or after so long; give at least one of the two\n"
	      "  --seed N        (1)\n"
	      "  --replay FILE   run only this input, again and again\n"
	      "  --out DIR       keep the running input in DIR/TARGET.input, where it\n"
	      "                  survives a panic, and at the end DIR/TARGET.blocks\n"
	      "  --min-blocks N  fail if fewer blocks of the module were reached\n",
	      status ? stderr : stdout);
	exit(status);
}

static uint64_t parse_number(const char *text)
{
	char *end;
	uint64_t value = strtoull(text, &end, 10);

	if (*text < '0' || *text > '9' || *end)
		usage(2);
	return value;
}

static void parse_options(int argc, char **argv)
{
	static const struct option known[] = {
		{ "runs", required_argument, NULL, 'n' },
		{ "seconds", required_argument, NULL, 't' },
		{ "seed", required_argument, NULL, 's' },
		{ "min-blocks", required_argument, NULL, 'b' },
		{ "replay", required_argument, NULL, 'r' },
		{ "out", required_argument, NULL, 'o' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	int option;

	while ((option = getopt_long(argc, argv, "", known, NULL)) != -1) {
		if (option == 'n')
			options.runs = parse_number(optarg);
		else if (option == 't')
			options.seconds = parse_number(optarg);
		else if (option == 's')
			options.seed = parse_number(optarg);
		else if (option == 'b')
			options.min_blocks = parse_number(optarg);
		else if (option == 'r')
			options.replay = optarg;
		else if (option == 'o')
			options.out = optarg;
		else
			usage(option == 'h' ? 0 : 2);
	}
	if (optind != argc - 1 || (!options.runs && !options.seconds))
		usage(2);
	while (strcmp(argv[optind], target_names[options.target]) != 0)
		if (++options.target == TARGETS)
			usage(2);
}

static const char *out_path(const char *suffix)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s.%s", options.out,
		 target_names[options.target], suffix);
	return path;
}

static FILE *open_or_die(const char *path, const char *mode)
{
	FILE *file = fopen(path, mode);

	if (!file)
		die("%s: %m", path);
	return file;
}

static const struct input *draw_kept(uint64_t *random)
{
	return &corpus[draw(random, inputs_kept < CORPUS_MAX ? inputs_kept :
							       CORPUS_MAX)];
}

static void choose_input(uint64_t runs, uint64_t *random)
{
	if (runs < FRESH_FIRST || !inputs_kept || draw(random, 2)) {
		generate(running, options.target, random);
		return;
	}
	*running = *draw_kept(random);
	mutate(running, draw_kept(random), options.target, random);
}

static void execute(void)
{
	unsigned int edges = edges_covered();

	alarm(HANG_SECONDS);
	for (unsigned int i = 0; i < running->count; i++) {
		run_step(&running->steps[i]);
		age_race();
		collect_coverage();
	}
	reset_world();
	collect_coverage();
	check_kernel_log();
	if (edges_covered() > edges)
		corpus[inputs_kept++ % CORPUS_MAX] = *running;
}

static bool goes_on(uint64_t runs, uint64_t start)
{
	return (!options.runs || runs < options.runs) &&
	       (!options.seconds || (now() - start) / SECOND < options.seconds);
}

static void fuzz(void)
{
	FILE *kept = options.out ? open_or_die(out_path("input"), "we") : NULL;
	static char buffer[STEPS_MAX * 4 * STEP_BYTES];
	uint64_t random = options.seed << 40, runs, steps = 0, start;

	if (kept)
		setbuffer(kept, buffer, sizeof(buffer));
	start_watching();
	build_world();
	for (start = now(), runs = 0; goes_on(runs, start); runs++) {
		set_case("input %" PRIu64 " after %" PRIu64 " s", runs + 1,
			 (now() - start) / SECOND);
		if (!options.replay)
			choose_input(runs, &random);
		if (kept) {
			rewind(kept);
			write_input(kept, running);
		}
		execute();
		steps += running->count;
	}
	printf("# %s: seed %" PRIu64 ", %" PRIu64 " s, %" PRIu64
	       " inputs, %" PRIu64 " steps, %" PRIu64 " completions (%" PRIu64
	       " successes), %u blocks, %u edges\n",
	       target_names[options.target], options.seed,
	       (now() - start) / SECOND, runs, steps, tally.completions,
	       tally.successes, blocks_covered(), edges_covered());
	fflush(stdout);
}

static void finish(void)
{
	running->count = 0;
	if (options.out) {
		FILE *file = open_or_die(out_path("blocks"), "we");

		write_coverage(file);
		require(!fclose(file) && !unlink(out_path("input")));
	}
	if (blocks_covered() < options.min_blocks)
		die("fewer than %" PRIu64 " blocks", options.min_blocks);
}

int main(int argc, char **argv)
{
	pid_t child;
	int status;

	set_process_name("tagwire-fuzz");
	parse_options(argc, argv);
	running = mmap(NULL, sizeof(*running), PROT_READ | PROT_WRITE,
		       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	require(running != MAP_FAILED);
	if (options.replay) {
		FILE *file = open_or_die(options.replay, "re");

		read_input(file, running);
		fclose(file);
	}
	child = fork();
	require(child >= 0);
	if (!child) {
		fuzz();
		finish();
		_exit(0);
	}
	status = reap(child);
	if (status && running->count) {
		printf("# This input %s:\n",
		       status == 128 + SIGALRM ? "hung" : "failed");
		write_input(stdout, running);
	}
	return status != 0;
}
