// SPDX-License-Identifier: MIT
/*
 * A parallel sample sort. Rank 0 deals the input out. Each rank sorts its share
 * and sends samples of it to rank 0, which picks the lines that divide all into
 * equal ranges. The ranks swap lines so that each holds one range, sort again,
 * and hand their ranges to rank 0 to print.
 */
#include <err.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <tagwire.h>
#include <unistd.h>

#include "exchange.h"
#include "text.h"

#define RANKS_MAX 256
#define SAMPLES 32
/* The start of a line divides the others just as well as all of it. */
#define SAMPLE_LENGTH 100

static const char usage[] =
	"usage: tagwire-sort [OPTION...] [FILE]\n"
	"\n"
	"Sorts lines as \"LC_ALL=C sort\" does. Run it once on each host; host 0 reads\n"
	"FILE or standard input, and prints the result.\n"
	"\n"
	"  -n N         processes on each host (4)\n"
	"  -H N         number of hosts (1)\n"
	"  -i N         which of them this is, from 0 (0)\n"
	"  -a ADDRESS   host 0's name or address (localhost)\n"
	"  -p PORT      a free TCP port there, for swapping addresses (7471)\n"
	"  -v           have each process say what it did\n";

enum tag {
	TAG_SHARE,
	TAG_SAMPLES,
	TAG_DIVIDERS,
	TAG_BUCKET,
	TAG_RANGE,
	TAG_BODY,
	TAG_DONE
};

struct job {
	const char *address, *port, *path;
	uint32_t processes, hosts, host;
	bool verbose;

	uint32_t rank, size;
	struct tgw_endpoint *ep;
	uint32_t peers[RANKS_MAX];
};

static void must(int result, const char *what)
{
	if (result < 0)
		errx(1, "%s: %s", what, tgw_strerror(result));
}

/*
 * A text is two messages: an empty one whose immediate data is the length, then
 * the bytes. Both are unsignalled, so the bytes must stay until a flush or an
 * answer shows that they have arrived.
 */
static void send_text(struct job *job, uint32_t rank, enum tag tag,
		      struct text text)
{
	must(tgw_post_send(job->ep, job->peers[rank], tgw_tag64(tag),
			   text.length, NULL, 0, TGW_DATA | TGW_MORE, NULL,
			   NULL),
	     "cannot send");
	must(tgw_post_send(job->ep, job->peers[rank], tgw_tag96(tag, TAG_BODY),
			   0, text.bytes, text.length, 0, NULL, NULL),
	     "cannot send");
}

/*
 * A receive from any source outlives every sender, so tgw_recv() could wait for
 * ever. Polling also shows a lost peer and a failed unsignalled send.
 */
static struct tgw_completion await(struct job *job, uint32_t peer,
				   struct tgw_tag tag, void *buffer,
				   size_t length)
{
	struct tgw_completion got = {};
	struct tgw_request request;

	must(tgw_post_recv(job->ep, peer, tag, TGW_MASK_EXACT, buffer, length,
			   0, &request, &request),
	     "cannot receive");
	while (got.context != &request) {
		must(tgw_wait_any(job->ep, TGW_FOREVER), "cannot wait");
		must(tgw_poll(job->ep, &got, 1), "cannot poll");
		must(got.status, "the job failed");
	}
	return got;
}

/* Adds to the end of @text. @peer may be TGW_PEER_ANY. */
static void receive_text(struct job *job, uint32_t peer, enum tag tag,
			 struct text *text)
{
	struct tgw_completion head = await(job, peer, tgw_tag64(tag), NULL, 0);

	await(job, head.peer, tgw_tag96(tag, TAG_BODY),
	      text_grow(text, head.data), head.data);
}

/* One text from every rank, in the order of their arrival, and then sorted. */
static struct text gather_sorted(struct job *job, enum tag tag)
{
	struct text all = {};

	for (uint32_t i = 0; i < job->size; i++)
		receive_text(job, TGW_PEER_ANY, tag, &all);
	text_sort(&all);
	return all;
}

static void release(struct job *job, struct text sent)
{
	must(tgw_flush(job->ep, TGW_PEER_ANY), "cannot flush");
	free(sent.bytes);
}

static struct text read_input(const char *path)
{
	FILE *file = path ? fopen(path, "r") : stdin;
	struct text input = {};
	int result;

	if (!file)
		err(1, "%s", path);
	result = text_read(&input, file);
	if (result)
		errx(1, "%s: %s", path ?: "standard input", strerror(-result));
	fclose(file);
	return input;
}

static struct text deal(struct job *job)
{
	struct text input = {}, share = {};

	if (!job->rank) {
		struct text rest = input = read_input(job->path);

		for (uint32_t rank = 0; rank < job->size; rank++)
			send_text(job, rank, TAG_SHARE,
				  text_take(&rest,
					    rest.length / (job->size - rank)));
	}
	receive_text(job, job->peers[0], TAG_SHARE, &share);
	release(job, input);
	text_sort(&share);
	return share;
}

/* The starts of @count lines that divide @text evenly; none if it is empty. */
static struct text sample(struct text text, size_t count)
{
	struct text samples = {};

	for (size_t i = 1; i <= count && text.length; i++) {
		struct text line =
			text_line_at(text, text.length * i / (count + 1));
		size_t length = line.length < SAMPLE_LENGTH ? line.length :
							      SAMPLE_LENGTH;

		memcpy(text_grow(&samples, length), line.bytes, length);
		*text_grow(&samples, 1) = '\n';
	}
	return samples;
}

/* Returns the first line of every range but the first. */
static struct text agree_on_dividers(struct job *job, struct text share)
{
	struct text samples = sample(share, SAMPLES), chosen = {},
		    dividers = {};

