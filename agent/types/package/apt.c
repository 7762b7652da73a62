/* Debian's providers: `apt`, and `dpkg`, which installs only from a file. */
#include "base/io.h"
#include "base/log.h"
#include "lang/regex.h"
#include "types/package/dpkg.h"
#include "types/package/lock.h"
#include "types/package/names.h"
#include "types/package/repair.h"
#include "types/package/unattended.h"
#include "types/params.h"

#define SOURCES_SIZE_MAX MIB

static int set_hold(Run *run, const Step *step, const Package *package, bool hold)
{
    return unattended_select(run, step, str_format(run, "%s %s\n", package->name, hold ? "hold" : "install"));
}

static int load_answers(Run *run, const Step *step)
{
    const char *answers = param_text(run, step->resource, "responsefile", NULL);
    if (!answers || !io_exists(answers))
        return 0;
    return unattended_run(run, step, ARGV(run, "debconf-set-selections", answers));
}

static bool dpkg_options_agree(Run *run, const Resource *a, const Resource *b)
{
    return strcmp(unattended_conffiles(run, a), unattended_conffiles(run, b)) == 0;
}

static int dpkg_prepare(Run *run, PackageTask *task)
{
    if (task->action != PACKAGE_INSTALL)
        return 0;
    if (!param_is_set(task->step->resource, "source"))
        return error_set(run, NO_POS, "the provider 'dpkg' needs a 'source' to install from");
    return names_target_file(run, task);
}

/* dpkg would have a broken package installed again before it removes it. */
static TextList dpkg_command(Run *run, const PackageTask *task)
{
    if (task->action == PACKAGE_INSTALL)
        return ARGV(run, "dpkg", unattended_conffiles(run, task->step->resource), "-i");
    return ARGV(run, "dpkg", "--force-remove-reinstreq", task->action == PACKAGE_PURGE ? "--purge" : "-r");
}

/* A call does one kind of thing, so each series of like tasks gets one, whatever became of the last. */
static int dpkg_carry_out(Run *run, const PackageTaskList *tasks)
{
    TextList argv = {0};
    const Error *failure = NULL;
    for (size_t i = 0; i < tasks->count; i++) {
        const PackageTask *task = tasks->items[i];
        if (!argv.count)
            argv = dpkg_command(run, task);
        if (task->action == PACKAGE_INSTALL)
            vec_push(run, &argv, task->target);
        else
            FOR_EACH (package, &task->packages)
                vec_push(run, &argv, package->name);
        if (i + 1 == tasks->count || tasks->items[i + 1]->action != task->action) {
            if (unattended_run(run, task->step, argv) < 0)
                failure = error_take(run);
            argv = (TextList){0};
        }
    }
    run->error = failure;
    return failure ? -1 : 0;
}

static TextList install_options(Run *run, const Resource *resource)
{
    TextList options = {0};
    /* The step meets that error again when it needs them. */
    if (package_add_options(run, resource, "install_options", &options) < 0)
        error_take(run);
    return options;
}

static bool apt_options_agree(Run *run, const Resource *a, const Resource *b)
{
    TextList first = install_options(run, a), second = install_options(run, b);
    if (first.count != second.count)
        return false;
    for (size_t i = 0; i < first.count; i++)
        if (strcmp(first.items[i], second.items[i]) != 0)
            return false;
    return dpkg_options_agree(run, a, b);
}

