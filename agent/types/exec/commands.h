/* The commands of an exec, and the settings that they share. `name` is the attribute that holds one. */
#pragma once

#include "types/command.h"

extern const char *const exec_command_attributes[5];

bool exec_is_guard(const char *name);
Value exec_value(const Resource *resource, const char *name);
/* The commands that an attribute holds. Only a guard and `verify` can hold several. */
Array exec_commands(Run *run, const Resource *resource, const char *name);
Shell exec_shell(Run *run, const Resource *resource, const char *name);
int64_t exec_milliseconds(Run *run, const Resource *resource, const char *name, double fallback);
bool exec_read_umask(Run *run, const Resource *resource, mode_t *ret_umask);
bool exec_drops_variable(const Run *run, const Resource *resource, Str setting);
/* All that the command and its guards have in common. */
void exec_add_settings(Run *run, const Resource *resource, Command *command);
/* A command's text, or the program of an argument vector. */
Str exec_leading_text(Value command);
int exec_build_command(Run *run, const Step *step, const char *name, Value value, Command *ret_command);
/* Puppet looks for a command's first program before it runs anything. Without that, the guard
 * `missing | grep x` would answer "no". */
int exec_check_first_program(Run *run, const Resource *resource, Command command);
int exec_fail_command(Run *run, const Resource *resource, const Command *command, CommandResult result,
                      const char *expected);
