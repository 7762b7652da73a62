#include "apply/undo/undoable.h"
#include "base/log.h"
#include "site/store.h"
#include "state/files/ledger.h"
#include "state/requests/queue.h"
#include "state/requests/restore_points.h"

/* Adds the classes that manage a file to `known`, and gives those that it lacked. */
static int find_newcomers(Run *run, State *state, Map *known, StrList *ret_classes)
{
    LedgerClaims claims;
    StrList classes = {0};
    TRY(ledger_all_claims(run, state, &claims));
    FOR_EACH (claim, &claims) {
        Str name = str_from(claim->class_name);
        if (!map_has(known, name))
            vec_push(run, &classes, name);
        map_set(run, known, name, NULL);
    }
    *ret_classes = classes;
    return 0;
}

static int note_newcomers(Run *run, State *state, int64_t request, Map *known)
{
    StrList classes;
    TRY(find_newcomers(run, state, known, &classes));
    return classes.count ? restore_points_note_newcomers(run, state, request, &classes) : 0;
}

const Error *undoable_run(Run *run, State *state, const Job *job)
{
    if (!restore_point_is_due(&job->request))
        return job_run(run, job).error;
    Map known = {0};
    if (find_newcomers(run, state, &known, &(StrList){0}) < 0 ||
        queue_begin(run, state, &job->request, site_store_current(run, job->config)) < 0)
        return run->error;
    const Error *error = job_run(run, job).error;
    /* The run has ended and is on record, so this cannot fail it any more. */
    if (note_newcomers(run, state, job->request.number, &known) < 0)
        log_warning(run, "%s", error_message(run, error_take(run)).ptr);
    return error;
}
