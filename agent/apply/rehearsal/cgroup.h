/* A control group for the view, below the caller's. The view's systemd takes it for the whole hierarchy. */
#pragma once

#include "base/run.h"

#include <sys/types.h>

typedef struct ViewCgroup {
    const char *path; /* NULL if there is none. */
    int fd;           /* Locked for as long as the group is in use. */
    int lifeline;
    pid_t warden; /* Removes the group if the caller is killed. */
} ViewCgroup;

/* Also removes the groups beside it that nobody uses any more. */
int cgroup_make(Run *run, ViewCgroup *ret_cgroup);
/* In a child: moves into the group, and into a namespace that has the group for its root. */
int cgroup_join(Run *run, ViewCgroup *cgroup);
/* In the maker: ends the group's processes and removes it. Does nothing if there is none. */
void cgroup_remove(Run *run, ViewCgroup *cgroup);
