/* The types that Puppet 5.5 has built in, and the agent lacks. Modules mention them, in collectors and
 * virtual resources, so they compile. A resource of one is refused before any change. */
#pragma once

#include "types/type.h"

bool refused_type_find(Run *run, Str name, const ResourceType **ret_type);
