#include "apply/owing.h"

#include "types/params.h"

/* The graph may have grown. */
static bool *mark_of(Run *run, Owing *owing, const Vertex *vertex)
{
    while (owing->marked.count <= vertex->index)
        vec_push(run, &owing->marked, false);
    return &owing->marked.items[vertex->index];
}

int owing_load(Run *run, Owing *owing, State *state, Agenda *agenda)
{
    *owing = (Owing){.state = state, .agenda = agenda};
    return state ? owed_refreshes_load(run, state, &owing->earlier) : 0;
}

bool owing_from_earlier(const Owing *owing, const Step *step)
{
    return owed_refreshes_has(&owing->earlier, str_from(step->path));
}

int owing_record(Run *run, Owing *owing, const Step *step)
{
    if (!owing->state)
        return 0;
    const Vertex *source = graph_span(&owing->agenda->graph, step->resource).start;
    VEC(const Vertex *) reached = {0};
    StrList targets = {0};
    vec_push(run, &reached, source);
    if (resource_type(source->resource)->refreshes_itself && !*mark_of(run, owing, source)) {
        *mark_of(run, owing, source) = true;
        vec_push(run, &reached, source);
    }
    for (size_t next = 0; next < reached.count; next++) {
        const Vertex *vertex = reached.items[next];
        if (next && vertex->role == VERTEX_STEP) {
            if (resource_type(vertex->resource)->refresh && !param_boolean(vertex->resource, "noop", false))
                vec_push(run, &targets, str_from(agenda_path(run, owing->agenda, vertex->resource)));
            continue;
        }
        FOR_EACH (edge, &vertex->out) {
            if ((*edge)->refreshes && !*mark_of(run, owing, (*edge)->to)) {
                *mark_of(run, owing, (*edge)->to) = true;
                vec_push(run, &reached, (*edge)->to);
            }
        }
    }
    if (targets.count == 0 || owed_refreshes_add(run, owing->state, &targets) >= 0)
        return 0;
    for (size_t i = 1; i < reached.count; i++)
        *mark_of(run, owing, reached.items[i]) = false;
    return error_wrap(run, NO_POS, "cannot record the refreshes that this change calls for");
}

int owing_settle(Run *run, Owing *owing, const Step *step)
{
    const Vertex *vertex = graph_span(&owing->agenda->graph, step->resource).start;
    if (!owing->state || !(*mark_of(run, owing, vertex) || owing_from_earlier(owing, step)))
        return 0;
    return owed_refreshes_remove(run, owing->state, str_from(step->path));
}
