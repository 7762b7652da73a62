/* What a run means for the classes that were requested of the host, which may be others than its own. This
 * finds the facts, and state/requests/settlement.c draws the conclusions. */
#pragma once

#include "apply/agenda.h"
#include "apply/outcome.h"
#include "request/request.h"
#include "state/files/tracker.h"
#include "state/requests/settlement.h"

/* Before the first step: see settlement_doubt. */
int assessment_doubt(Run *run, State *state, int64_t run_number, const Request *request,
                     const Agenda *agenda);
/* The same, afterwards, for a run that could not be followed: these classes, or those that have lost a
 * file. */
int assessment_doubt_classes(Run *run, State *state, int64_t run_number, const StrList *names);
int assessment_doubt_removed(Run *run, State *state, int64_t run_number);
/* After the last change: fills in end->bearings. */
int assessment_of_run(Run *run, State *state, const Request *request, const Agenda *agenda,
                      const Outcome *outcome, const Disturbances *disturbances, RunEnd *end);
/* The same for a rollback. */
int assessment_of_rollback(Run *run, State *state, const Disturbances *disturbances, RunEnd *end);
/* The same before a run that Puppet makes, whose catalog and changes are not known. It also raises the
 * doubt. */
int assessment_of_fallback(Run *run, State *state, int64_t run_number, const Request *request, RunEnd *end);
