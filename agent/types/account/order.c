#include "types/account/order.h"

#include "sys/accounts.h"
#include "types/account/edits.h"
#include "types/params.h"

static void add_relation(Run *run, RelationList *relations, RelationKind kind, const Resource *other)
{
    vec_push(run, relations, (Relation){.kind = kind, .other = other, .yields = kind == RELATION_BEFORE});
}

/* If the name service fails, the steps themselves say so. */
static bool was_found(Run *run, int result)
{
    if (result < 0)
        error_take(run);
    return result > 0;
}

static bool find_on_host(Run *run, const Resource *group, Group *ret_group)
{
    return was_found(run, accounts_find_group(run, param_text(run, group, "name", ""), ret_group));
}

static StrList number_as_key(Run *run, int64_t number)
{
    StrList keys = {0};
    vec_push(run, &keys, str_format(run, "%lld", (long long)number));
    return keys;
}

static StrList declared_gid(Run *run, const Resource *group)
{
    return number_as_key(run, param_integer(group, "gid", -1));
}

static const ResourceList *groups_numbered(Run *run, Host *host, int64_t gid)
{
    return account_resources_by(run, host, "Group", "groups by gid", declared_gid,
                                number_as_key(run, gid).items[0]);
}

static void relate_to_named_groups(Run *run, Host *host, const Resource *user, const char *attribute,
                                   RelationList *relations)
{
    StrList names = param_list(run, user, attribute);
    ResourceList named = {0};
    FOR_EACH (name, &names) {
        int64_t gid;
        if (str_to_int(*name, 10, &gid)) {
            const ResourceList *numbered = groups_numbered(run, host, gid);
            FOR_EACH (group, numbered)
                vec_push(run, &named, *group);
        } else {
            Resource *group = catalog_find(run, host->catalog, STR("group"), *name);
            if (group)
                vec_push(run, &named, group);
        }
    }
    FOR_EACH (group, &named) {
        bool both_go = account_is_absent(run, user) && account_is_absent(run, *group);
        add_relation(run, relations, both_go ? RELATION_BEFORE : RELATION_REQUIRE, *group);
    }
}

int order_relate_user(Run *run, Host *host, const Resource *user, RelationList *relations)
{
    relate_to_named_groups(run, host, user, "gid", relations);
    relate_to_named_groups(run, host, user, "groups", relations);
    return 0;
}

/* The primary group that the user has on the host, if their step could change it. */
static StrList gid_on_host(Run *run, const Resource *user)
{
    User account;
    if ((account_is_absent(run, user) || user->waits || param_is_set(user, "gid")) &&
        was_found(run, accounts_find_user(run, param_text(run, user, "name", ""), &account)))
        return number_as_key(run, account.gid);
    return (StrList){0};
}

/* Whether the user's step may take them out of that group. */
static bool may_leave(Run *run, const Resource *user, const Resource *group, const Group *on_host)
{
    StrList choices = param_list(run, user, "gid");
    bool stays = str_list_has(&choices, param_str(run, group, "name")) ||
                 str_list_has(&choices, str_format(run, "%u", on_host->gid));
    return account_is_absent(run, user) || user->waits || (choices.count && !stays);
}

/* groupdel refuses a group that is someone's primary one. A group that takes over its number waits in turn.
 */
int order_relate_group(Run *run, Host *host, const Resource *group, RelationList *relations)
{
    Group on_host;
    if (!account_is_absent(run, group) || !find_on_host(run, group, &on_host))
        return 0;
    const ResourceList *users = account_resources_by(run, host, "User", "users by gid on the host",
                                                     gid_on_host, number_as_key(run, on_host.gid).items[0]);
    const ResourceList *heirs = groups_numbered(run, host, on_host.gid);
    FOR_EACH (user, users)
        if (may_leave(run, *user, group, &on_host))
            vec_push(run, relations, (Relation){.kind = RELATION_REQUIRE, .other = *user, .yields = true});
    FOR_EACH (heir, heirs)
        if (!account_is_absent(run, *heir) && !param_boolean(*heir, "allowdupe", false))
            add_relation(run, relations, RELATION_BEFORE, *heir);
    return 0;
}

int order_relate_belonging(Run *run, Host *host, const Resource *resource, RelationList *relations)
{
    const Resource *user = param_is_set(resource, "user") ? catalog_find(run, host->catalog, STR("user"),
                                                                         param_str(run, resource, "user"))
                                                          : NULL;
    if (user) {
        bool both_go = account_is_absent(run, user) && account_is_absent(run, resource);
        add_relation(run, relations, both_go ? RELATION_BEFORE : RELATION_REQUIRE, user);
    }
    return 0;
}
