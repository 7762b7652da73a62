/* Calls of apt and dpkg in a rehearsal. Outside one, each function that runs a command is spawn_run. */
#pragma once

#include "types/command.h"

#include <time.h>

/* apt-get has a stand-in, which is to see the calls of a real run and no others. */
void rehearsed_leave_apt_alone(void);

/* For a `package` step. What apt-get needs is downloaded first, by a call that installs nothing. */
int rehearsed_run_tool(Run *run, const Command *command, CommandResult *ret_result);
/* For an `exec` step. A plain `apt-get update` can download. Any other command cannot, and if it tries to
 * refresh apt's lists, they are refreshed after it. */
int rehearsed_run_command(Run *run, const Step *step, const Command *command, CommandResult *ret_result);
/* For a failure of another provider's tool: in a rehearsal, adds a note. Gives -1. */
int rehearsed_explain(Run *run, const Step *step);

/* Whether any of that has used apt or dpkg. */
bool rehearsed_used_packages(void);
/* Whether a file's ctime shows that it was last changed during a `package` step's call of one. */
bool rehearsed_was_installing(struct timespec changed);
