#include "types/rehearsed/settings.h"

#include "base/buf.h"
#include "base/io.h"
#include "base/path.h"
#include "sys/url.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>

#define DEFAULT_TIMEOUT_S 30

static Str unquote(Run *run, Str text)
{
    Buf out = {.run = run};
    for (size_t i = 0; i < text.len; i++) {
        int64_t byte = (unsigned char)text.ptr[i];
        if (byte == '%' && i + 2 < text.len && isxdigit((unsigned char)text.ptr[i + 1]) &&
            str_to_int(str_slice(text, i + 1, i + 3), 16, &byte))
            i += 2;
        buf_add_char(&out, (char)byte);
    }
    return buf_str(&out);
}

static void add_quoted(Buf *out, Str text)
{
    for (size_t i = 0; i < text.len; i++) {
        unsigned char byte = (unsigned char)text.ptr[i];
        buf_printf(out, isalnum(byte) ? "%c" : "%%%02X", byte);
    }
}

void apt_settings_add(Run *run, AptSettings *settings, Str item)
{
    Str name, value;
    if (str_cut(item, STR("="), &name, &value) && value.len)
        map_set(run, &settings->values, str_lower(run, unquote(run, name)), str_c(run, unquote(run, value)));
}

/* NULL for what is unset or empty. */
static const char *find(Run *run, const AptSettings *settings, const char *name)
{
    return map_get(&settings->values, str_lower(run, str_from(name)));
}

/* A setting for HTTP holds for HTTPS too, unless that has its own. */
static const char *find_option(Run *run, const AptSettings *settings, Str url, const char *name)
{
    const char *own =
        url_is_https(url) ? find(run, settings, text_format(run, "Acquire::https::%s", name)) : NULL;
    return own ?: find(run, settings, text_format(run, "Acquire::http::%s", name));
}

/* One of TLS, which may also be set for a single server. */
static const char *find_tls_option(Run *run, const AptSettings *settings, Str url, const char *name)
{
    const char *own = text_format(run, "%.*s::%s", STR_ARG(url_parts(url).host), name);
    return find_option(run, settings, url, own) ?: find_option(run, settings, url, name);
}

static bool is_off(Run *run, const char *value)
{
    StrList words = str_split(run, STR("0 no false without off disable"), STR(" "));
    return str_list_has(&words, str_lower(run, str_from(value)));
}

/* A relative path is below those of Dir::Etc and Dir. */
static const char *find_path(Run *run, const AptSettings *settings, const char *name)
{
    const char *path = find(run, settings, name);
    if (!path)
        return NULL;
    path = path_join(run, find(run, settings, "Dir::Etc") ?: ".", path);
    return path_join(run, find(run, settings, "Dir") ?: "/", path);
}

/* A machine is [SCHEME://]HOST[:PORT][/PATH]. Without a scheme, its password is only sent encrypted. */
static bool is_machine_of(Run *run, Str machine, Str url)
{
    UrlParts parts = url_parts(url);
    Str scheme, place;
    if (!str_cut(machine, STR("://"), &scheme, &place))
        scheme = STR("https"), place = machine;
    Str address =
        parts.port.len ? str_format(run, "%.*s:%.*s", STR_ARG(parts.host), STR_ARG(parts.port)) : parts.host;
    if (!str_equal(scheme, parts.scheme))
        return false;
    if (!str_contains(place, STR("/")))
        return str_equal(place, address) || str_equal(place, parts.host);
    return str_starts_with(str_concat(run, address, parts.path.len ? parts.path : STR("/")), place);
}

Str apt_settings_add_login(Run *run, Str auth_conf, Str url)
{
    Str login = {0}, password = {0}, scheme, rest;
    bool is_ours = false;
    for (Str word, machine; str_next_word(&auth_conf, &word);) {
        if (str_is(word, "machine") && is_ours)
            break;
        if (str_is(word, "machine"))
            is_ours = str_next_word(&auth_conf, &machine) && is_machine_of(run, machine, url);
        else if (is_ours && str_is(word, "login"))
            str_next_word(&auth_conf, &login);
        else if (is_ours && str_is(word, "password"))
            str_next_word(&auth_conf, &password);
    }
    if ((!login.len && !password.len) || !str_cut(url, STR("://"), &scheme, &rest))
        return STR("");
    Buf out = {.run = run};
    buf_printf(&out, "%.*s://", STR_ARG(scheme));
    add_quoted(&out, login);
    buf_add_char(&out, ':');
    add_quoted(&out, password);
    buf_add_char(&out, '@');
    buf_add(&out, rest);
    return buf_str(&out);
}

