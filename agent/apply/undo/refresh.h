/* Once files are restored, refreshes what subscribes to them. Nothing else is applied. */
#pragma once

#include "apply/job.h"

/* Walks the agenda of the run that is undone. `run` must know that site's secrets, and no others. */
int refresh_subscribers(Run *run, Agenda *agenda, const Request *request, const Aftermath *aftermath,
                        Outcome *outcome);
/* The same, on an agenda that is compiled now. An error with no steps, as from the compile, is not logged. */
Outcome refresh_anew(Run *run, const Job *job, const Aftermath *aftermath);
