/* Some built-in types stand in for a module's, since they are faster, atomic, and known to drift and
 * rollback. Where the module path has that module and a run needs more of it than ours can do, they give way
 * to it. */
#pragma once

#include "types/type.h"

/* Before anything is validated: gives the module's own type to each resource whose type gives way. */
int stand_ins_give_way(Run *run, Host *host);
/* Replaces *type with the module's own, if it gives way in this run. */
int stand_in_resolve(Run *run, Host *host, const ResourceType **type);
