/* What the host has of a type, with the attributes that Puppet would read there. It is only for showing. */
#pragma once

#include "types/type.h"

typedef struct Present {
    Str title;
    Hash attributes; /* Without those that it lacks, but for `ensure`. */
} Present;

typedef VEC(Present) PresentList;

/* The one that the resource names, which may be absent; or with no title all that there are, sorted. Of its
 * attributes only those count that say where to look, such as `provider`. It changes nothing. */
int present_find(Run *run, Host *host, const Resource *resource, PresentList *ret_found);
/* Whether present_find can do that for the type. */
bool present_knows(const ResourceType *type);
