/* Which steps a change refreshes: directly, or through the containers between them. */
#pragma once

#include "catalog/order/graph.h"

/* What has been found so far, so that the steps of one class share the search. Zeroed is empty. */
typedef struct Subscribers {
    VEC(struct Reach *) reaches; /* By the vertex's index. */
} Subscribers;

/* Each once, and the source itself if its type refreshes itself. A `noop` step is never among them.
 * Many sources may be given the same list. */
VertexList subscribers_of(Run *run, Subscribers *subscribers, Vertex *source);
