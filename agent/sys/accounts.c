#include "sys/accounts.h"

#include "base/map.h"
#include "sys/file_stamp.h"
#include "sys/name_service.h"

#include <errno.h>
#include <string.h>

#define GROUP_FILE "/etc/group"

typedef struct KnownGroup {
    Group group;
    Map members; /* Their names, once one is asked for. */
} KnownGroup;

/* A thousand files with one owner cost one question to the name service. Only answers that found something
 * are kept, under the text that was asked for. */
static struct {
    Run memory;
    Map users, groups;
    Map memberships;      /* By user, a TextList of the groups that the name service lists with them. */
    FileStamp group_file; /* From before it listed them. */
} cache;

void accounts_forget(void)
{
    run_done(&cache.memory);
    cache.users = cache.groups = cache.memberships = (Map){0};
    cache.group_file = (FileStamp){0};
}

static const char *text_copy(Run *run, const char *text)
{
    return str_c(run, str_from(text));
}

static User user_copy(Run *run, User user)
{
    user.name = text_copy(run, user.name);
    user.comment = text_copy(run, user.comment);
    user.home = text_copy(run, user.home);
    user.shell = text_copy(run, user.shell);
    return user;
}

static User user_from_entry(Run *run, const struct passwd *entry)
{
    return user_copy(run, (User){entry->pw_name, entry->pw_uid, entry->pw_gid, entry->pw_gecos, entry->pw_dir,
                                 entry->pw_shell});
}

static Group group_copy(Run *run, const Group *group)
{
    Group copy = {.name = text_copy(run, group->name), .gid = group->gid};
    FOR_EACH (member, &group->members)
        vec_push(run, &copy.members, text_copy(run, *member));
    return copy;
}

static Group group_from_entry(Run *run, const struct group *entry)
{
    Group group = {entry->gr_name, entry->gr_gid, {.items = (const char **)entry->gr_mem}};
    while (entry->gr_mem[group.members.count])
        group.members.count++;
    return group_copy(run, &group);
}

/* The all-ones id means "no change" to the kernel, so it is no account's. */
static bool parse_id(const char *text, uint32_t *ret_id)
{
    int64_t number;
    if (text[strspn(text, "0123456789")] || !str_to_int(str_from(text), 10, &number) || number >= UINT32_MAX)
        return false;
    *ret_id = (uint32_t)number;
    return true;
}

/* getpwnam(3) lists these as the ways in which name services say "not found". */
static int nothing_found(Run *run, const char *kind, const char *name)
{
    if (errno == 0 || errno == ENOENT || errno == ESRCH || errno == EBADF || errno == EPERM)
        return 0;
    return error_errno(run, errno, "cannot look up the %s '%s'", kind, name);
}

int accounts_find_user(Run *run, const char *name, User *ret_user)
{
    User *user = map_get(&cache.users, str_from(name));
    if (!user) {
        uint32_t id;
        bool by_number = parse_id(name, &id);
        const struct passwd *entry = by_number ? name_service_user_by_id(id) : name_service_user(name);
        if (!entry)
            return nothing_found(run, "user", name);
        user = NEW(&cache.memory, User);
        *user = user_from_entry(&cache.memory, entry);
        map_set(&cache.memory, &cache.users, str_copy(&cache.memory, str_from(name)), user);
    }
    *ret_user = user_copy(run, *user);
    return 1;
}

/* It lasts until the cache is dropped. */
static int look_up_group(Run *run, const char *name, KnownGroup **ret_known)
{
    KnownGroup *known = map_get(&cache.groups, str_from(name));
    if (!known) {
        uint32_t id;
        bool by_number = parse_id(name, &id);
        const struct group *entry = by_number ? name_service_group_by_id(id) : name_service_group(name);
        if (!entry)
            return nothing_found(run, "group", name) < 0 ? -1 : 0;
        known = NEW(&cache.memory, KnownGroup);
        known->group = group_from_entry(&cache.memory, entry);
        map_set(&cache.memory, &cache.groups, str_copy(&cache.memory, str_from(name)), known);
    }
    *ret_known = known;
    return 1;
}

int accounts_find_group(Run *run, const char *name, Group *ret_group)
{
    KnownGroup *known;
    int found = look_up_group(run, name, &known);
    if (found > 0)
        *ret_group = group_copy(run, &known->group);
    return found;
}

