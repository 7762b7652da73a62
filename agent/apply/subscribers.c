#include "apply/subscribers.h"

#include "types/params.h"

typedef struct Reach {
    VertexList steps; /* That a change which leaves this vertex refreshes. */
    bool is_known;
    const Vertex *listed_by; /* The last vertex among whose steps this one was put. */
} Reach;

/* The graph may have grown. That gives no vertex in it a new subscriber. */
static Reach *reach_of(Run *run, Subscribers *subscribers, const Vertex *vertex)
{
    while (subscribers->reaches.count <= vertex->index)
        vec_push(run, &subscribers->reaches, NEW(run, Reach));
    return subscribers->reaches.items[vertex->index];
}

static void add_step(Run *run, Subscribers *subscribers, const Vertex *source, Vertex *step)
{
    Reach *reach = reach_of(run, subscribers, source), *added = reach_of(run, subscribers, step);
    if (added->listed_by == source || !resource_type(step->resource)->refresh ||
        param_boolean(step->resource, "noop", false))
        return;
    added->listed_by = source;
    vec_push(run, &reach->steps, step);
}

/* The steps beyond the one container or junction that has any, if the source refreshes no others. Or NULL. */
static const VertexList *sole_list(Run *run, Subscribers *subscribers, const Vertex *source)
{
    const VertexList *sole = NULL;
    FOR_EACH (edge, &source->out) {
        if (!(*edge)->refreshes)
            continue;
        const VertexList *beyond = &reach_of(run, subscribers, (*edge)->to)->steps;
        if ((*edge)->to->role == VERTEX_STEP || (beyond->count && sole))
            return NULL;
        sole = beyond->count ? beyond : sole;
    }
    return sole;
}

/* It recurses out of containers and then into others, so at most twice as deep as they nest. */
VertexList subscribers_of(Run *run, Subscribers *subscribers, Vertex *source)
{
    Reach *reach = reach_of(run, subscribers, source);
    if (reach->is_known)
        return reach->steps;
    /* These searches come first, since they overwrite `listed_by`. */
    FOR_EACH (edge, &source->out)
        if ((*edge)->refreshes && (*edge)->to->role != VERTEX_STEP)
            subscribers_of(run, subscribers, (*edge)->to);

    bool refreshes_itself = source->role == VERTEX_STEP && resource_type(source->resource)->refreshes_itself;
    const VertexList *shared = refreshes_itself ? NULL : sole_list(run, subscribers, source);
    reach->is_known = true;
    if (shared)
        return reach->steps = *shared;
    if (refreshes_itself)
        add_step(run, subscribers, source, source);
    FOR_EACH (edge, &source->out) {
        if (!(*edge)->refreshes)
            continue;
        if ((*edge)->to->role == VERTEX_STEP) {
            add_step(run, subscribers, source, (*edge)->to);
            continue;
        }
        const Reach *beyond = reach_of(run, subscribers, (*edge)->to);
        FOR_EACH (subscriber, &beyond->steps)
            add_step(run, subscribers, source, *subscriber);
    }
    return reach->steps;
}
