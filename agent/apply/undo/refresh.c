#include "apply/undo/refresh.h"
#include "apply/walk.h"
#include "catalog/postponed.h"
#include "types/exec/register.h"

static int refresh_only(Run *run, Turn *turn, const void *context)
{
    const Aftermath *aftermath = context;
    Step *step = &turn->step;
    turn->only_refreshes = true;
    turn->refresh_is_owed = aftermath_lists(run, &aftermath->due, step);
    /* A later step may need its value to be refreshed, and is the one to fail for want of it. */
    if (step->resource->registration && exec_is_read_only(step->resource)) {
        if (turn_plan(run, turn) < 0)
            error_take(run);
        return 0;
    }
    if (!turn_is_notified(turn))
        return aftermath_lists(run, &aftermath->restored, step);
    TRY(turn_plan(run, turn));
    if (!aftermath_lists(run, &aftermath->mended, step)) {
        turn->watch.waived = step->changes;
        step->changes = (ChangeList){0};
    }
    return turn_act(run, turn);
}

static bool registers_anything(const Catalog *catalog)
{
    FOR_EACH (resource, &catalog->resources)
        if ((*resource)->registration)
            return true;
    return false;
}

int refresh_subscribers(Run *run, Agenda *agenda, const Request *request, const Aftermath *aftermath,
                        Outcome *outcome)
{
    WalkTerms terms = {.request = request, .take_turn = refresh_only, .context = aftermath};
    const Host *host = agenda->host;
    terms.receipts_state = host->state;
    if (!host->state && !request->dry_run && registers_anything(host->catalog))
        TRY(state_open_existing(run, host->site->config, STATE_TO_CHANGE, &terms.receipts_state));
    postponed_forget_registered(host->catalog);
    return walk_agenda(run, agenda, terms, outcome);
}

Outcome refresh_anew(Run *run, const Job *job, const Aftermath *aftermath)
{
    Outcome outcome = {0};
    Agenda *agenda;
    int result = job_prepare(run, job, NULL, &agenda);
    if (result == 0) {
        agenda->host->writer = job->request.dry_run ? NULL : writer_new(run, NULL);
        result = refresh_subscribers(run, agenda, &job->request, aftermath, &outcome);
    }
    if (result < 0)
        outcome.error = error_take(run);
    return outcome;
}
