/* Values on stdout, for `lookup` and `facts`. They were asked for, so they are not masked. */
#pragma once

#include "cli/command.h"
#include "lang/value.h"

/* With --json, as JSON. Without, a string is printed as it is, and anything else as JSON. */
int print_value(Run *run, const Args *args, Value value);
/* As JSON on one line. */
int print_value_text(Run *run, Value value, const char **ret_text);
