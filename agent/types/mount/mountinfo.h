/* What is mounted, from the kernel's table: mountinfo in proc(5). */
#pragma once

#include "base/run.h"

#include <sys/types.h>

#define MOUNTINFO_PATH "/proc/self/mountinfo"
#define MOUNTINFO_SIZE_MAX (64 * MIB)

/* Texts are unescaped. */
typedef struct LiveMount {
    int64_t id, parent_id;
    dev_t device; /* Mounts of one file system share it. */
    Str root;     /* What it shows of the file system: "/", but for a bind mount or a subvolume. */
    Str point, type, source;
    Str own_options, shared_options; /* Of this mount, and of its file system. */
    Str peer_group, master_group;    /* Whose mounts and unmounts it shares, or only receives; or empty. */
    bool is_replica;                 /* See mountinfo_note_replicas. */
} LiveMount;

typedef VEC(LiveMount) MountTable;

/* Lines that are not understood are passed over. */
MountTable mountinfo_parse(Run *run, Str text);
int mountinfo_read(Run *run, MountTable *ret_table);
/* For a process that has entered a view of the host: what is mounted by now only stands for the host's
 * mounts, and tells nothing of their devices or flags. `run` must outlast every later read. */
int mountinfo_note_replicas(Run *run);

/* The mount that a path leads into, were `ignored` (or NULL) not there; or NULL, as in a chroot. The path is
 * absolute and normalized, and has no links. */
const LiveMount *mountinfo_holder(const MountTable *table, Str path, const LiveMount *ignored);
/* The mount that is seen at a mount point, which may have links; or NULL. One that a mount further up hides
 * does not count. */
const LiveMount *mountinfo_top(Run *run, const MountTable *table, Str point);
/* NULL if there is none. */
const LiveMount *mountinfo_find(const MountTable *table, int64_t id);

/* Whether its files exist nowhere else. */
bool live_is_in_memory(const LiveMount *live);
/* Whether its file system is mounted a second time. */
bool live_is_shared(const MountTable *table, const LiveMount *live);
/* Whether unmounting `live` also unmounts `other`, since the kernel passes it on. */
bool live_takes_along(Run *run, const MountTable *table, const LiveMount *live, const LiveMount *other);
/* "/dev/sdb1[/folder]", as findmnt(8) shows a source. */
Str live_source_text(Run *run, const LiveMount *live);
