/* How the atomic writer works.
 *
 * This file stages a change: it does all that can be done without anyone seeing it. A new file, directory or
 * link is made under a temporary name beside its place, with its content, owner, attributes and mode.
 * writer_remove.c stages removals. writer_commit.c lands what is staged, in four rounds: the observer
 * journals each change and flushes; the new files are flushed; they are renamed, in the order of their
 * staging; the directories are flushed. writer_read.c reads, and commits first if it must, so that a reader
 * cannot tell a staged change from a landed one. writer_edit.c keeps an edit from overwriting what another
 * program has written since the file was read, and writer_shares.c lets the edits of one file share a change.
 *
 * What must stay true:
 *   - At every moment, and after any crash, a path has all of its old content or all of its new.
 *   - No change lands before the observer has flushed its record of it, but for a removal on a full disk.
 *   - A name has at most one staged change, so the `before` of each is what its landing replaces.
 *   - No change lands once its part of the batch is lost or held back, but to put back a write that it
 *     missed.
 *   - Content that has a basis lands only in the place of that basis.
 *   - Nothing is removed to make way until what replaces it is complete and validated.
 *   - A change acts on the descriptor of the directory that its path first led to.
 *   - A directory is noted as littered before it gets a temporary name, so that a kill leaves nothing
 *     unknown. */
#include "base/io.h"
#include "base/path.h"
#include "base/secrets.h"
#include "sys/accounts.h"
#include "sys/mode.h"
#include "sys/writer_private.h"
#include "sys/xattrs.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

void writer_close(Writer *writer)
{
    writer_reset(writer);
    litter_done(&writer->litter, !writer->littered);
}

static void writer_done(void *writer)
{
    writer_close(writer);
}

Writer *writer_new(Run *run, const char *state_directory)
{
    Writer *writer = NEW(run, Writer);
    litter_init(run, &writer->litter, state_directory);
    run_defer(run, writer_done, writer);
    return writer;
}

void writer_set_observer(Writer *writer, WriterObserver observer)
{
    writer->observer = observer;
}

void writer_allow_only_removals(Writer *writer, const char *why)
{
    writer->why_only_removals = why;
}

void writer_journal_removals_in_full(Writer *writer)
{
    writer->journals_removals_in_full = true;
}

static int check_allowed(Run *run, const Writer *writer, const char *path)
{
    if (!writer->why_only_removals)
        return 0;
    return error_set(run, NO_POS, "cannot change '%s': %s", path, writer->why_only_removals);
}

int writer_begin_change(Run *run, Writer *writer, const char *path, FileKind kind, Staged **ret_staged)
{
    TRY(writer_check_part(run, writer));
    Staged *staged = NEW(run, Staged);
    TRY(writer_find(run, writer, path, 0, &staged->place));
    const FileState *before = &staged->place.state;
    staged->part = writer_part(writer);
    staged->fd = -1;
    staged->change = (FileChange){.owner = staged->part->owner,
                                  .before = *before,
                                  .after = {.kind = kind, .path = before->path},
                                  .replaces = true,
                                  .fd = -1};
    *ret_staged = staged;
    return 0;
}

