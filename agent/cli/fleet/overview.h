/* How a fleet stands, as `agent fleet` prints it. */
#pragma once

#include "cli/fleet/backlog.h"

typedef struct Overview {
    Members hosts;    /* Those that are asked about. */
    Map backlogs;     /* From a host's name to its Backlog. */
    json_t *standing; /* The standing requests in force, as the JSON has them. */
} Overview;

/* Reads what the view lacks for it. */
int overview_read(Run *run, View *view, const Target *target, Overview *ret_overview);
const Backlog *overview_backlog(const Overview *overview, const Member *member);
/* "raised" if any alarm is active, "clear", or "unknown". */
const char *overview_alarm(const Member *member);

int overview_print_json(Run *run, const Overview *overview);
/* Within TABLE_WIDTH. */
int overview_print_text(Run *run, const Overview *overview);
