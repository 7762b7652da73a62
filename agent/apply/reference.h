/* What a request would do now: its catalog is compiled beside a run's, only to be compared with it. Nothing
 * is logged or applied, and the facts are the run's own, so that what the run did to the host makes no
 * difference. */
#pragma once

#include "apply/agenda.h"
#include "request/request.h"
#include "state/requests/demands.h"

/* The request that made this demand, with the run's config uuid. NULL if it was not kept, as code given with
 * -e is not. */
const Request *reference_request(Run *run, const Demand *demand, const char *config_uuid);
/* NULL if it does not compile. */
const Shapes *reference_compile(Run *run, const Agenda *agenda, const Request *request);
/* Whether the class, and all that it brings in, are alike in both. */
bool reference_agrees(Run *run, const Shapes *reference, const Shapes *shapes, Str name);
