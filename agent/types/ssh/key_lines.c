#include "types/ssh/key_lines.h"

#include "base/utf8.h"

#include <ctype.h>

/* A key starts with the length of its type's name, in four bytes. This is the first three, in base 64. */
#define KEY_START STR("AAAA")

Str key_type_in_full(Str type)
{
    static const struct {
        const char *brief, *full;
    } names[] = {
        {.brief = "dsa", .full = "ssh-dss"},
        {.brief = "rsa", .full = "ssh-rsa"},
        {.brief = "ed25519", .full = "ssh-ed25519"},
        {.brief = "ecdsa-sk", .full = "sk-ecdsa-sha2-nistp256@openssh.com"},
        {.brief = "ed25519-sk", .full = "sk-ssh-ed25519@openssh.com"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (str_is(type, names[i].brief))
            return str_from(names[i].full);
    return type;
}

bool key_field_lacks(Run *run, Str text, const char *characters)
{
    return strcspn(str_c(run, text), characters) == text.len;
}

/* sshd takes types that Puppet has no name for, and a purge must find those keys too. */
static bool is_type(Str word)
{
    static const char *const families[] = {"ssh-", "ecdsa-", "rsa-", "sk-", "webauthn-"};
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (str_starts_with(word, str_from(families[i])))
            return true;
    return false;
}

static bool read_key(Str text, AuthorizedKey *key)
{
    if (!str_next_word(&text, &key->type) || !str_next_word(&text, &key->key))
        return false;
    key->name = str_trim(text);
    return is_type(key->type) || str_starts_with(key->key, KEY_START);
}

/* The length up to the first of `ends` that is outside quotes. */
static size_t unquoted_span(Str text, const char *ends)
{
    bool is_quoted = false;
    for (size_t at = 0; at < text.len; at++) {
        if (str_starts_with(str_skip(text, at), STR("\\\"")))
            at++;
        else if (text.ptr[at] == '"')
            is_quoted = !is_quoted;
        else if (!is_quoted && text.ptr[at] && strchr(ends, text.ptr[at]))
            return at;
    }
    return text.len;
}

/* line: options? type key comment? */
bool authorized_key_parse(Str line, AuthorizedKey *ret_key)
{
    line = str_trim(line);
    if (str_starts_with(line, STR("#")))
        return false;
    AuthorizedKey key = {0};
    size_t first = unquoted_span(line, " \t");
    /* An option's value may hold what looks like a key. */
    if (str_contains(str_slice(line, 0, first), STR("\"")) || !read_key(line, &key)) {
        key.options = str_slice(line, 0, first);
        if (!read_key(str_skip(line, first), &key))
            return false;
    }
    *ret_key = key;
    return true;
}

Str authorized_key_format(Run *run, const AuthorizedKey *key)
{
    Str fields[] = {key->options, key->type, key->key, key->name};
    StrList list = {.items = fields, .count = COUNT_OF(fields)};
    return str_trim(str_join(run, &list, STR(" ")));
}

/* option: name ("=" '"' value '"')?  Only a backslash lets a quote into the value. */
static bool is_option(Str text)
{
    Str name, value;
    bool has_value = str_cut(text, STR("="), &name, &value);
    for (size_t i = 0; i < name.len; i++)
        if (!isalnum((unsigned char)name.ptr[i]) && name.ptr[i] != '-' && name.ptr[i] != '_')
            return false;
    if (name.len == 0 || is_type(name))
        return false;
    if (!has_value)
        return true;
    size_t end = 1;
    while (end < value.len && value.ptr[end] != '"')
        end += str_starts_with(str_skip(value, end), STR("\\\"")) ? 2 : 1;
    return str_starts_with(value, STR("\"")) && end == value.len - 1;
}

bool authorized_key_is_options(Str text)
{
    for (;;) {
        size_t length = unquoted_span(text, ",");
        if (!is_option(str_slice(text, 0, length)))
            return false;
        if (length == text.len)
            return true;
        text = str_skip(text, length + 1);
    }
}

/* line: name ("," alias)... type key */
bool known_host_parse(Str line, KnownHost *ret_host)
{
    KnownHost host = {0};
    Str names;
    if (!str_next_word(&line, &names) || names.ptr[0] == '#' || names.ptr[0] == '@' ||
        !str_next_word(&line, &host.type))
        return false;
    str_cut(names, STR(","), &host.name, &host.aliases);
    host.key = str_trim(line);
    if (host.name.len == 0 || host.key.len == 0)
        return false;
    *ret_host = host;
    return true;
}

Str known_host_format(Run *run, const KnownHost *host)
{
    Str names = host->name;
    if (host->aliases.len > 0)
        names = str_concat(run, str_concat(run, names, STR(",")), host->aliases);
    Str fields[] = {names, host->type, host->key};
    return str_join(run, &(StrList){.items = fields, .count = COUNT_OF(fields)}, STR(" "));
}

int key_line_check_start(Run *run, const TextEdit *edit, Line line)
{
    Str text = utf8_skip_bom(edit->before);
    if (text.len == edit->before.len || (text.len > 0 && line.whole.ptr != text.ptr))
        return 0;
    return error_set(run, NO_POS,
                     "'%s' starts with a byte order mark, which hides its first key from OpenSSH",
                     edit->given_path);
}
