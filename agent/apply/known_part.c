#include "apply/known_part.h"

#include "catalog/postponed.h"
#include "types/exec/register.h"
#include "types/params.h"

/* Claims say all about a file, but for what its source holds today. */
static bool has_more_than_claims(Run *run, Agenda *agenda, const Step *step)
{
    const Resource *resource = step->resource;
    const ResourceType *type = resource_type(resource);
    if ((type->contributors && type->contributors(run, step->host, resource).count) ||
        agenda_generator(run, agenda, resource) || param_is_set(resource, "recurse"))
        return false;
    if (step->claims.count)
        return param_is_set(resource, "source");
    return type->plan && type->read_back != READ_BACK_NEVER;
}

static bool lacks_required(const Resource *resource, const StrList *lacking)
{
    FOR_EACH (name, lacking) {
        const ParamSpec *spec = schema_param(resource->schema, *name);
        if (spec && spec->flags & PARAM_REQUIRED)
            return true;
    }
    return false;
}

/* Without one of these, a plan would be about something else. */
static bool lacks_essentials(const Resource *resource, const StrList *lacking)
{
    FOR_EACH (name, lacking) {
        const ParamSpec *spec = schema_param(resource->schema, *name);
        if (str_is(*name, "ensure") || (spec && spec->kind == PARAM_COMMAND && !str_is(*name, "command")))
            return true;
    }
    return false;
}

static const char *take_fault(Run *run)
{
    return text_format(run, "this step cannot be checked without it (%s)",
                       error_message(run, error_take(run)).ptr);
}

const char *known_part_find_fault(Run *run, Agenda *agenda, const Step *step)
{
    Resource *resource = (Resource *)step->resource;
    bool is_exec = str_is(resource->type, "Exec");
    if (!is_exec && !has_more_than_claims(run, agenda, step))
        return NULL;
    StrList lacking = postponed_call_known(run, step->host->catalog, resource);
    if (lacks_required(resource, &lacking))
        return NULL;
    if (agenda_validate_again(run, agenda, resource) < 0) {
        error_take(run);
        return NULL;
    }

    Step trial = agenda_new_step(run, agenda, resource, true);
    if (is_exec) {
        int is_due = exec_is_due_without(run, &trial, &lacking);
        return is_due < 0 ? take_fault(run) : is_due ? "this step's guards call for its command" : NULL;
    }
    if (lacks_essentials(resource, &lacking))
        return NULL;
    if (resource_type(resource)->plan(run, &trial) < 0)
        return take_fault(run);
    FOR_EACH (change, &trial.changes)
        if (!str_list_has(&lacking, str_from(change->property)))
            return text_format(run, "this step's '%s' is not as it was left", change->property);
    return NULL;
}
