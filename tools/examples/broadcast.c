// SPDX-License-Identifier: MIT
/*
 * A broadcast down a binary tree whose processes do nothing. Each leaves puts to
 * its children with the module, to start when its own copy has come, and stops.
 * Only the first process of each host stays, asleep, to let the others go on.
 */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <tagwire.h>
#include <unistd.h>

#include "exchange.h"

#define PROCESSES 8
#define HOSTS_MAX 32
#define PORT "7472"
#define PATIENCE_NS 60000000000ULL

#define WORDS 32768
#define KEY 1
#define TAG_READY 1
#define TAG_DONE 2

static const char usage[] =
	"usage: tagwire-broadcast [HOSTS INDEX ADDRESS]\n"
	"\n"
	"With more than one host, run it on each: INDEX says which this is, from 0,\n"
	"and ADDRESS is host 0's. They swap addresses on its TCP port " PORT
	".\n";

/* Ranks go round the hosts, so the first on each host has the host's index. */
struct job {
	const char *address;
	uint32_t hosts, rank, size;
	pid_t others[PROCESSES - 1];

	struct tgw_endpoint *ep;
	uint32_t peers[HOSTS_MAX * PROCESSES];
	/* Counts the puts into @words. */
	uint32_t counter;
	/* To two children and to the root. */
	struct tgw_request puts[3];
	int put_count;
	uint64_t words[WORDS];
};

static void must(int result, const char *what)
{
	if (result < 0)
		errx(1, "%s: %s", what, tgw_strerror(result));
}

static uint64_t word_at(uint64_t index)
{
	return index * index + 1;
}

/* The region comes first: a peer may use it as soon as it has the address. */
static void join(struct job *job)
{
	struct tgw_address addresses[HOSTS_MAX * PROCESSES];
	uint64_t key = KEY;
	int result;

	must(tgw_open(NULL, &job->ep), "cannot open an endpoint");
	must(tgw_register(job->ep, job->words, sizeof(job->words),
			  TGW_REGION_WRITE | TGW_REGION_KEY, &key),
	     "cannot register");
	must(tgw_counter_open(job->ep, &job->counter), "cannot open a counter");
	must(tgw_counter_bind_region(job->ep, job->counter,
				     TGW_COUNT_REMOTE_WRITE, key),
	     "cannot bind the counter");

	must(tgw_address(job->ep, &addresses[job->rank]),
	     "cannot get the address");
	result = exchange_addresses(job->address, PORT, job->rank, job->size,
				    addresses);
	if (result)
		errx(1, "rank %u cannot meet the others at %s: %s", job->rank,
		     job->address, strerror(-result));
	for (uint32_t rank = 0; rank < job->size; rank++)
		must(tgw_peer_add(job->ep, &addresses[rank], &job->peers[rank]),
		     "cannot add a peer");
}

static void put_when(struct job *job, uint64_t threshold, uint32_t rank,
		     size_t length)
{
	struct tgw_request *request = &job->puts[job->put_count++];

	tgw_set_trigger(request, job->counter, threshold);
	must(tgw_post_put(job->ep, tgw_at(job->peers[rank], KEY, 0), 0,
			  job->words, length, TGW_TRIGGERED, request, NULL),
	     "cannot post a put");
}

static void pass_on_when(struct job *job, uint64_t threshold)
{
	for (uint32_t child = 2 * job->rank + 1;
	     child <= 2 * job->rank + 2 && child < job->size; child++)
		put_when(job, threshold, child, sizeof(job->words));
}

static void await_stops(struct job *job)
{
	int status;

	for (int i = 0; i < PROCESSES - 1; i++)
		if (waitpid(job->others[i], &status, WUNTRACED) < 0 ||
		    !WIFSTOPPED(status))
			errx(1, "a process failed before the broadcast");
}

static void lead(struct job *job)
{
	await_stops(job);
	for (uint32_t host = 1; host < job->hosts; host++)
		must(tgw_recv64(job->ep, job->peers[host], TAG_READY, NULL, 0,
				NULL),
		     "a host failed");

	for (int i = 0; i < WORDS; i++)
		job->words[i] = word_at(i);
	pass_on_when(job, 0);
	must(tgw_counter_wait(job->ep, job->counter, job->size - 1,
			      tgw_deadline(PATIENCE_NS)),
	     "the broadcast did not finish");
	printf("%zu bytes reached %u processes, of which %u were stopped\n",
	       sizeof(job->words), job->size - 1, job->size - job->hosts);

	for (uint32_t host = 1; host < job->hosts; host++)
		must(tgw_send64(job->ep, job->peers[host], TAG_DONE, NULL, 0),
		     "a host failed");
}

static void follow(struct job *job)
{
	pass_on_when(job, 1);
	/* An empty put changes nothing at the root, but counts there. */
	put_when(job, 1, 0, 0);
	if (job->rank >= job->hosts) {
		raise(SIGSTOP);
		return;
	}
	await_stops(job);
	must(tgw_send64(job->ep, job->peers[0], TAG_READY, NULL, 0) ?:
		     tgw_recv64(job->ep, job->peers[0], TAG_DONE, NULL, 0,
				NULL),
	     "the root failed");
}

static void run_rank(struct job *job)
{
	join(job);
	if (job->rank)
		follow(job);
	else
		lead(job);
	for (int i = 0; i < WORDS; i++)
		if (job->words[i] != word_at(i))
			errx(1, "rank %u has a wrong word at %d", job->rank, i);
	for (int i = 0; i < job->put_count; i++)
		must(tgw_wait(job->ep, &job->puts[i], TGW_FOREVER),
		     "a put failed");
	tgw_close(job->ep);
}

static void parse_arguments(struct job *job, int argc, char **argv)
{
	char extra;

	job->address = argc == 4 ? argv[3] : "localhost";
	job->hosts = 1;
	if (argc != 1 &&
	    (argc != 4 || sscanf(argv[1], "%u%c", &job->hosts, &extra) != 1 ||
	     sscanf(argv[2], "%u%c", &job->rank, &extra) != 1 ||
	     job->hosts > HOSTS_MAX || job->rank >= job->hosts)) {
		fputs(usage, stderr);
		exit(2);
	}
	job->size = job->hosts * PROCESSES;
}

int main(int argc, char **argv)
{
	static struct job job;
	int status, failed = 0;

	parse_arguments(&job, argc, argv);
	for (int i = 0; i < PROCESSES - 1; i++) {
		job.others[i] = fork();
		if (job.others[i] < 0)
			err(1, "cannot start a process");
		if (!job.others[i]) {
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			job.rank += (i + 1) * job.hosts;
			run_rank(&job);
			return 0;
		}
	}
	run_rank(&job);
	for (int i = 0; i < PROCESSES - 1; i++)
		kill(job.others[i], SIGCONT);
	while (wait(&status) > 0)
		failed |= status;
	return !!failed;
}
