/* Landing an edit: new content that was made from the old, which another program may change meanwhile.
 *
 * No lock binds other programs. So the file is compared with the edit's basis just before the rename, and if
 * they differ, the edit is made again from what is there, and journaled again. A write can still come between
 * that look and the rename. It goes to the old file, which is therefore held open and looked at once more. If
 * it was written, the edit is made again from it, and replaces what has just landed. Where a program still
 * has the old file open, that look is put off until the commit's other renames are done, to wait only once.
 *
 * What must stay true:
 *   - The temporary file is the edit of all that was seen of the file, or the change is lost.
 *   - `basis` is what the place must have for the temporary file to land. */
#include "base/io.h"
#include "base/log.h"
#include "sys/writer_private.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#define TRIES_MAX 8
/* How long a program that has the old file open gets to finish its write. */
#define WRITER_WAIT_MS 200

struct Edit {
    Basis basis;
    Str result;    /* The text of the temporary file. */
    FileMeta meta; /* As was asked, until another program has changed the file. */
    /* The edit has landed, and missed a write. The basis is then its own result, and stands for `unedited`:
     * the text that the file would have without the edit. */
    bool overtaken;
    Str unedited;
    bool missed_a_write;
    int old_fd; /* The file that it replaced, while the last look at that is put off; else -1. */
};

Edit *edit_new(Run *run, const NewFile *file)
{
    assert(!file->basis->redo || (!file->content.in_file && !file->validate));
    Edit *edit = NEW(run, Edit);
    *edit = (Edit){.basis = *file->basis,
                   .result = file->content.text,
                   .meta = file->meta,
                   .unedited = file->basis->text,
                   .old_fd = -1};
    return edit;
}

static int refuse(Run *run, const Staged *staged, const char *deed)
{
    return error_set(run, NO_POS, "another program %s '%s' meanwhile, so it is left as it is", deed,
                     staged->place.state.path);
}

/* 1 if the place has the basis, and the owner, mode and attributes that the temporary file took over. Then
 * *ret_fd is open on the file, if there is one. The caller closes it in any case. */
static int is_current(Run *run, const Staged *staged, int *ret_fd)
{
    const Basis *basis = &staged->edit->basis;
    const Place *place = &staged->place;
    if (place->state.kind != (basis->exists ? FILE_REGULAR : FILE_ABSENT))
        return 0;
    if (basis->exists) {
        *ret_fd = place_open(run, place, O_RDONLY);
        if (*ret_fd < 0) {
            if (run->error->errnum != ESTALE && run->error->errnum != ENOENT && run->error->errnum != ELOOP)
                return -1;
            error_take(run);
            return 0;
        }
        /* Times are too coarse to tell, and were taken after the basis was read. */
        int same = content_equal(run, content_of_file(*ret_fd), content_of_text(basis->text));
        if (same <= 0)
            return same < 0 ? error_wrap(run, NO_POS, "cannot read '%s'", place->state.path) : 0;
    }
    Place now;
    TRY(place_look_again(run, place, &now));
    return file_is_unwritten(&place->state, &now.state) && now.state.changed == place->state.changed &&
           now.status.st_ctim.tv_nsec == place->status.st_ctim.tv_nsec;
}

/* Takes what the open file has for the basis, and for the text to edit. */
static int take_in(Run *run, Staged *staged, int fd)
{
    Edit *edit = staged->edit;
    Str text;
    if (io_read_all(run, fd, BASIS_SIZE_MAX, &text) < 0)
        return error_wrap(run, NO_POS, "cannot read '%s'", staged->place.state.path);
    if (edit->overtaken ? !str_starts_with(text, edit->basis.text)
                        : !edit->basis.redo && !(edit->basis.exists && str_equal(text, edit->basis.text)))
        return refuse(run, staged, edit->basis.exists ? "changed" : "created");
    staged->change.keeps_foreign |= !str_equal(text, edit->basis.text);
    edit->unedited =
        edit->overtaken ? str_concat(run, edit->unedited, str_skip(text, edit->basis.text.len)) : text;
    edit->basis.exists = true;
    edit->basis.text = text;
    return 0;
}

static int refill(Run *run, Staged *staged)
{
    Edit *edit = staged->edit;
    Basis unedited = {.exists = edit->basis.exists, .text = edit->unedited};
    if (shares_are_several(staged))
        TRY(shares_compose(run, staged, &unedited, edit->overtaken, &edit->result));
    else if (edit->basis.redo)
        TRY(edit->basis.redo(run, edit->basis.context, edit->unedited, &edit->result));
    fd_close(&staged->fd);
    if (unlinkat(staged->place.directory->fd, staged->temporary, 0) < 0 && errno != ENOENT)
        return error_errno(run, errno, "cannot remove the temporary file");
    NewFile file = {.content = content_of_text(edit->result), .meta = edit->meta};
    TRY(writer_fill_file(run, staged, &file));
    if (fsync(staged->fd) < 0 || close(fd_take(&staged->fd)) < 0)
        return error_errno(run, errno, "cannot flush");
    return 0;
}

