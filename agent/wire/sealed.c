#include "wire/sealed.h"
#include "base/base64.h"

#include <sodium.h>

int sealed_make(Run *run, const char *reader, Str text, const char **ret_box)
{
    PublicKey key;
    unsigned char public_key[crypto_box_PUBLICKEYBYTES];
    size_t size = text.len + crypto_box_SEALBYTES;
    unsigned char *box = NEW_ARRAY(run, unsigned char, size);
    if (!base64_decode_exactly(str_from(reader), key.bytes, sizeof key.bytes) ||
        crypto_sign_ed25519_pk_to_curve25519(public_key, key.bytes) != 0 ||
        crypto_box_seal(box, (const unsigned char *)str_c(run, text), text.len, public_key) != 0)
        return error_set(run, NO_POS, "cannot seal an answer to the key %s", reader);
    *ret_box = base64_encode(run, box, size);
    return 0;
}

bool sealed_open(Run *run, const SecretKey *key, Str box, Str *ret_text)
{
    unsigned char public_key[crypto_box_PUBLICKEYBYTES], secret_key[crypto_box_SECRETKEYBYTES];
    Str bytes;
    if (!base64_decode(run, box, &bytes) || bytes.len < crypto_box_SEALBYTES ||
        crypto_sign_ed25519_pk_to_curve25519(public_key, key->public_key.bytes) != 0)
        return false;

    unsigned char *text = NEW_ARRAY(run, unsigned char, bytes.len);
    crypto_sign_ed25519_sk_to_curve25519(secret_key, key->bytes);
    bool is_open =
        crypto_box_seal_open(text, (const unsigned char *)bytes.ptr, bytes.len, public_key, secret_key) == 0;
    sodium_memzero(secret_key, sizeof secret_key);
    if (is_open)
        *ret_text = (Str){(const char *)text, bytes.len - crypto_box_SEALBYTES};
    return is_open;
}
