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
 * batch of its own, and so is one that calls a Deferred, which may read what earlier steps wrote.
 *
 * What must stay true:
 *   - Each step gets one verdict, after its writes have landed or been lost, and after the verdicts of all
 *     that come before it. Nothing is logged, counted or struck off before that, so nothing is ever taken
 *     back.
 *   - A step that does not go through the writer sees no staged change, and starts from verdicts alone.
 *   - A write that depends on a lost one never lands: the batch knows each part's predecessors.
 *   - A refresh stays owed unless it was made, or the change that called for it is known not to have
 *     happened. */
#include "apply/walk.h"
#include "apply/interrupt.h"
#include "apply/narrate.h"
#include "base/clock.h"
#include "base/log.h"
#include "catalog/order/frontier.h"
#include "sys/batch.h"

#include <assert.h>

/* What the walk knows of one vertex. A container's start or end uses only the events of its turn. */
typedef struct Visit {
    const Vertex *vertex;
    Turn turn;
    BatchPart *part;
    struct Visit *blocker; /* A failed step that it depends on. */
    StepStatus status;     /* Of the try, until it is judged. */
    const Error *error;
    int64_t duration_ms;
    bool judged;
    bool blamed; /* The log has said that others depend on its failure. */
} Visit;

typedef VEC(Visit *) VisitList;

typedef struct Walk {
    Run *run;
    Agenda *agenda;
    WalkTerms terms;
    Outcome *outcome;
    Frontier frontier;
    Owing owing;
    VisitList visits; /* By the vertex's index; NULL until it is tried. */
    Batch batch;
    VisitList unjudged; /* Those of the batch, in the order in which they were tried. */
    VertexList put_off;
    bool may_put_off;
    const Error *interruption;
} Walk;

static bool is_step(const Visit *visit)
{
    return visit->vertex->role == VERTEX_STEP;
}

static bool stages_writes(const Vertex *step)
{
    return resource_type(step->resource)->stages_writes;
}

static Visit *source_of(const Walk *walk, const Edge *edge)
{
    Visit *source = walk->visits.items[edge->from->index];
    assert(source);
    return source;
}

/* Gathering. */

static Events events_from(const Visit *visit)
{
    if (!is_step(visit))
        return visit->turn.received;
    StepStatus status = visit->status;
    return (Events){
        .real = status == STEP_CHANGED,
        .simulated = status == STEP_WOULD_CHANGE,
        .unfinished = (status == STEP_FAILED || status == STEP_SKIPPED) && visit->turn.changed_in_part,
        .of_file = status == STEP_CHANGED && stages_writes(visit->vertex),
    };
}

