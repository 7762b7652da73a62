#include "catalog/order/graph.h"

#include <assert.h>

static Vertex *add_vertex(Run *run, Graph *graph, const Resource *resource, VertexRole role)
{
    Vertex *vertex = NEW(run, Vertex);
    size_t index = graph->vertices.count;
    *vertex = (Vertex){.resource = resource, .role = role, .index = index, .rank = index};
    vec_push(run, &graph->vertices, vertex);
    return vertex;
}

void graph_add_resource(Run *run, Graph *graph, const Resource *resource)
{
    bool is_step = resource->kind == RESOURCE_PLAIN;
    Span span = {.start = add_vertex(run, graph, resource, is_step ? VERTEX_STEP : VERTEX_START)};
    span.end = is_step ? span.start : add_vertex(run, graph, resource, VERTEX_END);
    while (graph->spans.count <= resource->index)
        vec_push(run, &graph->spans, (Span){0});
    graph->spans.items[resource->index] = span;
}

Span graph_span(const Graph *graph, const Resource *resource)
{
    Span span = resource->index < graph->spans.count ? graph->spans.items[resource->index] : (Span){0};
    return span.start && span.start->resource == resource ? span : (Span){0};
}

/* Of a resource that must be there. */
static Span span_of(const Graph *graph, const Resource *resource)
{
    Span span = graph_span(graph, resource);
    assert(span.start && span.end);
    return span;
}

Edge graph_edge_for(const Graph *graph, const Resource *resource, RelationKind kind, const Resource *other)
{
    bool comes_first = relationship_kinds[kind].comes_first;
    return (Edge){.from = span_of(graph, comes_first ? resource : other).end,
                  .to = span_of(graph, comes_first ? other : resource).start,
                  .refreshes = relationship_kinds[kind].refreshes};
}

void graph_add_edge(Run *run, Edge edge)
{
    Edge *added = NEW(run, Edge);
    *added = edge;
    vec_push(run, &edge.from->out, added);
    vec_push(run, &edge.to->in, added);
}

static void unlist(EdgeList *edges, const Edge *edge)
{
    size_t kept = 0;
    FOR_EACH (other, edges)
        if (*other != edge)
            edges->items[kept++] = *other;
    edges->count = kept;
}

void graph_remove_edge(const Edge *edge)
{
    unlist(&edge->from->out, edge);
    unlist(&edge->to->in, edge);
}

Edge *graph_find_edge(const Vertex *from, const Vertex *to)
{
    const EdgeList *fewer = from->out.count < to->in.count ? &from->out : &to->in;
    FOR_EACH (edge, fewer)
        if ((*edge)->from == from && (*edge)->to == to)
            return *edge;
    return NULL;
}

static void add_relationships(Run *run, Graph *graph, const Catalog *catalog, const Resource *resource,
                              RelationKind kind, ErrorList *faults)
{
    const Attribute *attribute = resource_attribute(resource, relationship_kinds[kind].attribute);
    if (!attribute)
        return;
    const Array *references = value_flatten(run, attribute->value);
    FOR_EACH (reference, references) {
        Resource *other;
        if (reference->kind == VALUE_UNDEF)
            continue;
        if (catalog_resolve(run, catalog, *reference, attribute->pos, &other) < 0) {
            vec_push(run, faults, error_take(run));
            continue;
        }
        Edge edge = graph_edge_for(graph, resource, kind, other);
        size_t from_end = references->count - (size_t)(reference - references->items);
        edge.is_implied = kind == RELATION_REQUIRE && from_end <= resource->implied_requires;
        graph_add_edge(run, edge);
    }
}

void graph_connect(Run *run, Graph *graph, const Catalog *catalog, const Resource *resource,
                   ErrorList *faults)
{
    Span span = span_of(graph, resource);
    FOR_EACH (container, &resource->containers) {
        Span outer = graph_span(graph, *container);
        if (!outer.start) {
            error_set(run, resource->pos, "it is inside %s, which is virtual and was not realized",
                      resource_label(run, *container));
            vec_push(run, faults, error_take(run));
            continue;
        }
        if (!resource_list_has(&resource->late_containers, *container))
            graph_add_edge(run, (Edge){.from = outer.start, .to = span.start, .refreshes = true});
        graph_add_edge(run, (Edge){.from = span.end, .to = outer.end, .refreshes = true});
    }
    if (span.start != span.end)
        graph_add_edge(run, (Edge){.from = span.start, .to = span.end});
    for (size_t kind = 0; kind < COUNT_OF(relationship_kinds); kind++)
        add_relationships(run, graph, catalog, resource, (RelationKind)kind, faults);
}

void graph_insert_behind(Run *run, Graph *graph, Vertex *origin, const ResourceList *steps)
{
    EdgeList following = origin->out;
    FOR_EACH (step, steps) {
        graph_add_resource(run, graph, *step);
        Vertex *vertex = span_of(graph, *step).start;
        assert(origin->role == VERTEX_STEP && vertex->role == VERTEX_STEP);
        vertex->rank = origin->rank;
        vertex->depth = origin->depth + 1;
        FOR_EACH (edge, &following)
            graph_add_edge(run, (Edge){.from = vertex, .to = (*edge)->to, .refreshes = (*edge)->refreshes});
        graph_add_edge(run, (Edge){.from = origin, .to = vertex});
    }
}
