/* Landing what is staged: tell the observer, flush the new files, rename them in order, flush the names. */
#include "base/io.h"
#include "base/span.h"
#include "sys/writer_private.h"
#include "sys/xattrs.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* Each holds a descriptor. */
#define UNSETTLED_EDITS_MAX 64

BatchPart *writer_part(Writer *writer)
{
    return writer->selected ? writer->selected : &writer->unbatched;
}

int writer_check_part(Run *run, Writer *writer)
{
    PartResult result = writer_part(writer)->result;
    if (result.fate == PART_HELD_BACK)
        return error_set(run, NO_POS, "a change that it depends on did not land");
    if (result.fate == PART_LANDED)
        return 0;
    run->error = result.error;
    return -1;
}

/* Drops the change for the run's current error. */
static void lose(Run *run, Staged *staged)
{
    staged->dropped = true;
    if (shares_are_several(staged))
        shares_lose(run, staged, error_take(run));
    else
        batch_lose_part(run, staged->part, error_take(run));
}

/* Drops the change if an earlier loss rules it out. */
static bool is_live(Run *run, Staged *staged)
{
    const Directory *directory = staged->place.directory;
    if (!staged->dropped)
        staged->dropped = shares_are_several(staged) ? !shares_are_live(run, staged)
                                                     : staged->part->result.fate != PART_LANDED;
    if (!staged->dropped && directory->creation && directory->creation->dropped) {
        error_set(run, NO_POS, "cannot create '%s': '%s' could not be made", staged->change.after.path,
                  directory->path);
        lose(run, staged);
    }
    return !staged->dropped;
}

static int prepare_change(Run *run, const Writer *writer, Staged *staged)
{
    FileChange change = staged->change;
    AUTO_CLOSE int fd = -1;
    if (change.before.kind == FILE_REGULAR || change.before.kind == FILE_DIRECTORY) {
        fd = place_open(run, &staged->place, O_RDONLY);
        /* One may remove what one cannot read. */
        if (fd < 0 && run->error->errnum != EACCES && run->error->errnum != ENOENT)
            return -1;
        error_take(run);
    }
    change.fd = fd;
    size_t cursor = 0;
    for (const BatchPart *part; (part = shares_next_editor(staged, &cursor));) {
        change.owner = part->owner;
        TRY(writer->observer.prepare(run, writer->observer.context, &change));
        change.before = change.after;
        change.fd = -1;
        change.joins = true;
        change.supersedes = change.keeps_foreign = false;
    }
    return 0;
}

int writer_journal_again(Run *run, const Writer *writer, Staged *staged)
{
    if (!writer->observer.prepare)
        return 0;
    TRY(prepare_change(run, writer, staged));
    return writer->observer.flush(run, writer->observer.context);
}

/* Drops the change, and nothing else of its part. */
static void spare(Staged *staged)
{
    *staged->spared = staged->dropped = true;
}

static int spare_if_written(Run *run, Staged *staged)
{
    if (!staged->spared || staged->place.state.kind == FILE_DIRECTORY)
        return 0;
    Place now;
    TRY(place_look_again(run, &staged->place, &now));
    if (now.state.kind != FILE_ABSENT && !file_is_unwritten(&staged->place.state, &now.state))
        spare(staged);
    return 0;
}

/* Landing looks once more. This look is so that the journal gets the changes as they will most likely be. */
static void catch_up(Run *run, Writer *writer)
{
    FOR_EACH (item, &writer->staged) {
        Staged *staged = *item;
        if (is_live(run, staged) && (staged->edit ? edit_catch_up : spare_if_written)(run, staged) < 0)
            lose(run, staged);
    }
}

bool writer_lacked_space(const Error *error)
{
    return error->errnum == ENOSPC || error->errnum == EDQUOT;
}

static void tell_observer(Run *run, Writer *writer)
{
    FOR_EACH (staged, &writer->staged)
        if (is_live(run, *staged) && prepare_change(run, writer, *staged) < 0)
            lose(run, *staged);
    const Error *error = writer->observer.flush(run, writer->observer.context) < 0 ? error_take(run) : NULL;
    FOR_EACH (staged, &writer->staged) {
        bool may_land = !error || ((*staged)->change.frees_space && writer_lacked_space(error));
        (*staged)->journaled = is_live(run, *staged) && may_land;
        if (!may_land && !(*staged)->dropped) {
            run->error = error;
            lose(run, *staged);
        }
    }
}

static bool is_large(const Writer *writer)
{
    return writer->staged.count > SYNC_EACH_MAX;
}

/* The answers of one round of flushing, by directory, or in a large commit by file system. */
typedef struct Flushed {
    uint64_t what;
    int errnum;
} Flushed;

typedef VEC(Flushed) FlushedList;

/* 0, or the number of the error. */
static int flush_once(Run *run, const Writer *writer, FlushedList *flushed, const Directory *directory)
{
    uint64_t what = is_large(writer) ? directory->status.st_dev : (uint64_t)directory->sync_fd;
    FOR_EACH (earlier, flushed)
        if (earlier->what == what)
            return earlier->errnum;
    int result = is_large(writer) ? syncfs(directory->sync_fd) : fsync(directory->sync_fd);
    /* Some file systems have no way to flush a directory, and say so with EINVAL. */
    int errnum = result < 0 && errno != EINVAL ? errno : 0;
    vec_push(run, flushed, (Flushed){what, errnum});
    return errnum;
}

