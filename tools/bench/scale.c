// SPDX-License-Identifier: MIT
/* scale-bench: the programs that tools/bench/scale runs in the guests. */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scale.h"

#define MAX_COUNT 4096

int must(int result, const char *what)
{
	if (result < 0)
		errx(1, "%s: %s", what, tgw_strerror(result));
	return result;
}

pid_t must_fork(void)
{
	pid_t child;

	fflush(stdout);
	child = fork();
	if (child < 0 || (!child && prctl(PR_SET_PDEATHSIG, SIGKILL)))
		err(1, "fork");
	return child;
}

void must_succeed(pid_t child)
{
	int status;

	if (waitpid(child, &status, 0) < 0 || status)
		errx(1, "a process failed");
}

void write_text(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);

	if (fd < 0 || write(fd, text, strlen(text)) < 0)
		err(1, "%s", path);
	close(fd);
}

unsigned int parse_count(const char *text)
{
	char *end;
	unsigned long count = strtoul(text, &end, 10);

	if (end == text || *end || count > MAX_COUNT)
		errx(2, "\"%s\" is not a number up to %d", text, MAX_COUNT);
	return count;
}

double seconds(void)
{
	return tgw_deadline(0) / 1e9;
}

static int compare(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

double median(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare);
	return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

void report(const char *measure, double value)
{
	printf("%s %g\n", measure, value);
	fflush(stdout);
}

struct client open_client(const char *server)
{
	struct tgw_address address;
	struct client client;

	must(tgw_address_parse(server, &address), "the server's address");
	must(tgw_open(NULL, &client.ep), "open");
	must(tgw_peer_add(client.ep, &address, &client.server), "add");
	return client;
}

double ping(const struct client *client)
{
	double start = seconds();
	uint64_t word = 0;

	must(tgw_send64(client->ep, client->server, 0, &word, sizeof(word)),
	     "send");
	must(tgw_recv64(client->ep, client->server, 0, &word, sizeof(word),
			NULL),
	     "receive");
	return seconds() - start;
}

/* Prints its pid and address, and then answers until it is killed. */
static void serve(char **arguments)
{
	char text[TGW_ADDRESS_TEXT_SIZE];
	struct tgw_completion got;
	struct tgw_address address;
	struct tgw_endpoint *ep;
	uint64_t word;

	(void)arguments;
	must(tgw_open(NULL, &ep), "open");
	must(tgw_address(ep, &address), "address");
	tgw_address_format(&address, text);
	printf("%d %s\n", getpid(), text);
	fflush(stdout);
	for (;;) {
		must(tgw_recv64(ep, TGW_PEER_ANY, 0, &word, sizeof(word), &got),
		     "receive");
		must(tgw_send64(ep, got.peer, 0, &word, sizeof(word)), "send");
	}
}

static const struct {
	const char *name;
	int least_arguments;
	const char *arguments;
	void (*run)(char **arguments);
} commands[] = {
	{ "serve", 0, "", serve },
	{ "job", 4, "FIRST-RANK COUNT SIZE COMMAND [NAMESPACE-PREFIX]",
	  run_job },
	{ "first", 1, "SERVER", time_first_messages },
	{ "flood", 2, "SERVER STOPPED-SERVER", time_beside_flood },
	{ "endpoints", 1, "SERVER", weigh_endpoints },
	{ "link", 1, "SERVER", weigh_link },
	{ "idle", 1, "SERVER", time_idle_job },
	{ "load", 0, "", compare_loads },
};

int main(int argc, char **argv)
{
	const size_t count = sizeof(commands) / sizeof(*commands);

	for (size_t i = 0; i < count; i++) {
		if (argc >= 2 + commands[i].least_arguments &&
		    !strcmp(argv[1], commands[i].name)) {
			commands[i].run(argv + 2);
			return 0;
		}
	}
	for (size_t i = 0; i < count; i++)
		fprintf(stderr, "%6s scale-bench %s %s\n",
			i ? "" : "usage:", commands[i].name,
			commands[i].arguments);
	return 2;
}
