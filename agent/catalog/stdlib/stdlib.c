#include "catalog/stdlib/stdlib.h"

#include "base/path.h"
#include "base/secrets.h"
#include "catalog/stdlib/tables.h"

#define MODULE_NAME "stdlib"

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
