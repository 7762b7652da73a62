#include "sys/mount_points.h"
#include "base/io.h"
#include "base/path.h"

#include <fcntl.h>
#include <mntent.h>
#include <paths.h>

#define KERNEL_TABLE "/proc/self/mounts"

static StrList points_of(Run *run, const char *table_path)
{
    StrList points = {0};
    FILE *table = setmntent(table_path, "re");
    if (!table)
        return points;
    for (const struct mntent *entry; (entry = getmntent(table));)
        if (entry->mnt_dir[0] == '/')
            vec_push(run, &points, path_normalize(run, str_copy(run, str_from(entry->mnt_dir))));
    endmntent(table);
    return points;
}

/* The path itself, or the nearest folder above it that exists. */
static Str existing_part(Run *run, Str path)
{
    while (path.len > 1 && !io_exists(str_c(run, path)))
        path = path_parent(path);
    return path;
}

/* With the links resolved in as much of it as exists. */
static Str real_path(Run *run, Str path)
{
    Str part = existing_part(run, path), rest = str_skip(path, part.len);
    return path_normalize(run,
                          str_format(run, "%s/%.*s", path_absolute(run, str_c(run, part)), STR_ARG(rest)));
}

/* Whether something is mounted on the way from `point` down to `path`. */
static bool is_covered(Run *run, Str point, Str path)
{
    StrList mounted = points_of(run, KERNEL_TABLE);
    FOR_EACH (other, &mounted)
        if (path_is_within(*other, point) && path_is_within(path, *other))
            return true;
    /* Without /proc there is no telling. */
    return mounted.count == 0;
}

const char *mount_point_unmounted(Run *run, const char *folder)
{
    Str given = path_normalize(run, str_from(folder)), real = real_path(run, given);
    StrList points = points_of(run, _PATH_MNTTAB);
    StrList names = str_split(run, str_concat(run, given, real), STR("/"));
    FOR_EACH (point, &points) {
        /* Only a likely one is looked at, since a share whose server is down would block us. */
        if (point->len == 1 || !str_list_has(&names, path_name(*point)))
            continue;
        Str real_point = real_path(run, *point);
        if (path_is_within(real, real_point) && !is_covered(run, real_point, real))
            return str_c(run, *point);
    }
    return NULL;
}

const char *mount_point_suspected(Run *run, const char *folder)
{
    const char *listed = mount_point_unmounted(run, folder);
    if (listed || io_exists(folder))
        return listed;
    const char *above = str_c(run, existing_part(run, path_normalize(run, str_from(folder))));
    StrList names = {0};
    if (io_list_directory(run, AT_FDCWD, above, &names) < 0) {
        error_take(run);
        return NULL;
    }
    return names.count == 0 ? above : NULL;
}
