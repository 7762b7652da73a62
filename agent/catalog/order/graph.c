#include "catalog/order/graph.h"
#include "base/buf.h"

/* A longer cycle is named in part. */
#define CYCLE_NAMES_MAX 40

Vertex *graph_add_vertex(Run *run, Graph *graph, const Resource *resource, VertexRole role)
{
    Vertex *vertex = NEW(run, Vertex);
    *vertex = (Vertex){.resource = resource, .role = role, .rank = graph->vertices.count};
    vec_push(run, &graph->vertices, vertex);
    return vertex;
}

Edge *graph_add_edge(Run *run, Vertex *from, Vertex *to, bool refreshes)
{
    Edge *edge = NEW(run, Edge);
    *edge = (Edge){.from = from, .to = to, .refreshes = refreshes};
    vec_push(run, &from->out, edge);
    vec_push(run, &to->in, edge);
    return edge;
}

bool graph_has_edge(const Vertex *from, const Vertex *to)
{
    const EdgeList *fewer = from->out.count < to->in.count ? &from->out : &to->in;
    FOR_EACH (edge, fewer)
        if ((*edge)->from == from && (*edge)->to == to)
            return true;
    return false;
}

/* `heap` is a binary heap, with the least rank first. */
static void heap_push(Run *run, VertexList *heap, Vertex *vertex)
{
    vec_push(run, heap, vertex);
    size_t at = heap->count - 1;
    for (; at && heap->items[(at - 1) / 2]->rank > vertex->rank; at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = vertex;
}

static Vertex *heap_pop(VertexList *heap)
{
    Vertex *least = heap->items[0], *last = heap->items[--heap->count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        if (child + 1 < heap->count && heap->items[child + 1]->rank < heap->items[child]->rank)
            child++;
        if (last->rank < heap->items[child]->rank)
            break;
        heap->items[at] = heap->items[child];
    }
    heap->items[at] = last;
    return least;
}

/* False if a cycle left some vertices out. */
static bool sort_by_rank(Run *run, Graph *graph)
{
    size_t *waiting_for = NEW_ARRAY(run, size_t, graph->vertices.count);
    VertexList ready = {0};
    FOR_EACH (vertex, &graph->vertices) {
        waiting_for[(*vertex)->rank] = (*vertex)->in.count;
        if ((*vertex)->in.count == 0)
            heap_push(run, &ready, *vertex);
    }
    graph->sorted.count = 0;
    while (ready.count) {
        Vertex *vertex = heap_pop(&ready);
        vertex->position = graph->sorted.count;
        vec_push(run, &graph->sorted, vertex);
        FOR_EACH (edge, &vertex->out)
            if (--waiting_for[(*edge)->to->rank] == 0)
                heap_push(run, &ready, (*edge)->to);
    }
    return graph->sorted.count == graph->vertices.count;
}

/* The vertices in the order in which a depth-first search leaves them. Chains are long, so no recursion. */
static VertexList list_by_finish(Run *run, const Graph *graph)
{
    size_t *edges_taken = NEW_ARRAY(run, size_t, graph->vertices.count);
    bool *seen = NEW_ARRAY(run, bool, graph->vertices.count);
    VertexList finished = {0}, stack = {0};
    FOR_EACH (root, &graph->vertices) {
        for (Vertex *next = *root; next || stack.count;) {
            if (next && !seen[next->rank]) {
                seen[next->rank] = true;
                vec_push(run, &stack, next);
            }
            next = NULL;
            if (stack.count == 0)
                break;
            Vertex *top = stack.items[stack.count - 1];
            if (edges_taken[top->rank] < top->out.count)
                next = top->out.items[edges_taken[top->rank]++]->to;
            else
                vec_push(run, &finished, stack.items[--stack.count]);
        }
    }
    return finished;
}

/* For each rank a number from 1, the same for vertices that can reach each other (Kosaraju's method). */
static const size_t *number_components(Run *run, const Graph *graph)
{
    size_t *component = NEW_ARRAY(run, size_t, graph->vertices.count);
    VertexList finished = list_by_finish(run, graph), stack = {0};
    for (size_t number = finished.count; number; number--) {
        vec_push(run, &stack, finished.items[number - 1]);
        while (stack.count) {
            const Vertex *vertex = stack.items[--stack.count];
            if (component[vertex->rank])
                continue;
            component[vertex->rank] = number;
            FOR_EACH (edge, &vertex->in)
                vec_push(run, &stack, (*edge)->from);
        }
    }
    return component;
}

static bool is_on_cycle(const size_t *component, const Edge *edge)
{
    return component[edge->from->rank] == component[edge->to->rank];
}

static void drop_yielding_edges(const size_t *component, EdgeList *edges)
{
    size_t kept = 0;
    FOR_EACH (edge, edges)
        if (!(*edge)->yields || !is_on_cycle(component, *edge))
            edges->items[kept++] = *edge;
    edges->count = kept;
}

static const Vertex *next_on_cycle(const size_t *component, const Vertex *vertex)
{
    FOR_EACH (edge, &vertex->out)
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
        vertex = next_on_cycle(component, vertex);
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
        if (reported[component[vertex->rank]])
            continue;
        reported[component[vertex->rank]] = true;
        for (; vertex && !walked[vertex->rank]; vertex = next_on_cycle(component, vertex))
            walked[vertex->rank] = true;
        if (vertex)
            vec_push(run, cycles, describe_cycle(run, component, vertex));
    }
}

void graph_sort(Run *run, Graph *graph, ErrorList *cycles)
{
    if (sort_by_rank(run, graph))
        return;
    const size_t *component = number_components(run, graph);
    FOR_EACH (vertex, &graph->vertices) {
        drop_yielding_edges(component, &(*vertex)->in);
        drop_yielding_edges(component, &(*vertex)->out);
    }
    if (!sort_by_rank(run, graph))
        report_cycles(run, graph, cycles);
}
