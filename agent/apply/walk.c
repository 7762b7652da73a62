/* How the walk works.
 *
 * It takes the graph's vertices one by one, each once all that come before it have been taken. From those, a
 * vertex gathers two things: a failure, for which a step is skipped, and events, for which it is refreshed.
 * The start and end of a container only pass them on. A step may add steps to the graph, and one that lacks
 * its provider is put off until nothing else can be taken.
 *
 * A step is first tried, and later judged. Steps that only stage writes are tried in a row, each on the
 * assumption that the ones before it will land, and their writes make one batch. Before any other step, and
 * at the end, the batch lands, and its steps are judged by what became of their parts. Any other step is a
 * batch of its own, and so is one that calls a Deferred, which may read what earlier steps wrote. A type may
 * have both kinds of step. It looks at the host past the writer, so in a batch its steps follow only their
 * like.
 *
 * A step whose type has transactions waits to be tried, for as long as the next steps may join it and have no
 * relationship to it. The written order of a YAML class is none, though a failure still skips the rest. Those
 * that wait are then tried in a row, after their transaction, and judged as one batch.
 *
 * A step that uses what another has registered is a batch of its own too. It may be held (hold.h), and is
 * then neither planned by its type nor applied.
 *
 * After the last step, some are looked at once more, and one that was undone meanwhile has failed after all.
 *
 * What must stay true:
 *   - Each step gets one verdict, after its writes have landed or been lost, and after the verdicts of all
 *     that come before it. Nothing is logged, counted or struck off before that. Only the last look takes a
 *     verdict back.
 *   - A step that does not go through the writer sees no staged change, and starts from verdicts alone.
 *   - A write that depends on a lost one never lands: the batch knows each part's predecessors.
 *   - A refresh stays owed unless it was made, or the change that called for it is known not to have
 *     happened. */
#include "apply/walk.h"
#include "apply/judge.h"
#include "apply/registering.h"
#include "apply/step_span.h"
#include "apply/together.h"
#include "base/clock.h"
#include "base/log.h"
#include "sys/interrupt.h"
#include "types/schedule.h"

#include <assert.h>

/* Trying. */

static bool is_interrupted(Walk *walk, const Step *next)
{
    if (!walk->interruption && interrupt_received()) {
        error_set(walk->run, NO_POS, "interrupted by %s before %s", interrupt_received(), next->path);
        walk->interruption = error_take(walk->run);
    }
    return walk->interruption != NULL;
}

static int take_turn(Walk *walk, Turn *turn)
{
    TRY(hold_find(walk->run, walk->agenda, turn->step.resource, &turn->hold));
    if (turn->hold.kind == HOLD_NONE)
        TRY(agenda_expand(walk->run, walk->agenda, &turn->step));
    frontier_admit(walk->run, &walk->frontier);
    return walk->terms.take_turn(walk->run, turn, walk->terms.context);
}

/* Such a step has ended, though it has not had its turn. */
static bool was_done_together(Run *run, Turn *turn)
{
    if (!turn->tried_together.count)
        return false;
    if (turn_plan(run, turn) == 0)
        return turn->step.changes.count == 0;
    error_take(run);
    return false;
}

/* If not, it gets its status. */
static bool may_try(Walk *walk, Visit *visit)
{
    TagFilter tags = request_tag_filter(walk->terms.request);
    Step *step = &visit->turn.step;
    if (tags_leave_out(walk->run, &tags, step->resource))
        step->left_out_by = "tags";
    else if (step->host->is_stopped)
        step->left_out_by = "a provider that stopped the run";
    else if (schedule_leaves_out(walk->run, step->host, step->resource))
        step->left_out_by = "its schedule";
    else
        step->left_out_by = hold_left_out_by(walk->run, walk->agenda, step->resource);
    if (step->left_out_by) {
        visit->status = STEP_LEFT_OUT;
        return false;
    }
    if (visit->blocker || batch_holds_back(visit->part) ||
        (!was_done_together(walk->run, &visit->turn) && is_interrupted(walk, &visit->turn.step))) {
        visit->status = STEP_SKIPPED;
        visit->error = walk->interruption;
        return false;
    }
    return true;
}

