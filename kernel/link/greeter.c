// SPDX-License-Identifier: GPL-2.0-only
#include <crypto/algapi.h>

#include "link/internal.h"

/* The magic and the versions. */
#define HELLO_PREAMBLE offsetof(struct tgw_hello, verdict)
/* With fewer, granting credits would use up as many as it gives. */
#define MIN_CREDITS 3

/* Returns @real, unless a test has asked for another. */
static u16 our_version(u16 real)
{
	return READ_ONCE(tgw_link_switches.wire_version) ?: real;
}

/* Sets *@last to the last option, if there is one. */
static int hello_check_options(struct tgw_arrival rest,
			       const struct tgw_record **last)
{
	while (rest.length) {
		*last = tgw_record_take(&rest);
		if (!*last)
			return -EPROTO;
		if (le16_to_cpu((*last)->type) & TGW_OPTION_CRITICAL)
			return -EPROTONOSUPPORT;
	}
	return 0;
}

/* A refusal has no terms. */
static bool hello_terms_valid(const struct tgw_hello *hello)
{
	u32 credits = le32_to_cpu(hello->credits);

	if (le16_to_cpu(hello->verdict) > TGW_VERDICT_ACCEPT)
		return true;
	return hello->incarnation && hello->epoch && hello->port &&
	       ntohs(hello->port) < PROT_SOCK &&
	       le32_to_cpu(hello->packet_size) >= TGW_PACKET_MIN &&
	       credits >= MIN_CREDITS && credits <= TGW_CREDITS_MAX;
}

static int hello_check(const struct tgw_arrival *packet,
		       const struct tgw_record **last)
{
	const struct tgw_hello *hello = packet->bytes;

	if (packet->length < HELLO_PREAMBLE ||
	    le32_to_cpu(hello->magic) != TGW_HELLO_MAGIC)
		return -EPROTO;
	if (le16_to_cpu(hello->version_min) >
		    our_version(TGW_WIRE_VERSION_MAX) ||
	    le16_to_cpu(hello->version_max) < our_version(TGW_WIRE_VERSION_MIN))
		return -EPROTONOSUPPORT;
	if (packet->length < sizeof(*hello) || !hello_terms_valid(hello))
		return -EPROTO;
	return hello_check_options(tgw_hello_options(*packet), last);
}

/* Returns NULL unless @option is there, and is such a one. */
static const void *option_body(const struct tgw_record *option,
			       enum tgw_record_type type, size_t size)
{
	return option && le16_to_cpu(option->type) == type ?
		       tgw_record_body(option, size) :
		       NULL;
}

void tgw_greeter_init(struct tgw_greeter *greeter, struct tgw_conn *conn,
		      const struct tgw_outlet *outlet,
		      const struct in6_addr *other, bool calling)
{
	struct tgw_host *host = outlet->rail->host;

	*greeter = (struct tgw_greeter){ conn, host, calling,
					 tgw_host_has_key(host) };
	greeter->context.ips[!calling] = outlet->rail->config.locator.ip;
	greeter->context.ips[calling] = *other;
}

struct tgw_hello *tgw_greeter_start(struct tgw_greeter *greeter,
				    enum tgw_verdict verdict,
				    struct tgw_packet *packet)
{
	/* With so little sent before, only a lack of memory leaves no buffer. */
	struct tgw_hello *hello = greeter->conn->ops->buffer(greeter->conn);

	if (!hello)
		return NULL;
	*hello = (struct tgw_hello){
		.magic = cpu_to_le32(TGW_HELLO_MAGIC),
		.version_min = cpu_to_le16(our_version(TGW_WIRE_VERSION_MIN)),
		.version_max = cpu_to_le16(our_version(TGW_WIRE_VERSION_MAX)),
		.verdict = cpu_to_le16(verdict),
	};
	/* A stranger learns nothing, not even who we are. */
	if (!tgw_greeter_must_challenge(greeter) &&
	    verdict != TGW_VERDICT_STRANGER)
		hello->incarnation = cpu_to_le64(greeter->host->incarnation);
	*packet = (struct tgw_packet){ hello, sizeof(*hello),
				       greeter->conn->packet_size };
	return hello;
}

/* Of the HELLO from @start up to @end, as we or else the other side would send it. */
static int greeter_prove(struct tgw_greeter *greeter, bool ours,
			 const void *start, const void *end, u8 *proof)
{
	greeter->context.from_caller = cpu_to_le32(greeter->calling == ours);
	return tgw_host_prove(greeter->host, &greeter->context, start,
			      end - start, proof);
}

