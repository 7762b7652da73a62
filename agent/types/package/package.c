/* The `package` type: its attributes, and its plan in words. */
#include "base/path.h"
#include "types/package/need.h"
#include "types/package/tool.h"
#include "types/package/transaction.h"
#include "types/params.h"

static const ParamSpec package_params[] = {
    {"name", PARAM_STRING, PARAM_NAMEVAR,
     .help = "The package. For apt it may end in `:ARCHITECTURE`, and for rpm in `.ARCHITECTURE`."},
    {"ensure", PARAM_STRING, PARAM_LIST,
     .help = "`present` or `installed` (the default), `absent`, `purged`, `latest`, a version, a pattern "
             "such as `1.2*`, or a range such "
             "as `>=1.2 <2`. Of a list, any will do, and the first is installed."},
    {"allow_virtual", PARAM_BOOLEAN,
     .help = "Let an installed package that provides the name stand for it, even if a real package has that "
             "name, and for removal."},
    {"allowcdrom", PARAM_BOOLEAN, .help = "Install even though `sources.list` names a CD-ROM."},
    {"configfiles", PARAM_ENUM, .choices = "keep|replace",
     .help = "What an upgrade does with configuration files that were edited; `keep` by default."},
    {"install_options", PARAM_ANY,
     .help = "More arguments for the command that installs: a list of strings, or of maps that give "
             "`KEY=VALUE`."},
    {"mark", PARAM_ENUM, .choices = "hold|none",
     .help = "Whether dpkg holds it at its version. Without `mark`, a step fails rather than change a held "
             "package."},
    {"provider", PARAM_STRING, PARAM_QUALIFIES,
     .help = "`apt`, `dnf`, `yum`, `gem`, `puppet_gem`, `pip`, `pip2`, `pip3` or `npm`; or `dpkg` or `rpm`, "
             "which install only from `source`. The default is the system's own: `apt`, `dnf` or `yum`."},
    {"responsefile", PARAM_STRING, .help = "A file of debconf answers, loaded first if it exists."},
    {"source", PARAM_STRING,
     .help = "A file to install from. For a provider other than apt and dpkg, it may be a URL."},
    {"command", PARAM_STRING, PARAM_QUALIFIES,
     .help = "The gem, pip or npm program to use, such as that of a virtual environment. As in Puppet, it "
             "has no effect on other providers."},
    {"install_only", PARAM_BOOLEAN,
     .help = "For rpm, dnf and yum: a version is installed beside the others, as kernels are."},
    {"uninstall_options", PARAM_ANY,
     .help = "More arguments for the command that removes. As in Puppet, it has no effect on apt and dpkg."},
    IGNORED_PARAM("adminfile"),
    IGNORED_PARAM("category"),
    IGNORED_PARAM("description"),
    IGNORED_PARAM("instance"),
    IGNORED_PARAM("platform"),
    IGNORED_PARAM("reinstall_on_refresh"),
    IGNORED_PARAM("root"),
    IGNORED_PARAM("status"),
    IGNORED_PARAM("vendor"),
    IGNORED_PARAM("enable_only"),
    IGNORED_PARAM("flavor"),
    IGNORED_PARAM("package_settings"),
};

static int validate_ensure(Run *run, const Resource *resource)
{
    TRY(argument_check(run, resource, "ensure", ""));
    StrList choices = param_list(run, resource, "ensure");
    FOR_EACH (ensure, &choices)
        if (!ensure->len || str_is(*ensure, "disabled") || str_is(*ensure, "false") ||
            (str_is(*ensure, "held") && !resource_behaves(run, resource, DIALECT_PACKAGE_ENSURE_HELD)))
            return error_set(run, param_pos(resource, "ensure"),
                             "'ensure' must be present, absent, purged, latest or a version, not '%.*s'",
                             STR_ARG(*ensure));
    return 0;
}

static int validate_mark(Run *run, const Resource *resource, const PackageProvider *provider)
{
    const char *ensure = param_text(run, resource, "ensure", "present");
    if (param_is(run, resource, "ensure", "held") && param_is_set(resource, "mark"))
        return error_set(run, param_pos(resource, "mark"), "a package that is held cannot have a 'mark'");
    if (need_action(ensure) != PACKAGE_INSTALL && param_is(run, resource, "mark", "hold"))
        return error_set(run, param_pos(resource, "mark"), "a package that is %s cannot have the 'mark' hold",
                         ensure);
    if (provider->set_hold || !(param_is(run, resource, "mark", "hold") || strcmp(ensure, "held") == 0))
        return 0;
    const char *complaint = text_format(run, "the provider '%s' cannot hold a package", provider->name);
    if (resource->from_yaml)
        return error_set(run, param_pos(resource, "mark"), "%s", complaint);
    /* Puppet passes over it, so a default for all packages may set it. */
    log_warning_at(run, param_pos(resource, "mark"), "%s: %s", resource_label(run, resource), complaint);
    return 0;
}

