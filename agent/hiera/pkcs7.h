/* PKCS#7 enveloped data in DER, for one RSA key, as eyaml makes it. Keys come as PEM text, and live as long
 * as the run. Errors made here have no place, and do not name the key's file. */
#pragma once

#include "base/run.h"

#define PKCS7_KEY_BITS_MIN 2048
#define PKCS7_KEY_BITS_MAX 16384

typedef struct evp_pkey_st Pkcs7PrivateKey;
typedef struct x509_st Pkcs7PublicKey;

int pkcs7_read_private_key(Run *run, Str pem, Pkcs7PrivateKey **ret_key);
/* A certificate, or a bare public key. */
int pkcs7_read_public_key(Run *run, Str pem, Pkcs7PublicKey **ret_key);
/* The public one is a certificate that the key has signed itself. */
int pkcs7_make_keys(Run *run, int bits, Str *ret_private_pem, Str *ret_public_pem);

int pkcs7_encrypt(Run *run, Pkcs7PublicKey *key, Str plain, Str *ret_sealed);
int pkcs7_decrypt(Run *run, Pkcs7PrivateKey *key, Str sealed, Str *ret_plain);
