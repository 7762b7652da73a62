/* The view is built on a stage, a tmpfs that becomes the root for a while:
 *
 *   /host             the host's whole tree, until the view is built
 *   /N/before         one mount of the host, read-only
 *   /N/upper, work    what is written over it
 *   /N/after          the overlay of those
 *   /view             each overlay at its path: the root to be
 *
 * A socket or FIFO seen through an overlay is another object than the host's, so it reaches nobody. */
#include "apply/rehearsal/view.h"

#include "apply/rehearsal/mounts.h"
#include "apply/rehearsal/systemd_boot.h"
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "sys/content.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define HOST "/host"
#define VIEW "/view"
#define CGROUPS "/sys/fs/cgroup"

/* These hold no sockets, and cannot be under an overlay. They are shown read-only. */
#define SHOWN_TYPES "cgroup cgroup2 efivarfs exfat msdos securityfs sysfs vfat"
/* Windows into the kernel, which the view does without. */
#define HIDDEN_TYPES                                                                                         \
    "autofs binder binfmt_misc bpf configfs debugfs devpts devtmpfs fusectl hugetlbfs mqueue nfsd nsfs "     \
    "proc "                                                                                                  \
    "pstore resctrl rpc_pipefs selinuxfs tracefs"

static bool is_one_of(Run *run, const char *type, const char *types)
{
    StrList list = str_split(run, str_from(types), STR(" "));
    return str_list_has(&list, str_from(type));
}

static int mount_at(Run *run, const char *source, const char *target, const char *type, unsigned long flags,
                    const char *options)
{
    if (mount(source, target, type, flags, options) < 0)
        return error_errno(run, errno, "cannot mount %s", type ? type : target);
    return 0;
}

static int restrict_mount(Run *run, const char *target, unsigned long flags)
{
    return mount_at(run, NULL, target, NULL, MS_REMOUNT | MS_BIND | MS_NODEV | flags, NULL);
}

static int bind_mount(Run *run, const char *source, const char *target, unsigned long flags)
{
    TRY(mount_at(run, source, target, NULL, MS_BIND, NULL));
    return flags ? restrict_mount(run, target, flags) : 0;
}

static int make_directory(Run *run, const char *path)
{
    return mkdir(path, 0755) < 0 ? error_errno(run, errno, "cannot create '%s'", path) : 0;
}

static int change_root(Run *run, const char *root, const char *place_for_old)
{
    if (chdir(root) < 0 || syscall(SYS_pivot_root, ".", place_for_old) < 0)
        return error_errno(run, errno, "cannot change the root directory");
    return 0;
}

static int detach(Run *run, const char *path)
{
    if (umount2(path, MNT_DETACH) < 0 || chdir("/") < 0)
        return error_errno(run, errno, "cannot let go of the host's file systems");
    return 0;
}

static int enter_new_namespace(Run *run)
{
    if (unshare(CLONE_NEWNS) < 0)
        return error_errno(run, errno, "cannot make a mount namespace");
    return mount_at(run, NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL);
}

/* The stage borrows /proc as its mount point, so that no directory need be made on the host. */
static int enter_stage(Run *run)
{
    TRY(enter_new_namespace(run));
    TRY(mount_at(run, "rehearsal", "/proc", "tmpfs", 0, "mode=0700"));
    TRY(make_directory(run, "/proc" HOST));
    TRY(change_root(run, "/proc", "." HOST));
    return make_directory(run, VIEW);
}

static int copy_attributes(Run *run, const struct stat *from, const char *to)
{
    const struct timespec times[] = {from->st_atim, from->st_mtim};
    if (chown(to, from->st_uid, from->st_gid) < 0 || chmod(to, from->st_mode & 07777) < 0 ||
        utimensat(AT_FDCWD, to, times, 0) < 0)
        return error_errno(run, errno, "cannot copy its owner and mode");
    return 0;
}

static int lay_directory(Run *run, const Layer *layer, const char *source, const struct stat *status)
{
    const char *work = text_format(run, "%s.work", layer->upper);
    const char *const folders[] = {layer->before, layer->after, layer->upper, work};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        TRY(make_directory(run, folders[i]));
    TRY(bind_mount(run, source, layer->before, MS_RDONLY));
    /* An overlay's top directory has the upper one's attributes, and /tmp must stay 1777. */
    TRY(copy_attributes(run, status, layer->upper));
    /* redirect_dir lets directories be renamed. changes.c relies on the other three. */
    return mount_at(
        run, "overlay", layer->after, "overlay", MS_NODEV,
        text_format(run, "lowerdir=%s,upperdir=%s,workdir=%s,redirect_dir=on,index=off,metacopy=off,xino=off",
                    layer->before, layer->upper, work));
}

