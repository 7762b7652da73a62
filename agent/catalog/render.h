/* A compiled catalog, for other programs. */
#pragma once

#include "base/json.h"
#include "catalog/catalog.h"
#include "catalog/site.h"

/* In Puppet's catalog format. As there, it holds Sensitive values in the clear. The caller owns the result.
 */
int render_json(Run *run, Site *site, const Catalog *catalog, json_t **ret_json);
/* For Graphviz: containment as dotted edges, and the explicit relationships as solid ones. */
int render_graph(Run *run, const Catalog *catalog, Str *ret_text);