static int package_validate(Run *run, UNUSED Host *host, const Resource *resource)
{
    TRY(tool_validate(run, resource));
    TRY(provider_check(run, resource, package_provider_names(run)));
    const PackageProvider *provider = package_provider(run, resource);
    TRY(argument_check_name(run, resource, provider->forbidden_in_name));
    if (provider->validate)
        TRY(provider->validate(run, resource));
    if (str_starts_with(param_str(run, resource, "source"), STR("-")))
        return error_set(run, param_pos(resource, "source"), "'source' cannot start with '-'");
    TRY(validate_ensure(run, resource));
    return validate_mark(run, resource, provider);
}

static int package_relate(Run *run, Host *host, const Resource *resource, RelationList *relations)
{
    static const char *const names[] = {"responsefile", "adminfile", "source"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (path_is_absolute(param_str(run, resource, names[i])))
            relate_to(run, host, relations, RELATION_REQUIRE, "file", param_str(run, resource, names[i]));
    return 0;
}

/* As `ensure` would say it. The version of a package that is only in part there shows how far it has come. */
static Str state_of(Run *run, const Package *package)
{
    if (package->state == PACKAGE_INSTALLED)
        return str_from(need_version_of(package));
    if (package->state > PACKAGE_ABSENT)
        return str_format(run, "%s (%s)", package->version, package->condition);
    return package->state == PACKAGE_PURGED ? STR("purged") : STR("absent");
}

static void plan_ensure(Run *run, Step *step, const Need *need)
{
    const Package *package = need->task.packages.items;
    ChangeKind kind = package->state > PACKAGE_ABSENT ? CHANGE_UPDATE : CHANGE_CREATE;
    if (need->task.action != PACKAGE_INSTALL)
        kind = need->task.action == PACKAGE_PURGE ? CHANGE_PURGE : CHANGE_REMOVE;
    vec_push(run, &step->changes,
             (Change){.property = "ensure",
                      .kind = kind,
                      .before = param_change_value(run, step->resource, "ensure", state_of(run, package)),
                      .after = param_change_value(run, step->resource, "ensure", str_from(need->goal))});
}

static int package_plan(Run *run, Step *step)
{
    step->plan = step->taken && step->taken->plan ? step->taken->plan : NEW(run, NeedMemory);
    if (tool_check(run, step) < 0) {
        step->lacks_provider = true;
        return -1;
    }
    Need need;
    TRY(need_find(run, step, &need));
    /* Another program may be in the middle of an upgrade. If the wait fails, the package counts as it is. */
    if (step->taken && need.task.action != PACKAGE_KEEP && need.task.packages.items->condition) {
        if (package_provider(run, step->resource)->wait(run, step) < 0)
            error_take(run);
        TRY(need_find(run, step, &need));
    }
    TRY(need_check_hold(run, &need));
    if (need.task.action != PACKAGE_KEEP)
        plan_ensure(run, step, &need);
    Mark mark = need_mark(run, step->resource);
    if (mark != MARK_UNMANAGED)
        step_plan_difference(run, step, "mark", need.task.packages.items->held ? STR("hold") : STR("none"),
                             mark == MARK_HOLD ? STR("hold") : STR("none"));
    return 0;
}

static int package_apply(Run *run, Step *step)
{
    return transaction_apply(run, &(StepList){.items = &step, .count = 1});
}

static bool package_joins(Run *run, const Step *first, const Step *next)
{
    const PackageProvider *provider = package_provider(run, first->resource);
    return provider->options_agree && provider == package_provider(run, next->resource) &&
           str_equal(str_from(first->sandbox), str_from(next->sandbox)) &&
           provider->options_agree(run, first->resource, next->resource);
}

static const ResourceType package_type = {
    .schema = {.name = "package",
               .help = "Installs, upgrades, holds or removes a package. It never runs `apt-get update`.",
               .params = package_params,
               .n_params = COUNT_OF(package_params)},
    .read_back = READ_BACK_AT_END_TOO,
    .validate = package_validate,
    .relate = package_relate,
    .plan = package_plan,
    .apply = package_apply,
    .joins = package_joins,
    .apply_together = transaction_apply,
};
REGISTER(types, package_type);
