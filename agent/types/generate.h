/* For types that add resources to the catalog, or keep a table for the length of a run. */
#pragma once

#include "types/type.h"

/* The map in host->caches under this name, made on first use. */
Map *host_table(Run *run, Host *host, Str name);

/* A resource with no attributes, placed where its generator is. Set those, then call catalog_add. */
Resource *generate_resource(Run *run, const ResourceType *type, Str title, const Resource *generator);
