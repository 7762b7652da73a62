/* Goes through a graph in its order: of the vertices that wait for nothing, the one that ranks first. */
#pragma once

#include "catalog/order/graph.h"

/* `Frontier frontier = {.graph = graph};`, and then frontier_admit. */
typedef struct Frontier {
    const Graph *graph;
    VEC(size_t) waiting_for; /* By index: how many of the vertices before it have not been passed. */
    VertexList ready;        /* A binary heap. */
    size_t passed;
} Frontier;

/* Takes in the vertices that it does not know yet: at the start, and after graph_insert_behind. */
void frontier_admit(Run *run, Frontier *frontier);
/* Hands out the next vertex, to be passed or given back. NULL if none is ready. */
Vertex *frontier_next(Frontier *frontier);
/* What follows it no longer waits for it. */
void frontier_pass(Run *run, Frontier *frontier, const Vertex *vertex);
void frontier_give_back(Run *run, Frontier *frontier, Vertex *vertex);
/* Whether all were passed. If none is ready or handed out and this is false, there is a cycle. */
bool frontier_is_through(const Frontier *frontier);
