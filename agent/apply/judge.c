#include "apply/judge.h"
#include "apply/narrate.h"
#include "apply/step_span.h"
#include "base/log.h"

/* Gathering. */

static Events events_from(const Visit *visit)
{
    if (!visit_is_step(visit))
        return visit->turn.received;
    StepStatus status = visit->status;
    return (Events){
        .real = status == STEP_CHANGED || visit->turn.was_restored,
        .simulated = status == STEP_WOULD_CHANGE,
        .unfinished = (status == STEP_FAILED || status == STEP_SKIPPED) && visit->turn.changed_in_part,
        .of_file = status == STEP_CHANGED && vertex_stages_writes(visit->vertex),
    };
}

void judge_gather(const Walk *walk, Visit *visit)
{
    Events received = {0};
    visit->blocker = NULL;
    FOR_EACH (edge, &visit->vertex->in) {
        Visit *source = visit_source(walk, *edge);
        assert(source->judged || !visit->judged);
        Visit *blocker = source->status == STEP_FAILED ? source : source->blocker;
        /* The first edge counts, as the graph would be without junctions. */
        size_t serial =
            MAX_OF((*edge)->serial, source->vertex->role == VERTEX_JUNCTION ? source->blocked_by : 0);
        if (blocker && (!visit->blocker || serial < visit->blocked_by)) {
            visit->blocker = blocker;
            visit->blocked_by = serial;
        }
        if ((*edge)->refreshes) {
            Events events = events_from(source);
            received.real += events.real;
            received.simulated += events.simulated;
            received.unfinished |= events.unfinished;
            received.of_file |= events.of_file;
        }
    }
    visit->turn.received = received;
}

/* Verdicts. */

static void fail_step(Run *run, Visit *visit, const Error *cause)
{
    const Step *step = &visit->turn.step;
    run->error = cause;
    error_wrap(run, step->resource->pos, "%s", step->path);
    visit->status = STEP_FAILED;
    visit->error = error_take(run);
}

static void give_verdict(Walk *walk, Visit *visit)
{
    PartResult result = batch_result(visit->part);
    assert(result.fate != PART_HELD_BACK || visit->blocker);
    if (visit->status == STEP_LEFT_OUT)
        return;
    if (visit->turn.step.only_stages && !result.touched && result.fate != PART_LANDED)
        visit->turn.changed_in_part = visit->turn.notified_itself = false;
    if (visit->blocker) {
        visit->status = STEP_SKIPPED;
        visit->error = visit->blocker->error;
        visit->turn.changed_in_part = result.touched || visit->turn.tried_together.count > 0;
        visit->turn.refreshed = false;
    } else if (visit->status == STEP_FAILED || result.fate == PART_LOST) {
        fail_step(walk->run, visit, visit->error ? visit->error : result.error);
        visit->turn.changed_in_part |= result.touched && !visit->turn.step.was_taken_back;
    }
}

static void tell(Run *run, const Visit *visit)
{
    const Turn *turn = &visit->turn;
    const Step *step = &turn->step;
    if (visit->status == STEP_FAILED) {
        log_error(run, visit->error);
    } else if (visit->status == STEP_LEFT_OUT) {
        log_debug(run, "%s: Left out by %s", step->path, step->left_out_by);
    } else if (visit->status != STEP_SKIPPED) {
        size_t events = turn->received.real + turn->received.simulated + turn->notified_itself;
        narrate_changes(run, step);
        if (turn->refreshed)
            narrate_refresh(run, step, MAX_OF(1, events), !step->noop);
    } else if (visit->blocker) {
        if (!visit->blocker->blamed)
            log_notice(run, "%s: Dependency %s has failures: true", step->path,
                       resource_label(run, visit->blocker->vertex->resource));
        visit->blocker->blamed = true;
        log_warning(run, "%s: Skipping because of failed dependencies", step->path);
    }
}

static void withdraw_if_unchanged(Walk *walk, const Visit *visit)
{
    Events events = events_from(visit);
    if (!events.real && !events.unfinished && !visit->turn.notified_itself)
        owing_withdraw(walk->run, &walk->owing, &visit->turn.step);
}