static void try_step(Walk *walk, Visit *visit)
{
    Run *run = walk->run;
    const Resource *resource = visit->vertex->resource;
    Turn *turn = &visit->turn;
    arena_safe_point(run);
    SPAN_OF_STEP(resource, "");
    if (!may_try(walk, visit))
        return;

    batch_select(&walk->batch, visit->part);
    if (log_is_live(run) && !vertex_stages_writes(visit->vertex))
        log_progress(run, str_from(resource_label(run, resource)));
    int64_t start = clock_monotonic_ms();
    int changed = take_turn(walk, turn);
    turn->watch.seen_at_ms = clock_monotonic_ms();
    visit->duration_ms += turn->watch.seen_at_ms - start;
    if (changed < 0) {
        visit->status = STEP_FAILED;
        visit->error = error_take(run);
    } else if (changed) {
        visit->status = turn->step.noop ? STEP_WOULD_CHANGE : STEP_CHANGED;
        turn->step.host->has_held_back |= turn->step.noop;
    }
}

/* Waiting for a transaction. */

static bool may_wait(const Walk *walk, const Vertex *step)
{
    const ResourceType *type = resource_type(step->resource);
    if (!walk->terms.joins_steps || !type->apply_together ||
        agenda_waits(walk->run, walk->agenda, step->resource))
        return false;
    /* One that would not join its like shares no transaction, and so can be put off. */
    Step alone = agenda_new_step(walk->run, walk->agenda, step->resource, false);
    return type->joins(walk->run, &alone, &alone);
}

static bool is_related_to_waiting(const Walk *walk, const Vertex *vertex)
{
    FOR_EACH (edge, &vertex->in) {
        const Visit *source = visit_source(walk, *edge);
        bool is_written_order = (*edge)->is_implied && visit_is_step(source) && vertex->role == VERTEX_STEP;
        if (source->waits && !source->judged && !is_written_order)
            return true;
    }
    return false;
}

static bool joins_waiting(const Walk *walk, const Vertex *step)
{
    const Step *first = &walk->waiting.items[0]->turn.step;
    const ResourceType *type = resource_type(first->resource);
    if (resource_type(step->resource) != type || !may_wait(walk, step) || is_related_to_waiting(walk, step))
        return false;
    Step next = agenda_new_step(walk->run, walk->agenda, step->resource, false);
    return type->joins(walk->run, first, &next);
}

/* Unless a step has tried again by itself, only this error tells that something went wrong. */
static void blame_transaction(Walk *walk, const Error *error)
{
    bool is_accounted_for = false, has_members = false;
    FOR_EACH (visit, &walk->waiting) {
        is_accounted_for |=
            (*visit)->turn.tried_together.count && ((*visit)->turn.acted || (*visit)->status == STEP_SKIPPED);
        has_members |= (*visit)->turn.tried_together.count > 0;
    }
    if (is_accounted_for || !has_members) {
        log_info(walk->run, "Steps were tried one by one, after their transaction failed: %s",
                 error_message(walk->run, error).ptr);
        return;
    }
    FOR_EACH (visit, &walk->waiting) {
        if ((*visit)->status == STEP_CHANGED && (*visit)->turn.tried_together.count) {
            (*visit)->status = STEP_FAILED;
            (*visit)->error = error;
        }
    }
}

static void try_waiting(Walk *walk)
{
    if (walk->waiting.count == 0)
        return;
    TurnList turns = {0};
    FOR_EACH (visit, &walk->waiting)
        if (may_try(walk, *visit))
            vec_push(walk->run, &turns, &(*visit)->turn);
    int64_t start = clock_monotonic_ms();
    const Error *error = turns.count > 1 ? together_act(walk->run, &turns) : NULL;
    FOR_EACH (turn, &turns)
        if ((*turn)->tried_together.count)
            walk->disturbed = walk->watched.count;
    int64_t share_ms = (clock_monotonic_ms() - start) / (int64_t)walk->waiting.count;
    FOR_EACH (visit, &walk->waiting) {
        (*visit)->duration_ms = share_ms;
        judge_gather(walk, *visit);
        try_step(walk, *visit);
    }
    if (error)
        blame_transaction(walk, error);
    walk->waiting.count = 0;
    judge_batch(walk);
}

