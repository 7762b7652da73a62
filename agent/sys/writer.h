/* The one way to change a file.
 *
 * A change is staged, and lands at the next commit: a new file, directory or link is complete, with its
 * owner and mode, before one rename gives it its name. A commit makes all of its changes durable together.
 * The writer commits by itself when a path that is asked for has a staged change, and when much is staged,
 * so whoever reads through it cannot tell. Call writer_commit before anything else looks: a command, say.
 *
 * Paths are absolute, and are resolved one component at a time on descriptors. A link that an unprivileged
 * user could have planted is followed only into a directory of that user's. Errors name the path. */
#pragma once

#include "sys/content.h"

#include <sys/types.h>

typedef struct Writer Writer;

typedef enum FileKind {
    FILE_ABSENT,
    FILE_REGULAR,
    FILE_DIRECTORY,
    FILE_LINK,
    FILE_FIFO,
    FILE_SOCKET,
    FILE_DEVICE,
} FileKind;

#define NEW_FILE_MODE 0644
#define NEW_DIRECTORY_MODE 0755

/* As a field of FileMeta: as the file has it. A new one gets the system's owner and group, and a mode above.
 */
#define META_KEEP ((uint32_t)-1)

typedef struct FileMeta {
    uid_t uid;
    gid_t gid;
    mode_t mode;
} FileMeta;

#define FILE_META_KEEP ((FileMeta){META_KEEP, META_KEEP, META_KEEP})

typedef struct FileState {
    FileKind kind;
    const char *path; /* With the links that were followed resolved. */
    FileMeta meta;
    uint64_t size;
    time_t accessed, modified, changed;
    long modified_ns; /* Within that second. */
    uint64_t inode;
    const char *target; /* Of a link. */
} FileState;

typedef enum PathFlags {
    PATH_FOLLOW = 1 << 0,      /* Follow a link in the last component too. */
    PATH_TRUST_LINKS = 1 << 1, /* Follow anyone's links: for reading the site's own modules. */
} PathFlags;

/* Reading. `writer` may be NULL, as in a dry run. A path whose parent is missing is absent. */

int writer_inspect(Run *run, Writer *writer, const char *path, unsigned flags, FileState *ret_state);
/* Also opens a regular file for reading. The caller closes *ret_fd, which is -1 for any other kind. */
int writer_open(Run *run, Writer *writer, const char *path, unsigned flags, FileState *ret_state,
                int *ret_fd);
/* The names in a directory, sorted. */
int writer_list(Run *run, Writer *writer, const char *path, unsigned flags, StrList *ret_names);
/* "absent", "file", "directory", "link", "fifo", "socket", "device". */
const char *file_kind_name(FileKind kind);
/* Whether it was neither written nor replaced between the two looks, as far as its size and time tell. */
bool file_is_unwritten(const FileState *earlier, const FileState *later);

/* Changing. None of these follows a link in the last component: to do that, pass a FileState's path. */

/* What new content was made from. The content lands only in the place of that. */
typedef struct Basis {
    bool exists;
    Str text;
    /* Makes the content again from what another program has left in the file. It is called during a commit,
     * and must not use the writer. If it is NULL, the change is lost instead. */
    int (*redo)(Run *run, void *context, Str text, Str *ret_text);
    void *context; /* Must last until the change has landed. */
} Basis;

#define BASIS_SIZE_MAX (64 * MIB)

typedef struct NewFile {
    Content content;
    FileMeta meta;
    /* Extended attributes and ACLs, from xattrs_read. If NULL, those of the file that it replaces. */
    const Str *xattrs;
    /* Or NULL. Sees the finished file under a temporary path, with all earlier changes committed. What it
     * changes through the writer lands before the file. */
    int (*validate)(Run *run, const char *temporary_path, void *context);
    void *context;
    const Basis *basis; /* Or NULL. With `redo`, the content must be in memory and have no validator. */
    bool force;         /* It replaces a directory too, as writer_force_link does. */
} NewFile;

