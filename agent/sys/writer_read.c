/* Reading through the writer, which sees to it that staged changes cannot be told from landed ones. */
#include "base/io.h"
#include "sys/inputs_private.h"
#include "sys/writer_near.h"
#include "sys/writer_private.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>

/* Bounds on one commit: descriptors, and disk space that is taken twice. */
#define OPEN_DIRECTORIES_MAX 192
#define STAGED_COUNT_MAX 2048
#define STAGED_SIZE_MAX (64 * MIB)
/* Left for the next step, for a commit and for those that the agent was started with. A quarter of the limit
 * is left if that is more. */
#define SPARE_DESCRIPTORS 48
/* How often a file that is being read may be replaced by another program. */
#define OPEN_TRIES_MAX 5

const char *file_kind_name(FileKind kind)
{
    static const char *const names[] = {"absent", "file", "directory", "link", "fifo", "socket", "device"};
    return names[kind];
}

bool file_is_unwritten(const FileState *earlier, const FileState *later)
{
    return earlier->kind == later->kind && earlier->inode == later->inode && earlier->size == later->size &&
           earlier->modified == later->modified && earlier->modified_ns == later->modified_ns;
}

/* The kernel gives out the lowest free number, so a descriptor's number tells how many are taken. */
bool writer_runs_short(Writer *writer, int fd)
{
    struct rlimit limit;
    if (writer->descriptors_max == 0)
        writer->descriptors_max = getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
    return (uint64_t)fd + MAX_OF(SPARE_DESCRIPTORS, writer->descriptors_max / 4) >= writer->descriptors_max;
}

int writer_find(Run *run, Writer *writer, const char *path, unsigned flags, Place *ret_place)
{
    if (writer->walker.open.count >= OPEN_DIRECTORIES_MAX || writer->staged.count >= STAGED_COUNT_MAX ||
        writer->staged_size >= STAGED_SIZE_MAX ||
        (writer->walker.open.count > 0 && writer_runs_short(writer, writer->walker.highest_fd)))
        TRY(writer_commit(run, writer));
    for (;;) {
        int found = path_walker_find(run, &writer->walker, path, flags, ret_place);
        if (found != 0)
            return found < 0 ? -1 : 0;
        TRY(writer_commit(run, writer));
    }
}

/* Stands in where the caller has no writer. Nothing is ever staged in it. */
#define AUTO_RESET CLEANUP(writer_reset)

int writer_inspect(Run *run, Writer *writer, const char *path, unsigned flags, FileState *ret_state)
{
    AUTO_RESET Writer reader = {0};
    Place place;
    TRY(writer_find(run, writer ? writer : &reader, path, flags, &place));
    *ret_state = place.state;
    return 0;
}

int writer_open(Run *run, Writer *writer, const char *path, unsigned flags, FileState *ret_state, int *ret_fd)
{
    AUTO_RESET Writer reader = {0};
    for (int try = 1;; try++) {
        Place place;
        TRY(writer_find(run, writer ? writer : &reader, path, flags, &place));
        int fd = place.state.kind == FILE_REGULAR ? place_open(run, &place, O_RDONLY) : -1;
        if (fd >= 0 || place.state.kind != FILE_REGULAR) {
            *ret_state = place.state;
            *ret_fd = fd;
            return 0;
        }
        if (try == OPEN_TRIES_MAX || (run->error->errnum != ESTALE && run->error->errnum != ENOENT))
            return -1;
        error_take(run);
    }
}

int writer_note_input(Run *run, Writer *writer, InputKind kind, const char *path)
{
    Place place = {0};
    /* The kernel would follow anyone's links too. */
    if (writer && run->inputs)
        TRY(writer_find(run, writer, path, PATH_TRUST_LINKS, &place));
    /* A path that ends in a slash or a dot follows a link that the bare name would not. */
    if (place.directory && str_is(str_from(strrchr(path, '/') + 1), place.name))
        inputs_note_at(run, kind, path, place.directory->fd, place.name);
    else
        inputs_note(run, kind, path);
    return 0;
}

bool writer_sees_no_link(Run *run, const Writer *writer, Str path)
{
    return path_walker_sees_no_link(run, writer ? &writer->walker : &(PathWalker){0}, path);
}

static bool has_staged_entries(const Writer *writer, const Place *place)
{
    FOR_EACH (directory, &writer->walker.open) {
        const struct stat *status = &(*directory)->status;
        if (status->st_ino == place->status.st_ino && status->st_dev == place->status.st_dev)
            return (*directory)->staged->count > 0;
    }
    return false;
}

int writer_list(Run *run, Writer *writer, const char *path, unsigned flags, StrList *ret_names)
{
    AUTO_RESET Writer reader = {0};
    if (!writer)
        writer = &reader;
    Place place;
    TRY(writer_find(run, writer, path, flags, &place));
    if (has_staged_entries(writer, &place)) {
        TRY(writer_commit(run, writer));
        TRY(writer_find(run, writer, path, flags, &place));
    }
    if (place.state.kind != FILE_DIRECTORY)
        return error_errno(run, place.state.kind == FILE_ABSENT ? ENOENT : ENOTDIR, "cannot list '%s'", path);
    AUTO_CLOSE int fd = place_open(run, &place, O_PATH);
    TRY(fd);
    if (io_list_directory(run, fd, ".", ret_names) < 0)
        return error_errno(run, error_take(run)->errnum, "cannot list '%s'", path);
    return 0;
}
