/* Active alarms, and telling alarms.command of each raise and clear. See requests/owed_classes.c for the
 * out-of-date alarm. */
#pragma once

#include "base/json.h"
#include "state/db.h"

#define ALARM_OUT_OF_DATE "250.001"
/* Changes that alarms.command has not been told of. Past this, the oldest are dropped. */
#define ALARM_EVENTS_MAX 1000

/* Raises the alarm, or gives an active one a new reason. `reason` is masked here. Both calls join the
 * caller's transaction if there is one, and neither writes if nothing changes. */
int alarm_raise(Run *run, State *state, const char *id, const char *severity, Str reason);
int alarm_clear(Run *run, State *state, const char *id);

/* A new array, as `agent alarms --json` prints it. */
int alarm_list(Run *run, State *state, json_t **ret_alarms);

/* 0 if alarms.command has been told of everything; or else a number, which grows with each further change. */
int alarm_has_news(Run *run, State *state);
/* Runs alarms.command for each such change, in order, and waits for it. A failure is logged as a warning,
 * and gives false. Call it outside a transaction. The daemon does it by itself for changes made in it. */
bool alarm_notify(Run *run, State *state);
