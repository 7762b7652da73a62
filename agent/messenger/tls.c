#include "messenger/tls.h"
#include "wire/field.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

/* librabbitmq frees the session when a handshake fails, and the reason with it. */
static int verify_error;

static int note_verdict(int is_good, X509_STORE_CTX *chain)
{
    if (!is_good)
        verify_error = X509_STORE_CTX_get_error(chain);
    return is_good;
}

const char *tls_failure(Run *run)
{
    int refused = verify_error;
    verify_error = X509_V_OK;
    if (refused != X509_V_OK)
        return text_format(run, "its certificate is refused: %s", X509_verify_cert_error_string(refused));
    const char *reason = ERR_reason_error_string(ERR_get_error());
    ERR_clear_error();
    return reason ? text_format(run, "TLS failed: %s", reason) : NULL;
}

static void free_text_reader(void *reader)
{
    BIO_free(reader);
}

static BIO *text_reader(Run *run, const char *text)
{
    BIO *reader = BIO_new_mem_buf(text, -1);
    run_defer(run, free_text_reader, reader);
    return reader;
}

static int trust_authorities(Run *run, SSL_CTX *context, const char *pem)
{
    if (!pem) {
        SSL_CTX_set_default_verify_paths(context);
        return 0;
    }
    BIO *reader = text_reader(run, pem);
    size_t count = 0;
    for (X509 *authority; (authority = PEM_read_bio_X509(reader, NULL, NULL, NULL)); X509_free(authority))
        count += X509_STORE_add_cert(SSL_CTX_get_cert_store(context), authority) == 1;
    return count ? 0 : error_set(run, NO_POS, "ca_file holds no certificate in PEM form");
}

static int present_certificate(Run *run, SSL_CTX *context, const char *chain_pem, const char *key_pem)
{
    BIO *reader = text_reader(run, chain_pem);
    X509 *certificate = PEM_read_bio_X509(reader, NULL, NULL, NULL);
    bool is_usable = certificate && SSL_CTX_use_certificate(context, certificate) == 1;
    X509_free(certificate);
    if (!is_usable)
        return error_set(run, NO_POS, "certificate_file holds no usable certificate in PEM form");
    for (; (certificate = PEM_read_bio_X509(reader, NULL, NULL, NULL)); X509_free(certificate))
        SSL_CTX_add1_chain_cert(context, certificate);

    /* An empty passphrase keeps OpenSSL from asking a terminal for one. */
    EVP_PKEY *key = PEM_read_bio_PrivateKey(text_reader(run, key_pem), NULL, NULL, "");
    is_usable = key && SSL_CTX_use_PrivateKey(context, key) == 1 && SSL_CTX_check_private_key(context) == 1;
    EVP_PKEY_free(key);
    if (!is_usable)
        return error_set(run, NO_POS, "key_file does not hold the certificate's key, unencrypted and as PEM");
    return 0;
}

int tls_socket_new(Run *run, amqp_connection_state_t connection, const char *host, const json_t *settings,
                   amqp_socket_t **ret_socket)
{
    /* librabbitmq 0.10 reads openssl.cnf before it starts OpenSSL, and so fails on Debian 11's. */
    amqp_socket_t *socket = OPENSSL_init_ssl(0, NULL) ? amqp_ssl_socket_new(connection) : NULL;
    if (!socket)
        return error_set(run, NO_POS, "cannot set up TLS");
    SSL_CTX *context = amqp_ssl_socket_get_context(socket);
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, note_verdict);

    /* OpenSSL checks the name, because librabbitmq's own check knows no IP addresses. */
    amqp_ssl_socket_set_verify_hostname(socket, false);
    X509_VERIFY_PARAM *expected = SSL_CTX_get0_param(context);
    X509_VERIFY_PARAM_set_hostflags(expected, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    if (!*host ||
        (!X509_VERIFY_PARAM_set1_ip_asc(expected, host) && !X509_VERIFY_PARAM_set1_host(expected, host, 0)))
        return error_set(run, NO_POS, "no certificate can be checked against the name '%s'", host);

    TRY(trust_authorities(run, context, field_text_or_null(settings, "ca")));
    const char *chain = field_text_or_null(settings, "certificate");
    if (chain)
        TRY(present_certificate(run, context, chain, field_text(settings, "key")));
    ERR_clear_error();
    *ret_socket = socket;
    return 0;
}
