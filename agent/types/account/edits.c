#include "types/account/edits.h"

#include "types/generate.h"
#include "types/params.h"

void account_edit(Run *run, Step *step, AccountEdit edit)
{
    if (!step->plan)
        step->plan = NEW(run, AccountEdits);
    vec_push(run, (AccountEdits *)step->plan, edit);
}

int account_apply(Run *run, Step *step)
{
    if (!step->plan)
        return 0;
    FOR_EACH (edit, (const AccountEdits *)step->plan) {
        Command command;
        TRY(step_tool(run, step, edit->argv, &command));
        command.capture = CAPTURE_TAIL;
        command.input = edit->input;
        /* A day in /etc/shadow is one of UTC. Older releases of the tools read a date as local midnight. */
        vec_push(run, &command.environment, "TZ=UTC0");
        TRY(spawn_check(run, &command, NULL));
    }
    return 0;
}

bool account_is_absent(Run *run, const Resource *resource)
{
    return param_is(run, resource, "ensure", "absent");
}

const ResourceList *account_resources(Run *run, Host *host, const char *type)
{
    Map *by_type = host_table(run, host, STR("accounts"));
    ResourceList *found = map_get(by_type, str_from(type));
    if (found)
        return found;
    found = NEW(run, ResourceList);
    FOR_EACH (resource, &host->catalog->resources)
        if (str_is((*resource)->type, type))
            vec_push(run, found, *resource);
    map_set(run, by_type, str_from(type), found);
    return found;
}

const ResourceList *account_resources_by(Run *run, Host *host, const char *type, const char *index,
                                         AccountKeys *keys_of, Str key)
{
    static const ResourceList none;
    bool is_made = map_has(&host->caches, str_from(index));
    Map *by_key = host_table(run, host, str_from(index));
    const ResourceList *unindexed = is_made ? &none : account_resources(run, host, type);
    FOR_EACH (resource, unindexed) {
        StrList keys = keys_of(run, *resource);
        FOR_EACH (each, &keys) {
            ResourceList *found = map_get(by_key, *each) ?: NEW(run, ResourceList);
            vec_push(run, found, *resource);
            map_set(run, by_key, *each, found);
        }
    }
    return map_get(by_key, key) ?: &none;
}

int account_validate(Run *run, const Resource *resource, const char *provider, const char *id_attribute)
{
    TRY(argument_check_name(run, resource, " \t:,"));
    int64_t number;
    if (str_to_int(param_str(run, resource, "name"), 10, &number))
        return error_set(run, param_pos(resource, "name"), "its name cannot be a number");
    TRY(provider_check(run, resource, provider));
    number = param_integer(resource, id_attribute, 0);
    if (number < 0 || number >= UINT32_MAX)
        return error_set(run, param_pos(resource, id_attribute), "'%s' must be from 0 to %u", id_attribute,
                         UINT32_MAX - 1);
    /* Puppet too ignores it, unless libuser is there. */
    if (param_boolean(resource, "forcelocal", false) && tool_is_installed(run, "luseradd"))
        return error_unsupported(run, param_pos(resource, "forcelocal"),
                                 "'forcelocal' with libuser is not supported");
    return 0;
}

void account_add_flag(Run *run, const Resource *resource, const char *name, const char *flag, TextList *argv)
{
    if (param_boolean(resource, name, false))
        vec_push(run, argv, flag);
}

Str account_join_names(Run *run, StrList names)
{
    str_list_sort(&names);
    StrList unique = {0};
    FOR_EACH (name, &names)
        if (!unique.count || !str_equal(*name, unique.items[unique.count - 1]))
            vec_push(run, &unique, *name);
    return str_join(run, &unique, STR(","));
}
