#include "catalog/schema.h"
#include "base/suggest.h"

static const ParamSpec metaparameter_specs[] = {
    {"alias", PARAM_STRING, PARAM_LIST, .help = "Other names by which references may find it."},
    {"audit", PARAM_ANY, PARAM_REFUSED, .help = "Properties to watch. `agent drift` watches managed files."},
    {"before", PARAM_REFERENCE, PARAM_LIST, .help = "Apply it before these."},
    {"loglevel", PARAM_ENUM, .choices = "debug|info|notice|warning|err|alert|emerg|crit|verbose",
     .help = "The level at which its changes are logged."},
    {"noop", PARAM_BOOLEAN, .help = "Only report what would change."},
    {"notify", PARAM_REFERENCE, PARAM_LIST, .help = "Apply it before these, and refresh them if it changes."},
    {"require", PARAM_REFERENCE, PARAM_LIST, .help = "Apply it after these."},
    {"schedule", PARAM_STRING, .help = "The name of a `schedule`, which says when it may be applied."},
    {"stage", PARAM_STRING, .help = "The run stage of a class."},
    {"subscribe", PARAM_REFERENCE, PARAM_LIST,
     .help = "Apply it after these, and refresh it if one changes."},
    {"tag", PARAM_STRING, PARAM_LIST, .help = "More tags, for `--tags`, `--skip_tags` and collectors."},
};

const TypeSchema metaparameters = {
    .name = "metaparameters",
    .help = "The attributes that every resource type has.",
    .params = metaparameter_specs,
    .n_params = COUNT_OF(metaparameter_specs),
};

static const ParamSpec *own_param(const TypeSchema *schema, Str name)
{
    for (size_t i = 0; name.len && i < schema->n_params; i++)
        if (schema->params[i].name[0] == name.ptr[0] && str_is(name, schema->params[i].name))
            return &schema->params[i];
    return NULL;
}

const ParamSpec *schema_param(const TypeSchema *schema, Str name)
{
    static const ParamSpec any = {.name = "", .kind = PARAM_ANY};
    const ParamSpec *spec = own_param(schema, name);
    if (!spec && str_is(name, "name"))
        spec = schema_namevar(schema);
    if (!spec)
        spec = own_param(&metaparameters, name);
    return !spec && schema->takes_any ? &any : spec;
}

const ParamSpec *schema_namevar(const TypeSchema *schema)
{
    for (size_t i = 0; i < schema->n_params; i++)
        if (schema->params[i].flags & PARAM_NAMEVAR)
            return &schema->params[i];
    return NULL;
}

int schema_refuse_param(Run *run, const TypeSchema *schema, Str name, SourcePos pos)
{
    Suggestion nearest = {.typed = name};
    for (size_t i = 0; i < schema->n_params; i++)
        suggest_consider(&nearest, str_from(schema->params[i].name));
    for (size_t i = 0; i < metaparameters.n_params; i++)
        suggest_consider(&nearest, str_from(metaparameters.params[i].name));
    return error_set(run, pos, "unknown attribute '%.*s' for %s%s", STR_ARG(name), schema->name,
                     suggest_text(run, &nearest));
}