static void flush_new_files(Run *run, Writer *writer)
{
    FlushedList flushed = {0};
    FOR_EACH (item, &writer->staged) {
        Staged *staged = *item;
        if (!staged->temporary || !is_live(run, staged))
            continue;
        int errnum = 0;
        if (is_large(writer))
            errnum = flush_once(run, writer, &flushed, staged->place.directory);
        else if (staged->fd >= 0 && fsync(staged->fd) < 0)
            errnum = errno;
        if (errnum == 0 && staged->fd >= 0 && close(fd_take(&staged->fd)) < 0)
            errnum = errno;
        if (errnum != 0) {
            error_errno(run, errnum, "cannot flush the new '%s'", staged->change.after.path);
            lose(run, staged);
        }
    }
}

/* fchmod refuses an O_PATH descriptor. */
static int set_mode(int fd, bool is_path_only, mode_t mode)
{
    char name[sizeof "/proc/self/fd/" + 3 * sizeof fd];
    snprintf(name, sizeof name, "/proc/self/fd/%d", fd);
    return is_path_only ? chmod(name, mode) : fchmod(fd, mode);
}

mode_t writer_interim_mode(mode_t before, mode_t after)
{
    return before & after & ~(mode_t)(S_ISUID | S_ISGID);
}

static int land_meta(Run *run, const Writer *writer, const Staged *staged)
{
    const FileState *before = &staged->change.before, *after = &staged->change.after;
    /* Opening a device has effects, and we may own a file that we cannot read. */
    bool is_path_only = (before->kind != FILE_REGULAR && before->kind != FILE_DIRECTORY) ||
                        (geteuid() != 0 && !(before->meta.mode & S_IRUSR));
    AUTO_CLOSE int fd = place_open(run, &staged->place, is_path_only ? O_PATH : O_RDONLY);
    TRY(fd);

    bool has_mode = before->kind != FILE_LINK;
    if (after->meta.uid != before->meta.uid || after->meta.gid != before->meta.gid) {
        /* Neither owner gets, even for a moment, what only the other's mode gives. */
        if (has_mode &&
            set_mode(fd, is_path_only, writer_interim_mode(before->meta.mode, after->meta.mode)) < 0)
            return error_errno(run, errno, "cannot set the owner and group of '%s'", after->path);
        if (fchownat(fd, "", after->meta.uid, after->meta.gid, AT_EMPTY_PATH) < 0) {
            int errnum = errno;
            if (has_mode)
                set_mode(fd, is_path_only, before->meta.mode);
            return error_errno(run, errnum, "cannot set the owner and group of '%s'", after->path);
        }
    }
    if (has_mode && set_mode(fd, is_path_only, after->meta.mode) < 0)
        return error_errno(run, errno, "cannot set the mode of '%s'", after->path);
    if (staged->capabilities.len && xattrs_set_capabilities(run, fd, staged->capabilities) < 0)
        return error_wrap(run, NO_POS, "cannot restore '%s'", after->path);
    /* A mount point is not on the file system that a large commit flushes. */
    bool flushed_later =
        is_large(writer) && staged->place.status.st_dev == staged->place.directory->status.st_dev;
    if (!is_path_only && !flushed_later && fsync(fd) < 0 && errno != EINVAL)
        return error_errno(run, errno, "changed '%s' but cannot flush it", after->path);
    return 0;
}

/* A rename puts no directory in the place of another kind, nor the reverse. So the two swap names, and the
 * old one is removed under the temporary name. Fails as a system call does. */
static int rename_over_other_kind(const Staged *staged)
{
    const Place *place = &staged->place;
    int fd = place->directory->fd, flags = place->state.kind == FILE_DIRECTORY ? AT_REMOVEDIR : 0;
    if (renameat2(fd, staged->temporary, fd, place->name, RENAME_EXCHANGE) < 0) {
        /* Not every file system can swap, and an overlay cannot move a lower directory. */
        if ((errno != EINVAL && errno != EXDEV && errno != ENOSYS) || unlinkat(fd, place->name, flags) < 0)
            return -1;
        return renameat(fd, staged->temporary, fd, place->name);
    }
    if (unlinkat(fd, staged->temporary, flags) == 0)
        return 0;
    int errnum = errno;
    renameat2(fd, staged->temporary, fd, place->name, RENAME_EXCHANGE);
    errno = errnum;
    return -1;
}

static int rename_into_place(const Staged *staged)
{
    const Place *place = &staged->place;
    if (place->state.kind != FILE_ABSENT &&
        (place->state.kind == FILE_DIRECTORY || staged->change.after.kind == FILE_DIRECTORY))
        return rename_over_other_kind(staged);
    int fd = place->directory->fd;
    if (staged->edit && place->state.kind == FILE_ABSENT) {
        int result = renameat2(fd, staged->temporary, fd, place->name, RENAME_NOREPLACE);
        if (result == 0 || (errno != EINVAL && errno != ENOSYS))
            return result;
    }
    return renameat(fd, staged->temporary, fd, place->name);
}

