/* `$this_host`: the name, personality and labels that agent.conf, a request or the options give the host. */
#pragma once

#include "catalog/site.h"

/* A hash of `name`, `personality` (or undef) and `labels`. Of two labels with one key the first counts. */
const Hash *this_host_describe(Run *run, const Config *config, const SiteOptions *options);
