/* Missing data is not empty data. A folder that is not mounted looks like a site that sets nothing, and the
 * classes would then succeed on their defaults. */
#pragma once

#include "request/request.h"
#include "state/db.h"

/* Fails if a data folder holds no data file, and either held one in an earlier run, or is all the data of a
 * binding request. `state` may be NULL. Unless it is a dry run, the folders that agent.conf leads to are
 * remembered there. */
int missing_data_check(Run *run, State *state, const Request *request, const Site *site);
