/* Whether a unit starts at boot: enabling, disabling and masking. */
#include "base/io.h"
#include "base/path.h"
#include "types/service/manager.h"
#include "types/service/provider.h"

#include <glob.h>
#include <unistd.h>

#define LASTING_FOLDER "/etc/systemd/system"
#define RUNTIME_FOLDER "/run/systemd/system"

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

/* `is-enabled` gives one state, which hides the others. These two see the links beneath it. */

static bool is_wanted_in(Run *run, const char *folder, const char *name)
{
    glob_t links;
    int result = glob(text_format(run, "%s/*.{wants,requires,upholds}/%s", folder, unit_full_name(run, name)),
                      GLOB_BRACE | GLOB_NOESCAPE, NULL, &links);
    globfree(&links);
    return result == 0;
}

/* Empty if the unit's name in that folder is no link. */
static Str link_in(Run *run, const char *folder, const char *name)
{
    return path_link_target(run, path_join(run, folder, unit_full_name(run, name)));
}

/* Reading. */

static int ask_state(Run *run, Service *service, const char *name, Str *ret_state)
{
    Command command;
    CommandResult result = {0};
    TRY(step_tool(run, service->step, ARGV(run, "systemctl", "is-enabled", "--", name), &command));
    if (!manager_read_file_state(run, service->step, name, &result.data))
        TRY(command_ask(run, &command, &result));
    Str state = *ret_state = str_trim(result.data);
    service->boot =
        (BootState){.enablement = result.exit_code == 0 ? ENABLEMENT_ON : ENABLEMENT_OFF,
                    .is_guess = !unit_is_state(state) && (result.exit_code == 0 || !result.output.len),
                    .is_static = str_is(state, "static"),
                    .until_reboot = str_ends_with(state, STR("-runtime")),
                    .name = name};
    for (size_t i = 0; i < COUNT_OF(unit_file_states); i++)
        if (str_is(state, unit_file_states[i].state))
            service->boot.enablement = unit_file_states[i].enablement;
    if (state.len || result.exit_code == 0)
        return 0;

    /* No state: there is no such unit, or it is an init script that systemctl could not ask. */
    if (io_exists(text_format(run, "/etc/init.d/%s", name)))
        return init_read_enablement(run, service, ENABLEMENT_ON);
    if (str_contains(result.output, STR("Failed to connect")))
        return spawn_fail(run, &command, &result, NULL);
    return 0;
}

/* By its [Install] section: `if_installable` if `enable` would make it start at boot, and else fixed. Without
 * an answer it stays as it is. */
static int read_installability(Run *run, Service *service, Enablement if_installable)
{
    const char *name = service->boot.name;
    CommandResult result;
    TRY(step_ask_tool(run, service->step, ARGV(run, "systemctl", "cat", "--", name), &result));
    if (result.exit_code != 0 || !result.data.len)
        return 0;
    bool is_template = str_contains(str_from(unit_full_name(run, name)), STR("@."));
    TextList keys =
        is_template ? ARGV(run, "DefaultInstance") : ARGV(run, "WantedBy", "RequiredBy", "UpheldBy");
    service->boot.enablement = ENABLEMENT_FIXED;
    for (Str line, key, value; str_next_line(&result.data, &line);)
        if (str_cut(line, STR("="), &key, &value) && str_trim(value).len &&
            text_list_has(&keys, str_c(run, str_trim(key))))
            service->boot.enablement = if_installable;
    return 0;
}

int systemd_read_enablement(Run *run, Service *service, Enablement wanted)
{
    Str state;
    TRY(ask_state(run, service, service->name, &state));
    /* An alias is called that whether or not its unit is enabled. */
    if (str_is(state, "alias") && wanted != ENABLEMENT_MASKED) {
        Unit unit;
        TRY(unit_read(run, service->step, service->name, &unit));
        if (unit.is_known)
            TRY(ask_state(run, service, str_c(run, unit.id), &state));
    }
    if (str_is(state, "masked-runtime"))
        service->boot.on_after_reboot = is_wanted_in(run, LASTING_FOLDER, service->boot.name);
    if (wanted != ENABLEMENT_ON)
        return 0;
    /* A disabled unit is indirect if someone has linked another name to it. A static one is enabled until
     * reboot if a generator wants it. */
    if (str_is(state, "indirect"))
        return read_installability(run, service, ENABLEMENT_OFF);
    return str_is(state, "enabled-runtime") ? read_installability(run, service, ENABLEMENT_ON) : 0;
}

/* Changing. */

static int change(Run *run, const Service *service, const char *verb, const char *name)
{
    return step_run_tool(run, service->step, ARGV(run, "systemctl", verb, "--", name), NULL);
}

/* Without --runtime, systemctl leaves the links under /run alone. */
static int change_runtime(Run *run, const Service *service, const char *verb, const char *name)
{
    return step_run_tool(run, service->step, ARGV(run, "systemctl", verb, "--runtime", "--", name), NULL);
}

static int unmask(Run *run, const Service *service, const char *name)
{
    if (str_is(link_in(run, RUNTIME_FOLDER, name), "/dev/null"))
        TRY(change_runtime(run, service, "unmask", name));
    return change(run, service, "unmask", name);
}

int systemd_unmask(Run *run, const Service *service)
{
    return unmask(run, service, service->name);
}

/* `disable` also removes the link by which a unit from elsewhere is known at all, so that is made again. */
static int disable_in(Run *run, const Service *service, const char *folder, __typeof__(change) *make)
{
    const char *name = service->boot.name;
    Str target = link_in(run, folder, name);
    TRY(make(run, service, "disable", name));
    if (!str_is(path_name(target), unit_full_name(run, name)) || link_in(run, folder, name).len)
        return 0;
    return make(run, service, "link", path_absolute(run, path_join(run, folder, target.ptr)));
}

static int disable(Run *run, const Service *service)
{
    const BootState *boot = &service->boot;
    /* systemctl ignores a masked unit. */
    if (boot->on_after_reboot)
        TRY(change_runtime(run, service, "unmask", boot->name));
    if (boot->until_reboot || is_wanted_in(run, RUNTIME_FOLDER, boot->name))
        TRY(disable_in(run, service, RUNTIME_FOLDER, change_runtime));
    TRY(disable_in(run, service, LASTING_FOLDER, change));
    return boot->on_after_reboot ? change_runtime(run, service, "mask", boot->name) : 0;
}

int systemd_set_enablement(Run *run, const Service *service, Enablement wanted)
{
    const char *name = service->boot.name;
    if (wanted == ENABLEMENT_OFF)
        return disable(run, service);
    if (wanted == ENABLEMENT_ON) {
        TRY(unmask(run, service, name));
        return change(run, service, "enable", name);
    }
    /* A unit that does not exist can be masked, but not disabled. */
    CommandResult unit;
    TRY(step_ask_tool(run, service->step, ARGV(run, "systemctl", "cat", "--", name), &unit));
    if (unit.exit_code == 0)
        TRY(change(run, service, "disable", name));
    return change(run, service, "mask", name);
}
