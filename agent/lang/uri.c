#include "lang/uri.h"

#include "base/dialect.h"
#include "lang/format.h"
#include "lang/functions/core.h"
#include "lang/text/character.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <inttypes.h>

typedef enum Part { SCHEME, USERINFO, HOST, PORT, PATH, QUERY, FRAGMENT, OPAQUE, PART_COUNT } Part;

static const char *const part_names[PART_COUNT] = {"scheme", "userinfo", "host",     "port",
                                                   "path",   "query",    "fragment", "opaque"};

typedef struct Uri {
    Notation notation;
    /* Strings or undef, but for the port. It has either a path, or else an opaque part as `mailto:` has. */
    Value parts[PART_COUNT];
} Uri;

/* What every part may hold besides letters, digits and escapes. */
#define PLAIN "-._~!$&'()*+,;="

static const Uri *uri_of(Value value)
{
    return (const Uri *)value.notation;
}

static bool has(const Uri *uri, Part part)
{
    return uri->parts[part].kind != VALUE_UNDEF;
}

static Str text_of(const Uri *uri, Part part)
{
    return has(uri, part) ? uri->parts[part].string : STR("");
}

static bool scheme_is(const Uri *uri, const char *scheme)
{
    return str_is(text_of(uri, SCHEME), scheme);
}

static Value usual_port(Run *run, const Uri *uri)
{
    static const struct {
        const char *scheme;
        int port;
    } ports[] = {{"ftp", 21}, {"http", 80}, {"https", 443}, {"ldap", 389}, {"ldaps", 636}, {"ws", 80}};

    for (size_t i = 0; i < COUNT_OF(ports); i++)
        if (scheme_is(uri, ports[i].scheme))
            return value_integer(ports[i].port);
    return scheme_is(uri, "wss") && dialect_has(run, DIALECT_NEWER_URIS) ? value_integer(443) : UNDEF;
}

static bool is_escape(Str text)
{
    return text.len >= 3 && text.ptr[0] == '%' && isxdigit((unsigned char)text.ptr[1]) &&
           isxdigit((unsigned char)text.ptr[2]);
}

static bool is_made_of(Str text, const char *others)
{
    for (; text.len; text = str_skip(text, 1))
        if (!isalnum((unsigned char)text.ptr[0]) && !is_one_of(text.ptr[0], others) && !is_escape(text))
            return false;
    return true;
}

static bool is_scheme(Str text)
{
    return text.len && isalpha((unsigned char)text.ptr[0]) && is_made_of(text, "+-.") &&
           !str_contains(text, STR("%"));
}

static bool is_host(Run *run, Str text)
{
    if (!str_starts_with(text, STR("[")) || !str_ends_with(text, STR("]")))
        return is_made_of(text, PLAIN);
    Str address = str_slice(text, 1, text.len - 1);
    return !str_has_nul(address) && inet_pton(AF_INET6, str_c(run, address), &(struct in6_addr){0}) == 1;
}

/* A query may hold anything, and what does not belong is escaped. False for a `%` that plainly starts none.
 */
static bool read_query(Run *run, Str text, Value *ret_query)
{
    Buf query = {.run = run};

    for (size_t i = 0; i < text.len; i++) {
        unsigned char c = (unsigned char)text.ptr[i];
        if (c == '%' && i + 2 < text.len && !isxdigit((unsigned char)text.ptr[i + 1]) &&
            !isxdigit((unsigned char)text.ptr[i + 2]))
            return false;
        if (isgraph(c) && !is_one_of((char)c, "\"#'<>`"))
            buf_add_char(&query, (char)c);
        else if (!is_one_of((char)c, "\t\r\n"))
            buf_printf(&query, "%%%02X", c);
    }
    *ret_query = value_string(buf_str(&query));
    return true;
}

