/* Clears up after a dpkg that was interrupted or has failed. Nothing here removes a package. */
#pragma once

#include "types/package/dpkg.h"

/* These two are `begin` and `finish` of PackageProvider. */
int repair_database(Run *run, const Step *step);
int repair_unfinished(Run *run, const Step *step);
/* For when apt-get has failed on a host that had these incomplete packages. Installs the broken ones again,
 * and what any of them lacks. True if any is now complete; a failure is only logged. */
bool repair_installation(Run *run, const Step *step, const DpkgEntries *incomplete);
