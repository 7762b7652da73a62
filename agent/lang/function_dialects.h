/* Where the core functions differ among Puppet's versions. The tables of functions give the newest. */
#pragma once

#include "lang/function.h"

/* Whether the run's Puppet has this core function. If not, a module may have one of that name. */
bool function_is_in_dialect(const Run *run, Str name);
/* The parameters that the function takes in the run's Puppet. */
const char *function_dialect_parameters(const Run *run, const Function *function);
