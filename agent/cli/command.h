/* A subcommand: one file, which ends with REGISTER(commands, its_command). */
#pragma once

#include "lang/value.h"

typedef struct Config Config;

typedef enum ExitStatus { EXIT_OK = 0, EXIT_FAILED = 1, EXIT_DIFFERENT = 2, EXIT_USAGE = 64 } ExitStatus;

/* A table of these ends with {0}. In a name, '-' and '_' are the same. */
typedef struct Option {
    const char *name;
    char letter;       /* Or 0. */
    bool is_setting;   /* One of Puppet's. A command that lists one takes them all, into `Args.settings`. */
    const char *value; /* "FILE"; NULL for a flag. With "NAME..." it takes the words that follow too. */
    const char *help;
    const char *alias; /* Another name for it, or NULL. */
} Option;

typedef struct Args {
    const struct CliCommand *command;
    Map options;   /* From a name to a TextList. */
    Hash settings; /* Text or booleans, by name. The command's other options win over one of the same name. */
    TextList operands;
    char **argv; /* All of the program's arguments, for a command that another program carries out. */
} Args;

#define OPTION_TABLES_MAX 6

typedef struct CliCommand {
    const char *program;  /* Another program's name, for a command that stands in for it; or NULL. */
    const char *name;     /* NULL if that program has no subcommands. */
    const char *synopsis; /* What follows the name in the usage line. */
    const char *summary;
    const Option *options[OPTION_TABLES_MAX]; /* --config and --help come by themselves. */
    size_t operands_min, operands_max;
    bool reports; /* It takes --json. */
    /* An exit status; or -1, and the run's error is printed and the status is 1. */
    int (*main)(Run *run, const Args *args);
} CliCommand;

/* "agent apply". `command` may be NULL. */
const char *cli_command_words(Run *run, const CliCommand *command);

bool args_flag(const Args *args, const char *name);
/* The last value given, or NULL. */
const char *args_text(const Args *args, const char *name);
/* Every value given. */
StrList args_list(Run *run, const Args *args, const char *name);
/* Every value given, each split at its commas. */
StrList args_names(Run *run, const Args *args, const char *name);
/* Leaves *number alone if the option is absent. On a bad value, says so and returns false: exit EXIT_USAGE.
 */
bool args_integer(Run *run, const Args *args, const char *name, int64_t least, int64_t most, int64_t *number);
/* Prints the complaint and where to find help, and returns EXIT_USAGE. */
PRINTF(3, 4) int args_refuse(Run *run, const Args *args, const char *format, ...);

/* Writes a result to stdout, as it is. Free text goes through log_clean first. */
PRINTF(2, 3) int cli_print(Run *run, const char *format, ...);
