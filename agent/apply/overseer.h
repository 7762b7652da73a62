/* Whoever may look at a run as it goes, and stop it before a change. */
#pragma once

#include "base/run.h"

struct Agenda;
struct Turn;

/* Either function may be NULL. */
typedef struct Overseer {
    /* After the compile, and before any command or step. An error fails the run. */
    int (*sees_agenda)(Run *run, const struct Agenda *agenda, void *context);
    /* Each time that a step has been planned, and before it acts. An error fails the step. */
    int (*sees_turn)(Run *run, const struct Turn *turn, void *context);
    void *context;
} Overseer;
