/* The types that Ruby's YAML reader, and so Puppet, gives to unquoted scalars. */
#pragma once

#include "lang/value.h"

/* Text that Ruby would make into something that a manifest cannot hold stays text.
 * *ret_doubt says how other readers differ, as the end of a sentence about the scalar; or is NULL. */
Value yaml_scalar_guess(Run *run, Str text, const char **ret_doubt);
