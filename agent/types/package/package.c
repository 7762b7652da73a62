#include "base/io.h"
#include "base/path.h"
#include "lang/format.h"
#include "lang/regex.h"
#include "types/package/dpkg.h"
#include "types/params.h"

#include <string.h>

#define SOURCES_SIZE_MAX MIB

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
    return is(ensure, "present") || is(ensure, "installed") || is(ensure, "true");
}

static bool uses_apt(Run *run, const Resource *resource)
{
    return !param_is(run, resource, "provider", "dpkg");
}

static int package_validate(Run *run, UNUSED Host *host, const Resource *resource)
{
    TRY(provider_check(run, resource, "apt dpkg"));
    /* apt-get would read these as a pattern, a version or a release, and a last '-' as "remove". */
    TRY(argument_check_name(run, resource, " \t*?[]^$~=/|"));
    if (str_ends_with(param_str(run, resource, "name"), STR("-")))
        return error_set(run, param_pos(resource, "name"), "its name cannot end with '-'");
    TRY(argument_check(run, resource, "ensure", ""));
    if (str_starts_with(param_str(run, resource, "source"), STR("-")))
        return error_set(run, param_pos(resource, "source"), "'source' cannot start with '-'");

    const char *ensure = param_text(run, resource, "ensure", "present");
    if (!*ensure || is(ensure, "held") || is(ensure, "disabled") || is(ensure, "false"))
        return error_set(run, param_pos(resource, "ensure"),
                         "'ensure' must be present, absent, purged, latest or a version, not '%s'", ensure);
    if (means_removal(ensure) && param_is_set(resource, "mark"))
        return error_set(run, param_pos(resource, "mark"), "a package that is %s cannot have a 'mark'",
                         ensure);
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

static int find_package(Run *run, const Step *step, Package *ret_package)
{
    return dpkg_find(run, step, param_text(run, step->resource, "name", ""),
                     param_boolean(step->resource, "allow_virtual", false), ret_package);
}

static int latest_version(Run *run, const Step *step, const Package *package, const char **ret_version)
{
    const char *source = param_text(run, step->resource, "source", NULL);
    return source ? dpkg_file_version(run, step, source, ret_version)
                  : apt_candidate(run, step, package->name, ret_version);
}

/* 1 if the package is as `ensure` asks. */
static int satisfies(Run *run, const Step *step, const Package *package, const char *ensure)
{
    if (is(ensure, "purged"))
        return package->state == PACKAGE_PURGED;
    if (is(ensure, "absent"))
        return package->state != PACKAGE_INSTALLED;
    if (package->state != PACKAGE_INSTALLED || means_any_version(ensure))
        return package->state == PACKAGE_INSTALLED;
    if (is(ensure, "latest"))
        TRY(latest_version(run, step, package, &ensure));
    return dpkg_version_fits(run, step, package->version, ensure);
}

static int satisfies_any(Run *run, const Step *step, const Package *package)
{
    StrList choices = param_list(run, step->resource, "ensure");
    if (!choices.count)
        vec_push(run, &choices, STR("present"));
    FOR_EACH (choice, &choices) {
        int satisfied = satisfies(run, step, package, str_c(run, *choice));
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
        TRY(latest_version(run, step, &plan->package, &target));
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
    TRY(find_package(run, step, &plan->package));
    if (plan->package.broken)
        return error_set(run, NO_POS, "dpkg says that '%s' is broken and must be installed again",
                         plan->package.name);

    int satisfied = satisfies_any(run, step, &plan->package);
    TRY(satisfied);
    if (!satisfied) {
        plan->ensure = param_text(run, resource, "ensure", "present");
        TRY(plan_ensure(run, step, plan));
    }
    Str mark = plan->package.held ? STR("hold") : STR("none");
    if (param_is_set(resource, "mark") && !str_equal(mark, param_str(run, resource, "mark")))
        step_plan_change(run, step, "mark", mark, param_str(run, resource, "mark"));
    return 0;
}

static int run_unattended(Run *run, const Step *step, TextList argv, Str input)
{
    Command command;
    TRY(step_tool(run, step, argv, &command));
    command.capture = CAPTURE_TAIL;
    command.input = input;
    vec_push(run, &command.environment, "DEBIAN_FRONTEND=noninteractive");
    vec_push(run, &command.environment, "APT_LISTBUGS_FRONTEND=none");
    vec_push(run, &command.environment, "APT_LISTCHANGES_FRONTEND=none");
    int result = spawn_check(run, &command, NULL);
    map_set(run, &step->host->caches, STR("package"), NULL);
    return result;
}

static int set_hold(Run *run, const Step *step, const Package *package, bool hold)
{
    return run_unattended(run, step, ARGV(run, "dpkg", "--set-selections"),
                          str_format(run, "%s %s\n", package->name, hold ? "hold" : "install"));
}

static int add_install_options(Run *run, const Resource *resource, TextList *argv)
{
    const Array *options = value_flatten(run, value_unwrap(resource_get(resource, "install_options")));
    FOR_EACH (option, options) {
        Str key, value;
        if (option->kind != VALUE_HASH) {
            TRY(format_text(run, value_unwrap(*option), &value));
            vec_push(run, argv, str_c(run, value));
            continue;
        }
        FOR_EACH (entry, option->hash) {
            TRY(format_text(run, entry->key, &key));
            TRY(format_text(run, value_unwrap(entry->value), &value));
            vec_push(run, argv, text_format(run, "%.*s=%.*s", STR_ARG(key), STR_ARG(value)));
        }
    }
    return 0;
}

/* apt-get would wait for ever for somebody to put the disc in. */
static int refuse_cdrom(Run *run, const Resource *resource)
{
    if (param_boolean(resource, "allowcdrom", false))
        return 0;
    Str sources = STR("");
    TRY(io_read_file_if_exists(run, "/etc/apt/sources.list", SOURCES_SIZE_MAX, &sources));
    int found = regex_matches(run, STR("^[^#\\n]*cdrom:"), sources, NULL);
    if (found > 0)
        return error_set(run, NO_POS,
                         "/etc/apt/sources.list names a CD-ROM; set 'allowcdrom' to install anyway");
    return found;
}

static int apt_install_argv(Run *run, const Step *step, const PackagePlan *plan, const char *keep_or_replace,
                            TextList *ret_argv)
{
    const char *name = plan->package.name, *version = plan->ensure;
    const char *target = param_text(run, step->resource, "source", name);
    TRY(refuse_cdrom(run, step->resource));
    TextList argv =
        ARGV(run, "apt-get", "-q", "-y", "-o", text_format(run, "DPkg::Options::=%s", keep_or_replace));
    if (!means_any_version(version) && !is(version, "latest")) {
        vec_push(run, &argv, "--allow-downgrades");
        if (target == name && dpkg_is_range(version))
            TRY(apt_best_version(run, step, name, plan->ensure, &version));
        if (target == name)
            target = text_format(run, "%s=%s", name, version);
    }
    TRY(add_install_options(run, step->resource, &argv));
    vec_push(run, &argv, "install");
    vec_push(run, &argv, target);
    *ret_argv = argv;
    return 0;
}

/* A file may hold another package or version than the resource asks for. */
static int check_source_fitted(Run *run, const Step *step, const char *source)
{
    Package package;
    TRY(find_package(run, step, &package));
    int satisfied = satisfies_any(run, step, &package);
    if (satisfied == 0)
        return error_set(run, NO_POS, "after installing '%s', '%s' is %s", source, package.name,
                         package.version ? text_format(run, "at version %s", package.version)
                                         : "not installed");
    return satisfied < 0 ? -1 : 0;
}

static int install(Run *run, const Step *step, const PackagePlan *plan)
{
    const Resource *resource = step->resource;
    const char *source = param_text(run, resource, "source", NULL);
    const char *conflicts =
        param_is(run, resource, "configfiles", "replace") ? "--force-confnew" : "--force-confold";
    TextList argv = ARGV(run, "dpkg", conflicts, "-i", source);
    if (uses_apt(run, resource))
        TRY(apt_install_argv(run, step, plan, conflicts, &argv));
    else if (!source)
        return error_set(run, NO_POS, "the provider 'dpkg' needs a 'source' to install from");

    if (plan->package.held)
        TRY(set_hold(run, step, &plan->package, false));
    int result = run_unattended(run, step, argv, STR(""));
    const Error *failure = run->error;
    /* A hold that was there comes back even after a failure. */
    if ((result == 0 || plan->package.held) && param_is(run, resource, "mark", "hold"))
        TRY(set_hold(run, step, &plan->package, true));
    run->error = failure;
    TRY(result);
    if (source)
        return check_source_fitted(run, step, source);
    return run_unattended(run, step, ARGV(run, "apt-mark", "manual", plan->package.name), STR(""));
}

static int uninstall(Run *run, const Step *step, const PackagePlan *plan)
{
    const char *name = plan->package.name;
    bool purge = is(plan->ensure, "purged");
    if (uses_apt(run, step->resource)) {
        TextList argv = ARGV(run, "apt-get", "-y", "-q");
        if (plan->package.held)
            vec_push(run, &argv, "--allow-change-held-packages");
        vec_push(run, &argv, "remove");
        if (purge)
            vec_push(run, &argv, "--purge");
        vec_push(run, &argv, name);
        TRY(run_unattended(run, step, argv, STR("")));
        if (!purge)
            return 0;
    }
    return run_unattended(run, step, ARGV(run, "dpkg", purge ? "--purge" : "-r", name), STR(""));
}

static int package_apply(Run *run, Step *step)
{
    const PackagePlan *plan = step->plan;
    if (!plan->ensure)
        return set_hold(run, step, &plan->package, !plan->package.held);
    const char *answers = param_text(run, step->resource, "responsefile", NULL);
    if (answers && io_exists(answers))
        TRY(run_unattended(run, step, ARGV(run, "debconf-set-selections", answers), STR("")));
    return means_removal(plan->ensure) ? uninstall(run, step, plan) : install(run, step, plan);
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
