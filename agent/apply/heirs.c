#include "apply/heirs.h"

/* The catalog's steps by their keys. */
typedef struct Present {
    Map cause_names; /* To the vertex. */
    Map causes, targets, classes;
} Present;

/* What is stored of one cause. */
typedef struct Estate {
    Map targets;
    VEC(OwedRefresh *) orphans;
} Estate;

static Present find_present(Run *run, RefreshKeys *keys)
{
    Present present = {0};
    FOR_EACH (vertex, &keys->agenda->graph.vertices) {
        const Resource *step = (*vertex)->resource;
        if ((*vertex)->role != VERTEX_STEP)
            continue;
        Str cause = refresh_key_of_cause(run, step);
        map_set(run, &present.causes, cause, NULL);
        map_set(run, &present.cause_names, refresh_key_name_part(cause), *vertex);
        map_set(run, &present.classes, refresh_key_of_class(run, keys, step), NULL);
        if (resource_type(step)->refresh)
            map_set(run, &present.targets, refresh_key_of_target(run, keys, step), NULL);
    }
    return present;
}

/* A refresh is handed to another class or manifest only once. Otherwise one whose manifest is gone for good
 * would restart something whenever its cause got a new subscriber, or -e a new text. */
static bool is_orphan(const Present *present, const OwedRefresh *refresh)
{
    if (refresh->state == REFRESH_DONE || map_has(&present->targets, refresh->target))
        return false;
    /* Beside the target's own class, a namesake of the cause is that step, edited. Elsewhere it is
     * another. */
    return map_has(&present->classes, refresh->class) ||
           (refresh->state != REFRESH_HANDED_ON && map_has(&present->causes, refresh->cause));
}

static Map find_estates(Run *run, const Present *present, OwedRefreshes *refreshes)
{
    Map by_cause = {0};
    FOR_EACH (refresh, refreshes) {
        Estate *estate = map_get(&by_cause, refresh->cause) ?: NEW(run, Estate);
        map_set(run, &by_cause, refresh->cause, estate);
        map_set(run, &estate->targets, refresh->target, NULL);
        if (is_orphan(present, refresh))
            vec_push(run, &estate->orphans, refresh);
    }
    return by_cause;
}

OwedRefreshes heirs_inherit(Run *run, RefreshKeys *keys, Subscribers *subscribers, OwedRefreshes *refreshes)
{
    OwedRefreshes inherited = {0}, changed = {0};
    if (refreshes->count == 0)
        return changed;
    Present present = find_present(run, keys);
    Map estates = find_estates(run, &present, refreshes);
    FOR_EACH (entry, &estates) {
        const Estate *estate = entry->value;
        Vertex *cause = map_get(&present.cause_names, refresh_key_name_part(entry->key));
        if (!cause || estate->orphans.count == 0)
            continue;
        size_t before = inherited.count;
        VertexList steps = subscribers_of(run, subscribers, cause);
        FOR_EACH (step, &steps) {
            Str target = refresh_key_of_target(run, keys, (*step)->resource);
            if (!map_has(&estate->targets, target))
                vec_push(run, &inherited,
                         (OwedRefresh){.cause = entry->key,
                                       .target = target,
                                       .class = refresh_key_of_class(run, keys, (*step)->resource),
                                       .state = REFRESH_OWED});
        }
        if (inherited.count == before)
            continue;
        /* Where its class is not in the catalog, the target may well still exist. */
        FOR_EACH (orphan, &estate->orphans) {
            (*orphan)->state =
                map_has(&present.classes, (*orphan)->class) ? REFRESH_MOVED : REFRESH_HANDED_ON;
            vec_push(run, &changed, **orphan);
        }
    }
    FOR_EACH (refresh, &inherited) {
        vec_push(run, refreshes, *refresh);
        vec_push(run, &changed, *refresh);
    }
    return changed;
}
