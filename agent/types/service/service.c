#include "base/io.h"
#include "base/log.h"
#include "lang/regex.h"
#include "types/params.h"
#include "types/service/control.h"
#include "types/service/manager.h"
#include "types/service/outage.h"
#include "types/service/patience.h"
#include "types/service/processes.h"
#include "types/service/survival.h"

static const ParamSpec service_params[] = {
    {"name", PARAM_STRING, PARAM_NAMEVAR, .help = "The unit or init script."},
    {"ensure", PARAM_ENUM, .choices = "running|stopped|true|false",
     .help = "Whether it should be running. If unset, it is neither started nor stopped."},
    {"enable", PARAM_ENUM, .choices = "true|false|mask",
     .help = "Whether it should start at boot; `mask` keeps systemd from starting it at all. On StarlingX, "
             "`true` does nothing."},
    {"binary", PARAM_COMMAND, .help = "The daemon itself: the start command of the `base` provider."},
    {"hasrestart", PARAM_BOOLEAN,
     .help = "Whether the init script has `restart`. By default it is stopped and then started."},
    {"hasstatus", PARAM_BOOLEAN,
     .help = "Whether the init script has `status`; if not, `pattern` decides. True by default, but false on "
             "StarlingX."},
    {"path", PARAM_STRING, PARAM_LIST,
     .help = "Where to look for the init script; `/etc/init.d` by default."},
    {"pattern", PARAM_STRING,
     .help = "A regular expression for its line in `ps -ef`, where there is no status or stop command. By "
             "default `binary`, or the name. A stop ends every match."},
    {"provider", PARAM_STRING,
     .help = "`systemd`, `debian` (init scripts and their boot links), `init` (the scripts alone) or `base` "
             "(only the commands given here). By default `systemd` where that runs, and else `debian`."},
    {"restart", PARAM_COMMAND, .help = "A command that restarts it, in place of the provider's."},
    {"start", PARAM_COMMAND, .help = "A command that starts it, in place of the provider's."},
    {"status", PARAM_COMMAND, .help = "A command that exits 0 if it is running, in place of the provider's."},
    {"stop", PARAM_COMMAND, .help = "A command that stops it, in place of the provider's."},
    IGNORED_PARAM("control"),
    IGNORED_PARAM("flags"),
    IGNORED_PARAM("manifest"),
    IGNORED_PARAM("timeout"),
    IGNORED_PARAM("logonaccount"),
    IGNORED_PARAM("logonpassword"),
};

static const ServiceProvider base_provider = {.name = "base"};

static const char *const activity_names[] = {"stopped", "running", "starting or stopping"};
static const char *const enablement_names[] = {"false", "true", "mask", "static"};

static bool systemd_is_running(Run *run)
{
    Str name;
    if (io_is_directory("/run/systemd/system"))
        return true;
    if (io_read_file(run, "/proc/1/comm", KIB, &name) >= 0)
        return str_contains(name, STR("systemd"));
    error_take(run);
    return false;
}

static const ServiceProvider *provider_of(Run *run, const Resource *resource)
{
    const ServiceProvider *const providers[] = {&systemd_provider, &debian_provider, &init_provider,
                                                &base_provider};
    for (size_t i = 0; i < COUNT_OF(providers); i++)
        if (param_is(run, resource, "provider", providers[i]->name))
            return providers[i];
    return systemd_is_running(run) ? &systemd_provider : &debian_provider;
}

static int service_validate(Run *run, UNUSED Host *host, const Resource *resource)
{
    TRY(argument_check_name(run, resource, ""));
    TRY(provider_check(run, resource, "systemd debian init base"));
    const Regex *regex;
    if (param_is_set(resource, "pattern") &&
        regex_compile(run, processes_pattern(run, resource), 0, &regex) < 0)
        return error_wrap(run, param_pos(resource, "pattern"), "'pattern'");
    return 0;
}

