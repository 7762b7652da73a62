/* Debian's providers: `apt`, and `dpkg`, which installs only from a file. */
#include "base/io.h"
#include "lang/regex.h"
#include "types/package/dpkg.h"
#include "types/params.h"

#define SOURCES_SIZE_MAX MIB
/* apt-get would read these as a pattern, a version or a release. */
#define FORBIDDEN_IN_NAME " \t*?[]^$~=/|"

static int validate(Run *run, const Resource *resource)
{
    /* apt-get would read that as "remove". */
    if (str_ends_with(param_str(run, resource, "name"), STR("-")))
        return error_set(run, param_pos(resource, "name"), "its name cannot end with '-'");
    return 0;
}

static int find(Run *run, const Step *step, Package *ret_package)
{
    return dpkg_find(run, step, param_text(run, step->resource, "name", ""),
                     param_boolean(step->resource, "allow_virtual", false), ret_package);
}

static int latest(Run *run, const Step *step, const Package *package, const char **ret_version)
{
    const char *source = param_text(run, step->resource, "source", NULL);
    return source ? dpkg_file_version(run, step, source, ret_version)
                  : apt_candidate(run, step, package->name, ret_version);
}

static int unattended_command(Run *run, const Step *step, TextList argv, Command *ret_command)
{
    TRY(step_tool(run, step, argv, ret_command));
    ret_command->capture = CAPTURE_TAIL;
    ret_command->input = STR("");
    vec_push(run, &ret_command->environment, "DEBIAN_FRONTEND=noninteractive");
    vec_push(run, &ret_command->environment, "APT_LISTBUGS_FRONTEND=none");
    vec_push(run, &ret_command->environment, "APT_LISTCHANGES_FRONTEND=none");
    return 0;
}

static int run_unattended(Run *run, const Step *step, TextList argv)
{
    Command command;
    TRY(unattended_command(run, step, argv, &command));
    return package_run(run, step, &command);
}

static int load_answers(Run *run, const Step *step)
{
    const char *answers = param_text(run, step->resource, "responsefile", NULL);
    if (!answers || !io_exists(answers))
        return 0;
    return run_unattended(run, step, ARGV(run, "debconf-set-selections", answers));
}

static int set_hold(Run *run, const Step *step, const Package *package, bool hold)
{
    Command command;
    TRY(unattended_command(run, step, ARGV(run, "dpkg", "--set-selections"), &command));
    command.input = str_format(run, "%s %s\n", package->name, hold ? "hold" : "install");
    return package_run(run, step, &command);
}

static const char *conffiles_option(Run *run, const Resource *resource)
{
    return param_is(run, resource, "configfiles", "replace") ? "--force-confnew" : "--force-confold";
}

static int dpkg_install_command(Run *run, const Step *step, UNUSED const Package *package,
                                UNUSED const char *wanted, Command *ret_command)
{
    const char *source = param_text(run, step->resource, "source", NULL);
    if (!source)
        return error_set(run, NO_POS, "the provider 'dpkg' needs a 'source' to install from");
    return unattended_command(
        run, step, ARGV(run, "dpkg", conffiles_option(run, step->resource), "-i", source), ret_command);
}

static int dpkg_uninstall(Run *run, const Step *step, const Package *package, bool purge)
{
    return run_unattended(run, step, ARGV(run, "dpkg", purge ? "--purge" : "-r", package->name));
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

static int apt_install_command(Run *run, const Step *step, const Package *package, const char *wanted,
                               Command *ret_command)
{
    const Resource *resource = step->resource;
    const char *source = param_text(run, resource, "source", NULL), *target = source ? source : package->name;
    TRY(refuse_cdrom(run, resource));
    TextList argv = ARGV(run, "apt-get", "-q", "-y", "-o",
                         text_format(run, "DPkg::Options::=%s", conffiles_option(run, resource)));
    if (wanted)
        vec_push(run, &argv, "--allow-downgrades");
    if (wanted && !source) {
        const char *version = wanted;
        if (dpkg_is_range(wanted))
            TRY(apt_best_version(run, step, package->name, wanted, &version));
        target = text_format(run, "%s=%s", package->name, version);
    }
    TRY(package_add_options(run, resource, "install_options", &argv));
    vec_push(run, &argv, "install");
    vec_push(run, &argv, target);
    return unattended_command(run, step, argv, ret_command);
}

static int apt_mark_manual(Run *run, const Step *step, const Package *package)
{
    if (param_text(run, step->resource, "source", NULL))
        return 0;
    return run_unattended(run, step, ARGV(run, "apt-mark", "manual", package->name));
}

static int apt_uninstall(Run *run, const Step *step, const Package *package, bool purge)
{
    TextList argv = ARGV(run, "apt-get", "-y", "-q");
    if (package->held)
        vec_push(run, &argv, "--allow-change-held-packages");
    vec_push(run, &argv, "remove");
    if (purge)
        vec_push(run, &argv, "--purge");
    vec_push(run, &argv, package->name);
    TRY(run_unattended(run, step, argv));
    return purge ? dpkg_uninstall(run, step, package, true) : 0;
}

const PackageProvider apt_provider = {
    .name = "apt",
    .database = "dpkg",
    .forbidden_in_name = FORBIDDEN_IN_NAME,
    .validate = validate,
    .find = find,
    .latest = latest,
    .version_fits = dpkg_version_fits,
    .install_command = apt_install_command,
    .prepare = load_answers,
    .finish_install = apt_mark_manual,
    .uninstall = apt_uninstall,
    .set_hold = set_hold,
};
REGISTER(package_providers, apt_provider);

static const PackageProvider dpkg_provider = {
    .name = "dpkg",
    .database = "dpkg",
    .forbidden_in_name = FORBIDDEN_IN_NAME,
    .validate = validate,
    .find = find,
    .latest = latest,
    .version_fits = dpkg_version_fits,
    .install_command = dpkg_install_command,
    .prepare = load_answers,
    .uninstall = dpkg_uninstall,
    .set_hold = set_hold,
};
REGISTER(package_providers, dpkg_provider);
