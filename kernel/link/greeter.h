/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One side of the HELLOs on a new connection: their form, and the proof that both
 * hosts know the cluster key. What they mean for a link is in hello.c.
 */
#ifndef TGW_LINK_GREETER_H
#define TGW_LINK_GREETER_H

#include "link/packet.h"
#include "link/rail.h"

/**
 * struct tgw_greeter - used by whoever uses @conn
 * @conn: the connection
 * @host: ours
 * @calling: we made the connection
 * @keyed: our host had a key then
 * @challenged: both nonces are in @context, and every later HELLO has a proof
 * @context: what ties those proofs to this connection
 */
struct tgw_greeter {
	struct tgw_conn *conn;
	struct tgw_host *host;
	bool calling;
	bool keyed;
	bool challenged;
	struct tgw_proof_context context;
};

void tgw_greeter_init(struct tgw_greeter *greeter, struct tgw_conn *conn,
		      const struct tgw_outlet *outlet,
		      const struct in6_addr *other, bool calling);

/* If so, the caller's first step is tgw_greeter_challenge(). */
static inline bool tgw_greeter_must_challenge(const struct tgw_greeter *greeter)
{
	return greeter->keyed && !greeter->challenged;
}

int tgw_greeter_challenge(struct tgw_greeter *greeter);

/*
 * Returns the HELLO in @packet, or NULL if it was a challenge, which is then dealt
 * with. Fails with -EPROTO, -EPROTONOSUPPORT, -EKEYREJECTED or an error in sending.
 */
const struct tgw_hello *tgw_greeter_take(struct tgw_greeter *greeter,
					 const struct tgw_arrival *packet);
/* The options of a HELLO that was taken, which are all whole records. */
static inline struct tgw_arrival tgw_hello_options(struct tgw_arrival hello)
{
	tgw_packet_take(&hello, sizeof(struct tgw_hello));
	return hello;
}

/* Begins @packet with a HELLO, which it returns, or NULL if memory is short. */
struct tgw_hello *tgw_greeter_start(struct tgw_greeter *greeter,
				    enum tgw_verdict verdict,
				    struct tgw_packet *packet);
int tgw_greeter_send(struct tgw_greeter *greeter, struct tgw_packet *packet);
int tgw_greeter_refuse(struct tgw_greeter *greeter, enum tgw_verdict verdict,
		       u32 flags);
/* Sends about *@length bytes, and sets that to how many. */
int tgw_greeter_echo(struct tgw_greeter *greeter, u32 *length);

#endif /* TGW_LINK_GREETER_H */
