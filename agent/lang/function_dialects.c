#include "lang/function_dialects.h"

#include "base/dialect.h"

#include <string.h>

static const char *const newer_functions[] = {
    "abs",           "camelcase", "capitalize", "ceiling", "chomp",    "chop",  "compare", "downcase",
    "find_template", "floor",     "get",        "getvar",  "group_by", "index", "lstrip",  "max",
    "min",           "partition", "round",      "rstrip",  "size",     "sort",  "strip",   "upcase",
};

/* What a function takes where the behaviour is lacking. */
static const struct {
    const char *name;
    Behaviour behaviour;
    const char *parameters;
} older_signatures[] = {
    {"Regexp", DIALECT_NEWER_SIGNATURES, "String $pattern"},
    {"convert_to", DIALECT_NEWER_SIGNATURES, "$value, Type $type"},
    {"empty", DIALECT_NEWER_SIGNATURES, "Variant[Collection, String, Undef, Numeric, Binary] $value"},
    {"split", DIALECT_SPLITS_SENSITIVE, "String $text, Variant[String, Regexp, Type[Regexp]] $pattern"},
    {"unwrap", DIALECT_NEWER_SIGNATURES, "Sensitive $value"},
    {"versioncmp", DIALECT_NEWER_SIGNATURES, "String $a, String $b"},
};

bool function_is_in_dialect(const Run *run, Str name)
{
    for (size_t i = 0; !dialect_has(run, DIALECT_NEWER_FUNCTIONS) && i < COUNT_OF(newer_functions); i++)
        if (str_is(name, newer_functions[i]))
            return false;
    return true;
}

const char *function_dialect_parameters(const Run *run, const Function *function)
{
    for (size_t i = 0; i < COUNT_OF(older_signatures); i++)
        if (!dialect_has(run, older_signatures[i].behaviour) &&
            strcmp(function->name, older_signatures[i].name) == 0)
            return older_signatures[i].parameters;
    return function->parameters;
}
