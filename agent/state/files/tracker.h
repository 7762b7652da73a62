/* Watches a run's writer: puts each change in the journal before it lands, and afterwards brings the ledger
 * into line, so that the agent's own writes are not drift. */
#pragma once

#include "state/db.h"
#include "state/files/journal.h"
#include "state/files/ledger.h"

typedef struct Tracker Tracker;
/* Says whose a change is, from the writer's owner. `path` is NULL where no content is stored. */
typedef Author AuthorOf(Run *run, void *owner, const char *path);

/* With the run lock held. `description` goes at the start of the journal. */
int tracker_open(Run *run, State *state, int64_t run_number, Str description, Tracker **ret_tracker);
/* `restoring` says that the changes are a rollback's: whatever they leave is right. */
void tracker_observe(Tracker *tracker, Writer *writer, AuthorOf *author_of, bool restoring);
JournalWriter *tracker_journal(const Tracker *tracker);
/* The step changed files and succeeded, and the ledger has its new claims for that class. */
void tracker_vouch(Run *run, Tracker *tracker, const char *class_name, const char *step, const char *scope);
/* A claim that the run has broken, and that the ledger now holds of the file as it is. */
typedef struct Disturbance {
    Str class_name; /* Whose claim it was; as in Demand.shapes. */
    Str culprit;    /* The class that made the change. */
    const char *path;
    bool is_purge;       /* The file was removed by a step that has no claim on it. */
    bool is_restoration; /* The change was a rollback's. */
} Disturbance;

typedef VEC(Disturbance) Disturbances;

/* Whose claim it is, as in Demand.shapes. */
Str tracker_class_of(Run *run, const State *state, const LedgerClaim *stored);
/* After tracker_finish. */
const Disturbances *tracker_disturbances(const Tracker *tracker);
/* Updates the claims on the files that changed, and drops the journals that are past their bounds. */
int tracker_finish(Run *run, Tracker *tracker);