int tgw_greeter_send(struct tgw_greeter *greeter, struct tgw_packet *packet)
{
	struct tgw_conn *conn = greeter->conn;
	u8 *proof;
	int err;

	if (greeter->challenged) {
		proof = tgw_packet_add(packet, TGW_RECORD_PROOF, TGW_PROOF_SIZE,
				       0);
		err = greeter_prove(greeter, true, packet->bytes, proof, proof);
		if (err)
			return err;
	}
	return conn->ops->send(conn, packet->length, false) ?:
		       tgw_conn_flush(conn);
}

int tgw_greeter_refuse(struct tgw_greeter *greeter, enum tgw_verdict verdict,
		       u32 flags)
{
	struct tgw_packet packet;
	struct tgw_hello *hello = tgw_greeter_start(greeter, verdict, &packet);

	if (!hello)
		return -ENOMEM;
	hello->flags = cpu_to_le32(flags);
	return tgw_greeter_send(greeter, &packet);
}

/* The zeros that fill it are options of no meaning. */
int tgw_greeter_echo(struct tgw_greeter *greeter, u32 *length)
{
	u32 proof = greeter->challenged ? tgw_record_size(TGW_PROOF_SIZE) : 0;
	struct tgw_packet packet;
	u32 padding;

	if (!tgw_greeter_start(greeter, TGW_VERDICT_ECHO, &packet))
		return -ENOMEM;
	*length = clamp(ALIGN(*length, TGW_WIRE_ALIGN), packet.length + proof,
			packet.size);
	padding = *length - packet.length - proof;
	memset(packet.bytes + packet.length, 0, padding);
	packet.length += padding;
	return tgw_greeter_send(greeter, &packet);
}

int tgw_greeter_challenge(struct tgw_greeter *greeter)
{
	u8 *nonce = greeter->context.nonces[!greeter->calling];
	struct tgw_packet packet;

	if (!tgw_greeter_start(greeter, TGW_VERDICT_CHALLENGE, &packet))
		return -ENOMEM;
	get_random_bytes(nonce, TGW_NONCE_SIZE);
	memcpy(tgw_packet_add(&packet, TGW_RECORD_NONCE, TGW_NONCE_SIZE, 0),
	       nonce, TGW_NONCE_SIZE);
	return tgw_greeter_send(greeter, &packet);
}

static int greeter_take_challenge(struct tgw_greeter *greeter,
				  const struct tgw_record *last)
{
	const u8 *nonce = option_body(last, TGW_RECORD_NONCE, TGW_NONCE_SIZE);
	int err;

	if (!tgw_greeter_must_challenge(greeter) || !nonce)
		return -EKEYREJECTED;
	memcpy(greeter->context.nonces[greeter->calling], nonce,
	       TGW_NONCE_SIZE);
	err = greeter->calling ? 0 : tgw_greeter_challenge(greeter);
	greeter->challenged = true;
	return err;
}

static int greeter_check_proof(struct tgw_greeter *greeter,
			       const struct tgw_hello *hello,
			       const struct tgw_record *last)
{
	const u8 *proof = option_body(last, TGW_RECORD_PROOF, TGW_PROOF_SIZE);
	u8 expected[TGW_PROOF_SIZE];
	int err;

	if (!greeter->challenged || !proof)
		return -EKEYREJECTED;
	err = greeter_prove(greeter, false, hello, proof, expected);
	if (!err && crypto_memneq(proof, expected, TGW_PROOF_SIZE))
		err = -EKEYREJECTED;
	memzero_explicit(expected, sizeof(expected));
	return err;
}

static void *greeter_distrust(struct tgw_greeter *greeter, int err)
{
	if (err == -EKEYREJECTED)
		pr_info_ratelimited(
			"%pI6c has another cluster key, or only one of us has one\n",
			&greeter->context.ips[greeter->calling]);
	/* Our refusal is to prove nothing. */
	greeter->challenged = false;
	return ERR_PTR(err);
}

const struct tgw_hello *tgw_greeter_take(struct tgw_greeter *greeter,
					 const struct tgw_arrival *packet)
{
	const struct tgw_hello *hello = packet->bytes;
	const struct tgw_record *last = NULL;
	int err = hello_check(packet, &last);

	if (err)
		return greeter_distrust(greeter, err);
	switch (le16_to_cpu(hello->verdict)) {
	case TGW_VERDICT_CHALLENGE:
		err = greeter_take_challenge(greeter, last);
		hello = NULL;
		break;
	case TGW_VERDICT_STRANGER:
		err = -EKEYREJECTED;
		break;
	default:
		/* A key that was set since the call came counts as well. */
		if (greeter->keyed || tgw_host_has_key(greeter->host))
			err = greeter_check_proof(greeter, hello, last);
		break;
	}
	return err ? greeter_distrust(greeter, err) : hello;
}
