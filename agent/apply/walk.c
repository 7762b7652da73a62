#include "apply/walk.h"
#include "apply/interrupt.h"
#include "apply/narrate.h"
#include "apply/owing.h"
#include "apply/profiles.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/secrets.h"
#include "sys/writer.h"
#include "types/params.h"

/* Changes that call for a refresh. */
typedef struct Events {
    size_t real, simulated;
    bool unfinished; /* A step failed after it may have made some of its changes. */
    bool of_file;    /* One of the real ones is a file's. */
} Events;

/* What the walk knows of one vertex. */
typedef struct Visit {
    const Vertex *vertex;
    StepOutcome *outcome;  /* NULL for a container's start or end. */
    struct Visit *blocker; /* A failed step that it depends on. */
    Events received;
    bool done;
    bool changed_in_part; /* If it has failed. */
    bool blamed;          /* The log has said that others depend on its failure. */
} Visit;

typedef VEC(Visit *) VisitList;

typedef struct Walk {
    Run *run;
    const Job *job;
    Host *host;
    Undo *undo;
    Outcome *outcome;
    Owing owing;
    Visit *visits;    /* By position. */
    VisitList taken;  /* In the order in which they were taken, ending with the current one. */
    size_t told;      /* So many of those are in the log. Staged changes wait until they have landed. */
    bool may_put_off; /* A step that lacks its provider can wait for the others. */
    const Error *interruption;
} Walk;

static Events events_from(const Visit *visit)
{
    if (!visit->outcome)
        return visit->received;
    StepStatus status = visit->outcome->status;
    return (Events){status == STEP_CHANGED, status == STEP_WOULD_CHANGE,
                    status == STEP_FAILED && visit->changed_in_part,
                    status == STEP_CHANGED && resource_type(visit->vertex->resource)->stages_writes};
}

static void gather(Walk *walk, Visit *visit)
{
    visit->blocker = NULL;
    visit->received = (Events){0};
    FOR_EACH (edge, &visit->vertex->in) {
        Visit *source = &walk->visits[(*edge)->from->position];
        if (!visit->blocker)
            visit->blocker =
                source->outcome && source->outcome->status == STEP_FAILED ? source : source->blocker;
        if ((*edge)->refreshes) {
            Events events = events_from(source);
            visit->received.real += events.real;
            visit->received.simulated += events.simulated;
            visit->received.unfinished |= events.unfinished;
            visit->received.of_file |= events.of_file;
        }
    }
}

/* Takes the run's error as the step's. */
static void fail_step(Walk *walk, StepOutcome *outcome)
{
    error_wrap(walk->run, outcome->step.resource->pos, "%s", outcome->step.path);
    outcome->status = STEP_FAILED;
    outcome->error = error_take(walk->run);
}

static void skip_step(StepOutcome *outcome, const Error *cause)
{
    outcome->status = STEP_SKIPPED;
    outcome->error = cause;
}

/* A staged change did not land, so all that was concluded from it since is taken back. */
static void on_write_lost(Run *run, void *context, void *owner, const Error *error)
{
    Walk *walk = context;
    StepOutcome *lost = owner;
    const Error *pending = run->error;
    run->error = error;
    if (lost->status != STEP_FAILED)
        fail_step(walk, lost);
    run->error = pending;

    for (size_t i = walk->told; i < walk->taken.count; i++) {
        Visit *visit = walk->taken.items[i];
        gather(walk, visit);
        StepOutcome *outcome = visit->outcome;
        if (visit->blocker && outcome && outcome->status != STEP_FAILED && outcome->status != STEP_LEFT_OUT)
            skip_step(outcome, visit->blocker->outcome->error);
    }
}

static bool may_write_land(UNUSED Run *run, UNUSED void *context, void *owner)
{
    return ((const StepOutcome *)owner)->status != STEP_SKIPPED;
}

static void tell(Walk *walk, const Visit *visit)
{
    Run *run = walk->run;
    const StepOutcome *outcome = visit->outcome;
    if (outcome->status == STEP_FAILED) {
        log_error(run, outcome->error);
    } else if (outcome->status == STEP_LEFT_OUT) {
        log_debug(run, "%s: Left out", outcome->step.path);
    } else if (outcome->status != STEP_SKIPPED) {
        narrate_changes(run, outcome);
        if (outcome->refreshed)
            narrate_refresh(run, &outcome->step, MAX_OF(1, visit->received.real + visit->received.simulated),
                            !outcome->step.noop);
    } else if (visit->blocker) {
        if (!visit->blocker->blamed)
            log_notice(run, "%s: Dependency %s has failures: true", outcome->step.path,
                       resource_label(run, visit->blocker->vertex->resource));
        visit->blocker->blamed = true;
        log_warning(run, "%s: Skipping because of failed dependencies", outcome->step.path);
    }
}

