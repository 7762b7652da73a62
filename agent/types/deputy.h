/* A deputy is a built-in type that takes the place of a module's, since it is faster, atomic, and known to
 * drift and rollback. It gives way where the module path has that module and a run needs more of it. */
#pragma once

#include "types/type.h"

/* Before anything is validated: gives the module's own type to each resource whose type gives way. */
int deputies_give_way(Run *run, Host *host);
/* Replaces *type with the module's own, if it gives way in this run. `asker` is what needs it. */
int deputy_resolve(Run *run, Host *host, const Resource *asker, const ResourceType **type);
