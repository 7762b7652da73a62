/* Starts and stops units. systemd_boot.c enables and masks them. */
#include "base/clock.h"
#include "types/params.h"
#include "types/service/control.h"
#include "types/service/manager.h"

#include <string.h>
#include <sys/stat.h>

/* What `systemctl is-active` exits with for a unit that is not active. */
#define EXIT_NOT_RUNNING 3

static int systemd_command(Run *run, const Service *service, const char *verb, Command *ret_command)
{
    /* A start would wait out RestartSec=, however long that is. */
    const Unit *unit = &service->status.unit;
    if (strcmp(verb, "start") == 0 &&
        (unit_awaits_restart(unit) || str_is(unit->active_state, "deactivating")))
        verb = "restart";
    TRY(step_tool(run, service->step, ARGV(run, "systemctl", verb, "--", service->name), ret_command));
    return 1;
}

static Activity activity_of(Str state, bool is_active)
{
    if (str_is(state, "activating") || str_is(state, "deactivating"))
        return ACTIVITY_CHANGING;
    return is_active ? ACTIVITY_RUNNING : ACTIVITY_STOPPED;
}

static bool means_active(Str state)
{
    return str_is(state, "active") || str_is(state, "reloading") || str_is(state, "refreshing");
}

/* Where `show` tells nothing, this gives the error, if there is one. */
static int ask_if_active(Run *run, const Service *service, Status *status)
{
    Str state;
    if (manager_read_active_state(run, service->step, service->name, &state)) {
        status->activity = activity_of(state, means_active(state));
        return 0;
    }
    Command command;
    CommandResult result;
    TRY(step_tool(run, service->step, ARGV(run, "systemctl", "is-active", "--", service->name), &command));
    TRY(command_ask(run, &command, &result));
    state = str_trim(result.data);
    /* A complaint in place of a state, such as "Failed to connect to bus", does not mean "stopped". */
    if (!state.len && result.output.len && result.exit_code != 0 && result.exit_code != EXIT_NOT_RUNNING)
        return spawn_fail(run, &command, &result, NULL);
    status->activity = activity_of(state, result.exit_code == 0);
    /* systemctl itself is silent about a pattern that matches no unit. */
    status->is_guess = !unit_is_state(state) && (result.exit_code == 0 || !strpbrk(service->name, "*?["));
    return 0;
}

/* systemd makes this link at each start of a unit. */
static bool has_long_been_up(Run *run, const Service *service)
{
    struct stat link;
    if (lstat(text_format(run, "/run/systemd/units/invocation:%s", unit_full_name(run, service->name)),
              &link) < 0)
        return false;
    int64_t age_ms = clock_wall_ms() - (link.st_mtim.tv_sec + 1) * (int64_t)1000;
    return age_ms > service_lag_ms(service);
}

static int systemd_read_status(Run *run, const Service *service, Status *ret_status)
{
    *ret_status = (Status){0};
    const Unit *unit = &ret_status->unit;
    /* `is-active` is quicker, and is all that a run needs if it changes nothing. */
    if (service->step->host->first_change_ms || service->step->taken || !has_long_been_up(run, service))
        TRY(unit_read(run, service->step, service->name, &ret_status->unit));
    if (!unit->is_known)
        return ask_if_active(run, service, ret_status);
    Str state = unit->active_state;
    ret_status->activity =
        unit_awaits_restart(unit) ? ACTIVITY_CHANGING : activity_of(state, means_active(state));
    return 0;
}

/* The start limit. */

/* A unit that fails by itself keeps its record, and the limit that ends its loop. */
static bool is_in_trouble(const Unit *unit)
{
    return unit->restarts > 0 || unit_awaits_restart(unit) ||
           (str_is(unit->active_state, "failed") && !str_ends_with(unit->result, STR("start-limit-hit")));
}

typedef struct Search {
    Map seen;
    Map carried;  /* Those that are restarted with the unit, and not just started if they are down. */
    StrList next; /* Those that are yet to be read. */
} Search;

/* A target that is merely needed ends the search, since it leads to the whole system. */
static void add_unseen(Run *run, Search *search, const StrList *names, bool are_carried)
{
    FOR_EACH (name, names) {
        if (are_carried)
            map_set(run, &search->carried, *name, NULL);
        else if (!str_ends_with(*name, STR(".service")) && !str_ends_with(*name, STR(".socket")))
            continue;
        if (!map_has(&search->seen, *name))
            vec_push(run, &search->next, *name);
        map_set(run, &search->seen, *name, NULL);
    }
}

/* The other units whose starts are counted when this unit starts. */
static int add_companions(Run *run, const Step *step, const Unit *unit, TextList *names)
{
    Search search = {0};
    map_set(run, &search.seen, unit->id, NULL);
    add_unseen(run, &search, &unit->carried, true);
    add_unseen(run, &search, &unit->needed, false);
    add_unseen(run, &search, &unit->triggered_by, false);
    while (search.next.count) {
        UnitList companions;
        TRY(units_read(run, step, &search.next, &companions));
        search.next = (StrList){0};
        FOR_EACH (companion, &companions) {
            if (!companion->is_known || is_in_trouble(companion))
                continue;
            vec_push(run, names, str_c(run, companion->id));
            bool is_carried = map_has(&search.carried, companion->id);
            if (is_carried)
                add_unseen(run, &search, &companion->carried, true);
            if (is_carried || !str_is(companion->active_state, "active"))
                add_unseen(run, &search, &companion->needed, false);
        }
    }
    return 0;
}

/* The limit is there to end a loop, and starts on request are none. It counts anew from this one. */
static int reset_start_limit(Run *run, const Step *step, const Unit *unit)
{
    TextList argv = ARGV(run, "systemctl", "reset-failed", "--", str_c(run, unit->id));
    TRY(add_companions(run, step, unit, &argv));
    /* It fails for a unit that systemd does not have in memory, and so has no count of. */
    CommandResult ignored;
    return step_ask_tool(run, step, argv, &ignored);
}

static int systemd_prepare(Run *run, Service *service, const char *verb)
{
    const Step *step = service->step;
    Unit *unit = &service->status.unit;
    TRY(unit_files_load_all(run, &step->host->unit_files));
    TRY(unit_read(run, step, service->name, unit));
    /* It was generated from a file that lies elsewhere, such as /etc/fstab. */
    if (unit->needs_reload)
        TRY(unit_files_reload(run));
    if (strcmp(verb, "stop") == 0)
        return 0;

    /* Each `unmask` makes systemd reload. */
    bool may_be_masked = !unit->is_known || str_is(unit->load_state, "masked");
    if (may_be_masked && strcmp(verb, "start") == 0 && !param_is_set(step->resource, "start"))
        TRY(systemd_unmask(run, service));
    return unit->is_known ? reset_start_limit(run, step, unit) : 0;
}

const ServiceProvider systemd_provider = {
    .name = "systemd",
    .command = systemd_command,
    .read_status = systemd_read_status,
    .prepare = systemd_prepare,
    .read_enablement = systemd_read_enablement,
    .set_enablement = systemd_set_enablement,
    .can_mask = true,
};
