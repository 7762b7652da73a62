#include "types/command.h"

#include "base/log.h"
#include "base/path.h"
#include "config/config.h"
#include "lang/format.h"
#include "sys/sandbox.h"
#include "types/params.h"

#include <stdlib.h>
#include <string.h>

static int find_sandbox(Run *run, const Step *step, const Sandbox **ret_sandbox)
{
    Host *host = step->host;
    const char *name = step->sandbox ? step->sandbox : SANDBOX_UNCONFINED;
    Str key = str_format(run, "sandbox %s", name);
    if (!map_has(&host->caches, key)) {
        const Sandbox *sandbox;
        TRY(sandbox_find(run, &host->site->config->sandboxes, name, &sandbox));
        map_set(run, &host->caches, key, sandbox);
    }
    *ret_sandbox = map_get(&host->caches, key);
    return 0;
}

int step_command(Run *run, const Step *step, Command *ret_command)
{
    Command command = {.environment = ARGV(run, "HOME", "USER", "LOGNAME"),
                       .progress = resource_label(run, step->resource)};
    /* With these, the caller's environment would decide how bash runs the step, and whether it does. */
    static const char *const bash_settings[] = {"BASH_ENV", "BASHOPTS", "SHELLOPTS"};
    for (size_t i = 0; step->resource->from_yaml && i < COUNT_OF(bash_settings); i++)
        vec_push(run, &command.environment, bash_settings[i]);
    TRY(find_sandbox(run, step, &command.sandbox));
    *ret_command = command;
    return 0;
}

static const char *tool_path_setting(Run *run)
{
    const char *path = getenv("PATH");
    return path && *path ? text_format(run, "PATH=%s:" SPAWN_SYSTEM_PATH, path) : "PATH=" SPAWN_SYSTEM_PATH;
}

void command_set_tool(Run *run, Command *command, TextList argv)
{
    command->argv = argv;
    command->capture = CAPTURE_STDOUT;
    const char *const settings[] = {"LC_ALL=C", "LANG=C", "LANGUAGE", "COLUMNS", tool_path_setting(run)};
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        vec_push(run, &command->environment, settings[i]);
}

int step_tool(Run *run, const Step *step, TextList argv, Command *ret_command)
{
    TRY(step_command(run, step, ret_command));
    command_set_tool(run, ret_command, argv);
    return 0;
}

int step_run_tool(Run *run, const Step *step, TextList argv, Str *ret_stdout)
{
    Command command;
    TRY(step_tool(run, step, argv, &command));
    if (!ret_stdout)
        command.capture = CAPTURE_TAIL;
    CommandResult result;
    TRY(spawn_check(run, &command, &result));
    if (ret_stdout)
        *ret_stdout = result.data;
    return 0;
}

int step_ask_tool(Run *run, const Step *step, TextList argv, CommandResult *ret_result)
{
    Command command;
    TRY(step_tool(run, step, argv, &command));
    return command_ask(run, &command, ret_result);
}

int command_ask(Run *run, const Command *command, CommandResult *ret_result)
{
    CommandResult result;
    TRY(spawn_run(run, command, &result));
    if (result.exit_code < 0 || shell_could_not_run(&result))
        return spawn_fail(run, command, &result, NULL);
    *ret_result = result;
    return 0;
}

bool tool_is_installed(Run *run, const char *program)
{
    Command command = {.argv = ARGV(run, program), .environment = ARGV(run, tool_path_setting(run))};
    return spawn_find_program(run, &command) != NULL;
}

static int check_text(Run *run, const Resource *resource, const char *name, Str text, const char *forbidden)
{
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        if (c == '\0' || c == '\n' || c == '\r')
            return error_set(run, param_pos(resource, name), "'%s' must be one line, with no NUL byte", name);
        if (strchr(forbidden, c))
            return error_set(run, param_pos(resource, name), "'%s' cannot hold %s", name,
                             c == ' ' || c == '\t' ? "white space" : text_format(run, "'%c'", c));
    }
    return 0;
}

int argument_check(Run *run, const Resource *resource, const char *name, const char *forbidden)
{
    StrList texts = param_list(run, resource, name);
    FOR_EACH (text, &texts)
        TRY(check_text(run, resource, name, *text, forbidden));
    return 0;
}

