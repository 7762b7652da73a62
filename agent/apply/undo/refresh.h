/* Once files are restored, refreshes what subscribes to them. Nothing else is applied. */
#pragma once

#include "apply/agenda.h"
#include "apply/outcome.h"
#include "request/request.h"

/* Steps are known by their paths (Step.path), masked. */
typedef struct Aftermath {
    StrList restored; /* Their files were restored, so they count as changed. */
    StrList due;      /* Refreshed too, whatever they subscribe to by now. */
    StrList mended;   /* If refreshed, these are applied too: services that a refresh may have left down. */
} Aftermath;

/* Walks the agenda of the run that is undone. `run` must know that site's secrets, and no others. */
int refresh_subscribers(Run *run, Agenda *agenda, const Request *request, const Aftermath *aftermath,
                        Outcome *outcome);
