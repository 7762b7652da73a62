#include "sys/trust.h"
#include "base/io.h"
#include "base/map.h"
#include "base/path.h"
#include "sys/accounts.h"
#include "sys/acl.h"
#include "sys/inputs.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

/* As the kernel. */
#define LINKS_FOLLOWED_MAX 40

typedef VEC(id_t) IdList;

/* Something that has passed, by its path with no links in it. */
typedef struct Place {
    const char *path;
    bool shared; /* A sticky folder in which others can make entries of their own. */
} Place;

static struct {
    Run memory;
    IdList owners, groups;
} policy;

static struct {
    Run memory;
    Map places; /* From a folder's path, as it was given, to its Place. */
} passed;

static char *const *arguments;

void trust_set_arguments(char *const *argv)
{
    arguments = argv;
}

void trust_forget(void)
{
    run_done(&passed.memory);
    passed.places = (Map){0};
}

int trust_configure(Run *run, const TextList *owners, const TextList *groups)
{
    trust_forget();
    run_done(&policy.memory);
    policy.owners = policy.groups = (IdList){0};
    if (geteuid() != 0)
        return 0;

    id_t id;
    FOR_EACH (name, owners) {
        TRY(accounts_uid(run, *name, &id));
        vec_push(&policy.memory, &policy.owners, id);
    }
    FOR_EACH (name, groups) {
        TRY(accounts_gid(run, *name, &id));
        vec_push(&policy.memory, &policy.groups, id);
    }
    return 0;
}

static bool is_listed(const IdList *list, id_t id)
{
    FOR_EACH (listed, list)
        if (*listed == id)
            return true;
    return false;
}

static bool user_is_trusted(uid_t uid)
{
    int64_t sudo_caller;
    return uid == 0 || is_listed(&policy.owners, uid) ||
           (str_to_int(str_from(getenv("SUDO_UID")), 10, &sudo_caller) && sudo_caller == uid);
}

/* Beside those listed, a trusted user's private group: with a umask of 002, all their files are its. */
static bool group_is_trusted(gid_t gid)
{
    if (is_listed(&policy.groups, gid))
        return true;
    AUTO_RUN Run run = {0};
    Group group;
    User user;
    if (accounts_find_group(&run, text_format(&run, "%u", gid), &group) <= 0 ||
        accounts_find_user(&run, group.name, &user) <= 0 || user.gid != gid || !user_is_trusted(user.uid))
        return false;
    FOR_EACH (member, &group.members)
        if (accounts_find_user(&run, *member, &user) <= 0 || !user_is_trusted(user.uid))
            return false;
    return true;
}

static int refuse_owner(Run *run, const char *path, uid_t uid)
{
    const char *name = accounts_user_name(run, uid);
    return error_set(run, NO_POS,
                     "'%s' is owned by %s, who is not trusted; run 'chown -h root' on it, or add \"%s\" to "
                     "trust.owners in agent.conf",
                     path, name, name);
}

static int judge_group(Run *run, const char *path, gid_t gid)
{
    if (group_is_trusted(gid))
        return 0;
    const char *name = accounts_group_name(run, gid);
    return error_set(run, NO_POS,
                     "'%s' is writable by the group %s, which is not trusted; run 'chmod g-w' on it, or add "
                     "\"%s\" to trust.groups in agent.conf",
                     path, name, name);
}

/* With an access list, the mode's group bits are only a mask over that list's entries. */
static int judge_group_class(Run *run, const char *path, gid_t gid)
{
    ssize_t size = getxattr(path, ACCESS_ACL, NULL, 0);
    if (size < 0 && (errno == ENODATA || errno == ENOTSUP))
        return judge_group(run, path, gid);
    char *list = arena_alloc(run, (size_t)MAX_OF(size, 1), 1);
    if (size < 0 || (size = getxattr(path, ACCESS_ACL, list, (size_t)size)) < 0)
        return error_errno(run, errno, "cannot read the access list of '%s'", path);

    Str rest = acl_entries((Str){.ptr = list, .len = (size_t)size});
    for (AclEntry entry; acl_next_entry(&rest, &entry);) {
        if (!(entry.permissions & ACL_WRITE))
            continue;
        if (entry.tag == ACL_GROUP_OBJ || entry.tag == ACL_GROUP)
            TRY(judge_group(run, path, entry.tag == ACL_GROUP ? entry.id : gid));
        if (entry.tag == ACL_USER && !user_is_trusted(entry.id))
            return error_set(run, NO_POS,
                             "the access list of '%s' lets %s write, who is not trusted; run 'setfacl -b' on "
                             "it, or add the user to trust.owners in agent.conf",
                             path, accounts_user_name(run, entry.id));
    }
    return 0;
}

static int judge(Run *run, const char *path, const struct stat *status, Place *ret_place)
{
    if (!user_is_trusted(status->st_uid))
        return refuse_owner(run, path, status->st_uid);
    bool sticky = S_ISDIR(status->st_mode) && (status->st_mode & S_ISVTX);
    /* What is written to /dev/null or to a terminal is not what is read from it. */
    if (!sticky && !S_ISCHR(status->st_mode)) {
        if (status->st_mode & S_IWOTH)
            return error_set(run, NO_POS, "'%s' is writable by everyone; run 'chmod o-w' on it", path);
        if (status->st_mode & S_IWGRP)
            TRY(judge_group_class(run, path, status->st_gid));
    }
    *ret_place = (Place){path, sticky};
    return 0;
}

