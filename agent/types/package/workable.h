/* Finds the tasks that a provider can carry out at once, when it has refused all of them together. */
#pragma once

#include "types/package/provider.h"

/* How many groups of pinned tasks are tried, each of which fails alone. */
#define WORKABLE_GROUPS_MAX 100

/* Whether the task installs something other than what the provider would pick as a dependency. Only such
 * tasks can need each other's company. */
bool workable_is_pinned(const PackageTask *task);
/* Keeps their order. Of two that exclude each other, the earlier is chosen. */
int workable_choose(Run *run, const PackageProvider *provider, const PackageTaskList *tasks,
                    PackageTaskList *ret_tasks);
