/* The process that the observer in Puppet (ruby/helper/shadow) starts for each run. It is given three pipes:
 *
 *   0   Puppet's catalog, once that is compiled
 *   1   nothing is written here: Puppet waits for it to close, before it changes the host
 *   3   what Puppet did, when it ends */
#pragma once

#include "starlingx/staging.h"

/* Has the call planned, compares, and records the result. `config_path` is as for config_load. */
int shadow_watch(Run *run, const char *config_path, const ScriptCall *call);
