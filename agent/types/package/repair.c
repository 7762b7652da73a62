#include "types/package/repair.h"

#include "base/io.h"
#include "base/log.h"
#include "sys/interrupt.h"
#include "types/package/lock.h"
#include "types/package/offers.h"
#include "types/package/unattended.h"

#include <fcntl.h>

/* apt-get refuses to start while dpkg's journal has entries. Any call that may write merges them, and this
 * one does nothing else. */
int repair_database(Run *run, const Step *step)
{
    TRY(lock_wait(run, step));
    StrList names;
    TRY(io_list_directory(run, AT_FDCWD, DPKG_JOURNAL, &names));
    FOR_EACH (name, &names) {
        int64_t number;
        if (str_to_int(*name, 10, &number)) {
            log_notice(run, "%s: Recovering the database of an interrupted dpkg", step->path);
            return unattended_select(run, step, STR(""));
        }
    }
    return 0;
}

int repair_unfinished(Run *run, const Step *step)
{
    const char *conffiles = unattended_conffiles(run, step->resource);
    return unattended_run(run, step, ARGV(run, "dpkg", conffiles, "--configure", "--pending"));
}

static int install_with(Run *run, const Step *step, const char *option, const TextList *targets)
{
    TextList argv = unattended_apt_get(run, step->resource);
    TRY(package_add_options(run, step->resource, "install_options", &argv));
    vec_push(run, &argv, "--no-remove");
    vec_push(run, &argv, option);
    vec_push(run, &argv, "install");
    FOR_EACH (target, targets)
        vec_push(run, &argv, *target);
    return unattended_run(run, step, argv);
}

/* apt-get counts a broken package as a dependency that is met, and dpkg does not. */
static int reinstall_broken(Run *run, const Step *step)
{
    DpkgEntries incomplete;
    TRY(dpkg_find_incomplete(run, step, &incomplete));
    TextList targets = {0};
    FOR_EACH (entry, &incomplete) {
        const Package *package = &entry->package;
        Offers offers = {0};
        if (package->state == PACKAGE_BROKEN)
            TRY(offers_find(run, step, package->name, &offers));
        if (!offers.versions.count)
            continue;
        log_notice(run, "%s: Installing '%s' again, which is %s", step->path, package->name,
                   package->condition);
        bool has_same = text_list_has(&offers.versions, package->version);
        vec_push(run, &targets,
                 has_same ? text_format(run, "%s=%s", package->name, package->version) : package->name);
    }
    return targets.count ? install_with(run, step, "--reinstall", &targets) : 0;
}

/* While any package lacks a dependency, apt-get fetches none, unless it is given no name at all. */
static int fetch_dependencies(Run *run, const Step *step)
{
    int are_met = unattended_succeeds(run, step, ARGV(run, "apt-get", "-q", "check"));
    if (are_met != 0)
        return are_met;
    log_notice(run, "%s: Installing what unfinished packages depend on", step->path);
    return install_with(run, step, "--fix-broken", &(TextList){0});
}

static size_t count_still_incomplete(Run *run, const Step *step, const DpkgEntries *before)
{
    DpkgEntries now;
    if (dpkg_find_incomplete(run, step, &now) < 0) {
        error_take(run);
        return before->count;
    }
    size_t count = 0;
    FOR_EACH (entry, &now)
        FOR_EACH (earlier, before)
            count += strcmp(entry->package.name, earlier->package.name) == 0;
    return count;
}

bool repair_installation(Run *run, const Step *step, const DpkgEntries *incomplete)
{
    /* Each can fail for want of the other, so the first is tried again. */
    static int (*const remedies[])(Run *, const Step *) = {fetch_dependencies, reinstall_broken,
                                                           fetch_dependencies};
    size_t at_first = count_still_incomplete(run, step, incomplete), left = at_first;
    for (size_t i = 0; i < COUNT_OF(remedies) && left && !interrupt_received(); i++) {
        if (remedies[i](run, step) < 0)
            log_info(run, "%s: %s", step->path, error_message(run, error_take(run)).ptr);
        left = count_still_incomplete(run, step, incomplete);
    }
    return left < at_first;
}
