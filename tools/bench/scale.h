/* SPDX-License-Identifier: MIT */
/* The measurements of scale-bench. Each prints samples as "MEASURE VALUE". */
#ifndef SCALE_H
#define SCALE_H

#include <sys/types.h>
#include <tagwire.h>

/* An endpoint with one peer, which answers every message. */
struct client {
	struct tgw_endpoint *ep;
	uint32_t server;
};

/* All of these exit on failure. */
int must(int result, const char *what);
pid_t must_fork(void);
void must_succeed(pid_t child);
void write_text(const char *path, const char *text);
unsigned int parse_count(const char *text);

double seconds(void);
double median(double *values, size_t count);
void report(const char *measure, double value);

/* @server is an address as text. Nothing is sent yet. */
struct client open_client(const char *server);
/* Returns how many seconds it took. */
double ping(const struct client *client);

/* Kernel memory in use. Only differences mean anything. */
double first_kernel_bytes(void);
double kernel_bytes(void);
/* Each @number makes another address from @address. Returns the peer. */
uint32_t add_invented_peer(struct tgw_endpoint *ep, struct tgw_address address,
			   uint32_t number);

/* The commands. main() has checked that there are enough arguments. */
void run_job(char **arguments);
void time_first_messages(char **arguments);
void time_beside_flood(char **arguments);
void weigh_endpoints(char **arguments);
void weigh_link(char **arguments);
void time_idle_job(char **arguments);
void compare_loads(char **arguments);

#endif /* SCALE_H */
