/* OpenSSL's libcrypto, which is loaded at first use: linking it would slow every start. */
#pragma once

#include "base/run.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs7.h>

/* Only what is a function, and no macro, in both 1.1 and 3. */
/* clang-format off */
#define LIBCRYPTO_FUNCTIONS(X) \
    X(ASN1_INTEGER_set) X(ASN1_STRING_get0_data) X(ASN1_STRING_length) \
    X(BIO_ctrl) X(BIO_free) X(BIO_new) X(BIO_new_mem_buf) X(BIO_s_mem) \
    X(ERR_clear_error) X(ERR_get_error) X(ERR_reason_error_string) \
    X(EVP_PKEY_CTX_ctrl_str) X(EVP_PKEY_CTX_free) X(EVP_PKEY_CTX_new) X(EVP_PKEY_CTX_new_id) \
    X(EVP_PKEY_decrypt) X(EVP_PKEY_decrypt_init) X(EVP_PKEY_free) X(EVP_PKEY_keygen) X(EVP_PKEY_keygen_init) \
    X(EVP_aes_256_cbc) X(EVP_sha256) X(OBJ_obj2nid) \
    X(OPENSSL_sk_free) X(OPENSSL_sk_new_null) X(OPENSSL_sk_num) X(OPENSSL_sk_push) X(OPENSSL_sk_value) \
    X(PEM_read_bio_PUBKEY) X(PEM_read_bio_PrivateKey) X(PEM_read_bio_X509) \
    X(PEM_write_bio_PrivateKey_traditional) X(PEM_write_bio_X509) \
    X(PKCS7_decrypt) X(PKCS7_encrypt) X(PKCS7_free) X(d2i_PKCS7) X(i2d_PKCS7_bio) \
    X(X509_free) X(X509_get_serialNumber) \
    X(X509_getm_notAfter) X(X509_getm_notBefore) X(X509_new) X(X509_set_pubkey) \
    X(X509_set_version) X(X509_sign) X(X509_time_adj_ex)
/* clang-format on */

typedef struct LibCrypto {
#define MEMBER(name) __typeof__(name) *(name);
    LIBCRYPTO_FUNCTIONS(MEMBER)
#undef MEMBER
} LibCrypto;

/* As shared_library_load. */
int libcrypto_load(Run *run, const LibCrypto **ret_library);
