/* The kernel does not repeat what fstab says. It shows a device under its own name, a file as a loop device,
 * a bind mount as a part of another file system, and a type as its driver or helper calls it. So each kind of
 * source is compared by what identifies it. Where only a name is left, and names are not reliable, it takes a
 * changed entry to say no: the kernel still shows what the former one said. */
#include "types/mount/identity.h"

#include "base/io.h"
#include "base/path.h"
#include "types/command.h"
#include "types/mount/block.h"
#include "types/mount/options.h"

#include <fcntl.h>
#include <netdb.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#define SHARES "nfs,nfs4,cifs,smb3"
/* Types whose source is a name that the kernel shows as it was given. */
#define NAMED_TYPES "tmpfs,ramfs,zfs,9p,virtiofs"
/* Types whose helper mounts a file system of any other type. */
#define WRAPPER_TYPES "crypt,crypt_LUKS,crypto_LUKS,ddi,composefs"
/* What people and programs write where the source does not matter. */
#define PLACEHOLDERS "none,nodev,tmpfs,ramfs,shm,shmfs,run,tmp,dev,udev,swap"

typedef struct Comparison {
    const Step *step;
    const MountTable *table;
    const LiveMount *live;
    const FstabEntry *entry, *former;
    Str device, options; /* The entry's. */
} Comparison;

static Str resolved(Run *run, Str path)
{
    return str_from(path_absolute(run, str_c(run, path)));
}

static bool is_same_path(Run *run, Str a, Str b)
{
    return str_equal(a, b) || str_equal(resolved(run, a), resolved(run, b));
}

/* It asks no server, and sets off no automount. */
static bool look_at(Run *run, Str path, struct statx *ret_status)
{
    return path_is_absolute(path) && statx(AT_FDCWD, str_c(run, path), AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT,
                                           STATX_TYPE | STATX_INO, ret_status) == 0;
}

static bool is_same_file(Run *run, Str a, Str b)
{
    struct statx first, second;
    return look_at(run, a, &first) && look_at(run, b, &second) && first.stx_ino == second.stx_ino &&
           first.stx_dev_major == second.stx_dev_major && first.stx_dev_minor == second.stx_dev_minor;
}

/* Whether the field is being changed, and the kernel shows what it was. */
static bool is_outdated(const Comparison *comparison, FstabField field, Str shown)
{
    const FstabEntry *former = comparison->former;
    return former && str_equal(former->fields[field], shown) &&
           !str_equal(comparison->entry->fields[field], shown);
}

/* Bind mounts. */

/* The mount itself may hide its source, so the path is followed as if it were not there. */
static bool shows_path(Run *run, const Comparison *comparison, Str path)
{
    const LiveMount *live = comparison->live, *holder = mountinfo_holder(comparison->table, path, live);
    if (!holder || holder->device != live->device)
        return false;
    Str below = str_skip(path, holder->point.len);
    /* NFS has the folder in the source, and no root. */
    bool is_nfs = str_starts_with(live->type, STR("nfs"));
    Str whole =
        str_format(run, "/%.*s/%.*s", STR_ARG(is_nfs ? holder->source : holder->root), STR_ARG(below));
    Str shown = str_concat(run, STR("/"), is_nfs ? live->source : live->root);
    return str_equal(path_normalize(run, whole), path_normalize(run, shown));
}

static bool bind_matches(Run *run, const Comparison *comparison)
{
    const FstabEntry *former = comparison->former;
    if (former && entry_is_bind(run, former) &&
        options_have(run, former->fields[FSTAB_OPTIONS], "rbind") !=
            options_have(run, comparison->options, "rbind"))
        return false;
    return shows_path(run, comparison, comparison->device) ||
           is_same_file(run, comparison->device, comparison->live->point) ||
           shows_path(run, comparison, resolved(run, comparison->device));
}

/* Types. */

/* A program such as mount.glusterfs or mount.efs mounts FUSE or a share, under any source. */
static bool is_by_helper(Run *run, const LiveMount *live, Str type)
{
    bool may_be = type_is_fuse(live->type) || word_is_among(live->type, SHARES) ||
                  (word_is_among(type, WRAPPER_TYPES) && !live_is_in_memory(live));
    return may_be && !str_equal(live->type, type) && !word_is_among(type, SHARES) &&
           io_exists(text_format(run, "/sbin/mount.%.*s", STR_ARG(type)));
}

static bool are_akin(Str a, Str b)
{
    static const char *const families[] = {"ext2,ext3,ext4", "nfs,nfs4",      "cifs,smb3",
                                           "ntfs,ntfs3",     "cgroup,cpuset", "tmpfs,devtmpfs"};
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (word_is_among(a, families[i]) && word_is_among(b, families[i]))
            return true;
    return type_is_fuse(a) && type_is_fuse(b);
}

