/* The `package` type: what `ensure` and `mark` ask for, whichever provider carries it out. */
#include "base/path.h"
#include "types/package/provider.h"
#include "types/params.h"

#include <string.h>

DECLARE_REGISTRY(package_providers);

static const ParamSpec package_params[] = {
    {"name", PARAM_STRING, PARAM_NAMEVAR, .help = "The package, with `:ARCHITECTURE` if need be."},
    {"ensure", PARAM_STRING, PARAM_LIST,
     .help =
         "`present` or `installed` (the default), `absent`, `purged`, `latest`, a version, or a range such "
         "as `>=1.2 <2`. Of a list, any will do, and the first is installed."},
    {"allow_virtual", PARAM_BOOLEAN, .help = "Let an installed package that provides the name stand for it."},
    {"allowcdrom", PARAM_BOOLEAN, .help = "Install even though `sources.list` names a CD-ROM."},
    {"configfiles", PARAM_ENUM, .choices = "keep|replace",
     .help = "What an upgrade does with configuration files that were edited; `keep` by default."},
    {"install_options", PARAM_ANY,
     .help = "More arguments for `apt-get install`: a list of strings, or of maps that give `KEY=VALUE`."},
    {"mark", PARAM_ENUM, .choices = "hold|none", .help = "Whether dpkg holds it at its version."},
    {"provider", PARAM_STRING, PARAM_QUALIFIES,
     .help = "`apt` (the default), or `dpkg`, which installs only from `source`."},
    {"responsefile", PARAM_STRING, .help = "A file of debconf answers, loaded first if it exists."},
    {"source", PARAM_STRING, .help = "A .deb file to install from."},
    {"adminfile", PARAM_STRING, .help = NO_EFFECT},
    {"category", PARAM_STRING, .help = NO_EFFECT},
    {"description", PARAM_STRING, .help = NO_EFFECT},
    {"instance", PARAM_STRING, .help = NO_EFFECT},
    {"platform", PARAM_STRING, .help = NO_EFFECT},
    {"reinstall_on_refresh", PARAM_BOOLEAN, .help = NO_EFFECT},
    {"root", PARAM_STRING, .help = NO_EFFECT},
    {"status", PARAM_STRING, .help = NO_EFFECT},
    {"uninstall_options", PARAM_ANY, .help = NO_EFFECT},
    {"vendor", PARAM_STRING, .help = NO_EFFECT},
    {"command", PARAM_STRING, PARAM_REFUSED | PARAM_QUALIFIES, .help = "For gem and pip."},
    {"enable_only", PARAM_BOOLEAN, PARAM_REFUSED, .help = "For dnf modules."},
    {"flavor", PARAM_STRING, PARAM_REFUSED, .help = "For OpenBSD and dnf modules."},
    {"install_only", PARAM_BOOLEAN, PARAM_REFUSED, .help = "For rpm."},
    {"package_settings", PARAM_ANY, PARAM_REFUSED, .help = "For FreeBSD's ports."},
};

typedef struct PackagePlan {
    const PackageProvider *provider;
    Package package;
    const char *ensure; /* What must be done; NULL if only the mark changes. */
} PackagePlan;

static bool is(const char *text, const char *word)
{
    return strcmp(text, word) == 0;
}

static bool means_removal(const char *ensure)
{
    return is(ensure, "absent") || is(ensure, "purged");
}

static bool means_any_version(const char *ensure)
{
    return is(ensure, "present") || is(ensure, "installed") || is(ensure, "true") || is(ensure, "held");
}

/* Empty if it is left as it is. */
static Str wanted_mark(Run *run, const Resource *resource)
{
    return param_is(run, resource, "ensure", "held") ? STR("hold") : param_str(run, resource, "mark");
}

