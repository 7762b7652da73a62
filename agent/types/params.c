#include "types/params.h"
#include "base/log.h"
#include "base/path.h"
#include "catalog/postponed.h"
#include "lang/format.h"
#include "sys/mode.h"
#include "types/schedule.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The first item of a list, without any Sensitive around it. */
static Value first_scalar(Value value)
{
    value = value_unwrap(value);
    while (value.kind == VALUE_ARRAY)
        value = value.array->count ? value_unwrap(value.array->items[0]) : UNDEF;
    return value;
}

static bool is_scalar(Value value)
{
    return value.kind == VALUE_STRING || value.kind == VALUE_BINARY || value.kind == VALUE_INTEGER ||
           value.kind == VALUE_FLOAT || value.kind == VALUE_BOOLEAN;
}

static Str text_of(Run *run, Value value)
{
    Str text = STR("");
    if (value.kind == VALUE_STRING || value.kind == VALUE_BINARY)
        return value.string;
    if (format_text(run, value, &text) < 0)
        error_take(run);
    return text;
}

static bool read_boolean(Value value, bool *ret_boolean)
{
    Str text = value.kind == VALUE_STRING ? value.string : STR("");
    if (value.kind == VALUE_BOOLEAN)
        *ret_boolean = value.boolean;
    else if (str_equal_fold(text, STR("true")) || str_equal_fold(text, STR("yes")))
        *ret_boolean = true;
    else if (str_equal_fold(text, STR("false")) || str_equal_fold(text, STR("no")))
        *ret_boolean = false;
    else
        return false;
    return true;
}

static bool read_integer(Value value, int64_t *ret_number)
{
    if (value.kind == VALUE_INTEGER)
        *ret_number = value.integer;
    return value.kind == VALUE_INTEGER ||
           (value.kind == VALUE_STRING && str_to_int(value.string, 10, ret_number));
}

static bool read_number(Run *run, Value value, double *ret_number)
{
    Str text = is_scalar(value) ? text_of(run, value) : STR("");
    const char *start = str_c(run, text);
    char *end;
    double number = strtod(start, &end);
    if (text.len == 0 || end != start + text.len || !isfinite(number))
        return false;
    *ret_number = number;
    return true;
}

static bool is_choice(const ParamSpec *spec, Str text)
{
    for (Str choice, rest = str_from(spec->choices); rest.len;) {
        str_cut(rest, STR("|"), &choice, &rest);
        if (str_equal(choice, text))
            return true;
    }
    return false;
}

/* What the attribute takes, if this value is not that; else NULL. */
static const char *unmet_need(Run *run, const ParamSpec *spec, Value value)
{
    bool boolean;
    int64_t integer;
    double number;
    switch (spec->kind) {
    case PARAM_ANY:
    case PARAM_REFERENCE:
        return NULL;
    case PARAM_STRING:
        return is_scalar(value) ? NULL : "a string";
    case PARAM_PATH:
        return value.kind == VALUE_STRING && path_is_absolute(value.string) && !str_has_nul(value.string)
                   ? NULL
                   : "an absolute path";
    case PARAM_BOOLEAN:
        return read_boolean(value, &boolean) ? NULL : "true or false";
    case PARAM_INTEGER:
        return read_integer(value, &integer) ? NULL : "a whole number";
    case PARAM_NUMBER:
        return read_number(run, value, &number) ? NULL : "a number";
    case PARAM_ENUM:
        if (is_scalar(value) && is_choice(spec, text_of(run, value)))
            return NULL;
        return text_format(run, "one of %s",
                           str_replace(run, str_from(spec->choices), STR("|"), STR(", ")).ptr);
    case PARAM_MODE:
        return value.kind == VALUE_STRING ? NULL : "a mode in quotes, such as '0640'";
    case PARAM_COMMAND:
        return is_scalar(value) && !str_has_nul(text_of(run, value)) ? NULL : "a command, with no NUL byte";
    }
    return NULL;
}

/* `shown` is the Sensitive around the value, if there is one, so that no message shows what is in it. */
static int validate_value(Run *run, const ParamSpec *spec, Value value, Value shown)
{
    if (shown.kind != VALUE_SENSITIVE)
        shown = value;
    value = value_unwrap(value);
    bool takes_list = spec->flags & PARAM_LIST || spec->kind == PARAM_COMMAND;
    if (value.kind == VALUE_ARRAY && (takes_list || value.array->count == 1)) {
        FOR_EACH (item, value.array)
            if (item->kind != VALUE_UNDEF || spec->kind == PARAM_COMMAND)
                TRY(validate_value(run, spec, *item, shown));
        return 0;
    }
    const char *need = unmet_need(run, spec, value);
    if (need && spec->kind == PARAM_MODE && shown.kind == VALUE_INTEGER)
        return error_set(run, NO_POS, "'%s' must be %s, not the number %s (unquoted, 0640 is read as 416)",
                         spec->name, need, format_for_message(run, shown));
    if (need)
        return error_set(run, NO_POS, "'%s' must be %s, not %s", spec->name, need,
                         format_for_message(run, shown));
    return spec->kind == PARAM_MODE ? mode_check(run, value.string) : 0;
}

