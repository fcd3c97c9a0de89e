/* SPDX-License-Identifier: MIT */
/* Lets the processes of a job, on any hosts, learn each other's addresses. */
#ifndef EXCHANGE_H
#define EXCHANGE_H

#include <tagwire.h>

/**
 * exchange_addresses() - give one address, and get everybody's
 * @host: where rank 0 runs; it listens on this address only
 * @port: a free TCP port there
 * @rank: this process's number, from 0
 * @size: the number of processes
 * @addresses: @size of them, by rank, with this process's own filled in
 *
 * Every process calls this once, in any order. Whoever can reach the port can
 * join, so use a network that you trust.
 *
 * Return: 0, or a negative errno for strerror(): -ENXIO if @host or @port does
 * not resolve, -ETIMEDOUT after a minute without news of a process, -EPROTO if
 * two have one rank or disagree on @size, or a socket's error.
 */
int exchange_addresses(const char *host, const char *port, uint32_t rank,
		       uint32_t size, struct tgw_address *addresses);

#endif /* EXCHANGE_H */
