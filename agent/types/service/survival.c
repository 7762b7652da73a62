/* How a death is seen.
 *
 * A unit with Restart= is "active" between its deaths, so its state at one moment proves nothing. systemd
 * counts those restarts, and sets the count to 0 at a restart on request. So a count that has moved to
 * anything but 0 between two looks means that the process ended unasked, however briefly.
 *
 * That counts against a service that is *fresh*: started by this run, or just restarted by Restart=. One that
 * has long been up may be ended once by a later step, for systemd to bring it back. It is fresh from then on.
 * One that has been brought back more than once may be in a slow loop, so it stays fresh for longer.
 */
#include "types/service/survival.h"

#include "base/clock.h"
#include "base/io.h"
#include "sys/interrupt.h"
#include "types/params.h"
#include "types/service/control.h"
#include "types/service/patience.h"

#include <signal.h>

/* systemd's default limit for a start. A queued job has none, and may be waiting for this very run. */
#define JOB_PATIENCE_MS 90000

/* Without a unit, nothing says when it is ready. */
static bool may_die_unseen(const Service *service)
{
    const Unit *unit = &service->status.unit;
    if (!unit->is_known)
        return service->may_lag;
    return unit_is_active_at_once(unit) || str_is(unit->load_state, "not-found");
}

/* Takes this start of the unit for the one to watch. */
static void watch_invocation(Step *step, const Service *service, Vigil *vigil)
{
    const Host *host = step->host;
    const Unit *unit = &service->status.unit;
    bool may_loop = unit->restarts > 1;
    int64_t youth_ms = may_loop ? service_lag_ms(service) : host->site->config->verify.settle_ms;
    int64_t age_ms = clock_monotonic_ms() - unit->active_since_ms;
    bool is_of_this_run = host->first_change_ms && unit->active_since_ms >= host->first_change_ms;
    bool is_young = unit->is_known && age_ms < youth_ms;
    vigil->invocation = unit->invocation;
    vigil->restarts = unit->is_known ? unit->restarts : -1;
    if (is_young && (is_of_this_run || unit->restarts > 0)) {
        vigil->is_fresh = true;
        vigil->since_ms = MIN_OF(vigil->since_ms, clock_wall_ms() - age_ms - 1);
        step->needs_settling |= may_loop || unit_is_active_at_once(unit);
        step->settles_at_ms = unit->active_since_ms + youth_ms;
    }
}

void survival_note_running(Step *step, Service *service)
{
    service->vigil = (Vigil){.expects_running = true, .since_ms = clock_wall_ms()};
    watch_invocation(step, service, &service->vigil);
}

void survival_note_start(Step *step, Service *service)
{
    const Unit *before = &service->status.unit;
    Vigil *vigil = &service->vigil;
    vigil->expects_running = vigil->is_fresh = true;
    vigil->since_ms = vigil->since_ms ?: clock_wall_ms();
    vigil->invocation = before->invocation;
    /* A loop may have gone round once more before this start ended it. */
    vigil->restarts = before->restarts > 0 || unit_awaits_restart(before) ? -1 : 0;
    bool has_looped = unit_awaits_restart(before);
    step->needs_settling |= has_looped || may_die_unseen(service);
    step->settles_at_ms = has_looped ? clock_monotonic_ms() + service_lag_ms(service) : 0;
}

static bool has_died(const Unit *unit, const Vigil *vigil)
{
    if (!vigil->is_fresh)
        return vigil->restarts >= 0 && unit->restarts > vigil->restarts + 1;
    return unit_awaits_restart(unit) ||
           (unit->restarts > 0 && vigil->restarts >= 0 && unit->restarts != vigil->restarts);
}

static bool is_task(const Unit *unit)
{
    return str_is(unit->type, "oneshot") && !unit->remains_after_exit;
}

/* 1 if it is not running because its work is done, and it will be started when there is more. */
static int has_finished(Run *run, const Service *service)
{
    const Unit *unit = &service->status.unit;
    bool ended_well = unit->was_skipped ? is_task(unit) : str_is(unit->result, "success");
    if (!ended_well || !str_is(unit->load_state, "loaded") || param_is_set(service->step->resource, "status"))
        return 0;
    if (is_task(unit))
        return 1;
    if (!str_is(unit->active_state, "inactive") || unit->remains_after_exit || unit->exit_code == CLD_KILLED)
        return 0;
    if (unit->bus_name.len && io_exists(text_format(run, "/usr/share/dbus-1/system-services/%.*s.service",
                                                    STR_ARG(unit->bus_name))))
        return 1;
    UnitList triggers;
    TRY(units_read(run, service->step, &unit->triggered_by, &triggers));
    FOR_EACH (trigger, &triggers)
        if (str_is(trigger->active_state, "active"))
            return 1;
    return 0;
}

/* The resource's own `status` says whether it runs, and systemd still knows whether it loops. */
static int look(Run *run, Service *service)
{
    TRY(service_read_status(run, service));
    if (service->provider == &systemd_provider && param_is_set(service->step->resource, "status"))
        TRY(unit_read(run, service->step, service->name, &service->status.unit));
    return 0;
}

/* `systemctl restart` does not wait for the units that are restarted along with the one that it names. */
static int look_after_job(Run *run, Service *service)
{
    const Unit *unit = &service->status.unit;
    Patience patience =
        patience_begin(service->step->host->mismatch_warns ? service_lag_ms(service) : JOB_PATIENCE_MS);
    TRY(look(run, service));
    for (int64_t job = is_task(unit) ? 0 : unit->job;
         job && unit->job == job && !interrupt_received() && patience_pause(&patience);)
        TRY(look(run, service));
    return 0;
}

static bool may_yet_come_up(const Service *service, const Service *taken)
{
    const Status *status = &service->status;
    if (status->unit.is_known && status->activity == ACTIVITY_CHANGING)
        return true;
    return taken->may_lag && !str_is(status->unit.active_state, "failed");
}

static int fail(Run *run, const Service *service, const Vigil *vigil)
{
    const Unit *unit = &service->status.unit;
    bool has_unit = unit->is_known && !str_is(unit->load_state, "not-found");
    if (has_died(unit, vigil) && service->status.activity == ACTIVITY_RUNNING && !unit_awaits_restart(unit))
        error_set(run, NO_POS, "it has died, and systemd has restarted it");
    else if (has_unit && !str_is(unit->active_state, "active"))
        error_set(run, NO_POS, "it is not running, but %s", unit_state_text(run, unit));
    else
        error_set(run, NO_POS, "its status says that it is not running");
    return service_explain(run, service, vigil->since_ms);
}

int survival_check(Run *run, Step *step, Service *service, Service *taken)
{
    const Status *status = &service->status;
    Vigil *vigil = &taken->vigil;
    for (Patience patience = patience_begin(service_lag_ms(service));;) {
        TRY(look_after_job(run, service));
        if (status->is_guess)
            return 0;
        int finished = status->activity == ACTIVITY_RUNNING ? 0 : has_finished(run, service);
        if (finished)
            return finished < 0 ? -1 : 0;
        if (has_died(&status->unit, vigil))
            return fail(run, service, vigil);
        if (status->activity == ACTIVITY_RUNNING)
            break;
        if (!may_yet_come_up(service, taken) || !patience_pause(&patience))
            return fail(run, service, vigil);
    }
    if (!str_equal(status->unit.invocation, vigil->invocation))
        watch_invocation(step, service, vigil);
    vigil->restarts = status->unit.restarts;
    return 0;
}
