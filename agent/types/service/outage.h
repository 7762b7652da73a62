/* A restart takes a running service down, and the agent answers for it until the step has succeeded. So the
 * restart is noted in the state folder. While the note is there, a later run or a rollback starts the service
 * if it is down, also where nothing declares that it should run. */
#pragma once

#include "types/service/provider.h"

void outage_begin(Run *run, const Service *service);
bool outage_is_open(Run *run, const Service *service);
void outage_end(Run *run, const Service *service);
