#include "base/clock.h"
#include "base/log.h"
#include "base/path.h"
#include "base/secrets.h"
#include "base/span.h"
#include "catalog/postponed.h"
#include "catalog/registration.h"
#include "types/exec/commands.h"
#include "types/exec/questions.h"
#include "types/exec/register.h"
#include "types/params.h"
#include "types/rehearsed/calls.h"

#include <poll.h>
#include <string.h>

#define SLEEP_SLICE_MS 200

static const ParamSpec exec_params[] = {
    {"command", PARAM_COMMAND, PARAM_NAMEVAR,
     .help =
         "What to run: text for the shell, or a list of a program and its arguments. A YAML step must give "
         "it; a manifest's resource runs its title by default."},
    {"creates", PARAM_PATH, PARAM_LIST, .help = "Skip the command if any of these paths exists."},
    {"cwd", PARAM_PATH, .help = "The directory in which the command and its guards run."},
    {"environment", PARAM_STRING, PARAM_LIST | PARAM_VARIABLES,
     .help =
         "More variables for the command and its guards: `NAME=value` strings or, in YAML, a map. This is "
         "how data reaches shell text."},
    {"errexit", PARAM_BOOLEAN, PARAM_YAML_ONLY,
     .help = "Whether a failing line or pipeline ends the command (`-e -o pipefail`). True by default."},
    {"group", PARAM_STRING, .help = "The group to run as, by name or number. By default the user's own."},
    {"logoutput", PARAM_ENUM, .choices = "true|false|on_failure",
     .help =
         "When to log what the command printed; `on_failure` by default. With `false`, errors do not show "
         "it either."},
    {"onlyif", PARAM_COMMAND, PARAM_LIST, .help = "Run the command only if each of these guards exits 0."},
    {"path", PARAM_STRING, PARAM_LIST,
     .help = "The `PATH` of the command and its guards: a list, or folders joined by `:`. By default the "
             "agent's."},
    {"provider", PARAM_ENUM, .choices = "posix|shell",
     .help = "`shell` uses a shell even for a plain command, which `posix`, the default, starts directly."},
    {"read_only", PARAM_BOOLEAN, PARAM_YAML_ONLY | PARAM_EARLY,
     .help = "The command only reads. To run it is no change, so it notifies nothing. A dry run runs it too, "
             "unless an earlier step would have changed something."},
    {"refresh", PARAM_COMMAND, .help = "What to run on a refresh, in place of the command."},
    {"refreshonly", PARAM_BOOLEAN, .help = "Run only on a refresh. Guards still apply."},
    {"register", PARAM_STRING, PARAM_YAML_ONLY | PARAM_EARLY,
     .help = "A name under which later steps find what the command printed and returned, as in "
             "`%{registered.NAME.stdout}`. There are also `stderr`, `status` and `ran`."},
    {"returns", PARAM_INTEGER, PARAM_LIST,
     .help = "The exit codes that mean success; 0 by default. 126 and 127 are always errors."},
    {"secret", PARAM_BOOLEAN, PARAM_YAML_ONLY | PARAM_EARLY,
     .help = "Never show the command or what it prints. What later steps make of its registered output is "
             "hidden too."},
    {"shell", PARAM_STRING, PARAM_YAML_ONLY,
     .help = "The shell that reads the command and its guards; `/bin/bash` by default."},
    {"timeout", PARAM_NUMBER,
     .help =
         "Seconds after which a try or a guard fails and all its processes are ended; 300 by default, and 0 "
         "for no limit."},
    {"tries", PARAM_INTEGER, .help = "How often to try before failing; 1 by default."},
    {"try_sleep", PARAM_NUMBER, .help = "Seconds to wait between tries; 0 by default."},
    {"umask", PARAM_MODE,
     .help = "The umask of the command and its guards, in octal. By default the agent's."},
    {"unless", PARAM_COMMAND, PARAM_LIST, .help = "Skip the command if any of these guards exits 0."},
    {"user", PARAM_STRING,
     .help = "The user to run as, by name or number, with that user's groups, `HOME`, `USER` and `LOGNAME`."},
    {"verify", PARAM_COMMAND, PARAM_LIST,
     .help = "After the command has run, each of these must exit 0, or the step has failed. They have the "
             "command's settings. Puppet has no such attribute."},
};

