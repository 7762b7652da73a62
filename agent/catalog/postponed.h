/* Attributes whose Deferred is called only when their step's turn has come, as without `preprocess_deferred`.
 * Until then they are not among the resource's attributes, so no type takes a Deferred for a value. */
#pragma once

#include "catalog/catalog.h"

/* Calls them, and sets the attributes to the results. */
int postponed_call(Run *run, const Catalog *catalog, Resource *resource);
/* Like resource_get, but a postponed attribute is its Deferred, also after the call. */
Value postponed_as_declared(const Resource *resource, Str name);
/* Fails, for an attribute that cannot wait. */
int postponed_refuse(Run *run, SourcePos pos, const char *name);
