#include "hiera/pkcs7.h"

#include "sys/libcrypto.h"

#include <assert.h>
#include <limits.h>

/* Nothing checks these, but eyaml picks a value's recipient by the serial number, which is always 1 there. */
#define CERTIFICATE_DAYS (50 * 365)
#define CERTIFICATE_SERIAL 1
#define X509_VERSION_THREE 2
/* Of the key that the content is encrypted with: AES or Triple DES. */
#define CONTENT_KEY_SIZE_MIN 16
#define CONTENT_KEY_SIZE_MAX 32

/* Each public function loads it, or takes a key from one that has. */
static const LibCrypto *crypto;

static void free_bio(BIO **bio)
{
    crypto->BIO_free(*bio);
}

static void free_envelope(PKCS7 **envelope)
{
    crypto->PKCS7_free(*envelope);
}

static void free_operation(EVP_PKEY_CTX **operation)
{
    crypto->EVP_PKEY_CTX_free(*operation);
}

static void free_stack(OPENSSL_STACK **stack)
{
    crypto->OPENSSL_sk_free(*stack);
}

static void free_key(void *key)
{
    crypto->EVP_PKEY_free(key);
}

static void free_certificate(void *certificate)
{
    crypto->X509_free(certificate);
}

/* With the library's reason. */
static int refuse(Run *run, const char *what)
{
    const char *reason = crypto->ERR_reason_error_string(crypto->ERR_get_error());
    crypto->ERR_clear_error();
    return error_set(run, NO_POS, "%s: %s", what, reason ?: "OpenSSL gives no reason");
}

static BIO *open_text(Str text)
{
    assert(text.len <= INT_MAX);
    crypto->ERR_clear_error();
    return crypto->BIO_new_mem_buf(text.len ? text.ptr : "", (int)text.len);
}

static BIO *open_output(void)
{
    return crypto->BIO_new(crypto->BIO_s_mem());
}

static Str output_text(Run *run, BIO *output)
{
    char *bytes = NULL;
    long size = crypto->BIO_ctrl(output, BIO_CTRL_INFO, 0, &bytes);
    return str_copy(run, (Str){bytes, (size_t)size});
}

/* The library's own would wait for one at the terminal. */
static int give_no_passphrase(UNUSED char *buffer, UNUSED int size, UNUSED int writing, void *was_asked)
{
    *(bool *)was_asked = true;
    return -1;
}

int pkcs7_read_private_key(Run *run, Str pem, Pkcs7PrivateKey **ret_key)
{
    TRY(libcrypto_load(run, &crypto));
    CLEANUP(free_bio) BIO *input = open_text(pem);
    bool is_locked = false;
    EVP_PKEY *key = crypto->PEM_read_bio_PrivateKey(input, NULL, give_no_passphrase, &is_locked);
    if (!key)
        return error_set(run, NO_POS,
                         is_locked ? "it has a passphrase" : "it is not a private key in PEM form");
    run_defer(run, free_key, key);
    *ret_key = key;
    return 0;
}

/* Not yet signed. */
static int new_certificate(Run *run, EVP_PKEY *key, X509 **ret_certificate)
{
    X509 *certificate = crypto->X509_new();
    run_defer(run, free_certificate, certificate);
    if (!certificate || !crypto->X509_set_version(certificate, X509_VERSION_THREE) ||
        !crypto->ASN1_INTEGER_set(crypto->X509_get_serialNumber(certificate), CERTIFICATE_SERIAL) ||
        !crypto->X509_time_adj_ex(crypto->X509_getm_notBefore(certificate), 0, 0, NULL) ||
        !crypto->X509_time_adj_ex(crypto->X509_getm_notAfter(certificate), CERTIFICATE_DAYS, 0, NULL) ||
        !crypto->X509_set_pubkey(certificate, key))
        return refuse(run, "cannot make a certificate");
    *ret_certificate = certificate;
    return 0;
}

int pkcs7_read_public_key(Run *run, Str pem, Pkcs7PublicKey **ret_key)
{
    TRY(libcrypto_load(run, &crypto));
    CLEANUP(free_bio) BIO *input = open_text(pem), *again = open_text(pem);
    X509 *certificate = crypto->PEM_read_bio_X509(input, NULL, give_no_passphrase, &(bool){0});
    if (certificate) {
        run_defer(run, free_certificate, certificate);
        *ret_key = certificate;
        return 0;
    }
    EVP_PKEY *key = crypto->PEM_read_bio_PUBKEY(again, NULL, give_no_passphrase, &(bool){0});
    if (!key)
        return error_set(run, NO_POS, "it is not a certificate or a public key in PEM form");
    run_defer(run, free_key, key);
    return new_certificate(run, key, ret_key);
}

