/* Unmounting that can be taken back. Before a mount is unmounted the kernel makes a detached copy of it,
 * which does not make it busy, and which keeps even a tmpfs with all its files until the step is sure. */
#include "base/io.h"
#include "base/path.h"
#include "types/command.h"
#include "types/mount/identity.h"
#include "types/mount/mount.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

void removals_done(RemovalList *removals)
{
    FOR_EACH (removal, removals)
        fd_close(&removal->copy_fd);
}

static int unmount_at(Run *run, const Step *step, const char *point, bool needs_copy, bool is_listed,
                      RemovalList *removals)
{
    unsigned flags = OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_NO_AUTOMOUNT;
    AUTO_CLOSE int copy_fd = needs_copy ? (int)syscall(SYS_open_tree, AT_FDCWD, point, flags) : -1;
    TRY(step_run_tool(run, step, ARGV(run, "umount", point), NULL));
    vec_push(run, removals, (Removal){.point = point, .copy_fd = fd_take(&copy_fd), .is_listed = is_listed});
    return 0;
}

/* Whether it has mounts below it, and each shows a file system that is also mounted elsewhere. */
static bool has_only_mirrors(const MountTable *table, const LiveMount *top)
{
    bool has_any = false;
    FOR_EACH (live, table) {
        if (live->point.len == top->point.len || !path_is_within(live->point, top->point))
            continue;
        bool is_mirror = false;
        FOR_EACH (other, table)
            is_mirror |= other->device == live->device && !path_is_within(other->point, top->point);
        if (!is_mirror)
            return false;
        has_any |= live->parent_id == top->id;
    }
    return has_any;
}

/* The latest first, since it may hide an earlier one. */
static int unmount_below(Run *run, const Step *step, const MountTable *table, const LiveMount *parent,
                         RemovalList *removals)
{
    TRY(run_check_stack(run, NO_POS));
    for (size_t i = table->count; i-- > 0;) {
        const LiveMount *live = &table->items[i];
        if (live->parent_id != parent->id || live == parent)
            continue;
        TRY(unmount_below(run, step, table, live, removals));
        TRY(unmount_at(run, step, str_c(run, live->point), true, false, removals));
    }
    return 0;
}

static bool is_rbind(Run *run, const FstabEntry *entry)
{
    return entry && options_have(run, entry->fields[FSTAB_OPTIONS], "rbind");
}

/* What is mounted on the source of a bind mount may also lie on top of that, and the two go together. */
static int check_source_stays(Run *run, const Mount *mount, const MountTable *table, const LiveMount *live)
{
    const LiveMount *below = mountinfo_find(table, live->parent_id);
    if (!below || !str_equal(below->point, live->point) ||
        (below->device == live->device && str_equal(below->root, live->root)) ||
        (str_is(below->root, "/") && !(mount->former && entry_is_bind(run, mount->former))))
        return 0;
    FOR_EACH (other, table)
        if (live_takes_along(run, table, live, other))
            return error_set(run, NO_POS, "unmounting it would also unmount '%.*s'", STR_ARG(other->point));
    return 0;
}

int unmount_top(Run *run, const Step *step, const MountTable *table, const LiveMount *live,
                RemovalList *removals)
{
    const Mount *mount = step->plan;
    const char *name = str_c(run, mount->name);
    /* umount(8) would make it read-only, and succeed. */
    if (str_is(live->point, "/"))
        return error_set(run, NO_POS, "will not unmount the root file system");
    TRY(check_source_stays(run, mount, table, live));
    int is_listed = mount->former ? identity_matches(run, step, table, live, mount->former, NULL) : 0;
    TRY(is_listed);
    if ((is_rbind(run, mount->former) || is_rbind(run, mount->entry)) && has_only_mirrors(table, live)) {
        /* Otherwise the kernel would pass each unmount on to the source. */
        TRY(step_run_tool(run, step, ARGV(run, "mount", "--make-rslave", name), NULL));
        TRY(unmount_below(run, step, table, live, removals));
    }

    /* A copy would keep a disk or a share in use, with its old type and options. Nor is one needed of the
     * last mount that is to go, where making it could hang on a dead server. */
    const LiveMount *below = mountinfo_find(table, live->parent_id);
    bool is_last = mount->must_unmount && !(below && str_equal(below->point, live->point));
    bool needs_copy = live_is_in_memory(live) || live_is_shared(table, live) || (!is_listed && !is_last);
    TRY(unmount_at(run, step, name, needs_copy, is_listed, removals));

    MountTable after;
    TRY(mountinfo_read(run, &after));
    const LiveMount *left = mountinfo_find(&after, live->id);
    if (!left || !str_equal(left->point, live->point))
        return 1;
    removals_done(removals);
    removals->count = 0;
    return 0;
}

static bool put_back(Run *run, const Step *step, const Removal *removal)
{
    unsigned flags = MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_SYMLINKS;
    if (removal->copy_fd >= 0 &&
        syscall(SYS_move_mount, removal->copy_fd, "", AT_FDCWD, removal->point, flags) == 0)
        return true;
    const Error *failure = error_take(run);
    bool is_back = removal->is_listed && mount_by_table(run, step, NULL) == 0;
    run->error = failure;
    return is_back;
}

bool removals_undo(Run *run, const Step *step, const RemovalList *removals)
{
    bool are_back = true;
    for (size_t i = removals->count; i-- > 0;) {
        if (put_back(run, step, &removals->items[i]))
            continue;
        error_add_note(run, NO_POS, "what was mounted at '%s' could not be mounted again",
                       removals->items[i].point);
        are_back = false;
    }
    return are_back;
}
