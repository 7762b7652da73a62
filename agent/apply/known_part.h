/* A step that lacks a registered value still says something of the host: that an account exists, say, though
 * its password is not known. */
#pragma once

#include "apply/agenda.h"

/* Plans the step by the attributes that are known, and applies nothing. Gives what that finds amiss, as a
 * clause; or NULL, also if those attributes are too few to tell. */
const char *known_part_find_fault(Run *run, Agenda *agenda, const Step *step);