/* Taking. */

static Visit *new_visit(Walk *walk, const Vertex *vertex)
{
    Run *run = walk->run;
    Visit *visit = NEW(run, Visit);
    *visit = (Visit){.vertex = vertex,
                     .turn = {.owing = &walk->owing,
                              .receipts_state = walk->terms.state ?: walk->terms.receipts_state,
                              .trail = walk->terms.trail,
                              .overseer = walk->terms.overseer},
                     .part = batch_add_part(run, &walk->batch, &visit->turn.step),
                     .status = STEP_UNCHANGED};
    FOR_EACH (edge, &vertex->in)
        batch_follow(run, visit->part, visit_source(walk, *edge)->part);
    judge_gather(walk, visit);
    visit->waits = visit_is_step(visit) ? may_wait(walk, vertex) : is_related_to_waiting(walk, vertex);
    if (visit_is_step(visit)) {
        Turn *turn = &visit->turn;
        turn->step = agenda_new_step(run, walk->agenda, vertex->resource, walk->terms.request->dry_run);
        turn->refresh_is_owed = owing_from_earlier(run, &walk->owing, &turn->step);
    }
    return visit;
}

/* It lands what other types have staged before it asks. */
static bool will_only_stage(Walk *walk, const Vertex *vertex)
{
    const ResourceType *type = resource_type(vertex->resource), *last_type = walk->last_type;
    walk->last_type = type;
    if (!type->only_stages || agenda_waits(walk->run, walk->agenda, vertex->resource))
        return false;
    if (type != last_type)
        judge_batch(walk);
    Step step = agenda_new_step(walk->run, walk->agenda, vertex->resource, walk->terms.request->dry_run);
    return !step.noop && type->only_stages(walk->run, &step);
}

static void take_vertex(Walk *walk, Vertex *vertex)
{
    Run *run = walk->run;
    if (vertex->role == VERTEX_STEP && walk->waiting.count && !joins_waiting(walk, vertex))
        try_waiting(walk);
    bool only_stages = vertex->role == VERTEX_STEP && will_only_stage(walk, vertex);
    bool stands_alone = vertex->role == VERTEX_STEP && !only_stages &&
                        (!vertex_stages_writes(vertex) || agenda_waits(run, walk->agenda, vertex->resource));
    if (stands_alone && walk->waiting.count == 0)
        judge_batch(walk);
    Visit *visit = new_visit(walk, vertex);
    visit->turn.step.only_stages = only_stages;
    if (visit_is_step(visit) && visit->waits)
        vec_push(run, &walk->waiting, visit);
    else if (visit_is_step(visit))
        try_step(walk, visit);
    if (visit->status == STEP_FAILED && visit->turn.step.lacks_provider && walk->may_put_off) {
        log_debug(run, "%s: Put off: %s", visit->turn.step.path, error_message(run, visit->error).ptr);
        vec_push(run, &walk->put_off, vertex);
        return;
    }

    while (walk->visits.count <= vertex->index)
        vec_push(run, &walk->visits, NULL);
    walk->visits.items[vertex->index] = visit;
    vec_push(run, &walk->unjudged, visit);
    frontier_pass(run, &walk->frontier, vertex);
    if (stands_alone && !visit->waits) {
        judge_batch(walk);
        registering_conclude(walk, visit);
    }
}

/* What was put off is tried again for as long as a round gets anywhere. */
static void take_all(Walk *walk)
{
    frontier_admit(walk->run, &walk->frontier);
    for (walk->may_put_off = true; !frontier_is_through(&walk->frontier);) {
        size_t passed_before = walk->frontier.passed;
        for (Vertex *vertex; (vertex = frontier_next(&walk->frontier));)
            take_vertex(walk, vertex);
        assert(walk->put_off.count > 0 || frontier_is_through(&walk->frontier));
        FOR_EACH (vertex, &walk->put_off)
            frontier_give_back(walk->run, &walk->frontier, *vertex);
        walk->put_off.count = 0;
        walk->may_put_off = walk->frontier.passed > passed_before;
    }
    try_waiting(walk);
    judge_batch(walk);
}