static bool apt_overrides_hold(Run *run, const Resource *resource)
{
    TextList options = install_options(run, resource);
    return text_list_has(&options, "--allow-change-held-packages");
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

static int apt_prepare(Run *run, PackageTask *task)
{
    if (task->action != PACKAGE_INSTALL)
        return 0;
    const Resource *resource = task->step->resource;
    TRY(refuse_cdrom(run, resource));
    return param_is_set(resource, "source") ? names_target_file(run, task) : names_target_offer(run, task);
}

/* What the tasks of one call of apt-get have among them. */
typedef struct Mixture {
    bool installs, pins, reinstalls, keeps_configuration, removes_broken;
} Mixture;

static Mixture mixture_of(const PackageTaskList *tasks)
{
    Mixture mixture = {0};
    FOR_EACH (each, tasks) {
        const PackageTask *task = *each;
        bool installs = task->action == PACKAGE_INSTALL;
        mixture.installs |= installs;
        mixture.pins |= task->wanted || task->is_from_file;
        mixture.keeps_configuration |= task->action != PACKAGE_PURGE;
        FOR_EACH (package, &task->packages) {
            bool is_broken = package->state == PACKAGE_BROKEN;
            mixture.reinstalls |= installs && is_broken;
            mixture.removes_broken |= !installs && is_broken;
        }
    }
    return mixture;
}

static int apt_get_command(Run *run, const PackageTaskList *tasks, TextList *ret_argv)
{
    const Resource *resource = tasks->items[0]->step->resource;
    Mixture mixture = mixture_of(tasks);
    TextList argv = unattended_apt_get(run, resource);
    if (mixture.pins)
        vec_push(run, &argv, "--allow-downgrades");
    if (mixture.reinstalls)
        vec_push(run, &argv, "--reinstall");
    if (mixture.removes_broken)
        vec_push(run, &argv, "-oDPkg::Options::=--force-remove-reinstreq");
    if (mixture.installs)
        TRY(package_add_options(run, resource, "install_options", &argv));
    vec_push(run, &argv, mixture.installs ? "install" : "remove");
    if (!mixture.keeps_configuration)
        vec_push(run, &argv, "--purge");
    FOR_EACH (task, tasks) {
        if ((*task)->action == PACKAGE_INSTALL)
            vec_push(run, &argv, (*task)->target);
        else
            FOR_EACH (package, &(*task)->packages)
                vec_push(run, &argv,
                         mixture.installs ? text_format(run, "%s-", names_qualified(run, package->name))
                                          : package->name);
    }
    *ret_argv = argv;
    return 0;
}

/* Adds the names of what the installations have brought. 1 if each has brought something. */
static int add_installed(Run *run, const PackageTaskList *tasks, TextList *names)
{
    bool has_all = true;
    FOR_EACH (task, tasks) {
        if ((*task)->action != PACKAGE_INSTALL)
            continue;
        PackageList packages;
        TRY(names_find(run, (*task)->step, false, &packages));
        size_t before = names->count;
        FOR_EACH (package, &packages)
            if (package->state == PACKAGE_INSTALLED)
                vec_push(run, names, package->name);
        has_all &= names->count > before;
    }
    return has_all;
}

/* So that `apt-get autoremove` leaves what is declared. */
static int mark_as_manual(Run *run, const PackageTaskList *tasks)
{
    TextList argv = ARGV(run, "apt-mark", "manual");
    size_t n_words = argv.count;
    TRY(add_installed(run, tasks, &argv));
    return argv.count > n_words ? unattended_run(run, tasks->items[0]->step, argv) : 0;
}

/* apt-get purges either all that it removes, or nothing. */
static int purge_what_is_left(Run *run, const PackageTaskList *tasks)
{
    PackageTaskList purges = {0};
    FOR_EACH (task, tasks)
        if ((*task)->action == PACKAGE_PURGE)
            vec_push(run, &purges, *task);
    return dpkg_carry_out(run, &purges);
}

/* apt-get does nothing at all while it lacks the archive of a broken package, so dpkg has the first go at
 * removing one. It refuses if others depend on the package, and that is left to apt-get. Gives the other
 * tasks. */
static PackageTaskList remove_broken(Run *run, const PackageTaskList *tasks)
{
    PackageTaskList rest = {0};
    FOR_EACH (task, tasks) {
        PackageTaskList alone = {.items = task, .count = 1};
        if (mixture_of(&alone).removes_broken) {
            if (dpkg_carry_out(run, &alone) == 0)
                continue;
            log_debug(run, "%s: %s", (*task)->step->path, error_message(run, error_take(run)).ptr);
        }
        vec_push(run, &rest, *task);
    }
    return rest;
}

static int run_apt_get(Run *run, const PackageTaskList *tasks)
{
    const Step *step = tasks->items[0]->step;
    TextList argv;
    TRY(apt_get_command(run, tasks, &argv));
    /* Only what was wrong before can be the cause of a failure. */
    DpkgEntries incomplete = {0};
    if (mixture_of(tasks).installs)
        TRY(dpkg_find_incomplete(run, step, &incomplete));
    int result = unattended_run(run, step, argv);
    /* apt-get also exits 0 if a broken package provides the name. */
    if (!incomplete.count || (result == 0 && add_installed(run, tasks, &(TextList){0}) > 0))
        return result;
    const Error *failure = error_take(run);
    if (repair_installation(run, step, &incomplete))
        return unattended_run(run, step, argv);
    run->error = failure;
    return failure ? -1 : 0;
}

static int apt_carry_out(Run *run, const PackageTaskList *tasks)
{
    PackageTaskList rest = remove_broken(run, tasks);
    if (!rest.count)
        return 0;
    TRY(run_apt_get(run, &rest));
    TRY(mark_as_manual(run, &rest));
    return purge_what_is_left(run, &rest);
}

/* Unlike a simulation, this also finds an archive that cannot be fetched. The real call uses the downloads.
 */
static int apt_try_out(Run *run, const PackageTaskList *tasks)
{
    const Step *step = tasks->items[0]->step;
    TextList argv;
    TRY(apt_get_command(run, tasks, &argv));
    vec_push(run, &argv, "--download-only");
    return unattended_succeeds(run, step, argv);
}

const PackageProvider apt_provider = {
    .name = "apt",
    .forbidden_in_name = NAMES_FORBIDDEN,
    .validate = names_validate,
    .find = names_find,
    .latest = names_latest,
    .version_fits = dpkg_version_fits,
    .options_agree = apt_options_agree,
    .overrides_hold = apt_overrides_hold,
    .wait = lock_wait,
    .begin = repair_database,
    .load_answers = load_answers,
    .finish = repair_unfinished,
    .prepare = apt_prepare,
    .carry_out = apt_carry_out,
    .try_out = apt_try_out,
    .set_hold = set_hold,
};
REGISTER(package_providers, apt_provider);

static const PackageProvider dpkg_provider = {
    .name = "dpkg",
    .forbidden_in_name = NAMES_FORBIDDEN,
    .validate = names_validate,
    .find = names_find,
    .latest = names_latest,
    .version_fits = dpkg_version_fits,
    .options_agree = dpkg_options_agree,
    .wait = lock_wait,
    .begin = repair_database,
    .load_answers = load_answers,
    .finish = repair_unfinished,
    .prepare = dpkg_prepare,
    .carry_out = dpkg_carry_out,
    .set_hold = set_hold,
};
REGISTER(package_providers, dpkg_provider);