/* These two replace anything but a directory. */
int writer_put_file(Run *run, Writer *writer, const char *path, const NewFile *file);
int writer_put_link(Run *run, Writer *writer, const char *path, const char *target, FileMeta meta);
/* The path must be absent. `xattrs` is as in NewFile. */
int writer_put_directory(Run *run, Writer *writer, const char *path, FileMeta meta, const Str *xattrs);
/* The link replaces a directory too, with all that is in it, and the directory replaces any other kind.
 * Nothing is removed until what replaces it is complete. */
int writer_force_link(Run *run, Writer *writer, const char *path, const char *target, FileMeta meta);
int writer_force_directory(Run *run, Writer *writer, const char *path, FileMeta meta, const Str *xattrs);
/* A new owner or group clears the set-id bits, unless the mode is given too. A link has no mode. */
int writer_set_meta(Run *run, Writer *writer, const char *path, FileMeta meta);
/* The same, and then gives it these capabilities (xattrs.h), if any: a new owner clears them. */
int writer_restore_meta(Run *run, Writer *writer, const char *path, FileMeta meta, Str capabilities);
/* The mode that a file has while it changes hands, and that a kill can leave it with. */
mode_t writer_interim_mode(mode_t before, mode_t after);
/* Removes anything but a directory that is not empty. An absent path is no error. */
int writer_remove(Run *run, Writer *writer, const char *path);
/* The same for a file that was chosen for how it looked. If by the commit it has been written or replaced, or
 * is a directory that is not empty, it stays, and the commit sets *spared. */
int writer_remove_as_seen(Run *run, Writer *writer, const char *path, const FileState *seen, bool *spared);
/* Removes all that is below it too. It follows no link, and refuses to enter another file system. */
int writer_remove_tree(Run *run, Writer *writer, const char *path);

/* Commits. To learn which of many changes landed, see batch.h. */

/* A change that is about to land. */
typedef struct FileChange {
    void *owner; /* Of its part of a batch; or NULL. */
    FileState before, after;
    /* The old content and attributes will be gone. If not, only the owner or mode changes. */
    bool replaces;
    /* A removal for its own sake, and not to make way. It must be possible on a full disk. */
    bool frees_space;
    bool supersedes;    /* The change of this path that was prepared last did not land, and never will. */
    bool keeps_foreign; /* The new content has what another program wrote after the edit was first made. */
    bool joins; /* It was made in the same new file as the one that was prepared last; see shared_edit.h. */
    Digest digest;      /* Of the new content, where a regular file is put in place. */
    bool may_be_secret; /* That content holds one of the run's secrets, or was not searched for them. */
    int fd;             /* During `prepare`, the old regular file or directory, open for reading; else -1. */
} FileChange;

/* Whether the cause is a full disk or quota. */
bool writer_lacked_space(const Error *error);

/* In each commit: `prepare` for each change, one `flush`, then `landed` for each that did. A change does not
 * land if its `prepare`, or the `flush`, fails. An edit that is made again gets another `prepare` and
 * `flush`. One that frees space lands even if the `flush` finds the disk full. */
typedef struct WriterObserver {
    int (*prepare)(Run *run, void *context, const FileChange *change);
    int (*flush)(Run *run, void *context);
    void (*landed)(Run *run, void *context, const FileChange *change);
    void *context;
} WriterObserver;

/* `state_directory`, or NULL, is where it notes the places of its temporary files for litter_remove. It must
 * exist, and the caller must hold the run lock. When the run is done, what is still staged is dropped. */
Writer *writer_new(Run *run, const char *state_directory);
/* Does that now, and removes those notes: call it before giving up the run lock. */
void writer_close(Writer *writer);
/* From now on no removal counts as freeing space, so each is journaled as any other change is. */
void writer_journal_removals_in_full(Writer *writer);
/* From now on any change but a removal fails, with `why` in its error. So does a replacement, before it has
 * removed anything. The text must outlast the writer. */
void writer_allow_only_removals(Writer *writer, const char *why);
void writer_set_observer(Writer *writer, WriterObserver observer);
/* Lands all that is staged, and forgets the directories that it had open. With nothing staged it is cheap. It
 * fails if that loses a change of the caller's; so does any other call that had to commit, and any later
 * change. In a batch, the caller's changes are those of the selected part. */
int writer_commit(Run *run, Writer *writer);