/* Validation has refused a name that is not in the table. */
static const PackageProvider *provider_of(Run *run, const Resource *resource)
{
    for (const void *const *entry = package_providers_first; entry < package_providers_end; entry++) {
        const PackageProvider *provider = *entry;
        if (param_is(run, resource, "provider", provider->name))
            return provider;
    }
    return &apt_provider;
}

static const char *provider_names(Run *run)
{
    StrList names = {0};
    for (const void *const *entry = package_providers_first; entry < package_providers_end; entry++)
        vec_push(run, &names, str_from(((const PackageProvider *)*entry)->name));
    str_list_sort(&names);
    return str_join(run, &names, STR(" ")).ptr;
}

static int package_validate(Run *run, UNUSED Host *host, const Resource *resource)
{
    TRY(provider_check(run, resource, provider_names(run)));
    const PackageProvider *provider = provider_of(run, resource);
    TRY(argument_check_name(run, resource, provider->forbidden_in_name));
    if (provider->validate)
        TRY(provider->validate(run, resource));
    TRY(argument_check(run, resource, "ensure", ""));
    if (str_starts_with(param_str(run, resource, "source"), STR("-")))
        return error_set(run, param_pos(resource, "source"), "'source' cannot start with '-'");

    const char *ensure = param_text(run, resource, "ensure", "present");
    if (!*ensure || (is(ensure, "held") && !resource_behaves(run, resource, DIALECT_PACKAGE_ENSURE_HELD)) ||
        is(ensure, "disabled") || is(ensure, "false"))
        return error_set(run, param_pos(resource, "ensure"),
                         "'ensure' must be present, absent, purged, latest or a version, not '%s'", ensure);
    if ((means_removal(ensure) || is(ensure, "held")) && param_is_set(resource, "mark"))
        return error_set(run, param_pos(resource, "mark"), "a package that is %s cannot have a 'mark'",
                         ensure);
    if (!provider->set_hold && wanted_mark(run, resource).len > 0)
        return error_set(run, param_pos(resource, "mark"), "the provider '%s' cannot hold a package",
                         provider->name);
    return 0;
}

