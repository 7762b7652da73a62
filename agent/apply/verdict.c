#include "apply/verdict.h"

typedef struct Liability {
    ResourceList answerable; /* Those that are not in place if this one is not. */

    bool requested;
    bool spoiled;
    const Error *error;
} Liability;

typedef struct Verdict {
    Run *run;
    const Graph *graph;
    Liability *liabilities; /* By the resource's index. */
    bool *traced;           /* By the vertex's index. */
    Liability whole;        /* Of what no one class can answer for. */
} Verdict;

static bool is_top_scope(const Resource *resource)
{
    return resource->kind == RESOURCE_NODE ||
           (resource->kind == RESOURCE_CLASS && str_equal_fold(resource->title, STR("main")));
}

static bool spoil_one(Liability *liability, const Error *error)
{
    if (liability->spoiled)
        return false;
    liability->spoiled = true;
    liability->error = error;
    return true;
}

static void spoil(Verdict *verdict, const Resource *first, const Error *error)
{
    VEC(const Resource *) stack = {0};
    vec_push(verdict->run, &stack, first);
    while (stack.count) {
        const Resource *resource = stack.items[--stack.count];
        Liability *liability = &verdict->liabilities[resource->index];
        if (!spoil_one(liability, error))
            continue;
        /* Any class may have realized a virtual resource. */
        if (resource->was_virtual || is_top_scope(resource))
            spoil_one(&verdict->whole, error);
        FOR_EACH (other, &liability->answerable)
            if (!liability->requested || !is_top_scope(*other))
                vec_push(verdict->run, &stack, *other);
    }
}

/* A change whose refresh was not made has not taken effect. */
static void spoil_sources(Verdict *verdict, const Vertex *target, const Error *error)
{
    VEC(const Vertex *) stack = {0};
    vec_push(verdict->run, &stack, target);
    while (stack.count) {
        const Vertex *vertex = stack.items[--stack.count];
        FOR_EACH (edge, &vertex->in) {
            const Vertex *source = (*edge)->from;
            if (!(*edge)->refreshes || verdict->traced[source->index])
                continue;
            verdict->traced[source->index] = true;
            if (source->role == VERTEX_STEP)
                spoil(verdict, source->resource, error);
            if (source->role != VERTEX_STEP || resource_type(source->resource)->refresh)
                vec_push(verdict->run, &stack, source);
        }
    }
}

static void spoil_by_steps(Verdict *verdict, const Outcome *outcome, StepStatus status)
{
    FOR_EACH (step, &outcome->steps) {
        const Resource *resource = step->step.resource;
        if (step->status != status)
            continue;
        spoil(verdict, resource, step->error);
        if (resource_type(resource)->refresh)
            spoil_sources(verdict, graph_span(verdict->graph, resource).start, step->error);
    }
}

static void link_liabilities(Verdict *verdict, const Catalog *catalog, const StrList *requested)
{
    Run *run = verdict->run;

    FOR_EACH (resource, &catalog->resources) {
        FOR_EACH (container, &(*resource)->containers)
            vec_push(run, &verdict->liabilities[(*resource)->index].answerable, *container);
        FOR_EACH (included, &(*resource)->includes)
            vec_push(run, &verdict->liabilities[(*included)->index].answerable, *resource);
    }
    FOR_EACH (name, requested) {
        const Resource *class = catalog_find(run, catalog, STR("Class"), *name);
        if (class)
            verdict->liabilities[class->index].requested = true;
    }
}

void verdict_on_classes(Run *run, const Catalog *catalog, const Graph *graph, const StrList *requested,
                        Outcome *outcome)
{
    Verdict verdict = {.run = run,
                       .graph = graph,
                       .liabilities = NEW_ARRAY(run, Liability, catalog->resources.count),
                       .traced = NEW_ARRAY(run, bool, graph->vertices.count)};
    if (outcome->counts[STEP_UNCHANGED] + outcome->counts[STEP_CHANGED] < outcome->steps.count) {
        /* Failures first, so that a class is given the most telling reason. */
        static const StepStatus worst_first[] = {STEP_FAILED, STEP_SKIPPED, STEP_WOULD_CHANGE, STEP_LEFT_OUT};
        link_liabilities(&verdict, catalog, requested);
        for (size_t i = 0; i < COUNT_OF(worst_first); i++)
            spoil_by_steps(&verdict, outcome, worst_first[i]);
    }
    if (outcome->shared_error)
        spoil_one(&verdict.whole, outcome->shared_error);
    FOR_EACH (resource, &catalog->resources) {
        const Liability *liability = &verdict.liabilities[(*resource)->index];
        /* Every catalog has the class `settings`, which only holds variables. */
        if ((*resource)->kind != RESOURCE_CLASS || is_top_scope(*resource) ||
            str_is((*resource)->title, "Settings"))
            continue;
        vec_push(run, &outcome->classes,
                 (ClassOutcome){.name = str_lower(run, (*resource)->title),
                                .succeeded = !liability->spoiled && !verdict.whole.spoiled,
                                .error = liability->error ? liability->error : verdict.whole.error});
    }
}
