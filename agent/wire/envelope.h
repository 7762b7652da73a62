/* Everything that a fleet's broker carries is a signed envelope:
 *
 *     agent-envelope/1 KIND FLEET KEY SIGNATURE
 *     {...}
 *
 * The signature covers all but itself, so a message cannot pass for another kind, or in another fleet. */
#pragma once

#include "base/json.h"
#include "wire/key.h"

#define ENVELOPE_SIZE_MAX (512 * KIB)

/* Signed by an operator. */
#define KIND_REQUEST "request"
#define KIND_STANDING "standing"
#define KIND_FORGET "forget"
#define KIND_SITE "site"
/* Signed by a machine. */
#define KIND_IDENTITY "identity"
#define KIND_REPORT "report"

typedef struct Envelope {
    Str text; /* All of it. */
    Str kind;
    PublicKey signer;
    Str payload; /* Not parsed yet: see first that the signer is one to believe. */
} Envelope;

int envelope_seal(Run *run, const char *kind, const char *fleet, const SecretKey *key, const json_t *payload,
                  Str *ret_text);
/* Fails unless the text is for this fleet and is as its signer made it. The envelope points into the text. */
int envelope_open(Run *run, Str text, const char *fleet, Envelope *ret_envelope);
/* The same, and the signer must be in the keyring. The payload lives as long as the run. */
int envelope_open_trusted(Run *run, Str text, const char *fleet, const Keyring *trusted,
                          Envelope *ret_envelope, json_t **ret_payload);