/* After the last step. */

/* Takes the run's error, which is no one step's. */
static void fail_walk(Walk *walk)
{
    const Error *error = error_take(walk->run);
    log_error(walk->run, error);
    walk->outcome->shared_error = error;
    if (!walk->outcome->error)
        walk->outcome->error = error;
}

static void finish_types(Walk *walk)
{
    FOR_EACH (outcome, &walk->outcome->steps) {
        if (!outcome->step.needs_finish)
            continue;
        /* It acts for all steps of its provider, whatever `noop` this one has. */
        SPAN(.kind = SPAN_SHARED, .name = str_format(walk->run, "finishing the provider of %s",
                                                     resource_label(walk->run, outcome->step.resource)));
        Step step = outcome->step;
        step.noop = walk->terms.request->dry_run;
        walk->disturbed = walk->watched.count;
        if (resource_type(step.resource)->finish(walk->run, &step) < 0)
            fail_walk(walk);
    }
}

static void load_changed_units(Walk *walk)
{
    Host *host = walk->agenda->host;
    if (!walk->terms.request->dry_run &&
        unit_files_finish(walk->run, &host->unit_files, host->site->config) < 0)
        fail_walk(walk);
}

/* By index: the steps that are not in place, and what generated them, since only that brings them back. */
static const bool *find_unfinished(Walk *walk)
{
    Run *run = walk->run;
    bool *unfinished = NEW_ARRAY(run, bool, walk->agenda->host->catalog->resources.count);
    FOR_EACH (outcome, &walk->outcome->steps) {
        const Step *step = &outcome->step;
        unfinished[step->resource->index] |= step->noop || outcome->status == STEP_LEFT_OUT;
        if (outcome->status == STEP_CHANGED || outcome->status == STEP_UNCHANGED ||
            schedule_leaves_out(run, step->host, step->resource))
            continue;
        for (const Resource *one = step->resource; one; one = agenda_generator(run, walk->agenda, one))
            unfinished[one->index] = true;
    }
    return unfinished;
}

/* A step that did not succeed is due again in the next run, whatever its period. After a failure that is no
 * one step's, none is known to have. */
static void note_scheduled_steps(Walk *walk)
{
    Run *run = walk->run;
    if (walk->outcome->shared_error)
        return;
    const bool *unfinished = find_unfinished(walk);
    FOR_EACH (outcome, &walk->outcome->steps) {
        const Step *step = &outcome->step;
        if (!unfinished[step->resource->index] && schedule_note_taken(run, step->host, step->resource) < 0)
            log_warning(run, "%s: the next run may take it again before its period is over: %s", step->path,
                        error_message(run, error_take(run)).ptr);
    }
}

int walk_agenda(Run *run, Agenda *agenda, WalkTerms terms, Outcome *outcome)
{
    assert(terms.request->dry_run == !agenda->host->writer);
    SPAN_OF_PHASE(PHASE_APPLY);
    Walk walk = {.run = run,
                 .agenda = agenda,
                 .terms = terms,
                 .outcome = outcome,
                 .frontier.graph = &agenda->graph,
                 .batch.writer = agenda->host->writer};
    TRY(owing_load(run, &walk.owing, terms.state, agenda, terms.request));
    size_t resources = agenda->host->catalog->resources.count;
    outcome->steps.items = NEW_ARRAY(run, StepOutcome, resources);
    outcome->steps.capacity = resources;
    outcome->started = true;
    take_all(&walk);
    finish_types(&walk);
    load_changed_units(&walk);
    judge_at_end(&walk);
    registering_take_back(&walk);
    note_scheduled_steps(&walk);
    owing_finish(run, &walk.owing);
    log_progress(run, STR(""));
    if (walk.interruption)
        log_error(run, walk.interruption);
    return 0;
}
