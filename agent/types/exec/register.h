/* An exec's `register`, `secret` and `read_only`. */
#pragma once

#include "sys/spawn.h"
#include "types/type.h"

int exec_validate_register(Run *run, const Resource *resource);
/* Whether the step runs its command to learn something, which is no change. */
bool exec_is_read_only(const Resource *resource);

/* Whether its guards call for the command: 1, 0 or -1. It is 0 if the step has none, or if they cannot be
 * asked without the attributes that are `lacking`. */
int exec_is_due_without(Run *run, const Step *step, const StrList *lacking);

/* Before the step's `command` runs. */
void exec_prepare_capture(Run *run, const Resource *resource, Command *command);
/* After it has run. Gives its result the output that messages show, and keeps it if it `has_succeeded`. */
void exec_register(Run *run, const Resource *resource, const Command *command, bool has_succeeded,
                   CommandResult *result);
