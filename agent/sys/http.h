/* Downloads over HTTP and HTTPS. They only ever send GET. */
#pragma once

#include "sys/content.h"

#include <time.h>

#define HTTP_REDIRECTS_MAX 10

/* Texts may be NULL. */
typedef struct HttpSettings {
    int64_t connect_timeout_s, read_timeout_s; /* The latter is for a silence. 0 means no limit. */
    /* These hold where the environment has no `https_proxy`, `http_proxy` or `no_proxy`. */
    const char *proxy, *proxy_user, *proxy_password, *no_proxy;
    const char *trust_store;  /* A file of authorities that are trusted beside the system's. */
    const char *trust_folder; /* In place of the system's folder of authorities. */
    const char *user_agent;
    const char *addresses; /* "NAME:PORT:ADDRESS,...", which spares that name a lookup. */
    /* These stand for settings of apt's. */
    const char *client_certificate, *client_key;
    bool trusts_only_store, trusts_any_signer, trusts_any_name;
} HttpSettings;

typedef struct HttpRequest {
    const char *url; /* It has passed url_check. */
    HttpSettings settings;
    int fd; /* An empty regular file, which gets the body. */
    /* Or NULL: a whole file that the caller has. If the server announces its checksum, the body is not
     * fetched. */
    const Content *copy;
    time_t copy_time; /* Or 0. Nor is it fetched if the server says that it is no newer than this. */
    bool is_pinned;   /* The caller verifies the body, so a redirect may lead from HTTPS to HTTP. */
    bool is_raw; /* The body is kept as it was sent, whatever the headers say of its encoding or checksum. */
    uint64_t size_max; /* Or 0. */
} HttpRequest;

typedef enum HttpOutcome {
    HTTP_FETCHED, /* The file has the whole body. */
    HTTP_SPARED,  /* The caller's copy will do. */
    HTTP_MISSING, /* The server has no such thing. */
    /* Only from http_ask. */
    HTTP_MOVED,
    HTTP_REFUSED, /* Any other status. */
} HttpOutcome;

typedef struct HttpResult {
    HttpOutcome outcome;
    long status;
    const char *location; /* With HTTP_MOVED. It has passed url_check. */
} HttpResult;

/* Any other status is an error, and so is an interrupt. Errors do not name the URL: wrap them. */
int http_get(Run *run, const HttpRequest *request, HttpResult *ret_result);
/* One request, with no redirect followed, and with the settings as they are: the environment and `no_proxy`
 * have no say. An error has an errnum if it is the connection that failed. */
int http_ask(Run *run, const HttpRequest *request, HttpResult *ret_result);
