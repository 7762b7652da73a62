/* With drift.repair, queues a run for the class of a drifted file, or raises an alarm that says why not. */
#pragma once

#include "daemon/extension.h"
#include "state/files/ledger.h"

/* `broken` are all the claims that do not hold. It queues one repair at a time. It returns 1 if it must be
 * called again, since a run is going on or waits, and else 0. */
int drift_repair_review(Run *run, Supervisor *supervisor, const LedgerClaims *broken);
