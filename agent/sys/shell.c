#include "sys/shell.h"

#include "base/buf.h"
#include "base/map.h"
#include "base/path.h"

#include <string.h>

#define SYNTAX_CHECK_TIMEOUT_MS 30000

/* Makes bash say which line ended a script. The script comes in a variable, since bash outlives its last line
 * once it has a trap, and `pgrep -f` would find the text in its arguments. The `eval` itself is no line. */
#define SCRIPT_VARIABLE "AGENT_SCRIPT"
#define SCRIPT_RUNNER                                                                                        \
    "trap '[[ ! -o errexit || $BASH_COMMAND == *" SCRIPT_VARIABLE "* ]] || "                                 \
    "echo \"line $LINENO of the script failed\" >&2 || :' ERR; "                                             \
    "eval \"unset " SCRIPT_VARIABLE "; $" SCRIPT_VARIABLE "\""

static const char *program_of(Shell shell)
{
    return shell.program ? shell.program : "/bin/sh";
}

static bool shell_is(Shell shell, const char *name)
{
    return str_is(path_name(str_from(program_of(shell))), name);
}

bool shell_is_bourne(Shell shell)
{
    return str_ends_with(str_from(program_of(shell)), STR("sh"));
}

static TextList shell_argv(Run *run, Shell shell)
{
    const char *program = program_of(shell);
    if (!shell.errexit || !shell_is_bourne(shell))
        return ARGV(run, program);
    if (shell_is(shell, "bash") || shell_is(shell, "zsh") || shell_is(shell, "ksh"))
        return ARGV(run, program, "-e", "-o", "pipefail");
    return ARGV(run, program, "-e");
}

int shell_prepare(Run *run, Shell shell, Str text, Command *command)
{
    if (str_has_nul(text))
        return error_set(run, NO_POS, "a command cannot hold a NUL byte");
    command->label = str_c(run, text);

    if (!shell.always && shell_is_bourne(shell) && shell_is_plain(text)) {
        command->argv = (TextList){0};
        for (Str word; str_next_word(&text, &word);)
            vec_push(run, &command->argv, str_c(run, word));
        /* If there is no such program, the shell may know the word, and otherwise says what is wrong. */
        if (spawn_find_program(run, command))
            return 0;
    }
    command->argv = shell_argv(run, shell);
    vec_push(run, &command->argv, "-c");
    bool names_lines = shell.errexit && shell_is(shell, "bash") && str_contains(str_trim(text), STR("\n"));
    vec_push(run, &command->argv, names_lines ? SCRIPT_RUNNER : command->label);
    if (names_lines)
        vec_push(run, &command->environment, text_format(run, SCRIPT_VARIABLE "=%s", command->label));
    return 0;
}

bool shell_could_not_run(const CommandResult *result)
{
    return result->exit_code == 126 || result->exit_code == 127;
}

Str shell_quote(Run *run, Str text)
{
    static const char harmless[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+.,:/@";
    Str copy = str_copy(run, text);
    if (copy.len && strspn(copy.ptr, harmless) == copy.len)
        return copy;
    Buf out = {.run = run};
    buf_add_char(&out, '\'');
    buf_add(&out, str_replace(run, text, STR("'"), STR("'\\''")));
    buf_add_char(&out, '\'');
    return buf_str(&out);
}

Str shell_join(Run *run, const TextList *argv)
{
    StrList words = {0};
    FOR_EACH (word, argv)
        vec_push(run, &words, shell_quote(run, str_from(*word)));
    return str_join(run, &words, STR(" "));
}

static struct {
    Run *run; /* NULL while nothing is remembered. */
    Map scripts;
} sound;

static void forget_sound_scripts(UNUSED void *data)
{
    memset(&sound, 0, sizeof sound);
}

void shell_remember_sound_scripts(Run *run)
{
    sound.run = run;
    run_defer(run, forget_sound_scripts, NULL);
}

int shell_check_syntax(Run *run, Shell shell, Str text)
{
    if (shell_is_plain(text) || !shell_is_bourne(shell))
        return 0;
    Str script = sound.run ? str_concat(run, str_format(run, "%s\n", program_of(shell)), text) : STR("");
    if (map_has(&sound.scripts, script))
        return 0;
    Command command = {.argv = ARGV(run, program_of(shell), "-n"),
                       .environment = ARGV(run, "LC_ALL=C", "BASH_ENV", "ENV"),
                       .input = text,
                       .timeout_ms = SYNTAX_CHECK_TIMEOUT_MS};
    /* With -n, the script's own `shopt -s extglob` is not carried out. */
    if (shell_is(shell, "bash") && str_contains(text, STR("extglob")))
        command.argv = ARGV(run, program_of(shell), "-n", "-O", "extglob");

    CommandResult result;
    TRY(spawn_run(run, &command, &result));
    if (result.exit_code == 0 && sound.run)
        map_set(sound.run, &sound.scripts, str_copy(sound.run, script), NULL);
    if (result.exit_code == 0)
        return 0;
    Str complaint;
    if (result.exit_code < 0 || !str_next_line(&result.output, &complaint))
        return spawn_fail(run, &command, &result, NULL);
    return error_set(run, NO_POS, "shell syntax error: %.*s", STR_ARG(complaint));
}
