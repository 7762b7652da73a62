/* The view's own systemd, on a host that runs one. It boots when something in the view first speaks to it. */
#pragma once

#include "apply/rehearsal/cgroup.h"
#include "apply/rehearsal/changes.h"
#include "apply/rehearsal/leftovers.h"

typedef struct ViewSystemd {
    ViewCgroup cgroup;
    const Error *obstacle; /* Why the view can have none; or NULL. */
    LeftoverList stale;    /* What a boot removes. */
    struct Boot *boot;     /* Shared by all of the rehearsal's processes. */
} ViewSystemd;

/* On the host. */

bool systemd_runs_on_host(void);
/* What merely keeps systemd from booting is no error yet, since the run may not need it. */
int systemd_prepare(Run *run, ViewSystemd **ret_systemd);
void systemd_release(Run *run, ViewSystemd *systemd);

/* In the view's process 1. */

/* Before the view is built. */
void systemd_join_cgroup(Run *run, ViewSystemd *systemd);
/* Once it is isolated: returns in a new process, and leaves process 1 to become systemd. */
int systemd_stand_by(Run *run, ViewSystemd *systemd);

/* Afterwards. */

/* Keeps what it has written for itself out of the report. */
void systemd_hide_state(Run *run, const ViewSystemd *systemd, ChangeFilter *filter);
/* Fails if it was asked for and did not boot. */
int systemd_check(Run *run, const ViewSystemd *systemd);
