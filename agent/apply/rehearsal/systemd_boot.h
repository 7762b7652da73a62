/* A boot that starts none of what the host has enabled. All of this is only for inside the view. */
#pragma once

#include "sys/spawn.h"

/* Clears away the state of the host's systemd, and writes what the boot needs. */
int systemd_boot_prepare(Run *run);
/* For process 1. Returns only if it fails. */
int systemd_boot_exec(Run *run);
/* For another process, once systemd answers. The view is to have that host name again. */
int systemd_boot_finish(Run *run, const char *host_name);

/* Whether the unit is one of those stages of a boot, such as "multi-user.target", that count as reached. */
bool systemd_boot_has_stage(const char *unit);
/* Whether systemd keeps its own state at this normalized path, and below it. */
bool systemd_boot_owns(const char *path);
/* A call of systemctl, with a time limit. */
Command systemd_boot_command(Run *run, TextList argv);
