/* What an exec asks of the host: its guards before the command, and `verify` after it. */
#pragma once

#include "types/type.h"

/* 1 if the command should run. Guards are asked in Puppet's order. */
int exec_guards_allow(Run *run, const Step *step);
int exec_verify(Run *run, const Step *step);
