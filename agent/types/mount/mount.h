/* What the parts of the `mount` type share. */
#pragma once

#include "types/mount/options.h"
#include "types/text_edit.h"

/* The plan of one resource. */
typedef struct Mount {
    Str name;
    TextEdit *table;
    const FstabEntry *former, *entry; /* Its first line before the step, and after it; or NULL. */
    bool is_mounted;
    bool is_other; /* What is mounted is not what `entry` describes. */
    bool must_mount, must_unmount, must_replace;
    bool was_just_mounted, was_remounted;
} Mount;

/* mount.c */

/* Under StarlingX's apply script a run ends as Puppet's would, which takes any mount for the declared one. */
bool mount_follows_puppet(const Step *step);
const char *mount_table_path(Run *run, const Step *step);

/* apply.c */

/* Whether systemd is told of each change of the step's table. */
bool mount_tells_systemd(Run *run, const Step *step);
int mount_apply(Run *run, Step *step);
int mount_refresh(Run *run, Step *step);
/* Runs mount(8) for the step's line in its table. `options` may be NULL. */
int mount_by_table(Run *run, const Step *step, const char *options);

/* remount.c */

/* The flags that the mount is to have and not to have. `former`, or NULL, is the entry whose flags it may
 * still have. */
FlagWish remount_wish(Run *run, const MountTable *table, const LiveMount *live, const FstabEntry *entry,
                      const FstabEntry *former);
/* Gives a mount the options of the step's entry, and makes no other mount read-only. `live` may be NULL,
 * where a stand-in has mounted nothing. */
int remount(Run *run, const Step *step, const MountTable *table, const LiveMount *live);

/* unmount.c */

/* A mount that was taken away. */
typedef struct Removal {
    const char *point;
    int copy_fd;    /* Keeps its file system alive; or -1. */
    bool is_listed; /* Mounting the step's former line brings it back. */
} Removal;

typedef VEC(Removal) RemovalList;

/* Lets go of them for good. */
void removals_done(RemovalList *removals);
/* Unmounts `live`, the top mount at the step's point. 1 if it is gone, and 0 if a stand-in has left it. */
int unmount_top(Run *run, const Step *step, const MountTable *table, const LiveMount *live,
                RemovalList *removals);
/* Mounts them again, once the table is as it was. False if one cannot be, as the run's error then notes. */
bool removals_undo(Run *run, const Step *step, const RemovalList *removals);
