#include "lang/object.h"

#include "lang/functions/core.h"
#include "lang/uri.h"

#define FUNCTION_NAME "Pattern[/\\A[$]?[a-z][a-z0-9_]*(?:::[a-z][a-z0-9_]*)*\\z/]"
#define WORD "Optional[String[1]]"
#define DETAILS "Optional[Hash[String[1], Data]]"

static const char *const *attribute_names(ValueKind kind)
{
    static const char *const of_deferred[] = {"name", "arguments", NULL};
    static const char *const of_error[] = {"msg", "kind", "details", "issue_code", NULL};
    static const char *const of_context[] = {"environment_name", "module_name", NULL};

    return kind == VALUE_DEFERRED ? of_deferred : kind == VALUE_ERROR ? of_error : of_context;
}

Value object_new(Run *run, ValueKind kind, const Array *arguments)
{
    const char *const *names = attribute_names(kind);
    Call call = {.arguments = *arguments};
    Hash *attributes = NEW(run, Hash);

    for (size_t i = 0; names[i]; i++) {
        Value value = call_named(&call, i, names[i]);
        if (value.kind != VALUE_UNDEF)
            hash_set_text(run, attributes, names[i], value);
    }
    return (Value){.kind = kind, .hash = attributes};
}

bool object_attribute(Value value, Str name, Value *ret_value)
{
    if (value.kind == VALUE_URI)
        return uri_part(value, name, ret_value);
    if (!value_is_object(value))
        return false;
    if (str_is(name, "message"))
        name = STR("msg");
    for (const char *const *known = attribute_names(value.kind); *known; known++) {
        if (str_is(name, *known)) {
            const Value *held = hash_get_text(value.hash, *known);
            *ret_value = held ? *held : UNDEF;
            return true;
        }
    }
    return false;
}

static int new_deferred(Run *run, const Call *call, Value *ret_value)
{
    return give(ret_value, object_new(run, VALUE_DEFERRED, &call->arguments));
}

static int new_error(Run *run, const Call *call, Value *ret_value)
{
    return give(ret_value, object_new(run, VALUE_ERROR, &call->arguments));
}

const Function object_constructors[] = {
    {"Deferred", FUNCTION_NAME " $name, Optional[Array] $arguments = undef", new_deferred},
    {"Deferred", "Struct[{name => " FUNCTION_NAME ", arguments => Optional[Array]}] $attributes",
     new_deferred},
    {"Error",
     "String[1] $msg, " WORD " $kind = undef, " DETAILS " $details = undef, " WORD " $issue_code = undef",
     new_error},
    {"Error",
     "Struct[{msg => String[1], kind => " WORD ", details => " DETAILS ", issue_code => " WORD
     "}] $attributes",
     new_error},
    {0},
};
