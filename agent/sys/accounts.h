/* Users and groups, from the system's name service. Answers are cached for the process. */
#pragma once

#include "base/run.h"

#include <sys/types.h>

/* Strings live in the run's arena. */
typedef struct User {
    const char *name;
    uid_t uid;
    gid_t gid;
    const char *comment, *home, *shell;
} User;

typedef struct Group {
    const char *name;
    gid_t gid;
    TextList members;
} Group;

typedef VEC(User) UserList;
typedef VEC(Group) GroupList;
typedef VEC(gid_t) GidList;

/* By name, or by number if the text is all digits. 1 if found, 0 if not, -1 if the name service failed. */
int accounts_find_user(Run *run, const char *name, User *ret_user);
int accounts_find_group(Run *run, const char *name, Group *ret_group);
/* The same without a copy of its members, which may be thousands. */
int accounts_find_gid(Run *run, const char *name, gid_t *ret_gid);

/* The id that a name or number stands for. A number needs no account; an unknown name is an error. */
int accounts_uid(Run *run, const char *name, uid_t *ret_uid);
int accounts_gid(Run *run, const char *name, gid_t *ret_gid);
/* The name, or the number as text if it has none. */
const char *accounts_user_name(Run *run, uid_t uid);
const char *accounts_group_name(Run *run, gid_t gid);

/* The user's primary group, and every group that lists them. */
GidList accounts_groups_of(Run *run, const User *user);
/* The names of the groups that have the user as a member, perhaps with repeats. A directory service need not
 * list its groups, so the candidates are also asked for by name. */
StrList accounts_memberships(Run *run, const char *user, const StrList *candidates);
UserList accounts_all_users(Run *run);
GroupList accounts_all_groups(Run *run);

/* Drops the cache. That happens after every command and every request to Ruby; call it after changing
 * accounts in any other way, and before each piece of work in a long-lived process. */
void accounts_forget(void);
