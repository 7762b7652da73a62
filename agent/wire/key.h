/* Ed25519 keys, and their files. A key is one line: "agent-public-key ed25519 BASE64 NAME". */
#pragma once

#include "base/run.h"

#define KEY_FILE_SIZE_MAX (1 * MIB)
#define KEY_PUBLIC_SUFFIX ".pub"
/* Under paths.state. The second is a replacement that the fleet has not been told of yet. */
#define KEY_MACHINE_FILE "machine.key"
#define KEY_MACHINE_NEXT_FILE "machine.key.next"

typedef struct PublicKey {
    unsigned char bytes[32];
} PublicKey;

/* It lives in a run, which wipes it. */
typedef struct SecretKey {
    unsigned char bytes[64];
    PublicKey public_key;
} SecretKey;

typedef struct NamedKey {
    PublicKey key;
    const char *name; /* May be empty. */
} NamedKey;

typedef VEC(NamedKey) Keyring;

/* Fails if there is a file: a key is never overwritten. */
int key_check_absent(Run *run, const char *path);
/* Makes a key, and writes it with mode 0600. An existing file is an error. */
int key_create(Run *run, const char *path, const char *name, const SecretKey **ret_key);
/* Refuses a file that others than its owner can read. */
int key_load(Run *run, const char *path, const SecretKey **ret_key);
int key_load_or_create(Run *run, const char *path, const char *name, const SecretKey **ret_key);
/* The line of a public key, with its newline. */
Str key_public_line(Run *run, const PublicKey *key, const char *name);
int key_save_public(Run *run, const char *path, const PublicKey *key, const char *name);

bool key_equal(const PublicKey *a, const PublicKey *b);
const char *key_to_text(Run *run, const PublicKey *key);
/* The start of that text, by which messages name a key. */
const char *key_label(Run *run, const PublicKey *key);

/* Adds the keys of a file's text, in which blank lines and # comments may stand. On failure it adds none. */
int keyring_parse(Run *run, const Source *source, Keyring *keyring);
/* Reads one file, or each *.pub file of a folder. A file that is bad, or that an untrusted user could have
 * written, gives no key and a line in *ret_problems: it must not take the other keys with it. */
Keyring keyring_load(Run *run, const char *path, StrList *ret_problems);
/* Or NULL. */
const NamedKey *keyring_find(const Keyring *keyring, const PublicKey *key);
