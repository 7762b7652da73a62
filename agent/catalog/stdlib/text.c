/* Functions of text and of paths. */
#include "base/path.h"
#include "catalog/stdlib/tables.h"

static int has_end(Run *run, const Call *call, bool (*test)(Str text, Str end), Value *ret_value)
{
    const Array *ends = value_flatten(run, call_argument(call, 1));
    bool found = false;
    FOR_EACH (end, ends)
        found |= test(call_text(call, 0), end->string);
    return give(ret_value, value_boolean(found));
}

static int call_start_with(Run *run, const Call *call, Value *ret_value)
{
    return has_end(run, call, str_starts_with, ret_value);
}

static int call_end_with(Run *run, const Call *call, Value *ret_value)
{
    return has_end(run, call, str_ends_with, ret_value);
}

/* The root keeps its slash. */
static Str without_last_slashes(Str path)
{
    while (path.len > 1 && path.ptr[path.len - 1] == '/')
        path.len--;
    return path;
}

static Str base_name(Str path)
{
    path = without_last_slashes(path);
    return str_is(path, "/") ? path : path_name(path);
}

/* With its dot. The dots at the start of a name begin none. */
static Str extension_of(Str name)
{
    while (str_starts_with(name, STR(".")))
        name = str_skip(name, 1);
    return str_skip(name, str_find_last(name, STR(".")));
}

static int call_basename(Run *run, const Call *call, Value *ret_value)
{
    Str name = base_name(call_text(call, 0)), suffix = call_text(call, 1);
    if (str_is(suffix, ".*"))
        suffix = extension_of(name);
    else if (suffix.len == strlen(".*") && suffix.ptr[1] == '*')
        return error_set(run, NO_POS, "the only pattern that basename takes as a suffix is '.*'");
    if (name.len > suffix.len && str_ends_with(name, suffix))
        name.len -= suffix.len;
    return give(ret_value, value_string(name));
}

static int call_dirname(UNUSED Run *run, const Call *call, Value *ret_value)
{
    Str path = call_text(call, 0);
    while (str_starts_with(path, STR("//")))
        path = str_skip(path, 1);
    return give(ret_value, value_string(without_last_slashes(path_parent(without_last_slashes(path)))));
}

static int call_extname(UNUSED Run *run, const Call *call, Value *ret_value)
{
    return give(ret_value, value_string(extension_of(base_name(call_text(call, 0)))));
}

#define ENDS "Variant[String[1], Array[String[1], 1]]"

const Function stdlib_text_functions[] = {
    {"start_with", "String $text, " ENDS " $prefixes", call_start_with},
    {"end_with", "String $text, " ENDS " $suffixes", call_end_with},
    {"basename", "String $path, String $suffix = ''", call_basename},
    {"dirname", "String[1] $path", call_dirname},
    {"extname", "String $path", call_extname},
    {0},
};