static int resolve(Run *run, const char *path, int *links_left, Place *ret_place);

static int follow(Run *run, const Place *folder, const char *link, int *links_left, Place *ret_place)
{
    char target[PATH_MAX];
    ssize_t size = readlink(link, target, sizeof target - 1);
    if (size < 0 || --*links_left < 0)
        return error_errno(run, size < 0 ? errno : ELOOP, "cannot follow '%s'", link);
    target[size] = '\0';

    /* /dev/stdin and the shell's <(...) lead to a descriptor of our own, which has no path. */
    if (str_starts_with(str_from(link), STR("/proc/")) && str_starts_with(str_from(target), STR("pipe:"))) {
        *ret_place = (Place){link};
        return 1;
    }
    return resolve(run, path_join(run, folder->path, str_c(run, str_from(target))), links_left, ret_place);
}

static int enter(Run *run, const Place *folder, Str name, int *links_left, Place *ret_place)
{
    const char *path = path_normalize(run, str_format(run, "%s/%.*s", folder->path, STR_ARG(name))).ptr;
    struct stat status;
    if (lstat(path, &status) < 0)
        return errno == ENOENT || errno == ENOTDIR ? 0 : error_errno(run, errno, "cannot examine '%s'", path);
    if (!S_ISLNK(status.st_mode))
        return judge(run, path, &status, ret_place) < 0 ? -1 : 1;
    if (folder->shared && !user_is_trusted(status.st_uid))
        return refuse_owner(run, path, status.st_uid);
    return follow(run, folder, path, links_left, ret_place);
}

static int resolve_folder(Run *run, Str path, int *links_left, Place *ret_place)
{
    const Place *known = map_get(&passed.places, path);
    if (known) {
        *ret_place = *known;
        return 1;
    }
    int found = resolve(run, str_c(run, path), links_left, ret_place);
    if (found > 0) {
        Place *place = NEW(&passed.memory, Place);
        *place = (Place){str_c(&passed.memory, str_from(ret_place->path)), ret_place->shared};
        map_set(&passed.memory, &passed.places, str_copy(&passed.memory, path), place);
    }
    return found;
}

/* Walks an absolute path as the kernel would, judging each thing on the way: 1, 0 if it is missing, or -1. */
static int resolve(Run *run, const char *path, int *links_left, Place *ret_place)
{
    Str text = str_from(path);
    if (text.len >= PATH_MAX)
        return error_errno(run, ENAMETOOLONG, "cannot examine the path");
    TRY(run_check_stack(run, NO_POS));
    Place folder = {"/"};
    size_t slash = str_find_last(text, STR("/"));
    if (text.len > 1) {
        int found = resolve_folder(run, str_slice(text, 0, MAX_OF(slash, 1)), links_left, &folder);
        if (found <= 0)
            return found;
    }
    return enter(run, &folder, str_skip(text, slash + 1), links_left, ret_place);
}

static bool leads_to(const char *path, const struct stat *file)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_dev == file->st_dev && status.st_ino == file->st_ino;
}

static int check_kind(Run *run, const char *path)
{
    struct stat file;
    if (stat(path, &file) < 0 || S_ISREG(file.st_mode) || S_ISDIR(file.st_mode) ||
        leads_to("/dev/null", &file))
        return 0;
    for (char *const *word = arguments; word && *word; word++) {
        const char *equals = strchr(*word, '=');
        if (leads_to(*word, &file) || (equals && leads_to(equals + 1, &file)))
            return 0;
    }
    return error_set(run, NO_POS, "cannot read '%s': it is a %s, not a regular file", path,
                     S_ISFIFO(file.st_mode)   ? "FIFO"
                     : S_ISSOCK(file.st_mode) ? "socket"
                                              : "device");
}

/* 0 says that the path is missing. Whatever is there a moment later has not been judged. */
static int examine(Run *run, const char *path)
{
    TRY(check_kind(run, path));
    if (geteuid() != 0)
        return 1;
    const char *absolute = path[0] == '/' ? path : path_join(run, path_absolute(run, "."), path);
    int links_left = LINKS_FOLLOWED_MAX;
    Place place;
    int found = resolve(run, absolute, &links_left, &place);
    return found < 0 ? error_wrap(run, NO_POS, "refusing to use '%s' as root", path) : found;
}

int trust_check(Run *run, const char *path)
{
    return examine(run, path) < 0 ? -1 : 0;
}

int trust_read_file_if_exists(Run *run, const char *path, size_t size_max, Str *ret_content)
{
    int found = examine(run, path);
    if (found > 0)
        found = io_read_file_if_exists(run, path, size_max, ret_content);
    if (found >= 0)
        inputs_note_text(run, path, found ? ret_content : NULL);
    return found;
}

int trust_read_file(Run *run, const char *path, size_t size_max, Str *ret_content)
{
    int found = trust_read_file_if_exists(run, path, size_max, ret_content);
    if (found == 0)
        return error_errno(run, ENOENT, "cannot read '%s'", path);
    return found < 0 ? -1 : 0;
}
