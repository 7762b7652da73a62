/* When many resources are related to the same many others, each holds one bundle in its `before`, `notify`,
 * `require` or `subscribe`, in the place of all those references. So the catalog and its graph grow with the
 * sum of the two sides, and not their product.
 *
 * Bundles are made when the manifests have been evaluated, and only as items of such an attribute's array.
 * Whatever shows an attribute, or hands it to a manifest or to Ruby, must unfold it first. Only for
 * modules' types does the helper do that itself. */
#pragma once

#include "catalog/catalog.h"

/* Both sides must have this many. */
#define BUNDLE_FROM 8

/* To all else it is a reference, which names nothing. */
Value bundle_new(Run *run, const Array *references);
/* NULL if the value is no bundle. */
const Array *bundle_contents(Value value);
/* Whether an attribute's value holds any. */
bool bundle_is_in(Value value);
/* An attribute's value, with the contents of each bundle in its place. */
Value bundle_unfold(Run *run, Value value);
/* What the references, or strings such as "File[/a]", name. False if any names nothing. */
bool bundle_resolve(Run *run, const Catalog *catalog, const Array *references, ResourceList *ret_resources);
/* Bundles the long arrays that many resources were given as a relationship. */
void bundle_shared_arrays(Run *run, const Catalog *catalog);
