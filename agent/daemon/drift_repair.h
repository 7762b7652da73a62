/* With drift.repair, queues a run for the class of a drifted file, or raises an alarm that says why not. */
#pragma once

#include "daemon/extension.h"
#include "state/files/ledger.h"

/* `broken` are all the claims that do not hold, as found since the last run; none is going on. It queues one
 * repair at a time. It returns 1 if it must be called again, since the queue is not empty, and else 0. */
int drift_repair_review(Run *run, Supervisor *supervisor, const LedgerClaims *broken);
