#include "sys/accounts.h"
#include "base/clock.h"
#include "sys/name_service.h"
#include "types/present/finders.h"

#define MS_PER_DAY ((int64_t)86400 * 1000)

/* Only root can read these. */
static void add_shadow(Run *run, const User *user, Hash *attributes)
{
    const struct spwd *entry = name_service_shadow(user->name);
    if (!entry)
        return;
    present_set_text(run, attributes, "password", str_copy(run, str_from(entry->sp_pwdp)));
    hash_set_text(run, attributes, "password_max_age", value_integer(entry->sp_max));
    hash_set_text(run, attributes, "password_min_age", value_integer(entry->sp_min));
    hash_set_text(run, attributes, "password_warn_days", value_integer(entry->sp_warn));
    if (entry->sp_expire >= 0 && entry->sp_expire < INT32_MAX)
        present_set_text(
            run, attributes, "expiry",
            str_slice(str_from(clock_text(run, entry->sp_expire * MS_PER_DAY)), 0, strlen("2026-01-31")));
}

static void add_user(Run *run, const User *user, PresentList *found)
{
    Hash *attributes = present_add(run, found, str_from(user->name), "present");
    StrList memberships = accounts_memberships(run, user->name, &(StrList){0});
    hash_set_text(run, attributes, "uid", value_integer(user->uid));
    hash_set_text(run, attributes, "gid", value_integer(user->gid));
    present_set_text(run, attributes, "comment", str_from(user->comment));
    present_set_text(run, attributes, "home", str_from(user->home));
    present_set_text(run, attributes, "shell", str_from(user->shell));
    present_set_list(run, attributes, "groups", memberships);
    add_shadow(run, user, attributes);
}

int present_users(Run *run, Step *step, PresentList *found)
{
    UserList users = step->resource->title.len ? (UserList){0} : accounts_all_users(run);
    User named;
    int exists =
        step->resource->title.len ? accounts_find_user(run, present_name(run, step, "name"), &named) : 0;
    TRY(exists);
    if (exists)
        vec_push(run, &users, named);
    FOR_EACH (user, &users)
        add_user(run, user, found);
    return 0;
}

int present_groups(Run *run, Step *step, PresentList *found)
{
    GroupList groups = step->resource->title.len ? (GroupList){0} : accounts_all_groups(run);
    Group named;
    int exists =
        step->resource->title.len ? accounts_find_group(run, present_name(run, step, "name"), &named) : 0;
    TRY(exists);
    if (exists)
        vec_push(run, &groups, named);
    FOR_EACH (group, &groups) {
        Hash *attributes = present_add(run, found, str_from(group->name), "present");
        StrList members = {0};
        FOR_EACH (member, &group->members)
            vec_push(run, &members, str_from(*member));
        hash_set_text(run, attributes, "gid", value_integer(group->gid));
        if (dialect_has(run, DIALECT_GROUP_MEMBERS))
            present_set_list(run, attributes, "members", members);
    }
    return 0;
}
