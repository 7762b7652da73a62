/* The units that run on the host, and that a run is about. They are started in the view before its steps. */
#pragma once

#include "base/str.h"

/* On the host: the names of its active units, each on a line. This only reads. */
int services_list_active(Run *run, Str *ret_names);

/* In the view: starts those of `named` that are in `active`, and warns of each that does not start. */
int services_start(Run *run, const StrList *named, Str active);