/* Lands what is staged, and logs the first `end` of those taken. A failure to land comes through
 * on_write_lost. */
static void settle(Walk *walk, size_t end)
{
    if (walk->host->writer && writer_commit(walk->run, walk->host->writer) < 0)
        error_take(walk->run);
    for (; walk->told < end; walk->told++)
        if (walk->taken.items[walk->told]->outcome)
            tell(walk, walk->taken.items[walk->told]);
}

static bool has_any_tag(Run *run, const Resource *resource, const StrList *tags)
{
    FOR_EACH (tag, tags)
        if (str_list_has(&resource->tags, str_lower(run, *tag)))
            return true;
    return false;
}

static bool is_left_out(const Walk *walk, const Resource *resource)
{
    const Job *job = walk->job;
    return has_any_tag(walk->run, resource, &job->request.skip_tags) ||
           (job->request.tags.count && !has_any_tag(walk->run, resource, &job->request.tags));
}

/* Calls a type's `apply` or `refresh`, once all that must outlive a kill is on record. */
static int act(Walk *walk, Visit *visit, int (*action)(Run *, Step *))
{
    Run *run = walk->run;
    Step *step = &visit->outcome->step;
    if (step->noop)
        return action(run, step);
    TRY(owing_record(run, &walk->owing, visit->vertex));
    if (walk->undo && !resource_type(step->resource)->stages_writes)
        TRY(undo_note_step(run, walk->undo, step, visit->received.of_file));
    return action(run, step);
}

static bool is_listed(Run *run, const StrList *masked_paths, const Step *step)
{
    return masked_paths->count && str_list_has(masked_paths, secrets_mask(run, str_from(step->path)));
}

/* Gives 1 if the step changed something or would, or 0. */
static int carry_out(Walk *walk, Visit *visit)
{
    StepOutcome *outcome = visit->outcome;
    Step *step = &outcome->step;
    const ResourceType *type = resource_type(step->resource);
    bool refresh_is_due = type->refresh && (visit->received.real || owing_from_earlier(&walk->owing, step) ||
                                            is_listed(walk->run, &walk->job->due_steps, step));
    if (walk->job->changed_steps && !refresh_is_due && !(type->refresh && visit->received.simulated))
        return is_listed(walk->run, walk->job->changed_steps, step);

    if (type->plan)
        TRY(type->plan(walk->run, step));
    if (walk->job->changed_steps && !is_listed(walk->run, &walk->job->mended_steps, step))
        step->changes.count = 0;
    if (step->changes.count && !step->noop && type->apply) {
        visit->changed_in_part = step->changes.count > 1 && !type->stages_writes;
        TRY(act(walk, visit, type->apply));
        visit->changed_in_part = true;
    }
    if (step->changes.count && type->refreshes_itself) {
        visit->received.real += !step->noop;
        refresh_is_due = true;
    }

    /* What only a `noop` step would have changed refreshes nothing for real. */
    if (type->refresh && !refresh_is_due && visit->received.simulated && step->changes.count == 0)
        step->noop = true;
    if (refresh_is_due || (type->refresh && visit->received.simulated && step->noop)) {
        int acted = act(walk, visit, type->refresh);
        TRY(acted);
        outcome->refreshed = acted > 0;
    }
    return step->changes.count || outcome->refreshed;
}

static bool is_interrupted(Walk *walk, const Step *next)
{
    if (!walk->interruption && interrupt_received()) {
        error_set(walk->run, NO_POS, "interrupted by %s before %s", interrupt_received(), next->path);
        walk->interruption = error_take(walk->run);
    }
    return walk->interruption != NULL;
}

static void take_step(Walk *walk, Visit *visit)
{
    Run *run = walk->run;
    StepOutcome *outcome = visit->outcome;
    const Resource *resource = outcome->step.resource;
    if (is_left_out(walk, resource)) {
        outcome->status = STEP_LEFT_OUT;
        return;
    }
    if (visit->blocker || is_interrupted(walk, &outcome->step)) {
        skip_step(outcome, visit->blocker ? visit->blocker->outcome->error : walk->interruption);
        return;
    }

    if (walk->host->writer)
        writer_set_owner(walk->host->writer, outcome);
    if (log_is_live(run) && !resource_type(resource)->stages_writes)
        log_progress(run, str_from(resource_label(run, resource)));
    int64_t start = clock_monotonic_ms();
    int changed = carry_out(walk, visit);
    outcome->duration_ms = clock_monotonic_ms() - start;

    if (outcome->status != STEP_UNCHANGED)
        error_take(run); /* The writer has given the verdict meanwhile. */
    else if (changed < 0 && outcome->step.lacks_provider && walk->may_put_off)
        visit->done = false;
    else if (changed < 0)
        fail_step(walk, outcome);
    else if (changed)
        outcome->status = outcome->step.noop ? STEP_WOULD_CHANGE : STEP_CHANGED;
}