int argument_check_name(Run *run, const Resource *resource, const char *forbidden)
{
    Str name = param_str(run, resource, "name");
    if (!name.len || name.ptr[0] == '-')
        return error_set(run, param_pos(resource, "name"), "its name cannot be empty or start with '-'");
    return check_text(run, resource, "name", name, forbidden);
}

int provider_check(Run *run, const Resource *resource, const char *supported)
{
    Str provider = param_str(run, resource, "provider");
    StrList known = str_split(run, str_from(supported), STR(" "));
    if (!param_is_set(resource, "provider") || str_list_has(&known, provider))
        return 0;
    return error_unsupported(run, param_pos(resource, "provider"),
                             "the provider '%.*s' is not supported, only %s", STR_ARG(provider),
                             str_join(run, &known, STR(", ")).ptr);
}

Shell command_shell(const Resource *resource, bool is_guard)
{
    return resource->from_yaml ? (Shell){.program = "/bin/bash", .errexit = !is_guard} : (Shell){0};
}

static int argv_from_array(Run *run, Value array, TextList *ret_argv)
{
    TextList argv = {0};
    const Array *items = value_flatten(run, array);
    FOR_EACH (item, items) {
        Str word;
        TRY(format_text(run, value_unwrap(*item), &word));
        if (str_has_nul(word))
            return error_set(run, NO_POS, "a command cannot hold a NUL byte");
        vec_push(run, &argv, str_c(run, word));
    }
    if (!argv.count)
        return error_set(run, NO_POS, "the command is empty");
    *ret_argv = argv;
    return 0;
}

int command_from_value(Run *run, Shell shell, Value value, Command *command)
{
    command->sensitive |= value_holds_sensitive(value);
    command->label = NULL;
    value = value_unwrap(value);
    if (value.kind == VALUE_ARRAY)
        return argv_from_array(run, value, &command->argv);

    Str text;
    TRY(format_text(run, value, &text));
    /* A YAML block of one line ends in a line break, and is still a plain command. */
    if (shell.program && shell_is_plain(str_trim(text)))
        text = str_trim(text);
    return shell_prepare(run, shell, text, command);
}

static void warn_if_missing(Run *run, const Host *host, const Resource *resource, const char *name,
                            Command command, Str program)
{
    command.argv = ARGV(run, str_c(run, program));
    if (spawn_find_program(run, &command) || catalog_find(run, host->catalog, STR("file"), program) ||
        catalog_find(run, host->catalog, STR("package"), path_name(program)))
        return;
    log_warning_at(run, param_pos(resource, name), "%s: the program '%s' in '%s' is not installed here",
                   resource_label(run, resource), command.sensitive ? "[redacted]" : command.argv.items[0],
                   name);
}

int command_lint(Run *run, const Host *host, const Resource *resource, const char *name, Value value,
                 Shell shell, const Command *context)
{
    Command command = context ? *context : (Command){0};
    if (command_from_value(run, shell, value, &command) < 0)
        return error_place(run, param_pos(resource, name));
    if (!command.label) {
        warn_if_missing(run, host, resource, name, command, str_from(command.argv.items[0]));
        return 0;
    }
    if (!spawn_find_program(run, &command)) {
        warn_if_missing(run, host, resource, "shell", command, str_from(command.argv.items[0]));
        return 0;
    }

    Str text = str_from(command.label);
    if (shell_check_syntax(run, shell, text) < 0) {
        if (command.sensitive)
            return error_set(run, param_pos(resource, name), "'%s' has a shell syntax error", name);
        return error_wrap(run, param_pos(resource, name), "'%s'", name);
    }
    StrList programs = shell_programs(run, shell, text);
    FOR_EACH (program, &programs)
        warn_if_missing(run, host, resource, name, command, *program);
    return 0;
}

int refresh_was_needless(Step *step)
{
    step->refresh_was_idle = true;
    return step->resource->from_yaml ? 0 : 1;
}

LogLevel step_log_level(Run *run, const Step *step)
{
    Str level = param_str(run, step->resource, "loglevel");
    if (level.len == 0 || str_is(level, "notice"))
        return LOG_AT_NOTICE;
    if (str_is(level, "debug"))
        return LOG_AT_DEBUG;
    if (str_is(level, "info") || str_is(level, "verbose"))
        return LOG_AT_INFO;
    return str_is(level, "warning") ? LOG_AT_WARNING : LOG_AT_ERROR;
}
