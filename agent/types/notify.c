#include "base/log.h"
#include "lang/format.h"
#include "types/command.h"
#include "types/params.h"

static const ParamSpec notify_params[] = {
    {"name", PARAM_STRING, PARAM_NAMEVAR, .help = "A name for the message."},
    {"message", PARAM_ANY,
     .help = "What to log; the name by default. Of an array in a manifest, the first item, as in Puppet."},
    {"withpath", PARAM_BOOLEAN, .help = "Put the resource's path in front of the message."},
};

static int notify_plan(Run *run, Step *step)
{
    const Resource *resource = step->resource;
    Str *message = step->plan = NEW(run, Str);
    *message = param_str(run, resource, "name");
    Value given = resource_get(resource, "message");
    if (given.kind == VALUE_ARRAY && given.array->count && !resource->from_yaml)
        given = given.array->items[0];
    if (given.kind != VALUE_UNDEF)
        TRY(format_text(run, given, message));

    vec_push(run, &step->changes,
             (Change){.property = "message",
                      .kind = CHANGE_LOG,
                      .before = change_value(run, STR("absent")),
                      .after = param_change_value(run, resource, "message", *message)});
    return 0;
}

static int notify_apply(Run *run, Step *step)
{
    Str message = *(const Str *)step->plan;
    if (param_boolean(step->resource, "withpath", false))
        message = str_concat(run, str_format(run, "%s/message: ", step->path), message);
    log_text(run, step_log_level(run, step), message);
    return 0;
}

static const ResourceType notify_type = {
    .schema = {.name = "notify",
               .help = "Logs a message. That counts as a change in every run.",
               .params = notify_params,
               .n_params = COUNT_OF(notify_params)},
    .plan = notify_plan,
    .apply = notify_apply,
};
REGISTER(types, notify_type);