static int service_lint(Run *run, Host *host, const Resource *resource)
{
    static const char *const names[] = {"start", "stop", "restart", "status", "binary"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (param_is_set(resource, names[i]))
            TRY(command_lint(run, host, resource, names[i], resource_get(resource, names[i]),
                             command_shell(resource, false), NULL));
    return 0;
}

/* False if it may be in any state. */
static bool find_wanted_activity(Run *run, const Service *service, Activity *ret_wanted)
{
    const Resource *resource = service->step->resource;
    if (!param_is_set(resource, "ensure")) {
        *ret_wanted = ACTIVITY_RUNNING;
        return service->was_left_down;
    }
    bool running = param_is(run, resource, "ensure", "running") || param_is(run, resource, "ensure", "true");
    *ret_wanted = running ? ACTIVITY_RUNNING : ACTIVITY_STOPPED;
    return true;
}

static Enablement wanted_enablement(Run *run, const Resource *resource)
{
    if (param_is(run, resource, "enable", "mask"))
        return ENABLEMENT_MASKED;
    return param_is(run, resource, "enable", "true") ? ENABLEMENT_ON : ENABLEMENT_OFF;
}

/* Reads the enablement if the resource manages it. 1 if it must change. */
static int enablement_differs(Run *run, Service *service)
{
    const Step *step = service->step;
    if (!param_is_set(step->resource, "enable") || !service->provider->read_enablement)
        return 0;
    Enablement wanted = wanted_enablement(run, step->resource);
    /* StarlingX's service manager starts its services. Manifests that mean to enable a unit use an exec. */
    if (wanted == ENABLEMENT_ON && step->host->starlingx)
        return 0;
    if (wanted == ENABLEMENT_MASKED && !service->provider->can_mask)
        return error_set(run, param_pos(step->resource, "enable"), "the provider '%s' cannot mask a service",
                         service->provider->name);

    const BootState *boot = &service->boot;
    TRY(service->provider->read_enablement(run, service, wanted));
    if (boot->is_guess && step->taken)
        return 0;
    if (wanted == ENABLEMENT_MASKED &&
        (!boot->is_static || resource_behaves(run, step->resource, DIALECT_MASKS_STATIC_UNITS)))
        return boot->enablement != ENABLEMENT_MASKED || boot->until_reboot;
    if (boot->enablement == ENABLEMENT_FIXED) {
        if (!step->taken)
            log_info(run, "%s: this unit cannot be enabled or disabled", step->path);
        return 0;
    }
    if (wanted == ENABLEMENT_ON)
        return boot->enablement != ENABLEMENT_ON || boot->until_reboot;
    return boot->enablement == ENABLEMENT_ON || boot->on_after_reboot;
}

static void plan_activity_change(Run *run, Step *step, Activity wanted)
{
    const Service *service = step->plan;
    step_plan_difference(run, step, "ensure", str_from(activity_names[service->status.activity]),
                         str_from(activity_names[wanted]));
}

static int plan_activity(Run *run, Step *step, Service *service)
{
    Activity wanted;
    service->was_left_down = !param_is(run, step->resource, "enable", "mask") && outage_is_open(run, service);
    if (!find_wanted_activity(run, service, &wanted))
        return 0;
    TRY(service_read_status(run, service));
    plan_activity_change(run, step, wanted);
    service->was_stopped = service->status.activity == ACTIVITY_STOPPED;
    if (wanted == ACTIVITY_RUNNING && service->status.activity == ACTIVITY_RUNNING)
        survival_note_running(step, service);
    return 0;
}

static int read_activity_back(Run *run, Step *step, Service *service, Service *taken)
{
    Activity wanted;
    if (taken->vigil.expects_running)
        return survival_check(run, step, service, taken);
    if (!find_wanted_activity(run, taken, &wanted))
        return 0;
    const Status *status = &service->status;
    Patience patience = patience_begin(taken->may_lag ? service_lag_ms(service) : 0);
    do
        TRY(service_read_status(run, service));
    while (!status->is_guess && status->activity != wanted && patience_pause(&patience));
    if (status->is_guess || status->activity == wanted)
        return 0;
    if (wanted == ACTIVITY_STOPPED && status->unit.triggered_by.count)
        return error_set(run, NO_POS, "it is running, and %s can start it: stop that too",
                         str_join(run, &status->unit.triggered_by, STR(" or ")).ptr);
    plan_activity_change(run, step, wanted);
    return 0;
}

static int service_plan(Run *run, Step *step)
{
    const Resource *resource = step->resource;
    Service *service = step->plan = NEW(run, Service);
    *service = (Service){
        .step = step, .name = param_text(run, resource, "name", ""), .provider = provider_of(run, resource)};
    manager_share_connection(service->provider == &systemd_provider && !param_is_set(resource, "status"));
    int result = step->taken ? read_activity_back(run, step, service, step->taken->plan)
                             : plan_activity(run, step, service);
    int differs = result < 0 ? -1 : enablement_differs(run, service);
    manager_share_connection(false);
    if (differs > 0)
        step_plan_change(run, step, "enable",
                         str_format(run, "%s%s", enablement_names[service->boot.enablement],
                                    service->boot.until_reboot ? " until reboot" : ""),
                         param_str(run, resource, "enable"));
    return differs < 0 ? -1 : 0;
}

/* `verb` is "start" or "restart". */
static int bring_up(Run *run, Step *step, const char *verb)
{
    Service *service = step->plan;
    if (service->was_stopped && !param_is_set(step->resource, "ensure"))
        log_notice(run, "%s: An earlier restart has left it down. Declare it stopped to leave it so",
                   step->path);
    TRY(service_control(run, service, verb));
    survival_note_start(step, service);
    return 0;
}

static int service_apply(Run *run, Step *step)
{
    Service *service = step->plan;
    Activity wanted;
    if (find_wanted_activity(run, service, &wanted) && service->status.activity != wanted) {
        TRY(wanted == ACTIVITY_RUNNING ? bring_up(run, step, "start")
                                       : service_control(run, service, "stop"));
        /* A start unmasks the unit, so the plan may be out of date. */
        int differs = enablement_differs(run, service);
        if (differs <= 0)
            return differs;
    }
    return service->provider->set_enablement(run, service, wanted_enablement(run, step->resource));
}

static int service_refresh(Run *run, Step *step)
{
    Service *service = step->plan;
    Activity wanted;
    bool has_wish = find_wanted_activity(run, service, &wanted);
    /* In a rollback, a planned start may have been dropped. */
    if (has_wish && wanted == ACTIVITY_RUNNING && service->was_stopped && step->changes.count)
        return 0;
    if (has_wish && wanted == ACTIVITY_STOPPED)
        return refresh_was_needless(step);
    TRY(service_read_status(run, service));
    bool is_stopped = service->status.activity == ACTIVITY_STOPPED;
    if (is_stopped && !service->was_left_down)
        return refresh_was_needless(step);
    if (step->noop)
        return 1;
    outage_begin(run, service);
    return bring_up(run, step, is_stopped ? "start" : "restart") < 0 ? -1 : 1;
}

static void service_conclude(Run *run, const Step *step)
{
    outage_end(run, step->plan);
}

static const ResourceType service_type = {
    .schema = {.name = "service",
               .help =
                   "Starts, stops, enables or masks a service. A refresh restarts it, if it is running and "
                   "was not started by this step. One that dies at its start fails the run.",
               .params = service_params,
               .n_params = COUNT_OF(service_params)},
    .read_back = READ_BACK_AT_END_TOO,
    .validate = service_validate,
    .lint = service_lint,
    .plan = service_plan,
    .apply = service_apply,
    .refresh = service_refresh,
    .conclude = service_conclude,
};
REGISTER(types, service_type);
