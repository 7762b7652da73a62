/* The `resources` type: removes what exists of a type and is not in the catalog. */
#include "base/io.h"
#include "sys/accounts.h"
#include "types/deputy.h"
#include "types/generate.h"
#include "types/params.h"
#include "types/registry.h"

/* Puppet's, where login.defs does not say. */
#define DEFAULT_LAST_SYSTEM_UID 499

static const ParamSpec resources_params[] = {
    {"name", PARAM_STRING, PARAM_NAMEVAR, .help = "The type, such as host."},
    {"purge", PARAM_BOOLEAN,
     .help = "Remove those that exist when the run starts and that no resource manages."},
    {"unless_system_user", PARAM_STRING,
     .help =
         "Keep the users up to this uid. With true, the default, that is the last below UID_MIN in "
         "/etc/login.defs; with false, there is no such uid. root, nobody, bin, daemon and sys always stay."},
    {"unless_uid", PARAM_INTEGER, PARAM_LIST, .help = "Keep the users with these uids."},
};

static int find_purged_type(Run *run, Host *host, const Resource *resource, const ResourceType **ret_type)
{
    Str name = str_lower(run, param_str(run, resource, "name"));
    int found = types_find(run, host->site, name, ret_type);
    TRY(found);
    if (found == 0)
        return error_set(run, resource->pos, "there is no resource type '%.*s'", STR_ARG(name));
    return deputy_resolve(run, host, resource, ret_type);
}

static int last_system_uid(Run *run, const Resource *resource, int64_t *ret_uid)
{
    Str limit = str_from(param_text(run, resource, "unless_system_user", "true"));
    *ret_uid = str_is(limit, "false") ? 0 : DEFAULT_LAST_SYSTEM_UID;
    if (!str_is(limit, "true")) {
        if (!str_is(limit, "false") && !str_to_int(limit, 10, ret_uid))
            return error_set(run, param_pos(resource, "unless_system_user"),
                             "unless_system_user is '%s'; expected true, false or a uid", limit.ptr);
        return 0;
    }
    Str text = {0}, line, key, value;
    int64_t first;
    TRY(io_read_file_if_exists(run, "/etc/login.defs", MIB, &text));
    while (str_next_line(&text, &line))
        if (str_next_word(&line, &key) && str_is(key, "UID_MIN") && str_next_word(&line, &value) &&
            str_to_int(value, 10, &first))
            *ret_uid = first - 1;
    return 0;
}

static int list_users(Run *run, const Resource *resource, StrList *titles)
{
    static const char *system_names[] = {"root", "nobody", "bin", "noaccess", "daemon", "sys"};
    const TextList system_users = {.items = system_names, .count = COUNT_OF(system_names)};
    StrList kept_uids = param_list(run, resource, "unless_uid");
    int64_t last_kept;
    TRY(last_system_uid(run, resource, &last_kept));
    UserList users = accounts_all_users(run);
    FOR_EACH (user, &users)
        if (user->uid > last_kept && !text_list_has(&system_users, user->name) &&
            !str_list_has(&kept_uids, str_format(run, "%u", user->uid)))
            vec_push(run, titles, str_from(user->name));
    return 0;
}

static int add_removal(Run *run, Host *host, const Resource *generator, const ResourceType *type, Str title)
{
    if (catalog_find(run, host->catalog, str_from(type->schema.name), title))
        return 0;
    Resource *removal = generate_resource(run, type, title, generator);
    resource_set(run, removal, STR("ensure"), value_text("absent"), generator->pos);
    return catalog_add(run, host->catalog, removal);
}

static int resources_generate(Run *run, Host *host, Resource *resource)
{
    const ResourceType *type = NULL;
    TRY(find_purged_type(run, host, resource, &type));
    if (!param_boolean(resource, "purge", false))
        return 0;

    Str name = str_from(type->schema.name);
    StrList titles = {0};
    if (str_is(name, "user"))
        TRY(list_users(run, resource, &titles));
    else if (type->list)
        TRY(type->list(run, host, type, &titles));
    else
        return error_unsupported(run, resource->pos, "purging resources of the type '%s' is not supported",
                                 name.ptr);
    FOR_EACH (title, &titles)
        TRY(add_removal(run, host, resource, type, *title));
    return 0;
}

static const ResourceType resources_type = {
    .schema = {"resources", "Removes the hosts, users or other things of one type that no resource manages.",
               resources_params, COUNT_OF(resources_params)},
    .stages_writes = true,
    .generate = resources_generate,
};
REGISTER(types, resources_type);
