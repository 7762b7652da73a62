#include "catalog/puppet_file.h"

#include "base/buf.h"
#include "base/utf8.h"
#include "catalog/puppet_settings.h"

#include <ctype.h>

/* How deep settings may refer to each other. */
#define REFERENCE_DEPTH_MAX 16
/* Of the text that one setting reads through its references, however often. */
#define EXPANSION_SIZE_MAX (64 * KIB)

/* Takes off the owner and mode that may follow a path in braces. */
static Str without_braces(Run *run, Str name, Str value, Hash *modes)
{
    size_t start = str_find_last(value, STR("{"));
    Str inside = str_slice(value, start + 1, value.len - 1), key, number;
    int64_t mode;

    if (start == STR_NOT_FOUND || !str_ends_with(value, STR("}")) || !str_contains(inside, STR("=")))
        return value;
    StrList fields = str_split(run, inside, STR(","));
    FOR_EACH (field, &fields)
        if (str_cut(*field, STR("="), &key, &number) && str_is(str_trim(key), "mode") &&
            str_to_int(str_trim(number), 8, &mode) && mode >= 0 && mode <= 0777)
            hash_set(run, modes, value_string(name), value_integer(mode));
    return str_trim(str_slice(value, 0, start));
}

static Str without_quotes(Str value)
{
    if (value.len >= 2 && (value.ptr[0] == '"' || value.ptr[0] == '\'') &&
        value.ptr[value.len - 1] == value.ptr[0])
        return str_slice(value, 1, value.len - 1);
    return value;
}

static size_t end_of_name(Str text, size_t start)
{
    while (start < text.len && (isalnum((unsigned char)text.ptr[start]) || text.ptr[start] == '_'))
        start++;
    return start;
}

static bool is_known_section(Str name)
{
    static const char *const names[] = {"agent", "main", "master", "server", "user"};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (str_is(name, names[i]))
            return true;
    return false;
}

static bool cut_setting(Str line, Str *ret_name, Str *ret_value)
{
    Str before;

    *ret_name = str_slice(line, 0, end_of_name(line, 0));
    return str_cut(line, STR("="), &before, ret_value) && ret_name->len &&
           str_equal(str_trim(before), *ret_name) && !str_has_nul(line);
}

static void note_loss(PuppetStrays *strays, Str name, size_t stray_line)
{
    if (stray_line && !strays->lost.len && puppet_setting_holds_back(name)) {
        strays->lost = name;
        strays->lost_line = stray_line;
    }
}

PuppetFile puppet_file_parse(Run *run, Str text, const char *section)
{
    PuppetFile file = {0};
    Hash own = {0}, *into = &file.written;
    size_t number = 0;
    size_t broken_heading = 0; /* A stray line since the last heading that may have been meant as one. */

    for (Str rest = utf8_skip_bom(text), line, name, value; str_next_line(&rest, &line);) {
        number++;
        line = str_trim(line);
        if (line.len == 0 || line.ptr[0] == '#' || line.ptr[0] == ';')
            continue;
        if (line.ptr[0] == '[' && str_cut(str_skip(line, 1), STR("]"), &name, &value)) {
            name = str_trim(name);
            broken_heading = 0;
            if (!file.strays.section.len && !is_known_section(name))
                file.strays.section = name;
            into = str_is(name, "main") ? &file.written : str_is(name, section) ? &own : NULL;
        } else if (!cut_setting(line, &name, &value)) {
            file.strays.line = file.strays.line ?: number;
            if (str_contains(line, STR("[")) || str_contains(line, STR("]")))
                broken_heading = number;
            note_loss(&file.strays, name, into ? number : broken_heading);
        } else if (!into) {
            note_loss(&file.strays, name, broken_heading);
        } else if (!hash_get(into, value_string(name))) {
            /* As in Puppet, the first in a section counts. */
            value = without_braces(run, name, str_trim(value), &file.modes);
            hash_set(run, into, value_string(name), value_string(without_quotes(value)));
        }
    }
    FOR_EACH (entry, &own)
        hash_set(run, &file.written, entry->key, entry->value);
    return file;
}

static int expand(Run *run, const Hash *written, Str text, int depth, size_t *size, Buf *out)
{
    Str before, rest;

    if (depth == REFERENCE_DEPTH_MAX)
        return error_set(run, NO_POS, "a setting refers to itself, in '%.*s'", STR_ARG(text));
    if ((*size += text.len) > EXPANSION_SIZE_MAX)
        return error_set(run, NO_POS, "a setting and those that it refers to pass the limit of %zu KiB",
                         EXPANSION_SIZE_MAX / KIB);
    while (str_cut(text, STR("$"), &before, &rest)) {
        size_t start = str_starts_with(rest, STR("{")), end = end_of_name(rest, start);
        const Value *other = hash_get(written, value_string(str_slice(rest, start, end)));

        if (other && other->kind != VALUE_STRING)
            other = NULL;
        buf_add(out, before);
        if (other)
            TRY(expand(run, written, other->string, depth + 1, size, out));
        else
            buf_add_char(out, '$');
        text = other ? str_skip(rest, end + start) : rest;
    }
    buf_add(out, text);
    return 0;
}

int puppet_file_expand(Run *run, const Hash *written, Str text, Str *ret_text)
{
    Buf out = {.run = run};

    if (!str_contains(text, STR("$"))) {
        *ret_text = text;
        return 0;
    }
    TRY(expand(run, written, text, 0, &(size_t){0}, &out));
    *ret_text = buf_str(&out);
    return 0;
}