int params_validate_attribute(Run *run, const Resource *resource, const Attribute *attribute)
{
    SourcePos pos = attribute->pos.source ? attribute->pos : resource->pos;
    const ParamSpec *spec = schema_param(resource->schema, attribute->name);
    if (!spec)
        return schema_refuse_param(run, resource->schema, attribute->name, pos);
    if (spec->flags & PARAM_REFUSED)
        return error_unsupported(run, pos, "the attribute '%s' is not supported", spec->name);
    if (validate_value(run, spec, attribute->value, UNDEF) < 0)
        return error_place(run, pos);
    if (spec->flags & PARAM_IGNORED)
        log_debug(run, "%s: '%s' has no effect on Linux", resource_label(run, resource), spec->name);
    return 0;
}

static bool is_given(const Resource *resource, const char *name)
{
    return param_is_set(resource, name) ||
           (resource->waits && postponed_as_declared(resource, str_from(name)).kind != VALUE_UNDEF);
}

int params_validate_presence(Run *run, const Resource *resource)
{
    const TypeSchema *schema = resource->schema;
    const ParamSpec *namevar = schema_namevar(schema);
    for (size_t i = 0; i < schema->n_params; i++) {
        const ParamSpec *spec = &schema->params[i];
        if (spec->flags & PARAM_REQUIRED && spec != namevar && !is_given(resource, spec->name))
            return error_set(run, resource->pos, "'%s' is required", spec->name);
    }
    if (namevar && !is_given(resource, namevar->name) &&
        validate_value(run, namevar, value_string(resource->title), UNDEF) < 0)
        return error_place(run, resource->pos);
    return 0;
}

bool param_is_set(const Resource *resource, const char *name)
{
    return resource_get(resource, name).kind != VALUE_UNDEF;
}

bool param_is_sensitive(const Resource *resource, const char *name)
{
    return value_holds_sensitive(resource_get(resource, name));
}

SourcePos param_pos(const Resource *resource, const char *name)
{
    const Attribute *attribute = resource_attribute(resource, name);
    return attribute && attribute->pos.source ? attribute->pos : resource->pos;
}

static Value scalar_or_title(const Resource *resource, const char *name)
{
    Value value = first_scalar(resource_get(resource, name));
    const ParamSpec *namevar =
        value.kind == VALUE_UNDEF && resource->schema ? schema_namevar(resource->schema) : NULL;
    return namevar && strcmp(name, namevar->name) == 0 ? value_string(resource->title) : value;
}

Str param_str(Run *run, const Resource *resource, const char *name)
{
    Value value = scalar_or_title(resource, name);
    return value.kind == VALUE_UNDEF ? STR("") : text_of(run, value);
}

const char *param_text(Run *run, const Resource *resource, const char *name, const char *fallback)
{
    Value value = scalar_or_title(resource, name);
    return value.kind == VALUE_UNDEF ? fallback : str_c(run, text_of(run, value));
}

bool param_is(Run *run, const Resource *resource, const char *name, const char *text)
{
    return str_is(param_str(run, resource, name), text);
}

bool param_boolean(const Resource *resource, const char *name, bool fallback)
{
    read_boolean(first_scalar(resource_get(resource, name)), &fallback);
    return fallback;
}

int64_t param_integer(const Resource *resource, const char *name, int64_t fallback)
{
    read_integer(first_scalar(resource_get(resource, name)), &fallback);
    return fallback;
}

double param_number(Run *run, const Resource *resource, const char *name, double fallback)
{
    read_number(run, first_scalar(resource_get(resource, name)), &fallback);
    return fallback;
}

static void add_texts(Run *run, StrList *texts, Value value)
{
    value = value_unwrap(value);
    if (value.kind == VALUE_ARRAY)
        FOR_EACH (item, value.array)
            add_texts(run, texts, *item);
    else if (value.kind != VALUE_UNDEF)
        vec_push(run, texts, text_of(run, value));
}

StrList param_list(Run *run, const Resource *resource, const char *name)
{
    StrList texts = {0};
    add_texts(run, &texts, resource_get(resource, name));
    return texts;
}

bool resource_takes_effect(Run *run, const Host *host, const Resource *resource)
{
    return !param_boolean(resource, "noop", false) && !tags_leave_out(run, &host->tags, resource) &&
           !schedule_leaves_out(run, host, resource);
}

bool relate_to(Run *run, const Host *host, RelationList *relations, RelationKind kind, const char *type,
               Str title)
{
    const Resource *other = catalog_find(run, host->catalog, str_from(type), title);
    if (other)
        vec_push(run, relations, (Relation){kind, other});
    return other != NULL;
}

ChangeValue param_change_value(Run *run, const Resource *resource, const char *name, Str text)
{
    return param_is_sensitive(resource, name) ? change_hidden(HIDING_SENSITIVE) : change_value(run, text);
}

void step_plan_change(Run *run, Step *step, const char *property, Str from, Str to)
{
    vec_push(run, &step->changes,
             (Change){.property = property,
                      .kind = CHANGE_UPDATE,
                      .before = param_change_value(run, step->resource, property, from),
                      .after = param_change_value(run, step->resource, property, to)});
}

void step_plan_difference(Run *run, Step *step, const char *property, Str from, Str to)
{
    if (!str_equal(from, to))
        step_plan_change(run, step, property, from, to);
}

void step_plan_creation(Run *run, Step *step)
{
    vec_push(run, &step->changes, change_creation(change_value(run, STR("present"))));
}

void step_plan_removal(Run *run, Step *step)
{
    vec_push(run, &step->changes, change_removal(change_value(run, STR("present"))));
}
