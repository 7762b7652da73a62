#include "sys/url.h"

#include "base/secrets.h"

#include <ctype.h>
#include <fnmatch.h>

static size_t span_before(Str text, const char *ends)
{
    size_t at = 0;
    while (at < text.len && !(text.ptr[at] && strchr(ends, text.ptr[at])))
        at++;
    return at;
}

/* The colons of an IPv6 address are no port's. */
static void split_address(Str address, Str *ret_host, Str *ret_port)
{
    if (str_starts_with(address, STR("[")) && str_cut(str_skip(address, 1), STR("]"), ret_host, ret_port))
        *ret_port = str_skip(*ret_port, 1);
    else if (str_find(address, STR(":")) == str_find_last(address, STR(":")))
        str_cut(address, STR(":"), ret_host, ret_port);
    else
        *ret_host = address, *ret_port = (Str){0};
}

UrlParts url_parts(Str url)
{
    UrlParts parts = {0};
    Str rest;
    str_cut(url, STR("://"), &parts.scheme, &rest);
    Str address = str_slice(rest, 0, span_before(rest, "/?#"));
    rest = str_skip(rest, address.len);
    size_t at = str_find_last(address, STR("@"));
    if (at != STR_NOT_FOUND) {
        parts.credentials = str_slice(address, 0, at);
        address = str_skip(address, at + 1);
    }
    split_address(address, &parts.host, &parts.port);
    parts.path = str_slice(rest, 0, span_before(rest, "?#"));
    parts.has_query = parts.path.len < rest.len;
    return parts;
}

bool url_is_https(Str url)
{
    return str_equal_fold(str_slice(url, 0, STR("https://").len), STR("https://"));
}

bool url_is_http(Str url)
{
    return url_is_https(url) || str_equal_fold(str_slice(url, 0, STR("http://").len), STR("http://"));
}

static bool has_bad_port(const UrlParts *parts)
{
    for (size_t i = 0; i < parts->port.len; i++)
        if (!isdigit((unsigned char)parts->port.ptr[i]))
            return true;
    return false;
}

int url_check(Run *run, Str url)
{
    for (size_t i = 0; i < url.len; i++)
        if (iscntrl((unsigned char)url.ptr[i]))
            return error_set(run, NO_POS, "a URL cannot hold a line break or another control character");
    UrlParts parts = url_parts(url);
    if (parts.host.len == 0)
        return error_set(run, NO_POS, "the URL has no host");
    if (has_bad_port(&parts))
        return error_set(run, NO_POS,
                         "the URL's port is no number; in a password, write '/', '?' and '#' as %%2F, %%3F "
                         "and %%23");
    return 0;
}

void url_hide_credentials(Run *run, Str text)
{
    UrlParts parts = url_parts(text);
    Str credentials = parts.credentials;
    /* A password with a slash in it reads as a port and a path. */
    size_t at = str_find_last(text, STR("@"));
    if (has_bad_port(&parts) && at != STR_NOT_FOUND)
        credentials = str_slice(text, parts.scheme.len + STR("://").len, at);
    /* A short name alone, such as `git`, would mask other text. */
    if (str_contains(credentials, STR(":")) || credentials.len >= SECRET_DATA_SIZE_MIN)
        secrets_add(run, credentials);
}

const char *url_shown(Run *run, Str url)
{
    url = secrets_mask(run, url);
    UrlParts parts = url_parts(url);
    if (parts.host.len == 0)
        return SECRET_MASK;
    size_t start =
        parts.scheme.len + STR("://").len + (parts.credentials.len ? parts.credentials.len + 1 : 0);
    Str rest = str_skip(url, start);
    return text_format(run, "%.*s://%s%.*s%s", STR_ARG(parts.scheme),
                       parts.credentials.len ? SECRET_MASK "@" : "",
                       STR_ARG(str_slice(rest, 0, span_before(rest, "?#"))), parts.has_query ? "?..." : "");
}

bool url_is_listed(Run *run, Str url, Str hosts)
{
    UrlParts parts = url_parts(url);
    const char *host = str_c(run, parts.host);
    Str port = parts.port.len ? parts.port : url_is_https(url) ? STR("443") : STR("80");
    for (Str rest = str_replace(run, hosts, STR(","), STR(" ")), item; str_next_word(&rest, &item);) {
        Str name, only_port;
        split_address(str_skip(item, item.ptr[0] == '.'), &name, &only_port);
        if ((only_port.len == 0 || str_equal(only_port, port)) &&
            (fnmatch(str_c(run, name), host, FNM_CASEFOLD) == 0 ||
             fnmatch(text_format(run, "*.%.*s", STR_ARG(name)), host, FNM_CASEFOLD) == 0))
            return true;
    }
    return false;
}
