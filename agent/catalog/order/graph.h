/* The order of a run: steps, and a start and an end for each container, joined by edges. */
#pragma once

#include "catalog/compile.h"

typedef struct Vertex Vertex;
typedef VEC(Vertex *) VertexList;

typedef struct Edge {
    Vertex *from, *to;
    bool refreshes; /* A change passes along it. */
    bool yields;    /* It is dropped if it is on a cycle. */
} Edge;

typedef VEC(Edge *) EdgeList;

typedef enum VertexRole { VERTEX_STEP, VERTEX_START, VERTEX_END } VertexRole;

struct Vertex {
    const Resource *resource;
    VertexRole role;
    EdgeList in, out;
    size_t rank;     /* Its place in the manifests. Of the vertices that are ready, the least goes first. */
    size_t position; /* In the sorted graph. */
};

typedef struct Graph {
    VertexList vertices; /* By rank. */
    VertexList sorted;
} Graph;

/* It ranks after all that were added before. */
Vertex *graph_add_vertex(Run *run, Graph *graph, const Resource *resource, VertexRole role);
Edge *graph_add_edge(Run *run, Vertex *from, Vertex *to, bool refreshes);
bool graph_has_edge(const Vertex *from, const Vertex *to);
/* Fills in `sorted`, or else adds an error for each cycle. */
void graph_sort(Run *run, Graph *graph, ErrorList *cycles);
