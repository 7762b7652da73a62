#include "catalog/postponed.h"

#include "catalog/eval/deferred.h"
#include "catalog/eval/late.h"
#include "catalog/named.h"

static bool holds_nul(Value value)
{
    value = value_unwrap(value);
    if (value.kind == VALUE_ARRAY)
        FOR_EACH (item, value.array)
            if (holds_nul(*item))
                return true;
    return value.kind == VALUE_STRING && str_has_nul(value.string);
}

/* An attribute that takes several commands has an array of them, in which a string is shell text too. */
static bool holds_shell_text(const ParamSpec *spec, Value value)
{
    value = value_unwrap(value);
    if (value.kind == VALUE_ARRAY && spec->flags & PARAM_LIST)
        FOR_EACH (command, value.array)
            if (value_unwrap(*command).kind != VALUE_ARRAY)
                return true;
    return value.kind != VALUE_ARRAY;
}

/* A registered value is data, whichever manifest it has passed through. */
static int check_registered(Run *run, const Resource *resource, const Attribute *attribute, Value value)
{
    const ParamSpec *spec = schema_param(resource->schema, attribute->name);
    if (spec && spec->kind == PARAM_COMMAND && holds_shell_text(spec, value))
        return error_set(run, attribute->pos,
                         "a registered value cannot be part of the shell text of '%s'; write the command as "
                         "a list, or pass the value through 'environment'",
                         spec->name);
    if (!str_is(attribute->name, "content") && holds_nul(value))
        return error_set(run, attribute->pos, "'%.*s' cannot take a registered value that holds a NUL byte",
                         STR_ARG(attribute->name));
    return 0;
}

int postponed_call(Run *run, const Catalog *catalog, Resource *resource)
{
    FOR_EACH (attribute, &resource->postponed) {
        Value value;
        if (deferred_resolve(run, catalog->compiler, attribute->value, attribute->pos, &value) < 0)
            return error_wrap(run, attribute->pos, "%.*s", STR_ARG(attribute->name));
        if (value.kind == VALUE_UNDEF)
            continue;
        if (postponed_is_registered(run, catalog, attribute))
            TRY(check_registered(run, resource, attribute, value));
        /* What is made of a secret is one. */
        if (value_holds_sensitive(attribute->value) && !value_holds_sensitive(value))
            value = value_sensitive(run, value);
        resource_set(run, resource, attribute->name, value, attribute->pos);
    }
    return 0;
}

int postponed_test(Run *run, const Catalog *catalog, const Resource *resource)
{
    const Attribute *condition = &resource->condition;
    if (condition->value.kind == VALUE_UNDEF)
        return 1;
    FOR_EACH (test, condition->value.array) {
        Value value;
        if (late_test(run, catalog->compiler, *test, &value) < 0)
            return error_wrap(run, condition->pos, "when");
        if (!value_is_true(value))
            return 0;
    }
    return 1;
}

bool postponed_is_registered(Run *run, const Catalog *catalog, const Attribute *attribute)
{
    return late_holds(run, catalog->compiler, attribute->value);
}

const struct Registration *postponed_take_lacking(const Catalog *catalog)
{
    return catalog->compiler ? late_take_lacking(catalog->compiler) : NULL;
}

Value postponed_as_declared(const Resource *resource, Str name)
{
    FOR_EACH (attribute, &resource->postponed)
        if (str_equal(attribute->name, name))
            return attribute->value;
    const Attribute *attribute = named_find(&resource->attributes, &resource->attribute_index, name);
    return attribute ? attribute->value : UNDEF;
}

int postponed_refuse(Run *run, SourcePos pos, const char *name)
{
    return error_unsupported(run, pos,
                             "'%s' must be known before the first step, so a Deferred in it needs the "
                             "setting 'preprocess_deferred = true'",
                             name);
}
