#include "types/exec/questions.h"
#include "base/io.h"
#include "base/path.h"
#include "base/span.h"
#include "sys/accounts.h"
#include "sys/interrupt.h"
#include "sys/sandbox.h"
#include "types/exec/commands.h"
#include "types/params.h"

#include <errno.h>
#include <unistd.h>

/* Any other guard of a YAML step exits 127 by itself, or has allowed for a missing program. */
static bool hides_first_status(Shell shell, Str text)
{
    return shell_is_bourne(shell) && (str_contains(text, STR("|")) || str_starts_with(text, STR("! "))) &&
           !str_contains(text, STR("||"));
}

/* No error: `test "$(tool --version)" = 2` rightly says no until the tool is installed. */
static void warn_of_missing_program(Run *run, const Step *step, const char *name, Str output)
{
    for (Str line; str_next_line(&output, &line);)
        if (str_ends_with(line, STR(": command not found")))
            log_warning(run, "%s/%s: the guard answered without one of its programs: %.*s", step->path, name,
                        STR_ARG(line));
}

/* Fails if the command gives no answer. `memory` holds its output. */
static int ask(Run *run, const Step *step, const char *name, Value value, Run *memory, Command *ret_command,
               CommandResult *ret_result)
{
    SPAN(.kind = SPAN_GUARD, .type = step->resource->type, .name = step->resource->title,
         .detail = str_from(name), .pos = param_pos(step->resource, name), .runs_commands = true);
    TRY(exec_build_command(run, step, name, value, ret_command));
    ret_command->memory = memory;
    if (!step->resource->from_yaml ||
        hides_first_status(exec_shell(run, step->resource, name), str_from(ret_command->label)))
        TRY(exec_check_first_program(run, step->resource, *ret_command));
    TRY(spawn_run(run, ret_command, ret_result));
    if (ret_result->exit_code < 0 || shell_could_not_run(ret_result))
        return exec_fail_command(run, step->resource, ret_command, *ret_result, NULL);
    return 0;
}

/* 1 if the guard exits 0, and 0 if it gives any other answer. */
static int ask_guard(Run *run, const Step *step, const char *name, Value value)
{
    Command command;
    CommandResult result;
    AUTO_RUN Run output = {0};
    TRY(ask(run, step, name, value, &output, &command, &result));
    if (step->resource->from_yaml && !command.sensitive &&
        !param_is(run, step->resource, "logoutput", "false"))
        warn_of_missing_program(run, step, name, result.output);
    if (result.exit_code != 0 && result.refused_call)
        log_warning(run, "%s/%s: %s may have failed only because sandbox '%s' refused the system call %s",
                    step->path, name, spawn_label(run, &command), sandbox_name(command.sandbox),
                    result.refused_call);
    log_debug(run, "%s/%s: %s returned %d", step->path, name, spawn_label(run, &command), result.exit_code);
    return result.exit_code == 0;
}

/* 1 if each of these guards gives the wanted answer. */
static int guards_answer(Run *run, const Step *step, const char *name, int wanted)
{
    Array guards = exec_commands(run, step->resource, name);
    FOR_EACH (guard, &guards) {
        int answer = ask_guard(run, step, name, *guard);
        if (answer < 0)
            return error_wrap(run, NO_POS, "its guard '%s' gave no answer", name);
        if (answer != wanted)
            return 0;
    }
    return 1;
}

static bool awaits_file(Run *run, const Step *step, Str path)
{
    return path_is_absolute(path) && !io_exists(str_c(run, path)) &&
           catalog_find(run, step->host->catalog, STR("file"), path);
}

static bool awaits_account(Run *run, const Step *step, const char *type,
                           int (*find)(Run *run, const char *name, uint32_t *ret_id))
{
    const char *name = param_text(run, step->resource, type, NULL);
    if (!name || !catalog_find(run, step->host->catalog, str_from(type), str_from(name)) ||
        find(run, name, &(uint32_t){0}) == 0)
        return false;
    error_take(run);
    return true;
}

/* In a dry run, guards cannot be asked without a directory, account or program that another step would have
 * made. Puppet fails a manifest's resource for all but the account. */
static bool awaits_other_step(Run *run, const Step *step)
{
    const Resource *resource = step->resource;
    if (awaits_account(run, step, "user", accounts_uid) || awaits_account(run, step, "group", accounts_gid))
        return true;
    bool awaits = awaits_file(run, step, param_str(run, resource, "cwd"));
    for (size_t i = 0; i < COUNT_OF(exec_command_attributes); i++) {
        Array guards = exec_is_guard(exec_command_attributes[i])
                           ? exec_commands(run, resource, exec_command_attributes[i])
                           : (Array){0};
        FOR_EACH (guard, &guards)
            awaits |= awaits_file(run, step, shell_first_program(exec_leading_text(*guard)));
    }
    return awaits && resource->from_yaml;
}

int exec_guards_allow(Run *run, const Step *step)
{
    StrList paths = param_list(run, step->resource, "creates");
    FOR_EACH (path, &paths) {
        if (access(str_c(run, *path), F_OK) == 0)
            return 0;
        if (errno != ENOENT && errno != ENOTDIR)
            return error_errno(run, errno, "cannot tell whether '%.*s' exists", STR_ARG(*path));
    }
    if (step->noop && awaits_other_step(run, step))
        return 1;
    int allowed = guards_answer(run, step, "unless", 0);
    if (allowed > 0)
        allowed = guards_answer(run, step, "onlyif", 1);
    if (allowed >= 0 || !step->host->is_behind_plan || interrupt_received())
        return allowed;
    /* What it lacks may come with those steps. The real run asks again, and may do less than was shown. */
    log_warning(run, "%s: the plan lets it run, since before the earlier steps %s", step->path,
                error_message(run, error_take(run)).ptr);
    return 1;
}

/* The step has a plan if a command was run: a refresh that the guards held back has none. */
int exec_verify(Run *run, const Step *step)
{
    if (!step->plan && !step->is_unverified)
        return 0;
    Array checks = exec_commands(run, step->resource, "verify");
    FOR_EACH (check, &checks) {
        Command command;
        CommandResult result;
        AUTO_RUN Run output = {0};
        int failed = ask(run, step, "verify", *check, &output, &command, &result);
        if (failed == 0 && result.exit_code != 0)
            failed = exec_fail_command(run, step->resource, &command, result, NULL);
        if (failed < 0)
            return error_wrap(run, NO_POS, "'verify'");
    }
    return 0;
}
