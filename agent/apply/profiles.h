/* Which sandbox profile a step's commands get. The first of these that names one decides:
 *   1. the step's own `sandbox`, or that of the nearest YAML type around it;
 *   2. for each class around it, innermost first: that class's entry in agent.conf, then its `sandbox`;
 *   3. the agent.conf entry of a class that includes the step's class, since many only include others.
 * Without any, a YAML step is "standard" and a manifest's resource "unconfined". */
#pragma once

#include "types/type.h"

/* Fails if the resource names a profile that does not exist. */
int profiles_check(Run *run, const Host *host, const Resource *resource);
/* The name for each step, by the resource's index. */
const char **profiles_choose(Run *run, const Host *host);

/* Without a catalog: the classes and YAML types that have a profile other than "unconfined" in any run that
 * reaches them. From each name, in lower case, to its profile. A class that only inherits one is not among
 * them, since the class that it inherits from is in the same run. */
int profiles_confined_classes(Run *run, const Config *config, const SiteOptions *options, Map *ret_classes);
