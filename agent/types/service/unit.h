/* What systemd says of a unit. */
#pragma once

#include "types/type.h"

typedef struct Unit {
    bool is_known; /* systemd has answered. If not, only `needs_reload` may be set. */
    bool needs_reload;
    Str id; /* Its full name, with an alias resolved. */
    Str load_state, active_state, sub_state, result;
    Str type, bus_name; /* Of a service. */
    bool remains_after_exit;
    bool was_skipped;        /* A condition was not met at its last start. */
    int64_t job;             /* The number of a start or stop that is queued or under way; or 0. */
    Str invocation;          /* New with each start. */
    int64_t restarts;        /* Those by Restart=, since it was last started on request. */
    int64_t active_since_ms; /* On the monotonic clock. */
    int64_t exit_code, exit_status;
    StrList triggered_by; /* The sockets, timers and paths that start it. */
    StrList carried;      /* The units that it starts later, or that are restarted with it. */
    StrList needed;       /* Those that are started with it. */
} Unit;

typedef VEC(Unit) UnitList;

/* A name that systemd does not take for one unit, such as a template's, gives a unit that is not known. */
int unit_read(Run *run, const Step *step, const char *name, Unit *ret_unit);
int units_read(Run *run, const Step *step, const StrList *names, UnitList *ret_units);
/* With ".service", unless it ends in a type. */
const char *unit_full_name(Run *run, const char *name);

/* Whether `is-active` or `is-enabled` has printed a state, and not nothing or a stand-in's chatter. */
bool unit_is_state(Str output);
/* Its process has ended, and Restart= will start another. */
bool unit_awaits_restart(const Unit *unit);
/* Whether systemd calls it active as soon as it has a process, which may not yet have read its settings. */
bool unit_is_active_at_once(const Unit *unit);
/* "failed (exit status 1)". */
const char *unit_state_text(Run *run, const Unit *unit);

/* Adds to the current error what the unit has logged since that time on the wall clock, if anything. */
void unit_quote_journal(Run *run, const Step *step, const char *name, int64_t since_ms);
