/* A dry run still runs the site's code: facts, functions, providers' queries, `onlyif` and `unless`. Some of
 * StarlingX's guards write files. A rehearsal's view would stop that, but in it they would find no service,
 * process or disk, and answer otherwise than they do to Puppet. */
#pragma once

#include "base/run.h"

/* From here on, this process and all that it starts can write to no file of the host, and can change no
 * mount, kernel module, clock or host name. They still reach the host's sockets, network, processes and
 * devices. After a failure, run nothing. */
int read_only_enter(Run *run);
