/* How paths are walked.
 *
 * A walk enters one directory after the other, and keeps each open for later walks. It reads a link itself,
 * and judges who could have planted it.
 *
 * A deep path would need a descriptor and several system calls for each component. So a walk leaps over a
 * long stretch, in one call that fails at any link. If it does fail, the walk tries half of the stretch, and
 * so closes in on the component that needs a look.
 *
 * A leap does not see the staged changes that it passes, and need not. Where a directory is staged to be
 * made, or a link or a file to be replaced, the kernel cannot pass. Where a directory is staged to go, so are
 * all below it, and a leap does not end in one that has a staged change. The owner and mode of a directory
 * count only for its own entries. */
#include "sys/path_walker.h"

#include "base/io.h"
#include "base/path.h"
#include "sys/accounts.h"
#include "sys/mode.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel's own limit. */
#define LINKS_MAX 40
/* Fewer components than this are entered one by one. */
#define LEAP_MIN 12
#define WAYPOINT_GAP 128 /* In bytes. */

typedef enum Progress { WALK_ON, WALK_DONE, WALK_BLOCKED } Progress;

typedef struct Walk {
    PathWalker *walker;
    const char *path;
    unsigned flags;
    Directory *at;
    Str rest;
    unsigned links;
    size_t leap_max;     /* In bytes. */
    const char *planted; /* A link on the way that `planter` could have made; or NULL. */
    uid_t planter;
    Place place;
} Walk;

static bool is_trusted(uid_t uid)
{
    return uid == 0 || uid == geteuid();
}

bool directory_is_shared(const Directory *directory)
{
    /* What an ACL grants shows in the group's bits. */
    return !is_trusted(directory->status.st_uid) || (directory->status.st_mode & (S_IWGRP | S_IWOTH));
}

typedef struct Identity {
    uint64_t device, inode;
} Identity;

/* A key that lasts to the end of the block. */
#define IDENTITY_OF(status)                                                                                  \
    ((Str){(const char *)&(Identity){(status).st_dev, (status).st_ino}, sizeof(Identity)})

static int add_directory(Run *run, PathWalker *walker, const char *path, int fd, Directory **ret_directory)
{
    Directory *directory = NEW(run, Directory);
    *directory = (Directory){.fd = fd, .sync_fd = -1, .path = path};
    if (fstat(fd, &directory->status) < 0) {
        fd_close(&fd);
        return error_errno(run, errno, "cannot examine '%s'", directory->path);
    }
    vec_push(run, &walker->open, directory);
    map_set(run, &walker->by_path, str_from(path), directory);
    walker->highest_fd = MAX_OF(walker->highest_fd, fd);

    Str key = IDENTITY_OF(directory->status);
    directory->staged = map_get(&walker->staged_by_inode, key);
    if (!directory->staged) {
        directory->staged = NEW(run, Map);
        map_set(run, &walker->staged_by_inode, str_copy(run, key), directory->staged);
    }
    *ret_directory = directory;
    return 0;
}

int path_walker_adopt(Run *run, PathWalker *walker, Directory *parent, const char *name, int fd,
                      Directory **ret_directory)
{
    TRY(add_directory(run, walker, path_join(run, parent->path, name), fd, ret_directory));
    (*ret_directory)->parent = parent;
    map_set(run, &parent->children, str_from(name), *ret_directory);
    return 0;
}

void path_walker_note_staged(Run *run, PathWalker *walker, const Place *place, Staged *staged)
{
    map_set(run, place->directory->staged, str_from(place->name), staged);
    if (place->state.kind == FILE_DIRECTORY)
        map_set(run, &walker->changing, str_copy(run, IDENTITY_OF(place->status)), staged);
}

void path_walker_forget(PathWalker *walker)
{
    FOR_EACH (directory, &walker->open) {
        fd_close(&(*directory)->fd);
        fd_close(&(*directory)->sync_fd);
    }
    walker->open.count = 0;
    walker->by_path = walker->staged_by_inode = walker->changing = (Map){0};
    walker->highest_fd = 0;
}

