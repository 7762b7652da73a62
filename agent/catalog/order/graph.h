/* What must come before what in a catalog. A step is one vertex, and a container, such as a class, is two:
 * its start and its end. This is the one place that turns containment and relationships into edges.
 *
 * A bundle (catalog/bundle.h) is a junction: a vertex that stands for an edge from each vertex before it to
 * each after it. It passes on what it gets, as a container's end does, and never leads to another junction.
 */
#pragma once

#include "catalog/compile.h"

typedef struct Vertex Vertex;
typedef VEC(Vertex *) VertexList;

typedef struct Edge {
    Vertex *from, *to;
    bool refreshes;  /* A change passes along it. */
    bool yields;     /* It is dropped if it is on a cycle. */
    bool is_implied; /* Nobody wrote it: it stands for the order of a YAML class. */
    size_t serial;   /* From 1, in the order in which they were added, which is that of every list. */
} Edge;

typedef VEC(Edge *) EdgeList;

typedef enum VertexRole { VERTEX_STEP, VERTEX_START, VERTEX_END, VERTEX_JUNCTION } VertexRole;

struct Vertex {
    const Resource *resource; /* Of a junction: the first that has its bundle. */
    VertexRole role;
    EdgeList in, out;
    size_t index; /* In the graph's vertices, which only ever grow at the end. */
    /* Its place in the manifests. One that was inserted behind another has that one's, and is one deeper. */
    size_t rank, depth;
};

/* A resource's vertices. Of a step, both are the same. */
typedef struct Span {
    Vertex *start, *end;
} Span;

/* Zeroed is empty. */
typedef struct Graph {
    VertexList vertices;
    VEC(Span) spans;  /* By the resource's index. */
    size_t n_edges;   /* That were ever added. */
    Map junctions;    /* By the kind of relationship and the bundle. NULL for one that cannot have any. */
    bool is_unfolded; /* Set it first, to get an edge for each pair in the place of junctions. */
} Graph;

/* Adds its vertices, which rank after all that were added before. */
void graph_add_resource(Run *run, Graph *graph, const Resource *resource);
/* Both are NULL for a resource that is not in the graph. */
Span graph_span(const Graph *graph, const Resource *resource);

/* Once all resources are added: puts this one inside its containers, and adds its explicit relationships.
 * What is not in the catalog is left out, with an error in `faults`. */
void graph_connect(Run *run, Graph *graph, const Catalog *catalog, const Resource *resource,
                   ErrorList *faults);
/* The edge that stands for this resource's relationship to the other, not yet in the graph. */
Edge graph_edge_for(const Graph *graph, const Resource *resource, RelationKind kind, const Resource *other);
void graph_add_edge(Run *run, Graph *graph, Edge edge);
void graph_remove_edge(const Edge *edge);
/* Or NULL. It does not look through junctions. */
Edge *graph_find_edge(const Vertex *from, const Vertex *to);
/* Whether there is such an edge, or a junction that stands for one. */
bool graph_has_edge(const Vertex *from, const Vertex *to);
/* Some of the edges into a vertex, or out of it, as they would be without junctions. What two edges stand for
 * has the serial of the later. */
EdgeList graph_unfold_edges(Run *run, EdgeList edges);

/* Adds steps that come after `origin`, a step, and stand with it before all that follows it. That closes no
 * cycle, and holds up nothing that does not wait for `origin` already. So a walk that has not passed it can
 * go on. */
void graph_insert_behind(Run *run, Graph *graph, Vertex *origin, const ResourceList *steps);
