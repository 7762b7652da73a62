#include "types/account/membership.h"

#include "types/account/edits.h"
#include "types/account/user.h"
#include "types/generate.h"
#include "types/params.h"

/* From a user's name to a TextList of the groups that have left them out. */
static Map *awaited_users(Run *run, Host *host)
{
    return host_table(run, host, STR("awaited members"));
}

static void await_user(Run *run, Host *host, Str user, const char *group)
{
    TextList *groups = map_get(awaited_users(run, host), user) ?: NEW(run, TextList);
    if (!text_list_has(groups, group))
        vec_push(run, groups, group);
    map_set(run, awaited_users(run, host), user, groups);
}

int membership_plan_joins(Run *run, Step *step, const char *user)
{
    const TextList *names = map_get(awaited_users(run, step->host), str_from(user));
    if (!names)
        return 0;
    FOR_EACH (name, names) {
        Group group = {0};
        TRY(accounts_find_group(run, *name, &group));
        if (text_list_has(&group.members, user))
            continue;
        /* A package or a command may have made the account since the group's step. */
        if (step->changes.count == 0)
            step_plan_change(run, step, "joined", STR(""), str_from(*name));
        account_edit(run, step, (AccountEdit){.argv = ARGV(run, "gpasswd", "-a", user, *name)});
    }
    return 0;
}

static StrList declared_members(Run *run, const Resource *group)
{
    StrList given = param_list(run, group, "members"), members = {0};
    StrList names = str_split(run, str_join(run, &given, STR(",")), STR(","));
    FOR_EACH (name, &names)
        if (name->len)
            vec_push(run, &members, *name);
    return members;
}

/* Why the user's own resource would undo what the group's does; or NULL. */
static const char *contradiction(Run *run, const Resource *group, const Map *members, const Resource *user)
{
    StrList groups = param_list(run, user, "groups");
    bool is_listed = map_has(members, param_str(run, user, "name"));
    bool joins = str_list_has(&groups, param_str(run, group, "name"));
    if (account_is_absent(run, user))
        return is_listed ? "is among the 'members', and is declared absent" : NULL;
    if (is_listed && !joins && param_is_set(user, "groups") && param_is(run, user, "membership", "inclusive"))
        return "is among the 'members', and its inclusive 'groups' lacks this group";
    if (!is_listed && joins && param_boolean(group, "auth_membership", false))
        return "has this group in its 'groups', and with auth_membership it must be among the 'members' too";
    return NULL;
}

/* The empty key stands for a user whose name or groups may not be known yet. */
static StrList names_in_user(Run *run, const Resource *user)
{
    StrList keys = {0}, groups = user->waits ? (StrList){0} : param_list(run, user, "groups");
    vec_push(run, &keys, user->waits ? STR("") : str_concat(run, STR("user "), param_str(run, user, "name")));
    FOR_EACH (group, &groups)
        vec_push(run, &keys, str_concat(run, STR("group "), *group));
    return keys;
}

/* Only a user who is among the members, or names the group, can contradict it. The first declared is named.
 */
static int refuse_contradictions(Run *run, const Step *step, const StrList *members)
{
    Map listed = {0};
    StrList keys = {0};
    vec_push(run, &keys, STR(""));
    vec_push(run, &keys, str_concat(run, STR("group "), param_str(run, step->resource, "name")));
    FOR_EACH (member, members) {
        map_set(run, &listed, *member, NULL);
        vec_push(run, &keys, str_concat(run, STR("user "), *member));
    }
    const Resource *first = NULL;
    FOR_EACH (key, &keys) {
        const ResourceList *users =
            account_resources_by(run, step->host, "User", "users by names", names_in_user, *key);
        FOR_EACH (user, users)
            if ((!first || (*user)->index < first->index) &&
                contradiction(run, step->resource, &listed, *user) &&
                resource_takes_effect(run, step->host, *user))
                first = *user;
    }
    if (!first)
        return 0;
    return error_set(run, param_pos(step->resource, "members"), "%s %s", resource_label(run, first),
                     contradiction(run, step->resource, &listed, first));
}

static int user_exists(Run *run, Str name)
{
    return accounts_find_user(run, str_c(run, name), &(User){0});
}

/* Leaves out those whom a later step makes, and notes them for that step. */
static int members_for_now(Run *run, const Step *step, const Group *group, const StrList *members,
                           StrList *ret_members)
{
    StrList due = {0};
    FOR_EACH (member, members) {
        int exists = user_exists(run, *member);
        TRY(exists);
        const Resource *user = exists ? NULL : catalog_find(run, step->host->catalog, STR("user"), *member);
        if (!user || !str_equal(param_str(run, user, "name"), *member) || !user_is_created(run, user) ||
            !resource_takes_effect(run, step->host, user))
            vec_push(run, &due, *member);
        else if (!step->noop)
            await_user(run, step->host, *member, group->name);
    }
    *ret_members = due;
    return 0;
}

static Str with_kept(Run *run, const StrList *members, const StrList *kept)
{
    StrList all = {0};
    FOR_EACH (name, members)
        vec_push(run, &all, *name);
    FOR_EACH (name, kept)
        vec_push(run, &all, *name);
    return account_join_names(run, all);
}

/* `gpasswd -M` refuses a list that keeps a name with no account. */
static int plan_commands(Run *run, Step *step, const Group *group, const StrList *due, const StrList *kept)
{
    int all_exist = 1;
    for (size_t i = 0; i < kept->count && all_exist; i++) {
        all_exist = user_exists(run, kept->items[i]);
        TRY(all_exist);
    }
    if (all_exist) {
        const char *list = str_c(run, with_kept(run, due, kept));
        account_edit(run, step, (AccountEdit){.argv = ARGV(run, "gpasswd", "-M", list, group->name)});
        return 0;
    }
    FOR_EACH (member, due)
        if (!str_list_has(kept, *member))
            account_edit(run, step,
                         (AccountEdit){.argv = ARGV(run, "gpasswd", "-a", str_c(run, *member), group->name)});
    return 0;
}

int membership_plan(Run *run, Step *step, const Group *group)
{
    StrList members = declared_members(run, step->resource), current = {0}, due;
    TRY(refuse_contradictions(run, step, &members));
    TRY(members_for_now(run, step, group, &members, &due));
    FOR_EACH (member, &group->members)
        vec_push(run, &current, str_from(*member));
    StrList kept = param_boolean(step->resource, "auth_membership", false) ? (StrList){0} : current;
    Str from = with_kept(run, &current, &(StrList){0}), for_now = with_kept(run, &due, &kept);
    /* The change is the group's, so that its subscribers hear of it. Only its own part is read back. */
    step_plan_difference(run, step, "members", from, step->taken ? for_now : with_kept(run, &members, &kept));
    return str_equal(from, for_now) ? 0 : plan_commands(run, step, group, &due, &kept);
}
