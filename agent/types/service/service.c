#include "base/io.h"
#include "base/log.h"
#include "lang/regex.h"
#include "types/params.h"
#include "types/service/provider.h"

#include <string.h>
#include <unistd.h>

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
             "default `binary`, or the name."},
    {"provider", PARAM_STRING,
     .help = "`systemd`, `debian` (init scripts and their boot links), `init` (the scripts alone) or `base` "
             "(only the commands given here). By default `systemd` where that runs, and else `debian`."},
    {"restart", PARAM_COMMAND, .help = "A command that restarts it, in place of the provider's."},
    {"start", PARAM_COMMAND, .help = "A command that starts it, in place of the provider's."},
    {"status", PARAM_COMMAND, .help = "A command that exits 0 if it is running, in place of the provider's."},
    {"stop", PARAM_COMMAND, .help = "A command that stops it, in place of the provider's."},
    {"control", PARAM_STRING, .help = NO_EFFECT},
    {"flags", PARAM_STRING, .help = NO_EFFECT},
    {"manifest", PARAM_STRING, .help = NO_EFFECT},
    {"timeout", PARAM_INTEGER, .help = NO_EFFECT},
    {"logonaccount", PARAM_STRING, PARAM_REFUSED, .help = "For Windows."},
    {"logonpassword", PARAM_STRING, PARAM_REFUSED, .help = "For Windows."},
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

static Str pattern_of(Run *run, const Resource *resource)
{
    if (param_is_set(resource, "pattern"))
        return param_str(run, resource, "pattern");
    return param_str(run, resource, param_is_set(resource, "binary") ? "binary" : "name");
}

