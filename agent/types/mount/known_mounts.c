#include "types/mount/known_mounts.h"

#include "base/io.h"
#include "base/path.h"

#include <fcntl.h>
#include <poll.h>

#define CACHE_NAME STR("known mounts")
/* The kernel tells nothing of a renamed folder above a mount, nor of a file system that turns read-only after
 * an error. So a table of a usual size, which costs little, is read for every step. */
#define ALWAYS_READ_MOUNTS 64

typedef VEC(const LiveMount *) LiveMounts;

static void close_known(void *known)
{
    fd_close(&((KnownMounts *)known)->fd);
}

/* To ask is to be told of only later changes. */
static bool may_have_changed(const KnownMounts *known)
{
    return known->fd < 0 || poll(&(struct pollfd){.fd = known->fd, .events = POLLPRI}, 1, 0) != 0;
}

int known_mounts_read(Run *run, Host *host, const KnownMounts **ret_known)
{
    KnownMounts *known = map_get(&host->caches, CACHE_NAME);
    if (!known) {
        map_set(run, &host->caches, CACHE_NAME, known = NEW(run, KnownMounts));
        known->fd = open(MOUNTINFO_PATH, O_RDONLY | O_CLOEXEC);
        run_defer(run, close_known, known);
    }
    if (may_have_changed(known) || !known->is_read || known->n_acts != host->n_acts ||
        known->table.count <= ALWAYS_READ_MOUNTS) {
        *known = (KnownMounts){.fd = known->fd, .n_acts = host->n_acts};
        TRY(mountinfo_read(run, &known->table));
        FOR_EACH (live, &known->table) {
            LiveMounts *mounts = map_get(&known->by_point, live->point);
            if (!mounts)
                map_set(run, &known->by_point, live->point, mounts = NEW(run, LiveMounts));
            vec_push(run, mounts, live);
        }
        known->is_read = true;
    }
    *ret_known = known;
    return 0;
}

/* Only the mounts at a path and above it decide which is seen there. Those of one point keep their order. */
static const LiveMount *top_at(Run *run, const KnownMounts *known, Str path)
{
    MountTable nearby = {0};
    LiveMounts originals = {0};
    for (Str above = path;; above = path_parent(above)) {
        const LiveMounts *mounts = map_get(&known->by_point, above);
        for (size_t i = 0; mounts && i < mounts->count; i++) {
            vec_push(run, &nearby, *mounts->items[i]);
            vec_push(run, &originals, mounts->items[i]);
        }
        if (above.len <= 1)
            break;
    }
    const LiveMount *holder = mountinfo_holder(&nearby, path, NULL);
    return holder && str_equal(holder->point, path) ? originals.items[holder - nearby.items] : NULL;
}

const LiveMount *known_mounts_top(Run *run, const KnownMounts *known, Str point)
{
    if (!path_is_absolute(point))
        return NULL;
    return top_at(run, known, point) ?: top_at(run, known, str_from(path_absolute(run, str_c(run, point))));
}