static void settle_refresh(Walk *walk, const Visit *visit)
{
    const Step *step = &visit->outcome->step;
    StepStatus status = visit->outcome->status;
    bool made = (status == STEP_CHANGED || status == STEP_UNCHANGED) && !step->noop;
    bool due = visit->received.real || visit->received.unfinished || owing_from_earlier(&walk->owing, step);
    if (walk->job->request.dry_run || !resource_type(step->resource)->refresh || (due && !made))
        return;
    if (owing_settle(walk->run, &walk->owing, visit->vertex, step) < 0)
        log_warning(walk->run, "%s: the next run may refresh it once more: %s", step->path,
                    error_message(walk->run, error_take(walk->run)).ptr);
}

static void visit_vertex(Walk *walk, Visit *visit)
{
    FOR_EACH (edge, &visit->vertex->in)
        if (!walk->visits[(*edge)->from->position].done)
            return;
    visit->done = true;
    vec_push(walk->run, &walk->taken, visit);
    gather(walk, visit);
    if (!visit->outcome)
        return;

    bool stages = resource_type(visit->vertex->resource)->stages_writes;
    if (!stages)
        settle(walk, walk->taken.count - 1);
    visit->outcome->step.lacks_provider = false;
    take_step(walk, visit);
    if (!visit->done) {
        log_debug(walk->run, "%s: Put off: %s", visit->outcome->step.path,
                  error_message(walk->run, error_take(walk->run)).ptr);
        walk->taken.count--;
        return;
    }
    if (!stages)
        settle(walk, walk->taken.count);
    settle_refresh(walk, visit);
}

/* What was put off, and all that comes after it, is tried again for as long as a round gets anywhere. */
static void visit_all(Walk *walk, size_t count)
{
    for (walk->may_put_off = true; walk->taken.count < count;) {
        size_t before = walk->taken.count;
        for (size_t position = 0; position < count; position++)
            if (!walk->visits[position].done)
                visit_vertex(walk, &walk->visits[position]);
        walk->may_put_off = walk->taken.count > before;
    }
    settle(walk, count);
}

/* The writer holds pointers to the steps, so all are laid out before the first is taken. */
static void lay_out_steps(Walk *walk, const Graph *graph, const char **paths)
{
    Run *run = walk->run;
    const char **profiles = profiles_choose(run, walk->host);
    StepOutcome *steps = NEW_ARRAY(run, StepOutcome, walk->host->catalog->resources.count);
    size_t count = 0;
    for (size_t position = 0; position < graph->sorted.count; position++) {
        const Vertex *vertex = graph->sorted.items[position];
        walk->visits[position].vertex = vertex;
        if (vertex->role != VERTEX_STEP)
            continue;
        steps[count].step = (Step){
            .host = walk->host,
            .resource = vertex->resource,
            .noop = walk->job->request.dry_run || param_boolean(vertex->resource, "noop", false),
            .sandbox = profiles[vertex->resource->index],
            .path = narrate_path(run, paths, vertex->resource),
        };
        walk->visits[position].outcome = &steps[count++];
    }
    walk->outcome->steps.items = steps;
    walk->outcome->steps.count = count;
}

int walk_graph(Run *run, const Job *job, Host *host, const Graph *graph, State *state, Undo *undo,
               Outcome *outcome)
{
    Walk walk = {run, job, host, undo, outcome, .visits = NEW_ARRAY(run, Visit, graph->sorted.count)};
    const char **paths = NEW_ARRAY(run, const char *, host->catalog->resources.count);
    TRY(owing_load(run, &walk.owing, state, graph, paths));
    lay_out_steps(&walk, graph, paths);
    outcome->started = true;

    if (host->writer)
        writer_set_owners(host->writer, (WriterOwners){on_write_lost, may_write_land, &walk});
    visit_all(&walk, graph->sorted.count);
    log_progress(run, STR(""));
    if (host->writer) {
        writer_set_owners(host->writer, (WriterOwners){0});
        writer_set_owner(host->writer, NULL);
    }

    if (walk.interruption)
        log_error(run, walk.interruption);
    FOR_EACH (step, &outcome->steps) {
        outcome->counts[step->status]++;
        if (!outcome->error)
            outcome->error = step->error;
    }
    return 0;
}
