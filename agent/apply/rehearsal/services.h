/* The units that run on the host, and that a run is about. They are started in the view before its steps. */
#pragma once

#include "types/type.h"

/* On the host: the names of its active units, each on a line. This only reads. */
int services_list_active(Run *run, Str *ret_names);

/* The rest is for inside the view. */

/* The units that the run's `service` steps name, and those that its commands give to systemctl. */
StrList services_named(Run *run, const Host *host);
/* Starts those of `named` that are in `active`, and warns of each that does not start. */
int services_start(Run *run, const StrList *named, Str active);
