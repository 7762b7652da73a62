/* What the files of the atomic writer share. */
#pragma once

#include "sys/batch.h"
#include "sys/litter.h"
#include "sys/path_walker.h"

/* Up to this many changes are flushed one by one. For more, flushing their file system is much faster. */
#define SYNC_EACH_MAX 24

struct BatchPart {
    void *owner;
    PartResult result; /* So far, until it is final. */
    bool is_final;
    VEC(BatchPart *) followers;
};

typedef struct Edit Edit;
typedef struct Shares Shares;

struct Staged {
    BatchPart *part;
    Place place;
    FileChange change;
    const char *temporary; /* The name in the same directory under which the new file waits; or NULL. */
    int fd;                /* Open on that, if it is yet to be flushed by itself; else -1. */
    Str capabilities;      /* To be set after the owner and mode. */
    Edit *edit;            /* Of a new file that has a basis; else NULL. */
    Shares *shares;        /* If that was offered to others; else NULL. */
    bool *spared;          /* As in writer_remove_as_seen; else NULL. */
    bool journaled, dropped, landed;
};

struct Writer {
    PathWalker walker;
    Litter litter;
    bool littered; /* A temporary file could not be removed. */
    VEC(Staged *) staged;
    uint64_t staged_size;
    uint64_t descriptors_max; /* The process's limit; 0 until it is asked for. */
    BatchPart *selected;      /* NULL outside a batch, where all changes are one part: */
    BatchPart unbatched;
    WriterObserver observer;
    const char *why_only_removals; /* Or NULL. */
    bool journals_removals_in_full;
};

/* Whether a descriptor with this number leaves so few that the writer should give up those that it holds. */
bool writer_runs_short(Writer *writer, int fd);
/* Resolves the path, committing first if a staged change is in the way or too much is staged. */
int writer_find(Run *run, Writer *writer, const char *path, unsigned flags, Place *ret_place);
/* Finds the place of a change that leaves a file of this kind there. It is not staged yet. */
int writer_begin_change(Run *run, Writer *writer, const char *path, FileKind kind, Staged **ret_staged);
int writer_stage(Run *run, Writer *writer, Staged *staged);
/* Stages the removal of all that is in a directory, to make way for what replaces it. */
int writer_empty_directory(Run *run, Writer *writer, const char *path);
/* Makes the temporary file, and leaves it open. */
int writer_fill_file(Run *run, Staged *staged, const NewFile *file);
/* The part that a change would belong to now. */
BatchPart *writer_part(Writer *writer);
/* Fails if that part is lost or held back. */
int writer_check_part(Run *run, Writer *writer);
/* Holds back all that follow the part too. Only its first loss counts. */
void batch_lose_part(Run *run, BatchPart *lost, const Error *error);
/* Lands all that is staged. A failure goes to the change's part, and the run's error stays as it is. */
void writer_land(Run *run, Writer *writer);
/* Has the observer, if there is one, prepare this change alone and flush. */
int writer_journal_again(Run *run, const Writer *writer, Staged *staged);
/* Gives the temporary file its name. */
int writer_rename(Run *run, const Staged *staged);
/* Closes the change's descriptor, and removes its temporary file unless that has landed. */
void writer_release(Writer *writer, Staged *staged);
/* Releases all that is staged, and closes the directories. */
void writer_reset(Writer *writer);

/* writer_edit.c */

Edit *edit_new(Run *run, const NewFile *file);
/* Makes the temporary file again if the file is no longer its basis. */
int edit_catch_up(Run *run, Staged *staged);
/* Catches up and renames, until no other program has come between the two. */
int edit_land(Run *run, const Writer *writer, Staged *staged);
/* Whether it has landed while another program had the old file open. It then needs edit_settle. */
bool edit_is_unsettled(const Staged *staged);
/* Waits for that program, and lands again with what it wrote. Edits that share *waited_ms share the wait. */
int edit_settle(Run *run, const Writer *writer, Staged *staged, int *waited_ms);

/* writer_shares.c */

bool shares_are_several(const Staged *staged);
/* Whether the temporary file must be made again, for an edit that has joined or was dropped. */
bool shares_are_stale(const Staged *staged);
/* Steps through the parts that make any change: for most, its one part. *cursor starts at 0. */
BatchPart *shares_next_editor(const Staged *staged, size_t *cursor);

/* The rest is for a change that has several. */

/* Drops those that a loss rules out. False if no edit is left. */
bool shares_are_live(Run *run, Staged *staged);
/* The text that they make of `unedited`. Until the file has landed, an edit that fails is lost alone. */
int shares_compose(Run *run, Staged *staged, const Basis *unedited, bool has_landed, Str *ret_text);
/* Loses every edit, and every step that was right only by one. */
void shares_lose(Run *run, Staged *staged, const Error *error);
