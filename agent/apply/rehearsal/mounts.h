/* The host's mounts. */
#pragma once

#include "base/run.h"

typedef struct HostMount {
    const char *path;
    const char *type;
    unsigned long flags; /* Of MS_RDONLY, MS_NOSUID and MS_NOEXEC. */
} HostMount;

typedef VEC(HostMount) HostMountList;

/* The topmost mount at each path, parents first. The first is "/". */
int mounts_list(Run *run, HostMountList *ret_mounts);
