/* A plain remount changes the file system, and so every mount of it. One with "bind" changes a single mount,
 * and takes all of its flags from the call. mount(8) leaves "bind" out when it remounts by fstab. */
#include "base/path.h"
#include "types/command.h"
#include "types/mount/block.h"
#include "types/mount/mount.h"

#define READ_ONLY_TYPES "iso9660,udf,squashfs,erofs,cramfs,romfs,zfs,hfsplus"
/* A plain remount that does not name these may leave them on. */
#define FLAGS_THAT_STICK (FLAG_NODIRATIME | FLAG_SYNC | FLAG_LAZYTIME)

/* Whether it may rightly be read-only without being asked to. */
static bool may_be_read_only(Run *run, const LiveMount *live)
{
    dev_t device = block_device_of(run, live);
    return word_is_among(live->type, READ_ONLY_TYPES) || type_is_fuse(live->type) ||
           (str_is(live->type, "overlay") && !options_value(run, live->shared_options, "upperdir").len) ||
           (device && !str_is(block_attribute(run, device, "ro"), "0"));
}

/* The flags that a new mount of the entry would have, where it names none. */
static unsigned natural_flags(Run *run, const MountTable *table, const LiveMount *live,
                              const FstabEntry *entry)
{
    if (!entry_is_bind(run, entry))
        return FLAG_RELATIME | (may_be_read_only(run, live) ? FLAG_READ_ONLY : 0);
    Str source = str_from(path_absolute(run, str_c(run, entry->fields[FSTAB_DEVICE])));
    const LiveMount *holder = mountinfo_holder(table, source, live);
    return live_flags(run, holder && holder->device == live->device ? holder : live);
}

FlagWish remount_wish(Run *run, const MountTable *table, const LiveMount *live, const FstabEntry *entry,
                      const FstabEntry *former)
{
    Str options = entry->fields[FSTAB_OPTIONS];
    FlagWish wish = options_flags(run, options);
    FlagWish before = former ? options_flags(run, former->fields[FSTAB_OPTIONS]) : (FlagWish){0};
    unsigned flags = live_flags(run, live);

    /* What is not named may be stricter, as systemd makes /dev/shm, unless it is "ro" or has been taken out.
     */
    unsigned lapsed = ((FLAG_READ_ONLY | before.on) & flags & ~wish.on) & ~wish.off;
    if (wish.on & FLAGS_ATIME_MODE || wish.has_several_modes)
        lapsed &= ~(unsigned)FLAGS_ATIME_MODE;
    if (lapsed) {
        unsigned natural = natural_flags(run, table, live, entry);
        wish.off |= lapsed & ~natural;
        if (lapsed & ~natural & FLAGS_ATIME_MODE)
            wish.on |= natural & FLAGS_ATIME_MODE & ~wish.off;
    }

    /* A FUSE program picks its own flags, and NFS adds "sync" to "noac". */
    unsigned shown = type_is_fuse(live->type) && !entry_is_bind(run, entry)            ? FLAG_READ_ONLY
                     : entry_is_bind(run, entry) || options_have(run, options, "noac") ? FLAGS_OWN
                                                                                       : ~0U;
    return (FlagWish){.on = wish.on & shown, .off = wish.off & shown};
}

/* The kernel keeps all of the atime flags unless a mode is named. */
static unsigned atime_mode(FlagWish wish, unsigned flags)
{
    return (wish.on & FLAGS_ATIME_MODE) ?: (flags & FLAGS_ATIME_MODE & ~wish.off) ?: FLAG_RELATIME;
}

/* With a source as well as a mount point, mount(8) reads no table. */
static int remount_by_flags(Run *run, const Step *step, const LiveMount *live, FlagWish wish, const char *how)
{
    const Mount *mount = step->plan;
    unsigned own = options_flags(run, live->own_options).on;
    unsigned flags = ((own | wish.on) & ~wish.off & FLAGS_OWN & ~(unsigned)FLAGS_ATIME_MODE) |
                     atime_mode(wish, live_flags(run, live));
    StrList words = flags_words(run, (FlagWish){.on = flags, .off = (own | FLAG_READ_ONLY) & ~flags});
    StrList propagation = options_of_propagation(run, mount->entry->fields[FSTAB_OPTIONS]);
    FOR_EACH (word, &propagation)
        vec_push(run, &words, *word);
    const char *options = text_format(run, "%s,%s", how, str_join(run, &words, STR(",")).ptr);
    return step_run_tool(run, step, ARGV(run, "mount", "-o", options, "none", str_c(run, mount->name)), NULL);
}

static int remount_file_system(Run *run, const Step *step, const LiveMount *live, FlagWish wish,
                               bool stays_writable)
{
    unsigned flags = live_flags(run, live);
    FlagWish added = {.off = (wish.off & flags & FLAGS_THAT_STICK) | (stays_writable ? FLAG_READ_ONLY : 0)};
    if (wish.off & flags & (FLAGS_ATIME_MODE | FLAG_NODIRATIME))
        added.on = atime_mode(wish, flags);
    StrList words = flags_words(run, added);
    return mount_by_table(run, step,
                          words.count ? text_format(run, "remount,%s", str_join(run, &words, STR(",")).ptr)
                                      : "remount");
}

int remount(Run *run, const Step *step, const MountTable *table, const LiveMount *live)
{
    const Mount *mount = step->plan;
    const FstabEntry *entry = mount->entry;
    if (!live)
        return mount_by_table(run, step, "remount");
    FlagWish wish = remount_wish(run, table, live, entry, mount->former);
    unsigned flags = live_flags(run, live);
    bool is_right = !(wish.on & ~flags) && !(wish.off & flags);
    if (entry_is_bind(run, entry))
        return mount->was_just_mounted && is_right ? 0
                                                   : remount_by_flags(run, step, live, wish, "remount,bind");

    bool spares_others = (wish.on & FLAG_READ_ONLY) && live_is_shared(table, live) &&
                         !options_have(run, live->shared_options, "ro");
    /* An overlay refuses to be told its layers again. */
    if (str_is(live->type, "overlay") && !live->is_replica)
        return remount_by_flags(run, step, live, wish, spares_others ? "remount,bind" : "remount");
    if (!spares_others)
        return remount_file_system(run, step, live, wish, false);
    if (!mount->was_just_mounted && (options_reach_file_system(run, entry->fields[FSTAB_OPTIONS]) ||
                                     (wish.off & flags & ~(unsigned)FLAGS_OWN)))
        TRY(remount_file_system(run, step, live, wish, true));
    return remount_by_flags(run, step, live, wish, "remount,bind");
}
