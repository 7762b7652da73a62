/* The commands and their options: finding, parsing and describing them. */
#pragma once

#include "cli/command.h"

typedef VEC(const CliCommand *) CommandList;
typedef VEC(const Option *) OptionList;

/* Sorted by name. */
CommandList usage_commands(Run *run);
/* Its own, then the USAGE_UNIVERSAL_OPTIONS that every command of `agent` takes. */
#define USAGE_UNIVERSAL_OPTIONS 2
OptionList usage_options(Run *run, const CliCommand *command);
/* Parses `words`, the part of `argv` after the command's name, and returns what its `main` does. */
int usage_run(Run *run, const CliCommand *command, char **argv, char **words);
/* "-e, --execute CODE". */
const char *usage_option_text(Run *run, const Option *option);
int usage_print_overview(Run *run);
int usage_print_command(Run *run, const CliCommand *command);
