#include "state/files/tracker.h"

#include "base/clock.h"
#include "state/files/ledger.h"
#include "state/requests/history.h"
#include "sys/litter.h"

#include <string.h>

/* A path that the run has set out to change. */
typedef struct Touched {
    TextList drifted_steps; /* Those whose claims on it did not hold before. */
    const char *last_step;  /* Whose change landed last; NULL if none has. */
    bool saved;             /* The journal has the content that a rollback wants, and needs no later one. */
    bool restored;
    bool is_link;
} Touched;

struct Tracker {
    State *state;
    int64_t number;
    JournalWriter *journal;
    AuthorOf *author_of;
    bool restoring;
    Map touched;
    Map vouched;
};

int tracker_open(Run *run, State *state, int64_t run_number, Str description, Tracker **ret_tracker)
{
    const Config *config = state_config(state);
    TRY(litter_remove(run, config->paths.state));
    Tracker *tracker = NEW(run, Tracker);
    *tracker = (Tracker){.state = state,
                         .number = run_number,
                         .journal = journal_create(run, config, run_number, description)};
    *ret_tracker = tracker;
    return 0;
}

/* An edit of one line must not excuse what someone else did to another. */
static int find_drift(Run *run, const Tracker *tracker, const char *path, const char *step, Touched *touched)
{
    LedgerClaims claims;
    TRY(ledger_claims_on(run, tracker->state, path, &claims));
    FOR_EACH (stored, &claims)
        if (strcmp(stored->step, step) != 0 && !claim_holds(run, &stored->claim))
            vec_push(run, &touched->drifted_steps, stored->step);
    return 0;
}

static int prepare(Run *run, void *context, const FileChange *change)
{
    Tracker *tracker = context;
    Author author = tracker->author_of(run, change->owner);
    const char *path = change->before.path;
    Touched *touched = map_get(&tracker->touched, str_from(path));
    if (!touched) {
        touched = NEW(run, Touched);
        if (!tracker->restoring)
            TRY(find_drift(run, tracker, path, author.step, touched));
        map_set(run, &tracker->touched, str_from(path), touched);
    }
    unsigned flags =
        (touched->drifted_steps.count ? RECORD_DRIFTED : 0) | (touched->saved ? RECORD_UNSAVED : 0);
    TRY(journal_add_change(run, tracker->journal, change, author, flags));
    touched->saved |= change->replaces;
    return 0;
}

static int flush(Run *run, void *context)
{
    return journal_flush(run, ((Tracker *)context)->journal);
}

static void landed(Run *run, void *context, const FileChange *change)
{
    Tracker *tracker = context;
    Touched *touched = map_get(&tracker->touched, str_from(change->before.path));
    touched->last_step = tracker->author_of(run, change->owner).step;
    touched->restored = tracker->restoring;
    touched->is_link = change->after.kind == FILE_LINK;
}

void tracker_observe(Tracker *tracker, Writer *writer, AuthorOf *author_of, bool restoring)
{
    tracker->author_of = author_of;
    tracker->restoring = restoring;
    writer_set_observer(
        writer, (WriterObserver){.prepare = prepare, .flush = flush, .landed = landed, .context = tracker});
}

JournalWriter *tracker_journal(const Tracker *tracker)
{
    return tracker->journal;
}

void tracker_vouch(Run *run, Tracker *tracker, const char *step)
{
    map_set(run, &tracker->vouched, str_from(step), step);
}

static bool needs_rebase(const Tracker *tracker, const Touched *touched, const char *step)
{
    if (touched->restored)
        return true;
    if (map_has(&tracker->vouched, str_from(step)))
        return strcmp(step, touched->last_step) != 0;
    return !text_list_has(&touched->drifted_steps, step);
}

static int settle_path(Run *run, const Tracker *tracker, const char *path, const Touched *touched,
                       LastChange change)
{
    LedgerClaims claims;
    TRY(ledger_claims_on(run, tracker->state, path, &claims));
    FOR_EACH (stored, &claims) {
        Claim observed;
        if (!needs_rebase(tracker, touched, stored->step))
            continue;
        /* What cannot be examined is left for `agent drift` to report. */
        if (claim_observe(run, &stored->claim, &observed) < 0)
            error_take(run);
        else if (claim_differences(run, &stored->claim, &observed).count > 0)
            TRY(ledger_rebase(run, tracker->state, stored, &observed));
    }
    /* If a directory was there, the paths below it now lead to other files. */
    if (touched->is_link)
        TRY(ledger_forget_below(run, tracker->state, path));
    change.step = touched->last_step;
    change.kind = touched->restored ? RUN_KIND_ROLLBACK : RUN_KIND_APPLY;
    return claims.count > 0 ? ledger_note_change(run, tracker->state, path, &change) : 0;
}

static int settle_ledger(Run *run, const Tracker *tracker)
{
    AUTO_ROLLBACK Transaction transaction = {0};
    RunRecord record = {0};
    TRY(state_begin(run, tracker->state, STATE_LAZY, &transaction));
    TRY(history_get(run, tracker->state, tracker->number, &record));
    LastChange change = {.run = tracker->number,
                         .request = record.request,
                         .time_ms = clock_wall_ms(),
                         .config_uuid = record.config_uuid};
    FOR_EACH (entry, &tracker->touched) {
        const Touched *touched = entry->value;
        if (touched->last_step)
            TRY(settle_path(run, tracker, entry->key.ptr, touched, change));
    }
    TRY(ledger_set_run(run, tracker->state, tracker->number));
    return state_commit(run, &transaction);
}

int tracker_finish(Run *run, Tracker *tracker)
{
    if (!journal_is_empty(tracker->journal))
        TRY(settle_ledger(run, tracker));
    return journal_prune(run, state_config(tracker->state),
                         tracker->number + !journal_is_empty(tracker->journal));
}
