/* Init scripts. The `debian` provider adds `service` for the status, and update-rc.d for the boot links. */
#include "base/io.h"
#include "types/params.h"
#include "types/service/provider.h"

#include <glob.h>
#include <string.h>

static int find_script(Run *run, const Service *service, const char **ret_script)
{
    StrList given = param_list(run, service->step->resource, "path");
    Str path = given.count ? str_join(run, &given, STR(":")) : STR("/etc/init.d");
    StrList folders = str_split(run, path, STR(":"));
    static const char *const suffixes[] = {"", ".sh"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        FOR_EACH (folder, &folders) {
            const char *script = text_format(run, "%.*s/%s%s", STR_ARG(*folder), service->name, suffixes[i]);
            if (io_exists(script)) {
                *ret_script = script;
                return 0;
            }
        }
    }
    return error_set(run, NO_POS, "could not find an init script for '%s' in %.*s", service->name,
                     STR_ARG(path));
}

static int init_command(Run *run, const Service *service, const char *verb, Command *ret_command)
{
    const Step *step = service->step;
    bool is_status = strcmp(verb, "status") == 0;
    if (is_status && !param_boolean(step->resource, "hasstatus", !step->host->starlingx))
        return 0;
    if (strcmp(verb, "restart") == 0 && !param_boolean(step->resource, "hasrestart", false))
        return 0;
    if (is_status && service->provider == &debian_provider && !param_is_set(step->resource, "path"))
        return step_tool(run, step, ARGV(run, "service", service->name, "status"), ret_command) < 0 ? -1 : 1;

    const char *script = NULL;
    TRY(find_script(run, service, &script));
    TRY(step_command(run, step, ret_command));
    ret_command->argv = ARGV(run, script, verb);
    return 1;
}

/* The boot links themselves decide. Asking invoke-rc.d would give the current runlevel's and policy's answer.
 */
int init_read_enablement(Run *run, Service *service, UNUSED Enablement wanted)
{
    glob_t links;
    int result = glob(text_format(run, "/etc/rc[2-5S].d/S[0-9][0-9]%s", service->name), 0, NULL, &links);
    globfree(&links);
    service->boot.enablement = result == 0 ? ENABLEMENT_ON : ENABLEMENT_OFF;
    return 0;
}

static int debian_set_enablement(Run *run, const Service *service, Enablement wanted)
{
    const Step *step = service->step;
    if (wanted == ENABLEMENT_OFF)
        return step_run_tool(run, step, ARGV(run, "update-rc.d", service->name, "disable"), NULL);
    TRY(step_run_tool(run, step, ARGV(run, "update-rc.d", "-f", service->name, "remove"), NULL));
    return step_run_tool(run, step, ARGV(run, "update-rc.d", service->name, "defaults"), NULL);
}

const ServiceProvider init_provider = {.name = "init", .command = init_command};

const ServiceProvider debian_provider = {
    .name = "debian",
    .command = init_command,
    .read_enablement = init_read_enablement,
    .set_enablement = debian_set_enablement,
};
