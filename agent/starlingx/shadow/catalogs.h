/* How two catalogs, in the form that `agent compile` prints, differ. */
#pragma once

#include "base/map.h"
#include "starlingx/shadow/record.h"

/* `agent` is as in an Evidence. Teaches `run` the Sensitive values of Puppet's catalog.
 * Gives, as keys, the resources that are not the same in each of the agent's compiles. */
Map shadow_compare_catalogs(Run *run, const json_t *puppet, const json_t *agent, ShadowRecord *record);

/* A list of strings, sorted and without repeats, as "a, b". */
Str shadow_set_text(Run *run, const json_t *list);
