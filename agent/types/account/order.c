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

static void relate_to_named_groups(Run *run, Host *host, const Resource *user, const char *attribute,
                                   RelationList *relations)
{
    StrList names = param_list(run, user, attribute);
    ResourceList named = {0};
    FOR_EACH (name, &names) {
        int64_t gid;
        if (str_to_int(*name, 10, &gid)) {
            FOR_EACH (group, account_resources(run, host, "Group"))
                if (param_integer(*group, "gid", -1) == gid)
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

/* Whether the user's step may take them out of the primary group that they have on the host. */
static bool may_leave(Run *run, const Resource *user, const Resource *group, const Group *on_host)
{
    StrList choices = param_list(run, user, "gid");
    bool stays = str_list_has(&choices, param_str(run, group, "name")) ||
                 str_list_has(&choices, str_format(run, "%u", on_host->gid));
    User account;
    return (account_is_absent(run, user) || user->waits || (choices.count && !stays)) &&
           was_found(run, accounts_find_user(run, param_text(run, user, "name", ""), &account)) &&
           account.gid == on_host->gid;
}

/* groupdel refuses a group that is someone's primary one. A group that takes over its number waits in turn.
 */
int order_relate_group(Run *run, Host *host, const Resource *group, RelationList *relations)
{
    Group on_host;
    if (!account_is_absent(run, group) || !find_on_host(run, group, &on_host))
        return 0;
    FOR_EACH (user, account_resources(run, host, "User"))
        if (may_leave(run, *user, group, &on_host))
            vec_push(run, relations, (Relation){.kind = RELATION_REQUIRE, .other = *user, .yields = true});
    FOR_EACH (heir, account_resources(run, host, "Group"))
        if (param_integer(*heir, "gid", -1) == on_host.gid && !account_is_absent(run, *heir) &&
            !param_boolean(*heir, "allowdupe", false))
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
