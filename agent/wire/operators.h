/* Whose requests count: the keys of broker.trusted_keys, and of broker.admin_keys. */
#pragma once

#include "config/fleet.h"
#include "wire/key.h"

typedef struct Operators {
    Keyring all;
    Keyring admins; /* They are among `all` too. */
} Operators;

/* The keys as they are on disk now. Each line of *ret_problems names the setting, and a file that was passed
 * over. */
Operators operators_load(Run *run, const BrokerConfig *broker, StrList *ret_problems);
/* "alice (KEY)": a key for people and for the record, under the name that it has here. */
const char *operators_name(Run *run, const Operators *operators, const PublicKey *key);
