#include "catalog/order/graph.h"

#include "catalog/bundle.h"

#include <assert.h>
#include <stdlib.h>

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

void graph_add_edge(Run *run, Graph *graph, Edge edge)
{
    Edge *added = NEW(run, Edge);
    *added = edge;
    added->serial = ++graph->n_edges;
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

static bool is_junction(const Vertex *vertex)
{
    return vertex->role == VERTEX_JUNCTION;
}

bool graph_has_edge(const Vertex *from, const Vertex *to)
{
    bool goes_forward = from->out.count < to->in.count;
    FOR_EACH (edge, goes_forward ? &from->out : &to->in) {
        const Vertex *next = goes_forward ? (*edge)->to : (*edge)->from;
        if (next == (goes_forward ? to : from) ||
            (is_junction(next) && (goes_forward ? graph_find_edge(next, to) : graph_find_edge(from, next))))
            return true;
    }
    return false;
}

typedef struct Unfolded {
    Edge edge;
    size_t earlier; /* The other serial, if it stands for two edges. */
} Unfolded;

static int compare_unfolded(const void *first, const void *second)
{
    const Unfolded *a = first, *b = second;
    if (a->edge.serial != b->edge.serial)
        return a->edge.serial < b->edge.serial ? -1 : 1;
    return (a->earlier > b->earlier) - (a->earlier < b->earlier);
}

static Unfolded join_edges(const Edge *in, const Edge *out)
{
    return (Unfolded){.edge = {.from = in->from,
                               .to = out->to,
                               .refreshes = out->refreshes,
                               .serial = MAX_OF(in->serial, out->serial)},
                      .earlier = MIN_OF(in->serial, out->serial)};
}

EdgeList graph_unfold_edges(Run *run, EdgeList edges)
{
    VEC(Unfolded) all = {0};
    EdgeList sorted = {0};
    bool has_junction = false;

    FOR_EACH (edge, &edges)
        has_junction |= is_junction((*edge)->from) || is_junction((*edge)->to);
    if (!has_junction)
        return edges;
    FOR_EACH (edge, &edges) {
        if (is_junction((*edge)->to))
            FOR_EACH (out, &(*edge)->to->out)
                vec_push(run, &all, join_edges(*edge, *out));
        else if (is_junction((*edge)->from))
            FOR_EACH (in, &(*edge)->from->in)
                vec_push(run, &all, join_edges(*in, *edge));
        else
            vec_push(run, &all, (Unfolded){.edge = **edge});
    }
    if (all.count > 1)
        qsort(all.items, all.count, sizeof *all.items, compare_unfolded);
    FOR_EACH (unfolded, &all)
        vec_push(run, &sorted, &unfolded->edge);
    return sorted;
}

/* One of a resource's attributes, on its way into the graph. */
typedef struct Relating {
    Graph *graph;
    const Catalog *catalog;
    const Resource *resource;
    RelationKind kind;
    SourcePos pos;
    ErrorList *faults;
} Relating;

static void relate_to_one(Run *run, const Relating *relating, Value reference, bool is_implied)
{
    Resource *other;
    if (catalog_resolve(run, relating->catalog, reference, relating->pos, &other) < 0) {
        vec_push(run, relating->faults, error_take(run));
        return;
    }
    Edge edge = graph_edge_for(relating->graph, relating->resource, relating->kind, other);
    edge.is_implied = is_implied;
    graph_add_edge(run, relating->graph, edge);
}

/* Puts the resource before the junction, or after it. */
static void attach(Run *run, const Relating *relating, Vertex *junction, const Resource *resource,
                   bool comes_first)
{
    Span span = span_of(relating->graph, resource);
    graph_add_edge(run, relating->graph,
                   (Edge){.from = comes_first ? span.end : junction,
                          .to = comes_first ? junction : span.start,
                          .refreshes = relationship_kinds[relating->kind].refreshes});
}

/* NULL if one of the references names nothing, which is a fault of each resource that has it. */
static Vertex *junction_for(Run *run, const Relating *relating, const Array *references)
{
    Graph *graph = relating->graph;
    /* A bundle has an item for each kind, and more. */
    Str key = map_address_key(run, &references->items[relating->kind]);
    ResourceList others;

    if (graph->is_unfolded || map_has(&graph->junctions, key))
        return map_get(&graph->junctions, key);
    Vertex *junction = NULL;
    if (bundle_resolve(run, relating->catalog, references, &others)) {
        junction = add_vertex(run, graph, relating->resource, VERTEX_JUNCTION);
        /* It goes first, so that what follows it is ready as soon as it would be without it. */
        junction->rank = 0;
        junction->depth = SIZE_MAX;
        FOR_EACH (other, &others)
            attach(run, relating, junction, *other, !relationship_kinds[relating->kind].comes_first);
    }
    map_set(run, &graph->junctions, key, junction);
    return junction;
}

static void relate_to_bundle(Run *run, const Relating *relating, const Array *references)
{
    Vertex *junction = junction_for(run, relating, references);
    if (junction)
        attach(run, relating, junction, relating->resource, relationship_kinds[relating->kind].comes_first);
    else
        FOR_EACH (reference, references)
            relate_to_one(run, relating, *reference, false);
}

static void add_relationships(Run *run, Relating relating)
{
    const Resource *resource = relating.resource;
    const Attribute *attribute = resource_attribute(resource, relationship_kinds[relating.kind].attribute);
    if (!attribute)
        return;
    relating.pos = attribute->pos;
    const Array *references = value_flatten(run, attribute->value);
    FOR_EACH (reference, references) {
        size_t from_end = references->count - (size_t)(reference - references->items);
        if (bundle_contents(*reference))
            relate_to_bundle(run, &relating, bundle_contents(*reference));
        else if (reference->kind != VALUE_UNDEF)
            relate_to_one(run, &relating, *reference,
                          relating.kind == RELATION_REQUIRE && from_end <= resource->implied_requires);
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
            graph_add_edge(run, graph, (Edge){.from = outer.start, .to = span.start, .refreshes = true});
        graph_add_edge(run, graph, (Edge){.from = span.end, .to = outer.end, .refreshes = true});
    }
    if (span.start != span.end)
        graph_add_edge(run, graph, (Edge){.from = span.start, .to = span.end});
    for (size_t kind = 0; kind < COUNT_OF(relationship_kinds); kind++)
        add_relationships(run, (Relating){.graph = graph,
                                          .catalog = catalog,
                                          .resource = resource,
                                          .kind = (RelationKind)kind,
                                          .faults = faults});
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
            graph_add_edge(run, graph,
                           (Edge){.from = vertex, .to = (*edge)->to, .refreshes = (*edge)->refreshes});
        graph_add_edge(run, graph, (Edge){.from = origin, .to = vertex});
    }
}
