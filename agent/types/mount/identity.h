/* Whether what is mounted is what an entry of fstab describes. */
#pragma once

#include "types/mount/fstab.h"
#include "types/mount/mountinfo.h"
#include "types/type.h"

/* `live` is the top mount at its point. `former`, or NULL, is the entry that `entry` takes the place of.
 * A no leads to an unmount, so what cannot be told gives 1. */
int identity_matches(Run *run, const Step *step, const MountTable *table, const LiveMount *live,
                     const FstabEntry *entry, const FstabEntry *former);
/* Fails if it is plain that the entry's device is not there to be mounted in the place of `live`. */
int identity_check_device(Run *run, const Step *step, const LiveMount *live, const FstabEntry *entry);