/* The value within a Sensitive "NAME=value" is a secret by itself. */
static int validate_environment(Run *run, const Resource *resource, Value value, bool sensitive)
{
    sensitive |= value.kind == VALUE_SENSITIVE;
    value = value_unwrap(value);
    if (value.kind == VALUE_ARRAY) {
        FOR_EACH (item, value.array)
            TRY(validate_environment(run, resource, *item, sensitive));
        return 0;
    }
    if (value.kind == VALUE_UNDEF)
        return 0;
    Str name, content;
    if (value.kind != VALUE_STRING || !str_cut(value.string, STR("="), &name, &content) || !name.len ||
        str_has_nul(value.string))
        return error_set(run, param_pos(resource, "environment"),
                         "each setting in 'environment' must be NAME=value, with no NUL byte");
    if (exec_drops_variable(run, resource, value.string))
        log_notice(run, "%s: Puppet %s does not set '%.*s', whose value is empty",
                   resource_label(run, resource), dialect_of(run)->name, STR_ARG(name));
    if (sensitive && content.len)
        secrets_add(run, content);
    return 0;
}

static int exec_validate(Run *run, UNUSED Host *host, const Resource *resource)
{
    mode_t mask;
    if (param_is_set(resource, "umask") && !exec_read_umask(run, resource, &mask))
        return error_set(run, param_pos(resource, "umask"), "'umask' must be octal, such as '077'");
    if (param_integer(resource, "tries", 1) < 1)
        return error_set(run, param_pos(resource, "tries"), "'tries' must be 1 or more");
    if (param_number(run, resource, "try_sleep", 0) < 0)
        return error_set(run, param_pos(resource, "try_sleep"), "'try_sleep' cannot be negative");
    if (!str_trim(param_str(run, resource, "command")).len ||
        (param_is_set(resource, "command") && !param_list(run, resource, "command").count))
        return error_set(run, param_pos(resource, "command"), "'command' is empty");
    static const char *const words[] = {"user", "group", "path", "shell"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        TRY(argument_check(run, resource, words[i], ""));
    TRY(exec_validate_register(run, resource));
    return validate_environment(run, resource, resource_get(resource, "environment"), false);
}

static int exec_lint(Run *run, Host *host, const Resource *resource)
{
    Command context = {0};
    exec_add_settings(run, resource, &context);
    for (size_t i = 0; i < COUNT_OF(exec_command_attributes); i++) {
        const char *name = exec_command_attributes[i];
        if (value_holds(postponed_as_declared(resource, str_from(name)), VALUE_DEFERRED))
            continue;
        Array commands = exec_commands(run, resource, name);
        FOR_EACH (value, &commands)
            TRY(command_lint(run, host, resource, name, *value, exec_shell(run, resource, name), &context));
    }
    return 0;
}

/* As in Puppet, a command needs the file whose absolute path starts any of its lines. */
static void relate_to_programs(Run *run, Host *host, Value command, RelationList *relations)
{
    Str rest = exec_leading_text(command);
    for (Str line, program; str_next_line(&rest, &line);) {
        bool named = str_starts_with(line, STR("\"/"))
                         ? str_cut(str_skip(line, 1), STR("\""), &program, &line)
                         : path_is_absolute(line) && str_next_word(&line, &program);
        if (named)
            relate_to(run, host, relations, RELATION_REQUIRE, "file", program);
    }
}

static int exec_relate(Run *run, Host *host, const Resource *resource, RelationList *relations)
{
    if (param_is_set(resource, "cwd"))
        relate_to(run, host, relations, RELATION_REQUIRE, "file", param_str(run, resource, "cwd"));
    if (param_is_set(resource, "user"))
        relate_to(run, host, relations, RELATION_REQUIRE, "user", param_str(run, resource, "user"));
    for (size_t i = 0; i < COUNT_OF(exec_command_attributes); i++) {
        Array commands = exec_commands(run, resource, exec_command_attributes[i]);
        FOR_EACH (command, &commands)
            if (strcmp(exec_command_attributes[i], "refresh") != 0)
                relate_to_programs(run, host, *command, relations);
    }
    return 0;
}

static int build_action(Run *run, const Step *step, const char *name, Command *ret_command)
{
    TRY(exec_build_command(run, step, name, exec_value(step->resource, name), ret_command));
    if (strcmp(name, "command") == 0)
        exec_prepare_capture(run, step->resource, ret_command);
    return 0;
}

static ChangeValue shown_command(Run *run, const Command *command)
{
    if (command->sensitive)
        return change_hidden(HIDING_SENSITIVE);
    return change_value(run, command->label ? str_trim(str_from(command->label))
                                            : spawn_masked_argv(run, command));
}

static Change change_of_running(Run *run, const Step *step, const Command *command)
{
    StrList accepted = param_list(run, step->resource, "returns");
    return (Change){.property = "returns",
                    .kind = CHANGE_RUN,
                    .before = change_value(run, STR("notrun")),
                    .after =
                        change_value(run, accepted.count ? str_join(run, &accepted, STR(",")) : STR("0")),
                    .detail = shown_command(run, command)};
}

static bool is_success(const StrList *accepted, const CommandResult *result)
{
    int64_t code;
    FOR_EACH (text, accepted)
        if (str_to_int(*text, 10, &code) && code == result->exit_code)
            return code >= 0 && !shell_could_not_run(result);
    return false;
}

static void sleep_between_tries(Run *run, const char *progress, int64_t duration_ms)
{
    SPAN(.kind = SPAN_WAIT, .name = STR("try_sleep"));
    int64_t end = clock_monotonic_ms() + duration_ms;
    for (int64_t left = duration_ms; left > 0; left = end - clock_monotonic_ms()) {
        AUTO_RUN Run scratch = {0};
        log_progress(run, str_format(&scratch, "%s failed; next in %.1f s", progress, (double)left / 1000));
        poll(NULL, 0, (int)MIN_OF(left, SLEEP_SLICE_MS));
    }
}

/* `memory` holds the output of the last try alone. */
static int try_command(Run *run, const Step *step, Command command, const StrList *accepted, int64_t tries,
                       Run *memory, CommandResult *ret_result)
{
    const char *subject = command.progress;
    command.memory = memory;
    for (int64_t try = 1;; try++) {
        if (tries > 1)
            command.progress =
                text_format(run, "%s: try %lld of %lld", subject, (long long)try, (long long)tries);
        log_debug(run, "%s: running %s", command.progress, spawn_label(run, &command));
        TRY(rehearsed_run_command(run, step, &command, ret_result));
        if (try == tries || is_success(accepted, ret_result) || ret_result->exit_code == 127)
            return 0;
        run_done(memory);
        sleep_between_tries(run, command.progress, exec_milliseconds(run, step->resource, "try_sleep", 0));
    }
}

static bool error_shows_it_all(Str output)
{
    size_t lines = 0;
    for (Str rest = output, line; str_next_line(&rest, &line);)
        lines++;
    return lines <= SPAWN_NOTE_LINES_MAX && output.len <= SPAWN_NOTE_SIZE_MAX;
}

static void log_output(Run *run, const Step *step, const Command *command, const CommandResult *result,
                       bool failed)
{
    const Resource *resource = step->resource;
    if (param_is(run, resource, "logoutput", "false") || !result->output.len)
        return;
    /* A manifest's log has the lines in any case, where Puppet's operators look for them. */
    if (!param_is(run, resource, "logoutput", "true") &&
        (!failed || (resource->from_yaml && error_shows_it_all(result->output))))
        return;

    LogLevel level = step_log_level(run, step);
    AUTO_RUN Run masking = {.secrets = run->secrets};
    Str rest = command->sensitive ? STR("[output redacted]") : secrets_mask(&masking, result->output);
    if (result->output_cut && !command->sensitive)
        log_write(run, level, "%s/returns: [earlier output was left out]", step->path);
    Str prefix = str_format(run, "%s/returns: ", step->path);
    for (Str line; str_next_line(&rest, &line);) {
        AUTO_RUN Run scratch = {0};
        log_text(run, level, str_concat(&scratch, prefix, line));
    }
}

/* A separate `refresh` command is tried once, and may always exit 0. */
static int run_action(Run *run, const Step *step, const Command *command, bool is_main)
{
    StrList accepted = param_list(run, step->resource, "returns");
    if (!accepted.count || (!is_main && !str_list_has(&accepted, STR("0"))))
        vec_push(run, &accepted, STR("0"));
    int64_t tries = is_main ? param_integer(step->resource, "tries", 1) : 1;

    CommandResult result;
    if (!step->resource->from_yaml)
        TRY(exec_check_first_program(run, step->resource, *command));
    AUTO_RUN Run output = {0};
    TRY(try_command(run, step, *command, &accepted, tries, &output, &result));
    bool failed = !is_success(&accepted, &result);
    exec_register(run, step->resource, command, !failed, &result);
    log_output(run, step, command, &result, failed);
    if (!failed)
        return 0;
    exec_fail_command(run, step->resource, command, result,
                      text_format(run, "one of [%s]", str_join(run, &accepted, STR(",")).ptr));
    if (tries > 1 && result.exit_code != 127)
        return error_wrap(run, NO_POS, "after %lld tries", (long long)tries);
    return -1;
}

/* Under `noop` it would read a host that is not as the real run will find it, if a change was held back. */
static int run_read_only(Run *run, const Step *step, const Command *command)
{
    if (!step->noop || !step->host->has_held_back)
        return run_action(run, step, command, true);
    log_notice(run, "%s: not run, since it may read what an earlier step would change (noop)", step->path);
    if (step->resource->registration)
        step->resource->registration->state = REGISTRATION_UNKNOWN;
    return 0;
}

static int exec_plan(Run *run, Step *step)
{
    if (param_boolean(step->resource, "refreshonly", false))
        return 0;
    int allowed = exec_guards_allow(run, step);
    if (allowed <= 0)
        return allowed;
    Command *command = step->plan = NEW(run, Command);
    TRY(build_action(run, step, "command", command));
    if (exec_is_read_only(step->resource))
        return run_read_only(run, step, command);
    vec_push(run, &step->changes, change_of_running(run, step, command));
    return 0;
}

static int exec_apply(Run *run, Step *step)
{
    return run_action(run, step, step->plan, true);
}

static int exec_refresh(Run *run, Step *step)
{
    if (exec_is_read_only(step->resource))
        return 0;
    /* If the command has not run, the answer that the guards gave to the plan still holds. */
    bool answered = step->noop && !param_boolean(step->resource, "refreshonly", false);
    int allowed = answered ? step->plan != NULL : exec_guards_allow(run, step);
    if (allowed <= 0)
        return allowed < 0 ? -1 : refresh_was_needless(step);

    bool is_main = !param_is_set(step->resource, "refresh");
    Command *command = step->plan = NEW(run, Command);
    TRY(build_action(run, step, is_main ? "command" : "refresh", command));
    if (step->noop) {
        Change change = change_of_running(run, step, command);
        log_notice(run, "%s: on refresh, %s (noop)", step->path, change_sentence(run, &change, false));
    } else {
        TRY(run_action(run, step, command, is_main));
    }
    return 1;
}

static const ResourceType exec_type = {
    .schema = {.name = "exec",
               .help =
                   "Runs a command, unless `creates`, a guard or `refreshonly` says that there is no need.",
               .params = exec_params,
               .n_params = COUNT_OF(exec_params),
               .names_may_repeat = true},
    .validates_while_waiting = true,
    .validate = exec_validate,
    .lint = exec_lint,
    .relate = exec_relate,
    .plan = exec_plan,
    .apply = exec_apply,
    .refresh = exec_refresh,
    .verify = exec_verify,
};
REGISTER(types, exec_type);