static bool type_matches(Run *run, const Comparison *comparison)
{
    const LiveMount *live = comparison->live;
    StrList types = options_split(run, comparison->entry->fields[FSTAB_TYPE]);
    FOR_EACH (type, &types) {
        /* mount(8) reads "noext2" as whatever the device holds but ext2, and "none" likewise. */
        bool is_open =
            str_is(*type, "auto") || (str_starts_with(*type, STR("no")) && block_device_of(run, live));
        if (is_open || str_equal(*type, live->type) || (str_is(*type, "nfs") && str_is(live->type, "nfs4")))
            return true;
        if (!is_outdated(comparison, FSTAB_TYPE, live->type) &&
            (are_akin(*type, live->type) || is_by_helper(run, live, *type)))
            return true;
    }
    return types.count == 0;
}

/* Devices. */

/* udev links a tag to one device, though several may carry it: the paths to one disk, or those of a btrfs. */
static int tag_matches(Run *run, const Comparison *comparison, Str tag, dev_t mounted)
{
    dev_t linked = block_device_of_tag(run, tag);
    if (linked == mounted)
        return 1;
    Str name, wanted, found;
    str_cut(tag, STR("="), &name, &wanted);
    TRY(block_read_tag(run, comparison->step, block_node_of(run, comparison->live), name, &found));
    if (found.len)
        return str_is(name, "UUID") || str_is(name, "PARTUUID") ? str_equal_fold(found, wanted)
                                                                : str_equal(found, wanted);
    /* It has no such tag, if anything can be read of it at all. */
    TRY(block_read_tag(run, comparison->step, block_node_of(run, comparison->live), STR("TYPE"), &found));
    return !linked && (!found.len || str_is(name, "ID"));
}

static int is_same_btrfs(Run *run, const Comparison *comparison)
{
    Str declared, mounted;
    TRY(block_read_tag(run, comparison->step, comparison->device, STR("UUID"), &declared));
    TRY(block_read_tag(run, comparison->step, block_node_of(run, comparison->live), STR("UUID"), &mounted));
    return str_equal(declared, mounted);
}

static bool image_matches(Run *run, const Comparison *comparison, dev_t mounted)
{
    Str image = block_attribute(run, mounted, "loop/backing_file");
    if (!image.len)
        return !block_attribute(run, mounted, "dev").len || str_contains(comparison->options, STR("verity."));
    const FstabEntry *former = comparison->former;
    return is_same_file(run, image, comparison->device) &&
           (!former || str_equal(options_value(run, former->fields[FSTAB_OPTIONS], "offset"),
                                 options_value(run, comparison->options, "offset")));
}

static int device_matches(Run *run, const Comparison *comparison, dev_t mounted)
{
    const LiveMount *live = comparison->live;
    Str tag = block_tag_of(run, comparison->device);
    if (tag.len)
        return tag_matches(run, comparison, tag, mounted);
    dev_t declared = block_device_at(run, comparison->device);
    if (declared)
        return declared == mounted ? 1 : str_is(live->type, "btrfs") ? is_same_btrfs(run, comparison) : 0;
    if (str_equal(comparison->device, live->source))
        return 1;
    if (io_exists(str_c(run, comparison->device)))
        return image_matches(run, comparison, mounted);
    /* A container has mounts, and none of their devices. */
    return !block_device_at(run, block_node_of(run, live)) &&
           !is_outdated(comparison, FSTAB_DEVICE, live->source);
}

/* Shares. */

static bool has_address(Run *run, Str host, Str address)
{
    struct addrinfo *found;
    if (!address.len ||
        getaddrinfo(str_c(run, host), NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found) != 0)
        return false;
    bool has = false;
    char text[NI_MAXHOST];
    for (const struct addrinfo *each = found; each && !has; each = each->ai_next)
        has = getnameinfo(each->ai_addr, each->ai_addrlen, text, sizeof text, NULL, 0, NI_NUMERICHOST) == 0 &&
              str_is(address, text);
    freeaddrinfo(found);
    return has;
}

/* "host:/path", "[address]:/path", "//host/share" or "\\host\share". */
static void split_share(Run *run, Str source, Str *ret_host, Str *ret_path)
{
    Str unc = str_lower(run, str_replace(run, source, STR("\\"), STR("/")));
    if (str_starts_with(unc, STR("//")))
        str_cut(str_skip(unc, 2), STR("/"), ret_host, ret_path);
    else if (str_starts_with(source, STR("[")))
        str_cut(str_skip(source, 1), STR("]:"), ret_host, ret_path);
    else
        str_cut(source, STR(":"), ret_host, ret_path);
    *ret_path = path_normalize(run, str_concat(run, STR("/"), *ret_path));
}

static bool share_matches(Run *run, const Comparison *comparison)
{
    const LiveMount *live = comparison->live;
    Str host, path, live_host, live_path;
    split_share(run, comparison->device, &host, &path);
    split_share(run, live->source, &live_host, &live_path);
    return str_equal(path, live_path) &&
           (str_equal_fold(host, live_host) ||
            has_address(run, host, options_value(run, live->shared_options, "addr")));
}

/* The rest. */

