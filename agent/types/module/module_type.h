/* Resource types that modules define in Ruby. Their providers run in the Ruby helper. */
#pragma once

#include "types/type.h"

/* Finds lib/puppet/type/NAME.rb on the module path: 1, 0 or -1. Ruby starts only if there is such a file.
 * The type lives as long as the run, and the same name gives the same pointer. */
int module_type_find(Run *run, Site *site, Str name, const ResourceType **ret_type);

/* Whether module_type_find made this type. */
bool module_type_is(const ResourceType *type);