/* The first part that is not well formed, or PART_COUNT. */
static Part check_parts(Run *run, Uri *uri)
{
    Str path = text_of(uri, PATH), opaque, ignored;

    str_cut(text_of(uri, OPAQUE), STR("?"), &opaque, &ignored);
    if (has(uri, SCHEME) && !is_scheme(text_of(uri, SCHEME)))
        return SCHEME;
    if (!is_made_of(text_of(uri, USERINFO), PLAIN ":"))
        return USERINFO;
    if (!is_host(run, text_of(uri, HOST)))
        return HOST;
    if (!is_made_of(path, PLAIN ":@/") || (has(uri, SCHEME) && path.len && path.ptr[0] != '/'))
        return PATH;
    if (has(uri, QUERY) && !read_query(run, text_of(uri, QUERY), &uri->parts[QUERY]))
        return QUERY;
    if (!is_made_of(text_of(uri, FRAGMENT), PLAIN ":@/?"))
        return FRAGMENT;
    if (has(uri, OPAQUE) && (!is_made_of(opaque, PLAIN ":@/") || str_starts_with(opaque, STR("/"))))
        return OPAQUE;
    return PART_COUNT;
}

static void write_part(Buf *out, const Uri *uri, const char *before, Part part, const char *after)
{
    if (!has(uri, part))
        return;
    buf_add_text(out, before);
    buf_add(out, text_of(uri, part));
    buf_add_text(out, after);
}

static Str write_uri(Run *run, const Uri *uri)
{
    Buf out = {.run = run};

    write_part(&out, uri, "", SCHEME, ":");
    write_part(&out, uri, "", OPAQUE, "");
    if (has(uri, HOST) || (has(uri, PATH) && scheme_is(uri, "postgres")))
        buf_add_text(&out, "//");
    write_part(&out, uri, "", USERINFO, "@");
    write_part(&out, uri, "", HOST, "");
    if (!value_identical(uri->parts[PORT], usual_port(run, uri)))
        buf_printf(&out, ":%" PRId64, uri->parts[PORT].integer);
    write_part(&out, uri, "", PATH, "");
    write_part(&out, uri, "?", QUERY, "");
    write_part(&out, uri, "#", FRAGMENT, "");
    return buf_str(&out);
}

/* The errors name the part, and do not show the text, which may hold a password. */
static int refuse(Run *run, Part part)
{
    return error_set(run, NO_POS, "this is not a URI: its %s is not well formed", part_names[part]);
}

static int finish(Run *run, Uri parts, Value *ret_uri)
{
    Uri *uri = NEW(run, Uri);
    Part faulty = check_parts(run, &parts);

    if (faulty != PART_COUNT)
        return refuse(run, faulty);
    if (has(&parts, SCHEME))
        parts.parts[SCHEME].string = str_lower(run, text_of(&parts, SCHEME));
    if (!has(&parts, PATH) && !has(&parts, OPAQUE))
        parts.parts[PATH] = value_text("");
    if (scheme_is(&parts, "file"))
        parts.parts[USERINFO] = parts.parts[PORT] = UNDEF;
    /* Without a host, these would not read back. */
    bool needs_host = scheme_is(&parts, "file") || has(&parts, USERINFO) || has(&parts, PORT) ||
                      str_starts_with(text_of(&parts, PATH), STR("//"));
    if (needs_host && has(&parts, PATH) && !has(&parts, HOST))
        parts.parts[HOST] = value_text("");
    if (!has(&parts, PORT))
        parts.parts[PORT] = usual_port(run, &parts);
    *uri = parts;
    uri->notation.text = write_uri(run, uri);
    if (uri->notation.text.len > URI_TEXT_MAX)
        return error_set(run, NO_POS, "a URI may have at most %zu KiB", URI_TEXT_MAX / KIB);

    if (has(&parts, HOST))
        parts.parts[HOST].string = str_lower(run, text_of(&parts, HOST));
    if (has(&parts, PATH) && text_of(&parts, PATH).len == 0)
        parts.parts[PATH] = value_text("/");
    uri->notation.identity = write_uri(run, &parts);
    return give(ret_uri, (Value){.kind = VALUE_URI, .notation = &uri->notation});
}

