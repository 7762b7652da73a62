/* Text that only the holder of one key can read: libsodium's sealed box, to the X25519 form of that key, in
 * Base64. A box does not say who made it, so it travels inside a signed envelope. */
#pragma once

#include "wire/key.h"

/* `reader` is a public key as text. */
int sealed_make(Run *run, const char *reader, Str text, const char **ret_box);
/* False if it is damaged, or is for another key. */
bool sealed_open(Run *run, const SecretKey *key, Str box, Str *ret_text);