int writer_rename(Run *run, const Staged *staged)
{
    const FileState *state = &staged->place.state;
    if (rename_into_place(staged) == 0)
        return 0;
    if (errno == EBUSY)
        return error_errno(run, errno, "cannot replace '%s' in one step, since it is a mount point",
                           state->path);
    return error_errno(run, errno, "cannot %s '%s'", state->kind == FILE_ABSENT ? "create" : "replace",
                       state->path);
}

static int land_removal(Run *run, Staged *staged)
{
    const Place *place = &staged->place;
    int flags = place->state.kind == FILE_DIRECTORY ? AT_REMOVEDIR : 0;
    TRY(spare_if_written(run, staged));
    if (staged->dropped || unlinkat(place->directory->fd, place->name, flags) == 0 || errno == ENOENT)
        return 0;
    if (!staged->spared || errno != ENOTEMPTY)
        return error_errno(run, errno, "cannot remove '%s'", place->state.path);
    spare(staged);
    return 0;
}

static int land(Run *run, const Writer *writer, Staged *staged)
{
    if (!staged->change.replaces)
        return land_meta(run, writer, staged);
    if (staged->edit)
        return edit_land(run, writer, staged);
    return staged->temporary ? writer_rename(run, staged) : land_removal(run, staged);
}

/* Even those whose part has been lost since: they are in place, and lack what the other program wrote. */
static void settle_edits(Run *run, Writer *writer)
{
    int waited_ms = 0;
    FOR_EACH (staged, &writer->staged) {
        if (edit_is_unsettled(*staged) && edit_settle(run, writer, *staged, &waited_ms) < 0) {
            lose(run, *staged);
            (*staged)->landed = false;
        }
    }
}

static void note_landing(Run *run, const Writer *writer, const Staged *staged)
{
    FileChange change = staged->change;
    size_t cursor = 0;
    for (BatchPart *part; (part = shares_next_editor(staged, &cursor));) {
        part->result.touched = true;
        change.owner = part->owner;
        if (writer->observer.landed)
            writer->observer.landed(run, writer->observer.context, &change);
    }
}

static void land_in_order(Run *run, Writer *writer)
{
    int unsettled = 0;
    FOR_EACH (item, &writer->staged) {
        Staged *staged = *item;
        if (!is_live(run, staged))
            continue;
        assert(staged->journaled || !writer->observer.prepare);
        if (land(run, writer, staged) < 0)
            lose(run, staged);
        staged->landed = !staged->dropped;
        if (staged->landed)
            note_landing(run, writer, staged);
        if (edit_is_unsettled(staged) && (++unsettled == UNSETTLED_EDITS_MAX ||
                                          writer_runs_short(writer, writer->walker.highest_fd + unsettled))) {
            settle_edits(run, writer);
            unsettled = 0;
        }
    }
    settle_edits(run, writer);
}

/* A rename survives a power cut only once its directory is flushed. */
static void flush_names(Run *run, Writer *writer)
{
    FlushedList flushed = {0};
    FOR_EACH (item, &writer->staged) {
        Staged *staged = *item;
        if (!staged->landed || (!staged->change.replaces && !is_large(writer)))
            continue;
        int errnum = flush_once(run, writer, &flushed, staged->place.directory);
        if (errnum != 0) {
            error_errno(run, errnum, "changed '%s' but cannot flush its directory",
                        staged->change.after.path);
            lose(run, staged);
        }
    }
}

void writer_release(Writer *writer, Staged *staged)
{
    fd_close(&staged->fd);
    int flags = staged->change.after.kind == FILE_DIRECTORY ? AT_REMOVEDIR : 0;
    if (staged->temporary && !staged->landed &&
        unlinkat(staged->place.directory->fd, staged->temporary, flags) < 0)
        writer->littered |= errno != ENOENT;
}

void writer_reset(Writer *writer)
{
    /* Backwards, so that a new directory is empty by its turn. */
    while (writer->staged.count > 0)
        writer_release(writer, writer->staged.items[--writer->staged.count]);
    writer->staged_size = 0;
    path_walker_forget(&writer->walker);
}

void writer_land(Run *run, Writer *writer)
{
    const Error *pending = error_take(run);
    if (writer->staged.count > 0) {
        if (writer->observer.prepare) {
            catch_up(run, writer);
            tell_observer(run, writer);
        }
        flush_new_files(run, writer);
        land_in_order(run, writer);
        flush_names(run, writer);
    }
    writer_reset(writer);
    run->error = pending;
}

int writer_commit(Run *run, Writer *writer)
{
    SPAN_IF(writer->staged.count && writer->staged.items[0]->part != writer_part(writer),
            ((SpanTerms){.kind = SPAN_SHARED, .name = STR("writes of earlier steps")}));
    bool was_whole = writer_part(writer)->result.fate == PART_LANDED;
    writer_land(run, writer);
    return was_whole ? writer_check_part(run, writer) : 0;
}
