/* The files in which the view differs from the host, whoever changed them. */
#pragma once

#include "apply/outcome.h"
#include "apply/rehearsal/view.h"
#include "base/map.h"

/* Once the diffs have reached this size, further files are listed without theirs. */
#define CHANGES_DIFFS_SIZE_MAX (64 * MIB)

/* One side of a change. `kind` is NULL where there is no file. What is hidden reads SECRET_MASK. */
typedef struct FileSide {
    const char *kind; /* "file", "directory", "link", "fifo", "socket", "device". */
    const char *mode, *owner, *group;
    const char *target; /* Of a link; else NULL. */
} FileSide;

typedef struct ChangedFile {
    Str path;
    FileSide before, after;
    Str diff;          /* Unified; or a line that says why it is not shown; or empty. It holds no secret. */
    const char *group; /* As in bulk.h; or NULL. */
} ChangedFile;

typedef VEC(ChangedFile) ChangedFileList;

typedef struct ChangeFilter {
    Map ignored;                            /* Paths that are not reported. */
    const char *ignored_tree;               /* Or NULL. */
    bool (*ignores_tree)(const char *path); /* Or NULL. */
    Map settled;                            /* See changes_settle. */
    const Outcome *outcome;                 /* Of the run, whose steps say what may be shown. */
} ChangeFilter;

/* From each path that has been written so far to its `struct stat`, which is zeroed if it is gone. */
int changes_survey(Run *run, const View *view, Map *ret_written);
/* Keeps what has been written since that survey out of the report, unless it is written again. */
int changes_settle(Run *run, const View *view, const Map *survey, ChangeFilter *filter);
/* Sorted by path. Times and extended attributes are not compared. */
int changes_find(Run *run, const View *view, const ChangeFilter *filter, ChangedFileList *ret_files);
