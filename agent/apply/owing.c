#include "apply/owing.h"
#include "apply/narrate.h"
#include "types/params.h"

int owing_load(Run *run, Owing *owing, State *state, const Graph *graph, const char **paths)
{
    *owing = (Owing){.state = state, .paths = paths, .marked = NEW_ARRAY(run, bool, graph->sorted.count)};
    return state ? refresh_load(run, state, &owing->earlier) : 0;
}

bool owing_from_earlier(const Owing *owing, const Step *step)
{
    return refresh_is_owed(&owing->earlier, str_from(step->path));
}

int owing_record(Run *run, Owing *owing, const Vertex *source)
{
    if (!owing->state)
        return 0;
    VEC(const Vertex *) reached = {0};
    StrList targets = {0};
    vec_push(run, &reached, source);
    if (resource_type(source->resource)->refreshes_itself && !owing->marked[source->position]) {
        owing->marked[source->position] = true;
        vec_push(run, &reached, source);
    }
    for (size_t next = 0; next < reached.count; next++) {
        const Vertex *vertex = reached.items[next];
        if (next && vertex->role == VERTEX_STEP) {
            if (resource_type(vertex->resource)->refresh && !param_boolean(vertex->resource, "noop", false))
                vec_push(run, &targets, str_from(narrate_path(run, owing->paths, vertex->resource)));
            continue;
        }
        FOR_EACH (edge, &vertex->out) {
            if ((*edge)->refreshes && !owing->marked[(*edge)->to->position]) {
                owing->marked[(*edge)->to->position] = true;
                vec_push(run, &reached, (*edge)->to);
            }
        }
    }
    if (targets.count == 0 || refresh_add(run, owing->state, &targets) >= 0)
        return 0;
    for (size_t i = 1; i < reached.count; i++)
        owing->marked[reached.items[i]->position] = false;
    return error_wrap(run, NO_POS, "cannot record the refreshes that this change calls for");
}

int owing_settle(Run *run, Owing *owing, const Vertex *vertex, const Step *step)
{
    if (!owing->state || !(owing->marked[vertex->position] || owing_from_earlier(owing, step)))
        return 0;
    return refresh_remove(run, owing->state, str_from(step->path));
}