static FileKind kind_of(mode_t mode)
{
    switch (mode & S_IFMT) {
    case S_IFREG:
        return FILE_REGULAR;
    case S_IFDIR:
        return FILE_DIRECTORY;
    case S_IFLNK:
        return FILE_LINK;
    case S_IFIFO:
        return FILE_FIFO;
    case S_IFSOCK:
        return FILE_SOCKET;
    default:
        return FILE_DEVICE;
    }
}

int place_open(Run *run, const Place *place, int flags)
{
    const char *path = place->state.path;
    struct stat status;
    AUTO_CLOSE int fd =
        openat(place->directory->fd, place->name, flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) < 0)
        return error_errno(run, errno, "cannot open '%s'", path);
    /* Inode numbers are reused, so the kind and the owner are compared too. */
    if (status.st_ino != place->status.st_ino || kind_of(status.st_mode) != place->state.kind ||
        status.st_uid != place->status.st_uid)
        return error_errno(run, ESTALE, "something else replaced '%s' meanwhile", path);
    return fd_take(&fd);
}

/* On a descriptor, so that the owner that was seen and the target are those of one link. */
static int read_link(Run *run, Place *place)
{
    AUTO_CLOSE int fd = place_open(run, place, O_PATH);
    TRY(fd);
    char target[PATH_MAX];
    ssize_t size = readlinkat(fd, "", target, sizeof target);
    if (size < 0)
        return error_errno(run, errno, "cannot read the link '%s'", place->state.path);
    place->state.target = str_c(run, (Str){target, (size_t)size});
    return 0;
}

