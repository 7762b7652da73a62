/* dpkg-query reads dpkg's whole database for each question, so its answers are kept while that is unchanged.
 */
#pragma once

#include "sys/file_stamp.h"
#include "sys/spawn.h"

#define DPKG_FOLDER "/var/lib/dpkg"
/* Holds the changes that a running or interrupted dpkg has not merged into its status file. */
#define DPKG_JOURNAL DPKG_FOLDER "/updates"

/* Of all that dpkg-query's answers about packages depend on. Zeroed is one that never holds. */
typedef struct DpkgStamp {
    FileStamp files[6];
} DpkgStamp;

/* Take it before asking. */
DpkgStamp dpkg_stamp_take(void);
bool dpkg_stamp_holds(const DpkgStamp *stamp);

/* As spawn_run, for any command of a module's. One that does nothing but ask the system's dpkg-query about
 * packages is not started again while its last answer holds. */
int dpkg_query_run(Run *run, const Command *command, CommandResult *ret_result);
