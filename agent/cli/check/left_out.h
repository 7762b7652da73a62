/* The steps that `when` or `for_each` leaves out here, and that another host may run. */
#pragma once

#include "catalog/compile.h"

/* Adds the wrong types and shell syntax errors of their attributes to `errors`. */
void check_left_out_steps(Run *run, const Catalog *catalog, ErrorList *errors);
