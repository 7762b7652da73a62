#include "apply/rehearsal/services.h"

#include "apply/rehearsal/systemd_boot.h"
#include "base/log.h"
#include "base/path.h"
#include "types/service/unit.h"

int services_list_active(Run *run, Str *ret_names)
{
    Command command =
        systemd_boot_command(run, ARGV(run, "systemctl", "list-units", "--state=active,reloading", "--plain",
                                       "--no-legend", "--full", "--type=service,socket,timer,path,target"));
    CommandResult result;
    if (spawn_check(run, &command, &result) < 0)
        return error_wrap(run, NO_POS, "cannot learn which services run on this host");
    StrList names = {0};
    for (Str line, name; str_next_line(&result.data, &line);)
        if (str_next_word(&line, &name))
            vec_push(run, &names, name);
    *ret_names = str_join(run, &names, STR("\n"));
    return 0;
}

/* systemd lists a unit under its own name, and an alias such as sshd.service is a link to that. */
static const char *find_active(Run *run, Str name, const StrList *active)
{
    static const char *const folders[] = {"/etc/systemd/system", "/run/systemd/system",
                                          "/lib/systemd/system"};
    Str unit = str_from(unit_full_name(run, str_c(run, name)));
    for (size_t i = 0; i < COUNT_OF(folders) && !str_list_has(active, unit); i++) {
        Str target = path_link_target(run, text_format(run, "%s/%.*s", folders[i], STR_ARG(unit)));
        if (target.len)
            unit = path_name(target);
    }
    return str_list_has(active, unit) ? str_c(run, unit) : NULL;
}

static int ask(Run *run, const char *verb, const TextList *units, Str *ret_answer)
{
    TextList argv = ARGV(run, "systemctl", verb, "--");
    FOR_EACH (unit, units)
        vec_push(run, &argv, *unit);
    Command command = systemd_boot_command(run, argv);
    CommandResult result;
    TRY(spawn_run(run, &command, &result));
    *ret_answer = result.data;
    return 0;
}

int services_start(Run *run, const StrList *named, Str active)
{
    StrList active_units = str_split(run, active, STR("\n"));
    TextList units = {0};
    FOR_EACH (name, named) {
        const char *unit = find_active(run, *name, &active_units);
        if (unit && !systemd_boot_has_stage(unit) && !text_list_has(&units, unit))
            vec_push(run, &units, unit);
    }
    if (!units.count)
        return 0;
    log_progress(run, STR("Starting the host's services in the view"));
    Str states, state;
    TRY(ask(run, "start", &units, &states));
    TRY(ask(run, "is-active", &units, &states));
    FOR_EACH (unit, &units)
        if (str_next_line(&states, &state) && !str_is(state, "active"))
            log_warning(
                run,
                "%s runs on this host, but does not start in the view, where it is %.*s. It may need the "
                "network, a device or a kernel setting, or its files may have changed since it started. "
                "To rehearse without real services, give --stand-in systemctl=PATH",
                *unit, STR_ARG(state));
    return 0;
}
