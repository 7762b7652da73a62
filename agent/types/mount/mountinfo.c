#include "types/mount/mountinfo.h"

#include "base/io.h"
#include "base/path.h"
#include "types/mount/fstab.h"

#include <sys/sysmacros.h>

static MountTable replicas;

/* "36 35 98:0 /root /point rw,noatime master:1 - ext3 /dev/sda1 rw,errors=continue" */
static bool parse_line(Run *run, Str line, LiveMount *ret_live)
{
    LiveMount live = {0};
    Str own, shared, major_text, minor_text;
    int64_t major_number, minor_number;
    if (!str_cut(line, STR(" - "), &own, &shared) || !str_to_int(str_next_field(&own), 10, &live.id) ||
        !str_to_int(str_next_field(&own), 10, &live.parent_id) ||
        !str_cut(str_next_field(&own), STR(":"), &major_text, &minor_text) ||
        !str_to_int(major_text, 10, &major_number) || !str_to_int(minor_text, 10, &minor_number))
        return false;
    live.device = makedev((unsigned)major_number, (unsigned)minor_number);
    live.root = fstab_unescape(run, str_next_field(&own));
    live.point = fstab_unescape(run, str_next_field(&own));
    live.own_options = str_next_field(&own);
    while (own.len) {
        Str tag, group;
        str_cut(str_next_field(&own), STR(":"), &tag, &group);
        if (str_is(tag, "shared"))
            live.peer_group = group;
        else if (str_is(tag, "master"))
            live.master_group = group;
    }
    live.type = fstab_unescape(run, str_next_field(&shared));
    live.source = fstab_unescape(run, str_next_field(&shared));
    live.shared_options = fstab_unescape(run, shared);
    *ret_live = live;
    return path_is_absolute(live.point);
}

MountTable mountinfo_parse(Run *run, Str text)
{
    MountTable table = {0};
    LiveMount live;
    for (Str line; str_next_line(&text, &line);)
        if (parse_line(run, line, &live))
            vec_push(run, &table, live);
    return table;
}

int mountinfo_read(Run *run, MountTable *ret_table)
{
    Str text;
    TRY(io_read_file(run, MOUNTINFO_PATH, MOUNTINFO_SIZE_MAX, &text));
    *ret_table = mountinfo_parse(run, text);
    FOR_EACH (live, ret_table) {
        /* The kernel uses an id again. */
        const LiveMount *replica = mountinfo_find(&replicas, live->id);
        live->is_replica = replica && replica->device == live->device;
    }
    return 0;
}

int mountinfo_note_replicas(Run *run)
{
    MountTable table;
    TRY(mountinfo_read(run, &table));
    replicas = table;
    return 0;
}

const LiveMount *mountinfo_find(const MountTable *table, int64_t id)
{
    FOR_EACH (live, table)
        if (live->id == id)
            return live;
    return NULL;
}

static bool is_child(const MountTable *table, const LiveMount *live, const LiveMount *parent)
{
    if (!parent)
        return live->parent_id == live->id || !mountinfo_find(table, live->parent_id);
    /* A process keeps its root directory, whatever is mounted over it. */
    return live->parent_id == parent->id && live != parent && live->point.len > 1;
}

const LiveMount *mountinfo_holder(const MountTable *table, Str path, const LiveMount *ignored)
{
    const LiveMount *holder = NULL;
    for (size_t depth = 0; depth < table->count; depth++) {
        /* Of one mount's children, the first on the way hides the others. */
        const LiveMount *next = NULL;
        FOR_EACH (live, table)
            if (live != ignored && path_is_within(path, live->point) && is_child(table, live, holder) &&
                (!next || live->point.len <= next->point.len))
                next = live;
        if (!next)
            break;
        holder = next;
    }
    return holder;
}

static const LiveMount *top_at(const MountTable *table, Str path)
{
    const LiveMount *holder = mountinfo_holder(table, path, NULL);
    return holder && str_equal(holder->point, path) ? holder : NULL;
}

/* Resolving links can hang on a dead server, so it is only done for a name that is not listed as it is. */
const LiveMount *mountinfo_top(Run *run, const MountTable *table, Str point)
{
    if (!path_is_absolute(point))
        return NULL;
    return top_at(table, point) ?: top_at(table, str_from(path_absolute(run, str_c(run, point))));
}

bool live_is_in_memory(const LiveMount *live)
{
    return str_is(live->type, "tmpfs") || str_is(live->type, "ramfs") || str_is(live->type, "hugetlbfs");
}

bool live_is_shared(const MountTable *table, const LiveMount *live)
{
    FOR_EACH (other, table)
        if (other != live && other->device == live->device)
            return true;
    return false;
}

/* Its mount point, as a path in its parent's file system. */
static Str place_of(Run *run, const LiveMount *live, const LiveMount *parent)
{
    Str below = str_skip(live->point, MIN_OF(parent->point.len, live->point.len));
    return path_normalize(run, str_format(run, "/%.*s/%.*s", STR_ARG(parent->root), STR_ARG(below)));
}

bool live_takes_along(Run *run, const MountTable *table, const LiveMount *live, const LiveMount *other)
{
    if (other == live || other->device != live->device)
        return false;
    const LiveMount *from = mountinfo_find(table, live->parent_id),
                    *to = mountinfo_find(table, other->parent_id);
    return from && to && from->peer_group.len &&
           (str_equal(from->peer_group, to->peer_group) || str_equal(from->peer_group, to->master_group)) &&
           str_equal(place_of(run, live, from), place_of(run, other, to));
}

Str live_source_text(Run *run, const LiveMount *live)
{
    return str_is(live->root, "/")
               ? live->source
               : str_format(run, "%.*s[%.*s]", STR_ARG(live->source), STR_ARG(live->root));
}
