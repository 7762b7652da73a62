#include "base/io.h"
#include "types/params.h"
#include "types/service/provider.h"

#include <string.h>

/* What `systemctl is-active` exits with for a unit that is not active. */
#define EXIT_NOT_RUNNING 3

/* Every state in the table under "is-enabled" in systemctl(1). "bad" is never printed. */
static const struct {
    const char *state;
    Enablement enablement;
} unit_file_states[] = {
    {"enabled", ENABLEMENT_ON},      {"enabled-runtime", ENABLEMENT_ON},    {"alias", ENABLEMENT_ON},
    {"linked", ENABLEMENT_OFF},      {"linked-runtime", ENABLEMENT_OFF},    {"disabled", ENABLEMENT_OFF},
    {"masked", ENABLEMENT_MASKED},   {"masked-runtime", ENABLEMENT_MASKED}, {"not-found", ENABLEMENT_OFF},
    {"static", ENABLEMENT_FIXED},    {"indirect", ENABLEMENT_FIXED},        {"generated", ENABLEMENT_FIXED},
    {"transient", ENABLEMENT_FIXED},
};

static TextList systemctl(Run *run, const Service *service, const char *argument)
{
    return ARGV(run, "systemctl", argument, "--", service->name);
}

static int change(Run *run, const Service *service, const char *verb)
{
    return step_run_tool(run, service->step, systemctl(run, service, verb), NULL);
}

/* Without --runtime, systemctl leaves the links under /run alone. */
static int undo(Run *run, const Service *service, const char *verb)
{
    if (service->until_reboot)
        TRY(step_run_tool(run, service->step, ARGV(run, "systemctl", verb, "--runtime", "--", service->name),
                          NULL));
    return change(run, service, verb);
}

static int systemd_command(Run *run, const Service *service, const char *verb, Command *ret_command)
{
    TextList argv = systemctl(run, service, strcmp(verb, "status") == 0 ? "is-active" : verb);
    return step_tool(run, service->step, argv, ret_command) < 0 ? -1 : 1;
}

static int systemd_read_status(Run *run, const Command *command, const CommandResult *result,
                               Activity *ret_activity)
{
    Str state = str_trim(result->data);
    /* A complaint in place of a state, such as "Failed to connect to bus", does not mean "stopped". */
    if (!state.len && result->output.len && result->exit_code != 0 && result->exit_code != EXIT_NOT_RUNNING)
        return spawn_fail(run, command, result, NULL);
    if (str_is(state, "activating") || str_is(state, "deactivating"))
        *ret_activity = ACTIVITY_CHANGING;
    else
        *ret_activity = result->exit_code == 0 ? ACTIVITY_RUNNING : ACTIVITY_STOPPED;
    return 0;
}

static int reload_if_stale(Run *run, const Service *service)
{
    CommandResult result;
    TRY(step_ask_tool(run, service->step,
                      ARGV(run, "systemctl", "show", "--property=NeedDaemonReload", "--", service->name),
                      &result));
    if (str_is(str_trim(result.data), "NeedDaemonReload=yes"))
        TRY(step_run_tool(run, service->step, ARGV(run, "systemctl", "daemon-reload"), NULL));
    return 0;
}

static int systemd_prepare(Run *run, const Service *service, const char *verb)
{
    if (strcmp(verb, "stop") == 0)
        return 0;
    if (resource_behaves(run, service->step->resource, DIALECT_RELOADS_SYSTEMD))
        TRY(reload_if_stale(run, service));
    if (strcmp(verb, "start") == 0 && !param_is_set(service->step->resource, "start"))
        TRY(change(run, service, "unmask"));
    return 0;
}

static void systemd_explain(Run *run, const Service *service)
{
    const Error *failure = error_take(run);
    Str journal = STR("");
    step_run_tool(run, service->step,
                  ARGV(run, "journalctl", "--quiet", "--lines=20", "--since=-5min", "--no-pager", "--unit",
                       service->name),
                  &journal);
    run->error = failure;
    if (str_trim(journal).len)
        error_add_note(run, NO_POS, "its journal:\n%.*s", STR_ARG(str_trim(journal)));
}

static int systemd_read_enablement(Run *run, Service *service)
{
    Command command;
    CommandResult result;
    TRY(step_tool(run, service->step, systemctl(run, service, "is-enabled"), &command));
    TRY(command_ask(run, &command, &result));
    Str state = str_trim(result.data);
    service->is_static = str_is(state, "static");
    service->until_reboot = str_ends_with(state, STR("-runtime"));
    service->enablement = result.exit_code == 0 ? ENABLEMENT_ON : ENABLEMENT_OFF;
    for (size_t i = 0; i < COUNT_OF(unit_file_states); i++)
        if (str_is(state, unit_file_states[i].state))
            service->enablement = unit_file_states[i].enablement;
    if (state.len || result.exit_code == 0)
        return 0;

    /* No state: there is no such unit, or it is an init script that systemctl could not ask. */
    if (io_exists(text_format(run, "/etc/init.d/%s", service->name)))
        return init_read_enablement(run, service);
    if (str_contains(result.output, STR("Failed to connect")))
        return spawn_fail(run, &command, &result, NULL);
    return 0;
}

static int systemd_set_enablement(Run *run, const Service *service, Enablement wanted)
{
    if (wanted == ENABLEMENT_OFF)
        return undo(run, service, "disable");
    if (wanted == ENABLEMENT_ON) {
        TRY(undo(run, service, "unmask"));
        return change(run, service, "enable");
    }
    /* A unit that does not exist can be masked, but not disabled. */
    CommandResult unit;
    TRY(step_ask_tool(run, service->step, systemctl(run, service, "cat"), &unit));
    if (unit.exit_code == 0)
        TRY(change(run, service, "disable"));
    return change(run, service, "mask");
}

const ServiceProvider systemd_provider = {
    .name = "systemd",
    .command = systemd_command,
    .read_status = systemd_read_status,
    .prepare = systemd_prepare,
    .explain = systemd_explain,
    .read_enablement = systemd_read_enablement,
    .set_enablement = systemd_set_enablement,
    .can_mask = true,
};
