/* Whether a folder lies on a file system that is yet to be mounted. Paths are absolute. */
#pragma once

#include "base/run.h"

/* The mount point that /etc/fstab has for `folder`, if nothing is mounted there; else NULL. */
const char *mount_point_unmounted(Run *run, const char *folder);
/* The same, or else an empty folder above a `folder` that does not exist, which is what is left of a mount
 * that fstab does not know. */
const char *mount_point_suspected(Run *run, const char *folder);
