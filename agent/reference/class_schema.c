#include "base/json.h"
#include "reference/reference.h"
#include "types/registry.h"
#include "yaml/yaml.h"

/* An editor types a scalar by YAML's rules and the agent by its attribute, so the schema is lenient. */
static json_t *any_scalar(void)
{
    return json_pack("{s:[s,s,s]}", "type", "string", "number", "boolean");
}

static json_t *text_matching(const char *pattern)
{
    return json_pack("{s:s, s:s}", "type", "string", "pattern", pattern);
}

static json_t *or_interpolated(json_t *schema)
{
    return json_pack("{s:[o,o]}", "anyOf", schema, text_matching("%\\{"));
}

static json_t *or_list(json_t *schema)
{
    return json_pack("{s:[o,{s:s, s:O}]}", "anyOf", schema, "type", "array", "items", schema);
}

static json_t *one_of_words(Run *run, const char *words)
{
    StrList choices = str_split(run, str_from(words), STR("|"));
    json_t *values = json_from_str_list(run, &choices);
    if (str_list_has(&choices, STR("true")))
        json_array_append_new(values, json_true());
    if (str_list_has(&choices, STR("false")))
        json_array_append_new(values, json_false());
    return json_pack("{s:o}", "enum", values);
}

static json_t *describe_kind(Run *run, const ParamSpec *spec)
{
    switch (spec->kind) {
    case PARAM_ANY:
        return json_object();
    case PARAM_PATH:
        return text_matching("^(/|%\\{)");
    case PARAM_BOOLEAN:
        return or_interpolated(one_of_words(run, "true|false|yes|no"));
    case PARAM_INTEGER:
        return or_interpolated(
            json_pack("{s:[s,s], s:s}", "type", "integer", "string", "pattern", "^[-+]?[0-9]+$"));
    case PARAM_NUMBER:
        return or_interpolated(
            json_pack("{s:[s,s], s:s}", "type", "number", "string", "pattern", "^[-+]?[0-9.]+$"));
    case PARAM_ENUM:
        return or_interpolated(one_of_words(run, spec->choices));
    case PARAM_COMMAND:
        return or_list(any_scalar());
    case PARAM_REFERENCE:
        return or_interpolated(text_matching("^[A-Za-z:][\\w:]*\\[.*\\]$"));
    case PARAM_STRING:
    case PARAM_MODE:
        break;
    }
    return any_scalar();
}

static json_t *described(json_t *schema, const char *description)
{
    json_object_set_new(schema, "description", json_string(description));
    return schema;
}

static json_t *closed_object(json_t *properties)
{
    return json_pack("{s:s, s:o, s:b}", "type", "object", "properties", properties, "additionalProperties",
                     false);
}

static json_t *describe_param(Run *run, const ParamSpec *spec)
{
    json_t *kind = describe_kind(run, spec);
    if (spec->flags & PARAM_LIST)
        kind = or_list(kind);
    if (spec->flags & PARAM_VARIABLES)
        kind = json_pack("{s:[o,{s:s}]}", "anyOf", kind, "type", "object");
    return described(kind, spec->help);
}

static json_t *refer_to(Run *run, const char *prefix, const char *name)
{
    return json_pack("{s:s}", "$ref", text_format(run, "#/definitions/%s%s", prefix, name));
}

static json_t *describe_type(Run *run, const TypeSchema *schema)
{
    json_t *properties = json_pack("{s:o}", "title", described(or_list(any_scalar()), "The step's name."));
    json_t *required = json_pack("[s]", "title");
    for (size_t i = 0; i < schema->n_params; i++) {
        const ParamSpec *spec = &schema->params[i];
        if (!(spec->flags & PARAM_REFUSED))
            json_object_set_new(properties, spec->name, describe_param(run, spec));
        if (spec->flags & PARAM_REQUIRED && spec != schema_namevar(schema))
            json_array_append_new(required, json_string(spec->name));
    }
    for (size_t i = 0; i < metaparameters.n_params; i++) {
        const ParamSpec *spec = &metaparameters.params[i];
        if (!(spec->flags & PARAM_REFUSED))
            json_object_set_new(properties, spec->name, refer_to(run, "metaparameter-", spec->name));
    }
    json_t *type = described(closed_object(properties), schema->help);
    json_object_set_new(type, "required", required);
    return type;
}

static json_t *describe_step(Run *run)
{
    json_t *properties = json_pack(
        "{s:o, s:o, s:o}", "when",
        described(any_scalar(), "A Puppet expression. If it is false the step is left out."), "for_each",
        described(json_object(), "A Puppet expression. The step is taken for each $item of it."), "sandbox",
        described(any_scalar(), "The seccomp profile of the step's commands."));
    ResourceTypeList types = types_built_in(run);
    FOR_EACH (type, &types)
        json_object_set_new(properties, (*type)->schema.name, describe_type(run, &(*type)->schema));
    /* Any other key is a module's type or a defined type. */
    return json_pack("{s:s, s:o, s:{s:s, s:[s]}}", "type", "object", "properties", properties,
                     "additionalProperties", "type", "object", "required", "title");
}

static json_t *describe_class(Run *run)
{
    json_t *parameter = closed_object(
        json_pack("{s:o, s:o, s:o}", "type", described(any_scalar(), "A Puppet data type."), "default",
                  described(json_object(), "The value if none is given."), "description", any_scalar()));
    json_object_set_new(parameter, "type", json_pack("[s,s]", "object", "null"));
    return closed_object(
        json_pack("{s:o, s:{s:s, s:o}, s:o, s:o, s:{s:s, s:o}}", "description", any_scalar(), "parameters",
                  "type", "object", "additionalProperties", parameter, "include",
                  described(or_list(any_scalar()), "Classes to apply before this one's steps."), "sandbox",
                  described(any_scalar(), "The seccomp profile of its steps' commands."), "steps", "type",
                  "array", "items", refer_to(run, "", "step")));
}

static json_t *describe_definitions(Run *run, const char *description)
{
    json_t *name = text_matching("^(::)?[A-Za-z]\\w*(::[A-Za-z]\\w*)*$");
    return described(json_pack("{s:[s,s], s:o, s:o}", "type", "object", "null", "propertyNames", name,
                               "additionalProperties", refer_to(run, "", "class")),
                     description);
}

void reference_class_schema(Buf *out)
{
    Run *run = out->run;
    json_t *definitions = json_pack("{s:o, s:o}", "class", describe_class(run), "step", describe_step(run));
    for (size_t i = 0; i < metaparameters.n_params; i++) {
        const ParamSpec *spec = &metaparameters.params[i];
        if (!(spec->flags & PARAM_REFUSED))
            json_object_set_new(definitions, text_format(run, "metaparameter-%s", spec->name),
                                describe_param(run, spec));
    }
    json_t *properties = json_pack(
        "{s:o, s:o}", YAML_CLASSES_KEY, describe_definitions(run, "Classes, by name."), YAML_TYPES_KEY,
        describe_definitions(
            run, "Types, by name. A step uses one with a title, which its steps see as %{title}."));
    json_auto_t *schema =
        json_pack("{s:s, s:s, s:[s,s], s:o, s:o}", "$schema", "http://json-schema.org/draft-07/schema#",
                  "title", "Hieradata with class definitions", "type", "object", "null", "properties",
                  properties, "definitions", definitions);
    buf_printf(out, "%s\n", json_to_str(run, schema, JSON_INDENT(1)).ptr);
}