/* (USERINFO '@')? HOST (':' PORT)? */
static int read_authority(Run *run, Str text, Uri *uri)
{
    Str userinfo, rest;

    if (str_cut(text, STR("@"), &userinfo, &rest)) {
        uri->parts[USERINFO] = value_string(userinfo);
        text = rest;
    }
    size_t colon = str_ends_with(text, STR("]")) ? STR_NOT_FOUND : str_find_last(text, STR(":"));
    Str host = str_slice(text, 0, colon), port = str_skip(text, host.len + 1);
    if (host.len || dialect_has(run, DIALECT_NEWER_URIS))
        uri->parts[HOST] = value_string(host);
    if (port.len == 0)
        return 0;
    uri->parts[PORT].kind = VALUE_INTEGER;
    return isdigit((unsigned char)port.ptr[0]) && str_to_int(port, 10, &uri->parts[PORT].integer)
               ? 0
               : refuse(run, PORT);
}

/* (SCHEME ':')? ('//' authority)? PATH ('?' QUERY)? ('#' FRAGMENT)? */
int uri_parse(Run *run, Str text, Value *ret_uri)
{
    Uri uri = {0};
    Str before, after;

    for (size_t i = 0; i < text.len; i++)
        if (!isascii(text.ptr[i]))
            return error_set(run, NO_POS, "this is not a URI: it has a character that is not ASCII");
    if (str_cut(text, STR("#"), &text, &after))
        uri.parts[FRAGMENT] = value_string(after);
    if (str_find(text, STR(":")) < MIN_OF(str_find(text, STR("/")), str_find(text, STR("?")))) {
        str_cut(text, STR(":"), &before, &text);
        uri.parts[SCHEME] = value_string(before);
        if (text.len && !is_one_of(text.ptr[0], "/?")) {
            uri.parts[OPAQUE] = value_string(text);
            return finish(run, uri, ret_uri);
        }
    }
    if (str_cut(text, STR("?"), &text, &after))
        uri.parts[QUERY] = value_string(after);
    if (str_starts_with(text, STR("//"))) {
        text = str_skip(text, 2);
        before = str_slice(text, 0, str_find(text, STR("/")));
        text = str_skip(text, before.len);
        TRY(read_authority(run, before, &uri));
    }
    uri.parts[PATH] = value_string(text);
    return finish(run, uri, ret_uri);
}

static Value part_of(const Uri *uri, Part part)
{
    /* The path of FTP starts from the user's folder. */
    if (part == PATH && has(uri, PATH) && scheme_is(uri, "ftp"))
        return value_string(str_skip(text_of(uri, PATH), 1));
    return uri->parts[part];
}

bool uri_part(Value uri, Str name, Value *ret_value)
{
    for (Part part = 0; part < PART_COUNT; part++) {
        if (str_is(name, part_names[part])) {
            *ret_value = part_of(uri_of(uri), part);
            return true;
        }
    }
    return false;
}

const Hash *uri_pattern(Run *run, Value value)
{
    const Uri *uri = uri_of(value);
    Hash *pattern = NEW(run, Hash);

    for (Part part = 0; part < PART_COUNT; part++) {
        Value held = part_of(uri, part);
        bool is_implied = part == PORT
                              ? (scheme_is(uri, "http") || scheme_is(uri, "https")) &&
                                    value_identical(held, usual_port(run, uri))
                              : (part == HOST || part == PATH) && value_identical(held, value_text(""));
        if (held.kind == VALUE_UNDEF || is_implied)
            continue;
        if (part == HOST)
            held.string = str_lower(run, held.string);
        /* Puppet makes text of it, and so no URI is of a type that was given as a string with a port. */
        if (part == PORT)
            held = value_string(str_format(run, "%" PRId64, held.integer));
        hash_set_text(run, pattern, part_names[part], held);
    }
    return pattern;
}

