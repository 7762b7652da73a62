/* The commands that a step starts. */
#pragma once

#include "base/log.h"
#include "sys/shell.h"
#include "types/type.h"

/* A command with no argv yet, under the step's sandbox, with the step on the progress line, and without the
 * caller's HOME, USER and LOGNAME. */
int step_command(Run *run, const Step *step, Command *ret_command);
/* The same for a system tool whose output is read: in the C locale, with stdout as data, and with the
 * system's folders at the end of PATH. */
int step_tool(Run *run, const Step *step, TextList argv, Command *ret_command);
/* Makes such a tool of a command that belongs to no step. */
void command_set_tool(Run *run, Command *command, TextList argv);
/* Runs such a tool. Anything but exit code 0 is an error. ret_stdout may be NULL. */
int step_run_tool(Run *run, const Step *step, TextList argv, Str *ret_stdout);
/* Runs such a tool for its exit code. A signal, 126 and 127 are errors. */
int step_ask_tool(Run *run, const Step *step, TextList argv, CommandResult *ret_result);

/* Runs a command for its exit code. A timeout, a signal, 126 and 127 are errors. */
int command_ask(Run *run, const Command *command, CommandResult *ret_result);
/* Whether step_tool would find the program. */
bool tool_is_installed(Run *run, const char *program);

/* For a type's `validate`: each value of the attribute must be one line with no NUL, and none of `forbidden`.
 */
int argument_check(Run *run, const Resource *resource, const char *name, const char *forbidden);
/* The same for the resource's name, which must also not be empty or look like an option. */
int argument_check_name(Run *run, const Resource *resource, const char *forbidden);
/* Refuses, as unsupported, a `provider` that is not among these, which are separated by spaces. */
int provider_check(Run *run, const Resource *resource, const char *supported);

/* The shell for a resource's commands: bash for a YAML step, with errexit unless it is a guard, and /bin/sh
 * for a manifest's resource. */
Shell command_shell(const Resource *resource, bool is_guard);
/* Sets the argv from a PARAM_COMMAND value: text for the shell, or an argument vector. */
int command_from_value(Run *run, Shell shell, Value value, Command *command);
/* For a type's `lint`: fails on a syntax error in `value`, which is the attribute `name` or an item of it.
 * Warns of programs that `context`, which may be NULL, would not find. */
int command_lint(Run *run, const Host *host, const Resource *resource, const char *name, Value value,
                 Shell shell, const Command *context);

/* What `refresh` gives when there was nothing to do. Puppet still counts that as a refresh and passes it on.
 */
int refresh_was_needless(Step *step);
/* The level at which the step's changes and output are logged. */
LogLevel step_log_level(Run *run, const Step *step);