int accounts_find_gid(Run *run, const char *name, gid_t *ret_gid)
{
    KnownGroup *known;
    int found = look_up_group(run, name, &known);
    if (found > 0)
        *ret_gid = known->group.gid;
    return found;
}

int accounts_uid(Run *run, const char *name, uid_t *ret_uid)
{
    if (parse_id(name, ret_uid))
        return 0;
    User user;
    int found = accounts_find_user(run, name, &user);
    if (found <= 0)
        return found < 0 ? -1 : error_set(run, NO_POS, "there is no user '%s'", name);
    *ret_uid = user.uid;
    return 0;
}

int accounts_gid(Run *run, const char *name, gid_t *ret_gid)
{
    if (parse_id(name, ret_gid))
        return 0;
    int found = accounts_find_gid(run, name, ret_gid);
    if (found <= 0)
        return found < 0 ? -1 : error_set(run, NO_POS, "there is no group '%s'", name);
    return 0;
}

const char *accounts_user_name(Run *run, uid_t uid)
{
    const Error *earlier = run->error;
    const char *number = text_format(run, "%u", uid);
    User user;
    int found = accounts_find_user(run, number, &user);
    run->error = earlier;
    return found > 0 ? user.name : number;
}

const char *accounts_group_name(Run *run, gid_t gid)
{
    const Error *earlier = run->error;
    const char *number = text_format(run, "%u", gid);
    KnownGroup *known;
    int found = look_up_group(run, number, &known);
    run->error = earlier;
    return found > 0 ? text_copy(run, known->group.name) : number;
}

GidList accounts_groups_of(Run *run, const User *user)
{
    int count = 16;
    gid_t *gids;
    do /* A call that fails leaves the size that it needs in `count`. */
        gids = NEW_ARRAY(run, gid_t, (size_t)count);
    while (getgrouplist(user->name, user->gid, gids, &count) < 0);
    return (GidList){gids, (size_t)count, (size_t)count};
}

static void list_memberships(void)
{
    Run *memory = &cache.memory;
    cache.group_file = file_stamp_take(GROUP_FILE);
    setgrent();
    for (const struct group *entry; (entry = getgrent());) {
        const char *name = *entry->gr_mem ? text_copy(memory, entry->gr_name) : NULL;
        for (char **member = entry->gr_mem; *member; member++) {
            TextList *groups = map_get(&cache.memberships, str_from(*member));
            if (!groups) {
                groups = NEW(memory, TextList);
                map_set(memory, &cache.memberships, str_copy(memory, str_from(*member)), groups);
            }
            if (!groups->count || groups->items[groups->count - 1] != name)
                vec_push(memory, groups, name);
        }
    }
    endgrent();
}

static bool has_member(KnownGroup *known, const char *user)
{
    if (!known->members.count)
        FOR_EACH (member, &known->group.members)
            map_set(&cache.memory, &known->members, str_from(*member), NULL);
    return map_has(&known->members, str_from(user));
}

StrList accounts_memberships(Run *run, const char *user, const StrList *candidates)
{
    if (!file_stamp_holds(&cache.group_file, GROUP_FILE)) {
        accounts_forget();
        list_memberships();
    }
    StrList names = {0};
    const TextList *listed = map_get(&cache.memberships, str_from(user));
    for (size_t i = 0; listed && i < listed->count; i++)
        vec_push(run, &names, str_copy(run, str_from(listed->items[i])));

    const Error *earlier = run->error;
    KnownGroup *known;
    FOR_EACH (candidate, candidates)
        if (look_up_group(run, str_c(run, *candidate), &known) > 0 && has_member(known, user))
            vec_push(run, &names, str_copy(run, str_from(known->group.name)));
    run->error = earlier;
    return names;
}

UserList accounts_all_users(Run *run)
{
    UserList users = {0};
    setpwent();
    for (const struct passwd *entry; (entry = getpwent());)
        vec_push(run, &users, user_from_entry(run, entry));
    endpwent();
    return users;
}

GroupList accounts_all_groups(Run *run)
{
    GroupList groups = {0};
    setgrent();
    for (const struct group *entry; (entry = getgrent());)
        vec_push(run, &groups, group_from_entry(run, entry));
    endgrent();
    return groups;
}
