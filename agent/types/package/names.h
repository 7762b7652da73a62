/* What a declared name means on Debian: which packages on the host, and which to install. Nothing here
 * changes the host. */
#pragma once

#include "types/package/provider.h"

/* apt-get would read these as a pattern, a task, a version or a release. */
#define NAMES_FORBIDDEN " \t?[]^$~=/|"

/* These three are as in PackageProvider. */
int names_validate(Run *run, const Resource *resource);
int names_find(Run *run, const Step *step, bool for_removal, PackageList *ret_packages);
int names_latest(Run *run, const Step *step, const Package *package, const char **ret_version);

/* Sets the task's target to the step's `source`. Fails if that file is not what the step asks for. */
int names_target_file(Run *run, PackageTask *task);
/* Sets it to "NAME" or "NAME=VERSION", for apt-get. */
int names_target_offer(Run *run, PackageTask *task);
/* The name with an architecture, so that apt-get cannot take its last character for an action. */
const char *names_qualified(Run *run, const char *name);
