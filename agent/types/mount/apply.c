/* A step unmounts, writes the table, and mounts, in that order. If a part fails, the earlier ones are undone:
 * a line that cannot be mounted would stop the next boot. */
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "types/command.h"
#include "types/mount/identity.h"
#include "types/mount/mount.h"
#include "types/params.h"

#include <fcntl.h>

/* What a step has done so far. */
typedef struct Progress {
    RemovalList removals;
    bool wrote_table;
} Progress;

static void progress_done(Progress *progress)
{
    removals_done(&progress->removals);
}

static int look(Run *run, const Mount *mount, MountTable *ret_table, const LiveMount **ret_live)
{
    TRY(mountinfo_read(run, ret_table));
    *ret_live = mountinfo_top(run, ret_table, mount->name);
    return 0;
}

static bool is_system_table(Run *run, const Step *step)
{
    return strcmp(mount_table_path(run, step), FSTAB_PATH) == 0;
}

static bool changes_table(const Mount *mount)
{
    return !str_equal(mount->table->before, mount->table->after);
}

int mount_by_table(Run *run, const Step *step, const char *options)
{
    const Mount *mount = step->plan;
    TextList argv = options ? ARGV(run, "mount", "-o", options) : ARGV(run, "mount");
    if (!is_system_table(run, step)) {
        vec_push(run, &argv, "--fstab");
        vec_push(run, &argv, mount->table->given_path);
    }
    vec_push(run, &argv, str_c(run, mount->name));
    return step_run_tool(run, step, argv, NULL);
}

/* systemd makes units of fstab when it loads. With stale ones it would unmount a new device when the old one
 * goes, and automount the old one. */
bool mount_tells_systemd(Run *run, const Step *step)
{
    return is_system_table(run, step) && !mount_follows_puppet(step) &&
           io_is_directory("/run/systemd/system");
}

static void tell_systemd(Run *run, const Step *step)
{
    if (!mount_tells_systemd(run, step) ||
        step_run_tool(run, step, ARGV(run, "systemctl", "daemon-reload"), NULL) == 0)
        return;
    log_warning(run, "%s: systemd has not read the new %s: %s", step->path, FSTAB_PATH,
                error_message(run, error_take(run)).ptr);
}

static int restore_table(Run *run, Step *step)
{
    const TextEdit *table = ((const Mount *)step->plan)->table;
    TextEdit back = *table;
    back.exists = true;
    back.before = table->after;
    back.after = table->before;
    TRY(text_edit_apply(run, step, &back));
    if (!table->exists) {
        TRY(writer_remove(run, step->host->writer, table->path));
        TRY(writer_commit(run, step->host->writer));
    }
    tell_systemd(run, step);
    return 0;
}

/* Gives -1, with the run's error kept. */
static int undo(Run *run, Step *step, const Progress *progress)
{
    const Error *failure = error_take(run);
    const Error *second = progress->wrote_table && restore_table(run, step) < 0 ? error_take(run) : NULL;
    run->error = failure;
    if (second)
        error_add_note(run, NO_POS, "its line could not be taken back: %s", error_message(run, second).ptr);
    step->was_taken_back = removals_undo(run, step, &progress->removals) && !second;
    return -1;
}

static int unmount_all(Run *run, const Step *step, Progress *progress)
{
    for (;;) {
        MountTable table;
        const LiveMount *live;
        TRY(look(run, step->plan, &table, &live));
        int is_gone = live ? unmount_top(run, step, &table, live, &progress->removals) : 0;
        if (is_gone <= 0)
            return is_gone;
    }
}

/* To change a line is to give up its mount. Nobody has asked that of the files in any other. */
static int check_nothing_is_lost(Run *run, const Step *step, const MountTable *table, const LiveMount *live)
{
    const Mount *mount = step->plan;
    if (!live_is_in_memory(live))
        return 0;
    FOR_EACH (other, table)
        if (other != live && other->device == live->device && path_is_within(live->root, other->root) &&
            !live_takes_along(run, table, live, other))
            return 0;
    int is_listed = mount->former ? identity_matches(run, step, table, live, mount->former, NULL) : 0;
    TRY(is_listed);
    StrList names = {0};
    if (!is_listed)
        TRY(io_list_directory(run, AT_FDCWD, str_c(run, live->point), &names));
    if (names.count > 0)
        return error_set(run, NO_POS, "unmounting it would lose its files; move them, or unmount it by hand");
    return 0;
}

