/* Compares managed files with the ledger. It reads files, and runs nothing. */
#pragma once

#include "state/files/journal.h"
#include "state/files/ledger.h"

#define ALARM_DRIFT "250.900"
/* An alarm's reason names so many files, and counts the rest. */
#define DRIFT_NAMED_MAX 10

typedef struct Baseline {
    LedgerClaims claims; /* By real path. */
    int64_t run;         /* As ledger_get_run gave it then. */
} Baseline;

/* One round of checks: `DriftCheck check = {config, &baseline};`. */
typedef struct DriftCheck {
    const Config *config;
    const Baseline *baseline;
    uint64_t journals_size;
    VEC(Journal) journals; /* Of the runs since the baseline, once a difference was found. */
    ClaimReader reader;
} DriftCheck;

int drift_load(Run *run, State *state, Baseline *ret_baseline);

/* How the file differs; empty if it does not, or only by what a run that is not yet in the ledger did to it.
 * A file that cannot be examined differs, with the cause. */
StrList drift_differences(Run *run, DriftCheck *check, const Claim *claim);