static int package_relate(Run *run, Host *host, const Resource *resource, RelationList *relations)
{
    static const char *const names[] = {"responsefile", "adminfile", "source"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (path_is_absolute(param_str(run, resource, names[i])))
            relate_to(run, host, relations, RELATION_REQUIRE, "file", param_str(run, resource, names[i]));
    return 0;
}

/* 1 if the package is as `ensure` asks. */
static int satisfies(Run *run, const Step *step, const PackageProvider *provider, const Package *package,
                     const char *ensure)
{
    if (is(ensure, "purged"))
        return package->state == PACKAGE_PURGED;
    if (is(ensure, "absent"))
        return package->state != PACKAGE_INSTALLED;
    if (package->state != PACKAGE_INSTALLED || means_any_version(ensure))
        return package->state == PACKAGE_INSTALLED;
    if (is(ensure, "latest"))
        TRY(provider->latest(run, step, package, &ensure));
    return provider->version_fits(run, step, package->version, ensure);
}

static int satisfies_any(Run *run, const Step *step, const PackageProvider *provider, const Package *package)
{
    StrList choices = param_list(run, step->resource, "ensure");
    if (!choices.count)
        vec_push(run, &choices, STR("present"));
    FOR_EACH (choice, &choices) {
        int satisfied = satisfies(run, step, provider, package, str_c(run, *choice));
        if (satisfied)
            return satisfied;
    }
    return 0;
}

/* As `ensure` would say it. */
static const char *state_of(const Package *package)
{
    if (package->state == PACKAGE_INSTALLED)
        return package->version;
    return package->state == PACKAGE_PURGED ? "purged" : "absent";
}

static int plan_ensure(Run *run, Step *step, const PackagePlan *plan)
{
    const char *target = plan->ensure;
    ChangeKind kind = CHANGE_UPDATE;
    if (means_removal(target))
        kind = is(target, "purged") ? CHANGE_PURGE : CHANGE_REMOVE;
    else if (plan->package.state != PACKAGE_INSTALLED)
        kind = CHANGE_CREATE;
    else if (is(target, "latest"))
        TRY(plan->provider->latest(run, step, &plan->package, &target));
    Str state = str_from(state_of(&plan->package));
    vec_push(run, &step->changes,
             (Change){.property = "ensure",
                      .kind = kind,
                      .before = param_change_value(run, step->resource, "ensure", state),
                      .after = param_change_value(run, step->resource, "ensure", str_from(target))});
    return 0;
}

static int package_plan(Run *run, Step *step)
{
    const Resource *resource = step->resource;
    PackagePlan *plan = step->plan = NEW(run, PackagePlan);
    plan->provider = provider_of(run, resource);
    TRY(plan->provider->find(run, step, &plan->package));
    if (plan->package.broken)
        return error_set(run, NO_POS, "%s says that '%s' is broken and must be installed again",
                         plan->provider->database, plan->package.name);

    int satisfied = satisfies_any(run, step, plan->provider, &plan->package);
    TRY(satisfied);
    if (!satisfied) {
        plan->ensure = param_text(run, resource, "ensure", "present");
        TRY(plan_ensure(run, step, plan));
    }
    Str mark = plan->package.held ? STR("hold") : STR("none"), wanted = wanted_mark(run, resource);
    if (wanted.len > 0 && !str_equal(mark, wanted))
        step_plan_change(run, step, "mark", mark, wanted);
    return 0;
}

/* A file may hold another package or version than the resource asks for. */
static int check_source_fitted(Run *run, const Step *step, const PackageProvider *provider,
                               const char *source)
{
    Package package;
    TRY(provider->find(run, step, &package));
    int satisfied = satisfies_any(run, step, provider, &package);
    if (satisfied == 0)
        return error_set(run, NO_POS, "after installing '%s', '%s' is %s", source, package.name,
                         package.version ? text_format(run, "at version %s", package.version)
                                         : "not installed");
    return satisfied < 0 ? -1 : 0;
}

static int install(Run *run, const Step *step, const PackagePlan *plan)
{
    const PackageProvider *provider = plan->provider;
    const Package *package = &plan->package;
    const char *wanted = means_any_version(plan->ensure) || is(plan->ensure, "latest") ? NULL : plan->ensure;
    Command command;
    TRY(provider->install_command(run, step, package, wanted, &command));

    if (package->held)
        TRY(provider->set_hold(run, step, package, false));
    int result = package_run(run, step, &command);
    const Error *failure = run->error;
    /* A hold that was there comes back even after a failure. */
    if ((result == 0 || package->held) && str_is(wanted_mark(run, step->resource), "hold"))
        TRY(provider->set_hold(run, step, package, true));
    run->error = failure;
    TRY(result);

    if (provider->finish_install)
        TRY(provider->finish_install(run, step, package));
    const char *source = param_text(run, step->resource, "source", NULL);
    return source ? check_source_fitted(run, step, provider, source) : 0;
}

static int package_apply(Run *run, Step *step)
{
    const PackagePlan *plan = step->plan;
    const PackageProvider *provider = plan->provider;
    if (!plan->ensure)
        return provider->set_hold(run, step, &plan->package, !plan->package.held);
    if (provider->prepare)
        TRY(provider->prepare(run, step));
    if (means_removal(plan->ensure))
        return provider->uninstall(run, step, &plan->package, is(plan->ensure, "purged"));
    return install(run, step, plan);
}

static const ResourceType package_type = {
    .schema = {.name = "package",
               .help =
                   "Installs, upgrades, holds or removes a Debian package. It never runs `apt-get update`.",
               .params = package_params,
               .n_params = COUNT_OF(package_params)},
    .validate = package_validate,
    .relate = package_relate,
    .plan = package_plan,
    .apply = package_apply,
};
REGISTER(types, package_type);
