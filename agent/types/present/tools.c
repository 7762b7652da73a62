/* Packages and services, which their providers' tools know. */
#include "types/package/provider.h"
#include "types/present/finders.h"
#include "types/service/control.h"

static int ask(Run *run, const Step *step, TextList argv, Str *ret_text)
{
    Command command;
    CommandResult result;
    TRY(step_command(run, step, &command));
    command.argv = argv;
    command.capture = CAPTURE_STDOUT;
    TRY(spawn_check(run, &command, &result));
    *ret_text = result.data;
    return 0;
}

static int list_packages(Run *run, const Step *step, PresentList *found)
{
    Str text, state, name, version;
    TRY(ask(run, step,
            ARGV(run, "dpkg-query", "--show", "--showformat", "${db:Status-Status} ${Package} ${Version}\n"),
            &text));
    for (Str line; str_next_line(&text, &line);)
        if (str_next_word(&line, &state) && str_next_word(&line, &name) && str_next_word(&line, &version))
            present_add(run, found, name, str_is(state, "installed") ? str_c(run, version) : "absent");
    return 0;
}

int present_packages(Run *run, Step *step, PresentList *found)
{
    const PackageProvider *provider = package_provider(run, step->resource);
    PackageList packages;
    if (step->resource->title.len == 0)
        return list_packages(run, step, found);
    TRY(resource_type(step->resource)->validate(run, step->host, step->resource));
    TRY(provider->find(run, step, true, &packages));

    const Package *package = &packages.items[0];
    const char *state = package->state == PACKAGE_PURGED && provider->set_hold ? "purged" : "absent";
    Hash *attributes = present_add(run, found, step->resource->title,
                                   package->state == PACKAGE_INSTALLED ? package->version : state);
    present_set_text(run, attributes, "mark", str_from(package->held ? "hold" : NULL));
    present_set_text(run, attributes, "provider", str_from(provider->name));
    return 0;
}

/* A plan that asks for nothing gives the service with its provider, and looks at nothing. */
static int open_service(Run *run, const Step *asked, Str title, Service **ret_service)
{
    Resource *resource = NEW(run, Resource);
    Step *step = NEW(run, Step);
    *resource = (Resource){.type = asked->resource->type, .title = title, .schema = asked->resource->schema};
    FOR_EACH (attribute, &asked->resource->attributes)
        if (!str_is(attribute->name, "ensure") && !str_is(attribute->name, "enable"))
            resource_set(run, resource, attribute->name, attribute->value, NO_POS);
    *step = *asked;
    step->resource = resource;
    TRY(resource_type(resource)->plan(run, step));
    *ret_service = step->plan;
    return 0;
}

static int add_service(Run *run, const Step *step, Str title, PresentList *found)
{
    static const char *const enablements[] = {[ENABLEMENT_OFF] = "false",
                                              [ENABLEMENT_ON] = "true",
                                              [ENABLEMENT_MASKED] = "mask",
                                              [ENABLEMENT_FIXED] = "true"};
    Service *service;
    TRY(open_service(run, step, title, &service));
    TRY(service_read_status(run, service));
    if (service->provider->read_enablement)
        TRY(service->provider->read_enablement(run, service, ENABLEMENT_OFF));

    Hash *attributes =
        present_add(run, found, title, service->status.activity == ACTIVITY_RUNNING ? "running" : "stopped");
    if (service->provider->read_enablement)
        present_set_text(run, attributes, "enable", str_from(enablements[service->boot.enablement]));
    present_set_text(run, attributes, "provider", str_from(service->provider->name));
    return 0;
}

static int list_units(Run *run, const Step *step, StrList *names)
{
    Str text, name;
    TRY(ask(run, step,
            ARGV(run, "systemctl", "list-unit-files", "--type", "service", "--full", "--no-legend"), &text));
    for (Str line; str_next_line(&text, &line);)
        if (str_next_word(&line, &name) && !str_contains(name, STR("@.")))
            vec_push(run, names, name);
    return 0;
}

int present_services(Run *run, Step *step, PresentList *found)
{
    StrList names = {0};
    Service *any;
    if (step->resource->title.len)
        return add_service(run, step, step->resource->title, found);
    TRY(open_service(run, step, STR("any"), &any));
    /* Some init scripts act on any argument, so they are not all asked for their status. */
    if (any->provider != &systemd_provider)
        return error_unsupported(run, NO_POS, "listing services is supported only under systemd; name one");
    TRY(list_units(run, step, &names));
    FOR_EACH (name, &names)
        TRY(add_service(run, step, *name, found));
    return 0;
}
