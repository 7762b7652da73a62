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

/* An attribute that takes several commands has an array of them, in which a string is shell text too. So is
 * the first of a list in a manifest's cron job. */
static bool holds_shell_text(const Resource *resource, const ParamSpec *spec, Value value)
{
    if (str_is(resource->type, "Cron") && !resource->from_yaml)
        return true;
    value = value_unwrap(value);
    if (value.kind == VALUE_ARRAY && spec->flags & PARAM_LIST)
        FOR_EACH (command, value.array)
            if (value_unwrap(*command).kind != VALUE_ARRAY)
                return true;
    return value.kind != VALUE_ARRAY;
}

/* The name of the file to validate is put in for a mark, also for one within the value. */
static int check_validator(Run *run, const Catalog *catalog, const Resource *resource,
                           const Attribute *attribute, Value command)
{
    Value given = value_unwrap(resource_get(resource, "validate_replacement"));
    Str mark = given.kind == VALUE_STRING ? given.string : STR("%");
    RegistrationList sources = {0};
    late_add_sources(run, catalog->compiler, attribute->value, &sources);
    bool is_in_output = false;
    FOR_EACH (source, &sources)
        is_in_output |= str_contains((*source)->out, mark) || str_contains((*source)->err, mark);
    FOR_EACH (item, value_unwrap(command).array) {
        Value word = value_unwrap(*item);
        if (is_in_output && word.kind == VALUE_STRING && str_contains(word.string, mark) &&
            !str_equal(word.string, mark))
            return error_set(run, attribute->pos,
                             "a registered value in 'validate_cmd' holds '%.*s', which stands for the file "
                             "there; choose another mark with 'validate_replacement'",
                             STR_ARG(mark));
    }
    return 0;
}

/* A registered value is data, whichever manifest it has passed through. */
static int check_registered(Run *run, const Catalog *catalog, const Resource *resource,
                            const Attribute *attribute, Value value)
{
    const ParamSpec *spec = schema_param(resource->schema, attribute->name);
    bool is_command = spec && spec->kind == PARAM_COMMAND;
    if (is_command && holds_shell_text(resource, spec, value))
        return error_set(run, attribute->pos,
                         "a registered value cannot be part of the shell text of '%s'; write the command as "
                         "a list, or pass the value through 'environment'",
                         spec->name);
    if (!str_is(attribute->name, "content") && holds_nul(value))
        return error_set(run, attribute->pos, "'%.*s' cannot take a registered value that holds a NUL byte",
                         STR_ARG(attribute->name));
    return is_command && str_is(attribute->name, "validate_cmd")
               ? check_validator(run, catalog, resource, attribute, value)
               : 0;
}

static int call_one(Run *run, const Catalog *catalog, Resource *resource, const Attribute *attribute)
{
    Value value;
    if (deferred_resolve(run, catalog->compiler, attribute->value, attribute->pos, &value) < 0)
        return error_wrap(run, attribute->pos, "%.*s", STR_ARG(attribute->name));
    if (value.kind == VALUE_UNDEF)
        return 0;
    if (postponed_is_registered(run, catalog, attribute))
        TRY(check_registered(run, catalog, resource, attribute, value));
    /* What is made of a secret is one. */
    if (value_holds_sensitive(attribute->value) && !value_holds_sensitive(value))
        value = value_sensitive(run, value);
    resource_set(run, resource, attribute->name, value, attribute->pos);
    return 0;
}

int postponed_call(Run *run, const Catalog *catalog, Resource *resource)
{
    FOR_EACH (attribute, &resource->postponed)
        TRY(call_one(run, catalog, resource, attribute));
    return 0;
}

StrList postponed_call_known(Run *run, const Catalog *catalog, Resource *resource)
{
    StrList lacking = {0};
    FOR_EACH (attribute, &resource->postponed) {
        if (call_one(run, catalog, resource, attribute) == 0)
            continue;
        error_take(run);
        postponed_take_lacking(catalog);
        vec_push(run, &lacking, attribute->name);
    }
    return lacking;
}

void postponed_forget_registered(const Catalog *catalog)
{
    if (!catalog->compiler)
        return;
    late_forget(catalog->compiler);
    FOR_EACH (resource, &catalog->resources)
        (*resource)->waits |= (*resource)->uses.count > 0 && (*resource)->postponed.count > 0;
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
