/* What the agent itself must know of a URL: its secrets, and where it leads. */
#pragma once

#include "base/run.h"

/* Whether it starts with http:// or https://, in any case. */
bool url_is_http(Str url);
bool url_is_https(Str url);
/* Fails unless it has a host and no control character. */
int url_check(Run *run, Str url);
/* If the text holds a URL with a user and password, or a token in their place, makes those a secret. */
void url_hide_credentials(Run *run, Str text);
/* For messages: masked, and without credentials or a query, which may be a signature. */
const char *url_shown(Run *run, Str url);
/* Whether a list such as `no_proxy` exempts the URL's host. An item is a name or address, which stands for
 * the names below it too; it may have `*` in it and `:PORT` after it. */
bool url_is_listed(Run *run, Str url, Str hosts);

/* SCHEME://CREDENTIALS@HOST:PORT/PATH?QUERY. An IPv6 address is without its brackets. */
typedef struct UrlParts {
    Str scheme, credentials, host, port, path;
    bool has_query;
} UrlParts;

UrlParts url_parts(Str url);