static int make_again(Run *run, Staged *staged)
{
    Place now;
    TRY(place_look_again(run, &staged->place, &now));
    if (now.state.kind != FILE_REGULAR)
        return refuse(run, staged, now.state.kind == FILE_ABSENT ? "removed" : "replaced");
    staged->place = now;
    staged->change.before = now.state;
    AUTO_CLOSE int fd = place_open(run, &now, O_RDONLY);
    TRY(fd);
    TRY(take_in(run, staged, fd));
    staged->edit->meta = FILE_META_KEEP;
    if (refill(run, staged) < 0)
        return error_wrap(run, NO_POS, "cannot edit '%s' again after another program changed it",
                          now.state.path);
    return 0;
}

int edit_catch_up(Run *run, Staged *staged)
{
    AUTO_CLOSE int fd = -1;
    int current = is_current(run, staged, &fd);
    if (current <= 0)
        return current < 0 ? -1 : make_again(run, staged);
    if (shares_are_stale(staged) && refill(run, staged) < 0)
        return error_wrap(run, NO_POS, "cannot %s '%s'", staged->edit->basis.exists ? "replace" : "create",
                          staged->place.state.path);
    return 0;
}

/* The kernel grants a read lease only if nobody has the file open for writing. Where it has no leases, or
 * none for us, there is no telling. This is only for a file that has lost its name: a lease makes another
 * program's open wait, or fail. */
static bool is_open_for_writing(int fd)
{
    /* The breaking of a lease is signalled, and SIGIO would end the agent. SIGURG is ignored. */
    if (fcntl(fd, F_SETSIG, SIGURG) < 0)
        return false;
    if (fcntl(fd, F_SETLEASE, F_RDLCK) < 0)
        return errno == EAGAIN;
    fcntl(fd, F_SETLEASE, F_UNLCK);
    return false;
}

/* A program that opened the old file just before the rename has yet to write. */
static void await_writers(Run *run, const Place *place, int fd, int *waited_ms)
{
    for (; fd >= 0 && is_open_for_writing(fd); ++*waited_ms) {
        if (*waited_ms == WRITER_WAIT_MS) {
            log_warning(run,
                        "another program may have the old '%s' open; what it writes will be lost until it "
                        "opens the file again",
                        place->state.path);
            return;
        }
        usleep(1000);
    }
}

static bool was_written(const Place *place, int fd)
{
    struct stat now;
    return fd >= 0 && fstat(fd, &now) == 0 &&
           (now.st_size != place->status.st_size || now.st_mtime != place->status.st_mtime ||
            now.st_mtim.tv_nsec != place->status.st_mtim.tv_nsec);
}

/* The last look at the old file. 1 if the edit has landed for good, and 0 if it must be made again. */
static int look_back(Run *run, Staged *staged, int fd, int *waited_ms)
{
    Edit *edit = staged->edit;
    await_writers(run, &staged->place, fd, waited_ms);
    if (!was_written(&staged->place, fd))
        return 1;

    edit->missed_a_write = true;
    size_t cursor = 0;
    for (BatchPart *part; (part = shares_next_editor(staged, &cursor));)
        part->result.touched = true;
    TRY(take_in(run, staged, fd));
    edit->overtaken = true;
    edit->basis.text = edit->result;
    return 0;
}

/* 1 if it has landed, and 0 if it must be made again. */
static int try_to_land(Run *run, Staged *staged)
{
    Edit *edit = staged->edit;
    AUTO_CLOSE int fd = -1;
    int current = shares_are_stale(staged) ? 0 : is_current(run, staged, &fd);
    staged->change.supersedes = current == 0 && !edit->overtaken;
    if (current <= 0)
        return current;
    TRY(writer_rename(run, staged));
    if (edit->overtaken || fd < 0 || !is_open_for_writing(fd))
        return look_back(run, staged, fd, &(int){0});
    edit->old_fd = fd_take(&fd);
    return 1;
}

/* `landed` is the answer of the first try. */
static int keep_trying(Run *run, const Writer *writer, Staged *staged, int landed)
{
    for (int try = 1; landed == 0; try++) {
        if (try == TRIES_MAX)
            return refuse(run, staged, "kept changing");
        TRY(shares_are_stale(staged) ? edit_catch_up(run, staged) : make_again(run, staged));
        TRY(writer_journal_again(run, writer, staged));
        landed = try_to_land(run, staged);
    }
    return landed;
}

static int land_in_time(Run *run, const Writer *writer, Staged *staged, int landed)
{
    if (keep_trying(run, writer, staged, landed) >= 0)
        return 0;
    if (!staged->edit->missed_a_write)
        return -1;
    return error_wrap(run, NO_POS, "what another program wrote to '%s' just as it was replaced may be lost",
                      staged->place.state.path);
}

int edit_land(Run *run, const Writer *writer, Staged *staged)
{
    return land_in_time(run, writer, staged, try_to_land(run, staged));
}

bool edit_is_unsettled(const Staged *staged)
{
    return staged->edit && staged->edit->old_fd >= 0;
}

int edit_settle(Run *run, const Writer *writer, Staged *staged, int *waited_ms)
{
    AUTO_CLOSE int fd = fd_take(&staged->edit->old_fd);
    return land_in_time(run, writer, staged, look_back(run, staged, fd, waited_ms));
}
