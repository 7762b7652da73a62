/* A copy-on-write view of every file system of the host. */
#pragma once

#include "apply/rehearsal/mounts.h"

/* One mount of the host. The other paths are relative to View.stage_fd. */
typedef struct Layer {
    const char *path;
    const char *before; /* As the host has it, read-only. */
    const char *after;  /* As the view has it, without the mounts below it. */
    const char *upper;  /* What was written; NULL for a single file that is mounted. */
} Layer;

typedef struct View {
    bool is_for_systemd;
    int stage_fd;
    VEC(Layer) layers;
    HostMountList read_only; /* What view_seal protects. */
} View;

/* For process 1 of a new PID namespace: builds the view in a mount namespace of its own, and makes it this
 * process's root. No writable mount of the host is then left within its reach. A view that is for
 * systemd shows the process's cgroup namespace, which must be its own, in place of the host's cgroups. */
int view_enter(Run *run, bool is_for_systemd, View *ret_view);
/* Makes read-only what is so on the host. Until then, stand-ins can be put there. */
int view_seal(Run *run, const View *view);
