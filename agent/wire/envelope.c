#include "wire/envelope.h"
#include "base/base64.h"
#include "wire/field.h"

#include <sodium.h>

#define FORMAT_TAG "agent-envelope/1"
#define HEADER_SIZE_MAX 256

enum { WORD_TAG, WORD_KIND, WORD_FLEET, WORD_KEY, WORD_SIGNATURE, WORD_COUNT };

static Str signed_bytes(Run *run, Str header, Str payload)
{
    return str_concat(run, str_concat(run, header, STR("\n")), payload);
}

int envelope_seal(Run *run, const char *kind, const char *fleet, const SecretKey *key, const json_t *payload,
                  Str *ret_text)
{
    Str header = str_format(run, FORMAT_TAG " %s %s %s", kind, fleet, key_to_text(run, &key->public_key));
    Str body = json_to_str(run, payload, JSON_COMPACT);
    Str covered = signed_bytes(run, header, body);
    unsigned char signature[crypto_sign_BYTES];
    crypto_sign_detached(signature, NULL, (const unsigned char *)covered.ptr, covered.len, key->bytes);

    Str text =
        str_format(run, "%s %s\n%s", header.ptr, base64_encode(run, signature, sizeof signature), body.ptr);
    if (text.len > ENVELOPE_SIZE_MAX)
        return error_set(run, NO_POS, "the %s is larger than %zu KiB", kind, ENVELOPE_SIZE_MAX / KIB);
    *ret_text = text;
    return 0;
}

int envelope_open(Run *run, Str text, const char *fleet, Envelope *ret_envelope)
{
    Envelope envelope = {.text = text};
    Str header;
    StrList words = {0};
    unsigned char signature[crypto_sign_BYTES];
    if (str_cut(text, STR("\n"), &header, &envelope.payload) && header.len <= HEADER_SIZE_MAX)
        words = str_split(run, header, STR(" "));
    if (text.len > ENVELOPE_SIZE_MAX || words.count != WORD_COUNT ||
        !str_is(words.items[WORD_TAG], FORMAT_TAG) ||
        !base64_decode_exactly(words.items[WORD_KEY], envelope.signer.bytes, sizeof envelope.signer.bytes) ||
        !base64_decode_exactly(words.items[WORD_SIGNATURE], signature, sizeof signature))
        return error_set(run, NO_POS, "it is not a signed envelope");

    Str covered = signed_bytes(run, str_slice(header, 0, str_find_last(header, STR(" "))), envelope.payload);
    if (crypto_sign_verify_detached(signature, (const unsigned char *)covered.ptr, covered.len,
                                    envelope.signer.bytes) != 0)
        return error_set(run, NO_POS, "its signature does not match: it was altered");
    if (!str_is(words.items[WORD_FLEET], fleet))
        return error_set(run, NO_POS, "it was signed for another fleet");
    envelope.kind = words.items[WORD_KIND];
    *ret_envelope = envelope;
    return 0;
}

int envelope_open_trusted(Run *run, Str text, const char *fleet, const Keyring *trusted,
                          Envelope *ret_envelope, json_t **ret_payload)
{
    Envelope envelope;
    TRY(envelope_open(run, text, fleet, &envelope));
    if (!keyring_find(trusted, &envelope.signer))
        return error_set(run, NO_POS,
                         "it is signed by the key %s, which is not in trusted_keys or admin_keys",
                         key_label(run, &envelope.signer));
    TRY(wire_parse_object(run, envelope.payload, ret_payload));
    *ret_envelope = envelope;
    return 0;
}
