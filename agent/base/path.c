#include "base/path.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

const char *path_join(Run *run, const char *directory, const char *name)
{
    if (name[0] == '/' || !directory[0])
        return name;
    Str start = str_from(directory), end = str_from(name);
    char *path = NEW_ARRAY(run, char, start.len + end.len + 2), *at = mempcpy(path, start.ptr, start.len);
    if (at[-1] != '/')
        *at++ = '/';
    memcpy(at, end.ptr, end.len);
    return path;
}

Str path_normalize(Run *run, Str path)
{
    bool absolute = path_is_absolute(path);
    if (absolute && !str_contains(path, STR("//")) && !str_contains(path, STR("/.")) &&
        !str_ends_with(path, STR("/")))
        return str_copy(run, path);
    StrList kept = {0};
    for (Str part; path.len;) {
        str_cut(path, STR("/"), &part, &path);
        bool up = str_is(part, "..");
        if (up && kept.count && !str_is(kept.items[kept.count - 1], ".."))
            kept.count--;
        else if (part.len && !str_is(part, ".") && !(up && absolute))
            vec_push(run, &kept, part);
    }
    Str joined = str_join(run, &kept, STR("/"));
    if (absolute)
        return str_concat(run, STR("/"), joined);
    return joined.len ? joined : STR(".");
}

static Str drop_last_slashes(Str path)
{
    while (path.len > 1 && path.ptr[path.len - 1] == '/')
        path.len--;
    return path;
}

Str path_parent(Str path)
{
    size_t slash = str_find_last(drop_last_slashes(path), STR("/"));
    return slash == STR_NOT_FOUND ? STR(".") : drop_last_slashes(str_slice(path, 0, slash + 1));
}

Str path_name(Str path)
{
    path = drop_last_slashes(path);
    size_t slash = str_find_last(path, STR("/"));
    return slash == STR_NOT_FOUND ? path : str_skip(path, slash + 1);
}

bool path_is_absolute(Str path)
{
    return str_starts_with(path, STR("/"));
}

bool path_is_within(Str path, Str root)
{
    return str_starts_with(path, root) &&
           (path.len == root.len || path.ptr[root.len] == '/' || str_ends_with(root, STR("/")));
}

const char *path_absolute(Run *run, const char *path)
{
    char buffer[PATH_MAX];
    if (realpath(path, buffer))
        return str_c(run, str_from(buffer));
    if (getcwd(buffer, sizeof buffer))
        path = path_join(run, buffer, path);
    return path_normalize(run, str_from(path)).ptr;
}

Str path_link_target(Run *run, const char *path)
{
    char target[PATH_MAX];
    ssize_t len = readlink(path, target, sizeof target);
    return len > 0 ? str_copy(run, (Str){.ptr = target, .len = (size_t)len}) : STR("");
}

const char *path_beside_program(Run *run, const char *name)
{
    /* After an upgrade the link's text ends in " (deleted)", but its folder is still right. */
    static char program[PATH_MAX];
    static ssize_t len;
    if (len <= 0) /* Asked once: within a rehearsal's view the link no longer gives the path. */
        len = readlink("/proc/self/exe", program, sizeof program);
    return path_join(run, str_c(run, path_parent((Str){program, len < 0 ? 0 : (size_t)len})), name);
}