static void settle_refresh(Walk *walk, const Visit *visit)
{
    const Turn *turn = &visit->turn;
    const Step *step = &turn->step;
    if (walk->terms.request->dry_run || !resource_type(step->resource)->refresh)
        return;
    bool made = (visit->status == STEP_CHANGED || visit->status == STEP_UNCHANGED) && !step->noop;
    bool due =
        turn->received.real || turn->received.unfinished || turn->notified_itself || turn->refresh_is_owed;
    if ((made || !due) && owing_settle(walk->run, &walk->owing, step) < 0)
        log_warning(walk->run, "%s: the next run may refresh it once more: %s", step->path,
                    error_message(walk->run, error_take(walk->run)).ptr);
}

static void count_step(Walk *walk, Visit *visit)
{
    Outcome *outcome = walk->outcome;
    visit->place = outcome->steps.count;
    vec_push(walk->run, &outcome->steps,
             (StepOutcome){.step = visit->turn.step,
                           .status = visit->status,
                           .refreshed = visit->turn.refreshed,
                           .refresh_failed = visit->turn.refresh_failed,
                           .changed_in_part = visit->turn.changed_in_part,
                           .error = visit->error,
                           .duration_ms = visit->duration_ms});
    outcome->counts[visit->status]++;
    if (!outcome->error)
        outcome->error = visit->error;
}

static bool gets_last_look(const Visit *visit)
{
    const Turn *turn = &visit->turn;
    return resource_type(turn->step.resource)->read_back == READ_BACK_AT_END_TOO && turn->has_plan &&
           turn->hold.kind == HOLD_NONE && !turn->step.noop &&
           (visit->status == STEP_CHANGED || visit->status == STEP_UNCHANGED);
}

static void land_batch(Walk *walk)
{
    Sharers writers = {0};
    FOR_EACH (visit, &walk->unjudged)
        if ((*visit)->turn.acted &&
            (vertex_stages_writes((*visit)->vertex) || (*visit)->turn.step.only_stages))
            sharers_add(&writers, (*visit)->vertex->resource);
    SPAN_OF_SHARERS(walk->run, &writers, "writes");
    owing_flush(walk->run, &walk->owing);
    batch_land(walk->run, &walk->batch);
}

void judge_batch(Walk *walk)
{
    land_batch(walk);
    FOR_EACH (each, &walk->unjudged) {
        Visit *visit = *each;
        assert(!visit->judged);
        visit->judged = true;
        judge_gather(walk, visit);
        if (!visit_is_step(visit))
            continue;
        arena_safe_point(walk->run);
        give_verdict(walk, visit);
        tell(walk->run, visit);
        withdraw_if_unchanged(walk, visit);
        count_step(walk, visit);
        if (visit->turn.acted)
            walk->disturbed = walk->watched.count;
        if (gets_last_look(visit))
            vec_push(walk->run, &walk->watched, visit);
        /* So far it was read back only from what it had staged. */
        if (visit->turn.acted && visit->turn.step.only_stages)
            walk->disturbed = walk->watched.count;
        /* A restart has not been made until it is known to have lasted. */
        visit->settles_last = gets_last_look(visit) && visit->turn.step.needs_settling;
        if (!visit->settles_last)
            settle_refresh(walk, visit);
    }
    walk->unjudged.count = 0;
}

/* The last look. */

static void fail_after_all(Walk *walk, Visit *visit)
{
    Outcome *outcome = walk->outcome;
    StepOutcome *counted = &outcome->steps.items[visit->place];
    fail_step(walk->run, visit, visit->turn.watch.undone);
    tell(walk->run, visit);
    outcome->counts[counted->status]--;
    outcome->counts[STEP_FAILED]++;
    counted->status = STEP_FAILED;
    counted->error = visit->error;
    if (!outcome->error)
        outcome->error = visit->error;
}

void judge_at_end(Walk *walk)
{
    SPAN_OF_PHASE(PHASE_LAST_LOOK);
    StepWatchList watches = {0};
    FOR_EACH (visit, &walk->watched) {
        (*visit)->turn.watch.is_disturbed = watches.count < walk->disturbed;
        vec_push(walk->run, &watches, &(*visit)->turn.watch);
    }
    read_back_at_end(walk->run, &watches);
    FOR_EACH (visit, &walk->watched) {
        const ResourceType *type = resource_type((*visit)->vertex->resource);
        if ((*visit)->turn.watch.undone)
            fail_after_all(walk, *visit);
        else if (type->conclude)
            type->conclude(walk->run, &(*visit)->turn.step);
        if ((*visit)->settles_last)
            settle_refresh(walk, *visit);
    }
}