int pkcs7_make_keys(Run *run, int bits, Str *ret_private_pem, Str *ret_public_pem)
{
    TRY(libcrypto_load(run, &crypto));
    CLEANUP(free_operation) EVP_PKEY_CTX *making = crypto->EVP_PKEY_CTX_new_id(EVP_PKEY_RSA, NULL);
    EVP_PKEY *key = NULL;
    if (!making || crypto->EVP_PKEY_keygen_init(making) <= 0 ||
        crypto->EVP_PKEY_CTX_ctrl_str(making, "rsa_keygen_bits", text_format(run, "%d", bits)) <= 0 ||
        crypto->EVP_PKEY_keygen(making, &key) <= 0)
        return refuse(run, "cannot make an RSA key");
    run_defer(run, free_key, key);

    X509 *certificate;
    TRY(new_certificate(run, key, &certificate));
    CLEANUP(free_bio) BIO *private_pem = open_output(), *public_pem = open_output();
    if (!crypto->X509_sign(certificate, key, crypto->EVP_sha256()) ||
        !crypto->PEM_write_bio_PrivateKey_traditional(private_pem, key, NULL, NULL, 0, NULL, NULL) ||
        !crypto->PEM_write_bio_X509(public_pem, certificate))
        return refuse(run, "cannot write out the keys");
    *ret_private_pem = output_text(run, private_pem);
    *ret_public_pem = output_text(run, public_pem);
    return 0;
}

int pkcs7_encrypt(Run *run, Pkcs7PublicKey *key, Str plain, Str *ret_sealed)
{
    CLEANUP(free_bio) BIO *input = open_text(plain), *output = open_output();
    CLEANUP(free_stack) OPENSSL_STACK *recipients = crypto->OPENSSL_sk_new_null();
    CLEANUP(free_envelope) PKCS7 *envelope = NULL;
    if (recipients && crypto->OPENSSL_sk_push(recipients, key))
        envelope = crypto->PKCS7_encrypt((STACK_OF(X509) *)recipients, input, crypto->EVP_aes_256_cbc(),
                                         PKCS7_BINARY);
    if (!envelope || !crypto->i2d_PKCS7_bio(output, envelope))
        return refuse(run, "cannot encrypt");
    *ret_sealed = output_text(run, output);
    return 0;
}

/* Given a wrong key, PKCS7_decrypt goes on with a random content key, so as to tell an attacker nothing. One
 * time in 256 the padding then fits, and it gives noise as a success. So the key is tried first. */
static bool is_recipient(EVP_PKEY *key, const PKCS7 *envelope)
{
    const OPENSSL_STACK *recipients = (const OPENSSL_STACK *)envelope->d.enveloped->recipientinfo;
    CLEANUP(free_operation) EVP_PKEY_CTX *opening = crypto->EVP_PKEY_CTX_new(key, NULL);
    if (!opening || crypto->EVP_PKEY_decrypt_init(opening) <= 0)
        return false;
    /* From 3.2 on RSA itself hides a failure, unless it is told not to. Older versions refuse the option. */
    crypto->EVP_PKEY_CTX_ctrl_str(opening, "rsa_pkcs1_implicit_rejection", "0");

    for (int i = 0; i < crypto->OPENSSL_sk_num(recipients); i++) {
        const PKCS7_RECIP_INFO *recipient = crypto->OPENSSL_sk_value(recipients, i);
        unsigned char content_key[PKCS7_KEY_BITS_MAX / CHAR_BIT];
        size_t size = sizeof content_key;
        if (crypto->EVP_PKEY_decrypt(opening, content_key, &size,
                                     crypto->ASN1_STRING_get0_data(recipient->enc_key),
                                     (size_t)crypto->ASN1_STRING_length(recipient->enc_key)) > 0 &&
            size >= CONTENT_KEY_SIZE_MIN && size <= CONTENT_KEY_SIZE_MAX)
            return true;
    }
    return false;
}

int pkcs7_decrypt(Run *run, Pkcs7PrivateKey *key, Str sealed, Str *ret_plain)
{
    const unsigned char *bytes = (const unsigned char *)sealed.ptr;
    CLEANUP(free_envelope) PKCS7 *envelope = crypto->d2i_PKCS7(NULL, &bytes, (long)sealed.len);
    if (!envelope || crypto->OBJ_obj2nid(envelope->type) != NID_pkcs7_enveloped || !envelope->d.enveloped)
        return error_set(run, NO_POS, "it is not PKCS7 data, or part of it is missing");
    if (!is_recipient(key, envelope))
        return error_set(run, NO_POS, "it was encrypted for another key");

    crypto->ERR_clear_error();
    CLEANUP(free_bio) BIO *output = open_output();
    if (!output || !crypto->PKCS7_decrypt(envelope, key, NULL, output, 0))
        return refuse(run, "it is damaged");
    *ret_plain = output_text(run, output);
    return 0;
}