/* Before anything is written there: syncfs reports only the errors that came after its descriptor did. */
static int open_for_sync(Run *run, Directory *directory)
{
    if (directory->sync_fd < 0)
        directory->sync_fd = openat(directory->fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return directory->sync_fd < 0 ? error_errno(run, errno, "cannot open '%s'", directory->path) : 0;
}

/* A later step's owner or group is looked up in these, and not through the writer. */
static bool defines_accounts(const char *path)
{
    return strcmp(path, "/etc/passwd") == 0 || strcmp(path, "/etc/group") == 0 ||
           strcmp(path, "/etc/nsswitch.conf") == 0;
}

int writer_stage(Run *run, Writer *writer, Staged *staged)
{
    assert(!map_has(staged->place.directory->staged, str_from(staged->place.name)));
    TRY(open_for_sync(run, staged->place.directory));
    vec_push(run, &writer->staged, staged);
    path_walker_note_staged(run, &writer->walker, &staged->place, staged);
    int highest_fd = MAX_OF(staged->fd, staged->place.directory->sync_fd);
    writer->walker.highest_fd = MAX_OF(writer->walker.highest_fd, highest_fd);
    writer->staged_size += staged->change.replaces ? staged->change.after.size : 0;
    if (!defines_accounts(staged->change.after.path))
        return 0;
    int result = writer_commit(run, writer);
    accounts_forget();
    return result;
}

/* Begins the change for a new file, directory or link, which gets a temporary name. */
static int begin_put(Run *run, Writer *writer, const char *path, FileKind kind, bool force,
                     Staged **ret_staged)
{
    Staged *staged;
    TRY(check_allowed(run, writer, path));
    TRY(writer_begin_change(run, writer, path, kind, &staged));
    const Place *place = &staged->place;
    if (!place->directory)
        return error_set(run, NO_POS, "cannot create '%s': %s", path, place->obstacle);
    if (place->state.kind == FILE_DIRECTORY && (!force || kind == FILE_DIRECTORY))
        return error_errno(run, EISDIR, "cannot replace '%s'", path);
    if (kind == FILE_DIRECTORY && place->state.kind != FILE_ABSENT && !force)
        return error_errno(run, EEXIST, "cannot create the directory '%s'", path);
    TRY(open_for_sync(run, place->directory));
    TRY(litter_new_name(run, &writer->litter, place->directory->path, &staged->temporary));
    *ret_staged = staged;
    return 0;
}

static int abandon_put(Run *run, Writer *writer, Staged *staged)
{
    writer_release(writer, staged);
    return error_wrap(run, NO_POS, "cannot %s '%s'",
                      staged->change.before.kind == FILE_ABSENT ? "create" : "replace",
                      staged->change.after.path);
}

/* Fills the fields of `wanted` that say META_KEEP. Set-id bits were granted for the old owner and group. */
static FileMeta complete_meta(FileMeta wanted, FileMeta old, FileKind kind)
{
    FileMeta meta = {wanted.uid == META_KEEP ? old.uid : wanted.uid,
                     wanted.gid == META_KEEP ? old.gid : wanted.gid,
                     wanted.mode == META_KEEP ? old.mode : wanted.mode};
    if (wanted.mode == META_KEEP && kind != FILE_DIRECTORY && (meta.uid != old.uid || meta.gid != old.gid))
        meta.mode &= ~(mode_t)(S_ISUID | S_ISGID);
    if (kind == FILE_LINK)
        meta.mode = old.mode;
    return meta;
}

/* Gives the new file its owner, then its attributes, then its mode: a new owner clears capabilities and
 * set-id bits. What is not wanted otherwise comes from a file of the same kind that it replaces. */
static int finish_temporary(Run *run, Staged *staged, FileMeta wanted, const Str *xattrs)
{
    FileState *after = &staged->change.after;
    struct stat status;
    if (fstat(staged->fd, &status) < 0)
        return error_errno(run, errno, "cannot examine the new %s", file_kind_name(after->kind));
    FileMeta old = {status.st_uid, status.st_gid, NEW_FILE_MODE};
    if (after->kind == FILE_DIRECTORY)
        old.mode = (NEW_DIRECTORY_MODE & xattrs_default_acl_mode(staged->fd)) | (status.st_mode & S_ISGID);
    if (after->kind == FILE_LINK)
        old.mode = status.st_mode & MODE_BITS;
    if (after->kind == staged->change.before.kind)
        old = staged->change.before.meta;
    after->meta = complete_meta(wanted, old, after->kind);
    after->size = (uint64_t)status.st_size;

    if ((after->meta.uid != status.st_uid || after->meta.gid != status.st_gid) &&
        fchownat(staged->fd, "", after->meta.uid, after->meta.gid, AT_EMPTY_PATH) < 0)
        return error_errno(run, errno, "cannot set the owner and group");
    if (xattrs)
        TRY(xattrs_write(run, staged->fd, *xattrs, after->meta.mode));
    if (after->kind != FILE_LINK && fchmod(staged->fd, after->meta.mode) < 0)
        return error_errno(run, errno, "cannot set the mode");
    return 0;
}

static int close_temporary(Run *run, Staged *staged)
{
    /* A network file system may report a failed write no sooner. */
    return close(fd_take(&staged->fd)) < 0 ? error_errno(run, errno, "cannot write") : 0;
}

int writer_fill_file(Run *run, Staged *staged, const NewFile *file)
{
    const Str *xattrs = file->xattrs;
    Str old_xattrs;
    if (!xattrs && staged->place.state.kind == FILE_REGULAR) {
        AUTO_CLOSE int old_fd = place_open(run, &staged->place, O_RDONLY);
        TRY(old_fd);
        TRY(xattrs_read(run, old_fd, &old_xattrs));
        xattrs = &old_xattrs;
    }
    staged->fd =
        openat(staged->place.directory->fd, staged->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (staged->fd < 0) {
        staged->temporary = NULL;
        return error_errno(run, errno, "cannot make a file in '%s'", staged->place.directory->path);
    }
    TRY(content_copy(run, file->content, staged->fd, &staged->change.digest));
    staged->change.may_be_secret =
        file->content.in_file ? secrets_longest(run) > 0 : secrets_found_in(run, file->content.text);
    return finish_temporary(run, staged, file->meta, xattrs);
}

/* Validates the new file, empties a directory that is in its way, and then finds its place again. */
static int make_ready(Run *run, Writer *writer, Staged *staged, const NewFile *file)
{
    const Directory *directory = staged->place.directory;
    const FileState *before = &staged->change.before;
    if (staged->fd >= 0) {
        /* A full disk may show no sooner. It is closed since the validator may be to run it. */
        if (fsync(staged->fd) < 0)
            return error_errno(run, errno, "cannot flush");
        TRY(close_temporary(run, staged));
    }
    if (file && file->validate)
        TRY(file->validate(run, path_join(run, directory->path, staged->temporary), file->context));
    if (before->kind == FILE_DIRECTORY)
        TRY(writer_empty_directory(run, writer, before->path));

    Place place;
    TRY(writer_find(run, writer, before->path, 0, &place));
    if (!place.directory || place.directory->status.st_dev != directory->status.st_dev ||
        place.directory->status.st_ino != directory->status.st_ino ||
        (place.state.kind == FILE_DIRECTORY && before->kind != FILE_DIRECTORY))
        return error_set(run, NO_POS, "something else replaced it or its directory meanwhile");
    staged->place = place;
    staged->change.before = place.state;
    return 0;
}

/* Getting ready may commit, which closes the writer's directories. So the temporary file holds its own open
 * until it is staged. `file` is NULL for a link. */
static int stage_when_ready(Run *run, Writer *writer, Staged *staged, const NewFile *file)
{
    AUTO_CLOSE int fd = fcntl(staged->place.directory->fd, F_DUPFD_CLOEXEC, 0);
    if (fd < 0) {
        error_errno(run, errno, "cannot open '%s'", staged->place.directory->path);
        return abandon_put(run, writer, staged);
    }
    Directory *held = NEW(run, Directory);
    *held = (Directory){.fd = fd,
                        .sync_fd = -1,
                        .path = staged->place.directory->path,
                        .status = staged->place.directory->status};
    staged->place.directory = held;
    if (make_ready(run, writer, staged, file) < 0 || open_for_sync(run, staged->place.directory) < 0)
        return abandon_put(run, writer, staged);
    return writer_stage(run, writer, staged);
}

int writer_put_file(Run *run, Writer *writer, const char *path, const NewFile *file)
{
    if (file->validate)
        TRY(writer_commit(run, writer));
    Staged *staged;
    TRY(begin_put(run, writer, path, FILE_REGULAR, file->force, &staged));
    staged->edit = file->basis ? edit_new(run, file) : NULL;
    if (writer_fill_file(run, staged, file) < 0)
        return abandon_put(run, writer, staged);
    if (file->validate || staged->place.state.kind == FILE_DIRECTORY)
        return stage_when_ready(run, writer, staged, file);
    if (writer->staged.count >= SYNC_EACH_MAX && close_temporary(run, staged) < 0)
        return abandon_put(run, writer, staged);
    return writer_stage(run, writer, staged);
}

static int fill_link(Run *run, Staged *staged, const char *target, FileMeta meta)
{
    int directory_fd = staged->place.directory->fd;
    if (symlinkat(target, directory_fd, staged->temporary) < 0) {
        staged->temporary = NULL;
        return error_errno(run, errno, "cannot make a link in '%s'", staged->place.directory->path);
    }
    struct stat status;
    staged->fd = openat(directory_fd, staged->temporary, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (staged->fd < 0 || fstat(staged->fd, &status) < 0)
        return error_errno(run, errno, "cannot examine the new link");
    /* Whoever owns the directory could have put a file of root's there, to be given to them. */
    if (!S_ISLNK(status.st_mode))
        return error_set(run, NO_POS, "something else replaced the new link");
    staged->change.after.target = target;
    TRY(finish_temporary(run, staged, meta, NULL));
    fd_close(&staged->fd);
    return 0;
}

static int put_link(Run *run, Writer *writer, const char *path, const char *target, FileMeta meta, bool force)
{
    Staged *staged;
    TRY(begin_put(run, writer, path, FILE_LINK, force, &staged));
    if (fill_link(run, staged, target, meta) < 0)
        return abandon_put(run, writer, staged);
    if (staged->place.state.kind == FILE_DIRECTORY)
        return stage_when_ready(run, writer, staged, NULL);
    return writer_stage(run, writer, staged);
}

int writer_put_link(Run *run, Writer *writer, const char *path, const char *target, FileMeta meta)
{
    return put_link(run, writer, path, target, meta, false);
}

int writer_force_link(Run *run, Writer *writer, const char *path, const char *target, FileMeta meta)
{
    return put_link(run, writer, path, target, meta, true);
}

static int fill_directory(Run *run, Writer *writer, Staged *staged, FileMeta meta, const Str *xattrs)
{
    Directory *parent = staged->place.directory, *directory;
    if (mkdirat(parent->fd, staged->temporary, 0700) < 0) {
        staged->temporary = NULL;
        return error_errno(run, errno, "cannot make a directory in '%s'", parent->path);
    }
    staged->fd = openat(parent->fd, staged->temporary, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (staged->fd < 0)
        return error_errno(run, errno, "cannot open the new directory");
    /* As for a link: it may have been swapped for one that has something in it to give away. */
    StrList names = {0};
    if (directory_is_shared(parent))
        TRY(io_list_directory(run, staged->fd, ".", &names));
    if (names.count > 0)
        return error_set(run, NO_POS, "something else replaced the new directory");
    TRY(finish_temporary(run, staged, meta, xattrs));

    /* Later changes are staged inside it while it waits for its name. */
    int fd = fcntl(staged->fd, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return error_errno(run, errno, "cannot open the new directory");
    TRY(path_walker_adopt(run, &writer->walker, parent, staged->place.name, fd, &directory));
    directory->creation = staged;
    if (writer->staged.count >= SYNC_EACH_MAX)
        fd_close(&staged->fd);
    return 0;
}

static int put_directory(Run *run, Writer *writer, const char *path, FileMeta meta, const Str *xattrs,
                         bool force)
{
    Staged *staged;
    TRY(begin_put(run, writer, path, FILE_DIRECTORY, force, &staged));
    if (fill_directory(run, writer, staged, meta, xattrs) < 0)
        return abandon_put(run, writer, staged);
    return writer_stage(run, writer, staged);
}

int writer_put_directory(Run *run, Writer *writer, const char *path, FileMeta meta, const Str *xattrs)
{
    return put_directory(run, writer, path, meta, xattrs, false);
}

int writer_force_directory(Run *run, Writer *writer, const char *path, FileMeta meta, const Str *xattrs)
{
    return put_directory(run, writer, path, meta, xattrs, true);
}

/* Without this setting, any user can give a file of root's a second name in a directory of theirs. */
static bool hard_links_are_protected(Run *run)
{
    Str setting;
    if (io_read_file(run, "/proc/sys/fs/protected_hardlinks", KIB, &setting) == 0)
        return !str_is(str_trim(setting), "0");
    error_take(run);
    return false;
}

int writer_restore_meta(Run *run, Writer *writer, const char *path, FileMeta meta, Str capabilities)
{
    Staged *staged;
    TRY(check_allowed(run, writer, path));
    TRY(writer_begin_change(run, writer, path, FILE_ABSENT, &staged));
    const Place *place = &staged->place;
    if (place->state.kind == FILE_ABSENT)
        return error_errno(run, ENOENT, "cannot set the owner or mode of '%s'", path);
    if (place->state.kind != FILE_DIRECTORY && place->status.st_nlink > 1 &&
        directory_is_shared(place->directory) && place->status.st_uid != place->directory->status.st_uid &&
        !hard_links_are_protected(run))
        return error_set(
            run, NO_POS,
            "will not set the owner or mode of '%s': it is a hard link that another user could have "
            "made, since fs.protected_hardlinks is off",
            path);
    staged->change.replaces = false;
    staged->change.after = place->state;
    staged->change.after.meta = complete_meta(meta, place->state.meta, place->state.kind);
    staged->capabilities = capabilities;
    return writer_stage(run, writer, staged);
}

int writer_set_meta(Run *run, Writer *writer, const char *path, FileMeta meta)
{
    return writer_restore_meta(run, writer, path, meta, STR(""));
}