/* Unmounts until the declared mount is uncovered, which gives 1, or none is left. */
static int unmount_others(Run *run, const Step *step, Progress *progress)
{
    const Mount *mount = step->plan;
    for (int is_gone = 1; is_gone;) {
        MountTable table;
        const LiveMount *live;
        TRY(look(run, mount, &table, &live));
        if (!live)
            break;
        int matches = identity_matches(run, step, &table, live, mount->entry, mount->former);
        if (matches != 0)
            return matches;
        if (identity_check_device(run, step, live, mount->entry) < 0 ||
            check_nothing_is_lost(run, step, &table, live) < 0 ||
            (is_gone = unmount_top(run, step, &table, live, &progress->removals)) < 0)
            return error_wrap(run, NO_POS, "cannot replace the %.*s that is mounted there",
                              STR_ARG(live->type));
    }
    return 0;
}

/* With "nofail", mount(8) succeeds without the device. Where that is only warned of, the line stays, unless
 * it has cost a mount. */
static int mount_anew(Run *run, const Step *step, const Progress *progress)
{
    Mount *mount = step->plan;
    TRY(mount_by_table(run, step, NULL));
    MountTable table;
    const LiveMount *live;
    TRY(look(run, mount, &table, &live));
    if (!live && (!step->host->mismatch_warns || progress->removals.count > 0))
        return error_set(run, NO_POS, "mount succeeded, but nothing is mounted%s",
                         options_have(run, mount->entry->fields[FSTAB_OPTIONS], "nofail")
                             ? ": with nofail, that is how it tells of a missing device"
                             : "");
    mount->is_mounted = mount->was_just_mounted = true;
    return 0;
}

/* The options of one file system must not be given to another. */
static int leave_other(Run *run, const Step *step)
{
    const Mount *mount = step->plan;
    if (mount_follows_puppet(step) &&
        !(options_flags(run, mount->entry->fields[FSTAB_OPTIONS]).on & FLAG_READ_ONLY))
        return mount_by_table(run, step, "remount");
    log_warning(run, "%s: not remounting, since what is mounted is not what %s lists", step->path,
                mount->table->given_path);
    return 0;
}

static int mount_again(Run *run, const Step *step, Progress *progress)
{
    Mount *mount = step->plan;
    MountTable table;
    const LiveMount *live;
    TRY(look(run, mount, &table, &live));
    if (live && str_is(live->type, "autofs"))
        return 0;
    /* To correct a flag, or to uncover it, is no reason to empty a tmpfs. */
    bool only_repairs = step->changes.count > 0 && !changes_table(mount) && !mount->was_just_mounted;
    if (!param_boolean(step->resource, "remounts", true) &&
        !(only_repairs && live && live_is_in_memory(live))) {
        if (mount->was_just_mounted)
            return 0;
        if (live && mount->is_other)
            TRY(check_nothing_is_lost(run, step, &table, live));
        if (live)
            TRY(unmount_top(run, step, &table, live, &progress->removals));
        return mount_anew(run, step, progress);
    }
    if (live && mount_follows_puppet(step)) {
        int matches = identity_matches(run, step, &table, live, mount->entry, NULL);
        TRY(matches);
        mount->is_other |= !matches;
    }
    if (mount->is_other)
        return leave_other(run, step);
    mount->was_remounted = true;
    int status = remount(run, step, &table, live);
    if (status == 0 || !mount->was_just_mounted)
        return status;
    /* Not every file system can be remounted. The read-back tells whether this one needed it. */
    log_debug(run, "%s: %s", step->path, error_message(run, error_take(run)).ptr);
    return 0;
}

static int make_changes(Run *run, Step *step, Progress *progress)
{
    Mount *mount = step->plan;
    bool must_mount = mount->must_mount;
    if (mount->must_unmount) {
        TRY(unmount_all(run, step, progress));
        mount->is_mounted = false;
    }
    if (mount->must_replace) {
        int is_uncovered = unmount_others(run, step, progress);
        TRY(is_uncovered);
        must_mount = !is_uncovered;
        mount->is_other = false;
    }
    TRY(text_edit_apply(run, step, mount->table));
    progress->wrote_table = changes_table(mount);
    if (progress->wrote_table)
        tell_systemd(run, step);
    if (must_mount)
        return mount_anew(run, step, progress);
    /* Not left to the refresh, by when what covered it could not be put back. */
    return mount->must_replace ? mount_again(run, step, progress) : 0;
}

int mount_apply(Run *run, Step *step)
{
    CLEANUP(progress_done) Progress progress = {0};
    return make_changes(run, step, &progress) < 0 ? undo(run, step, &progress) : 0;
}

/* As in Puppet, any change is followed by a remount, even a first mount. */
int mount_refresh(Run *run, Step *step)
{
    const Mount *mount = step->plan;
    if (!mount->is_mounted || !mount->entry || str_is(mount->entry->fields[FSTAB_TYPE], "swap"))
        return step->changes.count ? 0 : refresh_was_needless(step);
    if (step->noop || mount->was_remounted)
        return 1;
    CLEANUP(progress_done) Progress progress = {.wrote_table = changes_table(mount)};
    return mount_again(run, step, &progress) < 0 ? undo(run, step, &progress) : 1;
}
