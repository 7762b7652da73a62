/* Has systemd load the unit files and drop-ins that changed, however they were changed. */
#pragma once

#include "config/config.h"

/* What one run knows of them. Zeroed is a run that has changed nothing. */
typedef struct UnitFiles {
    bool has_begun;
    bool is_watching;  /* systemd runs, and this process may tell it to reload. */
    bool has_failed;   /* The last reload did. */
    uint64_t seen;     /* The fingerprint of the files when they were last looked at. */
    int64_t loaded_ns; /* When systemd had last loaded them, by then. */
    uint64_t reloaded; /* The same at this run's last reload. */
} UnitFiles;

/* Before each change of a run. Only the first call does anything. */
void unit_files_watch(Run *run, UnitFiles *files, const Config *config);
/* Before a command that may use a unit: loads what this run has changed. A failure is only a warning, since
 * that command may be what mends it. */
void unit_files_load_changes(Run *run, UnitFiles *files);
/* Before a start, stop or restart: also loads what was changed before this run. */
int unit_files_load_all(Run *run, UnitFiles *files);
/* Reloads in any case. */
int unit_files_reload(Run *run);
/* At the end of a real run: loads what is left of its changes, and of those of a run that was killed. */
int unit_files_finish(Run *run, UnitFiles *files, const Config *config);