static void gather(const Walk *walk, Visit *visit)
{
    Events received = {0};
    visit->blocker = NULL;
    FOR_EACH (edge, &visit->vertex->in) {
        Visit *source = source_of(walk, *edge);
        assert(source->judged || !visit->judged);
        if (!visit->blocker)
            visit->blocker = source->status == STEP_FAILED ? source : source->blocker;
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

/* Judging. */

static void give_verdict(Walk *walk, Visit *visit)
{
    const Step *step = &visit->turn.step;
    PartResult result = batch_result(visit->part);
    assert(result.fate != PART_HELD_BACK || visit->blocker);
    if (visit->status == STEP_LEFT_OUT)
        return;
    if (visit->blocker) {
        visit->status = STEP_SKIPPED;
        visit->error = visit->blocker->error;
        visit->turn.changed_in_part = result.touched;
        visit->turn.refreshed = false;
    } else if (visit->status == STEP_FAILED || result.fate == PART_LOST) {
        walk->run->error = visit->error ? visit->error : result.error;
        error_wrap(walk->run, step->resource->pos, "%s", step->path);
        visit->status = STEP_FAILED;
        visit->error = error_take(walk->run);
        visit->turn.changed_in_part |= result.touched;
    }
}

static void tell(Run *run, const Visit *visit)
{
    const Turn *turn = &visit->turn;
    const Step *step = &turn->step;
    if (visit->status == STEP_FAILED) {
        log_error(run, visit->error);
    } else if (visit->status == STEP_LEFT_OUT) {
        log_debug(run, "%s: Left out", step->path);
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

static void count_step(Walk *walk, const Visit *visit)
{
    Outcome *outcome = walk->outcome;
    vec_push(walk->run, &outcome->steps,
             (StepOutcome){.step = visit->turn.step,
                           .status = visit->status,
                           .refreshed = visit->turn.refreshed,
                           .error = visit->error,
                           .duration_ms = visit->duration_ms});
    outcome->counts[visit->status]++;
    if (!outcome->error)
        outcome->error = visit->error;
}

static void land_and_judge(Walk *walk)
{
    owing_flush(walk->run, &walk->owing);
    batch_land(walk->run, &walk->batch);
    FOR_EACH (each, &walk->unjudged) {
        Visit *visit = *each;
        assert(!visit->judged);
        visit->judged = true;
        gather(walk, visit);
        if (!is_step(visit))
            continue;
        give_verdict(walk, visit);
        tell(walk->run, visit);
        withdraw_if_unchanged(walk, visit);
        settle_refresh(walk, visit);
        count_step(walk, visit);
    }
    walk->unjudged.count = 0;
}

/* Trying. */

static bool has_any_tag(Run *run, const Resource *resource, const StrList *tags)
{
    FOR_EACH (tag, tags)
        if (str_list_has(&resource->tags, str_lower(run, *tag)))
            return true;
    return false;
}

static bool is_left_out(const Walk *walk, const Resource *resource)
{
    const Request *request = walk->terms.request;
    return has_any_tag(walk->run, resource, &request->skip_tags) ||
           (request->tags.count && !has_any_tag(walk->run, resource, &request->tags));
}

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
    TRY(agenda_call_postponed(walk->run, walk->agenda, turn->step.resource));
    TRY(agenda_expand(walk->run, walk->agenda, &turn->step));
    frontier_admit(walk->run, &walk->frontier);
    return walk->terms.take_turn(walk->run, turn, walk->terms.context);
}

static void try_step(Walk *walk, Visit *visit)
{
    Run *run = walk->run;
    const Resource *resource = visit->vertex->resource;
    Turn *turn = &visit->turn;
    turn->step = agenda_new_step(run, walk->agenda, resource, walk->terms.request->dry_run);
    turn->refresh_is_owed = owing_from_earlier(run, &walk->owing, &turn->step);
    if (is_left_out(walk, resource)) {
        visit->status = STEP_LEFT_OUT;
        return;
    }
    if (visit->blocker || batch_holds_back(visit->part) || is_interrupted(walk, &turn->step)) {
        visit->status = STEP_SKIPPED;
        visit->error = walk->interruption;
        return;
    }

    batch_select(&walk->batch, visit->part);
    if (log_is_live(run) && !stages_writes(visit->vertex))
        log_progress(run, str_from(resource_label(run, resource)));
    int64_t start = clock_monotonic_ms();
    int changed = take_turn(walk, turn);
    visit->duration_ms = clock_monotonic_ms() - start;
    if (changed < 0) {
        visit->status = STEP_FAILED;
        visit->error = error_take(run);
    } else if (changed) {
        visit->status = turn->step.noop ? STEP_WOULD_CHANGE : STEP_CHANGED;
    }
}

static Visit *new_visit(Walk *walk, const Vertex *vertex)
{
    Run *run = walk->run;
    Visit *visit = NEW(run, Visit);
    *visit = (Visit){.vertex = vertex,
                     .turn = {.owing = &walk->owing, .trail = walk->terms.trail},
                     .part = batch_add_part(run, &walk->batch, &visit->turn.step),
                     .status = STEP_UNCHANGED};
    FOR_EACH (edge, &vertex->in)
        batch_follow(run, visit->part, source_of(walk, *edge)->part);
    gather(walk, visit);
    return visit;
}

static void take_vertex(Walk *walk, Vertex *vertex)
{
    Run *run = walk->run;
    bool stands_alone = vertex->role == VERTEX_STEP &&
                        (!stages_writes(vertex) || agenda_waits(run, walk->agenda, vertex->resource));
    if (stands_alone)
        land_and_judge(walk);
    Visit *visit = new_visit(walk, vertex);
    if (is_step(visit))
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
    if (stands_alone)
        land_and_judge(walk);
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
    land_and_judge(walk);
}

int walk_agenda(Run *run, Agenda *agenda, WalkTerms terms, Outcome *outcome)
{
    assert(terms.request->dry_run == !agenda->host->writer);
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
    owing_finish(run, &walk.owing);
    log_progress(run, STR(""));
    if (walk.interruption)
        log_error(run, walk.interruption);
    return 0;
}
