/* Downloads over HTTP and HTTPS. Certificates are always verified. */
#pragma once

#include "sys/content.h"

#include <time.h>

#define HTTP_REDIRECTS_MAX 10

/* Texts may be NULL. */
typedef struct HttpSettings {
    int64_t connect_timeout_s, read_timeout_s; /* The latter is for a silence. 0 means no limit. */
    /* These hold where the environment has no `https_proxy`, `http_proxy` or `no_proxy`. */
    const char *proxy, *proxy_user, *proxy_password, *no_proxy;
    const char *trust_store; /* A file of authorities that are trusted beside the system's. */
    const char *user_agent;
} HttpSettings;

typedef struct HttpRequest {
    const char *url; /* It has passed url_check. */
    HttpSettings settings;
    int fd; /* An empty regular file, which gets the body. */
    /* Or NULL: a copy that the caller has. If the server announces its checksum, the body is not fetched. */
    const Content *copy;
    time_t copy_time; /* Or 0. Nor is it fetched if the server says that it is no newer than this. */
    bool is_pinned;   /* The caller verifies the body, so a redirect may lead from HTTPS to HTTP. */
} HttpRequest;

typedef enum HttpOutcome {
    HTTP_FETCHED, /* The file has the whole body. */
    HTTP_SPARED,  /* The caller's copy will do. */
    HTTP_MISSING, /* The server has no such thing. */
} HttpOutcome;

typedef struct HttpResult {
    HttpOutcome outcome;
    long status;
} HttpResult;

/* Any other status is an error, and so is an interrupt. Errors do not name the URL: wrap them. */
int http_get(Run *run, const HttpRequest *request, HttpResult *ret_result);