static bool layers_match(Run *run, const Comparison *comparison, const char *option)
{
    StrList declared = str_split(run, options_value(run, comparison->options, option), STR(":"));
    StrList mounted = str_split(run, options_value(run, comparison->live->shared_options, option), STR(":"));
    /* Lower layers that were added one by one are shown so. */
    if (str_contains(comparison->live->shared_options, str_format(run, "%s+=", option)) ||
        str_contains(comparison->options, str_format(run, "%s+=", option)))
        return true;
    for (size_t i = 0; i < declared.count && i < mounted.count; i++)
        if (path_is_absolute(mounted.items[i]) && !is_same_path(run, declared.items[i], mounted.items[i]))
            return false;
    return declared.count == mounted.count;
}

static bool name_matches(const Comparison *comparison)
{
    const LiveMount *live = comparison->live;
    const Str names[] = {comparison->device, live->source};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!names[i].len || str_equal(names[i], live->type) || word_is_among(names[i], PLACEHOLDERS))
            return true;
    return word_is_among(live->type, NAMED_TYPES) ? str_equal(names[0], names[1])
                                                  : !is_outdated(comparison, FSTAB_DEVICE, live->source);
}

/* Whether it shows the part of its file system that mounting the entry would. */
static bool root_matches(Run *run, const Comparison *comparison)
{
    const LiveMount *live = comparison->live;
    if (!str_is(live->type, "btrfs"))
        /* The boot may have made a folder the root, as OSTree does. */
        return str_is(live->root, "/") || str_is(live->point, "/") ||
               (major(live->device) == 0 && !live_is_in_memory(live) && !str_is(live->type, "overlay"));
    Str volume = options_value(run, comparison->options, "subvol");
    Str id = options_value(run, comparison->options, "subvolid");
    if (volume.len)
        return str_equal(path_normalize(run, str_concat(run, STR("/"), volume)), live->root);
    if (id.len && !str_is(id, "0"))
        return str_equal(id, options_value(run, live->shared_options, "subvolid"));
    /* It is to be the default subvolume, whose name only the file system knows. */
    return id.len || !comparison->former ||
           !str_contains(comparison->former->fields[FSTAB_OPTIONS], STR("subvol"));
}

static bool names_type(Run *run, const Comparison *comparison)
{
    return options_have(run, comparison->entry->fields[FSTAB_TYPE], str_c(run, comparison->live->type));
}

static int source_matches(Run *run, const Comparison *comparison)
{
    const LiveMount *live = comparison->live;
    bool by_helper = is_by_helper(run, live, comparison->entry->fields[FSTAB_TYPE]);
    dev_t mounted = block_device_of(run, live);
    if (mounted && (!by_helper || type_is_fuse(live->type)))
        return device_matches(run, comparison, mounted);
    if (by_helper || type_is_fuse(live->type))
        return name_matches(comparison);
    if (word_is_among(live->type, SHARES))
        return share_matches(run, comparison);
    if (str_is(live->type, "overlay"))
        return layers_match(run, comparison, "lowerdir") && layers_match(run, comparison, "upperdir");
    /* With "auto", a device or a share was meant, and this is neither. */
    if (!names_type(run, comparison) && !str_is(live->type, "devtmpfs") && !str_is(live->type, "cgroup") &&
        !str_is(live->type, "btrfs"))
        return str_equal(comparison->device, live->source);
    return name_matches(comparison);
}

int identity_matches(Run *run, const Step *step, const MountTable *table, const LiveMount *live,
                     const FstabEntry *entry, const FstabEntry *former)
{
    /* An automount is there as soon as it is used. */
    if (live->is_replica || str_is(live->type, "autofs"))
        return 1;
    Comparison comparison = {.step = step,
                             .table = table,
                             .live = live,
                             .entry = entry,
                             .former = former,
                             .device = entry->fields[FSTAB_DEVICE],
                             .options = entry->fields[FSTAB_OPTIONS]};
    if (entry_is_bind(run, entry))
        return bind_matches(run, &comparison);
    /* One tmpfs looks like another. */
    if (former && entry_is_bind(run, former) && live_is_in_memory(live) &&
        is_same_file(run, former->fields[FSTAB_DEVICE], live->point) && live_is_shared(table, live))
        return 0;
    if (!type_matches(run, &comparison) || !root_matches(run, &comparison))
        return 0;
    return source_matches(run, &comparison);
}

int identity_check_device(Run *run, const Step *step, const LiveMount *live, const FstabEntry *entry)
{
    Str device = entry->fields[FSTAB_DEVICE], tag = block_tag_of(run, device);
    bool is_missing = false;
    if (tag.len && !block_device_of_tag(run, tag) && tool_is_installed(run, "findfs")) {
        CommandResult result;
        TRY(step_ask_tool(run, step, ARGV(run, "findfs", str_c(run, tag)), &result));
        is_missing = result.exit_code == 1;
    } else if (entry_is_bind(run, entry) || str_starts_with(device, STR("/dev/"))) {
        is_missing = !io_exists(str_c(run, device)) && !path_is_within(resolved(run, device), live->point);
    }
    return is_missing ? error_set(run, NO_POS, "its device '%.*s' does not exist", STR_ARG(device)) : 0;
}
