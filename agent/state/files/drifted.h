/* The files that the daemon's watch last found to differ. */
#pragma once

#include "state/db.h"

/* So many paths are kept. The count is always whole. */
#define DRIFTED_PATHS_MAX 500

typedef struct Drifted {
    /* The watch was working when the daemon last ran. If not, having no path does not mean no drift. */
    bool is_watched;
    StrList paths; /* Masked, and fit to be shown. */
    int64_t count;
} Drifted;

/* Counts a path, and keeps it if there is room. It is masked here. */
void drifted_add(Run *run, Drifted *drifted, const char *path);
int drifted_get(Run *run, State *state, Drifted *ret_drifted);
/* Joins the caller's transaction, and writes nothing if nothing changes. */
int drifted_put(Run *run, State *state, const Drifted *drifted);
