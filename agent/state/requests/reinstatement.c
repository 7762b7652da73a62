#include "state/requests/reinstatement.h"
#include "state/requests/history.h"
#include "state/requests/owed_classes.h"

#include <stdlib.h>

static bool is_theirs(const RestorePoints *points, const Demand *demand)
{
    FOR_EACH (point, points)
        if (demand->request == point->request)
            return true;
    return false;
}

static bool is_later(const RestorePoints *points, const Demand *demand)
{
    return demand->asked.count && demand->after_request >= points->items[0].request;
}

static bool was_settled(const RestorePoints *points, const Demand *demand)
{
    return !is_later(points, demand) && str_list_has(&points->items[0].settled, demand->name);
}

static Map gather_names(Run *run, const State *state, const RestorePoints *points)
{
    Map names = {0};
    FOR_EACH (point, points) {
        StrList own = owed_names(run, state_config(state), &point->classes, NULL);
        FOR_EACH (name, &own)
            map_set(run, &names, *name, point);
    }
    return names;
}

/* From the name of each class to the Demand that it had before the first of the requests. */
static int gather_earlier(Run *run, State *state, const RestorePoints *points, Map *ret_earlier)
{
    *ret_earlier = (Map){0};
    FOR_EACH (point, points) {
        Demands past;
        TRY(demands_list_past(run, state, point->request, &past));
        FOR_EACH (demand, &past)
            if (!map_has(ret_earlier, demand->name))
                map_set(run, ret_earlier, demand->name, demand);
    }
    return 0;
}

static bool is_touched(const Demand *demand, const Map *classes)
{
    FOR_EACH (shape, &demand->shapes)
        if (map_has(classes, shape->key))
            return true;
    return map_has(classes, demand->name);
}

/* It was requested after them, and is as their site made it. */
static bool has_followed(const Reinstatement *terms, const Demand *demand)
{
    return is_later(&terms->points, demand) && !is_theirs(&terms->points, demand) &&
           map_has(&terms->followers, demand->name) && is_touched(demand, &terms->touched);
}

/* Puts the earlier demand in its place, in memory. Whether it must be owed. */
static bool go_back(const Reinstatement *terms, const Map *earlier_ones, Demand *demand)
{
    if (!is_theirs(&terms->points, demand))
        return demand->state == DEMAND_SUCCEEDED &&
               (has_followed(terms, demand) ||
                (was_settled(&terms->points, demand) && is_touched(demand, &terms->touched)));
    const Demand *earlier = map_get(earlier_ones, demand->name);
    if (!earlier || earlier->state == DEMAND_WAIVED)
        return demand->state != DEMAND_WAIVED && terms->disturbs;
    Demand undone = *demand;
    *demand = *earlier;
    demand->covered_by = undone.covered_by;
    demand->doubted_by = 0;
    demand->may_be_purged = false;
    return terms->disturbs || undone.disturbed_boot;
}

int reinstatement_begin(Run *run, State *state, const Reinstatement *terms)
{
    const RestorePoints *points = &terms->points;
    Map earlier;
    Demands demands;
    RunRecord latest = {0};
    TRY(gather_earlier(run, state, points, &earlier));
    TRY(demands_list_lowest(run, state, &demands));
    TRY(history_get(run, state, 0, &latest));
    Str reason = str_format(run, "config %s is rolled back", points->items[0].config_uuid);
    FOR_EACH (demand, &demands) {
        int64_t request = demand->request;
        bool is_owed = go_back(terms, &earlier, demand);
        if (is_owed) {
            /* One that was owed already keeps the cause. */
            owed_reopen(run, demand, demand->state == DEMAND_OWED && demand->reason ? STR("") : reason);
            demand->after_run = latest.number;
        }
        if (is_owed || demand->request != request)
            TRY(demands_put(run, state, demand));
    }
    for (size_t i = points->count; i-- > 0;) {
        if (points->items[i].stage != RESTORE_BEGUN)
            continue;
        TRY(restore_points_set_stage(run, state, points->items[i].request, RESTORE_UNDOING));
        TRY(restore_points_return_target(run, state, points->items[i].request));
    }
    return owed_settle_alarm(run, state);
}

int reinstatement_drop_unasked(Run *run, State *state, const RestorePoints *points)
{
    Demands demands;
    TRY(demands_list_lowest(run, state, &demands));
    FOR_EACH (demand, &demands)
        if (is_theirs(points, demand))
            TRY(demands_remove(run, state, demand));
    return owed_settle_alarm(run, state);
}

static int compare_ages(const void *a, const void *b)
{
    int64_t first = ((const Demand *)a)->after_request, second = ((const Demand *)b)->after_request;
    return (first > second) - (first < second);
}

int reinstatement_list_due(Run *run, State *state, const Reinstatement *terms, Demands *ret_demands)
{
    const RestorePoints *points = &terms->points;
    Demands all, own = {0}, others = {0};
    Map names = gather_names(run, state, points);
    TRY(demands_list_lowest(run, state, &all));
    if (all.count)
        qsort(all.items, all.count, sizeof *all.items, compare_ages);
    FOR_EACH (demand, &all) {
        Demands *list = map_has(&names, demand->name) ? &own : &others;
        /* No run could settle a follower that still waits for its reboot. */
        if (demand->state == DEMAND_OWED &&
            (was_settled(points, demand) || (has_followed(terms, demand) && !demand->reboot_from)))
            vec_push(run, list, *demand);
    }
    FOR_EACH (demand, &others)
        vec_push(run, &own, *demand);
    *ret_demands = own;
    return 0;
}

int reinstatement_list_unrequested(Run *run, State *state, const Reinstatement *terms, StrList *ret_names)
{
    Demands demands;
    StrList names = {0};
    Map requested = gather_names(run, state, &terms->points);
    TRY(demands_list(run, state, &demands));
    FOR_EACH (demand, &demands) {
        map_set(run, &requested, demand->name, NULL);
        FOR_EACH (shape, &demand->shapes)
            map_set(run, &requested, shape->key, NULL);
    }
    FOR_EACH (class, &terms->followers)
        if (map_has(&terms->touched, class->key) && !map_has(&requested, class->key))
            vec_push(run, &names, class->key);
    *ret_names = names;
    return 0;
}

int reinstatement_end(Run *run, State *state, const RestorePoints *points)
{
    const char *applied;
    TRY(state_get(run, state, "config_applied", &applied));
    FOR_EACH (point, points) {
        TRY(restore_points_set_stage(run, state, point->request, RESTORE_UNDONE));
        if (str_is(str_from(applied), point->config_uuid))
            TRY(state_set(run, state, "config_applied", points->items[0].earlier_applied));
    }
    return owed_settle_alarm(run, state);
}

int reinstatement_find_taken(Run *run, State *state, const RestorePoints *points, Str *ret_class)
{
    Demands demands;
    Map names = gather_names(run, state, points);
    TRY(demands_list_lowest(run, state, &demands));
    FOR_EACH (demand, &demands) {
        if (map_has(&names, demand->name) && is_later(points, demand) && !is_theirs(points, demand)) {
            *ret_class = demand->name;
            return 1;
        }
    }
    return 0;
}
