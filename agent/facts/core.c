/* What the resolvers share. */
#include "facts/core.h"

#include "base/io.h"

#include <ctype.h>
#include <fcntl.h>
#include <math.h>

#define SYSTEM_FILE_SIZE_MAX (64 * MIB)
/* Sizes are read in KiB or sectors, and must not overflow as bytes. */
#define NUMBER_MAX (INT64_MAX / (int64_t)KIB)

Str fact_read(Run *run, const char *path_format, ...)
{
    va_list arguments;
    va_start(arguments, path_format);
    Str path = str_vformat(run, path_format, arguments), text = STR("");
    va_end(arguments);
    if (io_read_file_if_exists(run, path.ptr, SYSTEM_FILE_SIZE_MAX, &text) < 0)
        error_take(run);
    return str_trim(text);
}

StrList fact_list(Run *run, const char *folder)
{
    StrList names = {0};
    if (io_list_directory(run, AT_FDCWD, folder, &names) < 0)
        error_take(run);
    return names;
}

Str fact_field(Str text, const char *key, char separator)
{
    for (Str line, name, value; str_next_line(&text, &line);) {
        if (!str_cut(line, (Str){&separator, 1}, &name, &value) || !str_is(str_trim(name), key))
            continue;
        value = str_trim(value);
        bool quoted = value.len >= 2 && (value.ptr[0] == '"' || value.ptr[0] == '\'') &&
                      value.ptr[value.len - 1] == value.ptr[0];
        return quoted ? str_slice(value, 1, value.len - 1) : value;
    }
    return STR("");
}

int64_t fact_number(Str text)
{
    size_t digits = 0;
    while (digits < text.len && isdigit((unsigned char)text.ptr[digits]))
        digits++;
    int64_t number;
    return str_to_int(str_slice(text, 0, digits), 10, &number) && number <= NUMBER_MAX ? number : 0;
}

Value fact_text(Str text)
{
    return text.len > 0 ? value_string(text) : UNDEF;
}

void fact_set(Run *run, Hash *facts, const char *path, const char *legacy, Value value)
{
    if (value.kind == VALUE_UNDEF)
        return;
    if (legacy)
        hash_set_text(run, facts, legacy, value);
    if (!path)
        return;
    Str name, rest = str_from(path);
    while (str_cut(rest, STR("."), &name, &rest)) {
        if (!hash_get(facts, value_string(name)))
            hash_set(run, facts, value_string(name), value_hash(NEW(run, Hash)));
        facts = (Hash *)hash_get(facts, value_string(name))->hash;
    }
    hash_set(run, facts, value_string(name), value);
}

static Str size_text(Run *run, int64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (bytes < (int64_t)KIB)
        return str_format(run, "%d bytes", (int)bytes);
    double amount = (double)bytes / KIB;
    size_t unit = 0;
    for (; round(amount * 100) >= 100 * KIB; unit++)
        amount /= KIB;
    return str_format(run, "%.2f %s", round(amount * 100) / 100, units[unit]);
}

void fact_set_size(Run *run, Hash *facts, const char *name, const char *legacy, int64_t bytes)
{
    fact_set(run, facts, name, legacy, value_string(size_text(run, bytes)));
    fact_set(run, facts, text_format(run, "%s_bytes", name), NULL, value_integer(bytes));
}
