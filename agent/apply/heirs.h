/* Who makes a refresh whose target is gone. One that is owed to a step which this catalog lacks is an orphan.
 * If the catalog has its cause, the cause's subscribers that no refresh of that cause names are its heirs:
 * any of them may be the same step under a new name. */
#pragma once

#include "apply/refresh_keys.h"
#include "apply/subscribers.h"
#include "state/requests/owed_refreshes.h"

/* Adds what the heirs are owed to `refreshes`, and updates their orphans there. Gives all that it changed. */
OwedRefreshes heirs_inherit(Run *run, RefreshKeys *keys, Subscribers *subscribers, OwedRefreshes *refreshes);
