#include "catalog/stdlib/stdlib.h"

#include "base/path.h"
#include "base/secrets.h"
#include "catalog/stdlib/tables.h"

#define MODULE_NAME "stdlib"
/* An array or hash with more items is long. */
#define SHORT_MAX 32
#define PLAIN_DEPTH_MAX 16

static const Function *const tables[] = {
    stdlib_array_functions, stdlib_encoding_functions, stdlib_hash_functions, stdlib_json_functions,
    stdlib_text_functions,  stdlib_value_functions,    stdlib_yaml_functions,
};

const Function *stdlib_find(Str name)
{
    const Function *function = NULL;
    if (str_starts_with(name, STR(MODULE_NAME "::")))
        name = str_skip(name, strlen(MODULE_NAME "::"));
    for (size_t i = 0; !function && i < COUNT_OF(tables); i++)
        function = function_find_in(tables[i], name);
    return function;
}

void stdlib_list_names(Run *run, StrList *names)
{
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const Function *function = tables[i]; function->name; function++)
            vec_push(run, names, str_from(function->name));
}

bool stdlib_holds_file(Run *run, ModulePath *modules, const char *path)
{
    const Module *module = modules_find(run, modules, STR(MODULE_NAME));
    return module && path_is_within(str_from(path), str_from(module->path));
}

/* Whether it comes back from Ruby as it went. */
static bool is_plain(Value value, int depth_left)
{
    if (value.kind == VALUE_ARRAY && depth_left) {
        FOR_EACH (item, value.array)
            if (!is_plain(*item, depth_left - 1))
                return false;
        return true;
    }
    if (value.kind == VALUE_HASH && depth_left) {
        FOR_EACH (entry, value.hash)
            if (!is_plain(entry->key, depth_left - 1) || !is_plain(entry->value, depth_left - 1))
                return false;
        return true;
    }
    return value.kind == VALUE_STRING || value.kind == VALUE_BOOLEAN || value_is_number(value);
}

bool stdlib_is_alike(const Function *own, const Call *call, Value answer)
{
    Value first = call_argument(call, 0), second = call_argument(call, 1);
    Str name = str_from(own->name);
    bool is_array = first.kind == VALUE_ARRAY && first.array->count > SHORT_MAX;
    bool is_hash = first.kind == VALUE_HASH && first.hash->count > SHORT_MAX;

    if (answer.kind == VALUE_UNDEF || call->block || call->arguments.count != 2 || !(is_array || is_hash))
        return false;
    if (str_is(name, is_array ? "member" : "has_key"))
        return second.kind == VALUE_INTEGER || (second.kind == VALUE_STRING && second.string.len > 0);
    /* What Ruby has given is as Ruby would leave it. */
    if (is_array)
        return str_is(name, "concat") && answer.kind == VALUE_ARRAY && answer.array == first.array &&
               second.kind != VALUE_HASH && is_plain(second, PLAIN_DEPTH_MAX);
    return str_is(name, "merge") && answer.kind == VALUE_HASH && answer.hash == first.hash &&
           second.kind == VALUE_HASH && is_plain(second, PLAIN_DEPTH_MAX);
}

Value stdlib_argument(const Call *call, size_t index)
{
    Value value = call_argument(call, index);
    return value.kind == VALUE_UNDEF && index < call->arguments.count ? value_text("") : value;
}

int stdlib_give_document(Run *run, Value data, Str text, Value *ret_value)
{
    Value document = value_string(text);
    return give(ret_value, value_holds_sensitive(data) ? value_sensitive(run, document) : document);
}

void stdlib_keep_secret(Run *run, Str plain, Str encoded)
{
    if (secrets_found_in(run, plain) && !secrets_found_in(run, encoded))
        secrets_add(run, encoded);
}

int stdlib_give_parsed(Run *run, const Call *call, int result, const Value *parsed, Value *ret_value)
{
    Value fallback = stdlib_argument(call, 1);
    if (result < 0 && fallback.kind == VALUE_UNDEF)
        return -1;
    if (result < 0)
        error_take(run);
    return give(ret_value, result < 0 || parsed->kind == VALUE_UNDEF ? fallback : *parsed);
}
