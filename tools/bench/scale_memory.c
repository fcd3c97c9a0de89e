// SPDX-License-Identifier: MIT
/*
 * Kernel memory, without asking tagwire: what a quiet host has in use, other than
 * for processes and files. So sockets, queue pairs and threads count too.
 */
#include <err.h>
#include <glob.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "scale.h"

#define ENDPOINTS 128
#define IDLE_PEERS 50000
/* Where an address has the upper half of its endpoint's id. */
#define ID_OFFSET 20
/* For memory that is freed by RCU or by a worker. */
#define SETTLE_US 500000
#define POLL_US 50000
#define LINKS "/sys/kernel/debug/tagwire/links"

static FILE *must_open(const char *path)
{
	FILE *file = fopen(path, "r");

	if (!file)
		err(1, "%s", path);
	return file;
}

/* Of the numbers that follow @label as the first word of a line. */
static double sum_of(const char *path, const char *label)
{
	FILE *file = must_open(path);
	char line[256];
	double sum = 0;

	while (fgets(line, sizeof(line), file)) {
		const char *word = line + strspn(line, " ");

		if (!strncmp(word, label, strlen(label)))
			sum += strtod(word + strlen(label), NULL);
	}
	fclose(file);
	return sum;
}

/* Until a cache is shrunk, the free objects that CPUs hold count as in use. */
static void shrink_slabs(void)
{
	glob_t caches;

	if (glob("/sys/kernel/slab/*/shrink", GLOB_NOSORT, NULL, &caches))
		errx(1, "/sys/kernel/slab has no caches");
	for (size_t i = 0; i < caches.gl_pathc; i++)
		write_text(caches.gl_pathv[i], "1");
	globfree(&caches);
}

static double slab_object_bytes(void)
{
	FILE *file = must_open("/proc/slabinfo");
	double bytes = 0;
	char line[256];

	/* A cache's name, then its objects in use, all objects, and their size. */
	while (fgets(line, sizeof(line), file)) {
		char *at = line + strcspn(line, " ");
		double in_use = strtod(at, &at);

		strtod(at, &at);
		bytes += in_use * strtod(at, NULL);
	}
	fclose(file);
	return bytes;
}

double kernel_bytes(void)
{
	static const char *const other_pages[] = {
		"nr_free_pages ", "nr_anon_pages ", "nr_file_pages ",
		"nr_slab_reclaimable ", "nr_slab_unreclaimable "
	};
	double pages;

	usleep(SETTLE_US);
	shrink_slabs();
	write_text("/proc/sys/vm/stat_refresh", "1");
	/* These are the free pages that CPUs hold. */
	pages = sum_of("/proc/zoneinfo", "count:");
	for (size_t i = 0; i < sizeof(other_pages) / sizeof(*other_pages); i++)
		pages += sum_of("/proc/vmstat", other_pages[i]);
	return slab_object_bytes() - pages * getpagesize();
}

/* The first call leaves some memory of its own in use. */
double first_kernel_bytes(void)
{
	kernel_bytes();
	return kernel_bytes();
}

uint32_t add_invented_peer(struct tgw_endpoint *ep, struct tgw_address address,
			   uint32_t number)
{
	uint32_t peer;

	memcpy(address.bytes + ID_OFFSET, &number, sizeof(number));
	must(tgw_peer_add(ep, &address, &peer), "add");
	return peer;
}

static void add_idle_peers(const struct client *client)
{
	struct tgw_address address;
	uint32_t peer = 0;

	must(tgw_peer_address(client->ep, client->server, &address), "address");
	for (uint32_t i = 0; i < IDLE_PEERS; i++)
		peer = add_invented_peer(client->ep, address, i);
	if (peer < IDLE_PEERS - 1)
		errx(1, "the addresses did not differ");
}

static void report_growth(const char *measure, double *bytes, int count)
{
	double before = *bytes;

	*bytes = kernel_bytes();
	report(measure, (*bytes - before) / count);
}

void weigh_endpoints(char **arguments)
{
	struct client resident = open_client(arguments[0]), clients[ENDPOINTS];
	double bytes;

	ping(&resident);
	bytes = first_kernel_bytes();
	for (int i = 0; i < ENDPOINTS; i++)
		clients[i] = open_client(arguments[0]);
	report_growth("endpoint-bytes", &bytes, ENDPOINTS);
	for (int i = 0; i < ENDPOINTS; i++)
		ping(&clients[i]);
	report_growth("used-peer-bytes", &bytes, ENDPOINTS);
	add_idle_peers(&resident);
	report_growth("idle-peer-bytes", &bytes, IDLE_PEERS);

	for (int i = 0; i < ENDPOINTS; i++)
		tgw_close(clients[i].ep);
	tgw_close(resident.ep);
}

static bool has_link(void)
{
	FILE *file = must_open(LINKS);
	bool any = getc(file) != EOF;

	fclose(file);
	return any;
}

static void forget_link(struct client *client)
{
	tgw_close(client->ep);
	while (has_link())
		usleep(POLL_US);
}

/*
 * Needs a new rail, and a link_idle_ms and link_timeout_ms that it can wait for.
 * What the first link leaves behind is the rail's, for all its links.
 */
void weigh_link(char **arguments)
{
	struct client client = open_client(arguments[0]);
	double bytes = first_kernel_bytes();

	ping(&client);
	forget_link(&client);
	client = open_client(arguments[0]);
	report_growth("shared-bytes", &bytes, 1);
	ping(&client);
	report_growth("link-bytes", &bytes, 1);
	forget_link(&client);
}
