#include "apply/rehearsal/bulk.h"

#include "base/io.h"
#include "base/path.h"
#include "types/package/dpkg.h"
#include "types/rehearsed/calls.h"

#include <errno.h>
#include <fcntl.h>

#define INFO_FOLDER DPKG_FOLDER "/info"
#define LIST_SUFFIX STR(".list")
#define LIST_SIZE_MAX (64 * MIB)

/* A list may name /lib/x, where the report has /usr/lib/x. */
static Str real_path(Run *run, Map *folders, Str path)
{
    Str parent = path_parent(path);
    if (!map_has(folders, parent))
        map_set(run, folders, parent, path_absolute(run, str_c(run, parent)));
    return str_from(path_join(run, map_get(folders, parent), str_c(run, path_name(path))));
}

static int add_list(Run *run, int dir_fd, const char *folder, Str name, Map *groups)
{
    const char *file = path_join(run, folder, str_c(run, name));
    AUTO_CLOSE int fd = openat(dir_fd, file, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    Str text;
    if (fd < 0)
        return errno == ENOENT ? 0 : error_errno(run, errno, "cannot open it");
    TRY(io_read_all(run, fd, LIST_SIZE_MAX, &text));
    StrList paths = str_split(run, str_trim(text), STR("\n"));
    if (paths.count <= BULK_PATHS_MIN)
        return 0;
    const char *group =
        text_format(run, "the package %.*s", STR_ARG(str_slice(name, 0, name.len - LIST_SUFFIX.len)));
    Map folders = {0};
    FOR_EACH (path, &paths)
        map_set(run, groups, real_path(run, &folders, *path), group);
    return 0;
}

/* Adds those lists of the folder that the run's installations have written or removed. */
static int add_lists(Run *run, int dir_fd, const char *folder, Map *groups)
{
    StrList names;
    TRY(io_list_directory(run, dir_fd, folder, &names));
    FOR_EACH (name, &names) {
        struct stat status;
        if (!str_ends_with(*name, LIST_SUFFIX))
            continue;
        const char *path = path_join(run, INFO_FOLDER, str_c(run, *name));
        if ((stat(path, &status) < 0 || rehearsed_was_installing(status.st_ctim)) &&
            add_list(run, dir_fd, folder, *name, groups) < 0)
            return error_wrap(run, NO_POS, "cannot read '%s'", path);
    }
    return 0;
}

int bulk_survey(Run *run, const View *view, Bulk *ret_bulk)
{
    Bulk bulk = {0};
    if (rehearsed_used_packages()) {
        Str info = str_from(path_absolute(run, INFO_FOLDER));
        const Layer *holder = view->layers.items;
        FOR_EACH (layer, &view->layers)
            if (path_is_within(info, str_from(layer->path)))
                holder = layer;
        const char *before = text_format(run, "%s/%s", holder->before, info.ptr + strlen(holder->path));
        TRY(add_lists(run, AT_FDCWD, INFO_FOLDER, &bulk.shipped));
        TRY(add_lists(run, view->stage_fd, before, &bulk.dropped));
    }
    *ret_bulk = bulk;
    return 0;
}

bool bulk_is_download(const char *path)
{
    return rehearsed_used_packages() &&
           (strcmp(path, "/var/lib/apt/lists") == 0 || strcmp(path, "/var/cache/apt") == 0);
}

static bool is_record(Str path)
{
    static const char *const places[] = {DPKG_FOLDER,
                                         "/var/lib/apt",
                                         "/var/cache/debconf",
                                         "/var/cache/man",
                                         "/var/log/apt",
                                         "/var/log/dpkg.log",
                                         "/var/log/alternatives.log",
                                         "/var/lib/ucf",
                                         "/var/cache/ldconfig",
                                         "/etc/ld.so.cache",
                                         "/var/lib/systemd/deb-systemd-helper-enabled"};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (path_is_within(path, str_from(places[i])))
            return true;
    return false;
}

const char *bulk_group_of(const Bulk *bulk, const char *path, const struct stat *status)
{
    Str name = str_from(path);
    if (!rehearsed_used_packages() || (status->st_mode && !rehearsed_was_installing(status->st_ctim)))
        return NULL;
    if (is_record(name))
        return "the records of apt and dpkg";
    if (status->st_mode &&
        (path_is_within(name, STR("/usr/share/doc")) || path_is_within(name, STR("/usr/share/man"))))
        return "the documentation of packages";
    if (status->st_mode)
        return map_get(&bulk->shipped, name);
    return map_has(&bulk->shipped, name) ? NULL : map_get(&bulk->dropped, name);
}
