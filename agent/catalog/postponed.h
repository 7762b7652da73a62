/* Attributes whose Deferred is called only when their step's turn has come, as without `preprocess_deferred`,
 * and always for a registered value.
 * Until then they are not among the resource's attributes, so no type takes a Deferred for a value. */
#pragma once

#include "catalog/catalog.h"

/* Calls them, and sets the attributes to the results. */
int postponed_call(Run *run, const Catalog *catalog, Resource *resource);
/* The same for each that can be called. Gives the names of the others. */
StrList postponed_call_known(Run *run, const Catalog *catalog, Resource *resource);
/* Before a second walk, in which commands may register other values. */
void postponed_forget_registered(const Catalog *catalog);
/* Whether the resource's `condition` holds: 1, 0 or -1. */
int postponed_test(Run *run, const Catalog *catalog, const Resource *resource);
/* If postponed_call or that has just failed because a command has not run, its registration; else NULL. */
const struct Registration *postponed_take_lacking(const Catalog *catalog);
/* Whether a postponed attribute is made of a registered value. */
bool postponed_is_registered(Run *run, const Catalog *catalog, const Attribute *attribute);
/* Like resource_get, but a postponed attribute is its Deferred, also after the call. */
Value postponed_as_declared(const Resource *resource, Str name);
/* Fails, for an attribute that cannot wait. */
int postponed_refuse(Run *run, SourcePos pos, const char *name);
