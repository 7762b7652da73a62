/* Functions that read hieradata and variables. */
#include "catalog/eval/data.h"
#include "catalog/eval/call.h"
#include "catalog/functions/functions.h"
#include "hiera/context.h"
#include "lang/format.h"
#include "lang/regex.h"

#define NAME "Variant[String, Array[String]]"
#define MERGE "Optional[Variant[String[1], Hash[String, Scalar]]]"
#define OPTIONS                                                                                              \
    "value_type => Optional[Type], default_value => Optional[Any], override => Optional[Hash[String, "       \
    "Any]], "                                                                                                \
    "default_values_hash => Optional[Hash[String, Any]], merge => " MERGE

typedef struct Lookup {
    Value name; /* One key, or an array of keys to try in turn. */
    Value type;
    const Value *fallback;
    HieraQuery query; /* All but its key. */
} Lookup;

static const Value *first_listed(const Hash *hash, const Array *names)
{
    for (size_t i = 0; hash && i < names->count; i++)
        if (hash_get(hash, names->items[i]))
            return hash_get(hash, names->items[i]);
    return NULL;
}

/* 1, 0 or -1. */
static int find_value(Run *run, const Call *call, const Lookup *lookup, Value *ret_value)
{
    const Array *names = value_flatten(run, lookup->name);
    const Value *given = NULL;

    FOR_EACH (name, names) {
        HieraQuery query = lookup->query;
        HieraAnswer answer;
        if ((given = first_listed(query.overrides, &(Array){name, 1})))
            break;
        query.key = name->string;
        int found = data_look_up(run, call->context, query, &answer);
        if (found > 0)
            *ret_value = answer.value;
        if (found != 0)
            return found;
    }

    if (!given && !(given = first_listed(lookup->query.defaults, names)) && call->block) {
        Value name = lookup->name;
        return call->block->call(run, call->block, &(Array){&name, 1}, false, ret_value) < 0 ? -1 : 1;
    }
    if (given || (given = lookup->fallback))
        *ret_value = *given;
    return given != NULL;
}

static int look_up(Run *run, const Call *call, const Lookup *lookup, Value *ret_value)
{
    int found = find_value(run, call, lookup, ret_value);

    TRY(found);
    if (!found)
        return error_set(run, call->pos, "the hieradata has no value for %s",
                         format_for_message(run, lookup->name));
    const DataType *type = datatype_from_value(run, lookup->type);
    return type ? datatype_assert(run, type, *ret_value, "the lookup of %s",
                                  format_for_message(run, lookup->name))
                : 0;
}

static int function_lookup(Run *run, const Call *call, Value *ret_value)
{
    Lookup lookup = {.name = call_argument(call, 0),
                     .type = call_argument(call, 1),
                     .query.merge = call_argument(call, 2),
                     .fallback = call->arguments.count > 3 ? &call->arguments.items[3] : NULL};

    return look_up(run, call, &lookup, ret_value);
}

static Value option(const Hash *options, const char *name)
{
    const Value *value = hash_get_text(options, name);
    return value ? *value : UNDEF;
}

static int function_lookup_with_options(Run *run, const Call *call, Value *ret_value)
{
    const Hash *options = call_argument(call, call->arguments.count - 1).hash;
    Value overrides = option(options, "override"), fallbacks = option(options, "default_values_hash");
    Lookup lookup = {.name = call->arguments.count > 1 ? call_argument(call, 0) : option(options, "name"),
                     .type = option(options, "value_type"),
                     .query.merge = option(options, "merge"),
                     .fallback = hash_get_text(options, "default_value"),
                     .query.overrides = overrides.kind == VALUE_HASH ? overrides.hash : NULL,
                     .query.defaults = fallbacks.kind == VALUE_HASH ? fallbacks.hash : NULL};

    return look_up(run, call, &lookup, ret_value);
}

/* The functions from before lookup(): (key, default, level), the same in one array, or (key, level) and a
 * lambda. */
static int look_up_legacy(Run *run, const Call *call, const char *merge, Value *ret_value)
{
    Value first = call_argument(call, 0);
    const Array *arguments = first.kind == VALUE_ARRAY ? first.array : &call->arguments;
    size_t level = call->block ? 1 : 2;
    Lookup lookup = {.name = arguments->items[0],
                     .query = {.merge = value_text(merge), .is_version_3 = true}};

    if (!call->block && arguments->count > 1)
        lookup.fallback = &arguments->items[1];
    FOR_EACH (extra, value_flatten(run, arguments->count > level ? arguments->items[level] : UNDEF)) {
        if (extra->kind != VALUE_STRING)
            return error_set(run, call->pos, "an extra hierarchy level must be a String, not %s",
                             value_kind_name(*extra));
        vec_push(run, &lookup.query.extra_levels, extra->string);
    }
    return look_up(run, call, &lookup, ret_value);
}

