/* Finds resource types: the built-in ones first, then those that modules define in Ruby. */
#pragma once

#include "catalog/compile.h"
#include "types/type.h"

typedef VEC(const ResourceType *) ResourceTypeList;

/* Sorted by name. */
ResourceTypeList types_built_in(Run *run);
/* By its lower-case name: 1, 0 or -1. */
int types_find(Run *run, Site *site, Str name, const ResourceType **ret_type);
/* Fills in what the input needs to know of types. */
void types_offer(Run *run, CompileInput *input);
