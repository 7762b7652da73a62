/* The kernel's table of mounts, for the plans of many steps. It is read again after any step has acted, and
 * whenever the kernel says that it has changed. */
#pragma once

#include "types/mount/mountinfo.h"
#include "types/type.h"

typedef struct KnownMounts {
    MountTable table;
    Map by_point; /* To the mounts that are there. */
    int fd;       /* It becomes ready when something is mounted, unmounted, moved or remounted. */
    bool is_read;
    size_t n_acts; /* The host's, when it was. */
} KnownMounts;

/* They last until the next call. */
int known_mounts_read(Run *run, Host *host, const KnownMounts **ret_known);
/* As mountinfo_top, in known->table. */
const LiveMount *known_mounts_top(Run *run, const KnownMounts *known, Str point);