	send_text(job, 0, TAG_SAMPLES, samples);
	if (!job->rank) {
		struct text all = gather_sorted(job, TAG_SAMPLES);

		chosen = sample(all, job->size - 1);
		free(all.bytes);
		for (uint32_t rank = 0; rank < job->size; rank++)
			send_text(job, rank, TAG_DIVIDERS, chosen);
	}
	receive_text(job, job->peers[0], TAG_DIVIDERS, &dividers);
	release(job, chosen);
	free(samples.bytes);
	return dividers;
}

/* Uses up @share and @dividers, and returns this rank's range. */
static struct text swap_lines(struct job *job, struct text share,
			      struct text dividers)
{
	struct text rest = share, left = dividers, range;

	for (uint32_t rank = 0; rank < job->size; rank++) {
		struct text bucket;

		if (left.length)
			bucket = text_take_before(&rest,
						  text_line_at(text_take(&left,
									 1),
							       0));
		else
			bucket = text_take(&rest, rest.length);
		send_text(job, rank, TAG_BUCKET, bucket);
	}
	range = gather_sorted(job, TAG_BUCKET);
	release(job, share);
	free(dividers.bytes);
	return range;
}

static void print_ranges(struct job *job)
{
	for (uint32_t rank = 0; rank < job->size; rank++) {
		struct text range = {};

		receive_text(job, job->peers[rank], TAG_RANGE, &range);
		if (fwrite(range.bytes, 1, range.length, stdout) !=
			    range.length ||
		    fflush(stdout))
			err(1, "cannot write the result");
		free(range.bytes);
	}
}

/* Nobody leaves before rank 0 has everything: until then an exit is a failure. */
static void finish(struct job *job)
{
	if (job->rank) {
		must(tgw_recv64(job->ep, job->peers[0], TAG_DONE, NULL, 0,
				NULL),
		     "the job failed");
		return;
	}
	print_ranges(job);
	for (uint32_t rank = 1; rank < job->size; rank++)
		must(tgw_send64(job->ep, job->peers[rank], TAG_DONE, NULL, 0),
		     "cannot send");
}

static void report(struct job *job, struct text range)
{
	struct tgw_stats stats = { .size = sizeof(stats) };

	must(tgw_stats(job->ep, &stats), "cannot read the statistics");
	fprintf(stderr,
		"host %u rank %u: sorted %zu bytes; sent %llu short, %llu buffered, %llu by rendezvous\n",
		job->host, job->rank, range.length,
		stats.module.sent_short + stats.lane_sends,
		stats.module.sent_buffered, stats.module.sent_rendezvous);
}

static void join(struct job *job)
{
	struct tgw_address addresses[RANKS_MAX];
	int result;

	must(tgw_open(NULL, &job->ep), "cannot open an endpoint");
	must(tgw_address(job->ep, &addresses[job->rank]),
	     "cannot get its address");
	result = exchange_addresses(job->address, job->port, job->rank,
				    job->size, addresses);
	if (result)
		errx(1, "rank %u cannot meet the others at %s port %s: %s",
		     job->rank, job->address, job->port, strerror(-result));
	for (uint32_t rank = 0; rank < job->size; rank++)
		must(tgw_peer_add(job->ep, &addresses[rank], &job->peers[rank]),
		     "cannot add a peer");
}

static void run_rank(struct job *job)
{
	struct text share, range;

	join(job);
	share = deal(job);
	range = swap_lines(job, share, agree_on_dividers(job, share));
	send_text(job, 0, TAG_RANGE, range);
	finish(job);
	if (job->verbose)
		report(job, range);
	tgw_close(job->ep);
	free(range.bytes);
}

static uint32_t parse_number(int option, const char *text, long min)
{
	char *end;
	long value = strtol(text, &end, 10);

	if (end == text || *end || value < min || value > RANKS_MAX)
		errx(2, "-%c takes a number from %ld to %d, not '%s'", option,
		     min, RANKS_MAX, text);
	return value;
}

static void parse_options(struct job *job, int argc, char **argv)
{
	int option;

	while ((option = getopt(argc, argv, "n:H:i:a:p:vh")) != -1) {
		switch (option) {
		case 'n':
			job->processes = parse_number(option, optarg, 1);
			break;
		case 'H':
			job->hosts = parse_number(option, optarg, 1);
			break;
		case 'i':
			job->host = parse_number(option, optarg, 0);
			break;
		case 'a':
			job->address = optarg;
			break;
		case 'p':
			job->port = optarg;
			break;
		case 'v':
			job->verbose = true;
			break;
		default:
			fputs(usage, option == 'h' ? stdout : stderr);
			exit(option == 'h' ? 0 : 2);
		}
	}
	job->path = argv[optind];
	job->size = job->processes * job->hosts;
	if (argc - optind > 1)
		errx(2, "it sorts one file");
	if (job->host >= job->hosts)
		errx(2, "-i must be less than -H");
	if (job->size > RANKS_MAX)
		errx(2, "a job has at most %d processes", RANKS_MAX);
}

/* Starts this host's ranks, and ends them all as soon as one fails. */
int main(int argc, char **argv)
{
	struct job job = {
		.address = "localhost",
		.port = "7471",
		.processes = 4,
		.hosts = 1,
	};
	int status;

	parse_options(&job, argc, argv);
	for (uint32_t i = 0; i < job.processes; i++) {
		pid_t child = fork();

		if (child < 0)
			err(1, "cannot start a process");
		if (!child) {
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			job.rank = job.host * job.processes + i;
			run_rank(&job);
			return 0;
		}
	}
	while (wait(&status) > 0)
		if (status)
			return 1;
	return 0;
}
