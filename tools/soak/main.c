// SPDX-License-Identifier: MIT
/* tagwire-soak runs in the rig's first guest, and starts itself in the second. */
#include <err.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "supervisor.h"

/* No outage here is meant to lose a link, however slow the machine. */
#define RESET_HOST "reset-host --netem link_timeout_ms=60000"

static const char usage[] =
	"usage: tagwire-soak [OPTION...], in guests of tools/vm/run that have two CPUs\n"
	"  --seconds N      go on for at least this long (30)\n"
	"  --operations N   and for at least so many operations (0)\n"
	"  --seed N         for every process's choices (1)\n"
	"  --patience N     seconds after which anything has hung (120)\n"
	"  --plant FAULT    commit one: lose, repeat, reorder, corrupt or hang\n";

static uint64_t parse_number(const char *text)
{
	char *end;
	uint64_t number = strtoull(text, &end, 10);

	if (*text < '0' || *text > '9' || *end || number > UINT32_MAX)
		errx(2, "'%s' is not a number of up to 32 bits", text);
	return number;
}

static enum plant parse_plant(const char *text)
{
	static const char *const names[PLANTS] = {
		[LOSE] = "lose",       [REPEAT] = "repeat",
		[REORDER] = "reorder", [CORRUPT] = "corrupt",
		[HANG] = "hang",
	};

	for (enum plant plant = LOSE; plant < PLANTS; plant++)
		if (!strcmp(text, names[plant]))
			return plant;
	errx(2, "there is no fault '%s'", text);
}

static void parse_options(int argc, char **argv, struct settings *settings)
{
	static const struct option options[] = {
		{ "seconds", required_argument, NULL, 't' },
		{ "operations", required_argument, NULL, 'n' },
		{ "seed", required_argument, NULL, 's' },
		{ "patience", required_argument, NULL, 'w' },
		{ "plant", required_argument, NULL, 'p' },
		/* These two are how the program starts itself. */
		{ "second-host", no_argument, NULL, '2' },
		{ "seat", required_argument, NULL, 'x' },
		{}
	};
	int option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) >= 0) {
		switch (option) {
		case 't':
			settings->duration = parse_number(optarg) * SECOND;
			break;
		case 'n':
			settings->operations = parse_number(optarg);
			break;
		case 's':
			settings->seed = parse_number(optarg);
			break;
		case 'w':
			settings->patience = parse_number(optarg) * SECOND;
			break;
		case 'p':
			settings->plant = parse_plant(optarg);
			break;
		case '2':
			settings->host = 1;
			break;
		case 'x':
			attach_board();
			work(parse_number(optarg));
		default:
			fputs(usage, stderr);
			exit(2);
		}
	}
	if (optind < argc)
		errx(2, "what is '%s'?", argv[optind]);
}

static void find_guests(struct settings *settings)
{
	const char *hosts = getenv("TAGWIRE_VM_HOSTS");
	const char *driver = getenv("TAGWIRE_VM_DRIVER");

	if (!hosts || !driver || sysconf(_SC_NPROCESSORS_ONLN) < 2)
		errx(2, "run this with tools/vm/run --cpus 2");
	settings->hosts = parse_number(hosts);
	settings->on_rxe = !strcmp(driver, "rxe");
}

static pid_t start_second_host(char **argv, int argc, int channel)
{
	char **words;
	pid_t pid = fork();

	require(pid >= 0);
	if (pid)
		return pid;
	words = calloc(argc + 4, sizeof(*words));
	require(words);
	words[0] = "on";
	words[1] = "host2";
	memcpy(words + 2, argv, argc * sizeof(*words));
	words[argc + 2] = "--second-host";
	dup2(channel, STDIN_FILENO);
	dup2(channel, STDOUT_FILENO);
	execvp(words[0], words);
	err(1, "on");
}

static int lead_two_hosts(int argc, char **argv)
{
	int ends[2], result, status;
	pid_t second;

	require(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends));
	second = start_second_host(argv, argc, ends[1]);
	close(ends[1]);
	require_equal(0, system(RESET_HOST));
	result = supervise(ends[0], ends[0]);
	shutdown(ends[0], SHUT_WR);
	require(waitpid(second, &status, 0) == second);
	return result || status;
}

int main(int argc, char **argv)
{
	struct settings settings = {
		.seed = 1,
		.duration = 30 * SECOND,
		.patience = 120 * SECOND,
	};
	sigset_t held;

	set_process_name("supervisor");
	parse_options(argc, argv, &settings);
	find_guests(&settings);
	create_board(&settings);
	signal(SIGPIPE, SIG_IGN);
	/* Until a worker has its handler. */
	sigemptyset(&held);
	sigaddset(&held, SIGUSR1);
	sigprocmask(SIG_BLOCK, &held, NULL);

	if (settings.hosts == 1)
		return supervise(-1, -1);
	if (!settings.host)
		return lead_two_hosts(argc, argv);
	require_equal(0, system(RESET_HOST " >&2"));
	return supervise(STDIN_FILENO, STDOUT_FILENO);
}
