/* Sees to it that a graph can be walked to its end. */
#pragma once

#include "catalog/order/graph.h"

bool cycles_exist(Run *run, const Graph *graph);
/* Drops the edges that yield and are on a cycle, and adds an error for each cycle that is left, step by
 * step. */
void cycles_resolve(Run *run, Graph *graph, ErrorList *cycles);
