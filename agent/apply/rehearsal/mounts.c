#include "apply/rehearsal/mounts.h"

#include "base/io.h"
#include "base/map.h"
#include "types/mount/fstab.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>

static unsigned long flags_of(Run *run, Str options)
{
    StrList list = str_split(run, options, STR(","));
    return (str_list_has(&list, STR("ro")) ? MS_RDONLY : 0) |
           (str_list_has(&list, STR("nosuid")) ? MS_NOSUID : 0) |
           (str_list_has(&list, STR("noexec")) ? MS_NOEXEC : 0);
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const HostMount *)a)->path, ((const HostMount *)b)->path);
}

int mounts_list(Run *run, HostMountList *ret_mounts)
{
    FstabEntryList entries;
    TRY(fstab_read(run, FSTAB_KERNEL_PATH, &entries));
    Map topmost = {0};
    FOR_EACH (entry, &entries)
        map_set(run, &topmost, entry->fields[FSTAB_NAME], entry);
    if (!map_has(&topmost, STR("/")))
        return error_set(run, NO_POS, "the root directory is not a mount point, as in a chroot");

    HostMountList mounts = {0};
    FOR_EACH (item, &topmost) {
        const FstabEntry *entry = item->value;
        if (str_starts_with(item->key, STR("/")))
            vec_push(run, &mounts,
                     (HostMount){str_c(run, item->key), str_c(run, entry->fields[FSTAB_TYPE]),
                                 flags_of(run, entry->fields[FSTAB_OPTIONS])});
    }
    if (mounts.count)
        qsort(mounts.items, mounts.count, sizeof(HostMount), compare_paths);
    *ret_mounts = mounts;
    return 0;
}
