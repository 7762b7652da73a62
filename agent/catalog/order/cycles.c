#include "catalog/order/cycles.h"
#include "base/buf.h"
#include "catalog/order/frontier.h"

/* A longer cycle is named in part. */
#define CYCLE_NAMES_MAX 40

bool cycles_exist(Run *run, const Graph *graph)
{
    Frontier frontier = {.graph = graph};
    frontier_admit(run, &frontier);
    for (const Vertex *vertex; (vertex = frontier_next(&frontier));)
        frontier_pass(run, &frontier, vertex);
    return !frontier_is_through(&frontier);
}

/* The vertices in the order in which a depth-first search leaves them. Chains are long, so no recursion. */
static VertexList list_by_finish(Run *run, const Graph *graph)
{
    size_t *edges_taken = NEW_ARRAY(run, size_t, graph->vertices.count);
    bool *seen = NEW_ARRAY(run, bool, graph->vertices.count);
    VertexList finished = {0}, stack = {0};
    FOR_EACH (root, &graph->vertices) {
        for (Vertex *next = *root; next || stack.count;) {
            if (next && !seen[next->index]) {
                seen[next->index] = true;
                vec_push(run, &stack, next);
            }
            next = NULL;
            if (stack.count == 0)
                break;
            Vertex *top = stack.items[stack.count - 1];
            if (edges_taken[top->index] < top->out.count)
                next = top->out.items[edges_taken[top->index]++]->to;
            else
                vec_push(run, &finished, stack.items[--stack.count]);
        }
    }
    return finished;
}

/* For each vertex a number from 1, the same for vertices that can reach each other (Kosaraju's method). */
static const size_t *number_components(Run *run, const Graph *graph)
{
    size_t *component = NEW_ARRAY(run, size_t, graph->vertices.count);
    VertexList finished = list_by_finish(run, graph), stack = {0};
    for (size_t number = finished.count; number; number--) {
        vec_push(run, &stack, finished.items[number - 1]);
        while (stack.count) {
            const Vertex *vertex = stack.items[--stack.count];
            if (component[vertex->index])
                continue;
            component[vertex->index] = number;
            FOR_EACH (edge, &vertex->in)
                vec_push(run, &stack, (*edge)->from);
        }
    }
    return component;
}

static bool is_on_cycle(const size_t *component, const Edge *edge)
{
    return component[edge->from->index] == component[edge->to->index];
}

static void drop_yielding_edges(const size_t *component, EdgeList *edges)
{
    size_t kept = 0;
    FOR_EACH (edge, edges)
        if (!(*edge)->yields || !is_on_cycle(component, *edge))
            edges->items[kept++] = *edge;
    edges->count = kept;
}

static const Vertex *next_on_cycle(Run *run, const size_t *component, const Vertex *vertex)
{
    EdgeList onward = {0};
    FOR_EACH (edge, &vertex->out)
        if (is_on_cycle(component, *edge))
            vec_push(run, &onward, *edge);
    onward = graph_unfold_edges(run, onward);
    arena_safe_point(run);
    FOR_EACH (edge, &onward)
        if (is_on_cycle(component, *edge))
            return (*edge)->to;
    return NULL;
}

static const Error *describe_cycle(Run *run, const size_t *component, const Vertex *start)
{
    Buf names = {.run = run};
    SourcePos pos = NO_POS;
    const Resource *named = NULL;
    size_t count = 0;
    const Vertex *vertex = start;
    do {
        if (!pos.source)
            pos = vertex->resource->pos;
        if (vertex->resource != named && ++count <= CYCLE_NAMES_MAX)
            buf_printf(&names, "%s => ", resource_label(run, vertex->resource));
        named = vertex->resource;
        vertex = next_on_cycle(run, component, vertex);
    } while (vertex && vertex != start);
    error_set(run, pos, "dependency cycle: %s%s%s", buf_str(&names).ptr,
              count > CYCLE_NAMES_MAX ? "... => " : "", resource_label(run, start->resource));
    return error_take(run);
}

static void report_cycles(Run *run, const Graph *graph, ErrorList *cycles)
{
    const size_t *component = number_components(run, graph);
    bool *reported = NEW_ARRAY(run, bool, graph->vertices.count + 1);
    bool *walked = NEW_ARRAY(run, bool, graph->vertices.count);
    FOR_EACH (first, &graph->vertices) {
        const Vertex *vertex = *first;
        if (reported[component[vertex->index]])
            continue;
        reported[component[vertex->index]] = true;
        for (; vertex && !walked[vertex->index]; vertex = next_on_cycle(run, component, vertex))
            walked[vertex->index] = true;
        if (vertex)
            vec_push(run, cycles, describe_cycle(run, component, vertex));
    }
}

void cycles_resolve(Run *run, Graph *graph, ErrorList *cycles)
{
    if (!cycles_exist(run, graph))
        return;
    const size_t *component = number_components(run, graph);
    FOR_EACH (vertex, &graph->vertices) {
        drop_yielding_edges(component, &(*vertex)->in);
        drop_yielding_edges(component, &(*vertex)->out);
    }
    if (cycles_exist(run, graph))
        report_cycles(run, graph, cycles);
}
