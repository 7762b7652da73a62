#include "types/service/control.h"

#include "base/clock.h"
#include "types/params.h"
#include "types/service/patience.h"
#include "types/service/processes.h"

#include <string.h>

int64_t service_lag_ms(const Service *service)
{
    const Host *host = service->step->host;
    return MAX_OF(host->mismatch_warns ? SERVICE_LAG_IF_WARNING_MS : SERVICE_LAG_MS,
                  host->site->config->verify.settle_ms);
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

int service_read_status(Run *run, Service *service)
{
    if (service->provider->read_status && !param_is_set(service->step->resource, "status"))
        return service->provider->read_status(run, service, &service->status);
    Command command;
    CommandResult result;
    int has_command = find_command(run, service, "status", &command), runs;
    TRY(has_command);
    if (has_command) {
        TRY(command_ask(run, &command, &result));
        runs = result.exit_code == 0;
    } else {
        TRY(runs = processes_match(run, service->step));
    }
    service->status = (Status){.activity = runs ? ACTIVITY_RUNNING : ACTIVITY_STOPPED};
    return 0;
}

int service_explain(Run *run, const Service *service, int64_t since_ms)
{
    static const char *const commands[] = {"start", "stop", "restart"};
    bool may_quote = service->provider == &systemd_provider;
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        may_quote &= !param_is_sensitive(service->step->resource, commands[i]);
    const Unit *unit = &service->status.unit;
    if (may_quote)
        unit_quote_journal(run, service->step,
                           unit->is_known ? str_c(run, unit->id) : unit_full_name(run, service->name),
                           since_ms);
    return -1;
}

/* Runs the command for the verb: 1, or 0 if there is none. */
static int run_command(Run *run, Service *service, const char *verb)
{
    if (service->provider->prepare)
        TRY(service->provider->prepare(run, service, verb));
    Command command;
    int found = find_command(run, service, verb, &command);
    if (found <= 0)
        return found;
    command.capture = CAPTURE_TAIL;
    service->vigil.since_ms = clock_wall_ms();
    if (spawn_check(run, &command, NULL) == 0)
        return 1;
    service_explain(run, service, service->vigil.since_ms);
    return error_wrap(run, NO_POS, "could not %s it", verb);
}

static int start(Run *run, Service *service)
{
    int ran = run_command(run, service, "start");
    if (ran != 0)
        return ran;
    if (!param_is_set(service->step->resource, "binary"))
        return error_set(run, NO_POS, "it has neither 'start' nor 'binary', so it cannot be started");
    Command command;
    TRY(own_command(run, service->step, "binary", &command));
    return spawn_check(run, &command, NULL);
}

static int stop(Run *run, Service *service)
{
    int ran = run_command(run, service, "stop");
    return ran != 0 ? ran : processes_end(run, service->step, service_lag_ms(service));
}

/* A start beside the old process would do nothing, or fail. But some scripts' status never says "stopped". */
static int await_stop(Run *run, Service *service)
{
    Patience patience = patience_begin(service_lag_ms(service));
    do
        TRY(service_read_status(run, service));
    while (service->status.activity != ACTIVITY_STOPPED && patience_pause(&patience));
    return 0;
}

static int restart(Run *run, Service *service)
{
    int ran = run_command(run, service, "restart");
    if (ran != 0)
        return ran;
    int stopped = stop(run, service);
    TRY(stopped);
    if (!stopped && !service->step->host->mismatch_warns)
        return error_set(run, NO_POS,
                         "could not restart it: a process that matches its pattern has not ended");
    TRY(await_stop(run, service));
    return start(run, service);
}

int service_control(Run *run, Service *service, const char *verb)
{
    const Resource *resource = service->step->resource;
    TRY(strcmp(verb, "start") == 0  ? start(run, service)
        : strcmp(verb, "stop") == 0 ? stop(run, service)
                                    : restart(run, service));
    /* systemctl returns when its job is done. */
    service->may_lag = service->provider != &systemd_provider || param_is_set(resource, verb) ||
                       param_is_set(resource, "status");
    return 0;
}
