/* The ways in which a run can fall short of its request although none of its steps has failed. */
#pragma once

#include "apply/agenda.h"
#include "apply/outcome.h"
#include "request/request.h"

/* Takes out of place, in the outcome, the classes that a logged error, or a change of the site during the
 * run, casts doubt on. A binding request then fails too, as it does if `noop` or tags have left something
 * out. `agenda` is NULL where Puppet made the run, and the site is looked at again only with
 * `rechecks_inputs`. */
void shortfall_find(Run *run, const Request *request, const Agenda *agenda, bool rechecks_inputs,
                    Outcome *outcome);
/* Takes the run's error, which no one step or class answers for, and so all do. */
void shortfall_fail_all(Run *run, Outcome *outcome);