static int look_at(Run *run, Directory *directory, Str name, Place *place)
{
    *place = (Place){.directory = directory, .name = str_c(run, name)};
    place->state.path = str_is(name, ".") ? directory->path : path_join(run, directory->path, place->name);
    if (fstatat(directory->fd, place->name, &place->status, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT ? 0 : error_errno(run, errno, "cannot examine '%s'", place->state.path);
    const struct stat *status = &place->status;
    place->state.kind = kind_of(status->st_mode);
    place->state.meta = (FileMeta){status->st_uid, status->st_gid, status->st_mode & MODE_BITS};
    place->state.size = (uint64_t)status->st_size;
    place->state.accessed = status->st_atime;
    place->state.modified = status->st_mtime;
    place->state.changed = status->st_ctime;
    place->state.modified_ns = status->st_mtim.tv_nsec;
    place->state.inode = status->st_ino;
    return place->state.kind == FILE_LINK ? read_link(run, place) : 0;
}

int place_look_again(Run *run, const Place *place, Place *ret_place)
{
    return look_at(run, place->directory, str_from(place->name), ret_place);
}

static int refuse_planted_link(Run *run, const Walk *walk)
{
    return error_set(
        run, NO_POS,
        "will not follow the link '%s' on the way to '%s': the user '%s' could have put it there, and "
        "does not own what it leads to; if that is meant, name the real path",
        walk->planted, walk->path, accounts_user_name(run, walk->planter));
}

static int follow_link(Run *run, Walk *walk)
{
    const FileState *link = &walk->place.state;
    if (++walk->links > LINKS_MAX)
        return error_errno(run, ELOOP, "cannot resolve '%s'", walk->path);
    /* A user's link stays theirs when root takes over its directory, and they can rename root's in theirs. */
    uid_t planter = is_trusted(link->meta.uid) ? walk->at->status.st_uid : link->meta.uid;
    if (!(walk->flags & PATH_TRUST_LINKS) && !is_trusted(planter)) {
        if (walk->planted && walk->planter != planter)
            return refuse_planted_link(run, walk);
        walk->planted = link->path;
        walk->planter = planter;
    }
    if (link->target[0] == '/')
        walk->at = walk->walker->open.items[0];
    walk->rest = str_format(run, "%s/%.*s", link->target, STR_ARG(walk->rest));
    walk->leap_max = PATH_MAX - 1;
    return WALK_ON;
}

/* Passes over slashes and "." parts. */
static Str skip_filler(Str path)
{
    while (str_starts_with(path, STR("/")) || str_starts_with(path, STR("./")) || str_is(path, "."))
        path = str_skip(path, 1);
    return path;
}

static int walk_into(Run *run, Walk *walk)
{
    Place *place = &walk->place;
    if (place->state.kind != FILE_DIRECTORY) {
        const char *fault = place->state.kind == FILE_ABSENT ? "does not exist" : "is not a directory";
        *place = (Place){.obstacle = text_format(run, "'%s' %s", place->state.path, fault),
                         .state.path = path_join(run, place->state.path, str_c(run, walk->rest))};
        return WALK_DONE;
    }
    int fd = openat(walk->at->fd, place->name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return error_errno(run, errno, "cannot enter '%s'", place->state.path);
    TRY(path_walker_adopt(run, walk->walker, walk->at, place->name, fd, &walk->at));
    return WALK_ON;
}

static int open_refusing_links(int from_fd, const char *path, int flags)
{
    struct open_how how = {.flags = (uint64_t)flags | O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
    return (int)syscall(__NR_openat2, from_fd, path, &how, sizeof how);
}

bool path_walker_sees_no_link(Run *run, const PathWalker *walker, Str path)
{
    const Directory *parent = map_get(&walker->by_path, path_parent(path));
    struct stat status;
    if (parent)
        return fstatat(parent->fd, str_c(run, path_name(path)), &status, AT_SYMLINK_NOFOLLOW) == 0
                   ? !S_ISLNK(status.st_mode)
                   : errno == ENOENT;
    AUTO_CLOSE int fd = open_refusing_links(AT_FDCWD, str_c(run, path), 0);
    return fd >= 0 || errno == ENOENT;
}

/* Opens the directory at a relative path that has no link in it. Fails as a system call does. */
static int open_without_links(int from_fd, Str path)
{
    char text[PATH_MAX];
    *(char *)mempcpy(text, path.ptr, path.len) = '\0';
    int fd = open_refusing_links(from_fd, text, O_DIRECTORY);
    /* An old kernel lacks the call, and a container's filter may refuse it. */
    if (fd >= 0 || (errno != ENOSYS && errno != EPERM))
        return fd;
    for (char *rest = text; rest && from_fd >= 0; from_fd = fd) {
        UNUSED AUTO_CLOSE int left_fd = fd;
        fd = openat(from_fd, strsep(&rest, "/"), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    }
    return fd;
}

/* The start of what is left that a leap may take: plain names, and not the last. Empty if those are few. */
static Str find_stretch(const Walk *walk)
{
    Str stretch = str_slice(walk->rest, 0, MIN_OF(walk->leap_max, walk->rest.len - 1));
    size_t slashes = 0;
    for (size_t i = 0; i < stretch.len && slashes < LEAP_MIN; i++)
        slashes += stretch.ptr[i] == '/';
    if (slashes < LEAP_MIN || str_starts_with(stretch, STR("../")))
        return (Str){0};
    stretch = str_slice(stretch, 0, str_find(stretch, STR("//")));
    if (memchr(stretch.ptr, '.', stretch.len)) {
        stretch = str_slice(stretch, 0, str_find(stretch, STR("/./")));
        stretch = str_slice(stretch, 0, str_find(stretch, STR("/../")));
    }
    size_t slash = str_find_last(stretch, STR("/"));
    return slash == STR_NOT_FOUND ? (Str){0} : str_slice(stretch, 0, slash);
}

/* On the way back up a deep tree, each directory is new to the walker, and would be walked to from the root.
 * So a long leap stops at a waypoint, which is the same for many of them. Empty if there is none. */
static Str find_waypoint(Str stretch)
{
    size_t slash = str_find_last(str_slice(stretch, 0, stretch.len - stretch.len % WAYPOINT_GAP), STR("/"));
    return slash == STR_NOT_FOUND ? (Str){0} : str_slice(stretch, 0, slash);
}

static int leap(Run *run, Walk *walk, Str stretch, Str waypoint)
{
    PathWalker *walker = walk->walker;
    /* From the root, the walk's own text is the path, and a known directory needs no copy of it. */
    bool is_whole = walk->at->parent == walk->at && stretch.ptr == walk->path + 1;
    Str path = is_whole ? (Str){walk->path, stretch.len + 1}
                        : str_from(path_join(run, walk->at->path, str_c(run, stretch)));
    Directory *directory = map_get(&walker->by_path, path);
    if (!directory) {
        /* A tree is gone through from each directory to those in it. */
        const Directory *above = map_get(&walker->by_path, path_parent(path));
        if (above && map_has(above->staged, path_name(path)))
            return WALK_BLOCKED;
        if (!above && waypoint.len > 0)
            return leap(run, walk, waypoint, (Str){0});
        int fd = open_without_links((above ?: walk->at)->fd, above ? path_name(path) : stretch);
        if (fd < 0) {
            walk->leap_max = stretch.len / 2;
            return WALK_ON;
        }
        TRY(add_directory(run, walker, str_c(run, path), fd, &directory));
    }
    if (map_has(&walker->changing, IDENTITY_OF(directory->status)))
        return WALK_BLOCKED;
    walk->at = directory;
    walk->rest = str_skip(walk->rest, stretch.len);
    return WALK_ON;
}

/* A leap leaves no way back, so the walk starts again at the root, on a path that has no links. */
static int walk_again(Run *run, Walk *walk, Str start)
{
    walk->rest = str_format(run, "%.*s/%.*s", STR_ARG(start), STR_ARG(walk->rest));
    walk->at = walk->walker->open.items[0];
    walk->leap_max = PATH_MAX - 1;
    return WALK_ON;
}

static int walk_component(Run *run, Walk *walk)
{
    walk->rest = skip_filler(walk->rest);
    Str name, stretch = find_stretch(walk);
    if (stretch.len > 0)
        return leap(run, walk, stretch, find_waypoint(stretch));
    str_cut(walk->rest, STR("/"), &name, &walk->rest);
    walk->rest = skip_filler(walk->rest);
    bool last = walk->rest.len == 0;
    if (!walk->at->parent && (name.len == 0 || str_is(name, "..")))
        return walk_again(run, walk,
                          name.len ? path_parent(str_from(walk->at->path)) : str_from(walk->at->path));
    if (str_is(name, "..")) {
        walk->at = walk->at->parent;
        return WALK_ON;
    }
    if (name.len == 0) {
        /* The path ends at a directory that was entered: look at that from its parent. */
        name = walk->at == walk->at->parent ? STR(".") : path_name(str_from(walk->at->path));
        walk->at = walk->at->parent;
    }

    Directory *known = last ? NULL : map_get(&walk->at->children, name);
    Staged *staged = map_get(walk->at->staged, name);
    if (staged && (!known || known->creation != staged))
        return WALK_BLOCKED;
    if (known) {
        walk->at = known;
        return WALK_ON;
    }
    TRY(look_at(run, walk->at, name, &walk->place));
    if (walk->place.state.kind == FILE_LINK && (!last || (walk->flags & PATH_FOLLOW)))
        return follow_link(run, walk);
    return last ? WALK_DONE : walk_into(run, walk);
}

/* Through a planted link we go only where its owner could have made the change themselves. */
static bool is_planters_own(const Walk *walk)
{
    const Place *place = &walk->place;
    return !place->directory || place->directory->status.st_uid == walk->planter ||
           (place->state.kind != FILE_ABSENT && place->state.meta.uid == walk->planter);
}

int path_walker_find(Run *run, PathWalker *walker, const char *path, unsigned flags, Place *ret_place)
{
    Walk walk = {
        .walker = walker, .path = path, .flags = flags, .rest = str_from(path), .leap_max = PATH_MAX - 1};
    if (!path_is_absolute(walk.rest))
        return error_set(run, NO_POS, "'%s' is not an absolute path", path);
    if (walker->open.count > 0) {
        walk.at = walker->open.items[0];
    } else {
        int fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (fd < 0)
            return error_errno(run, errno, "cannot enter '/'");
        TRY(add_directory(run, walker, "/", fd, &walk.at));
        walk.at->parent = walk.at;
    }

    int progress = WALK_ON;
    while (progress == WALK_ON)
        progress = walk_component(run, &walk);
    if (progress != WALK_DONE)
        return progress == WALK_BLOCKED ? 0 : -1;
    if (walk.planted && !is_planters_own(&walk))
        return refuse_planted_link(run, &walk);
    *ret_place = walk.place;
    return 1;
}
