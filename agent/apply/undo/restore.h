/* Puts the files in a journal back as they were. Planning changes nothing. */
#pragma once

#include "state/files/tracker.h"

typedef enum Hindrance {
    HINDRANCE_NONE,
    HINDRANCE_CHANGED,   /* Something else has changed it since. Force overcomes this one. */
    HINDRANCE_LOST,      /* The journal cannot give it back. */
    HINDRANCE_NOT_EMPTY, /* A directory that the run made holds files that it did not. */
} Hindrance;

/* A path that is not as it was before the run. */
typedef struct Restoration {
    const char *path;
    const FileHistory *history;
    const JournalChange *saved; /* The change that has the old content; NULL if none replaced it. */
    Version now, wanted;
    Hindrance hindrance;
    const char *reason; /* For the hindrance, or for a failure. */
    bool chosen;        /* It is to be restored. */
    bool failed;
} Restoration;

typedef struct RestorePlan {
    VEC(Restoration) files;      /* A directory comes before what is in it. */
    VEC(JournalStep) not_undone; /* The steps that did what no journal can take back. */
    StrList steps_undone_before; /* Those of the files that are already as they were. */
    StrList restarted;           /* The services that were as they should be until the run refreshed them. */
    StrList notified;            /* The steps that the run's files notified. */
} RestorePlan;

int restore_plan(Run *run, const Journal *journal, bool force, RestorePlan *ret_plan);
/* Restores the chosen ones, and marks those that fail. */
void restore_apply(Run *run, RestorePlan *plan, const Config *config, Tracker *tracker);
/* Fails if one was so marked. */
int restore_check_complete(Run *run, const RestorePlan *plan);

/* Of the chosen files, each once. */
StrList restore_steps(Run *run, const RestorePlan *plan);
/* With the classes that share a step with its author. */
int restore_classes(Run *run, State *state, const RestorePlan *plan, StrList *ret_classes);
/* "content, mode", "removed", "created". */
const char *restore_summary(Run *run, const Restoration *file);
/* From the content now to the old one; empty if there is none to show. */
int restore_diff(Run *run, const Restoration *file, Str *ret_diff);
/* Logs what was restored or would be, what was left, and the steps that were not undone. */
int restore_narrate(Run *run, const RestorePlan *plan, bool dry_run);
