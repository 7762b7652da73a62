/* The units of systemd that a run is about, as far as its text tells. */
#pragma once

#include "types/type.h"

/* A larger script is not searched. */
#define NAMED_UNITS_SCRIPT_SIZE_MAX MIB

/* Those of its `service` steps, and those that its commands, their scripts and its packages give to systemctl
 * or the like. Verbs and options are among them, since no unit of the host has such a name. */
StrList named_units_find(Run *run, const Host *host);
