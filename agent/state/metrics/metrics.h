/* The state in Prometheus's text format, for metrics.file. */
#pragma once

#include "state/db.h"

/* It holds nothing that changes while the state does not. */
int metrics_render(Run *run, State *state, Str *ret_text);
/* Brings the file up to date, if there is to be one. It waits for the disk, and for another process that does
 * the same. A failure is logged as a warning, and gives false. Call it outside a transaction. */
bool metrics_publish(Run *run, State *state);
