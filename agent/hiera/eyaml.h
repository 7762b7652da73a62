/* eyaml's encrypted values, `ENC[PKCS7,BASE64]`, and the keys that its options name. Errors made here have no
 * place. */
#pragma once

#include "hiera/pkcs7.h"
#include "lang/value.h"

#define EYAML_METHOD "PKCS7"
#define EYAML_KEY_SIZE_MAX (64 * KIB)

/* One `ENC[...]` in a text. Each field is a slice of that. */
typedef struct EyamlToken {
    Str before; /* What lies between the token before it and this one. */
    Str whole;
    Str method; /* Empty if it names none. */
    Str base64; /* With the white space that folding put in. */
} EyamlToken;

/* Takes the text up to the end of the next token off *rest: 1, or 0 if there is none. What only looks like
 * one is text, but real ciphertext with a stray character in it, or with no `]`, is an error, and *rest then
 * starts in it. */
int eyaml_next_token(Run *run, Str *rest, EyamlToken *ret_token);

/* Each key is read on first need. Set `options` and leave the rest zeroed. */
typedef struct EyamlKeys {
    const Hash *options; /* Those of a level: `pkcs7_private_key` and so on. */
    Pkcs7PrivateKey *private_key;
    Pkcs7PublicKey *public_key;
    const char *private_name; /* Where it came from. */
    Map decrypted;            /* From a token's base64 to its Str. */
} EyamlKeys;

/* `half` is "private" or "public". */
int eyaml_key_path(Run *run, const Hash *options, const char *half, const char **ret_path);

/* Fails, as unsupported, unless it is PKCS7. */
int eyaml_check_method(Run *run, Str method);
/* The result becomes a secret of the run. */
int eyaml_decrypt(Run *run, EyamlKeys *keys, const EyamlToken *token, Str *ret_plain);
/* Gives a token on one line. */
int eyaml_encrypt(Run *run, EyamlKeys *keys, Str plain, Str *ret_token);
/* A string as Hiera gives it: each token replaced, and then without its last line end. 1, or 0 with the text
 * as it is if it has no token, or -1. */
int eyaml_decrypt_text(Run *run, EyamlKeys *keys, Str text, Str *ret_plain);