static int add_credentials(Run *run, const AptSettings *settings, Str url, const char **ret_url)
{
    const char *file = find_path(run, settings, "Dir::Etc::netrc"),
               *folder = find_path(run, settings, "Dir::Etc::netrcparts");
    TextList paths = {0};
    StrList names = {0};
    if (file)
        vec_push(run, &paths, file);
    if (folder && io_is_directory(folder))
        TRY(io_list_directory(run, AT_FDCWD, folder, &names));
    FOR_EACH (name, &names)
        if (str_ends_with(*name, STR(".conf")) && !str_starts_with(*name, STR(".")))
            vec_push(run, &paths, path_join(run, folder, str_c(run, *name)));

    for (size_t i = 0; i < paths.count && !url_parts(url).credentials.len; i++) {
        Str text = STR("");
        TRY(io_read_file_if_exists(run, paths.items[i], APT_AUTH_SIZE_MAX, &text));
        Str with_login = apt_settings_add_login(run, text, url);
        url = with_login.len ? with_login : url;
    }
    *ret_url = str_c(run, url);
    return 0;
}

/* To apt, each item of `no_proxy` is the end of a name. */
static bool is_exempt(Run *run, Str host)
{
    StrList ends = str_split(run, str_lower(run, str_from(getenv("no_proxy"))), STR(","));
    FOR_EACH (end, &ends)
        if (end->len && str_ends_with(str_lower(run, host), *end))
            return true;
    return false;
}

/* Empty for none. */
static Str choose_proxy(Run *run, const AptSettings *settings, Str url, Str chosen)
{
    Str host = url_parts(url).host;
    const char *proxy = chosen.len
                            ? str_c(run, chosen)
                            : find_option(run, settings, url, text_format(run, "Proxy::%.*s", STR_ARG(host)));
    proxy = proxy ?: find_option(run, settings, url, "Proxy");
    proxy = proxy ?: (url_is_https(url) ? getenv("https_proxy") : NULL) ?: getenv("http_proxy");
    return is_exempt(run, host) || !str_contains(str_from(proxy), STR("://")) ? STR("") : str_from(proxy);
}

int apt_settings_route(Run *run, const AptSettings *settings, Str url, Str proxy, HttpRequest *request)
{
    int64_t timeout_s;
    if (!str_to_int(str_from(find_option(run, settings, url, "Timeout")), 10, &timeout_s) || timeout_s < 0)
        timeout_s = DEFAULT_TIMEOUT_S;
    if (url_is_https(url) && find_tls_option(run, settings, url, "CrlFile"))
        return error_set(run, NO_POS, "a rehearsal cannot follow apt's setting CrlFile");
    const char *authorities = find_tls_option(run, settings, url, "CaInfo");
    bool trusts_anybody = is_off(run, find_tls_option(run, settings, url, "Verify-Peer"));
    request->settings = (HttpSettings){
        .connect_timeout_s = timeout_s,
        .read_timeout_s = timeout_s,
        .trust_store = authorities,
        /* Proxies that only let apt through know it by this. */
        .user_agent = find_option(run, settings, url, "User-Agent") ?: "Debian APT-HTTP/1.3 (manifest-agent)",
        .client_certificate = find_tls_option(run, settings, url, "SslCert"),
        .client_key = find_tls_option(run, settings, url, "SslKey"),
        .trusts_only_store = authorities != NULL,
        .trusts_any_signer = trusts_anybody,
        .trusts_any_name = trusts_anybody || is_off(run, find_tls_option(run, settings, url, "Verify-Host"))};
    proxy = choose_proxy(run, settings, url, proxy);
    /* libcurl would take another port than apt does. */
    UrlParts parts = url_parts(proxy);
    if (str_is(parts.scheme, "http") && !parts.port.len && parts.path.ptr) {
        size_t end = (size_t)(parts.path.ptr - proxy.ptr);
        proxy = str_concat(run, str_slice(proxy, 0, end), STR(":80"));
    }
    if (proxy.len)
        TRY(add_credentials(run, settings, proxy, &request->settings.proxy));
    return add_credentials(run, settings, url, &request->url);
}
