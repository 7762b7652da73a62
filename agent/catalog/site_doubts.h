/* What a run says of its site without stopping: options that choose no data, and data that goes unused. */
#pragma once

#include "base/log.h"
#include "catalog/site.h"
#include "yaml/yaml.h"

/* Call it after the lookups, as it reads no file that they did not. `given` has the options that the site was
 * opened with. It keeps the run's error. */
YamlDoubtList site_doubts_find(Run *run, const Site *site, const SiteOptions *given);
/* Logs those. A caller that expects Puppet gets them only with --verbose, since Puppet has none. */
void site_doubts_log(Run *run, const YamlDoubtList *doubts, const SiteOptions *given, LogLevel level);
/* Finds them, and logs them as warnings. */
void site_doubts_warn(Run *run, const Site *site, const SiteOptions *given);