static int service_validate(Run *run, UNUSED Host *host, const Resource *resource)
{
    TRY(argument_check_name(run, resource, ""));
    TRY(provider_check(run, resource, "systemd debian init base"));
    const Regex *regex;
    if (param_is_set(resource, "pattern") && regex_compile(run, pattern_of(run, resource), 0, &regex) < 0)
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

static int own_command(Run *run, const Step *step, const char *name, Command *ret_command)
{
    Shell shell = command_shell(step->resource, strcmp(name, "status") == 0);
    TRY(step_command(run, step, ret_command));
    return command_from_value(run, shell, resource_get(step->resource, name), ret_command) < 0 ? -1 : 1;
}

/* The resource's own command for the verb, or else the provider's. 0 if neither has one. */
static int find_command(Run *run, const Service *service, const char *verb, Command *ret_command)
{
    if (param_is_set(service->step->resource, verb))
        return own_command(run, service->step, verb, ret_command);
    return service->provider->command ? service->provider->command(run, service, verb, ret_command) : 0;
}

/* The first process whose line matches the pattern. The agent's own may hold it too, and do not count. */
static int find_process(Run *run, const Service *service, Str *ret_pid)
{
    Str table, line, self = str_format(run, "%d", getpid());
    TRY(step_run_tool(run, service->step, ARGV(run, "ps", "-ef"), &table));
    str_next_line(&table, &line);
    while (str_next_line(&table, &line)) {
        Str fields = line, user, pid, parent;
        if (!str_next_word(&fields, &user) || !str_next_word(&fields, &pid) ||
            !str_next_word(&fields, &parent) || str_equal(pid, self) || str_equal(parent, self) ||
            str_ends_with(line, STR("<defunct>")))
            continue;
        int found = regex_matches(run, pattern_of(run, service->step->resource), line, NULL);
        if (found) {
            *ret_pid = pid;
            return found;
        }
    }
    return 0;
}

static int read_activity(Run *run, Service *service)
{
    Command command;
    int found = find_command(run, service, "status", &command);
    TRY(found);
    if (!found) {
        Str pid;
        TRY(found = find_process(run, service, &pid));
        service->activity = found ? ACTIVITY_RUNNING : ACTIVITY_STOPPED;
        return 0;
    }
    CommandResult result;
    TRY(command_ask(run, &command, &result));
    if (service->provider->read_status && !param_is_set(service->step->resource, "status"))
        return service->provider->read_status(run, &command, &result, &service->activity);
    service->activity = result.exit_code == 0 ? ACTIVITY_RUNNING : ACTIVITY_STOPPED;
    return 0;
}

static int control(Run *run, const Service *service, const char *verb);

static int control_without_command(Run *run, const Service *service, const char *verb)
{
    if (strcmp(verb, "restart") == 0)
        return control(run, service, "stop") < 0 ? -1 : control(run, service, "start");
    if (strcmp(verb, "stop") == 0) {
        Str pid;
        int found = find_process(run, service, &pid);
        return found <= 0 ? found
                          : step_run_tool(run, service->step, ARGV(run, "kill", str_c(run, pid)), NULL);
    }
    if (!param_is_set(service->step->resource, "binary"))
        return error_set(run, NO_POS, "it has neither 'start' nor 'binary', so it cannot be started");
    Command command;
    TRY(own_command(run, service->step, "binary", &command));
    return spawn_check(run, &command, NULL);
}

static int control(Run *run, const Service *service, const char *verb)
{
    Command command;
    int found = find_command(run, service, verb, &command);
    if (found <= 0)
        return found < 0 ? -1 : control_without_command(run, service, verb);
    if (service->provider->prepare)
        TRY(service->provider->prepare(run, service, verb));
    command.capture = CAPTURE_TAIL;
    if (spawn_check(run, &command, NULL) == 0)
        return 0;
    if (service->provider->explain && !command.sensitive)
        service->provider->explain(run, service);
    return error_wrap(run, NO_POS, "could not %s it", verb);
}

static Activity wanted_activity(Run *run, const Resource *resource)
{
    bool running = param_is(run, resource, "ensure", "running") || param_is(run, resource, "ensure", "true");
    return running ? ACTIVITY_RUNNING : ACTIVITY_STOPPED;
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

    TRY(service->provider->read_enablement(run, service));
    if (wanted == ENABLEMENT_MASKED &&
        (!service->is_static || resource_behaves(run, step->resource, DIALECT_MASKS_STATIC_UNITS)))
        return service->enablement != ENABLEMENT_MASKED || service->until_reboot;
    if (service->enablement == ENABLEMENT_FIXED) {
        log_info(run, "%s: this unit cannot be enabled or disabled", step->path);
        return 0;
    }
    return (service->enablement == ENABLEMENT_ON) != (wanted == ENABLEMENT_ON);
}

static int service_plan(Run *run, Step *step)
{
    const Resource *resource = step->resource;
    Service *service = step->plan = NEW(run, Service);
    *service = (Service){step, param_text(run, resource, "name", ""), provider_of(run, resource)};

    if (param_is_set(resource, "ensure")) {
        Activity wanted = wanted_activity(run, resource);
        TRY(read_activity(run, service));
        service->started = wanted == ACTIVITY_RUNNING && service->activity == ACTIVITY_STOPPED;
        if (service->activity != wanted)
            step_plan_change(run, step, "ensure", str_from(activity_names[service->activity]),
                             str_from(activity_names[wanted]));
    }
    int differs = enablement_differs(run, service);
    if (differs > 0)
        step_plan_change(run, step, "enable",
                         str_format(run, "%s%s", enablement_names[service->enablement],
                                    service->until_reboot ? " until reboot" : ""),
                         param_str(run, resource, "enable"));
    return differs < 0 ? -1 : 0;
}

static int service_apply(Run *run, Step *step)
{
    Service *service = step->plan;
    Activity wanted = wanted_activity(run, step->resource);
    if (param_is_set(step->resource, "ensure") && service->activity != wanted) {
        TRY(control(run, service, wanted == ACTIVITY_RUNNING ? "start" : "stop"));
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
    if (service->started)
        return 0;
    TRY(read_activity(run, service));
    bool should_stop =
        param_is_set(step->resource, "ensure") && wanted_activity(run, step->resource) == ACTIVITY_STOPPED;
    if (service->activity == ACTIVITY_STOPPED || should_stop)
        return refresh_was_needless(step);
    if (!step->noop)
        TRY(control(run, service, "restart"));
    return 1;
}

static const ResourceType service_type = {
    .schema = {.name = "service",
               .help =
                   "Starts, stops, enables or masks a service. A refresh restarts it, if it is running and "
                   "was not started by this step.",
               .params = service_params,
               .n_params = COUNT_OF(service_params)},
    .validate = service_validate,
    .lint = service_lint,
    .plan = service_plan,
    .apply = service_apply,
    .refresh = service_refresh,
};
REGISTER(types, service_type);
