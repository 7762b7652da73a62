/* The shell provider: turns the text of a command into the process that runs it. */
#pragma once

#include "sys/spawn.h"

/* Zeroed is Puppet's way: /bin/sh, with no options. */
typedef struct Shell {
    const char *program; /* NULL for /bin/sh. */
    bool errexit;        /* -e, and -o pipefail in the shells that have it. */
    bool always;         /* Even for a plain command. */
} Shell;

/* Whether it speaks the language of sh. It may be any program that takes -c, such as python3. */
bool shell_is_bourne(Shell shell);

/* Sets the command's argv and label. Set its environment and cwd first, since they decide what is found.
 * A plain command, which has no shell syntax and names an installed program, is started directly: otherwise
 * `pgrep -f x` would find its own shell. Fails if the text holds a NUL. */
int shell_prepare(Run *run, Shell shell, Str text, Command *command);

/* Whether the exit code is a shell's "not executable" or "not found". That is never a command's answer. */
bool shell_could_not_run(const CommandResult *result);

/* One word that a shell reads back as exactly this text. */
Str shell_quote(Run *run, Str text);
/* A command line that a shell reads back as exactly these arguments. */
Str shell_join(Run *run, const TextList *argv);

/* Has the shell parse the text, and runs none of it. Fails with the shell's own complaint. */
int shell_check_syntax(Run *run, Shell shell, Str text);
/* Until this run ends, a script that has passed is not shown to the shell again, by any run. */
void shell_remember_sound_scripts(Run *run);
/* The programs that the text starts by a literal name, as far as can be told without running it. */
StrList shell_programs(Run *run, Shell shell, Str text);
/* The text's first word after any `!`, if that is such a name; else empty. */
Str shell_first_program(Str text);
/* The words of a text that only starts one program, if the shell expands nothing in them. They may have
 * single quotes, and `2>/dev/null` or `2>&1` may follow. */
bool shell_literal_words(Run *run, Str text, TextList *ret_words);
/* Whether the text is only words, the first of them not the shell's own: a keyword, a builtin that no program
 * can stand in for, or an assignment. */
bool shell_is_plain(Str text);