/* A mounted file, as containers have for /etc/hosts, cannot be under an overlay. It is copied. */
static int lay_file(Run *run, Layer *layer, const char *source, const struct stat *status)
{
    layer->upper = NULL;
    AUTO_CLOSE int original = open(source, O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int copy = open(layer->after, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (original < 0 || copy < 0 || mknod(layer->before, S_IFREG, 0) < 0)
        return error_errno(run, errno, "cannot copy it");
    TRY(content_copy(run, content_of_file(original), copy, NULL));
    TRY(copy_attributes(run, status, layer->after));
    return bind_mount(run, source, layer->before, MS_RDONLY);
}

static int add_layer(Run *run, View *view, const HostMount *mount, const struct stat *status, size_t number)
{
    const char *source = text_format(run, HOST "%s", mount->path), *folder = text_format(run, "%zu", number);
    Layer layer = {mount->path, path_join(run, folder, "before"), path_join(run, folder, "after"),
                   path_join(run, folder, "upper")};
    TRY(make_directory(run, folder));
    TRY(S_ISDIR(status->st_mode) ? lay_directory(run, &layer, source, status)
                                 : lay_file(run, &layer, source, status));
    TRY(bind_mount(run, layer.after, text_format(run, VIEW "%s", mount->path),
                   mount->flags & ~(unsigned long)MS_RDONLY));
    if (mount->flags & MS_RDONLY)
        vec_push(run, &view->read_only, *mount);
    vec_push(run, &view->layers, layer);
    return 0;
}

static bool is_replaced(const View *view, const char *path)
{
    Str name = str_from(path);
    if (view->is_for_systemd && (path_is_within(name, STR(CGROUPS)) || systemd_boot_owns(path)))
        return true;
    return path_is_within(name, STR("/proc")) ||
           (path_is_within(name, STR("/dev")) && !path_is_within(name, STR("/dev/shm")));
}

static int add_mount(Run *run, View *view, const HostMount *mount, size_t number)
{
    if (is_replaced(view, mount->path) || is_one_of(run, mount->type, HIDDEN_TYPES))
        return 0;
    const char *source = text_format(run, HOST "%s", mount->path),
               *target = text_format(run, VIEW "%s", mount->path);
    struct statx place;
    struct stat status;
    if (statx(AT_FDCWD, source, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT, 0, &place) < 0 ||
        lstat(source, &status) < 0)
        return errno == ENOENT || errno == ENOTDIR ? 0 : error_errno(run, errno, "cannot look at it");

    /* One that a later mount covers is still listed. A mounted socket or device is the host's own. */
    bool covered = place.stx_attributes_mask & ~place.stx_attributes & STATX_ATTR_MOUNT_ROOT;
    if (covered || (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode)))
        return 0;
    if (is_one_of(run, mount->type, SHOWN_TYPES))
        return bind_mount(run, source, target, MS_RDONLY | mount->flags);
    return add_layer(run, view, mount, &status, number);
}

/* The node is the view's own where we may make one. Else it is the host's, mounted read-only: that still lets
 * it be written, but no chmod reaches the host. */
static int make_device(Run *run, const char *name, dev_t number)
{
    const char *path = path_join(run, VIEW "/dev", name), *original = path_join(run, HOST "/dev", name);
    if (mknod(path, S_IFCHR | 0666, number) == 0)
        return 0;
    if (errno != EPERM || mknod(path, S_IFREG, 0) < 0)
        return error_errno(run, errno, "cannot create /dev/%s", name);
    TRY(mount_at(run, original, path, NULL, MS_BIND, NULL));
    return mount_at(run, NULL, path, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID, NULL);
}

static int make_devices(Run *run)
{
    static const struct {
        const char *name;
        unsigned major, minor;
    } devices[] = {{"null", 1, 3},   {"zero", 1, 5},    {"full", 1, 7},
                   {"random", 1, 8}, {"urandom", 1, 9}, {"tty", 5, 0}};
    static const char *const links[][2] = {{"fd", "/proc/self/fd"},
                                           {"stdin", "/proc/self/fd/0"},
                                           {"stdout", "/proc/self/fd/1"},
                                           {"stderr", "/proc/self/fd/2"},
                                           {"ptmx", "pts/ptmx"}};

    TRY(mount_at(run, "dev", VIEW "/dev", "tmpfs", MS_NOSUID, "mode=0755"));
    for (size_t i = 0; i < COUNT_OF(devices); i++)
        TRY(make_device(run, devices[i].name, makedev(devices[i].major, devices[i].minor)));
    for (size_t i = 0; i < COUNT_OF(links); i++)
        if (symlink(links[i][1], path_join(run, VIEW "/dev", links[i][0])) < 0)
            return error_errno(run, errno, "cannot create /dev/%s", links[i][0]);
    if (mkdir(VIEW "/dev/shm", 01777) < 0 || mkdir(VIEW "/dev/pts", 0755) < 0)
        return error_errno(run, errno, "cannot fill /dev");
    return mount_at(run, "devpts", VIEW "/dev/pts", "devpts", MS_NOSUID, "newinstance,ptmxmode=0666");
}

/* /proc/sys is not its only way to the kernel, so all of it is read-only. Only systemd must write to the
 * folders of its processes. */
static int mount_proc(Run *run, const View *view)
{
    const unsigned long flags = MS_NOSUID | MS_NODEV | MS_NOEXEC;
    TRY(mount_at(run, "proc", VIEW "/proc", "proc", flags | (view->is_for_systemd ? 0 : MS_RDONLY), NULL));
    /* Process 1 is closed to the steps. Facter fails if it may not read this, so it reads as empty. Nothing
     * else needs that, and a kernel may refuse it. */
    mount(VIEW "/dev/null", VIEW "/proc/1/environ", NULL, MS_BIND, NULL);
    if (!view->is_for_systemd)
        return 0;
    StrList names;
    TRY(io_list_directory(run, AT_FDCWD, VIEW "/proc", &names));
    FOR_EACH (name, &names) {
        const char *path = path_join(run, VIEW "/proc", name->ptr);
        int64_t pid;
        if (!str_to_int(*name, 10, &pid) && !path_link_target(run, path).len)
            TRY(bind_mount(run, path, path, MS_RDONLY | flags));
    }
    return 0;
}

/* What cannot be copied is covered, so that a step which needs it fails, and does not use what lies beneath.
 */
static void leave_out(Run *run, const HostMount *host_mount)
{
    log_warning(run, "the rehearsal leaves out %s (%s): %s", host_mount->path, host_mount->type,
                error_message(run, error_take(run)).ptr);
    mount("none", text_format(run, VIEW "%s", host_mount->path), "tmpfs", MS_RDONLY, "mode=0755");
}

static int build(Run *run, const HostMountList *mounts, View *view)
{
    if (chdir("/") < 0 || add_mount(run, view, &mounts->items[0], 0) < 0 || view->layers.count != 1)
        return error_wrap(run, NO_POS, "cannot lay an overlay on the root file system");
    TRY(make_devices(run));
    TRY(mount_proc(run, view));
    for (size_t i = 1; i < mounts->count; i++) {
        if (add_mount(run, view, &mounts->items[i], i) == 0)
            continue;
        /* A failure between binding and restricting would leave the host's own mount writable. */
        if (is_one_of(run, mounts->items[i].type, SHOWN_TYPES))
            return error_wrap(run, NO_POS, "%s", mounts->items[i].path);
        leave_out(run, &mounts->items[i]);
    }
    if (view->is_for_systemd)
        TRY(mount_at(run, "cgroup2", VIEW CGROUPS, "cgroup2", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL));
    return 0;
}

int view_enter(Run *run, bool is_for_systemd, View *ret_view)
{
    HostMountList mounts;
    View view = {.is_for_systemd = is_for_systemd};
    TRY(mounts_list(run, &mounts));
    TRY(enter_stage(run));
    mode_t mask = umask(0);
    int built = build(run, &mounts, &view);
    umask(mask);
    TRY(built);
    TRY(detach(run, HOST));

    /* The first of these keeps the stage's mounts together once we have left. Both stay open for good. */
    if (open(VIEW "/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC) < 0 ||
        (view.stage_fd = open("/", O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return error_errno(run, errno, "cannot hold on to the view's layers");
    TRY(enter_new_namespace(run));
    TRY(change_root(run, VIEW, "."));
    TRY(detach(run, "."));
    *ret_view = view;
    return 0;
}

int view_seal(Run *run, const View *view)
{
    FOR_EACH (mount, &view->read_only)
        TRY(restrict_mount(run, mount->path, mount->flags));
    return 0;
}
