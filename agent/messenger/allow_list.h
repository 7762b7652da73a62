/* The system calls that the messenger needs beyond those of any confined child. */
#pragma once

#include "ipc/confine.h"

ConfineRules allow_messaging_calls;
/* Call it first, since no library can be loaded afterwards. Before glibc 2.34 even /etc/hosts and DNS are
 * read by plug-ins. */
void load_resolver(void);
