/* Asks, starts, stops and restarts a service: by the resource's own commands, or else as its provider does.
 */
#pragma once

#include "types/service/provider.h"

/* How long a status may lag behind a command, unless `verify.settle_ms` is longer. */
#define SERVICE_LAG_MS 5000
/* The same where a mismatch only warns, and so is worth less of a wait. */
#define SERVICE_LAG_IF_WARNING_MS 1000

int64_t service_lag_ms(const Service *service);
/* Sets service->status. */
int service_read_status(Run *run, Service *service);
/* `verb` is "start", "stop" or "restart". Whether it had that effect is for the read-back to see. */
int service_control(Run *run, Service *service, const char *verb);
/* Adds the journal since that time to the current error, and gives -1. */
int service_explain(Run *run, const Service *service, int64_t since_ms);
