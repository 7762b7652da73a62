/* The journal of a run: what each file was before each change, written before the change is made. It is a
 * private file, journal/RUN under paths.state. A record that a kill cut short is ignored. */
#pragma once

#include "base/map.h"
#include "config/config.h"
#include "state/db.h"
#include "sys/writer.h"

/* Beside journal.max_size and journal.max_age_days. Journals of nothing but removals are counted apart. */
#define JOURNAL_COUNT_MAX 200

/* What was, or will be, at a path. */
typedef struct Version {
    FileKind kind;
    FileMeta meta;
    Digest digest;      /* Of a regular file, in a change that replaces. */
    const char *target; /* Of a link. */
} Version;

typedef enum RecordFlags {
    RECORD_REPLACES = 1 << 0,    /* As in FileChange. */
    RECORD_UNSAVED = 1 << 1,     /* The old content was too large to keep, unreadable, or not needed. */
    RECORD_SECRET = 1 << 2,      /* Show no diff. */
    RECORD_DRIFTED = 1 << 3,     /* The file had drifted in some way that the change was not meant to mend. */
    RECORD_SECRET_PATH = 1 << 4, /* Reading the record makes its path a secret of the run. */
    RECORD_WAS_RIGHT = 1 << 5,   /* Of a step: it had nothing to change, and was only refreshed. */
    RECORD_NOTIFIED = 1 << 6,    /* Of a step: it subscribed to a file that the run changed. */
    RECORD_PRIVILEGED = 1 << 7,  /* A set-id file or one with capabilities. `before` has its digest. */
    RECORD_SUPERSEDES = 1 << 8,  /* As in FileChange. Reading drops the record that it stands in for. */
    RECORD_FREES_SPACE = 1 << 9, /* As in FileChange. */
    RECORD_IN_BIN = 1 << 10,     /* The old content is in the journal's bin. */
    RECORD_KEEPS_FOREIGN = 1 << 11, /* As in FileChange. */
    RECORD_JOINS = 1 << 12,         /* As in FileChange. It is superseded with the record that it joins. */
} RecordFlags;

/* Who makes a change. */
typedef struct Author {
    const char *step; /* As Step.path, masked. */
    const char *class_name;
    bool hides_diffs;
} Author;

typedef struct JournalChange {
    const char *path;
    Author author;
    unsigned flags;
    Version before, after;
    Str xattrs;      /* The old ones. */
    Content content; /* The old content. */
} JournalChange;

/* Writing. */

typedef struct JournalWriter JournalWriter;

/* Its file is made with the first record, and starts with `description`. It is closed with the run. */
JournalWriter *journal_create(Run *run, const Config *config, int64_t number, Str description);
/* For a run that may roll itself back: removed files of any size are copied, where there is room. */
void journal_keep_large_removals(JournalWriter *journal);
/* A change that frees space is kept as far as there is room, with a warning, and never fails for lack of
 * it. */
int journal_add_change(Run *run, JournalWriter *journal, const FileChange *change, Author author,
                       unsigned flags);
/* A step that acts other than through the writer. `type` is as in Resource. */
int journal_add_step(Run *run, JournalWriter *journal, Author author, const char *type, unsigned flags);
int journal_flush(Run *run, JournalWriter *journal);
/* Whether the run has done nothing that a journal is for. */
bool journal_is_empty(const JournalWriter *journal);

/* Reading. */

typedef struct JournalStep {
    Author author;
    const char *type;
    unsigned flags;
} JournalStep;

/* The changes of one path, in order. */
typedef VEC(JournalChange) FileHistory;

typedef struct Journal {
    int64_t number;
    Str description;
    Map files; /* From a path to its FileHistory. */
    VEC(JournalStep) steps;
    bool cut_short; /* Something follows the last whole record: the run was killed, or the file is damaged. */
    bool incomplete; /* The run removed files that it had no room to record. */
    const char *path;
} Journal;

typedef VEC(int64_t) RunNumbers;

/* The runs that have a journal, oldest first. */
int journal_list(Run *run, const Config *config, RunNumbers *ret_numbers);
/* The same, from the names in the journals' directory. */
RunNumbers journal_numbers_among(Run *run, const StrList *names);
/* 0 if the run has none. */
uint64_t journal_size(Run *run, const Config *config, int64_t number);
/* 1, or 0 if the run has none. The contents can be read for as long as `run` lasts. */
int journal_read(Run *run, const Config *config, int64_t number, Journal *ret_journal);
/* Drops the oldest until the rest are within their bounds, and last those that a fleet may roll back. What is
 * kept of removals has only the room that other changes leave, but for the newest journal's. Those from
 * `unborn` on go too: they are of a history that was deleted. */
int journal_prune(Run *run, State *state, int64_t unborn);

/* What is at the path now, without following a link there. */
int version_observe(Run *run, const char *path, Version *ret_version, FileState *ret_state);
/* Of the same kind, and with the same content or target. */
bool version_same_content(const Version *a, const Version *b);
bool version_same_meta(const Version *a, const Version *b);
/* Whether one of the changes left the file so, or would have. With `or_before`, or found it so. */
bool file_history_explains(const FileHistory *history, const Version *now, bool or_before);