static int function_hiera(Run *run, const Call *call, Value *ret_value)
{
    return look_up_legacy(run, call, "first", ret_value);
}

static int function_hiera_array(Run *run, const Call *call, Value *ret_value)
{
    return look_up_legacy(run, call, "unique", ret_value);
}

static int function_hiera_hash(Run *run, const Call *call, Value *ret_value)
{
    return look_up_legacy(run, call, "hash", ret_value);
}

static int function_hiera_include(Run *run, const Call *call, Value *ret_value)
{
    Value classes;

    TRY(look_up_legacy(run, call, "unique", &classes));
    return call_by_name(run, call->context, STR("include"), &(Array){&classes, 1}, NULL, call->pos,
                        ret_value);
}

int functions_facts_along(Run *run, Scope *scope, Str path, Value *ret_facts)
{
    RegexMatch match;

    int plain = regex_matches(run, STR("\\A(\\w+)(?:\\.|\\z)"), path, &match);
    TRY(plain);
    if (plain)
        return scope_some_facts(run, scope, &(Array){&match.groups->items[1], 1}, ret_facts);
    return scope_read(run, scope, STR("facts"), NO_POS, ret_facts);
}

static int function_getvar(Run *run, const Call *call, Value *ret_value)
{
    Value arguments[] = {UNDEF, value_string(STR("")), call_argument(call, 1)};
    Str name;

    str_cut(call_argument(call, 0).string, STR("."), &name, &arguments[1].string);
    int valid = regex_matches(run, STR("\\A(?:::)?(?:[a-z]\\w*::)*[a-z_]\\w*\\z"), name, NULL);
    TRY(valid);
    if (!valid)
        return error_set(run, call->pos, "getvar(): '%.*s' is not the name of a variable", STR_ARG(name));

    TRY(scope_names_facts(name)
            ? functions_facts_along(run, call->context, arguments[1].string, &arguments[0])
            : scope_find(run, call->context, name, &arguments[0]));
    return call_native(run, call, STR("get"), &(Array){arguments, COUNT_OF(arguments)}, ret_value);
}

static int call_backend(Run *run, const Call *call, Str name, Value *ret_value)
{
    const Scope *scope = call->context;
    return context_call_backend(run, scope->compiler->site->hiera, name, call, ret_value);
}

static int function_eyaml_lookup_key(Run *run, const Call *call, Value *ret_value)
{
    return call_backend(run, call, STR("eyaml_lookup_key"), ret_value);
}

static int function_json_data(Run *run, const Call *call, Value *ret_value)
{
    return call_backend(run, call, STR("json_data"), ret_value);
}

static int function_yaml_data(Run *run, const Call *call, Value *ret_value)
{
    return call_backend(run, call, STR("yaml_data"), ret_value);
}

static int function_hocon_data(Run *run, const Call *call, UNUSED Value *ret_value)
{
    return error_unsupported(run, call->pos, "the Hiera backend 'hocon_data' is not supported");
}

#define BACKEND "Hash $options, Puppet::LookupContext $context"
#define LEGACY "Variant[String, Tuple[String, Any, Any, 1, 3]] $key, $default = undef, $level = undef"

const Function data_functions[] = {
    {"eyaml_lookup_key", "String[1] $key, " BACKEND, function_eyaml_lookup_key},
    {"getvar", "String $path, $default = undef", function_getvar, BLOCK_OPTIONAL},
    {"hiera", LEGACY, function_hiera, BLOCK_OPTIONAL},
    {"hiera_array", LEGACY, function_hiera_array, BLOCK_OPTIONAL},
    {"hiera_hash", LEGACY, function_hiera_hash, BLOCK_OPTIONAL},
    {"hiera_include", LEGACY, function_hiera_include, BLOCK_OPTIONAL},
    {"hocon_data", NULL, function_hocon_data},
    {"json_data", BACKEND, function_json_data},
    {"lookup", NAME " $name, Type $type = undef, " MERGE " $merge = undef", function_lookup, BLOCK_OPTIONAL},
    {"lookup", NAME " $name, Optional[Type] $type, " MERGE " $merge, $default", function_lookup},
    {"lookup", "Struct[{name => " NAME ", " OPTIONS "}] $options", function_lookup_with_options,
     BLOCK_OPTIONAL},
    {"lookup", NAME " $name, Struct[{" OPTIONS "}] $options", function_lookup_with_options, BLOCK_OPTIONAL},
    {"yaml_data", BACKEND, function_yaml_data},
    {0},
};
