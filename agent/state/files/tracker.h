/* Watches a run's writer: puts each change in the journal before it lands, and afterwards brings the ledger
 * into line, so that the agent's own writes are not drift. */
#pragma once

#include "state/db.h"
#include "state/files/journal.h"

typedef struct Tracker Tracker;
/* Says whose a change is, from the writer's owner. */
typedef Author AuthorOf(Run *run, void *owner);

/* With the run lock held. `description` goes at the start of the journal. */
int tracker_open(Run *run, State *state, int64_t run_number, Str description, Tracker **ret_tracker);
/* `restoring` says that the changes are a rollback's: whatever they leave is right. */
void tracker_observe(Tracker *tracker, Writer *writer, AuthorOf *author_of, bool restoring);
JournalWriter *tracker_journal(const Tracker *tracker);
/* The step changed files and succeeded, and the ledger has its new claims. */
void tracker_vouch(Run *run, Tracker *tracker, const char *step);
/* Updates the claims on the files that changed, and drops the journals that are past their bounds. */
int tracker_finish(Run *run, Tracker *tracker);