/* RFC 3986, 5.2.3 and 5.2.4. */
static Str resolve_path(Run *run, Str base, Str path)
{
    StrList kept = {0};

    if (!str_starts_with(path, STR("/")))
        path = str_concat(run, base.len ? str_slice(base, 0, str_find_last(base, STR("/")) + 1) : STR("/"),
                          path);
    StrList segments = str_split(run, path, STR("/"));
    FOR_EACH (segment, &segments) {
        bool is_dots = str_is(*segment, ".") || str_is(*segment, "..");
        if (str_is(*segment, "..") && kept.count > 1)
            kept.count--;
        if (!is_dots || segment == &segments.items[segments.count - 1])
            vec_push(run, &kept, is_dots ? STR("") : *segment);
    }
    return str_join(run, &kept, STR("/"));
}

int uri_resolve(Run *run, Value uri, Value reference, Value *ret_uri)
{
    if (reference.kind == VALUE_STRING)
        TRY(uri_parse(run, reference.string, &reference));
    if (reference.kind != VALUE_URI)
        return error_set(run, NO_POS, "only a URI or a String can be added to a URI, not %s",
                         value_kind_name(reference));

    const Uri *link = uri_of(reference);
    Uri result = *uri_of(uri);
    if (has(link, SCHEME))
        return give(ret_uri, reference);
    if (!has(&result, SCHEME))
        return error_set(run, NO_POS, "two URIs cannot be added if neither has a scheme");

    bool has_authority = has(link, USERINFO) || has(link, HOST) || has(link, PORT);
    if (has_authority || has(link, QUERY) || text_of(link, PATH).len)
        result.parts[QUERY] = result.parts[FRAGMENT] = UNDEF;
    /* Another host must not get this one's password. */
    if (has_authority)
        result.parts[USERINFO] = UNDEF;
    for (Part part = USERINFO; part <= FRAGMENT; part++)
        if (has(link, part) && (part != PATH || has_authority))
            result.parts[part] = link->parts[part];
    if (has(&result, OPAQUE) && (has_authority || has(link, QUERY)))
        return refuse(run, OPAQUE);
    if (!has_authority && has(&result, PATH) && text_of(link, PATH).len)
        result.parts[PATH].string = resolve_path(run, text_of(&result, PATH), text_of(link, PATH));
    return finish(run, result, ret_uri);
}

static int new_from_text(Run *run, const Call *call, Value *ret_value)
{
    return uri_parse(run, call_text(call, 0), ret_value);
}

static int new_from_parts(Run *run, const Call *call, Value *ret_value)
{
    Uri uri = {0};

    for (Part part = 0; part < PART_COUNT; part++)
        uri.parts[part] = call_named(call, 0, part_names[part]);
    for (Part part = USERINFO; part <= QUERY; part++)
        if (has(&uri, part) && has(&uri, OPAQUE))
            return error_set(run, NO_POS, "a URI with an opaque part has no %s", part_names[part]);
    Str host = text_of(&uri, HOST), path = text_of(&uri, PATH);
    if (str_contains(host, STR(":")) && !str_starts_with(host, STR("[")))
        uri.parts[HOST].string = str_concat(run, STR("["), str_concat(run, host, STR("]")));
    if (scheme_is(&uri, "ftp") && path.len)
        uri.parts[PATH].string = path.ptr[0] == '/' ? str_concat(run, STR("/%2F"), str_skip(path, 1))
                                                    : str_concat(run, STR("/"), path);
    return finish(run, uri, ret_value);
}

#define TEXT_PART(name) "Optional[" name "] => String[1], "

const Function uri_constructors[] = {
    {"URI", "String[1] $text", new_from_text},
    {"URI",
     "Struct[{" TEXT_PART("scheme") TEXT_PART("userinfo") TEXT_PART("host") TEXT_PART("path")
         TEXT_PART("query") TEXT_PART("fragment") TEXT_PART("opaque") "Optional[port] => Integer[0]}] $parts",
     new_from_parts},
    {0},
};
