#include "types/exec/commands.h"
#include "base/path.h"
#include "types/params.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#define TIMEOUT_DEFAULT_SECONDS 300
/* A longer timeout or sleep is as good as for ever, and must not overflow. */
#define SECONDS_MAX 1e9

const char *const exec_command_attributes[] = {"command", "refresh", "onlyif", "unless", "verify"};

bool exec_is_guard(const char *name)
{
    return strcmp(name, "onlyif") == 0 || strcmp(name, "unless") == 0;
}

/* Such a command gives an answer, and is not meant to change anything. */
static bool is_question(const char *name)
{
    return exec_is_guard(name) || strcmp(name, "verify") == 0;
}

Value exec_value(const Resource *resource, const char *name)
{
    Value value = resource_get(resource, name);
    return value.kind == VALUE_UNDEF && strcmp(name, "command") == 0 ? value_string(resource->title) : value;
}

Array exec_commands(Run *run, const Resource *resource, const char *name)
{
    Value value = exec_value(resource, name), inner = value_unwrap(value);
    if (is_question(name) && inner.kind == VALUE_ARRAY)
        return *inner.array;
    Array commands = {0};
    if (value.kind != VALUE_UNDEF)
        vec_push(run, &commands, value);
    return commands;
}

Shell exec_shell(Run *run, const Resource *resource, const char *name)
{
    Shell shell = command_shell(resource, exec_is_guard(name));
    shell.program = param_text(run, resource, "shell", shell.program);
    shell.errexit &= param_boolean(resource, "errexit", true);
    shell.always = param_is(run, resource, "provider", "shell");
    return shell;
}

int64_t exec_milliseconds(Run *run, const Resource *resource, const char *name, double fallback)
{
    return (int64_t)ceil(1000 * fmin(fmax(param_number(run, resource, name, fallback), 0), SECONDS_MAX));
}

bool exec_read_umask(Run *run, const Resource *resource, mode_t *ret_umask)
{
    int64_t number;
    if (!str_to_int(param_str(run, resource, "umask"), 8, &number) || number < 0 || number > 07777)
        return false;
    *ret_umask = (mode_t)number;
    return true;
}

bool exec_drops_variable(const Run *run, const Resource *resource, Str setting)
{
    Str name, value;
    return str_cut(setting, STR("="), &name, &value) && value.len == 0 &&
           !resource_behaves(run, resource, DIALECT_EMPTY_VARIABLES);
}

void exec_add_settings(Run *run, const Resource *resource, Command *command)
{
    StrList path = param_list(run, resource, "path"), settings = param_list(run, resource, "environment");
    if (path.count)
        vec_push(run, &command->environment, text_format(run, "PATH=%s", str_join(run, &path, STR(":")).ptr));
    FOR_EACH (setting, &settings)
        if (!exec_drops_variable(run, resource, *setting))
            vec_push(run, &command->environment, str_c(run, *setting));
    command->cwd = param_text(run, resource, "cwd", NULL);
    command->user = param_text(run, resource, "user", NULL);
    command->group = param_text(run, resource, "group", NULL);
    command->has_umask = exec_read_umask(run, resource, &command->umask);
    command->timeout_ms = exec_milliseconds(run, resource, "timeout", TIMEOUT_DEFAULT_SECONDS);
    command->sensitive |= param_boolean(resource, "secret", false);
    for (size_t i = 0; i < COUNT_OF(exec_command_attributes); i++)
        command->sensitive |= param_is_sensitive(resource, exec_command_attributes[i]);
}

Str exec_leading_text(Value command)
{
    command = value_unwrap(command);
    if (command.kind == VALUE_ARRAY && command.array->count)
        command = value_unwrap(command.array->items[0]);
    return command.kind == VALUE_STRING ? command.string : STR("");
}

int exec_build_command(Run *run, const Step *step, const char *name, Value value, Command *ret_command)
{
    TRY(step_command(run, step, ret_command));
    exec_add_settings(run, step->resource, ret_command);
    return command_from_value(run, exec_shell(run, step->resource, name), value, ret_command);
}

int exec_check_first_program(Run *run, const Resource *resource, Command command)
{
    if (!command.label || param_is(run, resource, "provider", "shell"))
        return 0;
    Str program = shell_first_program(str_from(command.label));
    command.argv = ARGV(run, str_c(run, program));
    if (!program.len || spawn_find_program(run, &command))
        return 0;
    const char *shown = command.sensitive ? "[redacted]" : command.argv.items[0];
    if (path_is_absolute(program) && access(command.argv.items[0], F_OK) == 0)
        return error_set(run, NO_POS, "'%s' is not executable", shown);
    return error_set(run, NO_POS, "Could not find command '%s'", shown);
}

int exec_fail_command(Run *run, const Resource *resource, const Command *command, CommandResult result,
                      const char *expected)
{
    if (param_is(run, resource, "logoutput", "false"))
        result.output = STR("");
    return spawn_fail(run, command, &result, expected);
}
