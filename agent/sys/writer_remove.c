/* Staging removals. They write nothing, not even a note of litter, so a full disk does not hinder them. */
#include "base/path.h"
#include "sys/writer_private.h"

#include <fcntl.h>

typedef enum Purpose {
    PURPOSE_FREE_SPACE,
    PURPOSE_MAKE_WAY,
    PURPOSE_LOOK, /* Nothing is removed: it only finds what would stop the removal of a tree. */
} Purpose;

static int remove_one(Run *run, Writer *writer, const char *path, Purpose purpose)
{
    Staged *staged;
    TRY(writer_begin_change(run, writer, path, FILE_ABSENT, &staged));
    staged->change.frees_space = purpose == PURPOSE_FREE_SPACE && !writer->journals_removals_in_full;
    return staged->place.state.kind == FILE_ABSENT ? 0 : writer_stage(run, writer, staged);
}

int writer_remove(Run *run, Writer *writer, const char *path)
{
    return remove_one(run, writer, path, PURPOSE_FREE_SPACE);
}

int writer_remove_as_seen(Run *run, Writer *writer, const char *path, const FileState *seen, bool *spared)
{
    Staged *staged;
    TRY(writer_begin_change(run, writer, path, FILE_ABSENT, &staged));
    const FileState *now = &staged->place.state;
    if (now->kind == FILE_ABSENT)
        return 0;
    *spared = seen->kind == FILE_DIRECTORY ? now->kind != FILE_DIRECTORY : !file_is_unwritten(seen, now);
    staged->spared = spared;
    staged->change.frees_space = !writer->journals_removals_in_full;
    return *spared ? 0 : writer_stage(run, writer, staged);
}

/* A bind mount has the device of its parent, and only statx tells it apart. */
static bool is_mount_point(const Place *place)
{
    struct statx status;
    /* On an overlay, a file may have the device of its layer. */
    return (place->state.kind == FILE_DIRECTORY && place->status.st_dev != place->directory->status.st_dev) ||
           (statx(place->directory->fd, place->name, AT_SYMLINK_NOFOLLOW, 0, &status) == 0 &&
            (status.stx_attributes & STATX_ATTR_MOUNT_ROOT));
}

static int remove_below(Run *run, Writer *writer, const char *path, Purpose purpose)
{
    Place place;
    TRY(run_check_stack(run, NO_POS));
    TRY(writer_find(run, writer, path, 0, &place));
    bool is_directory = place.state.kind == FILE_DIRECTORY;
    if ((is_directory || (purpose == PURPOSE_LOOK && place.state.kind != FILE_ABSENT)) &&
        (str_is(str_from(place.state.path), "/") || is_mount_point(&place)))
        return error_set(run, NO_POS, "cannot remove '%s': it is a mount point", path);
    StrList names = {0};
    if (is_directory)
        TRY(writer_list(run, writer, path, 0, &names));
    FOR_EACH (name, &names) {
        const char *entry = path_join(run, path, str_c(run, *name));
        TRY(remove_below(run, writer, entry, purpose));
        if (purpose != PURPOSE_LOOK)
            TRY(remove_one(run, writer, entry, purpose));
    }
    return 0;
}

int writer_remove_tree(Run *run, Writer *writer, const char *path)
{
    TRY(remove_below(run, writer, path, PURPOSE_FREE_SPACE));
    return writer_remove(run, writer, path);
}

int writer_empty_directory(Run *run, Writer *writer, const char *path)
{
    TRY(remove_below(run, writer, path, PURPOSE_LOOK));
    /* In a commit of their own, the removals and the replacement are journaled before any of them lands. */
    TRY(writer_commit(run, writer));
    return remove_below(run, writer, path, PURPOSE_MAKE_WAY);
}
