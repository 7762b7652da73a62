#include "state/files/tracker.h"

#include "base/clock.h"
#include "request/names.h"
#include "state/files/ledger.h"
#include "state/files/repairs.h"
#include "state/requests/owed_classes.h"
#include "state/requests/settlement.h"
#include "sys/litter.h"

#include <string.h>

/* A path that the run has set out to change. */
typedef struct Touched {
    Map drifted;           /* The claimants whose claims on it did not hold before. */
    bool had_drift;        /* One of those is another step. */
    const char *last_step; /* Whose change landed last; NULL if none has. */
    const char *last_class;
    bool saved; /* The journal has the content that a rollback wants, and needs no later one. */
    bool restored;
    FileKind kind; /* That the last change left. */
} Touched;

struct Tracker {
    State *state;
    int64_t number;
    JournalWriter *journal;
    AuthorOf *author_of;
    bool restoring;
    Map touched;
    Map vouched;    /* From a claimant to its scope. */
    Map doubted[2]; /* Classes; by whether it was for a removal. */
    Disturbances disturbances;
    ClaimReader reader;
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

Str tracker_class_of(Run *run, const State *state, const LedgerClaim *stored)
{
    if (strcmp(stored->class_name, NAME_OF_MAIN_CLASS) != 0)
        return str_from(stored->class_name);
    return owed_main_name(run, state_config(state), *stored->scope ? stored->scope : NULL);
}

/* A step that several classes share claims for each, and a run may have only some of them. */
static Str claimant(Run *run, const char *class_name, const char *step)
{
    return str_format(run, "%s %s", class_name, step);
}

/* Before the first change of a path. */
static int examine_claims(Run *run, Tracker *tracker, const FileChange *change, Author author,
                          Touched *touched)
{
    const char *path = change->before.path;
    bool is_removal = change->after.kind == FILE_ABSENT;
    Map *doubted = &tracker->doubted[is_removal];
    LedgerClaims claims;
    Map classes = {0};
    TRY(ledger_claims_on(run, tracker->state, path, &claims));
    FOR_EACH (stored, &claims) {
        bool is_same_step = strcmp(stored->step, author.step) == 0;
        bool is_own = is_same_step && strcmp(stored->class_name, author.class_name) == 0;
        /* An edit of one line must not excuse what someone else did to another. */
        if (!tracker->restoring && !is_own && !claim_holds_with(run, &tracker->reader, &stored->claim)) {
            map_set(run, &touched->drifted, claimant(run, stored->class_name, stored->step), NULL);
            touched->had_drift |= !is_same_step;
        }
        /* The classes of the run's own catalog are doubted already. Two manifests may have the same step. */
        if (!tracker->restoring && is_own && !*stored->scope)
            continue;
        Str name = tracker_class_of(run, tracker->state, stored);
        if (!map_has(doubted, name))
            map_set(run, &classes, name, NULL);
    }
    if (classes.count)
        TRY(settlement_doubt(run, tracker->state, tracker->number, &classes, is_removal));
    FOR_EACH (class, &classes)
        map_set(run, doubted, class->key, NULL);
    return 0;
}

static int prepare(Run *run, void *context, const FileChange *change)
{
    Tracker *tracker = context;
    const char *path = change->before.path;
    Author author = tracker->author_of(run, change->owner, path);
    Touched *touched = map_get(&tracker->touched, str_from(path));
    if (!touched) {
        touched = NEW(run, Touched);
        TRY(examine_claims(run, tracker, change, author, touched));
        map_set(run, &tracker->touched, str_from(path), touched);
    }
    unsigned flags = (touched->had_drift ? RECORD_DRIFTED : 0) | (touched->saved ? RECORD_UNSAVED : 0);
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
    Author author = tracker->author_of(run, change->owner, NULL);
    touched->last_step = author.step;
    touched->last_class = author.class_name;
    touched->restored = tracker->restoring;
    touched->kind = change->after.kind;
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

const Disturbances *tracker_disturbances(const Tracker *tracker)
{
    return &tracker->disturbances;
}

void tracker_vouch(Run *run, Tracker *tracker, const char *class_name, const char *step, const char *scope)
{
    map_set(run, &tracker->vouched, claimant(run, class_name, step), scope);
}

static bool needs_rebase(Run *run, const Tracker *tracker, const Touched *touched, const LedgerClaim *stored)
{
    Str key = claimant(run, stored->class_name, stored->step);
    const char *scope = map_get(&tracker->vouched, key);
    if (touched->restored)
        return true;
    if (scope && strcmp(scope, stored->scope) == 0)
        return strcmp(stored->step, touched->last_step) != 0;
    return !map_has(&touched->drifted, key);
}

/* `is_claimed` says that the step that changed the file last has a claim on it. */
static void note_disturbance(Run *run, Tracker *tracker, const Touched *touched, bool is_claimed,
                             const LedgerClaim *broken)
{
    /* To undo a step that several classes share is to undo the work of each. */
    bool is_own = touched->restored && strcmp(broken->step, touched->last_step) == 0;
    claim_hide_path(run, &broken->claim);
    vec_push(run, &tracker->disturbances,
             (Disturbance){.class_name = tracker_class_of(run, tracker->state, broken),
                           .culprit = str_from(is_own ? broken->class_name : touched->last_class),
                           .path = broken->claim.path,
                           .is_purge = touched->kind == FILE_ABSENT && !is_claimed && !touched->restored,
                           .is_restoration = touched->restored});
}

static int settle_path(Run *run, Tracker *tracker, const char *path, const Touched *touched,
                       LastChange change)
{
    LedgerClaims claims;
    TRY(ledger_claims_on(run, tracker->state, path, &claims));
    bool is_claimed = false;
    FOR_EACH (stored, &claims)
        is_claimed |= strcmp(stored->step, touched->last_step) == 0;
    FOR_EACH (stored, &claims) {
        Claim observed;
        if (touched->restored)
            TRY(repairs_forget_run(run, tracker->state, tracker_class_of(run, tracker->state, stored)));
        if (!needs_rebase(run, tracker, touched, stored))
            continue;
        /* What cannot be examined is left for `agent drift` to report. */
        if (claim_observe_with(run, &tracker->reader, &stored->claim, &observed) < 0) {
            error_take(run);
            note_disturbance(run, tracker, touched, is_claimed, stored);
        } else if (claim_differences(run, &stored->claim, &observed).count > 0) {
            TRY(ledger_rebase(run, tracker->state, stored, &observed));
            note_disturbance(run, tracker, touched, is_claimed, stored);
        }
    }
    /* If a directory was there, the paths below it now lead to other files. */
    if (touched->kind == FILE_LINK)
        TRY(ledger_forget_below(run, tracker->state, path));
    change.step = touched->last_step;
    if (touched->restored)
        change.kind = RUN_KIND_ROLLBACK;
    return claims.count > 0 ? ledger_note_change(run, tracker->state, path, &change) : 0;
}

static int settle_ledger(Run *run, Tracker *tracker)
{
    AUTO_ROLLBACK Transaction transaction = {0};
    RunRecord record = {0};
    TRY(state_begin(run, tracker->state, STATE_LAZY, &transaction));
    TRY(history_get(run, tracker->state, tracker->number, &record));
    LastChange change = {.run = tracker->number,
                         .kind = record.kind,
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
    return journal_prune(run, tracker->state, tracker->number + !journal_is_empty(tracker->journal));
}
