/* Missing data is not empty data. A folder that is not mounted looks like a site that sets nothing, and the
 * classes would then succeed on their defaults. */
#pragma once

#include "request/request.h"
#include "state/db.h"

/* What lies beneath a mount point is not the site's data. If that is what the site reads, a binding request
 * fails, and any other run is warned and gives 1. */
int missing_data_check_mounted(Run *run, const Request *request, const Site *site);
/* Before the compile. Fails if a folder had data in an earlier run and has none now. `state` may be NULL;
 * unless it is a dry run, the folders that agent.conf leads to are remembered there. If the site has no data
 * file at all, *ret_empty_folder says where; else it is NULL. */
int missing_data_check(Run *run, State *state, const Request *request, const Site *site,
                       const char **ret_empty_folder);
/* After the compile of such a site. If that asked for any data, or `has_failed`, a binding request fails for
 * this cause, and any other run is warned and gives 1. */
int missing_data_judge(Run *run, const Request *request, const Site *site, const char *empty_folder,
                       bool has_failed);
