/* Which classes a run has put in place. The alarm stands on this, so any doubt counts against a class. */
#pragma once

#include "apply/outcome.h"
#include "catalog/order/graph.h"

/* Fills in outcome->classes from its steps. A class answers for its own steps, for all that it includes,
 * and for what its changes had to refresh. The `requested` ones also answer for the manifest around them. */
void verdict_on_classes(Run *run, const Catalog *catalog, const Graph *graph, const StrList *requested,
                        Outcome *outcome);
