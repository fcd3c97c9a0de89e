// SPDX-License-Identifier: GPL-2.0-only
/* A host's cluster key, which is kept only inside its transform. */
#include <crypto/hash.h>

#include "link/internal.h"

/* Guards every host's key. A leaf. */
static DECLARE_RWSEM(key_lock);

static struct crypto_shash *hmac_create(const u8 *bytes, size_t length)
{
	struct crypto_shash *key = crypto_alloc_shash("hmac(sha256)", 0, 0);
	int err = PTR_ERR_OR_ZERO(key);

	if (err)
		return key;
	err = crypto_shash_setkey(key, bytes, length);
	if (err) {
		crypto_free_shash(key);
		return ERR_PTR(err);
	}
	return key;
}

int tgw_host_set_key(struct tgw_host *host, const u8 *bytes, size_t length)
{
	struct crypto_shash *key = length ? hmac_create(bytes, length) : NULL;
	struct crypto_shash *old;

	if (IS_ERR(key))
		return PTR_ERR(key);
	down_write(&key_lock);
	old = host->key;
	WRITE_ONCE(host->key, key);
	up_write(&key_lock);
	if (old)
		crypto_free_shash(old);
	return 0;
}

static int hmac_digest(struct crypto_shash *key,
		       const struct tgw_proof_context *context, const u8 *bytes,
		       size_t length, u8 *proof)
{
	SHASH_DESC_ON_STACK(state, key);
	int err;

	state->tfm = key;
	err = crypto_shash_init(state) ?:
		      crypto_shash_update(state, (const u8 *)context, sizeof(*context)) ?:
		      crypto_shash_finup(state, bytes, length, proof);
	shash_desc_zero(state);
	return err;
}

/* Fails with -EKEYREJECTED if the key has been taken away. */
int tgw_host_prove(struct tgw_host *host,
		   const struct tgw_proof_context *context, const u8 *bytes,
		   size_t length, u8 *proof)
{
	int err = -EKEYREJECTED;

	down_read(&key_lock);
	if (host->key)
		err = hmac_digest(host->key, context, bytes, length, proof);
	up_read(&key_lock);
	return err;
}
